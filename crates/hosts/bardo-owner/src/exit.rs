//! Selling all that a Golem holds, by its owner's own hand. It needs no Golem, no service and no oracle.

use std::path::Path;

use bardo_user::{Proposal, ProposalPart};
use golem_core::format::{money, number};
use golem_core::{Amount, Share};
use golem_custody::{Account, ExitPlan, Sale, TokenCount};
use golem_evm::{ChainError, OwnerSigner, PlannedTx, Rpc, SendTx, Signer};
use golem_runtime::Request;
use golem_setup::GolemSetup;

use crate::error::OwnerError;
use crate::golem_key::{gas_for_key, key_signer};
use crate::transactions::{Delivery, OwnerWallet, SentTransaction, UnsentTransactions, send, send_all};

/// How many times a plan is made again, when the Golem or the market has moved first.
pub(crate) const ATTEMPTS: usize = 5;
/// The pools and the oracle are said to disagree from this far apart.
const PARTED: f64 = 0.02;

/// An exit that has been sent.
pub struct Exit {
    /// The transactions that it took.
    pub sent: Vec<SentTransaction>,
    /// What it sold, as that was quoted.
    pub sales: Vec<Sale>,
    /// What came into the owner's account in the quote token, after any debt.
    pub received: Amount,
    /// Whether the Golem still has its cash and its grant, so that it can be resumed.
    pub can_resume: bool,
    /// Whether the cash is in the owner's trading account, and not yet in their wallet.
    pub is_in_account: bool,
}

/// What an exit came to, and the quote for it if it is still to be sent.
pub struct ExitOutcome {
    /// The result, or the transactions for the owner's wallet.
    pub delivery: Delivery<Exit>,
    /// The last plan that was made.
    pub plan: ExitPlan,
}

struct Exiting<'a> {
    setup: &'a GolemSetup,
    rpc: Rpc,
    account: Account,
    wallet: OwnerWallet,
    slippage: Share,
    folder: Option<&'a Path>,
    result: Exit,
}

/// Closes the Golem's range and loan and sells its tokens, each within `slippage` of its quote. The Golem pauses when
/// it sees that on the chain, and at once if its `folder` is given. It fails if anything is left.
pub fn exit(
    setup: &GolemSetup,
    owner: Option<OwnerSigner>,
    slippage: Share,
    folder: Option<&Path>,
) -> Result<ExitOutcome, OwnerError> {
    let (rpc, account) = setup.account()?;
    let wallet = OwnerWallet::of_grant(&account, owner)?;
    let received = Amount::zero(account.venue().quote);
    let result =
        Exit { sent: Vec::new(), sales: Vec::new(), received, can_resume: false, is_in_account: false };
    Exiting { setup, rpc, account, wallet, slippage, folder, result }.run()
}

