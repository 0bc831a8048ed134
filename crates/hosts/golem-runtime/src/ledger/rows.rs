//! Turns events into a ledger's rows.

use golem_core::{Amount, Timestamp, Token, Untrusted};
use golem_portfolio::{Execution, GasPayment, Move, MoveKind, Posting, Receipt, Side, TxHash};

use super::events::{Event, Interest, Restatement};
use super::lots::{Lot, LotMethod, Lots, take_share};

/// The sides of the rows whose gain is income, or a cost of borrowing.
pub(super) const POOL_FEES: &str = "pool_fees";
pub(super) const INTEREST: &str = "interest";
pub(super) const INTEREST_PAID: &str = "interest_paid";
/// The side of a transaction that filled no order.
pub(super) const GAS: &str = "gas";

/// One line of the ledger. Money is in the quote token.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) time: Timestamp,
    pub(super) side: String,
    pub(super) asset: String,
    pub(super) quantity: Option<Amount>,
    pub(super) cost_basis: Option<Amount>,
    pub(super) proceeds: Option<Amount>,
    pub(super) acquired: Option<Timestamp>,
    /// The pool's fee and the gas.
    pub(super) fees: Amount,
    pub(super) rule: Untrusted,
    pub(super) hash: Option<TxHash>,
    /// What a real transaction cost, on its first row alone.
    pub(super) gas: Option<GasPayment>,
}

impl Row {
    pub(super) fn gain(&self) -> Option<Amount> {
        Some(self.proceeds? - self.cost_basis?)
    }
}

/// What the rows of one event share. They use up its `fees` and its `gas`.
struct Source {
    time: Timestamp,
    side: String,
    rule: Untrusted,
    hash: Option<TxHash>,
    fees: Amount,
    gas: Option<GasPayment>,
}

/// When a range was opened, and what has been put into it.
#[derive(Clone, Copy)]
struct RangeBasis {
    opened: Timestamp,
    cost: Amount,
}

/// What is held of one base token, and what it cost.
struct Holding {
    token: Token,
    lots: Lots,
    /// The lots that withdrawals took, in case they come back.
    withdrawn: Vec<Lot>,
    range: Option<RangeBasis>,
}

pub(super) struct Ledger {
    method: LotMethod,
    nothing: Amount,
    holdings: Vec<Holding>,
    pub(super) rows: Vec<Row>,
}

impl Ledger {
    pub(super) fn new(quote: Token, method: LotMethod) -> Self {
        Self { method, nothing: Amount::zero(quote), holdings: Vec::new(), rows: Vec::new() }
    }

