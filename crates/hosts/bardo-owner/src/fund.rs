//! Changing a Golem's capital: handing it tokens that its owner holds, or taking some back.

use bardo_user::{Proposal, ProposalPart};
use golem_core::format::money;
use golem_core::{Amount, Token, Untrusted};
use golem_custody::{Account, Bounds, GasBudget, Holdings};
use golem_defi::Strategy;
use golem_evm::{Call, Fees, OwnerSigner, PlannedTx, Rpc, SendTx, ether, usdc};
use golem_setup::GolemSetup;
use golem_venues::MarketSnapshot;
use serde::Serialize;

use crate::error::OwnerError;
use crate::ether::{FeeSetter, ether_left};
use crate::golem_key::{gas_for_key, key_signer};
use crate::transactions::{Delivery, OwnerWallet, SentTransaction, UnsentTransactions, list, send};

/// More gas than a transfer of tokens takes.
const TRANSFER_GAS: u128 = 100_000;
/// More gas than several exits take.
const AMPLE_GAS: u128 = 8_000_000;

type Facts = Vec<(&'static str, String)>;

/// How much ether to bring a key up to.
#[derive(Clone, Copy)]
pub enum GasTarget {
    /// What suits its capital, or several exits at the present fee if that is more.
    Usual,
    /// This much.
    Exactly(Amount),
}

/// What an owner asks for.
pub struct FundRequest<'a> {
    /// A signed amount, with its token if that is not the quote token: `5000`, `-5000` or `2 ETH`.
    pub amount: Option<&'a str>,
    /// The ether to bring the key up to.
    pub gas: Option<GasTarget>,
    /// The Golem's strategy, if it can be read. It is handed no token that this does not trade.
    pub strategy: Option<&'a Strategy>,
    /// Whether its line is known to have ended, so that nothing would watch what it was handed.
    pub has_ended: bool,
}

/// A change in a Golem's capital that has been made.
#[derive(Serialize)]
pub struct Funded {
    /// The transactions that it took.
    pub sent: Vec<SentTransaction>,
    /// The token that was handed over or taken back.
    pub token: String,
    /// How much of it: negative if it was taken back.
    pub change: Amount,
    /// How much of it is now the Golem's, leaving aside any in a pool or with the lender.
    pub share: Amount,
}

/// What is to be sent, and what to tell the owner of it.
#[derive(Default)]
struct Plan {
    facts: Facts,
    by_owner: Vec<PlannedTx>,
    /// Only its own key can move a float's tokens.
    by_key: Option<PlannedTx>,
}

struct Funding {
    rpc: Rpc,
    account: Account,
    snapshot: MarketSnapshot,
    holdings: Holdings,
    /// The Golem's own quote tokens, and then each of its others.
    own: Vec<Amount>,
}

fn refusal<T>(words: impl Into<String>) -> Result<T, OwnerError> {
    Err(OwnerError::Input(words.into()))
}

/// Shows what will change, asks, and changes it. The Golem need not be running: it reads the change from the chain.
pub fn fund(
    setup: &GolemSetup,
    owner: Option<OwnerSigner>,
    request: &FundRequest<'_>,
) -> Result<Delivery<Funded>, OwnerError> {
    let (rpc, account) = setup.account()?;
    let (funding, change, plan) = plan(rpc, account, request)?;
    let wallet = OwnerWallet::of_grant(&funding.account, owner)?;
    let Funding { rpc, account, .. } = &funding;

    let key = plan.by_key.as_ref().map(|_| key_signer(setup, account)).transpose()?;
    let mut preface = vec![ProposalPart::facts("What changes", plan.facts)];
    let owner = wallet.signer().map(|owner| owner as &dyn SendTx);
    let key = key.as_ref().map(|key| key as &dyn SendTx);
    if owner.is_none() && !plan.by_owner.is_empty() {
        if plan.by_key.is_some() {
            preface.push(ProposalPart::Text("Once that has been mined, run this again.".into()));
        }
        return Ok(Delivery::Unsent(UnsentTransactions {
            preface,
            from: wallet.address,
            transactions: plan.by_owner,
        }));
    }
    ether_left(rpc, wallet.address, &plan.by_owner, FeeSetter::of(wallet.signer()))?;
    let all = Vec::from_iter(plan.by_owner.iter().chain(&plan.by_key).cloned());
    if !all.is_empty() {
        preface.push(list("You will", &all));
        setup.user.confirm(&Proposal::to_sign(preface))?;
    }
    let mut sent = Vec::new();
    for (signer, transactions) in [(owner, &plan.by_owner[..]), (key, plan.by_key.as_slice())] {
        let Some(signer) = signer else { continue };
        for tx in transactions {
            sent.push(send(rpc, &account.venue().book, signer, tx, &*setup.user)?);
        }
    }
    let share = funding.own(change.token()) + change;
    Ok(Delivery::Sent(Funded { sent, token: change.token().to_string(), change, share }))
}

