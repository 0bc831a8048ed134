//! Everything in a strategy but its rules: costs, limits, and the terms of life.

use golem_core::{Amount, Share, Token};
use golem_heartbeat::Settings;
use golem_mortality::{LifeSettings, OnDeath};
use golem_portfolio::{Costs, Instrument, LoanTerms, Market, PoolTerms, Simulator, token_named};

use super::Diagnostic;
use super::document::{Entry, Table};
use crate::hosting::HostingTier;

impl Table {
    fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Entry) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.get(key).map(read).transpose()
    }

    /// Replaces a default with the setting, if there is one.
    fn update<T>(
        &self,
        key: &str,
        value: &mut T,
        read: impl FnOnce(&Entry) -> Result<T, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.read(key, read)?.into_iter().for_each(|set| *value = set);
        Ok(())
    }

    pub(super) fn require(&self, key: &str, example: &str) -> Result<&Entry, Diagnostic> {
        self.get(key).ok_or_else(|| {
            self.place.says(format!("`{key}` is missing")).help(format!("add a line like {key} = {example}"))
        })
    }
}

/// The markets in the order that they are listed, and then the refuge.
pub(super) fn instruments(table: &Table) -> Result<Vec<Instrument>, Diagnostic> {
    let entry = table.require("market", "\"ETH/USDC\"")?;
    let markets: Option<Vec<Market>> = entry.text.split(',').map(Market::parse).collect();
    let markets = markets.ok_or_else(|| {
        entry.wrong("is not two different symbols with a slash between").hint("write it like \"ETH/USDC\"")
    })?;
    let quote = markets[0].quote;
    if markets.iter().any(|market| market.quote != quote) {
        return Err(entry.wrong("must all have the same second token, since they share its capital"));
    }
    let refuge = table.get("refuge").map(|entry| match token_named(&entry.text) {
        Ok(base) if base != quote => {
            Ok((Instrument { market: Market { base, quote }, is_refuge: true }, entry))
        }
        _ => Err(entry.wrong("is not another token's symbol").hint("write it like \"USDT\"")),
    });
    let traded = markets.into_iter().map(|market| (Instrument::traded(market), entry));
    let mut instruments = Vec::<Instrument>::new();
    for (instrument, entry) in traded.chain(refuge.transpose()?) {
        if instruments.iter().any(|earlier| earlier.market == instrument.market) {
            return Err(entry.wrong(format_args!("names {} a second time", instrument.base())));
        } else if instruments.len() == Instrument::MAX {
            let most = Instrument::MAX;
            return Err(
                entry.wrong(format_args!("is past the limit of {most} markets, with a refuge as one"))
            );
        }
        instruments.push(instrument);
    }
    Ok(instruments)
}

pub(super) fn simulator(table: &Table, market: Market) -> Result<Simulator, Diagnostic> {
    Ok(Simulator { costs: costs(table, market)?, pool: pool(table, market)?, lending: lending(table)? })
}

fn costs(table: &Table, market: Market) -> Result<Costs, Diagnostic> {
    let mut costs = Costs::usual(market.quote);
    table.update("pool.fee_bps", &mut costs.fee, Entry::basis_points)?;
    table.update("costs.fee_bps", &mut costs.fee, Entry::basis_points)?;
    table.update("costs.depth", &mut costs.depth, |entry| entry.positive_amount(market.quote).map(Some))?;
    if let Some(slippage) = table.read("costs.slippage_bps", Entry::basis_points)? {
        costs = Costs::flat(costs.fee, slippage, costs.gas);
    }
    table.update("costs.gas", &mut costs.gas, |entry| entry.amount(market.quote))?;
    Ok(costs)
}

fn pool(table: &Table, market: Market) -> Result<PoolTerms, Diagnostic> {
    let tiers = [("1", 1e-4), ("5", 5e-4), ("30", 3e-3), ("100", 1e-2)]
        .map(|(points, fee)| (points, Share::nearest(fee)));
    // A swap's fee may be anything, and names the pool only if there is such a pool.
    let swapped_in = table.get("costs.fee_bps").and_then(|entry| entry.choice(&tiers).ok());
    let tier = |entry: &Entry| {
        entry.choice(&tiers).map_err(|error| {
            error.hint("it is in basis points, so the 0.05% pool, which Uniswap calls 500, is 5")
        })
    };
    let fee = table.read("pool.fee_bps", tier)?.or(swapped_in);
    let mut pool = PoolTerms::usual(fee.unwrap_or(Costs::usual(market.quote).fee));
    table.update("pool.protocol_fee", &mut pool.protocol_fee, |entry| entry.share().map(Share::nearest))?;
    pool.token0 = table.read("pool.token0", |entry| {
        market
            .token_named(&entry.text)
            .ok_or_else(|| entry.wrong(format_args!("is neither token of {market}")))
    })?;
    pool.fee_cover = table.read("pool.fee_cover", |entry| {
        match entry.text.strip_suffix('%').map(|percent| percent.trim().parse::<f64>()) {
            Some(Ok(percent @ 0.0..=1_000.0)) => Ok(percent / 100.0),
            _ => entry.number(0.0..=10.0),
        }
    })?;
    Ok(pool)
}

