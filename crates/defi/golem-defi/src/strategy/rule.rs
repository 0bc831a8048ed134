//! One `[[rule]]`, and the `[params]` that rules use.

use golem_core::{Span, Token, Untrusted, format};
use golem_portfolio::InstrumentId;

use super::Diagnostic;
use super::action::{Verb, expression_in, read_action};
use super::diagnostic::Place;
use super::document::{Entry, Table};
use crate::expr::{self, Expr, MarketRef, Scope, Typed};

const MAX_NAME: usize = 200;

/// One of the owner's rules.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) name: Untrusted,
    pub(crate) when: Option<Expr>,
    pub(crate) verb: Verb,
    /// The market that its names are about.
    pub(crate) market: MarketRef,
    /// What it trades: its market, or the refuge. Rules compete only with those of the same instrument.
    pub(crate) instrument: InstrumentId,
    /// Its place among the rules of its market, which share their shadows.
    pub(crate) slot: usize,
    pub(crate) size: Expr,
    /// The ends of the range that it provides in.
    pub(crate) bounds: Option<[Expr; 2]>,
    pub(crate) every: Option<Span>,
    /// What the owner wrote. See [`Self::is_gated`].
    pub(crate) gate: bool,
    pub(crate) heed: bool,
    /// The places of the strategy's terms that it uses.
    pub(crate) terms: Vec<usize>,
    pub(crate) place: Place,
    when_text: Option<Untrusted>,
    do_text: Untrusted,
}

impl Rule {
    /// The owner's name for it.
    pub fn name(&self) -> &Untrusted {
        &self.name
    }

    /// What it trades: its market, or the refuge.
    pub fn instrument(&self) -> InstrumentId {
        self.instrument
    }

    /// Its `when`, as written.
    pub fn condition(&self) -> Option<&Untrusted> {
        self.when_text.as_ref()
    }

    /// The least time between its orders.
    pub fn every(&self) -> Option<Span> {
        self.every
    }

    /// Its `do`, as written.
    pub fn action(&self) -> &Untrusted {
        &self.do_text
    }

    /// Whether it must earn the right to act. An exit never has to, whatever the owner wrote.
    pub fn is_gated(&self) -> bool {
        self.gate && !self.only_reduces()
    }

    /// Whether the Golem's lessons and feelings may keep it from buying. They always may for a gated rule.
    pub fn heeds(&self) -> bool {
        (self.gate || self.heed) && !self.only_reduces()
    }

    pub(crate) fn only_reduces(&self) -> bool {
        match self.verb {
            Verb::Sell | Verb::Withdraw | Verb::Collect => true,
            Verb::Target | Verb::Lend | Verb::Borrow => self.size.constant() == Some(0.0),
            Verb::Shelter => self.size.constant() == Some(1.0),
            Verb::Buy | Verb::Provide | Verb::Rerange | Verb::Compound => false,
        }
    }

    /// Reads a rule. `term_places` gains the place of each term that it is the first to use.
    pub(super) fn read(
        table: &Table,
        scope: &mut Scope,
        quote: Token,
        term_places: &mut Vec<Place>,
    ) -> Result<Self, Diagnostic> {
        let name = table.require("name", "\"enter\"")?;
        if name.text.is_empty() || name.text.chars().count() > MAX_NAME {
            return Err(name.wrong(format_args!("must have 1 to {MAX_NAME} characters")));
        }
        scope.market = table.get("market").map_or(Ok(MarketRef::default()), |entry| {
            let own = entry
                .text
                .split_once('/')
                .filter(|(_, second)| second.trim().eq_ignore_ascii_case(quote.symbol()));
            scope
                .market_named(own.map_or(&entry.text, |(base, _)| base))
                .map_err(|help| entry.wrong("is not one of the strategy's markets").help(help))
        })?;
        let when = table.get("when");
        let condition = when.map(|when| expression(when, scope, Typed::condition)).transpose()?;
        term_places.resize(scope.terms.len(), when.unwrap_or(name).place.clone());
        let action = table.require("do", "\"target 100%\"")?;
        let (verb, size, bounds) = read_action(action, scope)?;
        term_places.resize(scope.terms.len(), action.place.clone());
        let every = table
            .get("every")
            .map(|every| every.span().or_else(|_| expression(every, scope, Typed::duration)));

        let mut terms = Vec::new();
        for expr in condition.iter().chain([&size]).chain(bounds.iter().flatten()) {
            expr.visit(&mut |node| {
                if let Expr::Term(term) = node {
                    terms.push(*term);
                }
            });
        }
        Ok(Self {
            name: Untrusted::new(&name.text),
            when: condition,
            verb,
            market: scope.market,
            // The refuge is listed after every market.
            instrument: if verb == Verb::Shelter {
                InstrumentId(scope.markets.len())
            } else {
                scope.market.id
            },
            slot: 0,
            size,
            bounds,
            every: every.transpose()?,
            gate: table.get("gate").map(Entry::flag).transpose()?.unwrap_or(false),
            heed: table.get("heed").map(Entry::flag).transpose()?.unwrap_or(false),
            terms,
            place: name.place.clone(),
            when_text: when.map(|when| Untrusted::new(&when.text)),
            do_text: Untrusted::new(&action.text),
        })
    }
}