/// What a request would change, in labelled lines, and the transactions that its owner would send.
pub fn plan_funding(
    rpc: Rpc,
    account: Account,
    request: &FundRequest<'_>,
) -> Result<(Facts, Vec<PlannedTx>), OwnerError> {
    match plan(rpc, account, request)?.2 {
        Plan { facts, by_owner, by_key: None } => Ok((facts, by_owner)),
        _ => refusal("only its own key can send a float's tokens back"),
    }
}

fn plan(
    rpc: Rpc,
    account: Account,
    request: &FundRequest<'_>,
) -> Result<(Funding, Amount, Plan), OwnerError> {
    if account.grant().is_for_vault() {
        let key = account.grant().key();
        return refusal(format!(
            "a vault's capital is its deposits: see `bardo vault`. For gas, send ether to {key}"
        ));
    }
    let change = request.amount.map(|text| parse_change(&account, text)).transpose()?;
    let change = change.unwrap_or(Amount::zero(account.venue().quote));
    let funding = Funding::read(rpc, account, change)?;
    let plan = funding.plan(change, request)?;
    Ok((funding, change, plan))
}

/// Reads a signed amount of one of the grant's tokens.
fn parse_change(account: &Account, text: &str) -> Result<Amount, OwnerError> {
    let text = text.trim();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let (symbol, venue) = (&text[number.len()..], account.venue());
    let tokens = Vec::from_iter([venue.quote].into_iter().chain(account.tradable()));
    let address = venue.book.token(symbol).ok();
    let named =
        tokens.iter().copied().find(|&token| symbol.is_empty() || Some(venue.address(token)) == address);
    let Some(token) = named else {
        return refusal(format!(
            "`{}` is not an amount of a token of its grant, which has {}; give one such as 5000, -5000 or 2 ETH",
            Untrusted::excerpt(text),
            Vec::from_iter(tokens.iter().map(Token::to_string)).join(", ")
        ));
    };
    let size = number.trim().strip_prefix(['-', '+']).unwrap_or(number.trim());
    match Amount::parse(size, token) {
        Ok(size) if size.is_positive() => Ok(if number.starts_with('-') { -size } else { size }),
        Ok(_) => refusal("an amount of zero changes nothing"),
        Err(error) => refusal(format!("the amount `{}` {error}", Untrusted::excerpt(text))),
    }
}

impl Funding {
    fn read(rpc: Rpc, account: Account, change: Amount) -> Result<Self, OwnerError> {
        let head = rpc.head()?;
        let (snapshot, holdings) = (account.venue().snapshot(&rpc, &head)?, account.holdings(&rpc, &head)?);
        let mut own = holdings.share.clone();
        // Telling its tokens from those that the owner has sold by hand takes a search of the logs, which cash does not.
        if change.token() != account.venue().quote {
            own.splice(1.., account.own_tokens(&rpc, &head)?);
        }
        Ok(Self { rpc, account, snapshot, holdings, own })
    }

    fn own(&self, token: Token) -> Amount {
        of_token(&self.own, token)
    }

