//! Empties a Golem's Annex by its owner's hand. A debt is paid from the Golem's own cash, and then from its collateral.

use alloy_primitives::aliases::I24;
use alloy_primitives::{Address, U256};
use golem_core::format::money;
use golem_core::{Amount, Share};
use golem_evm::abi::Erc20;
use golem_evm::{Call, ChainError, PlannedTx, to_amount, to_units};
use golem_portfolio::MoveKind;

use crate::abi::{self, Annex, PolicyCage};
use crate::account::annex::AnnexState;
use crate::account::sale::Sale;
use crate::account::steps::Steps;

/// Each round frees about a sixth more than the last, so this many clear a loan whose health is 1.01.
const MAX_ROUNDS: usize = 24;
/// The share of the collateral that the lender would let go, which one round takes.
const ROUND_SHARE: f64 = 0.9;

/// What emptying an Annex comes to.
#[derive(Default)]
pub(super) struct Closing {
    /// The collateral that is sold to repay the debt.
    pub(super) sales: Vec<Sale>,
    /// What cannot be taken back, and why.
    pub(super) stuck: Vec<String>,
}

/// Plans the moves of one Annex.
struct Closer<'a, 'b> {
    steps: &'b mut Steps<'a>,
    annex: Address,
    slippage: Share,
}

impl Steps<'_> {
    /// Takes back all that can be. `cash` is what the wallet has of the Golem's own quote tokens.
    pub(super) fn close_annex(&mut self, cash: Amount, slippage: Share) -> Result<Closing, ChainError> {
        let mut closing = Closing::default();
        let Some(annex) = self.account.annex() else { return Ok(closing) };
        let (before, zero) = (self.balance(cash.token())?, Amount::zero(cash.token()));
        let mut closer = Closer { steps: self, annex, slippage };
        let state = closer.state()?;
        if state.range.is_some() {
            closer.attempt("its range", &mut closing, Closer::withdraw)?;
        }
        if state.loan.debt.is_positive() {
            // What a range gives back changes with the price, and no repayment may count on the owner's own.
            let freed = (closer.steps.balance(cash.token())? - before).scale(9, 10);
            let what = format!("its debt of {}", money(state.loan.debt));
            let sales = closer.attempt(&what, &mut closing, |closer| closer.clear_debt(cash + freed))?;
            closing.sales.extend(sales.into_iter().flatten());
        }
        let loan = closer.state()?.loan;
        if loan.debt.is_positive() {
            return Ok(closing);
        }
        // Apart, since a lender that has run out of one token can still pay the other.
        let none = Amount::zero(loan.collateral.token());
        for (tokens, most) in [(loan.collateral, [loan.collateral, zero]), (loan.lent, [none, loan.lent])] {
            if tokens.is_positive() {
                let what = format!("{} from the lender", money(tokens));
                // Twice, so that it is all however much interest has been added.
                let redeem = closer.call(MoveKind::Redeem, most.map(|tokens| tokens.scale(2, 1)));
                let tx = PlannedTx::new(format!("take back {what}"), redeem);
                closer.attempt(&format!("the return of {what}"), &mut closing, |closer| {
                    closer.steps.take(tx)
                })?;
            }
        }
        Ok(closing)
    }

    /// Takes back tokens that somebody sent to the Annex, which has nothing else by now.
    pub(super) fn sweep_annex(&mut self) -> Result<(), ChainError> {
        let Some(annex) = self.account.annex() else { return Ok(()) };
        let book = &self.account.venue.book;
        for token in [book.weth, book.usdc] {
            if !self.fork.view(token, &Erc20::balanceOfCall { owner: annex })?.is_zero() {
                let close = Call::new(annex, &Annex::closeCall {});
                return self.take(PlannedTx::new("take back tokens that were sent to its Annex", close));
            }
        }
        Ok(())
    }
}

