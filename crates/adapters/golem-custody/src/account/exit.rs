//! Plans an owner's way out: closing a Golem's range and loan, selling its tokens, and squaring PolicyCage's books.
//!
//! Every call is simulated on the state that those before it leave. None needs the Golem, its grant or an oracle.

use alloy_primitives::{I256, U256};
use alloy_sol_types::SolCall;
use golem_core::format::money;
use golem_core::{Amount, Share, Timestamp};
use golem_evm::abi::Erc20;
use golem_evm::{
    BlockHeader, Call, ChainError, Fees, Fork, PlannedTx, Rpc, TxReceipt, ether, to_amount, to_units,
};

use crate::abi::{PolicyCage, Tally};
use crate::account::count::TokenCount;
use crate::account::holdings::Holdings;
use crate::account::sale::Sale;
use crate::account::steps::Steps;
use crate::account::wallet::Account;
use crate::contracts::tally;

/// How far under its quote collateral may be sold, when a grant is revoked.
const CLOSING_SLIPPAGE: f64 = 0.01;

/// What an owner, or a float's key, sends to get out.
#[derive(Clone, Debug)]
pub struct ExitPlan {
    /// The transactions, in order. Where the owner's account allows, they are one.
    pub transactions: Vec<PlannedTx>,
    /// What they do, in words.
    pub steps: Vec<String>,
    /// What they sell, collateral included.
    pub sales: Vec<Sale>,
    /// What they bring into the wallet in the quote token, after any debt.
    pub proceeds: Amount,
    /// The least that they may bring.
    pub least: Amount,
    /// When they stop working.
    pub deadline: Timestamp,
    /// About what their gas costs.
    pub gas: Amount,
    /// The Golem's tokens that are in the wallet afterwards.
    pub unsold: Vec<Amount>,
    /// What cannot be closed or sold now, and why.
    pub stuck: Vec<String>,
    /// Whether tokens come out of the Annex that only a second plan can sell, once these have been mined.
    pub has_sequel: bool,
}

impl ExitPlan {
    /// Whether it sells and pays no more than 1% over what a plan that the owner has agreed to did.
    pub fn is_within(&self, agreed: &Self) -> bool {
        let sold = |plan: &Self| plan.sales.iter().map(|sale| sale.sold.to_f64()).sum::<f64>();
        let margin = agreed.proceeds.abs().share(Share::nearest(CLOSING_SLIPPAGE));
        sold(self) <= sold(agreed) * (1.0 + CLOSING_SLIPPAGE) && self.proceeds >= agreed.proceeds - margin
    }
}

/// What a plan is made from.
struct Situation<'a> {
    rpc: &'a Rpc,
    head: BlockHeader,
    holdings: Holdings,
    /// The Golem's tokens in the wallet: the base token, and then the others.
    own: Vec<Amount>,
    is_batched: bool,
    /// Whether it sells the tokens, or only empties the Annex.
    sells: bool,
    slippage: Share,
}

impl Situation<'_> {
    fn has_annex(&self) -> bool {
        self.holdings.annex.is_some_and(|annex| !annex.is_empty())
    }
}

impl Account {
    /// The plan that closes and sells all that is the Golem's, and nothing else that is in the wallet. A later plan
    /// is quicker for being given the same `count`.
    pub fn plan_exit(
        &self,
        rpc: &Rpc,
        slippage: Share,
        count: &mut TokenCount,
    ) -> Result<ExitPlan, ChainError> {
        match self.is_float() {
            true => self.plan_float_exit(rpc, slippage),
            false => self.plan_caged(&self.situation(rpc, slippage, Some(count))?),
        }
    }

    /// The plan that empties the Annex into the wallet. It sells only what a debt needs.
    pub fn plan_closing(&self, rpc: &Rpc) -> Result<ExitPlan, ChainError> {
        self.plan_caged(&self.situation(rpc, Share::nearest(CLOSING_SLIPPAGE), None)?)
    }

    /// What the owner sends to empty the Annex. It fails unless all of it can be done.
    pub fn close_annex_txs(&self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        if !self.has_open_annex(rpc)? {
            return Ok(Vec::new());
        }
        let plan = self.plan_closing(rpc)?;
        match plan.stuck.is_empty() {
            true => Ok(plan.transactions),
            false => Err(ChainError::Reverts(plan.stuck.join("; ").into())),
        }
    }

