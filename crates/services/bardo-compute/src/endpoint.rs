//! What a Golem's own address offers. It is all read from the machine's last report, so no caller reaches a machine.

use bardo_compute_api::{EndpointTool, PublicEndpoint};
use golem_core::Untrusted;
use serde_json::{Value, json};

use crate::Error;
use crate::core::{Core, Txn};
use crate::golem::HostedGolem;

/// From a Golem's status to a tool's result.
type Reader = fn(&Value) -> Value;

/// A read tool. None takes arguments.
pub(crate) struct ReadTool {
    name: &'static str,
    description: &'static str,
    /// Whether anyone may call it. No such tool shows an amount, an address, or a word of the owner's.
    is_public: bool,

    read: Reader,
}

fn pick(from: &Value, fields: &[&str]) -> Value {
    if from.is_null() {
        Value::Null
    } else {
        fields.iter().map(|field| (*field, from[field].clone())).collect()
    }
}

pub(crate) const TOOLS: [ReadTool; 7] = [
    ReadTool {
        name: "golem_vitals",
        description: "Its generation, phase, vitality and calibration. Null if it is dead.",
        is_public: true,
        read: |status| {
            pick(
                &status["golem"],
                &[
                    "generation",
                    "age",
                    "ticks",
                    "phase",
                    "vitality",
                    "coverage",
                    "score_ratio",
                    "calibration_error",
                ],
            )
        },
    },
    ReadTool {
        name: "golem_forecasts",
        description: "How well its 90% intervals have held, against a naive baseline.",
        is_public: true,
        read: |status| pick(&status["summary"], &["market", "forecasts"]),
    },
    ReadTool {
        name: "golem_lineage",
        description: "When each of its line was born and died, and of what.",
        is_public: true,
        read: |status| {
            status["summary"]["lives"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|life| pick(life, &["generation", "born", "died", "cause"]))
                .collect()
        },
    },
    ReadTool {
        name: "golem_status",
        description: "All that `bardo status --json` prints.",
        is_public: false,
        read: Value::clone,
    },
    ReadTool {
        name: "golem_positions",
        description: "What its liquidity and loans have earned and lost.",
        is_public: false,
        read: |status| pick(&status["summary"], &["liquidity", "lending", "others"]),
    },
    ReadTool {
        name: "golem_rules",
        description: "The evidence that each of its rules beats doing nothing.",
        is_public: false,
        read: |status| status["summary"]["rules"].clone(),
    },
    ReadTool {
        name: "golem_playbook",
        description: "What its dreams have proved, and the threats that they rehearsed.",
        is_public: false,
        read: |status| pick(&status["summary"]["mind"], &["dreams", "playbook", "threats"]),
    },
];

impl Core {
    /// `None` unless its owner has opened it.
    pub(crate) fn endpoint(&self, golem: &HostedGolem) -> Option<PublicEndpoint> {
        let (settings, name) = (&self.settings, &golem.name);
        let scheme = settings.url.split("://").next().unwrap_or_default();
        let url = settings.domain.as_ref().map_or_else(
            || format!("{}/v1/golems/{name}", settings.url),
            |domain| format!("{scheme}://{name}.{domain}"),
        );
        let describe = |tool: &ReadTool| EndpointTool {
            name: Untrusted::new(tool.name),
            description: Untrusted::new(tool.description),
            is_public: tool.is_public,
        };
        golem.is_open.then(|| PublicEndpoint { url: url.into(), tools: TOOLS.iter().map(describe).collect() })
    }
}

impl Txn<'_, '_> {
    /// A Golem whose owner has opened its endpoint.
    pub(crate) fn opened(&mut self, name: &str) -> Result<HostedGolem, Error> {
        Some(self.golem(name)?)
            .filter(|golem| golem.is_open)
            .ok_or_else(|| Error::refused(404, "closed", "that Golem's owner has not opened its endpoint"))
    }

    /// `authorize` is asked only for a tool that is not public.
    pub(crate) fn call_tool(
        &mut self,
        name: &str,
        tool: &str,
        authorize: impl FnOnce(&mut Self) -> Result<HostedGolem, Error>,
    ) -> Result<Value, Error> {
        let golem = self.opened(name)?;
        let tool = TOOLS
            .iter()
            .find(|known| known.name == tool)
            .ok_or_else(|| Error::refused(404, "not_found", "there is no such tool"))?;
        (!tool.is_public).then(|| authorize(self)).transpose()?;
        let (status, _) = self.status_and_ending(&golem)?;
        let status =
            status.ok_or_else(|| Error::refused(409, "not_ready", "that Golem has not reported yet"))?;
        Ok(json!({ "time": status["time"], "result": (tool.read)(&status) }))
    }
}