    fn plan(&self, change: Amount, request: &FundRequest<'_>) -> Result<Plan, OwnerError> {
        let (mut plan, mut capital) = (Plan::default(), self.holdings.bounds.capital);
        if change.units() >= 0 {
            self.check_is_in_use(request)?;
        }
        if change.units() != 0 {
            if !self.account.is_current() {
                return refusal(self.account.renewal_advice("bardo grant"));
            }
            match change.is_positive() {
                true => self.check_can_give(change, request.strategy)?,
                false => self.check_can_take(-change)?,
            }
            capital = self.plan_change(change, &mut plan)?;
        }
        let has = self.holdings.gas;
        let usual = GasBudget::new(capital, self.snapshot.pool).key;
        let wanted = match request.gas {
            Some(GasTarget::Usual) => usual.max(AMPLE_GAS * self.snapshot.block.base_fee),
            Some(GasTarget::Exactly(gas)) => gas.units().unsigned_abs(),
            // A key behind PolicyCage draws its own gas, and a float's has none to draw.
            None if change.is_positive() && self.account.is_float() && has < usual / 2 => usual,
            None => 0,
        };
        if wanted > has {
            let what = format!("send the key {} for gas", money(ether(wanted - has)));
            plan.facts.push(("Its key's gas", from_to(ether(has), ether(wanted))));
            let payment = PlannedTx::new(what, Call::payment(self.account.grant().key(), wanted - has));
            plan.by_owner.push(self.account.by_delegator(payment));
        } else if plan.by_key.is_some() {
            let cost =
                ether(TRANSFER_GAS * Fees::at(self.snapshot.block.base_fee).most + self.snapshot.l1_fee);
            plan.by_owner.extend(gas_for_key(&self.rpc, &self.account, cost)?);
        }
        if self.account.has_account() && (change.is_positive() || request.gas.is_some()) {
            plan.by_owner.splice(..0, self.deposit(change, capital)?);
        }
        plan.by_owner = self.account.combine(plan.by_owner);
        Ok(plan)
    }

    /// Moves into the trading account what it lacks of the tokens to hand over, and of a day's gas at this capital.
    fn deposit(&self, change: Amount, capital: Amount) -> Result<Vec<PlannedTx>, OwnerError> {
        let (account, token, block) = (&self.account, change.token(), &self.snapshot.block);
        let mut lacking = Amount::zero(token);
        if change.is_positive() {
            let [balance, claimed] = account.owners_balance(&self.rpc, token, block)?;
            let free = balance - (claimed - self.surplus(token));
            if free.units() < 0 {
                return refusal(format!(
                    "your trading account holds {} less than your Golems' shares, since you have withdrawn it by hand; send it back to {}, or take it out of a share with `bardo reclaim`",
                    money(-free),
                    account.wallet()
                ));
            }
            lacking = change - free.min(change);
        }
        let daily = self.holdings.bounds.resized(capital, self.snapshot.pool).gas;
        let wei = daily.saturating_sub(self.rpc.balance(account.wallet(), block)?);
        Ok(account.deposit(&self.rpc, lacking, wei)?)
    }

    /// Adds the change to the plan, and returns the capital that the limits are then sized for.
    fn plan_change(&self, change: Amount, plan: &mut Plan) -> Result<Amount, OwnerError> {
        let (account, own) = (&self.account, self.own(change.token()));
        let worth = account.worth(&self.own, self.holdings.annex, &self.snapshot);
        let value = self.value(change);
        let part = if change.token() == account.venue().quote { " in cash" } else { "" };
        plan.facts.push(("Its share", from_to(own, own + change) + part));
        plan.facts.push(("Most lost", format!("{}, and any gains", from_to(worth, worth + value))));
        if change.token() != account.venue().quote {
            let words = match change.is_positive() {
                true => "count as bought at the present price, and its rules and stops may sell them at once",
                false => "are yours again, and no stop watches them",
            };
            plan.facts.push(("These tokens", words.into()));
        }
        if account.is_float() {
            match change.is_positive() {
                true => plan.by_owner.push(account.add_to_float(change)),
                false => {
                    let what = format!("have its key send you {}", money(-change));
                    plan.by_key = Some(PlannedTx::new(what, account.sweep(-change)));
                }
            }
            return Ok(worth + value);
        }
        let surplus = self.surplus(change.token());
        if surplus.is_positive() {
            plan.by_owner.push(account.square_share(surplus)?);
        }
        let before = self.holdings.bounds;
        // The limits were sized with the surplus in the share, so handing that back does not raise them.
        let capital = sized_for(before.capital, worth + self.value(surplus), self.value(change - surplus));
        let after = before.resized(capital, self.snapshot.pool);
        plan.facts.extend(changed_limits(&before, &after));
        plan.by_owner.push(account.resize_share(change, &after)?);
        Ok(after.capital)
    }

