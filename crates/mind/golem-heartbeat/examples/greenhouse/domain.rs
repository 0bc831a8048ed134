//! A greenhouse as a Golem's domain. It predicts the temperature at four benches, and runs the heater at
//! the first. "Equity" is the crop's worth, and "exposure" is how far the heater is turned up.

use golem_core::{Amount, Category, Draft, Item, PredictionDomain, Span, Timestamp, Token, Untrusted};
use golem_heartbeat::{ActionDomain, RuleSpec, Stance};
use golem_mortality::Findings;
use golem_oracle::Prediction;
use golem_safety::{Assess, Assessment, Limits, Risk, Standing};

pub(crate) const BENCHES: [&str; 4] = ["seedlings", "tomatoes", "herbs", "door"];
/// Degrees that the heater adds at full power.
pub(crate) const WARMTH: f64 = 8.0;

/// Name, gated, the unheated temperatures at which it holds, and the power that it wants.
pub(crate) const RULES: [(&str, bool, std::ops::Range<f64>, f64); 4] = [
    ("keep frost away", false, f64::MIN..9.0, 1.0),
    ("warm the evenings", true, 9.0..16.0, 0.8),
    ("heat at noon", true, 22.0..f64::MAX, 0.5),
    ("off", false, f64::MIN..f64::MAX, 0.0),
];

pub(crate) fn kilowatt_hours(amount: f64) -> Amount {
    Amount::nearest(amount, Token::new("kWh", 3).expect("it is a valid symbol"))
}

#[derive(Clone, Debug)]
pub(crate) struct SetHeater {
    pub(crate) from: f64,
    pub(crate) to: f64,
}

impl Assess for SetHeater {
    fn assess(&self) -> Assessment {
        let risk = match self.from {
            from if self.to < from => Risk::Reduces,
            0.0 => Risk::Opens,
            _ => Risk::Adds,
        };
        Assessment { risk, size: kilowatt_hours(self.to), exposure_after: self.to }
    }
}

#[derive(Default)]
pub(crate) struct Greenhouse {
    now: Timestamp,
    readings: [f64; BENCHES.len()],
    power: f64,
    pub(crate) crop: f64,
    crop_at_birth: f64,
}

impl Greenhouse {
    pub(crate) fn new() -> Self {
        Self { crop: 100.0, ..Self::default() }
    }

    fn unheated(&self) -> f64 {
        self.readings[0] - WARMTH * self.power
    }

    /// The crop's growth since a time, less fuel, had the heater been at this power. It is best at 21°.
    fn growth(&self, power: f64, since: Timestamp) -> f64 {
        let discomfort = (self.unheated() + WARMTH * power - 21.0) / 10.0;
        let hours = (self.now - since).min(Span::HOUR).over(Span::HOUR);
        hours * 0.002 * (1.0 - discomfort * discomfort - 0.15 * power)
    }
}

impl PredictionDomain for Greenhouse {
    type Observation = [f64; BENCHES.len()];

    fn items(&self) -> Vec<Item> {
        BENCHES.iter().map(|&name| Item { name: Untrusted::new(name), pinned: name == BENCHES[0] }).collect()
    }

    fn categories(&self) -> Vec<Category> {
        let (horizon, grace) = (Span::from_seconds(120), Span::from_seconds(20));
        self.items()
            .into_iter()
            .enumerate()
            .map(|(item, Item { name, .. })| Category { name, item, horizon, grace })
            .collect()
    }

    fn regimes(&self) -> &'static [&'static str] {
        &["cool", "warm"]
    }

    fn observe(&mut self, now: Timestamp, readings: &Self::Observation) {
        let since = std::mem::replace(&mut self.now, now);
        self.readings = *readings;
        self.crop *= 1.0 + self.growth(self.power, since);
    }

    fn reading(&self, item: usize) -> Option<f64> {
        Some(self.readings[item])
    }

    /// A poor guess on purpose: a third of a degree too warm. The oracle finds that out.
    fn draft(&self, category: usize) -> Draft {
        Draft { center: self.readings[category] + 0.3, scale: 0.2 }
    }

    fn regime(&self) -> usize {
        usize::from(self.unheated() > 16.0)
    }
}

impl ActionDomain for Greenhouse {
    type Intent = f64;
    type Action = SetHeater;
    type Receipt = f64;
    /// A make-believe heater's power, and when it was last carried forward.
    type Shadow = (f64, Timestamp);
    type Notes = f64;
    /// The rules are fixed, so only settings can be revised.
    type Revision = ();
    type Adjustment = ();

    fn rules(&self) -> Vec<RuleSpec> {
        RULES
            .map(|(name, gated, ..)| RuleSpec {
                name: Untrusted::new(name),
                gated,
                heeds: gated,
                paced: false,
                conditional: true,
                lane: 0,
            })
            .into()
    }

    fn revise(&mut self, (): ()) -> Vec<Option<usize>> {
        (0..RULES.len()).map(Some).collect()
    }

    fn is_decisive(&self) -> bool {
        false
    }

    fn standing(&self) -> Standing {
        Standing { equity: self.crop, exposure: self.power }
    }

    fn analyze(&mut self, _: &[Option<Prediction>]) {}

    fn consider(&self, rule: usize, shadow: Option<&Self::Shadow>, _: Timestamp, _: &Limits) -> Stance<f64> {
        let (.., when, wanted) = &RULES[rule];
        match shadow.map_or(self.power, |shadow| shadow.0) {
            _ if !when.contains(&self.unheated()) => Stance::Silent,
            power if power < *wanted => Stance::Add(*wanted),
            power if power > *wanted => Stance::Reduce(*wanted),
            _ => Stance::Content,
        }
    }

    fn reduce_to(&self, exposure: f64) -> f64 {
        exposure
    }

    fn simulate(&self, to: f64, _: &Limits) -> Result<SetHeater, &'static str> {
        Ok(SetHeater { from: self.power, to })
    }

    fn sent(&mut self, _: usize, _: Option<Timestamp>) {}

    fn adjust(&mut self, (): (), _: Timestamp) {}

    fn settle(&mut self, action: &SetHeater, &power: &f64) -> f64 {
        self.readings[0] += WARMTH * (power - self.power);
        self.power = power;
        action.to - power
    }

    fn charge(&mut self, _: Amount) {}

    fn digest(action: &SetHeater) -> [i128; 2] {
        [action.from, action.to].map(|power| power.to_bits().into())
    }

    fn notes(&self) -> f64 {
        self.readings[0]
    }

    fn shadow(&self) -> Self::Shadow {
        (0.0, self.now)
    }

    fn exposure(&self, shadow: &Self::Shadow) -> f64 {
        shadow.0
    }

    fn pretend(&self, shadow: &mut Self::Shadow, _: Option<usize>, power: f64, _: Timestamp, _: &Limits) {
        shadow.0 = power;
    }

    fn advance(&self, (power, since): &mut Self::Shadow) -> f64 {
        self.growth(*power, std::mem::replace(since, self.now))
    }

    fn begin_life(&mut self, _: Timestamp) {
        self.crop_at_birth = self.crop;
    }

    fn review(&self, findings: &mut Findings) {
        let (before, after) = (self.crop_at_birth, self.crop);
        findings.judge(after > before, format!("The crop's worth went from {before:.1} to {after:.1}."));
    }
}
