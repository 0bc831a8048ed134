//! One log of all that happens. It is the audit log, and feeds progress, webhooks and telemetry.

use bardo_sql::{Row, params};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::Error;
use crate::core::{Txn, decode, timestamp};
use crate::golem::HostedGolem;

/// Something that has happened.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Event)]
pub(crate) struct ServiceEvent {
    /// Rises in the order that events were committed.
    pub(crate) id: i64,
    pub(crate) time: String,
    /// Such as `golem.created`.
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) golem: Option<String>,
    #[serde(skip)]
    pub(crate) machine: Option<String>,
    pub(crate) owner: Option<String>,
    #[schema(value_type = Object)]
    pub(crate) data: Value,
}

fn read(row: &Row) -> Result<ServiceEvent, Error> {
    let [golem, machine, owner] = [3, 4, 5].map(|column| row.maybe_text(column).map(String::from));
    Ok(ServiceEvent {
        id: row.int(0),
        time: timestamp(row.int(1)).to_string(),
        kind: row.text(2).into(),
        golem,
        machine,
        owner,
        data: decode(row.text(6))?,
    })
}

impl Txn<'_, '_> {
    /// Records an event, which wakes whoever waits on the Golem or its machine, on any instance.
    pub(crate) fn emit(&mut self, kind: &str, golem: Option<&HostedGolem>, data: Value) -> Result<(), Error> {
        let (name, machine) =
            (golem.map(|golem| &golem.name), golem.and_then(|golem| golem.machine.as_ref()));
        // Every change by an owner comes through here. After a restore it must wait for the machine's claim, or it
        // would overwrite newer state.
        if kind.starts_with("owner.") && machine.map_or(Ok(false), |machine| self.wants_claim(machine))? {
            return Err(crate::recovery::recovering());
        }
        let (id, owner) = (self.last_event()? + 1, golem.map(|golem| golem.owner.to_string()));
        self.sql.execute(
            "INSERT INTO events VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![id, self.now, kind, name, machine, owner, data.to_string()],
        )?;
        self.has_events = true;
        Ok(())
    }

    pub(crate) fn last_event(&mut self) -> Result<i64, Error> {
        Ok(self.sql.count("SELECT MAX(id) FROM events", &[])?)
    }

    /// The next 200 events.
    pub(crate) fn events(&mut self, after: i64) -> Result<Vec<ServiceEvent>, Error> {
        self.sql
            .rows("SELECT * FROM events WHERE id > ?1 ORDER BY id LIMIT 200", params![after])?
            .iter()
            .map(read)
            .collect()
    }

    pub(crate) fn events_of(&mut self, golem: &str, after: i64) -> Result<Vec<ServiceEvent>, Error> {
        self.sql
            .rows(
                "SELECT * FROM events WHERE golem = ?1 AND id > ?2 ORDER BY id LIMIT 200",
                params![golem, after],
            )?
            .iter()
            .map(read)
            .collect()
    }
}
