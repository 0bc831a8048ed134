//! Gathers the transactions that bore on a Golem's tokens after some block. A search can be long, so it goes on
//! from where it was after a failure or a time-out.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use alloy_primitives::B256;
use golem_core::{Amount, Token};
use golem_evm::{BlockHeader, ChainError, Rpc};

use crate::account::holdings::Holdings;
use crate::account::transfers::{WalletTransfer, window};
use crate::account::wallet::Account;
use crate::history::tag::TxTag;
use crate::history::wallet_tx::{Actor, WalletTx};

/// How long one part of a search goes on before its caller gets a turn.
const TURN: Duration = Duration::from_secs(4);
/// A search counts as getting somewhere for each so many blocks that it reads.
const BLOCKS_OF_PROGRESS: u64 = 100;
/// Without old state, a nonce is looked for block by block, if there are no more than this many.
const MOST_SCANNED: u64 = 128;

/// A search that is under way.
pub struct HistorySearch {
    after: u64,
    /// The first block whose transfers have not been read.
    next: u64,
    transfers: Vec<WalletTransfer>,
    /// For each block whose bookings have been read, the block of those before.
    booked: BTreeMap<u64, u64>,
    unread: BTreeSet<B256>,
    read: BTreeMap<B256, WalletTx>,
}

/// The time that a part of a search has.
struct Turn<'a> {
    rpc: &'a Rpc,
    ends: Duration,
}

impl<'a> Turn<'a> {
    fn begin(rpc: &'a Rpc) -> Self {
        Self { rpc, ends: rpc.clock().elapsed() + TURN }
    }

    fn is_over(&self) -> bool {
        self.rpc.clock().elapsed() > self.ends
    }

    fn check(&self) -> Result<(), ChainError> {
        if self.is_over() { Err(ChainError::Unanswered("there is more to read".into())) } else { Ok(()) }
    }
}

impl HistorySearch {
    /// A search of the blocks after this one.
    pub fn after(block: u64) -> Self {
        Self {
            after: block,
            next: block + 1,
            transfers: Vec::new(),
            booked: BTreeMap::new(),
            unread: BTreeSet::new(),
            read: BTreeMap::new(),
        }
    }

    /// Leaves out the plain transfers up to this block.
    pub fn skip_transfers(&mut self, to: u64) {
        self.next = self.next.max(to + 1);
    }

    /// A number that grows whenever the search gets anywhere in the blocks that were there when it began.
    pub fn progress(&self) -> u64 {
        (self.next - self.after) / BLOCKS_OF_PROGRESS + (self.booked.len() + self.read.len()) as u64
    }

    /// Reads on, up to a block, for some seconds. It passes over what `is_known`, and looks for the key's transactions
    /// with these nonces even if they left no logs. An error means that it is not done.
    pub fn advance(
        &mut self,
        account: &Account,
        rpc: &Rpc,
        to: &BlockHeader,
        nonces: &[u64],
        is_known: impl Fn(B256) -> bool,
    ) -> Result<(), ChainError> {
        // Each source is of use without the others.
        let logs = self.read_bookings(account, rpc, to).and(self.read_transfers(account, rpc, to.number));
        self.unread.retain(|&hash| !is_known(hash));
        self.read_transactions(account, rpc)?;
        let nonces = self.find_nonces(account, rpc, to, nonces);
        self.unread.retain(|&hash| !is_known(hash));
        logs.and(nonces).and(self.read_transactions(account, rpc))
    }

    /// Whether the key's transaction with this nonce has been found.
    pub fn has_nonce(&self, nonce: u64) -> bool {
        self.read.values().any(|tx| matches!(tx.actor, Actor::Key(_)) && tx.sent.nonce() == nonce)
    }

    /// What it has found up to a block, oldest first. `holdings` are as of that block.
    pub fn transactions(&self, to: &BlockHeader, holdings: &Holdings) -> Vec<WalletTx> {
        let within = self.read.values().filter(|tx| tx.block.number <= to.number);
        let mut found = Vec::from_iter(within.cloned());
        found.sort_by_key(WalletTx::place);
        if self.next == to.number + 1 {
            found.iter_mut().for_each(|tx| tx.balances_after = self.balances_after(tx.sent.hash, holdings));
        }
        found
    }

