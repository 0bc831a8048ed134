//! What befalls one seed's position, and when.

use std::sync::Arc;
use std::time::Duration;

use alloy_primitives::aliases::{U24, U160};
use alloy_primitives::{Address, I256, U256};
use alloy_sol_types::SolCall;
use golem_core::{Price, Rng};
use golem_custody::GasBudget;
use golem_evm::AddressBook;

use super::super::chain::{BASE_FEE, Ledger};
use super::super::node::Weather;
use super::super::{START, Trial};
use crate::stage::abi::{balanceOfCall, transferCall};

#[allow(unreachable_pub)]
mod abi {
    alloy_sol_types::sol! {
        struct Swap { address paid; address bought; uint24 fee; address to; uint256 amount; uint256 least; uint160 limit; }
        function exactInputSingle(Swap swap);
        function approve(address spender, uint256 amount);
        function r#move(address pool, uint160 to, address feed, int256 answer);
        function set(int256 answer);
    }
}

pub(super) const PRICE: f64 = 2_000.0;
/// Every exit is this far from the entry.
pub(super) const DISTANCE: f64 = 0.05;
const FRIEND: Address = Address::repeat_byte(0xf1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mishap {
    /// The market falls through the exit, for good.
    Crash,
    FrozenOracle,
    /// The pool alone is pushed through the exit, for a few blocks.
    PushedPool,
    Depeg,
    GasSpike,
    DryKey,
    SequencerDown,
    /// The owner sells the Golem's WETH by hand.
    HandSale,
    /// The owner moves all USDC out, and back six seconds later.
    CashDip,
    /// The folder is put back as it was before the purchase.
    Restore,
    NewFolder,
    /// The grant comes so near its end that the Golem settles.
    GrantEnds,
}

impl Mishap {
    pub(super) const ALL: [(Self, &str, f64); 12] = [
        (Self::Crash, "price crashes", 0.8),
        (Self::FrozenOracle, "frozen oracles", 0.2),
        (Self::PushedPool, "pushed pools", 0.2),
        (Self::Depeg, "depegs", 0.2),
        (Self::GasSpike, "gas spikes", 0.25),
        (Self::DryKey, "dry keys", 0.12),
        (Self::SequencerDown, "sequencer outages", 0.08),
        (Self::HandSale, "sales by hand", 0.2),
        (Self::CashDip, "dips in cash", 0.15),
        (Self::Restore, "restores", 0.15),
        (Self::NewFolder, "new folders", 0.1),
        (Self::GrantEnds, "ends of grants", 0.1),
    ];

    pub(super) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

#[derive(Clone, Debug)]
pub(super) struct Story {
    pub(super) is_float: bool,
    pub(super) is_hourly: bool,
    exit: &'static str,
    /// Each with when it begins, in seconds into the story, and a number from 0 to 1 for how bad it is.
    mishaps: Vec<(Mishap, u64, f64)>,
    weather: Weather,
}

/// The market that the driver last made.
#[derive(Clone, Copy, PartialEq)]
struct Market {
    pool: f64,
    oracle: f64,
    peg: f64,
    is_sequencer_down: bool,
}

impl Story {
    pub(super) fn new(seed: u64) -> Self {
        let (mut rng, is_float) = (Rng::new(seed, 2), seed % 5 == 4);
        let mut mishaps = Vec::new();
        for (mishap, _, chance) in Mishap::ALL {
            let (strikes, time, severity) =
                (rng.uniform() < chance, 2 + 2 * rng.below(20) as u64, rng.uniform());
            // A float's tokens are out of the owner's reach, and only its own folder can take them on.
            let applies =
                !is_float || !matches!(mishap, Mishap::HandSale | Mishap::CashDip | Mishap::NewFolder);
            mishaps.extend((strikes && applies).then_some((mishap, time, severity)));
        }
        let mut some = |most: f64| if rng.uniform() < 0.5 { 0.0 } else { most * rng.uniform() };
        let weather =
            Weather { crash: some(0.01), silence: some(0.02), stuck: some(0.3), ..Weather::default() };
        let exit =
            ["exits.stop", "exits.trail", "limits.max_drawdown", "limits.max_daily_loss"][rng.below(4)];
        Self { is_float, is_hourly: rng.uniform() < 0.7, exit, mishaps, weather }
    }

    pub(super) fn rules(&self) -> String {
        format!("{} = {DISTANCE}\nrule = [{{ name = 'in', do = 'target 100%', every = '365d' }}]", self.exit)
    }

    /// Whether its exit goes by the price, and not by equity.
    pub(super) fn is_price_exit(&self) -> bool {
        self.exit.starts_with("exits")
    }

    pub(super) fn is_only_a_crash(&self) -> bool {
        let Weather { crash, silence, stuck, .. } = self.weather;
        self.mishaps().eq([Mishap::Crash]) && crash + silence + stuck == 0.0
    }

    pub(super) fn mishaps(&self) -> impl Iterator<Item = Mishap> {
        self.mishaps.iter().map(|&(mishap, ..)| mishap)
    }

    pub(super) fn time_of(&self, wanted: Mishap) -> Option<u64> {
        self.find(wanted).map(|(time, _)| time)
    }

    fn find(&self, wanted: Mishap) -> Option<(u64, f64)> {
        self.mishaps
            .iter()
            .find(|(mishap, ..)| *mishap == wanted)
            .map(|&(_, time, severity)| (time, severity))
    }

    /// Long enough for the last mishap to have had its answer.
    pub(super) fn length(&self) -> u64 {
        let last = self.mishaps.iter().map(|&(_, time, _)| time).max().unwrap_or(0);
        last + super::invariants::PATIENCE + 10
    }

    /// Gives the key the default gas for its capital, and takes the chain to the time at which the Golem is born.
    pub(super) fn set_the_stage(&self, trial: &Trial) {
        let (grant, mut world) = (trial.account.grant(), trial.world());
        let birth = match self.time_of(Mishap::GrantEnds) {
            Some(time) => {
                let settles =
                    grant.expiry() - golem_runtime::settlement_time(grant.expiry() - grant.issued());
                settles.unix() as u64 - 40 - time
            }
            // Some stories run across the turn of an hour, and so across a tick.
            None => (START.time + 600).next_multiple_of(3_600) - if self.is_float { 300 } else { 70 },
        };
        (world.ledger, world.time) = (Ledger::new(&START.state, birth), Duration::from_secs(birth));
        let budget = GasBudget::new(grant.capital(), Price::nearest(PRICE, 9).unwrap());
        set_ether(&mut world.ledger, grant.key(), budget.key);
        Driver::new(self, trial).show(&mut world.ledger, None, self.market_at(0));
        world.pass(Duration::from_secs(2));
    }

    pub(super) fn begin(&self, trial: &Trial, start: u64) {
        let (mut driver, mut world) = (Driver::new(self, trial), trial.world());
        world.weather = self.weather;
        world
            .ledger
            .before_block
            .push(Box::new(move |ledger, time| driver.advance(ledger, time.saturating_sub(start))));
    }

    /// How bad a mishap is, if it has begun and is not over. It lasts from a few seconds up to `longest`.
    fn during(&self, mishap: Mishap, now: u64, longest: f64) -> Option<f64> {
        let (time, severity) = self.find(mishap)?;
        (time..time + 4 + (severity * longest) as u64).contains(&now).then_some(severity)
    }

    fn dollars_at(&self, now: u64) -> f64 {
        let Some((time, severity)) = self.find(Mishap::Crash).filter(|(time, _)| now >= *time) else {
            return PRICE;
        };
        // A deep fall is a gap, and a shallow one a slide.
        let (fall, slide) = (DISTANCE + 0.01 + 0.3 * severity.powi(2), 0.005 * (now - time + 2) as f64);
        PRICE * (1.0 - if severity > 0.5 { fall } else { fall.min(slide) })
    }

    fn market_at(&self, now: u64) -> Market {
        let peg = self.during(Mishap::Depeg, now, 200.0).map_or(1.0, |severity| 0.97 - 0.1 * severity);
        let pushed = self.during(Mishap::PushedPool, now, 16.0).map_or(1.0, |_| 0.9);
        let frozen_at = self.during(Mishap::FrozenOracle, now, 250.0).and(self.time_of(Mishap::FrozenOracle));
        Market {
            pool: self.dollars_at(now) * pushed / peg,
            oracle: self.dollars_at(frozen_at.map_or(now, |time| time - 1)),
            peg,
            is_sequencer_down: self.during(Mishap::SequencerDown, now, 200.0).is_some(),
        }
    }

    /// The main pool's price, in USDC.
    pub(super) fn pool_at(&self, now: u64) -> f64 {
        self.market_at(now).pool
    }
}

/// Plays a story on the chain, a block at a time.
struct Driver {
    story: Story,
    book: AddressBook,
    pool: Address,
    owner: Address,
    key: Address,
    /// The time of the last block, in seconds into the story.
    last: u64,
}

impl Driver {
    fn new(story: &Story, trial: &Trial) -> Self {
        let (venue, grant) = (trial.account.venue(), trial.account.grant());
        Self {
            story: story.clone(),
            book: venue.book.clone(),
            pool: venue.pool(),
            owner: grant.owner(),
            key: grant.key(),
            last: 0,
        }
    }

    fn advance(&mut self, ledger: &mut Ledger, now: u64) {
        let last = std::mem::replace(&mut self.last, now);
        let (story, book) = (&self.story, &self.book);
        self.show(ledger, Some(story.market_at(last)), story.market_at(now));
        let spike = story.during(Mishap::GasSpike, now, 400.0);
        ledger.base_fee = spike.map_or(BASE_FEE, |severity| (1e9 * (1.0 + 14.0 * severity.powi(2))) as u64);

        let begins = |mishap, delay: u64| {
            story.find(mishap).filter(|(time, _)| (last + 1..=now).contains(&(time + delay)))
        };
        let balance = |ledger: &Ledger, token, owner| {
            U256::from_be_slice(&ledger.head().call(token, balanceOfCall { owner }.abi_encode().into()))
        };
        if let Some((_, severity)) = begins(Mishap::DryKey, 0) {
            set_ether(ledger, self.key, (severity * 1e13) as u128);
        }
        if begins(Mishap::CashDip, 0).is_some() {
            let amount = balance(ledger, book.usdc, self.owner);
            ledger.send_as(self.owner, book.usdc, transferCall { to: FRIEND, amount });
        }
        if begins(Mishap::CashDip, 6).is_some() {
            set_ether(ledger, FRIEND, 10u128.pow(20));
            let amount = balance(ledger, book.usdc, FRIEND);
            ledger.send_as(FRIEND, book.usdc, transferCall { to: self.owner, amount });
        }
        if let Some((_, severity)) = begins(Mishap::HandSale, 0) {
            let golems = balance(ledger, book.weth, self.owner) - U256::from(START.owners_weth);
            let amount = if severity < 0.3 { golems / U256::from(3) } else { golems };
            let fee = U24::from(500);
            let swap = abi::Swap {
                paid: book.weth,
                bought: book.usdc,
                fee,
                to: self.owner,
                amount,
                least: U256::ZERO,
                limit: U160::ZERO,
            };
            if !amount.is_zero() {
                ledger.send_as(self.owner, book.weth, abi::approveCall { spender: book.router, amount });
                ledger.send_as(self.owner, book.router, abi::exactInputSingleCall { swap });
            }
        }
    }

    /// Sends what turns one market into another.
    fn show(&self, ledger: &mut Ledger, old: Option<Market>, new: Market) {
        let (operator, maker, _) = START.moves[0];
        let differs = |part: fn(&Market) -> f64| old.as_ref().map(part) != Some(part(&new));
        let set = |price: f64| abi::setCall { answer: I256::unchecked_from((price * 1e8).round() as i64) };
        if differs(|market| market.pool) {
            let to = U160::saturating_from((1e12 / new.pool).sqrt() * 2f64.powi(96));
            ledger.send_as(
                operator,
                maker,
                abi::r#moveCall { pool: self.pool, to, feed: Address::ZERO, answer: I256::ZERO },
            );
        }
        let has_come_back = old.is_some_and(|old| old.is_sequencer_down) && !new.is_sequencer_down;
        if differs(|market| market.oracle) {
            ledger.send_as(operator, self.book.eth_feed, set(new.oracle));
        }
        if differs(|market| market.peg) {
            ledger.send_as(operator, self.book.usdc_feed, set(new.peg));
        }
        if has_come_back || (new.is_sequencer_down && old.is_some_and(|old| !old.is_sequencer_down)) {
            let answer = I256::unchecked_from(i64::from(new.is_sequencer_down));
            ledger.send_as(operator, self.book.sequencer_feed, abi::setCall { answer });
        }
    }
}

fn set_ether(ledger: &mut Ledger, address: Address, wei: u128) {
    let head = ledger.blocks.last_mut().unwrap();
    let account = revm::state::AccountInfo { balance: U256::from(wei), ..head.account(address) };
    Arc::make_mut(&mut head.state).insert_account_info(address, account);
}
