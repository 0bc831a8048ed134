use std::cell::Cell;

use golem_core::Untrusted;

use super::*;

const ACCOUNT: Address = Address::repeat_byte(1);
const PAYER: Address = Address::repeat_byte(2);
const OPENING: u64 = 1_000;
const BLOCKS: RangeInclusive<u64> = 1..=100;

#[derive(Default)]
struct Node {
    transfers: Vec<UsdcTransfer>,
    /// Nonces that were spent with no transfer, and the block of each.
    cancelled: Vec<(B256, u64)>,
    has_logs: bool,
    /// It has no state from before the first of these blocks, and no receipts from before the second.
    first_state: u64,
    first_receipt: u64,
    /// It has no events for so many of the latest blocks, and does not say so.
    lag: u64,
    state_reads: Cell<u32>,
}

fn refuse_unless(is_served: bool) -> Result<(), ChainError> {
    if is_served { Ok(()) } else { Err(ChainError::Refused(Untrusted::new("unavailable"))) }
}

impl Node {
    fn up_to(&self, block: u64) -> Result<impl Iterator<Item = &UsdcTransfer>, ChainError> {
        self.state_reads.update(|reads| reads + 1);
        refuse_unless(block >= self.first_state)?;
        Ok(self.transfers.iter().filter(move |transfer| transfer.block <= block))
    }

    fn indexed(&self) -> RangeInclusive<u64> {
        self.first_receipt..=BLOCKS.end() - self.lag
    }

    fn events(&self, is_wanted: impl Fn(&UsdcTransfer) -> bool) -> Vec<UsdcTransfer> {
        let indexed = self.transfers.iter().filter(|transfer| self.indexed().contains(&transfer.block));
        indexed.filter(|transfer| is_wanted(transfer)).cloned().collect()
    }
}

impl UsdcHistory for Node {
    fn balance_at(&self, block: u64) -> Result<u64, ChainError> {
        Ok(self.up_to(block)?.fold(OPENING, |sum, transfer| {
            if transfer.to == ACCOUNT { sum + transfer.amount } else { sum - transfer.amount }
        }))
    }

    fn is_spent_at(&self, _: Address, nonce: B256, block: u64) -> Result<bool, ChainError> {
        let is_cancelled = self.cancelled.iter().any(|&(known, at)| known == nonce && at <= block);
        Ok(self.up_to(block)?.any(|transfer| transfer.nonce == Some(nonce)) || is_cancelled)
    }

    fn in_transaction(&self, hash: B256) -> Result<Vec<UsdcTransfer>, ChainError> {
        Ok(self.events(|transfer| transfer.transaction == hash))
    }

    fn in_block(&self, block: u64) -> Result<Vec<UsdcTransfer>, ChainError> {
        self.in_each_block(block..=block)
    }

    fn in_block_that_spent(&self, _: Address, _: B256, block: u64) -> Result<Vec<UsdcTransfer>, ChainError> {
        refuse_unless(self.indexed().contains(&block)).and_then(|()| self.in_block(block))
    }

