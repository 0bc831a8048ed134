//! Vaults: making one, appointing its Golem, and going in and out.

use alloy_primitives::{Address, B256, U256};
use alloy_sol_types::SolValue;
use golem_core::format::money;
use golem_core::{Amount, Timestamp, Untrusted};
use serde::Serialize;

use crate::abi::{Erc20, Registry, Vault as Abi};
use crate::book::{DEPLOYER, compiled};
use crate::multicall::Questions;
use crate::snapshot::moment;
use crate::venue::{amount, units};
use crate::{AddressBook, Call, ChainError, Grant, PlannedTx, Rpc, TxReceipt, Venue};

/// What a curator chooses, once and for good.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Charter {
    /// Up to 64 bytes.
    pub name: Untrusted,
    /// It takes no deposit past this.
    pub cap: Amount,
    /// Of its assets in a year, up to 500.
    pub management_fee_bps: u16,
    /// Of gains above its highest share price, up to 3,000.
    pub performance_fee_bps: u16,
}

/// How a vault stands.
#[derive(Clone, Debug, Serialize)]
pub struct VaultState {
    /// Its address.
    pub address: Address,
    /// Its terms.
    #[serde(flatten)]
    pub charter: Charter,
    /// Who appoints its manager and is paid its fees.
    pub curator: Address,
    /// The key that may trade, and until when.
    pub manager: Option<(Address, Timestamp)>,
    /// Whether that is a living Golem's. Otherwise it takes no deposits and no fees.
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

/// One account's part in a vault.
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

impl AddressBook {
    fn vault_factory_code(&self) -> Vec<u8> {
        let Self { identity_registry, weth, usdc, router, eth_feed, usdc_feed, sequencer_feed, .. } = *self;
        let setting = (
            self.cage(),
            identity_registry,
            weth,
            usdc,
            router,
            self.pool([weth, usdc], Venue::USUAL_FEE),
            eth_feed,
            usdc_feed,
            sequencer_feed,
        );
        [compiled(include_str!("../../../../contracts/artifacts/VaultFactory.hex")), setting.abi_encode()]
            .concat()
    }

    /// The address is made from the code and these contracts, so its vaults can use no others.
    pub fn vault_factory(&self) -> Address {
        DEPLOYER.create2_from_code(B256::ZERO, self.vault_factory_code())
    }
}

/// A vault that the factory is known to have made.
#[derive(Clone)]
pub struct Vault {
    rpc: Rpc,
    venue: Venue,
    address: Address,
}

impl Vault {
    /// What its curator sends to make one. [`Self::made_by`] reads the receipt of the last.
    pub fn creation(rpc: &Rpc, book: &AddressBook, charter: &Charter) -> Result<Vec<PlannedTx>, ChainError> {
        let (head, mut txs) = (rpc.head()?, Vec::new());
        let contracts = [
            ("PolicyCage and the Warden", book.cage(), book.cage_code()),
            ("the vault factory", book.vault_factory(), book.vault_factory_code()),
        ];
        for (name, address, code) in contracts {
            if rpc.code(address, &head)?.is_empty() {
                let call = Call { to: DEPLOYER, value: 0, data: [B256::ZERO.to_vec(), code].concat().into() };
                txs.push(PlannedTx::new(format!("deploy {name} (unaudited) at {address}"), call));
            }
        }
        let terms = Abi::Charter {
            name: charter.name.to_string(),
            cap: units(charter.cap),
            managementFee: charter.management_fee_bps,
            performanceFee: charter.performance_fee_bps,
        };
        txs.push(PlannedTx::new(
            format!("make the vault “{}”", charter.name),
            Call::new(book.vault_factory(), &Abi::createCall { charter: terms }),
        ));
        Ok(txs)
    }

    /// The address of the vault that a transaction made.
    pub fn made_by(book: &AddressBook, receipt: &TxReceipt) -> Option<Address> {
        receipt
            .logs
            .iter()
            .find_map(|log| log.decode::<Abi::Created>(book.vault_factory()))
            .map(|made| made.vault)
    }

    /// At most so many of the factory's vaults, from a position on, oldest first.
    pub fn list(rpc: &Rpc, venue: &Venue, skip: u64, most: u64) -> Result<Vec<Self>, ChainError> {
        let (factory, head) = (venue.book.vault_factory(), rpc.head()?);
        if rpc.code(factory, &head)?.is_empty() {
            return Ok(Vec::new());
        }
        let addresses =
            rpc.call(factory, &Abi::vaultsCall { skip: U256::from(skip), most: U256::from(most) }, &head)?;
        Ok(addresses
            .into_iter()
            .map(|address| Self { rpc: rpc.clone(), venue: venue.clone(), address })
            .collect())
    }

