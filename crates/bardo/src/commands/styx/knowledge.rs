//! Reading what a clade and Lethe know.

use std::path::PathBuf;

use console::style;
use golem_coordination::Bloom;
use golem_core::format::{grouped, number};
use golem_runtime::Mailbox;
use serde_json::{Value, json};

use super::{items, rows};
use crate::paying::{Order, PayArgs};
use crate::relay::Relay;
use crate::remote::said;
use crate::screen::{Screen, facts};

#[derive(clap::Args)]
pub(crate) struct Search {
    /// Up to four words, all of which an entry must have
    #[arg(value_name = "WORDS")]
    words: Vec<String>,
    /// Prefer entries from times like those that this Golem is in
    #[arg(long, value_name = "DIR")]
    like: Option<PathBuf>,
    /// Only entries of this kind
    #[arg(long, value_name = "KIND", value_parser = ["memory", "lesson", "skill", "scent", "bloodstain"])]
    kind: Option<String>,
    /// The most to show
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=200))]
    limit: u64,
    #[command(flatten)]
    pay: PayArgs,
}

/// How reality has graded a lesson or a skill.
pub(super) fn record(record: &Value) -> String {
    let figure = |field: &str| record[field].as_f64().unwrap_or(0.0);
    match record["outcomes"].as_f64() {
        Some(outcomes) => {
            format!("{} outcomes, {:.1} standard errors", grouped(outcomes, 0), figure("standard_errors"))
        }
        None => format!("paid {:.0} times of {:.0}", figure("paid"), figure("paid") + figure("failed")),
    }
}

impl Search {
    pub(super) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (relay, words) = (self.pay.remote.relay()?, self.words.join(" "));
        let situation = self.like.as_deref().map(Mailbox::open).transpose()?.map(|golem| golem.situation);
        let is_priced = !words.is_empty() && relay.public("terms")?["search_price"] != "0";
        let bloom = is_priced.then(|| relay.get("bloom")).transpose()?;
        let bloom: Bloom = bloom
            .and_then(|mut answer| serde_json::from_value(answer["bloom"].take()).ok())
            .unwrap_or_default();
        if let Some(term) = Bloom::terms(&words).find(|term| !bloom.may_hold(term)) {
            return screen.show(&json!({ "hits": [] }), || {
                format!("No entry has the word `{term}`, so no search was paid for.")
            });
        }
        let body = json!({ "words": words, "situation": situation, "kind": self.kind, "limit": self.limit });
        let order = Order {
            remote: &relay.0,
            path: "/v1/styx/search",
            body,
            bearer: Some(relay.token()?),
            is_pending: |_| false,
        };
        let found = self.pay.pay(&order, "Searching Styx", Vec::new())?;
        let line = |hit: &Value| {
            let about = ["kind", "golem", "market", "at"]
                .map(|field| &hit[field])
                .into_iter()
                .filter(|part| !part.is_null())
                .map(said);
            let id = hit["id"].as_u64().map_or(String::new(), |id| format!(" {id}"));
            (
                said(&hit["layer"]) + &id,
                format!("{}\n{}", said(&hit["text"]), style(Vec::from_iter(about).join(", ")).dim()),
            )
        };
        screen.show(&found, || {
            Some(facts(items(&found["hits"]).map(line)))
                .filter(|hits| !hits.is_empty())
                .unwrap_or("Nothing was found.".into())
        })
    }
}

pub(super) fn field(relay: &Relay, screen: Screen) -> anyhow::Result<()> {
    let field = relay.get("field")?;
    let row = |trail: &Value| {
        vec![
            said(&trail["market"]),
            said(&trail["sort"]),
            said(&trail["text"]),
            number(trail["strength"].as_f64().unwrap_or(0.0)),
        ]
    };
    screen.show(&field, || {
        rows(
            3,
            &["Market", "Sort", "Trail", "Strength"],
            items(&field["trails"]).map(row),
            "The field is empty.",
        )
    })
}

pub(super) fn skills(relay: &Relay, screen: Screen) -> anyhow::Result<()> {
    let shelf = relay.get("skills")?;
    let line = |skill: &Value| {
        let about = format!(
            "{}, {}; from {}",
            said(&skill["market"]),
            record(skill),
            Vec::from_iter(items(&skill["golems"]).map(said)).join(", ")
        );
        (said(&skill["id"]), format!("{}\n{}", said(&skill["text"]), style(about).dim()))
    };
    let none = "Your clade has no skills yet. A Golem makes one when its model's advice pays.";
    screen.show(&shelf, || {
        Some(facts(items(&shelf["skills"]).map(line)))
            .filter(|skills| !skills.is_empty())
            .unwrap_or(none.into())
    })
}