/// Parses the entry's whole text, as the kind of expression that `expect` accepts.
fn expression<T>(
    entry: &Entry,
    scope: &mut Scope,
    expect: fn(Typed, std::ops::Range<usize>) -> Result<T, expr::Mistake>,
) -> Result<T, Diagnostic> {
    expression_in(entry, 0..entry.text.len(), scope, expect)
}

/// A named value from `[params]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    /// Its name: letters, digits and underscores.
    pub name: String,
    /// Its value.
    pub value: ParamValue,
}

/// What a parameter can be. It prints as it would be written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParamValue {
    /// A plain number.
    Number(f64),
    /// A number written as a percentage. 50% is 0.5.
    Percent(f64),
    /// A duration.
    Duration(Span),
    /// True or false.
    Truth(bool),
}

impl ParamValue {
    /// Its size as a number, with a duration in seconds. True and false have none.
    pub fn size(self) -> Option<f64> {
        match self {
            Self::Number(number) | Self::Percent(number) => Some(number),
            Self::Duration(span) => Some(span.seconds() as f64),
            Self::Truth(_) => None,
        }
    }

    fn of(typed: &Typed) -> Option<Self> {
        Some(match typed {
            Typed::Duration(span) => Self::Duration(*span),
            Typed::Number(Expr::Percent(share)) => Self::Percent(*share),
            Typed::Number(expr) => Self::Number(expr.constant()?),
            Typed::Condition(expr) => Self::Truth(expr.constant()? == 1.0),
        })
    }
}

impl std::str::FromStr for ParamValue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let typed = expr::parse(text, &mut Scope::default()).map_err(|mistake| mistake.message)?;
        Self::of(&typed).ok_or_else(|| "a parameter is a fixed value".into())
    }
}

impl std::fmt::Display for ParamValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Percent(share) => f.write_str(&format::setting(*share)),
            Self::Duration(span) => write!(f, "{span}"),
            Self::Truth(truth) => write!(f, "{truth}"),
        }
    }
}

impl Param {
    pub(super) fn read(entry: &Entry) -> Result<(Self, Typed), Diagnostic> {
        let name = &entry.key;
        let starts_well = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
        if !starts_well || !name.chars().all(|next| next.is_alphanumeric() || next == '_') {
            let message = format!("a rule could not refer to `{}`", Untrusted::excerpt(name));
            return Err(entry
                .place
                .says(message)
                .hint("name it with letters, digits and underscores, a letter first"));
        }
        if expr::is_keyword(name) {
            return Err(entry
                .place
                .says(format!("`{name}` already has a meaning in rules"))
                .help(format!("call it `my_{name}`")));
        }
        let examples = "a parameter is a number, a percentage such as \"5%\", or a duration such as \"24h\"";
        let typed = match entry.text.parse() {
            Ok(span) => Typed::Duration(span),
            Err(_) => expression(entry, &mut Scope::default(), |typed, _| Ok(typed))
                .map_err(|error| error.hint(examples))?,
        };
        let value =
            ParamValue::of(&typed).ok_or_else(|| entry.wrong("is not a fixed value").hint(examples))?;
        Ok((Self { name: name.clone(), value }, typed))
    }
}
