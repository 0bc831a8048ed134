//! Picks one market from several, by the symbols of a table or the names of files and sheets.

use golem_core::Untrusted;

use super::options::ReadOptions;
use crate::error::ParseError;

const DOLLARS: [&str; 9] = ["USD", "USDT", "USDC", "USDBC", "BUSD", "FDUSD", "TUSD", "USDS", "DAI"];
const OTHER_QUOTES: [&str; 11] =
    ["EUR", "EURC", "GBP", "JPY", "KRW", "TRY", "BRL", "BTC", "XBT", "ETH", "BNB"];
/// Tokens that are known well enough to say that a file is theirs, with their other names.
const KNOWN: [&[&str]; 6] = [
    &["BTC", "WBTC", "CBBTC", "XBT", "BITCOIN"],
    &["ETH", "WETH", "ETHEREUM"],
    &["SOL", "SOLANA"],
    &["BNB"],
    &["XRP"],
    &["DOGE", "DOGECOIN"],
];
/// How many symbols a message lists.
const LISTED: usize = 8;

/// What a series was picked from, and what there is to say about it.
#[derive(Clone, Debug, Default)]
pub(super) struct Selection {
    pub(super) is_of_several: bool,
    pub(super) notes: Vec<String>,
}

fn words(label: &str) -> Vec<String> {
    let words = label.split(|mark: char| !mark.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_uppercase).collect()
}

/// Whether the word is the symbol of something that prices are counted in.
pub(super) fn is_quote(word: &str) -> bool {
    is_dollar(word) || OTHER_QUOTES.contains(&word)
}

pub(super) fn is_dollar(word: &str) -> bool {
    DOLLARS.contains(&word)
}

/// If the label is of a market in this base token, its quote token, which is empty if it names none.
fn quote_of<'a>(label: &'a [String], base: &str, wanted: Option<&str>) -> Option<&'a str> {
    let is_quote = |word: &str| is_quote(word) || Some(word) == wanted;
    label.iter().enumerate().find_map(|(at, word)| match (word.strip_prefix(base)?, label.get(at + 1)) {
        ("", Some(next)) if is_quote(next) => Some(next.as_str()),
        // After another ticker, as in `SOL/ETH`, it is the quote token.
        ("", _) if at > 0 && label[at - 1].len() <= 4 && label[at - 1].chars().all(char::is_alphabetic) => {
            None
        }
        (rest, _) => (rest.is_empty() || is_quote(rest)).then_some(rest),
    })
}

/// How far a label is from what is wanted, with 0 for the very same. `None` is another market.
fn distance(label: &str, wanted: &[String]) -> Option<usize> {
    let label = words(label);
    if label.concat() == wanted.concat() {
        return Some(0);
    }
    let (base, quote) = match wanted {
        [base] => (base.as_str(), None),
        [base, quote] => (base.as_str(), Some(quote.as_str())),
        _ => return None,
    };
    let other_names = KNOWN.into_iter().find(|names| names.contains(&base)).unwrap_or_default();
    let by_name = |name: &str| match (quote_of(&label, name, quote)?, quote) {
        (found, Some(quote)) if found == quote => Some(1),
        ("", _) => Some(if label.len() == 1 { 2 } else { 4 }),
        (found, _) if is_dollar(found) && quote.is_none_or(is_dollar) => Some(3),
        (_, None) => Some(5),
        (_, Some(_)) => None,
    };
    by_name(base).or_else(|| other_names.iter().filter_map(|name| by_name(name)).min().map(|far| far + 5))
}

pub(super) fn wanted(options: &ReadOptions) -> Option<String> {
    options.symbol.clone().or(options.market.map(|market| market.to_string()))
}

/// The places of the labels that fit best.
pub(super) fn best(labels: &[&str], options: &ReadOptions) -> Vec<usize> {
    let Some(wanted) = wanted(options).map(|wanted| words(&wanted)) else { return Vec::new() };
    let distances = Vec::from_iter(labels.iter().map(|label| distance(label, &wanted)));
    let least = distances.iter().flatten().min().copied();
    (0..labels.len()).filter(|&at| least.is_some() && distances[at] == least).collect()
}

pub(super) fn list<'a>(labels: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = labels.len().saturating_sub(LISTED);
    let shown = Vec::from_iter(labels.take(LISTED).map(|label| Untrusted::cut(label, 40).to_string()));
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// A warning, if the label is of a well-known token that is not the one wanted.
pub(super) fn mismatch(label: &str, options: &ReadOptions) -> Option<String> {
    let market = options.market.filter(|_| options.symbol.is_none())?;
    let is_named = |name: &&str| distance(label, &[name.to_string()]).is_some();
    let named = KNOWN.into_iter().map(|names| names[0]).find(is_named)?;
    (!is_named(&market.base.symbol()) && !market.base.symbol().ends_with(named))
        .then(|| format!("it looks like prices of {named}, and the market is {market}"))
}

/// Whether the label is a vendor's own number or a unit, which `--symbol` cannot be checked against.
fn is_no_symbol(label: &str) -> bool {
    is_dollar(label) || !label.contains(char::is_alphabetic)
}

impl Selection {
    /// The place of the label that is wanted. `kind` is what they are, in the plural.
    pub(super) fn pick(
        &mut self,
        labels: &[&str],
        kind: &str,
        options: &ReadOptions,
    ) -> Result<usize, ParseError> {
        let all = list(labels.iter().copied());
        let message = match (&best(labels, options)[..], wanted(options)) {
            ([], _)
                if labels.len() == 1
                    && (options.symbol.is_none() || self.is_of_several || is_no_symbol(labels[0])) =>
            {
                self.notes.extend(mismatch(labels[0], options));
                return Ok(0);
            }
            (&[only], _) => {
                self.is_of_several |= labels.len() > 1;
                if labels.len() > 1 && !options.is_further_market {
                    let (label, count) = (Untrusted::excerpt(labels[only]), labels.len());
                    self.notes.push(format!("{label} was taken from {count} {kind}; --symbol picks another"));
                }
                return Ok(only);
            }
            (_, None) => format!("holds more than one market, in the {kind} {all}"),
            ([], Some(wanted)) => format!("has no {} among its {kind}: {all}", Untrusted::excerpt(&wanted)),
            (tied, Some(wanted)) => {
                let tied = list(tied.iter().map(|&at| labels[at]));
                format!("more than one of its {kind} could be {}: {tied}", Untrusted::excerpt(&wanted))
            }
        };
        Err(ParseError::new(message).help(if options.is_further_market {
            "give that market's own file with --also TOKEN=FILE"
        } else {
            "name the one to read with --symbol"
        }))
    }
}