impl<'a> Closer<'a, '_> {
    fn state(&mut self) -> Result<AnnexState, ChainError> {
        let standing = self.steps.fork.view(self.annex, &Annex::standingCall {})?;
        Ok(AnnexState::new(&self.steps.account.venue, standing))
    }

    fn call(&self, kind: MoveKind, [base, quote]: [Amount; 2]) -> Call {
        let wanted = abi::Move {
            kind: kind as u8,
            base: to_units(base),
            quote: to_units(quote),
            lower: I24::ZERO,
            upper: I24::ZERO,
            roots: Default::default(),
        };
        Call::new(self.annex, &Annex::actCall { wanted })
    }

    fn nothing(&self) -> [Amount; 2] {
        let venue = &self.steps.account.venue;
        [venue.base, venue.quote].map(Amount::zero)
    }

    fn try_to<T>(
        &mut self,
        add: impl FnOnce(&mut Closer<'a, '_>) -> Result<T, ChainError>,
    ) -> Result<Result<T, String>, ChainError> {
        let (annex, slippage) = (self.annex, self.slippage);
        self.steps.attempt(|steps| add(&mut Closer { steps, annex, slippage }))
    }

    /// One part that cannot be closed does not keep the others open.
    fn attempt<T>(
        &mut self,
        what: &str,
        closing: &mut Closing,
        add: impl FnOnce(&mut Closer<'a, '_>) -> Result<T, ChainError>,
    ) -> Result<Option<T>, ChainError> {
        let outcome = self.try_to(add)?;
        Ok(outcome.map_err(|reason| closing.stuck.push(format!("{what} cannot be settled: {reason}"))).ok())
    }

    fn withdraw(closer: &mut Closer<'a, '_>) -> Result<(), ChainError> {
        let withdraw = closer.call(MoveKind::Withdraw, closer.nothing());
        closer.steps.take(PlannedTx::new("take its liquidity out of the pool, with the fees", withdraw))
    }

    fn clear_debt(&mut self, cash: Amount) -> Result<Option<Sale>, ChainError> {
        if self.repay(cash, "its own cash")? {
            return Ok(None);
        }
        // The Annex of version 0.1.0 has no flash swap, and its one pool may be thin. Steps can take any route.
        let mut flash = Closer { steps: &mut self.steps.clone(), ..*self };
        let by_flash = flash.try_to(|closer| closer.deleverage())?;
        let flash_steps = flash.steps.clone();
        let mut stepwise = Closer { steps: &mut self.steps.clone(), ..*self };
        let is_cheap = by_flash.as_ref().is_ok_and(|sale| sale.cost <= sale.quote.share(self.slippage));
        let by_steps = if is_cheap { None } else { stepwise.try_to(|closer| closer.unwind())?.ok() };
        let rate = |sale: &Sale| sale.quote.to_f64() / sale.sold.to_f64();
        let (steps, sale) = match (by_flash, by_steps) {
            (Ok(one), Some(other)) if rate(&other) > rate(&one) => (stepwise.steps.clone(), other),
            (Ok(sale), _) => (flash_steps, sale),
            (Err(_), Some(sale)) => (stepwise.steps.clone(), sale),
            (Err(reason), None) => return self.repay_from_wallet(reason).map(|()| None),
        };
        *self.steps = steps;
        Ok(Some(sale))
    }

    /// The last resort, when collateral cannot be sold for this `reason`.
    fn repay_from_wallet(&mut self, reason: String) -> Result<(), ChainError> {
        let debt = self.state()?.loan.debt;
        if self.collateral_worth()? <= debt {
            return Err(ChainError::Reverts("its collateral is worth less".to_owned().into()));
        }
        let (all, siblings) = (self.steps.balance(debt.token())?, self.siblings_cash()?);
        if self.repay(all - siblings.min(all), "your own account")? {
            return Ok(());
        }
        let wallet = self.steps.account.wallet();
        Err(ChainError::Reverts(format!("{reason}, and {wallet} has too little USDC to spare for it").into()))
    }

    /// The quote tokens in other Golems' shares, which are all that would be claimed if this one's grants ended.
    fn siblings_cash(&self) -> Result<Amount, ChainError> {
        let (account, mut fork) = (self.steps.account, self.steps.fork.clone());
        if !account.is_current() {
            return Ok(self.nothing()[1]);
        }
        let ((cage, terms), owner) = (account.cage_terms()?, account.wallet());
        let ending = PolicyCage::revokeBeforeCall { name: terms.name, serial: U256::MAX };
        drop(fork.apply(owner, Call::new(cage, &ending), self.steps.now)?);
        let claimed = fork.view(cage, &PolicyCage::claimedCall { owner, token: account.venue.book.usdc })?;
        Ok(to_amount(claimed, account.venue.quote))
    }

    fn collateral_worth(&mut self) -> Result<Amount, ChainError> {
        let collateral = self.state()?.loan.collateral;
        if collateral.is_positive() { self.steps.worth(collateral) } else { Ok(self.nothing()[1]) }
    }

    /// Repays as much as `cash` allows. Returns whether that leaves no debt, even once interest has been added.
    fn repay(&mut self, cash: Amount, source: &str) -> Result<bool, ChainError> {
        let debt = self.state()?.loan.debt;
        let all = debt.scale(1_001, 1_000) + Amount::from_units(10, debt.token());
        // Some is left on purpose, since the next step could not be tried on a debt that interest has yet to make.
        let most = if cash >= all { all } else { cash.min(debt.scale(999, 1_000)) };
        if cash >= all || most > debt.scale(1, 1_000) {
            let [none, zero] = self.nothing();
            let what = format!("repay {} from {source}", money(most.min(debt)));
            self.steps.approve(self.annex, most)?;
            self.steps.take(PlannedTx::new(what, self.call(MoveKind::Repay, [none, most])))?;
            self.steps.approve(self.annex, zero)?;
        }
        Ok(cash >= all)
    }

    fn deleverage(&mut self) -> Result<Sale, ChainError> {
        let loan = self.state()?.loan;
        let (all, worth) =
            (loan.debt.scale(2, 1) + Amount::nearest(1.0, loan.debt.token()), self.collateral_worth()?);
        let mut trial = Closer { steps: &mut self.steps.clone(), ..*self };
        let unbounded = trial.call(MoveKind::Deleverage, [loan.collateral, all]);
        trial.steps.prepare(PlannedTx::new("", unbounded))?;
        let sold = loan.collateral - trial.state()?.loan.collateral;

        let route = self.steps.account.venue.direct();
        let sale = Sale::new([sold, loan.debt], worth.prorate(sold, loan.collateral), route);
        let most = sold + sold.share(self.slippage) + loan.collateral.scale(1, 10_000);
        let what = format!("repay {} by selling about {} of its collateral", money(loan.debt), money(sold));
        self.steps.take(PlannedTx::new(what, self.call(MoveKind::Deleverage, [most, all])))?;
        Ok(sale)
    }

    /// Takes back what collateral the lender will let go, sells it and repays, round after round.
    fn unwind(&mut self) -> Result<Sale, ChainError> {
        let (first, told) = (self.state()?.loan, self.steps.words.len());
        let worth = self.collateral_worth()?;
        let [mut sold, mut fetched] = self.nothing();
        for _ in 0..MAX_ROUNDS {
            let AnnexState { loan, health, .. } = self.state()?;
            let free = loan.collateral.to_f64() * (1.0 - 1.0 / health) * ROUND_SHARE;
            let needed = first.collateral.to_f64() * loan.debt.to_f64() / worth.to_f64();
            let enough = needed * (1.01 + 2.0 * self.slippage.to_f64());
            let tokens = Amount::nearest(free.min(enough), sold.token());
            let redeem = self.call(MoveKind::Redeem, [tokens, self.nothing()[1]]);
            self.steps
                .prepare(PlannedTx::new(format!("take back {} from the lender", money(tokens)), redeem))?;
            let Some(sale) = self.steps.sell(tokens, self.slippage)? else { break };
            (sold, fetched) = (sold + tokens, fetched + sale.quote);
            if self.repay(sale.quote.share(self.slippage.rest()), "that sale")? {
                self.steps.words.truncate(told);
                let debt = money(first.debt);
                self.steps
                    .words
                    .push(format!("repay {debt} by selling {} of its collateral, in steps", money(sold)));
                let whole = Sale::new(
                    [sold, fetched],
                    worth.prorate(sold, first.collateral),
                    self.steps.account.venue.direct(),
                );
                return Ok(Sale { route: sale.route, ..whole });
            }
        }
        Err(ChainError::Reverts("the loan is too weak to unwind in steps".to_owned().into()))
    }
}