    /// Works back from the latest balances, since a node may have pruned the state of the time.
    fn balances_after(&self, transaction: B256, holdings: &Holdings) -> Vec<Amount> {
        let Some(last) = self.transfers.iter().rposition(|transfer| transfer.transaction == transaction)
        else {
            return Vec::new();
        };
        let before_later = |now: &Amount| {
            let later = self.transfers[last + 1..].iter().filter(|later| later.amount.token() == now.token());
            later.fold(*now, |balance, later| balance - later.amount)
        };
        holdings.in_wallet.iter().map(before_later).collect()
    }

    fn read_bookings(&mut self, account: &Account, rpc: &Rpc, to: &BlockHeader) -> Result<(), ChainError> {
        let (turn, mut block) = (Turn::begin(rpc), account.last_booked(rpc, to)?);
        if block > to.number {
            return Err(ChainError::Unanswered("the node's state is ahead of its blocks".into()));
        }
        while block > self.after {
            if !self.booked.contains_key(&block) {
                turn.check()?;
                let found = account.booked_in(rpc, block)?;
                self.unread.extend(found.bookings.iter().map(|booking| booking.transaction));
                self.booked.insert(block, found.previous);
            }
            block = self.booked[&block];
        }
        Ok(())
    }

    fn read_transfers(&mut self, account: &Account, rpc: &Rpc, to: u64) -> Result<(), ChainError> {
        let quote = account.has_own_wallet().then_some(account.venue.quote);
        let (turn, tokens): (_, Vec<Token>) = (Turn::begin(rpc), account.tradable().chain(quote).collect());
        while self.next <= to {
            turn.check()?;
            let last = to.min(self.next + window(rpc) - 1);
            let found = account.transfers(rpc, &tokens, self.next..=last)?;
            if account.has_used_released_cage() {
                self.unread.extend(
                    account.released_cage_logs(rpc, self.next..=last)?.iter().map(|log| log.transaction),
                );
            }
            self.unread.extend(found.iter().map(|transfer| transfer.transaction));
            self.transfers.extend(found);
            self.next = last + 1;
        }
        Ok(())
    }

    fn read_transactions(&mut self, account: &Account, rpc: &Rpc) -> Result<(), ChainError> {
        let turn = Turn::begin(rpc);
        while let Some(&hash) = self.unread.first() {
            if let Entry::Vacant(unread) = self.read.entry(hash) {
                turn.check()?;
                unread.insert(account.read_tx(rpc, hash)?);
            }
            self.unread.remove(&hash);
        }
        Ok(())
    }

    /// What is left to find moved no tokens and cost only gas, so it gets one turn, and a node's refusal ends it. So
    /// does a transaction that no Golem sent: there can be any number of those, and orders wait for this search.
    fn find_nonces(
        &mut self,
        account: &Account,
        rpc: &Rpc,
        to: &BlockHeader,
        nonces: &[u64],
    ) -> Result<(), ChainError> {
        let (turn, key) = (Turn::begin(rpc), account.grant.key());
        let missing = Vec::from_iter(nonces.iter().copied().filter(|&nonce| !self.has_nonce(nonce)));
        let mut stretches = vec![(self.after + 1, to.number, missing)];
        while let Some((first, last, nonces)) = stretches.pop().filter(|_| !turn.is_over()) {
            if nonces.is_empty() || first > last {
                continue;
            }
            if first == last {
                let mut sent = rpc.sent_in(first, key)?;
                sent.retain(|sent| nonces.contains(&sent.nonce()));
                self.unread.extend(sent.iter().map(|sent| sent.hash));
                if sent.iter().any(|sent| TxTag::read(&sent.input).is_none()) {
                    break;
                }
                continue;
            }
            let middle = first.midpoint(last);
            let (earlier, later) = match rpc.block(middle).and_then(|block| rpc.nonce(key, &block)) {
                Ok(sent) => nonces.iter().partition(|&&nonce| nonce < sent),
                Err(ChainError::Refused(_)) if last - first < MOST_SCANNED => (nonces.clone(), nonces),
                Err(ChainError::Refused(_)) => (Vec::new(), nonces),
                Err(error) => return Err(error),
            };
            stretches.extend([(first, middle, earlier), (middle + 1, last, later)]);
        }
        Ok(())
    }
}
