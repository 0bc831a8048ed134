//! An owner's `STRATEGY.md`: prose for people, and one `toml` block of typed rules.

mod action;
mod describe;
mod diagnostic;
mod document;
mod ending;
mod exits;
mod lint;
mod markdown;
mod overridden;
mod reach;
mod rule;
mod settings;
mod template;
mod tunable;
mod values;

use std::sync::Arc;

pub(crate) use action::Verb;
pub use diagnostic::Diagnostic;
use diagnostic::Place;
use document::Document;
pub use document::Override;
use exits::Exits;
pub(crate) use exits::PRICE_EXITS;
use golem_core::{Amount, Span, Token, Untrusted};
use golem_heartbeat::{MAX_RULES, Settings};
use golem_portfolio::{Costs, Instrument, InstrumentId, LoanTerms, Market, PoolTerms, Simulator};
use golem_safety::Limit;
pub use rule::{Param, ParamValue, Rule};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
pub use template::Template;
use tunable::Tunable;

use crate::expr::{Expr, Measure, Scope, Term};

/// No prompt has room for more characters than this.
const MAX_PROSE: usize = 32_000;
/// The cost of a market's shadow records grows with the square of its rules.
const MAX_RULES_A_MARKET: usize = 32;

/// A strategy that has passed every check that needs no market data.
#[derive(Clone, Debug)]
pub struct Strategy {
    words: Words,
    /// Its markets in the order that they are listed, and then any refuge.
    pub(crate) instruments: Vec<Instrument>,
    pub(crate) capital: Amount,
    pub(crate) simulator: Simulator,
    settings: Settings,
    risk_free_rate: Option<f64>,
    params: Vec<Param>,
    /// Each parameter that no rule uses.
    unused: Vec<(String, Place)>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) exits: Exits,
    pub(crate) terms: Vec<Term>,
    /// What its rules read of liquidity, loans and the refuge.
    pub(crate) measures: Vec<Measure>,
    /// Where each term is first used.
    term_places: Vec<Place>,
    tunable: Vec<Tunable>,
    /// The longest window that any tuning could use.
    pub(crate) longest: Span,
    /// As the owner wrote and overrode it, with no tuning.
    document: Arc<Document>,
    source: Source,
}

/// What a strategy says outside its block.
#[derive(Clone, Debug)]
struct Words {
    title: Untrusted,
    prose: Untrusted,
}

/// What a strategy was read from. A strategy is stored as this, and read afresh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Source {
    name: String,
    text: String,
    overrides: Vec<Override>,
    /// What the Golem has changed.
    tuning: Vec<Override>,
}

impl Serialize for Strategy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.source.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Strategy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = Source::deserialize(deserializer)?;
        let written =
            Self::parse(&source.name, &source.text, &source.overrides).map_err(de::Error::custom)?;
        let tuned = Self::build(written.words, written.document, source).map_err(de::Error::custom)?;
        Ok(Self { longest: written.longest, ..tuned })
    }
}

impl Strategy {
    /// The largest strategy file that should be read.
    pub const MAX_BYTES: u64 = 1 << 20;

    /// Reads a strategy, with settings from the command line laid over it. `name` is used in messages.
    pub fn parse(name: &str, text: &str, overrides: &[Override]) -> Result<Self, Diagnostic> {
        let source =
            Source { name: name.into(), text: text.into(), overrides: Vec::new(), tuning: Vec::new() };
        let name = Untrusted::new(name);
        let parts = markdown::split(&name, text)?;
        let words = Words {
            title: parts.title.unwrap_or(name),
            prose: Untrusted::cut(parts.prose.trim(), MAX_PROSE),
        };
        Self::overridden(words, Document::read(parts.block)?, source, overrides)
    }

    /// The same strategy with more settings laid over it.
    pub fn with(&self, overrides: &[Override]) -> Result<Self, Diagnostic> {
        Self::overridden(self.words.clone(), Document::clone(&self.document), self.source.clone(), overrides)
    }

    /// The same text with these settings laid over it, in place of those that it had.
    pub fn with_only(&self, overrides: &[Override]) -> Result<Self, Diagnostic> {
        Self::parse(&self.source.name, &self.source.text, overrides)
    }

    /// The settings that are laid over its text.
    pub fn overrides(&self) -> &[Override] {
        &self.source.overrides
    }

    fn overridden(
        words: Words,
        mut document: Document,
        mut source: Source,
        overrides: &[Override],
    ) -> Result<Self, Diagnostic> {
        source.overrides.extend_from_slice(overrides);
        overrides.iter().try_for_each(|flag| document.apply(flag))?;
        let strategy = Self::build(words, Arc::new(document), source)?;
        Ok(Self { longest: strategy.check_ranges()?, ..strategy })
    }

