//! Tools that read a file of prices.

use golem_context::Permission::{Data, Intelligence};
use golem_core::Span;
use golem_market_data::{Bar, DATA_EXTENSIONS, ReadOptions, Series};
use golem_ta::{Diagram, Indicator, IndicatorKind};
use golem_tools::{Progress, Tool, ToolError};
use golem_watch::{Outlook, WatchView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::local::{LocalTools, invalid, limit};
use super::watching::{Anomalies, Forecast};

/// A forecast learns from this many of the latest bars.
const TRAINING_BARS: usize = 5_000;

pub(super) fn tools(local: &LocalTools) -> Vec<Tool> {
    vec![
        local.tool("data_check", Data, "How a file of prices is read, and what is missing from it.", check),
        local.tool(
            "price_indicators",
            Data,
            "The indicators that a rule can use, at the end of a file of prices.",
            indicators,
        ),
        local.tool(
            "price_forecast",
            Data,
            "A calibrated 90% interval for the price after a file's last, with its record and the regime.",
            forecast,
        ),
        local.tool(
            "price_topology",
            Intelligence,
            "The persistence diagram and Betti curves of a file's latest returns.",
            topology,
        ),
        local.tool(
            "logs_triage",
            Intelligence,
            "The most surprising events in a file of a pool's undecoded logs.",
            triage,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Prices {
    /// A file of candles, or of a pool's history.
    data: String,
}

impl Prices {
    pub(super) fn read(&self, local: &LocalTools, options: ReadOptions) -> Result<Series, ToolError> {
        Series::read(&local.file(&self.data, &DATA_EXTENSIONS)?, options).map_err(invalid)
    }
}

fn last(series: &Series, most: usize) -> &[Bar] {
    &series.bars()[series.bars().len().saturating_sub(most)..]
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    rows: usize,
    start: String,
    end: String,
    interval_seconds: i64,
    gaps: usize,
    last_close: String,
    simulated: bool,
    notes: Vec<String>,
}

fn check(local: &LocalTools, prices: Prices, _: Progress<'_>) -> Result<Checked, ToolError> {
    let series = prices.read(local, ReadOptions::default())?;
    let (first, last) = (series.bars()[0], last(&series, 1)[0]);
    Ok(Checked {
        rows: series.bars().len(),
        start: first.time.to_string(),
        end: last.time.to_string(),
        interval_seconds: series.interval().seconds(),
        gaps: series.gaps().count(),
        last_close: last.close.to_string(),
        simulated: series.is_simulated(),
        notes: series.notes().into(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Over {
    #[serde(flatten)]
    prices: Prices,
    /// A length of time, such as 24h.
    span: String,
}

impl Over {
    /// The prices, and how many bars the span is.
    fn read(&self, local: &LocalTools, most: usize) -> Result<(Series, usize), ToolError> {
        let span: Span = self.span.parse().map_err(|error| invalid(format!("span {error}")))?;
        let series = self.prices.read(local, ReadOptions::default())?;
        let (bars, most) = (span.over(series.interval()).round() as usize, most.min(series.bars().len() - 1));
        match (1..=most).contains(&bars) {
            true => Ok((series, bars)),
            false => Err(invalid(format!("span must be from 1 to {most} bars of {}", series.interval()))),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Indicators {
    sma: Option<f64>,
    ema: Option<f64>,
    rsi: Option<f64>,
    ret: Option<f64>,
    highest: Option<f64>,
    lowest: Option<f64>,
    /// Yearly.
    volatility: Option<f64>,
}

fn indicators(local: &LocalTools, over: Over, _: Progress<'_>) -> Result<Indicators, ToolError> {
    use IndicatorKind::{Deviation, Ema, Highest, Lowest, Return, Rsi, Sma};
    let (series, bars) = over.read(local, usize::MAX)?;
    let [sma, ema, rsi, ret, highest, lowest, deviation] =
        [Sma, Ema, Rsi, Return, Highest, Lowest, Deviation].map(|kind| {
            let mut indicator = Indicator::new(kind, bars);
            let closes =
                series.bars().iter().map(|bar| (bar.close.to_f64(), bar.time.in_bars(series.interval())));
            closes.fold(None, |_, (close, at)| indicator.push_at(close, at))
        });
    Ok(Indicators {
        sma,
        ema,
        rsi,
        ret,
        highest,
        lowest,
        volatility: deviation.map(|each| each * Span::YEAR.over(series.interval()).sqrt()),
    })
}

#[derive(Serialize, JsonSchema)]
struct Outcome {
    last_close: String,
    regime: &'static str,
    forecasts: Vec<Forecast>,
}

fn forecast(local: &LocalTools, over: Over, progress: Progress<'_>) -> Result<Outcome, ToolError> {
    let (series, ahead) = over.read(local, TRAINING_BARS / 10)?;
    let (bars, mut outlook) = (last(&series, TRAINING_BARS), Outlook::new(series.interval(), ahead));
    for (page, done) in bars.chunks(500).zip(1..) {
        page.iter().for_each(|bar| outlook.push(*bar, 0.0));
        progress(f64::from(done) / bars.len().div_ceil(500) as f64);
    }
    // Candles hold no events to triage.
    let forecasts = outlook
        .forecasts()
        .iter()
        .filter(|forecast| !forecast.signal.is("triage"))
        .map(Forecast::from)
        .collect();
    Ok(Outcome { last_close: last(&series, 1)[0].close.to_string(), regime: outlook.regime(), forecasts })
}

#[derive(Serialize, JsonSchema)]
struct Shape {
    /// The distances at which clusters join. The points are runs of three log returns.
    merges: Vec<f64>,
    /// The distances at which each loop closes and is filled.
    loops: Vec<[f64; 2]>,
    /// Distances, with how many clusters and loops there are at each.
    betti_curve: Vec<(f64, [usize; 2])>,
}

fn topology(local: &LocalTools, over: Over, _: Progress<'_>) -> Result<Shape, ToolError> {
    let (series, bars) = over.read(local, Diagram::MAX_POINTS)?;
    let returns =
        last(&series, bars + 1).windows(2).map(|pair| (pair[1].close.to_f64() / pair[0].close.to_f64()).ln());
    let diagram = Diagram::of_series(&Vec::from_iter(returns));
    Ok(Shape { betti_curve: diagram.betti_curve(20), merges: diagram.merges, loops: diagram.loops })
}

#[derive(Deserialize, JsonSchema)]
struct Logs {
    logs: String,
    /// 20 by default, and at most 200.
    limit: Option<u8>,
}

fn triage(local: &LocalTools, asked: Logs, _: Progress<'_>) -> Result<Anomalies, ToolError> {
    let logs = golem_watch::read_logs(&local.file(&asked.logs, &DATA_EXTENSIONS)?, ReadOptions::default())
        .map_err(invalid)?;
    Ok(Anomalies::of(&WatchView::of_logs(&logs, limit(asked.limit), false), usize::MAX))
}