    /// Fails for any other contract, since that could do anything with a deposit.
    pub fn at(rpc: &Rpc, venue: &Venue, address: Address) -> Result<Self, ChainError> {
        let mut questions = Questions::default();
        let is_vault = questions.add(venue.book.vault_factory(), Abi::isVaultCall { vault: address });
        match questions.ask(venue, rpc, &rpc.head()?)?.get(&is_vault) {
            Some(true) => Ok(Self { rpc: rpc.clone(), venue: venue.clone(), address }),
            _ => Err(ChainError::Input(format!("{address} is not a vault of Bardo's factory on this chain"))),
        }
    }

    /// How it stands.
    pub fn standing(&self) -> Result<VaultState, ChainError> {
        let (venue, address, mut questions) = (&self.venue, self.address, Questions::default());
        let (charter, curator) =
            (questions.add(address, Abi::charterCall {}), questions.add(address, Abi::curatorCall {}));
        let (manager, expiry) =
            (questions.add(address, Abi::managerCall {}), questions.add(address, Abi::expiryCall {}));
        let (managed, assets) =
            (questions.add(address, Abi::isManagedCall {}), questions.add(address, Abi::totalAssetsCall {}));
        let price = questions.add(address, Abi::growthCall {});
        let [cash, held] = [venue.book.usdc, venue.book.weth]
            .map(|token| questions.add(token, Erc20::balanceOfCall { owner: address }));
        let (answers, what) = (questions.ask(venue, &self.rpc, &self.rpc.head()?)?, "the vault");
        let (charter, dollars) = (answers.need(&charter, what)?, |units| amount(units, venue.quote));
        Ok(VaultState {
            address,
            charter: Charter {
                name: Untrusted::new(&charter.name),
                cap: dollars(charter.cap),
                management_fee_bps: charter.managementFee,
                performance_fee_bps: charter.performanceFee,
            },
            curator: answers.need(&curator, what)?,
            manager: Some((answers.need(&manager, what)?, moment(answers.need(&expiry, what)?)))
                .filter(|(key, _)| !key.is_zero()),
            managed: answers.get(&managed) == Some(true),
            assets: dollars(answers.need(&assets, what)?),
            cash: dollars(answers.need(&cash, what)?),
            held: amount(answers.need(&held, what)?, venue.base),
            share_price: dollars(answers.need(&price, what)?),
        })
    }

    /// An account's part in it.
    pub fn stake(&self, owner: Address) -> Result<VaultShares, ChainError> {
        let (venue, address, head, mut questions) =
            (&self.venue, self.address, self.rpc.head()?, Questions::default());
        let shares = self.rpc.call(address, &Erc20::balanceOfCall { owner }, &head)?;
        let worth = questions.add(address, Abi::convertToAssetsCall { shares });
        let (in_cash, redeemable) = (
            questions.add(address, Abi::maxWithdrawCall { owner }),
            questions.add(address, Abi::maxRedeemCall { owner }),
        );
        let identities = questions.add(venue.book.identity_registry, Erc20::balanceOfCall { owner });
        // Leaving in kind must not wait on anything that has broken.
        let answers = questions.ask(venue, &self.rpc, &head)?;
        Ok(VaultShares {
            worth: amount(answers.get(&worth).unwrap_or_default(), venue.quote),
            in_cash: amount(answers.get(&in_cash).unwrap_or_default(), venue.quote),
            has_identity: answers.get(&identities).is_some_and(|count| !count.is_zero()),
            shares,
            redeemable: answers.get(&redeemable).unwrap_or_default(),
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
        let (standing, book) = (self.standing()?, &self.venue.book);
        let has = amount(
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
                    &Erc20::approveCall { spender: self.address, amount: units(assets) },
                );
                let deposit =
                    Call::new(self.address, &Abi::depositCall { assets: units(assets), receiver: owner });
                let payment = [
                    PlannedTx::new(format!("approve exactly {}", money(assets)), approval),
                    PlannedTx::new(format!("deposit {}", money(assets)), deposit),
                ];
                return Ok(identity.into_iter().chain(payment).collect());
            }
        };
        Err(ChainError::Input(refusal))
    }

    /// Takes so much USDC out, or with `None` everything. `in_kind` takes a share of each token, which always works.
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
                    stake.shares.saturating_mul(units(assets)) / units(stake.worth)
                });
                let call = Call::new(self.address, &Abi::redeemInKindCall { shares, receiver, owner });
                return Ok(PlannedTx::new(
                    format!("take about {} in USDC and WETH", money(assets.unwrap_or(stake.worth))),
                    call,
                ));
            }
            Some(assets) if assets <= stake.in_cash => {
                let call =
                    Call::new(self.address, &Abi::withdrawCall { assets: units(assets), receiver, owner });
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