    fn build(words: Words, written: Arc<Document>, source: Source) -> Result<Self, Diagnostic> {
        let mut document = std::borrow::Cow::Borrowed(&*written);
        source.tuning.iter().try_for_each(|set| document.to_mut().apply(set))?;
        let instruments = settings::instruments(&document.settings)?;
        let market = instruments[0].market;
        let capital = document.settings.require("capital", "10000")?.positive_amount(market.quote)?;
        let (mut scope, mut params) = (Scope::default(), Vec::new());
        let traded = instruments.iter().filter(|instrument| !instrument.is_refuge);
        scope.markets = traded.map(|instrument| instrument.base()).collect();
        scope.has_refuge = scope.markets.len() < instruments.len();
        for entry in &document.params.entries {
            let (param, typed) = Param::read(entry)?;
            scope.params.push((param.name.clone(), typed, false));
            params.push(param);
        }
        let (rules, mut term_places) = read_rules(&document, &mut scope, market.quote)?;
        let exits = Exits::read(&document.settings, &mut scope, &mut term_places)?;
        let unused = scope.params.iter().zip(&document.params.entries).filter(|((.., used), _)| !used);
        Ok(Self {
            words,
            instruments,
            capital,
            simulator: settings::simulator(&document.settings, market)?,
            settings: settings::engine(&document.settings, market)?,
            risk_free_rate: settings::risk_free_rate(&document.settings)?,
            params,
            unused: unused.map(|(_, entry)| (entry.key.clone(), entry.place.clone())).collect(),
            measures: measures_read(&rules),
            rules,
            exits,
            terms: scope.terms,
            term_places,
            tunable: Tunable::read_all(&written)?,
            longest: Span::default(),
            document: written.clone(),
            source,
        })
    }

    /// The file's first heading, or else its name.
    pub fn title(&self) -> &Untrusted {
        &self.words.title
    }

    /// The start of what it says in words.
    pub(crate) fn prose(&self) -> &Untrusted {
        &self.words.prose
    }

    /// Its markets in the order that they are listed, and then any refuge. That is the order of [`InstrumentId`].
    pub fn instruments(&self) -> &[Instrument] {
        &self.instruments
    }

    /// The market that is listed first. Its bars are the clock, and it is the one that is forecast.
    pub fn market(&self) -> Market {
        self.instruments[0].market
    }

    /// Where cash goes when the quote token loses its peg, if anywhere.
    #[inline]
    pub fn refuge(&self) -> Option<InstrumentId> {
        let last = self.instruments.len() - 1;
        self.instruments[last].is_refuge.then_some(InstrumentId(last))
    }

    /// How many markets it trades, a refuge aside.
    #[inline]
    pub(crate) fn market_count(&self) -> usize {
        self.instruments.len() - usize::from(self.refuge().is_some())
    }

    /// Whether it trades more than one market, a refuge aside.
    #[inline]
    pub fn has_several_markets(&self) -> bool {
        self.instruments.get(1).is_some_and(|second| !second.is_refuge)
    }

    /// What it starts with.
    pub fn capital(&self) -> Amount {
        self.capital
    }

    /// What its trades are taken to cost.
    pub fn costs(&self) -> Costs {
        self.simulator.costs
    }

    /// The pool that it provides liquidity to.
    pub fn pool(&self) -> PoolTerms {
        self.simulator.pool
    }

    /// Its lender's terms, and its guard against liquidation.
    pub fn lending(&self) -> LoanTerms {
        self.simulator.lending
    }

    /// The yearly rate that its results are measured over. Unless the owner sets one, it is what lending would pay.
    pub fn risk_free_rate(&self) -> f64 {
        self.risk_free_rate.unwrap_or(self.simulator.lending.supply_rate)
    }

    /// Its exits and its loss limits.
    pub fn exit_keys(&self) -> impl Iterator<Item = Limit> {
        self.exits.keys(&self.settings.limits)
    }

    /// Whether every rule is a purchase or a sale.
    pub fn only_swaps(&self) -> bool {
        self.rules.iter().all(|rule| rule.verb.is_swap())
    }

    /// Whether a rule provides liquidity.
    pub fn provides(&self) -> bool {
        self.rules.iter().any(|rule| rule.verb == Verb::Provide)
    }

    /// Whether a rule may take a loan.
    pub fn borrows(&self) -> bool {
        self.rules.iter().any(|rule| rule.verb == Verb::Borrow && !rule.only_reduces())
    }

