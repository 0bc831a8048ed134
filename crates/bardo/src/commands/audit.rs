//! `bardo audit`

use bardo_console::screen::{Screen, facts, heading};
use golem_core::format::count;
use golem_runtime::{Anchoring, Audit, Status};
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
        let inputs = Audit::run(&folder.path)?.inputs;
        screen.show(&json!({ "inputs": inputs, "anchoring": anchoring }), || {
            let mut lines = vec![(
                "Journal",
                format!("{}, which lead to the orders and fills on record", count(inputs, "input")),
            )];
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
