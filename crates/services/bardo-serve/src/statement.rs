//! Finds an account's USDC transfers from receipts, and needs neither logs nor old blocks to do so.
//!
//! An authorization that the service sent is in the receipt of a known transaction. One that somebody else sent is in the
//! block at which its nonce became spent, and any other transfer in the block at which the balance stopped adding up.
//! Both are found by bisection. Logs are searched only where the endpoint has no state that old.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use golem_evm::{Address, B256, ChainError, UsdcTransfer};

use crate::UsdcHistory;

/// An authorization that may have reached the chain.
#[derive(Clone, Debug)]
pub struct AwaitedTransfer {
    /// Who pays.
    pub from: Address,
    /// Who is paid.
    pub to: Address,
    /// In millionths of a dollar.
    pub amount: u64,
    /// Its nonce.
    pub nonce: B256,
    /// The transactions that it has been sent in, oldest first.
    pub sent: Vec<B256>,
}

/// Where a spent nonce was spent.
pub(crate) enum Spending {
    /// In a transaction or a block that has these transfers. If the nonce's own is not among them, it was cancelled or
    /// paid another account.
    Among(Vec<UsdcTransfer>),
    /// Before the blocks that were searched.
    Earlier,
    /// No endpoint can say.
    Unknown,
}

/// The first of some blocks at which a condition holds, given that it holds at the last. `None` if that may be one
/// whose state cannot be read, as a pruned node's oldest cannot.
fn first_block(blocks: RangeInclusive<u64>, holds: impl Fn(u64) -> Result<bool, ChainError>) -> Option<u64> {
    let ((mut low, mut high), mut is_known_before) = (blocks.into_inner(), true);
    while low < high {
        let middle = low.midpoint(high);
        match holds(middle) {
            Ok(true) => high = middle,
            answer => (low, is_known_before) = (middle + 1, answer.is_ok()),
        }
    }
    is_known_before.then_some(low)
}

impl AwaitedTransfer {
    /// Whether a transfer has used its nonce, for whatever amount.
    fn is_spent_by(&self, transfer: &UsdcTransfer) -> bool {
        (transfer.from, transfer.nonce) == (self.from, Some(self.nonce))
    }

    /// Finds where its nonce was spent, given that it had been by the last of these blocks.
    pub(crate) fn locate(&self, history: &dyn UsdcHistory, blocks: &RangeInclusive<u64>) -> Spending {
        let is_its = |transfer: &UsdcTransfer| self.is_spent_by(transfer) && transfer.block <= *blocks.end();
        let mut receipts = self.sent.iter().rev().filter_map(|hash| history.in_transaction(*hash).ok());
        if let Some(transfers) = receipts.find(|transfers| transfers.iter().any(is_its)) {
            return Spending::Among(transfers);
        }
        let with_earlier = blocks.start().saturating_sub(1)..=*blocks.end();
        match first_block(with_earlier, |block| history.is_spent_at(self.from, self.nonce, block)) {
            Some(block) if block < *blocks.start() => Spending::Earlier,
            Some(block) => history.in_block(block).map_or(Spending::Unknown, Spending::Among),
            None => Spending::Unknown,
        }
    }
}

/// What is known before an account's transfers in some blocks are looked for.
pub struct StatementQuery {
    /// The account.
    pub account: Address,
    /// The blocks.
    pub blocks: RangeInclusive<u64>,
    /// Its balance before them, by its own books.
    pub opening: i128,
    /// The transactions in those blocks that have been booked already.
    pub booked: Vec<B256>,
    /// The authorizations, to it and from it, that have not.
    pub awaited: Vec<AwaitedTransfer>,
    /// Whether to search the logs even if the balance adds up, which it does when a payment and its refund are both missing.
    pub searches_logs: bool,
    /// Whether to go by nonces and the balance alone, if no endpoint has those blocks' history.
    pub may_infer: bool,
}

/// How well a statement accounts for the balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// Each transfer was read from the chain.
    Whole,
    /// Some were worked out from nonces and the balance, and name no transaction.
    Inferred,
    /// The transfers do not add up, although the endpoint answered. It may be lagging, or the books may be wrong.
    Mismatch,
    /// The transfers do not add up, and the endpoint lacks the history.
    NoHistory,
}

/// An account's transfers in some blocks, and its balance after them.
pub struct Statement {
    /// In the order of their blocks.
    pub transfers: Vec<UsdcTransfer>,
    /// In millionths of a dollar.
    pub balance: u64,
    /// Whether the two agree.
    pub completeness: Completeness,
}

/// Transfers by their transaction, so that one which is found twice counts once.
#[derive(Default)]
struct Found(BTreeMap<B256, Vec<UsdcTransfer>>);

impl Found {
    /// Takes whole transactions. Returns whether any was new.
    fn add(&mut self, transfers: &[UsdcTransfer]) -> bool {
        let before = self.0.len();
        for same in transfers.chunk_by(|a, b| a.transaction == b.transaction) {
            self.0.insert(same[0].transaction, same.to_vec());
        }
        self.0.len() > before
    }

