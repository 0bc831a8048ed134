//! The names that vendors give their columns.

use super::options::Field;
use super::symbol;

/// Names for the time that a bar opens, best first. CoinMarketCap's and Upbit's `timestamp` is the close.
pub(super) const OPEN_TIMES: &str = "timeopen opentime opentimestamp snappedat timeperiodstart periodstartunix \
    candledatetime unix unixtimestamp unixtime starttime startedat timestamp datetime date eventdate time gmttime \
    datum fecha data day start ts mts ticks t epoch zeit tarih tanggal дата 日期 时间 時間 日付 날짜";
/// Names for the time that it closes.
pub(super) const CLOSE_TIMES: &str = "closetime timeclose closetimestamp endtime timeperiodend periodend";
/// What pandas calls an index with no name. yfinance heads its dates `Price`.
pub(super) const UNNAMED: [&str; 5] = ["price", "", "unnamed0", "index", "indexlevel0"];
/// Names for the open, the high, the low and the close, best first.
pub(super) const PRICES: [&str; 4] = [
    "open opening o eröffn eröffnung apertura abertura ouv ouverture откр открытие 开盘 开盘价 開盤 開市 始値 시가",
    "high highest h hoch máximo máxima massimo plushaut макс максимум 高 最高 最高价 高値 고가",
    "low lowest l tief mínimo mínima minimo plusbas мин минимум 低 最低 最低价 安値 저가",
    "close closelast closing c price last trade zuletzt schluss schlusskurs último ultimo cierre dernier clôture \
     цена закрытие 收盘 收盘价 收盤 收市 終値 종가 adjclose",
];
/// Names for a column that says which market a row is of, best first.
pub(super) const SYMBOLS: &str = "symbol ticker pair tradingpair productid instid instrument market asset coin tic sym s code symbolid name";
const BASE_VOLUMES: &str = "volume vol v volumefrom basevolume volumebase basetokenvolume baseassetvolume \
    volumetraded candleacctradevolume volumen объём объем 成交量 交易量 出来高 거래량";
const QUOTE_VOLUMES: &str =
    "quotevolume volumequote quoteassetvolume volumeto volumecurrency turnover totalvolume";
/// The words that a wide table puts beside a symbol, as in `ETH_close`.
const WORDS: [(&str, Field); 6] = [
    ("open", Field::Price(0)),
    ("high", Field::Price(1)),
    ("low", Field::Price(2)),
    ("close", Field::CLOSE),
    ("volume", Field::Volume),
    ("price", Field::CLOSE),
];
/// Words that make such a column something else, as in `ETH_close_time`.
const OTHER_WORDS: &str = "time date adj adjusted change pct return prev previous interest quote taker";

/// A column's heading.
#[derive(Clone, Debug)]
pub(super) struct Label {
    pub(super) written: String,
    /// Without case, punctuation, numbering, units in brackets and the word "price": `Close Price (USD)` is `close`.
    pub(super) plain: String,
    /// The market that it is of, where the header has a level for that.
    pub(super) symbol: Option<String>,
}

