//! `bardo audit` and `bardo replay`

use bardo_console::screen::{Screen, facts, heading};
use golem_core::format::count;
use golem_runtime::{Anchoring, Audit, EpochAudit, Status};
use serde_json::json;

use crate::args::{ConfigArgs, FolderArg};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check that a journal is whole, leads to the trades on record, and is the one anchored on chain
    Verify {
        #[command(flatten)]
        folder: FolderArg,
        #[command(flatten)]
        config: ConfigArgs,
    },
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let Self::Verify { folder, config } = self;
        let mut anchoring = None;
        if Status::read(&folder.path)?.live.is_some() {
            anchoring = Some(Anchoring::verify(&folder.path, &config.load()?.connect(false)?.0)?);
        }
        let Audit { inputs, epochs, .. } = Audit::run(&folder.path)?;
        screen.show(&json!({ "inputs": inputs, "epochs": epochs, "anchoring": anchoring }), || {
            let mut lines = vec![(
                "Journal",
                format!("{}, which lead to the orders and fills on record", count(inputs, "input")),
            )];
            lines.extend(epochs.iter().map(epoch_line));
            match &anchoring {
                None => lines.push((
                    "Anchors",
                    "none, since it trades on paper; so this cannot show that it was never rewritten".into(),
                )),
                Some(found) => {
                    let (first, last) = (found.first_anchored.minute(), found.last_anchored.minute());
                    lines.push((
                        "Anchors",
                        format!("{} on chain, from {first} to {last} UTC, and each matches", found.anchors),
                    ));
                    lines.push((
                        "Not covered",
                        format!("{} since the last anchor", count(inputs - found.anchored_inputs, "input")),
                    ));
                    lines.extend((found.other_anchors > 0).then(|| {
                        (
                            "Note",
                            format!(
                                "its key has {} for other journals",
                                count(found.other_anchors as u64, "anchor")
                            ),
                        )
                    }));
                }
            }
            heading("The audit log is sound") + &facts(lines)
        })
    }
}

fn epoch_line(epoch: &EpochAudit) -> (&'static str, String) {
    let EpochAudit { engine, first_input, last_input, .. } = epoch;
    let check = match epoch.decided_again {
        true => "decided again, with the same result",
        false => "hashes and books checked, and not decided again",
    };
    let fills = count(epoch.fills, "fill");
    ("Decided by", format!("version {engine}: inputs {first_input} to {last_input}, with {fills}; {check}"))
}

/// `bardo replay`: the same check of the journal, with no chain.
pub(crate) fn replay(folder: &FolderArg, screen: Screen) -> anyhow::Result<()> {
    folder.check_is_here()?;
    let audit = Audit::run(&folder.path)?;
    screen.show(&audit, || {
        let (inputs, fills) = (count(audit.inputs, "input"), count(audit.summary.trades, "fill"));
        let verdict = match audit.epochs.iter().all(|epoch| epoch.decided_again) {
            true => format!(
                "Replayed {inputs} from the first. Every order came out as recorded, and so did the {fills}."
            ),
            false => format!(
                "Checked {inputs} from the first. They are whole, and their {fills} add up to the books."
            ),
        };
        let epochs = facts(audit.epochs.iter().map(epoch_line));
        format!("{verdict}\nDecision hash {}\n{epochs}", audit.summary.decision_hash)
    })
}