    /// Whether it has liquidity, or any balance with the lender.
    pub fn has_open_annex(&self, rpc: &Rpc) -> Result<bool, ChainError> {
        Ok(self.annex_state(rpc, &rpc.head()?)?.is_some_and(|annex| !annex.is_empty()))
    }

    /// What a transaction brought into the owner's account in the quote token. It is negative if more went out.
    pub fn paid_to_owner(&self, receipt: &TxReceipt) -> Amount {
        let (owners, quote) = ([self.grant.owner(), self.grant.delegator()], self.venue.quote);
        let transfers =
            receipt.logs.iter().filter_map(|log| log.decode::<Erc20::Transfer>(self.venue.book.usdc));
        transfers.fold(Amount::zero(quote), |sum, transfer| {
            let sign =
                i128::from(owners.contains(&transfer.to)) - i128::from(owners.contains(&transfer.from));
            sum + Amount::from_units(sign * to_amount(transfer.amount, quote).units(), quote)
        })
    }

    /// Only a plan that sells needs a `count`. Closing takes no such token from the wallet, and must not wait for logs.
    fn situation<'a>(
        &self,
        rpc: &'a Rpc,
        slippage: Share,
        count: Option<&mut TokenCount>,
    ) -> Result<Situation<'a>, ChainError> {
        if self.grant.is_for_vault() {
            let help = "`bardo dissolve` has its Golem sell, and `bardo vault withdraw --in-kind` needs none";
            return Err(ChainError::Input(format!("this grant is a vault's: {help}")));
        }
        let sells = count.is_some();
        let (head, holdings, own) = match count {
            Some(count) => count.update(self, rpc)?,
            None => {
                let head = rpc.head()?;
                let holdings = self.holdings(rpc, &head)?;
                let counted = Vec::from_iter(self.tradable().map(|token| holdings.of(token)));
                (head, holdings, counted)
            }
        };
        Ok(Situation { is_batched: self.can_batch(rpc, &head)?, rpc, head, holdings, own, sells, slippage })
    }

    fn plan_caged(&self, situation: &Situation<'_>) -> Result<ExitPlan, ChainError> {
        let Situation { rpc, head, holdings, own, slippage, .. } = situation;
        let sells = situation.sells;
        let (base, quote) = (self.venue.base, self.venue.quote);
        let mut steps = Steps::new(self, rpc, head)?;
        let is_busy = situation.has_annex() || (sells && own.iter().any(|tokens| tokens.is_positive()));
        if is_busy || sells {
            self.open_books(&mut steps, situation, is_busy)?;
        }
        let opened = steps.calls.len();
        let [cash_before, base_before] = [steps.balance(quote)?, steps.balance(base)?];
        let mut closing = steps.close_annex(holdings.tokens[0], *slippage)?;
        if is_busy && closing.stuck.is_empty() {
            steps.sweep_annex()?;
        }
        let freed = steps.balance(base)? - base_before;
        // Only within one transaction is it known, when the sale is made, what the Annex has given.
        let has_sequel = sells && freed.is_positive() && !situation.is_batched;
        let mut unsold = own.clone();
        unsold[0] += freed;
        for tokens in unsold.iter_mut().filter(|tokens| sells && !has_sequel && tokens.is_positive()) {
            let sale = steps.attempt(|steps| match tokens.token() == base && freed.is_positive() {
                true => sell_with_freed(steps, *tokens, own[0]),
                false => steps.sell(*tokens, *slippage),
            })?;
            match sale {
                Ok(sale) => {
                    closing.sales.extend(sale);
                    *tokens = Amount::zero(tokens.token());
                }
                Err(reason) => closing.stuck.push(format!("its {} cannot be sold: {reason}", tokens.token())),
            }
        }
        let has_work = steps.calls.len() > opened;
        if has_work {
            self.close_books(&mut steps, own, &unsold)?;
        } else if is_busy {
            steps = Steps::new(self, rpc, head)?;
        }
        let proceeds = steps.balance(quote)? - cash_before;
        let mut plan = plan_of(steps, closing.sales, proceeds, *slippage, head);
        unsold.retain(|tokens| tokens.is_positive());
        (plan.unsold, plan.stuck, plan.has_sequel) = (unsold, closing.stuck, has_sequel);
        if has_work && situation.is_batched {
            self.make_atomic(&mut plan, situation)?;
        }
        plan.transactions = self.combine(plan.transactions);
        Ok(plan)
    }

    /// Takes what the owner has sold by hand out of the Golem's share, and makes sure that its key cannot sell the
    /// same tokens as the plan does.
    fn open_books(
        &self,
        steps: &mut Steps<'_>,
        situation: &Situation<'_>,
        is_busy: bool,
    ) -> Result<(), ChainError> {
        let (holdings, (cage, terms)) = (&situation.holdings, self.cage_terms()?);
        let mut turn = holdings.cage.expect("there is a cage").swaps;
        for (&share, &own) in holdings.share[1..]
            .iter()
            .zip(&situation.own)
            .filter(|(share, own)| situation.sells && share > own)
        {
            let mut tx = self.adjust_share([Amount::zero(self.venue.quote), own - share])?;
            tx.what += ", since you have already sold or moved that";
            steps.take(tx)?;
            turn += U256::ONE;
        }
        // The cage of version 0.1.0 has no turn to take, and between separate transactions the key could take the next.
        let can_race = !self.is_current()
            || (!situation.is_batched
                && !situation.rpc.code(self.grant.owner(), &situation.head)?.is_empty());
        if is_busy && situation.sells && can_race && !holdings.revoked {
            self.ending_txs(situation.rpc)?.into_iter().try_for_each(|tx| steps.take(tx))?;
        }
        if is_busy && self.is_current() {
            let begin = PolicyCage::beginExitCall { terms: terms.clone(), turn };
            steps.prepare(PlannedTx::new("take the Golem's turn in PolicyCage", Call::new(cage, &begin)))?;
        }
        Ok(())
    }

    fn close_books(
        &self,
        steps: &mut Steps<'_>,
        own: &[Amount],
        unsold: &[Amount],
    ) -> Result<(), ChainError> {
        let (cage, terms) = self.cage_terms()?;
        if self.is_current() {
            let end = Call::new(cage, &PolicyCage::endExitCall { terms: terms.clone() });
            return steps.take(PlannedTx::new("record that in the Golem's share", end));
        }
        for (&own, _) in own.iter().zip(unsold).filter(|(own, left)| own.is_positive() && !left.is_positive())
        {
            steps.take(self.adjust_share([Amount::zero(self.venue.quote), -own])?)?;
        }
        Ok(())
    }

    /// Makes the plan one transaction, and simulates that. A sale reverts whole if tokens have left the wallet since it
    /// was planned, if it brings too little, or if it is late.
    fn make_atomic(&self, plan: &mut ExitPlan, situation: &Situation<'_>) -> Result<(), ChainError> {
        let Situation { rpc, head, holdings, own, .. } = situation;
        let (sells, mut calls) = (situation.sells, Vec::new());
        if sells {
            calls.extend(tally().deployment(rpc, head)?);
            let mark = |least: Amount| {
                tally_call(&Tally::markCall {
                    token: self.venue.address(least.token()),
                    least: to_units(least),
                })
            };
            calls.push(mark(Amount::zero(self.venue.quote)));
            calls.extend(
                holdings.in_wallet[1..]
                    .iter()
                    .zip(own)
                    .map(|(&balance, own)| mark(if own.is_positive() { balance } else { *own })),
            );
        }
        calls.append(&mut plan.transactions);
        if sells {
            calls.push(tally_call(&Tally::checkCall {
                token: self.venue.book.usdc,
                least: I256::unchecked_from(plan.least.units()),
                deadline: U256::from(plan.deadline.unix()),
            }));
        }
        // With its grant over, nothing else would bring the proceeds out of a trading account.
        if sells && plan.stuck.is_empty() && (holdings.revoked || self.grant.expiry() <= head.time) {
            let homeward = self.homeward_txs(rpc, true)?;
            plan.steps.extend(homeward.iter().map(|tx| tx.what.clone()));
            calls.extend(homeward);
        }
        let what = if sells { "sell all that the Golem holds" } else { "empty the Golem's Annex" };
        let batch = self.batch(what.into(), calls);
        let call = batch.call.clone().expect("a batch is a call");
        let mut fork = Fork::new(rpc, head)?;
        fork.act_as(self.grant.owner())?;
        let simulated = fork.simulate(self.grant.owner(), call, rpc.clock().now())?;
        (plan.transactions, plan.gas) = (vec![batch], gas_cost(simulated.gas_used(), head));
        Ok(())
    }

    /// All that is in a float's wallet is the Golem's. Its cash goes to the owner first, so that it cannot buy again.
    fn plan_float_exit(&self, rpc: &Rpc, slippage: Share) -> Result<ExitPlan, ChainError> {
        let head = rpc.head()?;
        let [cash, held] = self.holdings(rpc, &head)?.in_key;
        let mut steps = Steps::new(self, rpc, &head)?;
        if cash.is_positive() {
            let what = format!("return {} to your account", money(cash));
            steps.take(PlannedTx::new(what, self.sweep(cash)))?;
        }
        let sale = if held.is_positive() { steps.sell(held, slippage)? } else { None };
        let proceeds = steps.balance(cash.token())?;
        let mut plan = plan_of(steps, Vec::from_iter(sale), proceeds, slippage, &head);
        if proceeds.is_positive() {
            plan.steps.push("return what that fetches".into());
        }
        Ok(plan)
    }
}

