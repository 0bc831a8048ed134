//! An owner's trading account: the contract that holds their Golems' tokens, and the plain transactions that work it.

use alloy_primitives::{Address, B256, U256, keccak256};
use alloy_sol_types::{SolCall, SolValue};
use golem_core::format::money;
use golem_core::{Amount, Token};
use golem_evm::abi::Erc20;
use golem_evm::{AddressBook, BlockHeader, Call, ChainError, PlannedTx, Rpc, ether, to_amount, to_units};

use crate::abi::{self, AccountFactory, Execution, PolicyCage, Terms};
use crate::contracts::{account_address, account_factory, policy_cage};

/// The contract that stands as the delegator of one owner's grants. It may not have been deployed yet.
#[derive(Clone, Debug)]
pub struct TradingAccount {
    pub(crate) owner: Address,
    pub(crate) address: Address,
    pub(crate) book: AddressBook,
}

/// What one transaction has a trading account do.
#[derive(Default)]
struct Batch {
    /// The token and the amount that the factory first moves in, if it goes through the factory.
    deposit: Option<(Address, U256)>,
    /// The ether that the owner sends with it.
    wei: u128,
    calls: Vec<Execution>,
}

impl TradingAccount {
    /// The account of this owner.
    pub fn of(book: &AddressBook, owner: Address) -> Self {
        Self { owner, address: account_address(book, owner), book: book.clone() }
    }

    /// Where it is, or will be.
    pub fn address(&self) -> Address {
        self.address
    }

    /// Whether it has been deployed.
    pub fn is_open(&self, rpc: &Rpc, block: &BlockHeader) -> Result<bool, ChainError> {
        Ok(!rpc.code(self.address, block)?.is_empty())
    }

    /// The owner's transaction that has the account make this call. The owner supplies any ether that it carries.
    pub(crate) fn execute(&self, tx: PlannedTx) -> PlannedTx {
        match tx.call {
            Some(call) if self.decode(&call).is_none() => {
                let batch = Batch { deposit: None, wei: call.value(), calls: vec![Execution::from(call)] };
                self.encode(tx.what, batch)
            }
            _ => tx,
        }
    }

    /// Moves the owner's tokens and ether in, and opens the account if need be. The factory takes the tokens, so that
    /// calls can be [combined](Self::combine) with their move. An approval comes first if one is lacking.
    pub(crate) fn deposit(
        &self,
        rpc: &Rpc,
        block: &BlockHeader,
        (token, tokens): (Address, Amount),
        wei: u128,
    ) -> Result<Vec<PlannedTx>, ChainError> {
        let (owner, amount, is_open) = (self.owner, to_units(tokens), self.is_open(rpc, block)?);
        let mut txs = Vec::new();
        if tokens.is_positive() {
            let [has, claimed] = self.owners_balance(rpc, (token, tokens.token()), block)?;
            if has - claimed < tokens {
                let mut words = format!(
                    "this moves {} into your trading account, and your wallet {owner} has {}",
                    money(tokens),
                    money(has)
                );
                if claimed.is_positive() {
                    words += &format!(
                        ", and the shares of the Golems that trade there by delegation come to {}",
                        money(claimed)
                    );
                }
                return Err(ChainError::Input(words + ". Send it more first, or give the Golem less"));
            }
            let spender = account_factory(&self.book).address();
            if rpc.call(token, &Erc20::allowanceCall { owner, spender }, block)? < amount {
                let what = format!(
                    "approve the move of exactly {} into your trading account, by its factory at {spender}",
                    money(tokens)
                );
                txs.push(PlannedTx::new(what, Call::new(token, &Erc20::approveCall { spender, amount })));
            }
        }
        let mut moved = Vec::from_iter(tokens.is_positive().then(|| money(tokens)));
        moved.extend((wei > 0).then(|| format!("{} for gas", money(ether(wei)))));
        let what = match (is_open, moved.join(" and ")) {
            (true, moved) if moved.is_empty() => return Ok(txs),
            (true, moved) => format!("move {moved} into your trading account"),
            (false, moved) if moved.is_empty() => format!("open your trading account at {}", self.address),
            (false, moved) => format!("open your trading account at {} with {moved}", self.address),
        };
        let deposit = (tokens.is_positive() || !is_open).then_some((token, amount));
        txs.push(self.encode(what, Batch { deposit, wei, calls: Vec::new() }));
        Ok(txs)
    }

    /// Makes one transaction of each run of the account's own, so that a wallet asks as seldom as it can.
    pub(crate) fn combine(&self, txs: Vec<PlannedTx>) -> Vec<PlannedTx> {
        let mut combined: Vec<PlannedTx> = Vec::new();
        for tx in txs {
            let batch_of = |tx: &PlannedTx| self.decode(tx.call.as_ref()?);
            let next = batch_of(&tx).filter(|next| next.deposit.is_none());
            match (combined.last().and_then(batch_of).zip(next), combined.last_mut()) {
                (Some((mut batch, next)), Some(last)) => {
                    batch.wei += next.wei;
                    batch.calls.extend(next.calls);
                    let words = [&last.what[..], &tx.what].into_iter().filter(|what| !what.is_empty());
                    *last = self.encode(Vec::from_iter(words).join("; "), batch);
                }
                _ => combined.push(tx),
            }
        }
        combined
    }