impl Exiting<'_> {
    fn run(mut self) -> Result<ExitOutcome, OwnerError> {
        let (mut attempts, mut count) = (0, TokenCount::default());
        loop {
            let plan = self.account.plan_exit(&self.rpc, self.slippage, &mut count)?;
            if plan.transactions.is_empty() {
                return self.finish(plan);
            }
            let mut preface = self.describe(&plan);
            let top_up = match self.account.is_float() {
                true => gas_for_key(&self.rpc, &self.account, plan.gas)?,
                false => None,
            };
            if !self.wallet.has_key() && (top_up.is_some() || !self.account.is_float()) {
                if top_up.is_some() || plan.has_sequel {
                    preface.push(ProposalPart::Text(
                        "Once that has been mined, run this again for the sale.".into(),
                    ));
                }
                let transactions = top_up.map_or_else(|| plan.transactions.clone(), |tx| vec![tx]);
                let unsent = UnsentTransactions { preface, from: self.wallet.address, transactions };
                return Ok(ExitOutcome { delivery: Delivery::Unsent(unsent), plan });
            }
            let float_key =
                self.account.is_float().then(|| key_signer(self.setup, &self.account)).transpose()?;
            self.setup.user.confirm(&Proposal::to_sign(preface))?;
            attempts += 1;
            match self.send_while_pausing(float_key.as_ref(), top_up, &plan) {
                Ok(()) if plan.has_sequel && attempts < ATTEMPTS => {}
                Ok(()) => return self.finish(plan),
                Err(error) if error.is_revert() && attempts < ATTEMPTS => {
                    self.setup.user.warn(&format!("{error}; here is a new quote"));
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// The pause keeps a busy Golem from taking the turn again and again. The sale does not wait for it, since a host
    /// that has hung never answers.
    fn send_while_pausing(
        &mut self,
        float_key: Option<&Signer>,
        top_up: Option<PlannedTx>,
        plan: &ExitPlan,
    ) -> Result<(), OwnerError> {
        let folder = self.folder.take();
        std::thread::scope(|scope| {
            if let Some(folder) = folder {
                // One that is dead or damaged buys nothing, and any other still sees the exit on the chain.
                scope.spawn(|| Request::Pause.send(folder).is_ok());
            }
            self.send(float_key, top_up, plan)
        })
    }

    fn send(
        &mut self,
        float_key: Option<&Signer>,
        top_up: Option<PlannedTx>,
        plan: &ExitPlan,
    ) -> Result<(), OwnerError> {
        let (book, user) = (&self.account.venue().book, &*self.setup.user);
        let signer: &dyn SendTx = match float_key {
            Some(key) => key,
            None => self.wallet.signer().expect("with no signer, nothing is sent"),
        };
        if let Some((tx, owner)) = top_up.zip(self.wallet.signer()) {
            self.result.sent.push(send(&self.rpc, book, owner, &tx, user)?);
        }
        for tx in &plan.transactions {
            self.result.sent.push(send(&self.rpc, book, signer, tx, user)?);
        }
        self.result.sales.extend(plan.sales.iter().cloned());
        if self.account.is_float() {
            let [cash, _] = self.account.holdings(&self.rpc, &self.rpc.head()?)?.in_key;
            let sweep =
                PlannedTx::new(format!("return {} to your account", money(cash)), self.account.sweep(cash));
            let sweeps = Vec::from_iter(cash.is_positive().then_some(sweep));
            self.result.sent.extend(send_all(&self.rpc, book, signer, &sweeps, user)?);
        }
        Ok(())
    }

    fn finish(mut self, plan: ExitPlan) -> Result<ExitOutcome, OwnerError> {
        let (rpc, account) = (&self.rpc, &self.account);
        if !plan.stuck.is_empty() {
            let done = if self.result.sent.is_empty() { "nothing was sent" } else { "the rest is sold" };
            return Err(OwnerError::Failed(format!(
                "{done}, but {}; run this again later",
                plan.stuck.join("; ")
            )));
        }
        for tx in &self.result.sent {
            let receipt = rpc.outcome(tx.hash)?;
            let receipt = receipt
                .ok_or_else(|| ChainError::Unanswered(format!("there is no receipt for {}", tx.hash)))?;
            self.result.received += account.paid_to_owner(&receipt);
        }
        let has_ended =
            account.holdings(rpc, &rpc.head()?)?.revoked || account.grant().expiry() <= rpc.clock().now();
        self.result.can_resume = !has_ended && !account.is_float();
        if account.has_account() {
            let [balance, claimed] = account.owners_balance(rpc, account.venue().quote, &rpc.head()?)?;
            self.result.is_in_account = !has_ended || balance > claimed;
        }
        Ok(ExitOutcome { delivery: Delivery::Sent(self.result), plan })
    }

    fn describe(&self, plan: &ExitPlan) -> Vec<ProposalPart> {
        let title = match (self.account.is_float(), plan.transactions.len()) {
            (true, _) => "The Golem's key will",
            (false, 1) => "In one transaction, you will",
            (false, _) => "You will",
        };
        let mut facts = quote_facts(plan);
        facts.extend(self.oracle_warning().filter(|_| !plan.sales.is_empty()).map(|words| ("Oracle", words)));
        facts.extend(plan.stuck.iter().map(|words| ("Left", words.clone())));
        vec![
            ProposalPart::numbered(title, plan.steps.iter().cloned()),
            ProposalPart::facts("The quote", facts),
        ]
    }

    /// Only for the owner to weigh: either of the two may be the one that is wrong.
    fn oracle_warning(&self) -> Option<String> {
        let market = self.account.venue().snapshot(&self.rpc, &self.rpc.head().ok()?).ok()?;
        let (pool, reading) = (market.pool.to_f64(), market.oracle?);
        let oracle = reading.price.to_f64() / market.dollar.map_or(1.0, |dollar| dollar.price.to_f64());
        ((pool / oracle - 1.0).abs() > PARTED).then(|| {
            let [pool, oracle] = [pool, oracle].map(number);
            format!(
                "it put ETH at {oracle} at {}, and the pool is at {pool}. This sells at the pools' price.",
                reading.time
            )
        })
    }
}

/// What a plan brings and costs, each with a label.
fn quote_facts(plan: &ExitPlan) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if plan.proceeds.is_positive() {
        facts
            .push(("You get", format!("about {}, and at least {}", money(plan.proceeds), money(plan.least))));
    } else if plan.proceeds.units() < 0 {
        facts.push(("You pay", format!("about {}, toward its debt", money(-plan.proceeds))));
    }
    facts.extend(cost_fact(plan));
    facts.push(("Gas", format!("about {}", money(plan.gas))));
    facts.extend((!plan.sales.is_empty()).then(|| ("Deadline", format!("{} UTC", plan.deadline.minute()))));
    facts
}

pub(crate) fn cost_fact(plan: &ExitPlan) -> Option<(&'static str, String)> {
    let sum = |part: fn(&Sale) -> Amount| plan.sales.iter().map(part).reduce(|sum, part| sum + part);
    let (fetched, cost) = (sum(|sale| sale.quote)?, sum(|sale| sale.cost)?);
    let share = cost.to_f64() / (fetched + cost).to_f64();
    let words = format!(
        "{} in pool fees and price impact, which is {:.2}% of what is sold",
        money(cost),
        share * 100.0
    );
    Some(("Cost", words))
}