    fn all(&self) -> impl Iterator<Item = &UsdcTransfer> {
        self.0.values().flatten()
    }

    fn has(&self, awaited: &AwaitedTransfer) -> bool {
        self.all().any(|transfer| awaited.is_spent_by(transfer))
    }
}

impl StatementQuery {
    fn change(&self, to: Address, amount: u64) -> i128 {
        if to == self.account { amount.into() } else { -i128::from(amount) }
    }

    /// The balance at the end of a block, if these are all the transfers.
    fn expected(&self, found: &Found, block: u64) -> i128 {
        let so_far = found.all().filter(|transfer| transfer.block <= block);
        self.opening + so_far.map(|transfer| self.change(transfer.to, transfer.amount)).sum::<i128>()
    }

    /// Looks for the transfers until they add up to the balance, or there is nowhere left to look.
    pub fn run(&self, history: &dyn UsdcHistory) -> Result<Statement, ChainError> {
        let (last, mut found) = (*self.blocks.end(), Found::default());
        let balance = history.balance_at(last)?;
        let surplus = |found: &Found| i128::from(balance) - self.expected(found, last);
        let search_logs = |found: &mut Found| {
            history.in_blocks(self.blocks.clone()).map(|logged| found.add(&logged)).is_ok()
        };
        let has_logs = self.searches_logs && search_logs(&mut found);
        for hash in &self.booked {
            if !found.0.contains_key(hash) {
                let mut transfers = history.in_transaction(*hash).unwrap_or_default();
                transfers.retain(|transfer| transfer.block <= last);
                found.add(&transfers);
            }
        }

        // Only a payout can hide a payment in a balance that adds up.
        let may_have_landed =
            surplus(&found) != 0 || self.awaited.iter().any(|awaited| awaited.from == self.account);
        let (mut spent, mut lacks_history) = (Vec::new(), false);
        for awaited in self.awaited.iter().filter(|_| may_have_landed) {
            if found.has(awaited) || !history.is_spent_at(awaited.from, awaited.nonce, last)? {
                continue;
            }
            match awaited.locate(history, &self.blocks) {
                Spending::Among(transfers) => _ = found.add(&transfers),
                Spending::Earlier => continue,
                Spending::Unknown => lacks_history = true,
            }
            spent.push(awaited);
        }
        while surplus(&found) != 0 && !self.blocks.is_empty() {
            let is_off = |block| Ok(i128::from(history.balance_at(block)?) != self.expected(&found, block));
            let transfers =
                first_block(self.blocks.clone(), is_off).and_then(|block| history.in_block(block).ok());
            lacks_history |= transfers.is_none();
            if !found.add(&transfers.unwrap_or_default()) {
                break;
            }
        }

        // A payer can cancel an authorization, but the account never does.
        let is_whole = |found: &Found| {
            surplus(found) == 0
                && spent.iter().all(|awaited| awaited.from != self.account || found.has(awaited))
        };
        if lacks_history && !is_whole(&found) {
            lacks_history = !has_logs && (self.searches_logs || !search_logs(&mut found));
        }
        let mut transfers = Vec::from_iter(found.all().cloned());
        transfers.sort_by_key(|transfer| transfer.block);
        let unfound = Vec::from_iter(spent.iter().copied().filter(|awaited| !found.has(awaited)));
        let completeness = match self.infer(&unfound, surplus(&found)) {
            _ if is_whole(&found) => Completeness::Whole,
            _ if !lacks_history => Completeness::Mismatch,
            Some(inferred) if self.may_infer => {
                transfers.extend(inferred);
                Completeness::Inferred
            }
            _ => Completeness::NoHistory,
        };
        Ok(Statement { transfers, balance, completeness })
    }

    /// The transfers that explain a surplus: the authorizations whose nonces are spent, and one deposit for the rest. A
    /// cancelled nonce is spent too, so payments count only if the money for all of them is there.
    fn infer(&self, spent: &[&AwaitedTransfer], surplus: i128) -> Option<Vec<UsdcTransfer>> {
        let rest_after = |landed: &[&AwaitedTransfer]| {
            surplus - landed.iter().map(|awaited| self.change(awaited.to, awaited.amount)).sum::<i128>()
        };
        let payouts = Vec::from_iter(spent.iter().copied().filter(|awaited| awaited.from == self.account));
        let landed = if rest_after(&payouts) == 0 { &payouts[..] } else { spent };
        let (deposit, block) = (u64::try_from(rest_after(landed)).ok()?, *self.blocks.end());
        let authorized = landed.iter().map(|&&AwaitedTransfer { from, to, amount, nonce, .. }| {
            UsdcTransfer { from, to, amount, nonce: Some(nonce), transaction: B256::ZERO, block }
        });
        // A deposit is known by its transaction, so the block's number stands in for one.
        let transaction = B256::left_padding_from(&block.to_be_bytes());
        let rest = UsdcTransfer {
            from: Address::ZERO,
            to: self.account,
            amount: deposit,
            nonce: None,
            transaction,
            block,
        };
        Some(authorized.chain((deposit > 0).then_some(rest)).collect())
    }
}