/// Sells the Golem's base tokens in the wallet together with all that the Annex has just given, however much that turns
/// out to be. `expected` is their sum as simulated.
fn sell_with_freed(
    steps: &mut Steps<'_>,
    expected: Amount,
    held: Amount,
) -> Result<Option<Sale>, ChainError> {
    let (route, quote) = steps.quote(expected, false)?;
    if !quote.is_positive() {
        return Ok(None);
    }
    let sale = Sale::new([expected, quote], steps.worth(expected)?, route);
    let [none, nothing] = [expected, quote].map(|amount| Amount::zero(amount.token()));
    let (book, spender) = (&steps.account.venue.book, tally().address());
    steps.approve(spender, Amount::from_units(Amount::MAX_UNITS, held.token()))?;
    // A mark does not outlast a simulated call, so a plain transfer stands in for this one until the batch is simulated.
    let transfer = Erc20::transferCall { to: book.router, amount: to_units(expected) };
    steps.prepare(PlannedTx::new("", Call::new(book.weth, &transfer)))?;
    steps.calls.pop();
    steps.calls.push(tally_call(&Tally::forwardCall {
        token: book.weth,
        held: to_units(held),
        to: book.router,
    }));
    steps.approve(spender, none)?;
    // The whole transaction has the minimum, since a range that gives fewer tokens gives more cash.
    steps.take(PlannedTx::new(sale.words(), steps.swap_call(route, none, nothing)))?;
    Ok(Some(sale))
}

fn tally_call(call: &impl SolCall) -> PlannedTx {
    PlannedTx::new("measure the wallet", Call::new(tally().address(), call))
}

fn gas_cost(gas: u64, head: &BlockHeader) -> Amount {
    ether(u128::from(gas) * (head.base_fee + Fees::at(head.base_fee).tip))
}

fn plan_of(
    steps: Steps<'_>,
    sales: Vec<Sale>,
    proceeds: Amount,
    slippage: Share,
    head: &BlockHeader,
) -> ExitPlan {
    let nothing = Amount::zero(proceeds.token());
    let sold = sales.iter().fold(nothing, |sum, sale| sum + sale.quote);
    // Interest and rounding move the total a little, even when nothing is sold.
    let margin = sold.share(slippage) + proceeds.abs().scale(1, 10_000);
    ExitPlan {
        deadline: steps.deadline(),
        gas: gas_cost(steps.gas, head),
        transactions: steps.calls,
        steps: steps.words,
        sales,
        proceeds,
        least: proceeds - margin,
        unsold: Vec::new(),
        stuck: Vec::new(),
        has_sequel: false,
    }
}