    /// Whether a rule deals with a lender.
    pub fn uses_lender(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule.verb, Verb::Lend | Verb::Borrow))
    }

    /// Its limits and terms of life, for a whole Golem.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// Its parameters, in the order written.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// Its rules, in the order that they are read.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The windows and forecasts that its rules use, such as `sma(24h)`, in the order of
    /// [`Notes::terms`](crate::Notes::terms).
    pub fn terms(&self) -> Vec<String> {
        self.terms.iter().map(Term::to_string).collect()
    }

    /// What its rules read of liquidity, loans and the refuge, such as `health`, in the order of
    /// [`Notes::measures`](crate::Notes::measures).
    pub fn measures(&self) -> Vec<&'static str> {
        self.measures.iter().map(|&measure| Measure::ALL[measure as usize].0).collect()
    }

    /// Whether a rule uses the Golem's forecasts, and so needs the oracle.
    pub fn uses_forecasts(&self) -> bool {
        self.terms.iter().any(|term| term.is_forecast())
    }

    /// Whether two strategies were read from the same text and overrides, however either has been tuned.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.source.text, &self.source.overrides) == (&other.source.text, &other.source.overrides)
    }

    /// For each of its rules, the position of the one in `old` that has the same name and meaning.
    pub fn kept_from(&self, old: &Self) -> Vec<Option<usize>> {
        let same = |rule: &Rule| {
            old.rules.iter().position(|was| was.name == rule.name && old.meaning(was) == self.meaning(rule))
        };
        self.rules.iter().map(same).collect()
    }

    /// Everything about a rule that its evidence depends on, with its parameters filled in.
    fn meaning(&self, rule: &Rule) -> impl PartialEq + use<> {
        let words = |expr: &Expr| expr.words(&self.terms);
        let bounds = rule.bounds.as_ref().map(|bounds| bounds.each_ref().map(words));
        (
            rule.when.as_ref().map(words),
            rule.verb,
            rule.market,
            words(&rule.size),
            bounds,
            rule.every,
            rule.is_gated(),
            // A purchase's record depends on how its positions end.
            (!rule.only_reduces()).then(|| self.exits.describe(&self.terms)),
        )
    }

    /// A diagnostic that points at a setting that every strategy has.
    pub(crate) fn about_setting(&self, key: &str, complaint: &str, help: &str) -> Diagnostic {
        self.document.settings.get(key).expect("it is required").wrong(complaint).hint(help)
    }

    /// A diagnostic that points at the first use of a term.
    pub(crate) fn about_term(&self, term: usize, complaint: &str, help: String) -> Diagnostic {
        self.term_places[term].says(format!("`{}` {complaint}", self.terms[term])).help(help)
    }
}

fn measures_read(rules: &[Rule]) -> Vec<Measure> {
    let mut is_read = [false; Measure::ALL.len()];
    for expression in rules.iter().flat_map(Rule::expressions) {
        expression.visit(&mut |node| {
            if let Expr::Measure(measure) = node {
                is_read[*measure as usize] = true;
            }
        });
    }
    Measure::ALL
        .into_iter()
        .map(|(_, measure)| measure)
        .filter(|&measure| is_read[measure as usize])
        .collect()
}

fn read_rules(
    document: &Document,
    scope: &mut Scope,
    quote: Token,
) -> Result<(Vec<Rule>, Vec<Place>), Diagnostic> {
    if document.rules.is_empty() {
        let help = "add `[[rule]]`, then name = \"hold\" and do = \"target 100%\" on lines of their own";
        return Err(document.settings.place.says("the strategy has no rule").hint(help));
    }
    if let Some(extra) = document.rules.get(MAX_RULES) {
        return Err(extra.place.says(format!("a strategy can have at most {MAX_RULES} rules in all")));
    }
    let (mut rules, mut term_places) = (Vec::<Rule>::new(), Vec::new());
    for table in &document.rules {
        let mut rule = Rule::read(table, scope, quote, &mut term_places)?;
        rule.slot = rules.iter().filter(|earlier| earlier.market == rule.market).count();
        if rule.slot == MAX_RULES_A_MARKET {
            return Err(table
                .place
                .says(format!("a strategy can have at most {MAX_RULES_A_MARKET} rules for each market")));
        }
        if rules.iter().any(|earlier| earlier.name == rule.name) {
            let message = format!("there is already a rule named “{}”", rule.name);
            return Err(rule
                .place
                .says(message)
                .hint("results are reported by name, so give each rule its own"));
        }
        rules.push(rule);
    }
    Ok((rules, term_places))
}