fn letters(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

impl Label {
    pub(super) fn new(written: &str) -> Self {
        let written = written.trim();
        // pandas stores a heading of two levels as Python prints it.
        let levels = written.strip_prefix("('").and_then(|rest| rest.strip_suffix("')")?.split_once("', '"));
        if let Some((upper, lower)) = levels {
            return Self::of_levels(upper, lower);
        }
        let unnumbered = written.split_once(". ").filter(|(number, _)| number.starts_with(char::is_numeric));
        let name = unnumbered.map_or(written, |(_, name)| name);
        let name = letters(name.split(['(', '[']).next().unwrap_or_default());
        let mut name = name.as_str();
        for suffix in ["utc", "usd", "ms", "price"] {
            name = name.strip_suffix(suffix).filter(|rest| !rest.is_empty()).unwrap_or(name);
        }
        let plain = name.strip_prefix("price").filter(|rest| !rest.is_empty()).unwrap_or(name).to_owned();
        Self { written: written.into(), plain, symbol: None }
    }

    /// A heading of two levels, of which either may be the symbol.
    pub(super) fn of_levels(upper: &str, lower: &str) -> Self {
        let is_field = |level: &str| {
            let plain = letters(level);
            plain == "adjclose" || WORDS.iter().any(|(word, _)| *word == plain)
        };
        let is_lower = upper.is_empty() || (is_field(lower) && !is_field(upper));
        let (field, symbol) = if is_lower { (lower, upper) } else { (upper, lower) };
        let plain = letters(field);
        let written = format!("{upper} {lower}").trim().to_owned();
        Self { written, plain, symbol: Some(symbol.to_owned()).filter(|symbol| !symbol.is_empty()) }
    }

    pub(super) fn is_time(&self) -> bool {
        is_among(OPEN_TIMES, &self.plain)
            || is_among(CLOSE_TIMES, &self.plain)
            || ["date", "time", "timestamp"].iter().any(|ending| self.plain.ends_with(ending))
    }

    pub(super) fn is_close(&self) -> bool {
        is_among(PRICES[3], &self.plain)
    }

    /// Whether it heads a volume, and of which token.
    pub(super) fn volume(&self) -> Option<Field> {
        let name = letters(&self.written);
        let unit =
            name.strip_prefix("volume").or(name.strip_suffix("volume")).unwrap_or_default().to_uppercase();
        if is_among(QUOTE_VOLUMES, &name) || symbol::is_dollar(&unit) || unit == "EUR" {
            return Some(Field::QuoteVolume);
        }
        // `Volume ETH` names its token, and `Volume MA` is an indicator.
        let names_token = symbol::is_quote(&unit) || (unit.len() >= 3 && self.written.contains(&unit));
        let is_average = ["SMA", "EMA", "BUY", "SELL"].iter().any(|word| unit.starts_with(word));
        (is_among(BASE_VOLUMES, &self.plain) || (names_token && !is_average)).then_some(Field::Volume)
    }

    /// The symbol and the field of a wide table's heading.
    pub(super) fn split(&self) -> Option<(String, Field)> {
        if let Some(symbol) = &self.symbol {
            return WORDS
                .iter()
                .find(|(word, _)| *word == self.plain)
                .map(|&(_, field)| (symbol.clone(), field));
        }
        let lower = self.written.to_ascii_lowercase();
        let words = Vec::from_iter(lower.split(|mark: char| !mark.is_alphanumeric()));
        if words.iter().any(|word| is_among(OTHER_WORDS, word)) {
            return None;
        }
        // A word of its own goes first, so that `FLOW_close` is no low.
        let whole = WORDS.iter().find(|(word, _)| words.contains(word));
        let joined = || WORDS.iter().find(|(word, _)| *word != "low" && lower.ends_with(word));
        let &(word, field) =
            whole.or_else(joined).or(WORDS.get(2).filter(|_| self.written.ends_with("Low")))?;
        let is_first = words.first() == Some(&word);
        let at = if is_first { 0 } else { lower.rfind(word)? };
        let rest = format!("{}{}", &self.written[..at], &self.written[at + word.len()..]);
        let rest = rest.replace("price", "").replace("Price", "");
        let symbol = rest.trim_matches(|mark: char| !mark.is_alphanumeric());
        (!symbol.is_empty()).then(|| (symbol.to_uppercase(), field))
    }

    /// The offset in a heading such as `Time (UTC+8)`.
    pub(super) fn zone(&self) -> Option<String> {
        let unit = self.written.split(['(', ')', '[', ']']).nth(1)?.to_uppercase().replace(' ', "");
        ["UTC+", "UTC-", "GMT+", "GMT-"].iter().any(|start| unit.starts_with(start)).then_some(unit)
    }
}