fn lending(table: &Table) -> Result<LoanTerms, Diagnostic> {
    let mut lending = LoanTerms::default();
    table.update("lending.supply_rate", &mut lending.supply_rate, Entry::share)?;
    table.update("lending.borrow_rate", &mut lending.borrow_rate, Entry::share)?;
    table.update(
        "lending.liquidation_threshold",
        &mut lending.liquidation_threshold,
        Entry::positive_share,
    )?;
    table.update("lending.min_health", &mut lending.min_health, |entry| entry.number(1.1..=50.0))?;
    let least = (lending.min_health + 0.1).max(1.5);
    lending.target_health = lending.target_health.max(lending.min_health + 0.3);
    table.update("lending.target_health", &mut lending.target_health, |entry| entry.number(least..=100.0))?;
    Ok(lending)
}

pub(super) fn risk_free_rate(table: &Table) -> Result<Option<f64>, Diagnostic> {
    table.read("results.risk_free_rate", Entry::share)
}

pub(super) fn engine(table: &Table, market: Market) -> Result<Settings, Diagnostic> {
    let mut settings = Settings::new(life(table, market)?);
    let limits = &mut settings.limits;
    limits.max_position = table.read("limits.max_position", Entry::share)?;
    limits.max_drawdown = table.read("limits.max_drawdown", Entry::positive_share)?;
    limits.resume_after = table.read("limits.resume_after", |entry| match limits.max_drawdown {
        Some(_) => entry.span(),
        None => Err(entry.wrong("has no effect without limits.max_drawdown")),
    })?;
    limits.max_daily_loss = table.read("limits.max_daily_loss", Entry::positive_share)?;
    limits.max_order = table.read("limits.max_order", |entry| entry.positive_amount(market.quote))?;
    limits.max_orders_per_day =
        table.read("limits.max_orders_per_day", |entry| Ok(entry.count(0)? as usize))?;

    let gate = &mut settings.gate;
    let fraction = |entry: &Entry| {
        let share = entry.share()?;
        (1e-6..1.0)
            .contains(&share)
            .then_some(share)
            .ok_or_else(|| entry.wrong("must be above 0% and below 100%"))
    };
    table.update("gate.false_open_rate", &mut gate.false_open_rate, fraction)?;
    table.update("gate.clip", &mut gate.clip, fraction)?;
    table.update("gate.close_at", &mut gate.close_at, fraction)?;

    let attention = &mut settings.attention;
    table.update("attention.active", &mut attention.active, |entry| Ok(entry.count(0)? as usize))?;
    table.update("attention.watched", &mut attention.watched, |entry| Ok(entry.count(0)? as usize))?;
    table.update("attention.surprise", &mut attention.surprise, |entry| entry.number(0.1..=100.0))?;

    let mind = &mut settings.mind;
    table.update("mind.memory", &mut mind.memory, Entry::flag)?;
    table.update("mind.affect", &mut mind.affect, Entry::flag)?;
    table.update("mind.dreams", &mut mind.dreams, Entry::flag)?;
    table.update("mind.inheritance", &mut mind.inheritance, Entry::flag)?;
    table.update("mind.dream_every", &mut mind.dream_every, |entry| {
        entry.count(20).map_err(|error| error.hint("it is a number of ticks"))
    })?;
    Ok(settings)
}

fn life(table: &Table, market: Market) -> Result<LifeSettings, Diagnostic> {
    let quote = market.quote;
    let mut life = LifeSettings::new(Amount::nearest(100.0, quote));
    table.update("life.credit", &mut life.credit, |entry| entry.positive_amount(quote))?;
    table.update("life.tier", &mut life.hosting, |entry| tier(entry, market))?;
    table.update("life.hosting", &mut life.hosting, |entry| match life_has_tier(table) {
        true => Err(entry.wrong("and life.tier both set the price of hosting").hint("keep one of them")),
        false => hosting(entry, quote),
    })?;
    table.update("life.median_lifespan", &mut life.median_lifespan, Entry::span)?;
    life.max_ticks = table.read("life.max_ticks", |entry| entry.count(1).map(u64::from))?;
    table.update("life.immortal", &mut life.immortal, Entry::flag)?;
    let endings = [("hand_over", OnDeath::HandOver), ("close", OnDeath::Close), ("hold", OnDeath::Hold)];
    table.update("life.on_death", &mut life.on_death, |entry| entry.choice(&endings))?;
    Ok(life)
}

fn life_has_tier(table: &Table) -> bool {
    table.get("life.tier").is_some_and(|tier| !tier.text.eq_ignore_ascii_case("none"))
}

fn hosting(entry: &Entry, quote: Token) -> Result<Amount, Diagnostic> {
    // The bound keeps a century of hosting within the books.
    entry.number(0.0..=1e9)?;
    entry.amount(quote)
}

fn tier(entry: &Entry, market: Market) -> Result<Amount, Diagnostic> {
    let tiers: Vec<_> =
        HostingTier::ALL.map(|tier| (tier.name(), Some(tier))).into_iter().chain([("none", None)]).collect();
    match entry.choice(&tiers)? {
        None => Ok(Amount::zero(market.quote)),
        Some(tier) if market.is_in_dollars() => Ok(tier.hourly(market.quote)),
        Some(_) => Err(entry
            .wrong(format_args!("is priced in dollars, and this market is quoted in {}", market.quote))
            .help(format!("set life.hosting to the cost of an hour in {}", market.quote))),
    }
}
