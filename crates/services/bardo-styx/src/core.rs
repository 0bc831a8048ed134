//! What every part of an instance shares, and its database.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Sender, SyncSender};

use bardo_cloud::SnapshotStore;
use bardo_serve::{Error, Log, PaymentAcceptor, blocking};
use bardo_sql::{Db, Sql, params};
use golem_core::{Secret, Timestamp};
use golem_evm::{B256, Registries, Rpc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use styx_protocol::OwnerSignatures;
use tokio::sync::Semaphore;

use crate::StyxSettings;
use crate::bus::Bus;
use crate::hub::Hub;
use crate::member::ReputationCache;
use crate::write_job::WriteJob;

/// `trails` and `witnesses` are Lethe, and name nobody. An entry's `frame` is what siblings are sent.
pub(crate) const SCHEMA: &str = "
    CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
    INSERT INTO counters VALUES ('entries', 0), ('trails', 0), ('listings', 0);
    CREATE TABLE instances (id TEXT PRIMARY KEY, seen BIGINT NOT NULL);
    CREATE TABLE golems (
        name TEXT PRIMARY KEY, owner TEXT NOT NULL, signer TEXT NOT NULL, agent BIGINT NOT NULL, title TEXT NOT NULL,
        market TEXT NOT NULL, lethe BIGINT NOT NULL, instance TEXT, session BIGINT NOT NULL, seen BIGINT NOT NULL,
        acked BIGINT NOT NULL DEFAULT 0, unpruned BIGINT NOT NULL DEFAULT 0, snapshot_at BIGINT
    );
    CREATE INDEX golems_by_owner ON golems (owner);
    CREATE TABLE expelled (owner TEXT NOT NULL, signer TEXT NOT NULL, since BIGINT NOT NULL, PRIMARY KEY (owner, signer));
    CREATE TABLE entries (
        id BIGINT PRIMARY KEY, owner TEXT NOT NULL, golem TEXT NOT NULL, market TEXT NOT NULL, shared BIGINT NOT NULL,
        kind TEXT NOT NULL, topic TEXT, terms TEXT, place TEXT NOT NULL, frame TEXT NOT NULL
    );
    CREATE INDEX entries_by_owner ON entries (owner, id);
    CREATE INDEX entries_by_topic ON entries (golem, topic);
    CREATE TABLE scenes (golem TEXT PRIMARY KEY, tag BIGINT NOT NULL, scene TEXT NOT NULL);
    CREATE TABLE trails (id TEXT PRIMARY KEY, market TEXT NOT NULL, pace BIGINT NOT NULL, changed BIGINT NOT NULL, trail TEXT NOT NULL);
    CREATE INDEX trails_by_change ON trails (changed);
    CREATE INDEX trails_by_market ON trails (market);
    CREATE TABLE witnesses (trail TEXT NOT NULL, token TEXT NOT NULL, PRIMARY KEY (trail, token));
    CREATE TABLE listings (id BIGINT PRIMARY KEY, owner TEXT NOT NULL, golem TEXT NOT NULL, entry BIGINT NOT NULL UNIQUE, doc TEXT NOT NULL);
    CREATE INDEX listings_by_owner ON listings (owner);";

pub(crate) struct Core {
    pub(crate) settings: StyxSettings,
    pub(crate) origins: Vec<String>,
    pub(crate) db: Arc<Db>,
    pub(crate) rpc: Rpc,
    pub(crate) registries: Registries,
    pub(crate) snapshots: SnapshotStore,
    pub(crate) payments: Option<PaymentAcceptor>,
    pub(crate) secret: Secret,
    pub(crate) epoch: u64,
    pub(crate) instance: String,
    pub(crate) signatures: OwnerSignatures,
    pub(crate) reputations: ReputationCache,
    pub(crate) hub: Hub,
    pub(crate) bus: Bus,
    pub(crate) writer: Sender<WriteJob>,
    /// Wakes the thread that passes new entries on.
    pub(crate) log_wakeup: SyncSender<()>,
    pub(crate) connections: Arc<Semaphore>,
    pub(crate) is_closed: AtomicBool,
    pub(crate) log: Log,
}

/// A number that any JSON reader keeps whole.
pub(crate) fn random() -> u64 {
    B256::random()[..6].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub(crate) fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is JSON")
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| Error::Failed(format!("a record cannot be read: {error}")))
}

/// The next number. None is given twice, whatever is deleted.
pub(crate) fn next(sql: &mut Sql<'_>, counter: &str) -> Result<u64, Error> {
    Ok(sql
        .count("UPDATE counters SET value = value + 1 WHERE name = ?1 RETURNING value", params![counter])?
        .unsigned_abs())
}

pub(crate) fn last(sql: &mut Sql<'_>, counter: &str) -> Result<u64, Error> {
    Ok(sql.count("SELECT value FROM counters WHERE name = ?1", params![counter])?.unsigned_abs())
}

impl Core {
    pub(crate) fn now(&self) -> Timestamp {
        self.rpc.clock().now()
    }

    /// Does work that waits for the database or the chain.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let core = self.clone();
        blocking(&self.log, move || work(&core)).await
    }
}