    fn holding(&mut self, token: Token) -> &mut Holding {
        let place = self.holdings.iter().position(|holding| holding.token == token).unwrap_or_else(|| {
            self.holdings.push(Holding { token, lots: Lots::default(), withdrawn: Vec::new(), range: None });
            self.holdings.len() - 1
        });
        &mut self.holdings[place]
    }

    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Executed(rule, execution) => self.execution(rule, &execution),
            Event::Posted(time, posting) => self.posting(time, &posting),
            Event::Interest(interest) => self.interest(&interest),
            Event::Restated(restatement) => self.restatement(&restatement),
        }
    }

    fn source(
        &self,
        time: Timestamp,
        side: impl ToString,
        rule: Untrusted,
        gas: Option<GasPayment>,
    ) -> Source {
        let (hash, fees) = (gas.map(|gas| gas.hash), gas.map_or(self.nothing, |gas| gas.worth));
        Source { time, side: side.to_string(), rule, hash, fees, gas }
    }

    fn execution(&mut self, rule: Untrusted, &Execution { time, receipt, gas }: &Execution) {
        match receipt {
            Receipt::Fill(fill) => {
                let mut source = self.source(time, fill.side, rule, gas);
                let gas = source.fees + fill.gas;
                source.fees = gas + fill.fee;
                match fill.side {
                    Side::Buy => self.acquire(&mut source, fill.received, fill.paid + gas),
                    Side::Sell => drop(self.dispose(&mut source, fill.paid, Some(fill.received - gas))),
                }
            }
            Receipt::Move(moved) => {
                let mut source = self.source(time, moved.kind, rule, gas);
                source.fees += moved.gas;
                let gas = source.fees;
                self.moved_tokens(&mut source, &moved);
                self.moved_results(&mut source, &moved, gas);
            }
        }
    }

    fn posting(&mut self, booked: Timestamp, posting: &Posting) {
        match *posting {
            Posting::Gas { time, ref purpose, payment } => {
                let mut source = self.source(time, GAS, purpose.clone(), Some(payment));
                self.row(&mut source, payment.amount);
            }
            Posting::Transfer { amount, worth, hash, time, ref returns_to } => {
                self.transfer(time.unwrap_or(booked), hash, amount, returns_to.is_none().then_some(worth));
            }
            Posting::Liquidation { seized, repaid, .. } => {
                let mut source = self.source(booked, "liquidation", Untrusted::default(), None);
                self.dispose(&mut source, seized, Some(repaid));
            }
            _ => unreachable!("no other posting is an event"),
        }
    }

    /// Tokens that come in with no `cost` are coming back, and keep the lots that they left with.
    fn transfer(&mut self, time: Timestamp, hash: Option<TxHash>, amount: Amount, cost: Option<Amount>) {
        let side = if amount.is_positive() { "deposit" } else { "withdrawal" };
        let mut source = Source { hash, ..self.source(time, side, Untrusted::default(), None) };
        if amount.token() == self.nothing.token() {
            self.row(&mut source, amount.abs());
        } else if !amount.is_positive() {
            let gone = self.dispose(&mut source, -amount, None);
            self.holding(amount.token()).withdrawn.extend(gone);
        } else if let Some(cost) = cost {
            self.acquire(&mut source, amount, cost);
        } else {
            self.take_back(&mut source, amount);
        }
    }

    fn take_back(&mut self, source: &mut Source, mut wanted: Amount) {
        let mut withdrawn = std::mem::take(&mut self.holding(wanted.token()).withdrawn);
        while let Some(mut lot) = withdrawn.pop_if(|_| wanted.is_positive()) {
            let quantity = wanted.min(lot.quantity);
            let cost = take_share(&mut lot.cost, quantity, lot.quantity);
            self.add_lot(source, Lot { acquired: lot.acquired, quantity, cost });
            lot.quantity -= quantity;
            wanted -= quantity;
            withdrawn.extend(lot.quantity.is_positive().then_some(lot));
        }
        self.holding(wanted.token()).withdrawn = withdrawn;
    }

    /// A pool gives back other tokens than it took, so base tokens go in and come out at the market's price. What
    /// is with a lender stays the owner's, and keeps its lots.
    fn moved_tokens(&mut self, source: &mut Source, moved: &Move) {
        let [base, quote] = [0, 1].map(|at| moved.tokens[at] + moved.fees[at]);
        if quote.is_positive() {
            self.row(source, quote);
        }
        let worth = self.worth(moved, base);
        match moved.kind {
            _ if !base.is_positive() => {}
            MoveKind::Provide => drop(self.dispose(source, base, Some(worth))),
            MoveKind::Deleverage => drop(self.dispose(source, base, Some(quote))),
            MoveKind::Withdraw | MoveKind::Collect => self.acquire(source, base, worth),
            MoveKind::Supply | MoveKind::Redeem | MoveKind::Borrow | MoveKind::Repay => {
                self.row(source, base);
            }
        }
    }

    /// What a move made or cost. The gas of opening and closing a range is part of its gain, and any other is an expense.
    fn moved_results(&mut self, source: &mut Source, moved: &Move, gas: Amount) {
        let [base, quote] = moved.tokens;
        let base_fees_worth = self.worth(moved, base + moved.fees[0]) - self.worth(moved, base);
        source.side = POOL_FEES.into();
        self.earn(source, moved.fees[0], base_fees_worth);
        self.earn(source, moved.fees[1], moved.fees[1]);
        let (worth, nothing) = (self.worth(moved, base) + quote, self.nothing);
        match moved.kind {
            MoveKind::Provide => self.open_range(source, base.token(), worth + gas),
            MoveKind::Withdraw => self.close_range(source, base.token(), Some(worth - gas)),
            _ if gas.is_positive() => {
                source.side = "expense".into();
                let row = self.row(source, gas);
                (row.cost_basis, row.proceeds) = (Some(gas), Some(nothing));
            }
            _ => {}
        }
    }

    fn worth(&self, moved: &Move, base: Amount) -> Amount {
        moved.price.value(base, self.nothing.token()).unwrap_or(self.nothing)
    }

    fn open_range(&mut self, source: &mut Source, base: Token, cost: Amount) {
        let basis = RangeBasis { opened: source.time, cost };
        let range = &mut self.holding(base).range;
        *range = Some(range.map_or(basis, |open| RangeBasis { cost: open.cost + cost, ..open }));
        self.range_row(source, "open_range", base, basis, None);
    }

    fn close_range(&mut self, source: &mut Source, base: Token, proceeds: Option<Amount>) {
        let unknown = RangeBasis { opened: source.time, cost: self.nothing };
        let basis = self.holding(base).range.take().unwrap_or(unknown);
        self.range_row(source, "close_range", base, basis, proceeds);
    }

    fn range_row(
        &mut self,
        source: &mut Source,
        side: &str,
        base: Token,
        basis: RangeBasis,
        proceeds: Option<Amount>,
    ) {
        source.side = side.into();
        let nothing = self.nothing;
        let row = self.row(source, nothing);
        (row.asset, row.quantity) = (format!("{base}/{} range", nothing.token()), None);
        (row.cost_basis, row.acquired, row.proceeds) = (Some(basis.cost), Some(basis.opened), proceeds);
    }

    fn interest(&mut self, &Interest { time, growth, collateral_worth }: &Interest) {
        let mut source = self.source(time, INTEREST, Untrusted::default(), None);
        // A lender's rounding can take a unit off the collateral, which is worth nothing.
        if growth.collateral.is_positive() {
            self.earn(&mut source, growth.collateral, collateral_worth);
            let lot = Lot { acquired: time, quantity: growth.collateral, cost: collateral_worth };
            self.holding(lot.quantity.token()).lots.add(lot);
        }
        self.earn(&mut source, growth.lent, growth.lent);
        if growth.debt.units() != 0 {
            source.side = INTEREST_PAID.into();
            let nothing = self.nothing;
            let row = self.row(&mut source, growth.debt);
            (row.cost_basis, row.proceeds) = (Some(growth.debt), Some(nothing));
        }
    }

    /// What the owner takes out or puts in by hand is a withdrawal or a deposit, and no gain.
    fn restatement(&mut self, &Restatement { time, collateral: (change, worth), range }: &Restatement) {
        if change.units() != 0 {
            self.transfer(time, None, change, Some(worth));
        }
        let Some(worth) = range else { return };
        let mut source = self.source(time, "", Untrusted::default(), None);
        if self.holding(change.token()).range.is_some() {
            self.close_range(&mut source, change.token(), None);
        }
        if worth.is_positive() {
            self.open_range(&mut source, change.token(), worth);
        }
    }

    fn earn(&mut self, source: &mut Source, tokens: Amount, worth: Amount) {
        if tokens.units() != 0 {
            let nothing = self.nothing;
            let row = self.row(source, tokens);
            (row.cost_basis, row.proceeds) = (Some(nothing), Some(worth));
        }
    }

    fn acquire(&mut self, source: &mut Source, quantity: Amount, cost: Amount) {
        if quantity.is_positive() {
            self.add_lot(source, Lot { acquired: source.time, quantity, cost });
        }
    }

    fn add_lot(&mut self, source: &mut Source, lot: Lot) {
        self.holding(lot.quantity.token()).lots.add(lot);
        let row = self.row(source, lot.quantity);
        (row.cost_basis, row.acquired) = (Some(lot.cost), Some(lot.acquired));
    }

    /// Writes a row for each lot that these tokens come from, and returns the lots.
    fn dispose(&mut self, source: &mut Source, quantity: Amount, mut proceeds: Option<Amount>) -> Vec<Lot> {
        let method = self.method;
        let mut lots = self.holding(quantity.token()).lots.take(quantity, method);
        // A reorg can undo a purchase and leave the sale that drew on it.
        let unmatched = lots.iter().fold(quantity, |left, lot| left - lot.quantity);
        let unknown = Lot { acquired: source.time, quantity: unmatched, cost: self.nothing };
        lots.extend(unmatched.is_positive().then_some(unknown));
        let (mut left, mut fees) = (quantity, source.fees);
        for lot in &lots {
            source.fees = take_share(&mut fees, lot.quantity, left);
            let row = self.row(source, lot.quantity);
            (row.cost_basis, row.acquired) = (Some(lot.cost), Some(lot.acquired));
            row.proceeds = proceeds.as_mut().map(|proceeds| take_share(proceeds, lot.quantity, left));
            left -= lot.quantity;
        }
        lots
    }

    /// Adds a row for these tokens, with no basis and no proceeds yet.
    fn row(&mut self, source: &mut Source, quantity: Amount) -> &mut Row {
        self.rows.push(Row {
            time: source.time,
            side: source.side.clone(),
            asset: quantity.token().to_string(),
            quantity: Some(quantity),
            cost_basis: None,
            proceeds: None,
            acquired: None,
            fees: std::mem::replace(&mut source.fees, self.nothing),
            rule: source.rule.clone(),
            hash: source.hash,
            gas: source.gas.take(),
        });
        self.rows.last_mut().expect("one was pushed above")
    }
}
