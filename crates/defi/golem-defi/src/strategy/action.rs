//! A rule's `do`.

use std::ops::Range;

use golem_core::{Untrusted, format, text};

use super::Diagnostic;
use super::document::Entry;
use crate::expr::{self, Expr, Scope, Typed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Target,
    Buy,
    Sell,
    Provide,
    Rerange,
    Withdraw,
    Collect,
    Compound,
    Lend,
    Borrow,
    Shelter,
}

/// Each word, what it means, and an example. `repay` is `borrow 0%`.
const VERBS: [(&str, Verb, &str); 12] = [
    ("target", Verb::Target, "target 60%"),
    ("buy", Verb::Buy, "buy 100"),
    ("sell", Verb::Sell, "sell 100"),
    ("provide", Verb::Provide, "provide 50% between 1800 and 2200"),
    ("rerange", Verb::Rerange, "rerange between price * 95% and price * 105%"),
    ("withdraw", Verb::Withdraw, "withdraw"),
    ("collect", Verb::Collect, "collect"),
    ("compound", Verb::Compound, "compound"),
    ("lend", Verb::Lend, "lend 100%"),
    ("borrow", Verb::Borrow, "borrow 20%"),
    ("repay", Verb::Borrow, "repay"),
    ("shelter", Verb::Shelter, "shelter 100%"),
];

impl Verb {
    pub(crate) fn is_swap(self) -> bool {
        self.only_trades() || self == Self::Shelter
    }

    /// Whether it only buys and sells its market's base token.
    pub(crate) fn only_trades(self) -> bool {
        matches!(self, Self::Target | Self::Buy | Self::Sell)
    }

    /// Whether it is passed over when there is a position in the pool, or when there is none.
    pub(crate) fn may_be_needless(self) -> bool {
        matches!(self, Self::Provide | Self::Rerange | Self::Collect | Self::Compound)
    }
}

/// Where a word first stands by itself, from `from` on.
fn find_word(text: &str, word: &str, from: usize) -> Option<Range<usize>> {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    let lower = text.to_ascii_lowercase();
    let mut places = lower.match_indices(word).map(|(at, _)| at..at + word.len());
    places.find(|place| {
        place.start >= from
            && !text[..place.start].ends_with(is_part)
            && !text[place.end..].starts_with(is_part)
    })
}

/// Its verb, its amount, and the ends of its range.
pub(super) fn read_action(
    entry: &Entry,
    scope: &mut Scope,
) -> Result<(Verb, Expr, Option<[Expr; 2]>), Diagnostic> {
    let length = entry.text.find(|next: char| !next.is_alphabetic()).unwrap_or(entry.text.len());
    let (word, word_place) = (entry.text[..length].to_lowercase(), entry.place_of(0..length));
    let Some((_, verb, example)) = VERBS.into_iter().find(|(known, ..)| *known == word) else {
        let help = text::suggest(&word, VERBS.map(|(word, ..)| word)).map_or(
            "write `target 60%`, `buy 100`, `sell 100`, `lend 100%` or `provide 50% between 1800 and 2200`"
                .into(),
            |verb| format!("did you mean `{verb}`?"),
        );
        return Err(word_place.says(format!("unknown action `{}`", Untrusted::excerpt(&word))).help(help));
    };
    let wrong = |complaint: &str| {
        word_place.says(format!("`{word}` {complaint}")).help(format!("write it like `{example}`"))
    };
    if verb == Verb::Shelter && !scope.has_refuge {
        return Err(word_place.says("`shelter` needs a refuge").hint("add a line like refuge = \"USDT\""));
    } else if scope.market.prefix.is_some() && !verb.only_trades() {
        return Err(word_place
            .says(format!("`{word}` works only in the first market"))
            .hint("remove this rule's `market`"));
    }
    let (mut amount, mut bounds) = (length..entry.text.len(), None);
    if matches!(verb, Verb::Provide | Verb::Rerange) {
        let between = find_word(&entry.text, "between", length);
        let (between, and) = between
            .and_then(|between| Some((between.clone(), find_word(&entry.text, "and", between.end)?)))
            .ok_or_else(|| wrong("needs the two ends of a range"))?;
        let [low, high] = [between.end..and.start, and.end..amount.end]
            .map(|end| expression_in(entry, end, scope, Typed::number));
        let (low, high) = (low?, high?);
        let is_fixed_share = |end: &Expr| matches!(end, Expr::Percent(_));
        if is_fixed_share(&low) || is_fixed_share(&high) {
            return Err(wrong("takes prices, so a share of one is written `price * 95%`"));
        } else if low
            .constant()
            .is_some_and(|low| low <= 0.0 || high.constant().is_some_and(|high| high <= low))
        {
            return Err(wrong("needs a lower price above zero, and then a higher one"));
        }
        (amount.end, bounds) = (between.start, Some([low, high]));
    }
    let takes_amount = example.split(' ').nth(1).is_some_and(|next| next != "between");
    match (takes_amount, entry.text[amount.clone()].trim().is_empty()) {
        (true, true) => Err(wrong("needs an amount")),
        (false, false) => Err(wrong("takes no amount")),
        (false, true) => Ok((verb, Expr::Percent(0.0), bounds)),
        (true, false) => Ok((verb, read_amount(entry, amount, (&word, verb), scope)?, bounds)),
    }
}

fn read_amount(
    entry: &Entry,
    part: Range<usize>,
    (word, verb): (&str, Verb),
    scope: &mut Scope,
) -> Result<Expr, Diagnostic> {
    let (size, place) = (expression_in(entry, part.clone(), scope, Typed::number)?, entry.place_of(part));
    let (is_share, what) = (
        !matches!(verb, Verb::Buy | Verb::Sell),
        match verb {
            Verb::Target => "a target is a share of equity".into(),
            _ => format!("`{word}` takes a share"),
        },
    );
    match (&size, size.constant()) {
        (Expr::Number(_), Some(share)) if is_share && share > 1.0 && share <= 100.0 => Err(place
            .says(format!("{what}, and {share} is {}", format::setting(share)))
            .help(format!("did you mean `{share}%`?"))),
        (_, Some(share)) if verb == Verb::Target && !(0.0..=1.0).contains(&share) => {
            Err(place.says("a target must be from 0% to 100%: it neither borrows nor sells short"))
        }
        (_, Some(share)) if is_share && !(0.0..=1.0).contains(&share) => {
            Err(place.says(format!("{what} from 0% to 100%")))
        }
        (&Expr::Percent(share), _) if !is_share => Err(place
            .says(format!("`{word}` takes an amount of the quote token, not a percentage"))
            .help(format!(
                "to hold a share of equity, write `target {}`",
                format::setting(if verb == Verb::Buy { share } else { 1.0 - share })
            ))),
        (_, Some(amount)) if (!is_share || verb == Verb::Provide) && amount <= 0.0 => {
            Err(place.says("the amount must be above zero"))
        }
        _ => Ok(size),
    }
}

/// Reads part of an entry's text as an expression of the type that `expect` takes.
pub(super) fn expression_in<T>(
    entry: &Entry,
    part: std::ops::Range<usize>,
    scope: &mut Scope,
    expect: fn(Typed, std::ops::Range<usize>) -> Result<T, expr::Mistake>,
) -> Result<T, Diagnostic> {
    let (offset, text) = (part.start, &entry.text[part]);
    let whole = text.len() - text.trim_start().len()..text.len();
    expr::parse(text, scope)
        .and_then(|typed| expect(typed, whole))
        .map_err(|mistake| entry.locate(mistake, offset))
}
