//! Which series go into which pane of the zoomable chart.

use golem_facts::Outline;
use serde::Serialize;

use super::packing::Packed;
use super::reasons::{is_share, market_of};
use super::timeline::{Series, Timeline, function_of};

/// The functions whose values are prices, and so are drawn on the candles.
const PRICES: [&str; 6] = ["sma", "ema", "highest", "lowest", "forecast_low", "forecast_high"];
/// The style sheet's colours for indicators, which each pane takes in turn.
const TINTS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

/// The `Pane` of `page/run.js`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pane {
    title: String,
    market: Option<usize>,
    size: &'static str,
    is_percent: bool,
    levels: Vec<f64>,
    candles: Vec<Packed>,
    volume: Option<Packed>,
    range: Vec<Packed>,
    lines: Vec<Line>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    name: String,
    tint: &'static str,
    is_filled: bool,
    values: Packed,
}

impl Pane {
    fn minor(title: &str, is_percent: bool, levels: &[f64]) -> Self {
        Self {
            title: title.into(),
            market: None,
            size: "minor",
            is_percent,
            levels: levels.to_vec(),
            candles: Vec::new(),
            volume: None,
            range: Vec::new(),
            lines: Vec::new(),
        }
    }

    /// The pane for an indicator that is no price, given its name without its market.
    fn for_indicator(name: &str) -> Self {
        let (title, levels): (_, &[f64]) = match function_of(name) {
            "rsi" => ("RSI", &[30.0, 70.0]),
            "ret" => ("Return", &[0.0]),
            "volatility" | "forecast_volatility" => ("Volatility", &[]),
            "provided" | "lent" | "debt" | "sheltered" => ("Share of equity", &[0.0]),
            "fees_owed" => ("Uncollected fees", &[0.0]),
            "peg" => ("Peg", &[1.0]),
            other => (other, &[]),
        };
        Self::minor(title, is_share(name), levels)
    }

    fn add_line(&mut self, name: &str, tint: &'static str, values: Option<&[f64]>) {
        let Some(values) = values else { return };
        let is_filled = self.is_percent && tint == "own";
        let values = Packed::fitted(values, self.size != "minor");
        self.lines.push(Line { name: name.into(), tint, is_filled, values });
    }
}

/// The panes of the whole account, and then those of each market. `holding` names what it is compared with.
pub(super) fn panes(timeline: &Timeline, outline: &Outline, holding: &str) -> Vec<Pane> {
    let title = format!("Equity in {}", outline.market().quote);
    let mut equity = Pane { size: "equity", ..Pane::minor(&title, false, &[outline.capital.to_f64()]) };
    equity.add_line(holding, "hold", timeline.values(Series::HoldEquity));
    equity.add_line("This strategy", "own", timeline.values(Series::Equity));
    let mut drawdown = Pane::minor("Drawdown", true, &[0.0]);
    drawdown.add_line(holding, "hold", timeline.values(Series::HoldDrawdown));
    drawdown.add_line("This strategy", "own", timeline.values(Series::Drawdown));
    let mut invested = Pane::minor("Invested", true, &[0.0]);
    invested.add_line("Share of equity", "own", timeline.values(Series::Invested));
    let mut health = Pane::minor("The loan's health", false, &[1.0]);
    health.add_line("health", "life", timeline.values(Series::Health));

    let account = [equity, drawdown, invested, health].into_iter().filter(|pane| !pane.lines.is_empty());
    let markets = (0..outline.instruments.len()).flat_map(|market| market_panes(timeline, outline, market));
    account.chain(markets).collect()
}

fn market_panes(timeline: &Timeline, outline: &Outline, market: usize) -> Vec<Pane> {
    let prices = |series: &[fn(usize) -> Series]| {
        let known = series.iter().filter_map(|of| timeline.values(of(market)));
        known.map(|values| Packed::fitted(values, true)).collect()
    };
    let mut panes = vec![Pane {
        size: "price",
        candles: prices(&[Series::Open, Series::High, Series::Low, Series::Close]),
        volume: timeline
            .values(Series::Volume)
            .filter(|_| market == 0)
            .map(|values| Packed::fitted(values, false)),
        range: prices(&[Series::RangeLow, Series::RangeHigh]),
        ..Pane::minor(&outline.instruments[market].market.to_string(), false, &[])
    }];
    for (line, indicator) in timeline.indicators.iter().enumerate() {
        let ((about, name), values) =
            (market_of(&indicator.name, outline), timeline.values(Series::Indicator(line)));
        if about != market || values.is_none() {
            continue;
        }
        let place = if PRICES.contains(&function_of(name)) {
            0
        } else {
            let wanted = Pane::for_indicator(name);
            panes.iter().position(|pane| pane.title == wanted.title).unwrap_or_else(|| {
                panes.push(wanted);
                panes.len() - 1
            })
        };
        let label = if indicator.is_tuned { format!("{name}, then as tuned") } else { name.into() };
        let tint = TINTS[panes[place].lines.len() % TINTS.len()];
        panes[place].add_line(&label, tint, values);
    }
    panes.into_iter().map(|pane| Pane { market: Some(market), ..pane }).collect()
}