    /// What a signed amount is worth in the quote token.
    fn value(&self, change: Amount) -> Amount {
        let size = self.account.worth(&[change.abs()], None, &self.snapshot);
        if change.is_positive() { size } else { -size }
    }

    /// What PolicyCage still counts as the Golem's, although its owner has sold or moved it.
    fn surplus(&self, token: Token) -> Amount {
        of_token(&self.holdings.share, token) - self.own(token)
    }

    fn check_is_in_use(&self, request: &FundRequest<'_>) -> Result<(), OwnerError> {
        if self.holdings.revoked
            || self.account.grant().expiry() <= self.snapshot.block.time.max(self.rpc.clock().now())
        {
            return refusal("its grant has ended; `bardo grant` makes another");
        }
        match request.has_ended {
            true => refusal("its line has ended, so nothing would trade or guard what it was given"),
            false => Ok(()),
        }
    }

    fn check_can_give(&self, amount: Amount, strategy: Option<&Strategy>) -> Result<(), OwnerError> {
        let (account, token) = (&self.account, amount.token());
        let is_traded =
            |strategy: &Strategy| strategy.instruments().iter().any(|market| market.base() == token);
        if token != account.venue().quote && strategy.is_some_and(|strategy| !is_traded(strategy)) {
            return refusal(format!("its strategy does not trade {token}, so no stop would watch that"));
        }
        // What a trading account lacks is moved in from the owner's wallet.
        if account.has_account() {
            return Ok(());
        }
        let [balance, mut claimed] = account.owners_balance(&self.rpc, token, &self.snapshot.block)?;
        if account.listing_tx(&self.rpc)?.is_some() {
            claimed += of_token(&self.holdings.share, token);
        }
        claimed -= self.surplus(token);
        if amount <= balance - claimed {
            return Ok(());
        }
        let mut words = format!("your account has {}", money(balance));
        if claimed.is_positive() {
            let free = balance - claimed.min(balance);
            words += &format!(
                ", and your Golems' shares come to {}, which leaves {}",
                money(claimed),
                money(free)
            );
        }
        if token == account.venue().base {
            words += "; only wrapped ether (WETH) counts";
        }
        refusal(format!("{} cannot be handed over: {words}", money(amount)))
    }

    fn check_can_take(&self, amount: Amount) -> Result<(), OwnerError> {
        let own = self.own(amount.token());
        if amount <= own {
            return Ok(());
        }
        let others = self.own.iter().filter(|other| other.is_positive() && other.token() != amount.token());
        let mut rest = Vec::from_iter(others.map(|other| format!("{other} {}", other.token())));
        if self.holdings.annex.is_some_and(|annex| !annex.is_empty()) {
            rest.push("a range or a loan".into());
        }
        let mut words =
            format!("{} cannot be taken back: the Golem has {own} {}", money(amount), own.token());
        if !rest.is_empty() {
            words += &format!(
                ", and the rest is in {}. Take another token, or sell everything with `bardo exit`",
                rest.join(" and ")
            );
        }
        refusal(words)
    }
}

fn of_token(amounts: &[Amount], token: Token) -> Amount {
    amounts.iter().copied().find(|amount| amount.token() == token).unwrap_or(Amount::zero(token))
}

fn from_to(before: Amount, after: Amount) -> String {
    format!("from {} to {}", money(before), money(after))
}

/// The capital that the limits should suit, once a share of this worth has changed by `value`.
fn sized_for(capital: Amount, worth: Amount, value: Amount) -> Amount {
    // Taking out gains leaves the limits as they are. They never fall to zero, from which they could not grow again.
    let least = [capital.min(worth + value), usdc(1_000_000)];
    least.into_iter().fold(capital + value, |most, other| if other > most { other } else { most })
}

fn changed_limits(before: &Bounds, after: &Bounds) -> Facts {
    let limits = |bounds: &Bounds| {
        [
            ("Purchases a day", bounds.turnover),
            ("Without notice", bounds.unannounced),
            ("Loss to bad prices", bounds.loss),
            ("Debt", bounds.debt),
            ("Gas a day", ether(bounds.gas)),
        ]
    };
    let pairs = limits(before).into_iter().zip(limits(after)).filter(|(before, after)| before != after);
    pairs.map(|((label, before), (_, after))| (label, from_to(before, after))).collect()
}
