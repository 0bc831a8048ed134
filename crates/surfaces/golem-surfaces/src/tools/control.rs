//! Tools that tell a Golem what to do, as its owner can.

use golem_context::Permission::Safety;
use golem_context::{Severity, Steer};
use golem_core::{Span, Untrusted};
use golem_runtime::{Message, Request};
use golem_setup::send_request;
use golem_tools::{Progress, Tool, ToolError, ToolTier};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::local::{GolemArgs, LocalTools, failed, invalid};

#[derive(Serialize, JsonSchema)]
struct Reply {
    message: String,
    /// Whether a host was running it.
    running: bool,
}

impl From<golem_runtime::Reply> for Reply {
    fn from(reply: golem_runtime::Reply) -> Self {
        Self { message: reply.message, running: reply.running }
    }
}

pub(super) fn tools(local: &LocalTools) -> Vec<Tool> {
    let requests = [
        (Request::Pause, ToolTier::Write, "Stop a Golem buying. Its stops still work."),
        (Request::Resume, ToolTier::Privileged, "End a pause, so that a Golem may buy again."),
        (Request::Dissolve, ToolTier::Privileged, "Have a Golem close its positions and die."),
        (
            Request::Kill,
            ToolTier::Privileged,
            "End a Golem at once. Its positions stay open, and nothing watches them.",
        ),
    ];
    let requests = requests.map(|(request, tier, description)| {
        let local = local.clone();
        let run = move |which: GolemArgs, _: Progress<'_>| {
            send_request(&local.golem(&which)?, request).map(Reply::from).map_err(failed)
        };
        Tool::new(&format!("golem_{}", request.name()), Safety, description, run).in_tier(tier)
    });
    let steer = local.tool(
        "golem_steer",
        Safety,
        "Leave a message for a Golem's model. Words change no rule and no limit.",
        steer,
    );
    [steer.in_tier(ToolTier::Write)].into_iter().chain(requests).collect()
}

#[derive(Deserialize, JsonSchema)]
struct Words {
    #[serde(flatten)]
    which: GolemArgs,
    #[schemars(length(min = 1, max = Steer::MAX_TEXT))]
    message: String,
}

fn steer(local: &LocalTools, Words { which, message }: Words, _: Progress<'_>) -> Result<Reply, ToolError> {
    if !(1..=Steer::MAX_TEXT).contains(&message.trim().chars().count()) {
        return Err(invalid(format!("a message has 1 to {} characters", Steer::MAX_TEXT)));
    }
    // A follow-up, since anything more would have it pay for an answer.
    let steer = Steer { text: Untrusted::new(message.trim()), severity: Severity::Low, window: Span::DAY };
    Message::Steer(steer).send(&local.golem(&which)?).map(Reply::from).map_err(failed)
}
