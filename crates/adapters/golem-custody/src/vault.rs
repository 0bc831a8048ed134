//! Vaults: creating one, appointing its Golem, depositing and withdrawing.

use alloy_primitives::{Address, U256};
use golem_core::format::money;
use golem_core::{Amount, Timestamp, Untrusted};
use golem_evm::abi::{Erc20, Registry};
use golem_evm::{
    AddressBook, Call, ChainError, PlannedTx, ReadBatch, Rpc, TxReceipt, to_amount, to_timestamp, to_units,
};
use golem_venues::Venue;
use serde::Serialize;

use crate::abi::Vault as Abi;
use crate::contracts::{policy_cage, vault_factory};
use crate::grant::signed::Grant;

/// A vault's terms, which cannot be changed after it is created.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Charter {
    /// Up to 64 bytes.
    pub name: Untrusted,
    /// It takes no deposit past this.
    pub cap: Amount,
    /// The yearly fee on its assets, in basis points, up to 500.
    pub management_fee_bps: u16,
    /// The fee on gains above its highest share price, in basis points, up to 3,000.
    pub performance_fee_bps: u16,
}

/// A vault's terms, manager and assets.
#[derive(Clone, Debug, Serialize)]
pub struct VaultState {
    /// Its address.
    pub address: Address,
    /// Whether this version's factory made it. Otherwise its figures are only its own word.
    pub is_current: bool,
    /// Its terms.
    #[serde(flatten)]
    pub charter: Charter,
    /// Who appoints its manager and is paid its fees.
    pub curator: Address,
    /// The key that may trade, and until when.
    pub manager: Option<(Address, Timestamp)>,
    /// Whether the manager is a living Golem. Otherwise the vault takes no deposits and no fees.
    pub managed: bool,
    /// All that it holds, in USDC.
    pub assets: Amount,
    /// Its USDC.
    pub cash: Amount,
    /// Its WETH.
    pub held: Amount,
    /// What one USDC of its first deposit is now worth. It starts again when everyone has left.
    pub share_price: Amount,
}

/// One account's shares in a vault.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct VaultShares {
    /// What its shares are worth.
    pub worth: Amount,
    /// How much of that it could take in cash now.
    pub in_cash: Amount,
    /// Whether it has an ERC-8004 identity, which a deposit needs.
    pub has_identity: bool,
    #[serde(skip)]
    shares: U256,
    #[serde(skip)]
    redeemable: U256,
}

/// A vault that the factory has made, or one that an earlier factory may have.
#[derive(Clone)]
pub struct Vault {
    rpc: Rpc,
    venue: Venue,
    address: Address,
    is_current: bool,
}

impl Vault {
    /// The transactions that create a vault. [`Self::made_by`] reads its address from the last one's receipt.
    pub fn creation(rpc: &Rpc, book: &AddressBook, charter: &Charter) -> Result<Vec<PlannedTx>, ChainError> {
        let (head, mut txs) = (rpc.head()?, Vec::new());
        for contract in [policy_cage(book), vault_factory(book)] {
            txs.extend(contract.deployment(rpc, &head)?);
        }
        let terms = Abi::Charter {
            name: charter.name.to_string(),
            cap: to_units(charter.cap),
            managementFee: charter.management_fee_bps,
            performanceFee: charter.performance_fee_bps,
        };
        txs.push(PlannedTx::new(
            format!("make the vault “{}”", charter.name),
            Call::new(vault_factory(book).address(), &Abi::createCall { charter: terms }),
        ));
        Ok(txs)
    }

    /// The address of the vault that a transaction made.
    pub fn made_by(book: &AddressBook, receipt: &TxReceipt) -> Option<Address> {
        receipt
            .logs
            .iter()
            .find_map(|log| log.decode::<Abi::Created>(vault_factory(book).address()))
            .map(|made| made.vault)
    }

    /// Up to `most` of the factory's vaults, oldest first, after skipping `skip`.
    pub fn list(rpc: &Rpc, venue: &Venue, skip: u64, most: u64) -> Result<Vec<Self>, ChainError> {
        let (factory, head) = (vault_factory(&venue.book).address(), rpc.head()?);
        if rpc.code(factory, &head)?.is_empty() {
            return Ok(Vec::new());
        }
        let addresses =
            rpc.call(factory, &Abi::vaultsCall { skip: U256::from(skip), most: U256::from(most) }, &head)?;
        Ok(addresses
            .into_iter()
            .map(|address| Self { rpc: rpc.clone(), venue: venue.clone(), address, is_current: true })
            .collect())
    }

