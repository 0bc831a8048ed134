//! Checks that a strategy could get out: what a full exit would cost, and the highest fee that its key could pay.

use golem_core::format::{money, number, percent};
use golem_core::{Amount, Price};
use golem_custody::{Account, Bounds, Grant, Holdings};
use golem_defi::Strategy;
use golem_evm::{ChainError, Fork};
use golem_venues::{ExtraToken, MarketSnapshot, Venue};

use super::exit_cost::{COSTLY, ExitQuote};
use super::gas::ExitGas;
use super::health::{Finding, Health};
use super::settings::Chain;

const GWEI: f64 = 1e9;
/// A key that could not pay this base fee, which is hundreds of times the usual one, is short for a crash.
const CRASH_FEE_GWEI: f64 = 2.0;

impl Chain {
    /// Quotes the sale of everything that this strategy holds or could hold, and says up to what fee its key could pay for
    /// that. A chain that cannot be read gives no findings, since [`Self::examine`] reports it.
    pub fn examine_exit(&self, strategy: &Strategy, grant: Option<Grant>) -> Vec<Finding> {
        self.try_examine_exit(strategy, grant).unwrap_or_default()
    }

    fn try_examine_exit(
        &self,
        strategy: &Strategy,
        grant: Option<Grant>,
    ) -> Result<Vec<Finding>, ChainError> {
        let (venue, head) = (self.venue.clone().for_market(strategy.market())?, self.rpc.head()?);
        let extras = ExtraToken::among(strategy.instruments());
        venue.check_lists(&extras)?;
        let snapshot = venue.snapshot(&self.rpc, &head)?;
        let account = grant.map(|grant| Account::new(venue.clone(), grant)).transpose()?;
        let holdings = account.map(|account| account.holdings(&self.rpc, &head)).transpose()?;

        let oracle_age = Bounds::new(strategy.capital()).oracle_age;
        let further = extras.iter().filter(|extra| !extra.is_refuge).filter_map(|&extra| {
            Some((extra.token, snapshot.price_of(&venue.book, extra, oracle_age, head.time)?.price))
        });
        let mut fork = Fork::new(&self.rpc, &head)?;
        let mut findings = Vec::new();
        for (token, price) in [(venue.base, snapshot.pool)].into_iter().chain(further) {
            let held = holdings.as_ref().map(|holdings| holdings.of(token));
            let held = held.filter(|held| held.to_f64() * price.to_f64() >= 1.0);
            let most = strategy.capital().to_f64() * strategy.settings().limits.max_position.unwrap_or(1.0);
            let tokens = held.unwrap_or(Amount::nearest(most / price.to_f64(), token));
            if tokens.is_positive() {
                findings.push(quote(&venue, &mut fork, tokens, price, held.is_some())?);
            }
        }
        findings.extend(holdings.map(|holdings| highest_fee(strategy, &holdings, &snapshot)));
        Ok(findings)
    }
}

fn quote(
    venue: &Venue,
    fork: &mut Fork,
    tokens: Amount,
    price: Price,
    is_held: bool,
) -> Result<Finding, ChainError> {
    let quote = ExitQuote::of(venue, fork, tokens, price)?;
    let words = format!(
        "selling {} {} now would bring {} {}, which is {} under their worth",
        if is_held { "its" } else { "a full position of" },
        money(tokens),
        number(quote.proceeds),
        venue.quote,
        percent(quote.cost()),
    );
    Ok(match quote.cost() < COSTLY {
        true => Finding::new("exit", Health::Sound, words),
        false => Finding::new(
            "exit",
            Health::Doubtful,
            format!("{words}; the pools are thin for this much capital"),
        ),
    })
}

fn highest_fee(strategy: &Strategy, holdings: &Holdings, snapshot: &MarketSnapshot) -> Finding {
    let gwei = |wei: u128| ExitGas::of(strategy).highest_fee(wei, snapshot) as f64 / GWEI;
    let (alone, allowance) = (gwei(holdings.gas), holdings.cage.map_or(0, |cage| cage.gas));
    let mut words = format!("it can still leave at a base fee of {} gwei", number(alone));
    if allowance > 0 {
        words += &format!(", or {} with what it may draw today", number(gwei(holdings.gas + allowance)));
    }
    words += &format!("; the fee is {} gwei now", number(snapshot.block.base_fee as f64 / GWEI));
    let can_leave_now = holdings.gas + allowance >= ExitGas::of(strategy).cost(snapshot);
    let is_enough = can_leave_now && gwei(holdings.gas + allowance) >= CRASH_FEE_GWEI;
    let has_position = holdings.tokens[1..].iter().chain(&holdings.others).any(|held| held.is_positive());
    let health = match is_enough {
        true => Health::Sound,
        false if has_position && !can_leave_now => Health::Broken,
        false => Health::Doubtful,
    };
    Finding::new("exit gas", health, words)
}