    fn in_logs(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError> {
        refuse_unless(self.has_logs).and_then(|()| self.in_each_block(blocks))
    }

    fn in_each_block(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError> {
        refuse_unless(*blocks.start() >= self.first_receipt)?;
        Ok(self.events(|transfer| blocks.contains(&transfer.block)))
    }
}

/// The block's number is also its nonce and its transaction.
fn authorized(from: Address, to: Address, block: u8) -> UsdcTransfer {
    let hash = B256::repeat_byte(block);
    UsdcTransfer { from, to, amount: 50, nonce: Some(hash), transaction: hash, block: block.into() }
}

fn payment(block: u8) -> UsdcTransfer {
    authorized(PAYER, ACCOUNT, block)
}

fn refund(block: u8) -> UsdcTransfer {
    authorized(ACCOUNT, PAYER, block)
}

fn plain(transfer: UsdcTransfer) -> UsdcTransfer {
    UsdcTransfer { nonce: None, ..transfer }
}

/// It awaits these, and does not know their transactions.
fn awaiting(transfers: &[UsdcTransfer]) -> StatementQuery {
    let unsent = |known| AwaitedTransfer { sent: Vec::new(), ..known };
    StatementQuery {
        account: ACCOUNT,
        blocks: BLOCKS,
        opening: OPENING.into(),
        booked: Vec::new(),
        awaited: transfers.iter().filter_map(AwaitedTransfer::behind).map(unsent).collect(),
        searches_logs: false,
        may_infer: true,
    }
}

#[track_caller]
fn assert_finds_all(query: &StatementQuery, node: &Node) {
    let statement = query.run(node).unwrap();
    assert_eq!((statement.completeness, &statement.transfers), (Completeness::Whole, &node.transfers));
}

#[test]
fn a_withdrawal_of_the_same_amount_does_not_hide_a_payment() {
    let node = Node { transfers: vec![payment(10), plain(refund(20))], ..Node::default() };
    assert_finds_all(&awaiting(&[payment(10)]), &node);
}

#[test]
fn a_lagging_node_does_not_make_a_booked_payment_and_refund_look_reorged() {
    let transfers = vec![payment(98), refund(99)];
    let query = StatementQuery { booked: transfers.clone(), searches_logs: true, ..awaiting(&[]) };
    let node = Node { transfers, has_logs: true, lag: 5, ..Node::default() };
    assert_eq!(query.run(&node).unwrap().completeness, Completeness::Mismatch);
    assert_finds_all(&query, &Node { lag: 0, ..node });
}

#[test]
fn a_payout_that_moved_nothing_does_not_stop_the_books() {
    let node = Node { cancelled: vec![(B256::repeat_byte(10), 10)], ..Node::default() };
    assert_finds_all(&awaiting(&[refund(10)]), &node);
    let pruned = Node { first_state: 50, first_receipt: 50, ..node };
    assert_finds_all(&awaiting(&[authorized(ACCOUNT, ACCOUNT, 10)]), &pruned);
}

#[test]
fn dust_in_every_block_is_read_from_the_logs() {
    let transfers = Vec::from_iter((1..=100).map(payment).map(plain));
    let node = Node { transfers, has_logs: true, ..Node::default() };
    assert_finds_all(&awaiting(&[]), &node);
    assert!(node.state_reads.get() < 20);
    assert_finds_all(&awaiting(&[]), &Node { has_logs: false, ..node });
}

#[test]
fn a_stray_payment_is_found_by_a_node_with_receipts_and_neither_old_state_nor_logs() {
    let node = Node { transfers: vec![payment(10), payment(20)], first_state: 50, ..Node::default() };
    assert_finds_all(&awaiting(&[payment(10)]), &node);
}

#[test]
fn with_no_history_a_payment_counts_only_if_its_money_is_there() {
    let query = awaiting(&[payment(10), refund(20)]);
    let pruned = || Node { first_state: 50, first_receipt: 50, ..Node::default() };
    let nonces = |node: &Node| {
        let statement = query.run(node).unwrap();
        assert_eq!(statement.completeness, Completeness::Inferred);
        Vec::from_iter(statement.transfers.iter().map(|transfer| transfer.nonce.map(|nonce| nonce[0])))
    };
    let landed = vec![payment(10), refund(20), plain(payment(30))];
    assert_eq!(nonces(&Node { transfers: landed, ..pruned() }), [Some(10), Some(20), None]);
    let cancelled = vec![(B256::repeat_byte(10), 10)];
    assert_eq!(nonces(&Node { transfers: vec![refund(20)], cancelled, ..pruned() }), [Some(20)]);
    let withdrawn = Node { transfers: vec![plain(refund(30))], ..pruned() };
    assert_eq!(query.run(&withdrawn).unwrap().completeness, Completeness::NoHistory);
}