    /// The vault at this address. Any contract but the factory's could steal a deposit, so one that says that it is an
    /// earlier Bardo's can only be read and left, and any other is refused.
    pub fn at(rpc: &Rpc, venue: &Venue, address: Address) -> Result<Self, ChainError> {
        let mut batch = ReadBatch::default();
        let is_vault = batch.add(vault_factory(&venue.book).address(), Abi::isVaultCall { vault: address });
        let cage = batch.add(address, Abi::CAGECall {});
        let results = batch.run(&venue.book, rpc, &rpc.head()?)?;
        let is_current = results.get(&is_vault) == Some(true);
        match is_current || results.get(&cage).is_some_and(|cage| cage != policy_cage(&venue.book).address())
        {
            true => Ok(Self { rpc: rpc.clone(), venue: venue.clone(), address, is_current }),
            false => {
                Err(ChainError::Input(format!("{address} is not a vault of Bardo's factory on this chain")))
            }
        }
    }

    /// Fails unless this version's factory made it.
    pub fn check_is_current(&self) -> Result<(), ChainError> {
        match self.is_current {
            true => Ok(()),
            false => Err(ChainError::Input(format!(
                "{} is not of this Bardo's factory, so it can only be left; `bardo vault create` makes another",
                self.address
            ))),
        }
    }

    /// Reads its state.
    pub fn standing(&self) -> Result<VaultState, ChainError> {
        let (venue, address, mut batch) = (&self.venue, self.address, ReadBatch::default());
        let (charter, curator) =
            (batch.add(address, Abi::charterCall {}), batch.add(address, Abi::curatorCall {}));
        let (manager, expiry) =
            (batch.add(address, Abi::managerCall {}), batch.add(address, Abi::expiryCall {}));
        let (managed, assets) =
            (batch.add(address, Abi::isManagedCall {}), batch.add(address, Abi::totalAssetsCall {}));
        let price = batch.add(address, Abi::growthCall {});
        let [cash, held] = [venue.book.usdc, venue.book.weth]
            .map(|token| batch.add(token, Erc20::balanceOfCall { owner: address }));
        let (results, what) = (batch.run(&venue.book, &self.rpc, &self.rpc.head()?)?, "the vault");
        let (charter, dollars) = (results.need(&charter, what)?, |units| to_amount(units, venue.quote));
        Ok(VaultState {
            address,
            is_current: self.is_current,
            charter: Charter {
                name: Untrusted::new(&charter.name),
                cap: dollars(charter.cap),
                management_fee_bps: charter.managementFee,
                performance_fee_bps: charter.performanceFee,
            },
            curator: results.need(&curator, what)?,
            manager: Some((results.need(&manager, what)?, to_timestamp(results.need(&expiry, what)?)))
                .filter(|(key, _)| !key.is_zero()),
            managed: results.get(&managed) == Some(true),
            assets: dollars(results.need(&assets, what)?),
            cash: dollars(results.need(&cash, what)?),
            held: to_amount(results.need(&held, what)?, venue.base),
            share_price: dollars(results.need(&price, what)?),
        })
    }

    /// Reads an account's shares.
    pub fn stake(&self, owner: Address) -> Result<VaultShares, ChainError> {
        let (venue, address, head, mut batch) =
            (&self.venue, self.address, self.rpc.head()?, ReadBatch::default());
        let shares = self.rpc.call(address, &Erc20::balanceOfCall { owner }, &head)?;
        let worth = batch.add(address, Abi::convertToAssetsCall { shares });
        let (in_cash, redeemable) = (
            batch.add(address, Abi::maxWithdrawCall { owner }),
            batch.add(address, Abi::maxRedeemCall { owner }),
        );
        let identities = batch.add(venue.book.identity_registry, Erc20::balanceOfCall { owner });
        // A failed read counts as zero here, so that a withdrawal in kind still works when the oracle or the pool is
        // broken.
        let results = batch.run(&venue.book, &self.rpc, &head)?;
        Ok(VaultShares {
            worth: to_amount(results.get(&worth).unwrap_or_default(), venue.quote),
            in_cash: to_amount(results.get(&in_cash).unwrap_or_default(), venue.quote),
            has_identity: results.get(&identities).is_some_and(|count| !count.is_zero()),
            shares,
            redeemable: results.get(&redeemable).unwrap_or_default(),
        })
    }

