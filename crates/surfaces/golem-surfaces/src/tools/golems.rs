//! Tools that read a Golem's folder.

use golem_context::Permission::{Data, Lp, Memory, Safety, SelfImprovement};
use golem_core::Timestamp;
use golem_evm::{Clock, SystemClock};
use golem_grimoire::{Entry, EntryId, Index, Query};
use golem_runtime::{Audit, Records, Status};
use golem_setup::read_status;
use golem_tools::{Nothing, Progress, Tool, ToolError, ToolErrorKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::local::{GolemArgs, LocalTools, failed, limit};

const MAX_GOLEMS: usize = 200;

pub(super) fn tools(local: &LocalTools) -> Vec<Tool> {
    vec![
        local.tool("golem_list", Data, "The Golems that have been run on this machine.", list),
        local.tool(
            "golem_status",
            Data,
            "A Golem's equity beside holding, its costs, vitality and alerts.",
            status,
        ),
        local.tool("golem_trades", Data, "A Golem's latest fills, each with the rule that sent it.", trades),
        local.tool(
            "golem_positions",
            Lp,
            "What a Golem's liquidity and loans have earned and lost.",
            positions,
        ),
        local.tool(
            "golem_forecasts",
            Data,
            "How well a Golem's 90% intervals have held, against a naive baseline.",
            forecasts,
        ),
        local.tool(
            "golem_rules",
            SelfImprovement,
            "The evidence that each of a Golem's rules beats doing nothing.",
            rules,
        ),
        local.tool(
            "golem_playbook",
            SelfImprovement,
            "What a Golem's dreams have proved on later data, and the threats that they rehearsed.",
            playbook,
        ),
        local.tool("golem_lineage", Memory, "The lives of a Golem's line, and the last testament.", lineage),
        local.tool(
            "golem_audit",
            Safety,
            "Make a Golem's decisions again from its journal, and check that they match.",
            audit,
        ),
        local.tool("memory_search", Memory, "Search a Golem's episodes and lessons by words.", search),
        local.tool(
            "memory_entry",
            Memory,
            "One memory, with those that it rests on and those that rest on it.",
            entry,
        ),
    ]
}

impl LocalTools {
    fn status(&self, which: &GolemArgs) -> Result<Status, ToolError> {
        Status::read(&self.golem(which)?).map_err(failed)
    }

    fn records(&self, which: &GolemArgs) -> Result<Records, ToolError> {
        Records::read(&self.golem(which)?).map_err(failed)
    }
}

#[derive(Serialize, JsonSchema)]
struct GolemSummary {
    folder: String,
    title: String,
    alive: bool,
    running: bool,
    /// Whether it trades real tokens.
    live: bool,
    /// Whether it has a position that no stop can sell now.
    unguarded: bool,
    /// The gravest thing that needs its owner, with the command to type, or that nothing does.
    verdict: String,
}

impl GolemSummary {
    fn new(folder: &std::path::Path, status: &Status) -> Self {
        Self {
            folder: folder.to_string_lossy().into(),
            title: status.title.to_string(),
            alive: status.golem.is_some(),
            running: status.running,
            live: status.live.is_some(),
            unguarded: status.assessment.is_unguarded,
            verdict: status.assessment.verdict.clone(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Golems {
    golems: Vec<GolemSummary>,
    /// Folders that could not be read.
    unreadable: Vec<String>,
}

fn list(local: &LocalTools, _: Nothing, _: Progress<'_>) -> Result<Golems, ToolError> {
    let mut all = Golems { golems: Vec::new(), unreadable: Vec::new() };
    for folder in (local.fleet)().iter().take(MAX_GOLEMS) {
        match Status::read(folder) {
            Ok(status) => all.golems.push(GolemSummary::new(folder, &status)),
            Err(_) => all.unreadable.push(folder.to_string_lossy().into()),
        }
    }
    Ok(all)
}

#[derive(Serialize, JsonSchema)]
struct GolemStatus {
    #[serde(flatten)]
    brief: GolemSummary,
    time: String,
    market: String,
    cash: String,
    held: String,
    /// The latest price, and when that was read from the chain.
    price: Option<String>,
    priced_at: Option<String>,
    /// At that price, and net of every cost.
    equity: String,
    hold_equity: String,
    costs: String,
    /// Its prices, open orders, exits, limits and warm-up, in words.
    protection: Vec<String>,
    /// All that needs its owner, the gravest first.
    concerns: Vec<String>,
    alerts: Vec<String>,
    /// Its vitality, phase, mood and the rest. Null if it is dead.
    signals: Value,
}

fn status(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<GolemStatus, ToolError> {
    let status = read_status(&local.golem(&which)?).map_err(failed)?;
    let prices = status.outlook.describe_prices(SystemClock.now()).map(|prices| ("Price", prices));
    let protection = prices.into_iter().chain(status.outlook.facts());
    let (summary, brief) = (&status.present, GolemSummary::new(&local.golem(&which)?, &status));
    let [cash, held, equity, hold_equity, costs] =
        [status.cash, status.held, summary.final_equity, summary.hold_equity, summary.costs.total()]
            .map(|amount| amount.to_string());
    Ok(GolemStatus {
        brief,
        time: status.time.to_string(),
        market: summary.market.clone(),
        cash,
        held,
        price: status.price.map(|price| price.to_string()),
        priced_at: status.outlook.priced_at.map(|time| time.to_string()),
        protection: protection.map(|(label, words)| format!("{label}: {words}")).collect(),
        concerns: status.assessment.concerns.iter().map(|concern| concern.text.clone()).collect(),
        equity,
        hold_equity,
        costs,
        signals: json!(status.golem),
        alerts: status.alerts,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    #[serde(flatten)]
    which: GolemArgs,
    /// 20 by default, and at most 200.
    limit: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
struct Trade {
    time: String,
    side: String,
    quantity: String,
    price: String,
    fee: String,
    rule: String,
    asset: String,
}

#[derive(Serialize, JsonSchema)]
struct Trades {
    count: u64,
    /// The newest first.
    latest: Vec<Trade>,
}

fn trades(local: &LocalTools, page: Page, _: Progress<'_>) -> Result<Trades, ToolError> {
    let records = local.records(&page.which)?;
    let latest = records.trades.iter().rev().take(limit(page.limit)).map(|trade| {
        let [time, side, quantity, price, fee, _, asset] = trade.cells();
        Trade { time, side, quantity, price, fee, rule: trade.rule.to_string(), asset }
    });
    Ok(Trades { count: records.status.summary.trades, latest: latest.collect() })
}

#[derive(Serialize, JsonSchema)]
struct Positions {
    /// Fees, impermanent loss, costs and the open range. Null if it has provided none.
    liquidity: Value,
    /// Interest, debt and health. Null if it has neither lent nor borrowed.
    lending: Value,
}

fn positions(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<Positions, ToolError> {
    local.status(&which).map(|Status { summary, .. }| Positions {
        liquidity: json!(summary.liquidity),
        lending: json!(summary.lending),
    })
}

#[derive(Serialize, JsonSchema)]
struct Forecasts {
    /// By category. A score_ratio under 1 is skill.
    forecasts: Value,
}

fn forecasts(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<Forecasts, ToolError> {
    local.status(&which).map(|status| Forecasts { forecasts: json!(status.summary.forecasts) })
}

#[derive(Serialize, JsonSchema)]
struct Rules {
    /// An edge is proved when a rule's evidence reaches its threshold.
    rules: Value,
}

fn rules(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<Rules, ToolError> {
    local.status(&which).map(|status| Rules { rules: json!(status.summary.rules) })
}

#[derive(Serialize, JsonSchema)]
struct Playbook {
    dreams: u64,
    /// In Markdown.
    playbook: String,
    /// What each would cost.
    threats: Value,
}

fn playbook(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<Playbook, ToolError> {
    let mind = local
        .status(&which)?
        .summary
        .mind
        .ok_or_else(|| ToolErrorKind::NotFound.because("that Golem runs its rules alone"))?;
    Ok(Playbook { dreams: mind.dreams, playbook: mind.playbook.to_markdown(), threats: json!(mind.threats) })
}

#[derive(Serialize, JsonSchema)]
struct Lineage {
    /// When each was born and died, and of what.
    lives: Value,
    /// In Markdown.
    testament: Option<String>,
}

fn lineage(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<Lineage, ToolError> {
    local.records(&which).map(|mut records| Lineage {
        lives: json!(records.status.summary.lives),
        testament: records.testaments.pop_back(),
    })
}

#[derive(Serialize, JsonSchema)]
struct Audited {
    inputs: u64,
    decision_hash: String,
}

fn audit(local: &LocalTools, which: GolemArgs, _: Progress<'_>) -> Result<Audited, ToolError> {
    Audit::run(&local.golem(&which)?)
        .map(|audit| Audited { inputs: audit.inputs, decision_hash: audit.summary.decision_hash })
        .map_err(failed)
}

#[derive(Serialize, JsonSchema)]
struct MemoryEntry {
    id: u64,
    kind: String,
    time: String,
    text: String,
    confidence: f32,
}

impl From<&Entry> for MemoryEntry {
    fn from(entry: &Entry) -> Self {
        Self {
            id: entry.id.0,
            kind: entry.kind.to_string(),
            time: entry.at.to_string(),
            text: entry.text.to_string(),
            confidence: entry.confidence,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    #[serde(flatten)]
    page: Page,
    /// With none, the most important and recent are given.
    #[serde(default)]
    query: String,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    searched: usize,
    found: Vec<MemoryEntry>,
}

fn search(
    local: &LocalTools,
    Search { page, query: words }: Search,
    _: Progress<'_>,
) -> Result<Found, ToolError> {
    let (entries, mut query) =
        (local.records(&page.which)?.grimoire.entries, Query::at(Timestamp::from_unix(i64::MAX)));
    query.words = &words;
    Ok(Found {
        searched: entries.len(),
        found: Index::new(&entries)
            .search(&query, limit(page.limit))
            .iter()
            .map(|hit| hit.entry.into())
            .collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Numbered {
    #[serde(flatten)]
    which: GolemArgs,
    id: u64,
}

#[derive(Serialize, JsonSchema)]
struct Linked {
    entry: MemoryEntry,
    cites: Vec<MemoryEntry>,
    cited_by: Vec<MemoryEntry>,
}

fn entry(local: &LocalTools, Numbered { which, id }: Numbered, _: Progress<'_>) -> Result<Linked, ToolError> {
    let entries = local.records(&which)?.grimoire.entries;
    let entry = entries
        .iter()
        .find(|entry| entry.id == EntryId(id))
        .ok_or_else(|| ToolErrorKind::NotFound.because(format!("it has no memory {id}")))?;
    let cites = |from: &Entry, to: &Entry| from.links.iter().any(|link| link.to == to.id);
    Ok(Linked {
        entry: entry.into(),
        cites: entries.iter().filter(|other| cites(entry, other)).map(MemoryEntry::from).collect(),
        cited_by: entries.iter().filter(|other| cites(other, entry)).map(MemoryEntry::from).collect(),
    })
}
