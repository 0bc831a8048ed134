//! Finds an account's USDC transfers from receipts, and needs neither logs nor old blocks to do so.
//!
//! An authorization that the service sent is in the receipt of a known transaction. One that somebody else sent is in the
//! block at which its nonce became spent, and any other transfer in the block at which the balance stopped adding up.
//! Both are found by bisection. Logs are searched only where that would be slow, or the endpoint has no state that old.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use golem_evm::{Address, B256, ChainError, UsdcTransfer};

use crate::UsdcHistory;

/// After bisection has found this many blocks, the logs are tried. Anyone can send an account dust in every block.
const BISECTIONS_BEFORE_LOGS: usize = 2;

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
    /// The authorization behind a transfer, if there is one.
    fn behind(transfer: &UsdcTransfer) -> Option<Self> {
        let UsdcTransfer { from, to, amount, transaction, .. } = *transfer;
        Some(Self { from, to, amount, nonce: transfer.nonce?, sent: vec![transaction] })
    }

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
            Some(block) => history
                .in_block_that_spent(self.from, self.nonce, block)
                .map_or(Spending::Unknown, Spending::Among),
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
    /// The transfers in those blocks that have been booked already.
    pub booked: Vec<UsdcTransfer>,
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

/// One query, and what has been found for it.
struct Search<'a> {
    query: &'a StatementQuery,
    history: &'a dyn UsdcHistory,
    /// At the last block.
    balance: u64,
    /// By transaction, so that a transfer which is found twice counts once.
    found: BTreeMap<B256, Vec<UsdcTransfer>>,
    /// Whether the logs could be searched, once that has been tried.
    has_logs: Option<bool>,
}

impl Search<'_> {
    /// Takes whole transactions. Returns whether any was new.
    fn add(&mut self, transfers: &[UsdcTransfer]) -> bool {
        let before = self.found.len();
        for same in transfers.chunk_by(|a, b| a.transaction == b.transaction) {
            self.found.insert(same[0].transaction, same.to_vec());
        }
        self.found.len() > before
    }

    fn transfers(&self) -> impl Iterator<Item = &UsdcTransfer> {
        self.found.values().flatten()
    }

    fn has(&self, awaited: &AwaitedTransfer) -> bool {
        self.transfers().any(|transfer| awaited.is_spent_by(transfer))
    }

    /// The balance at the end of a block, if these are all the transfers.
    fn expected(&self, block: u64) -> i128 {
        let so_far = self.transfers().filter(|transfer| transfer.block <= block);
        let changes = so_far.map(|transfer| self.query.change(transfer.to, transfer.amount));
        self.query.opening + changes.sum::<i128>()
    }

    fn surplus(&self) -> i128 {
        i128::from(self.balance) - self.expected(*self.query.blocks.end())
    }

    /// Searches the logs, unless that has been tried. Returns whether they could be searched.
    fn read_logs(&mut self) -> bool {
        if self.has_logs.is_none() {
            let logged = self.history.in_logs(self.query.blocks.clone());
            self.has_logs = Some(logged.map(|logged| self.add(&logged)).is_ok());
        }
        self.has_logs == Some(true)
    }

    fn read_booked(&mut self) {
        for booked in &self.query.booked {
            if !self.found.contains_key(&booked.transaction) {
                let mut transfers = self.history.in_transaction(booked.transaction).unwrap_or_default();
                transfers.retain(|transfer| transfer.block <= *self.query.blocks.end());
                self.add(&transfers);
            }
        }
    }

    /// Looks for each known authorization whose nonce is spent, and returns those that could not be placed. It does so
    /// even if the balance adds up, since two missing transfers of one amount can hide each other.
    fn read_authorized(&mut self) -> Result<Vec<AwaitedTransfer>, ChainError> {
        let (query, mut unplaced) = (self.query, Vec::new());
        let booked = query.booked.iter().filter_map(AwaitedTransfer::behind);
        for known in query.awaited.iter().cloned().chain(booked) {
            if self.has(&known) || !self.history.is_spent_at(known.from, known.nonce, *query.blocks.end())? {
                continue;
            }
            match known.locate(self.history, &query.blocks) {
                Spending::Among(transfers) => _ = self.add(&transfers),
                Spending::Earlier => {}
                Spending::Unknown => unplaced.push(known),
            }
        }
        Ok(unplaced)
    }

    /// Reads each block at which the balance stops adding up. Returns false if one could not be found or read.
    fn read_unexplained(&mut self) -> bool {
        let mut bisections = 0;
        while self.surplus() != 0 && !self.query.blocks.is_empty() {
            if bisections >= BISECTIONS_BEFORE_LOGS && self.has_logs.is_none() {
                self.read_logs();
                continue;
            }
            let is_off = |block| Ok(i128::from(self.history.balance_at(block)?) != self.expected(block));
            let block = first_block(self.query.blocks.clone(), is_off);
            let Some(transfers) = block.and_then(|block| self.history.in_block(block).ok()) else {
                return false;
            };
            if !self.add(&transfers) {
                break;
            }
            bisections += 1;
        }
        true
    }

    /// Reads every block, as a node can that has pruned its state and serves no logs. Returns whether it could.
    fn read_each_block(&mut self) -> bool {
        self.history.in_each_block(self.query.blocks.clone()).map(|read| self.add(&read)).is_ok()
    }

    /// A payer may have cancelled an authorization that cannot be placed, but the account does not cancel its own.
    fn is_whole(&self, unplaced: &[AwaitedTransfer]) -> bool {
        let is_missing = |known: &AwaitedTransfer| {
            known.from == self.query.account && known.to != known.from && !self.has(known)
        };
        self.surplus() == 0 && !unplaced.iter().any(is_missing)
    }
}