    /// Lets a key trade until a time, in place of any other, or with `None` dismisses the manager.
    pub fn appointment(&self, manager: Option<(Address, Timestamp)>) -> PlannedTx {
        let (key, until) = manager.unwrap_or_default();
        let what = manager.map_or("dismiss the vault's manager".into(), |_| {
            format!("appoint {key} to manage the vault until {} UTC", until.minute())
        });
        PlannedTx::new(
            what,
            Call::new(self.address, &Abi::appointCall { key, until: U256::from(until.unix().max(0)) }),
        )
    }

    /// Its manager's grant.
    pub fn grant(&self) -> Result<Grant, ChainError> {
        let head = self.rpc.head()?;
        let chain = self.rpc.call(self.address, &Abi::grantCall {}, &head)?;
        Grant::of_vault(self.venue.book.chain_id, head.time, &chain)
            .map_err(|cause| ChainError::Unanswered(format!("the vault's grant cannot be used: {cause}")))
    }

    fn is_priced(&self) -> Result<bool, ChainError> {
        self.rpc.call(self.address, &Abi::isPricedCall {}, &self.rpc.head()?)
    }

    /// What an account sends to put USDC in, with an identity first if it has none.
    pub fn deposit(&self, owner: Address, assets: Amount) -> Result<Vec<PlannedTx>, ChainError> {
        self.check_is_current()?;
        let (standing, book) = (self.standing()?, &self.venue.book);
        let has = to_amount(
            self.rpc.call(book.usdc, &Erc20::balanceOfCall { owner }, &self.rpc.head()?)?,
            assets.token(),
        );
        let refusal = match () {
            () if !assets.is_positive() => "a deposit must be above zero".into(),
            () if !standing.managed => "the vault takes deposits only while a living Golem manages it".into(),
            () if standing.assets + assets > standing.charter.cap => {
                format!("that would take the vault past its cap of {}", money(standing.charter.cap))
            }
            () if has < assets => format!("{owner} has only {}", money(has)),
            () if standing.held.is_positive() && !self.is_priced()? => {
                "the vault takes no deposit while its oracle is stale or far from the pool; try again soon"
                    .into()
            }
            () => {
                let identity = Call::new(
                    book.identity_registry,
                    &Registry::registerCall { uri: String::new(), metadata: Vec::new() },
                );
                let identity = (!self.stake(owner)?.has_identity).then(|| {
                    PlannedTx::new("register an ERC-8004 identity, which the vault asks for", identity)
                });
                let approval = Call::new(
                    book.usdc,
                    &Erc20::approveCall { spender: self.address, amount: to_units(assets) },
                );
                let deposit =
                    Call::new(self.address, &Abi::depositCall { assets: to_units(assets), receiver: owner });
                let payment = [
                    PlannedTx::new(format!("approve exactly {}", money(assets)), approval),
                    PlannedTx::new(format!("deposit {}", money(assets)), deposit),
                ];
                return Ok(identity.into_iter().chain(payment).collect());
            }
        };
        Err(ChainError::Input(refusal))
    }

    /// Withdraws `assets` of USDC, or everything for `None`. `in_kind` takes a share of each token instead, which
    /// always works.
    pub fn withdrawal(
        &self,
        owner: Address,
        assets: Option<Amount>,
        in_kind: bool,
    ) -> Result<PlannedTx, ChainError> {
        let (stake, receiver) = (self.stake(owner)?, owner);
        let refusal = match assets {
            _ if stake.shares.is_zero() => format!("{owner} has no shares in the vault"),
            Some(assets) if assets > stake.worth || !assets.is_positive() => {
                format!("the shares of {owner} are worth {}", money(stake.worth))
            }
            _ if in_kind => {
                let shares = assets.map_or(stake.shares, |assets| {
                    stake.shares.saturating_mul(to_units(assets)) / to_units(stake.worth)
                });
                let call = Call::new(self.address, &Abi::redeemInKindCall { shares, receiver, owner });
                return Ok(PlannedTx::new(
                    format!("take about {} in USDC and WETH", money(assets.unwrap_or(stake.worth))),
                    call,
                ));
            }
            Some(assets) if assets <= stake.in_cash => {
                let call =
                    Call::new(self.address, &Abi::withdrawCall { assets: to_units(assets), receiver, owner });
                return Ok(PlannedTx::new(format!("take {}", money(assets)), call));
            }
            None if stake.redeemable == stake.shares => {
                let call =
                    Call::new(self.address, &Abi::redeemCall { shares: stake.shares, receiver, owner });
                return Ok(PlannedTx::new(format!("take all {}", money(stake.in_cash)), call));
            }
            _ => format!(
                "the vault can pay only {} in cash now; --in-kind takes a share of its WETH too",
                money(stake.in_cash)
            ),
        };
        Err(ChainError::Input(refusal))
    }
}