    /// The calls that a transaction has the account make, unless it is not one of the account's.
    pub(crate) fn calls_in(&self, call: &Call) -> Option<Vec<Call>> {
        let call_of = |execution: Execution| {
            Call::encoded(execution.target, execution.callData).with_value(execution.value.saturating_to())
        };
        Some(self.decode(call)?.calls.into_iter().map(call_of).collect())
    }

    /// The hash under which the account counts the runs of this transaction.
    pub(crate) fn batch_hash(&self, call: &Call) -> Option<B256> {
        Some(keccak256(self.decode(call)?.calls.abi_encode()))
    }

    /// Sends the owner up to `most` of a token, or all of it, out of what is in no Golem's share.
    pub(crate) fn release(&self, what: String, token: Address, most: Option<Amount>) -> PlannedTx {
        let (cage, most) = (policy_cage(&self.book).address(), most.map_or(U256::MAX, to_units));
        let call = Call::new(self.address, &abi::TradingAccount::releaseCall { cage, token, most });
        self.execute(PlannedTx::new(what, call))
    }

    /// Reverts the batch that it is combined with, unless the account then holds every share of a token and `spare` more.
    pub(crate) fn require_free(&self, token: Address, spare: Amount) -> PlannedTx {
        let (cage, spare) = (policy_cage(&self.book).address(), to_units(spare));
        let call = Call::new(self.address, &abi::TradingAccount::requireFreeCall { cage, token, spare });
        self.execute(PlannedTx::new("", call))
    }

    /// Sends the owner all of a token, or for the zero address all the ether.
    pub(crate) fn withdraw(&self, what: String, token: Address) -> PlannedTx {
        let call = Call::new(self.address, &abi::TradingAccount::withdrawCall { token });
        self.execute(PlannedTx::new(what, call))
    }

    /// The keys that have a grant from it which has not been revoked. One that has only expired may yet be renewed.
    pub fn unrevoked_keys(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Vec<Address>, ChainError> {
        if !self.is_open(rpc, block)? {
            return Ok(Vec::new());
        }
        let (cage, owner) = (policy_cage(&self.book).address(), self.address);
        let mut unrevoked = Vec::new();
        for key in rpc.call(owner, &abi::TradingAccount::keysCall {}, block)? {
            let mut terms = Terms { name: keccak256(key), ..Terms::default() };
            (terms.market.base, terms.market.quote) = (self.book.weth, self.book.usdc);
            terms.serial = rpc.call(cage, &PolicyCage::firstSerialCall { owner, name: terms.name }, block)?;
            if rpc.call(cage, &PolicyCage::isListedCall { owner, terms }, block)? {
                unrevoked.push(key);
            }
        }
        Ok(unrevoked)
    }

    /// Its balance of a token, and how much of that is in the shares of grants in force.
    pub fn balance(
        &self,
        rpc: &Rpc,
        (address, token): (Address, Token),
        block: &BlockHeader,
    ) -> Result<[Amount; 2], ChainError> {
        shared_balance(rpc, &self.book, self.address, (address, token), block)
    }

    /// The same for its owner's own wallet, in which a grant by delegation keeps its share.
    pub fn owners_balance(
        &self,
        rpc: &Rpc,
        token: (Address, Token),
        block: &BlockHeader,
    ) -> Result<[Amount; 2], ChainError> {
        shared_balance(rpc, &self.book, self.owner, token, block)
    }

    fn encode(&self, what: String, Batch { deposit, wei, calls }: Batch) -> PlannedTx {
        let call = match deposit {
            Some((token, amount)) => {
                let factory = account_factory(&self.book).address();
                Call::new(factory, &AccountFactory::depositCall { token, amount, calls })
            }
            None => Call::new(self.address, &abi::TradingAccount::executeCall { calls }),
        };
        PlannedTx::new(what, call.with_value(wei))
    }

    fn decode(&self, call: &Call) -> Option<Batch> {
        let wei = call.value();
        if call.to() == self.address {
            let calls = abi::TradingAccount::executeCall::abi_decode(call.data()).ok()?.calls;
            return Some(Batch { deposit: None, wei, calls });
        }
        let AccountFactory::depositCall { token, amount, calls } =
            AccountFactory::depositCall::abi_decode(call.data()).ok()?;
        let is_factory = call.to() == account_factory(&self.book).address();
        is_factory.then_some(Batch { deposit: Some((token, amount)), wei, calls })
    }
}

/// A delegator's balance of a token, and how much of it is in the shares of its grants in force.
pub(crate) fn shared_balance(
    rpc: &Rpc,
    book: &AddressBook,
    owner: Address,
    (address, token): (Address, Token),
    block: &BlockHeader,
) -> Result<[Amount; 2], ChainError> {
    let cage = policy_cage(book).address();
    let balance = rpc.call(address, &Erc20::balanceOfCall { owner }, block)?;
    let claimed = match rpc.code(cage, block)?.is_empty() {
        true => U256::ZERO,
        false => rpc.call(cage, &PolicyCage::claimedCall { owner, token: address }, block)?,
    };
    Ok([balance, claimed].map(|units| to_amount(units, token)))
}