impl StatementQuery {
    fn change(&self, to: Address, amount: u64) -> i128 {
        if to == self.account { amount.into() } else { -i128::from(amount) }
    }

    /// Looks for the transfers until they add up to the balance, or there is nowhere left to look.
    pub fn run(&self, history: &dyn UsdcHistory) -> Result<Statement, ChainError> {
        let balance = history.balance_at(*self.blocks.end())?;
        let mut search = Search { query: self, history, balance, found: BTreeMap::new(), has_logs: None };
        if self.searches_logs {
            search.read_logs();
        }
        search.read_booked();
        let mut unplaced = search.read_authorized()?;
        let mut has_history = search.read_unexplained() && unplaced.is_empty();
        if !has_history && !search.is_whole(&unplaced) {
            has_history = search.read_logs() || search.read_each_block();
        }

        let mut transfers = Vec::from_iter(search.transfers().cloned());
        transfers.sort_by_key(|transfer| transfer.block);
        unplaced.retain(|known| known.to != known.from && !search.has(known));
        let completeness = match self.infer(&unplaced, search.surplus()) {
            _ if search.is_whole(&unplaced) => Completeness::Whole,
            _ if has_history => Completeness::Mismatch,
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
    fn infer(&self, spent: &[AwaitedTransfer], surplus: i128) -> Option<Vec<UsdcTransfer>> {
        let rest_after = |landed: &[AwaitedTransfer]| {
            surplus - landed.iter().map(|awaited| self.change(awaited.to, awaited.amount)).sum::<i128>()
        };
        let payouts = Vec::from_iter(spent.iter().filter(|awaited| awaited.from == self.account).cloned());
        let landed = if rest_after(&payouts) == 0 { &payouts[..] } else { spent };
        let (deposit, block) = (u64::try_from(rest_after(landed)).ok()?, *self.blocks.end());
        let authorized = landed.iter().map(|&AwaitedTransfer { from, to, amount, nonce, .. }| UsdcTransfer {
            from,
            to,
            amount,
            nonce: Some(nonce),
            transaction: B256::ZERO,
            block,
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
