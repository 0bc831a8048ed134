//! Reading what a clade and Lethe know.

use std::path::PathBuf;

use bardo_client::RelayClient;
use bardo_console::screen::{Screen, facts};
use bardo_styx_api::{FieldTrail, SearchHit, SearchRequest, SearchResults, SharedSkill, TrackRecord};
use console::style;
use golem_core::format::{grouped, number};
use golem_runtime::Mailbox;

use crate::args::PayArgs;
use crate::output::table_or;

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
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

pub(super) fn describe_record(record: &TrackRecord) -> String {
    match record {
        TrackRecord::Lesson { outcomes, standard_errors, .. } => {
            format!("{} outcomes, {standard_errors:.1} standard errors", grouped(*outcomes as f64, 0))
        }
        TrackRecord::Skill { paid, failed } => format!("paid {paid:.0} times of {:.0}", paid + failed),
    }
}

fn hit_line(hit: &SearchHit) -> (String, String) {
    let id = hit.id.map_or(String::new(), |id| format!(" {id}"));
    let author = hit.golem.as_ref().map_or(String::new(), |golem| format!("{golem}, "));
    let about = style(format!("{}, {author}{}, {}", hit.kind, hit.market, hit.at)).dim();
    (format!("{}{id}", hit.layer.name()), format!("{}\n{about}", hit.text))
}

impl SearchArgs {
    pub(super) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let relay = self.pay.remote.relay()?;
        let words = self.words.join(" ");
        let situation = self.like.as_deref().map(Mailbox::open).transpose()?.map(|golem| golem.situation);
        if let Some(word) = relay.absent_word(&words)? {
            return screen.show(&SearchResults::default(), || {
                format!("No entry has the word `{word}`, so no search was paid for.")
            });
        }
        let search = SearchRequest { words, situation, kind: self.kind, limit: Some(self.limit as usize) };
        let found = self.pay.with_payer(|payer| relay.search(&search, payer))?;
        screen.show(&found, || {
            if found.hits.is_empty() {
                "Nothing was found.".into()
            } else {
                facts(found.hits.iter().map(hit_line))
            }
        })
    }
}

pub(super) fn field(relay: &RelayClient, screen: Screen) -> anyhow::Result<()> {
    let field = relay.field()?;
    let row = |trail: &FieldTrail| {
        vec![trail.market.to_string(), trail.sort.to_string(), trail.text.to_string(), number(trail.strength)]
    };
    let header = ["Market", "Sort", "Trail", "Strength"];
    screen.show(&field, || table_or(3, &header, field.trails.iter().map(row), "The field is empty."))
}

pub(super) fn skills(relay: &RelayClient, screen: Screen) -> anyhow::Result<()> {
    let library = relay.skills()?;
    let line = |skill: &SharedSkill| {
        let record = describe_record(&TrackRecord::Skill { paid: skill.paid, failed: skill.failed });
        let authors = Vec::from_iter(skill.golems.iter().map(ToString::to_string)).join(", ");
        let about = style(format!("{}, {record}; from {authors}", skill.market)).dim();
        (skill.id, format!("{}\n{about}", skill.text))
    };
    let none = "Your clade has no skills yet. A Golem makes one when its model's advice pays.";
    screen.show(&library, || {
        if library.skills.is_empty() { none.into() } else { facts(library.skills.iter().map(line)) }
    })
}
