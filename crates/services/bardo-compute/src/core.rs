//! What every part of the service shares: the database, the outside world, and who leads.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use bardo_cloud::{Provider, SnapshotStore};
use bardo_sql::{Db, Sql, params};
use golem_core::{Secret, Timestamp};
use golem_evm::{Address, LocalKey, Privy, PrivyKey, Rpc, Usdc};
use golem_venues::Venue;
use hmac::{Hmac, Mac};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::Sha256;

use crate::history::PriceHistory;
use crate::status_cache::StatusCache;
use crate::treasury_chain::TreasuryChain;
use crate::{ComputeSettings, Error};

pub(crate) const NAME: &str = "compute";
/// A later version adds a script, and never changes one.
pub(crate) const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
/// How long a leader's claim lasts, in milliseconds, unless it is renewed.
const TERM: i64 = 10_000;

/// Wakes the threads that wait for it.
#[derive(Default)]
pub(crate) struct ChangeSignal(Mutex<u64>, Condvar);

impl ChangeSignal {
    pub(crate) fn notify(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.1.notify_all();
    }

    pub(crate) fn count(&self) -> u64 {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns at once if it has been notified since `heard`, which it brings up to date.
    pub(crate) fn wait(&self, heard: &mut u64, most: Duration) {
        let count = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *heard = *self
            .1
            .wait_timeout_while(count, most, |count| count == heard)
            .unwrap_or_else(PoisonError::into_inner)
            .0;
    }
}

pub(crate) struct Core {
    pub(crate) settings: ComputeSettings,
    pub(crate) db: Arc<Db>,
    pub(crate) rpc: Rpc,
    pub(crate) venue: Venue,
    pub(crate) chain: Arc<dyn TreasuryChain>,
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) snapshots: SnapshotStore,
    pub(crate) history: PriceHistory,
    pub(crate) treasury: LocalKey,
    pub(crate) secret: Secret,
    /// The app, and the key that owns its Golems' wallets.
    pub(crate) privy: Option<(Privy, PrivyKey)>,
    /// Where this instance listens, then `#`, and then what tells it from an earlier one there.
    pub(crate) instance: String,
    /// What the ids of this database's machines begin with. Others are never touched.
    pub(crate) deployment: String,
    /// When this instance became the leader, or zero.
    pub(crate) led_since: AtomicI64,
    /// Whether the treasury had no ether for gas when it was last read.
    pub(crate) is_unfunded: AtomicBool,
    /// Notified when this instance has committed an event.
    pub(crate) committed: ChangeSignal,
    pub(crate) statuses: StatusCache,
    /// The public key of its SSH authority.
    pub(crate) ssh_authority: String,
    pub(crate) tracer: bardo_monitor::Tracer,
    pub(crate) log: Arc<dyn Fn(&str) + Send + Sync>,
}

/// A database transaction, with its time in Unix milliseconds.
pub(crate) struct Txn<'a, 'b> {
    pub(crate) sql: &'a mut Sql<'b>,
    pub(crate) now: i64,
    pub(crate) has_events: bool,
}

pub(crate) fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a record is JSON")
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text)
        .map_err(|error| Error::Failed(format!("a record in the database is damaged: {error}")))
}

pub(crate) fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_unix(milliseconds.div_euclid(1_000))
}

pub(crate) fn mac(key: &[u8], message: &str) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).expect("any length will do").chain_update(message)
}

impl Txn<'_, '_> {
    pub(crate) fn meta<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        self.sql
            .row("SELECT value FROM meta WHERE key = ?1", params![key])?
            .map(|row| decode(row.text(0)))
            .transpose()
    }

    pub(crate) fn set_meta(&mut self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.sql.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2",
            params![key, encode(value)],
        )?;
        Ok(())
    }

    /// The records in the first column of a query.
    pub(crate) fn docs<T: DeserializeOwned>(
        &mut self,
        sql: &'static str,
        params: &[bardo_sql::Value],
    ) -> Result<Vec<T>, Error> {
        self.sql.rows(sql, params)?.iter().map(|row| decode(row.text(0))).collect()
    }

    pub(crate) fn words(
        &mut self,
        sql: &'static str,
        params: &[bardo_sql::Value],
    ) -> Result<Vec<String>, Error> {
        Ok(self.sql.rows(sql, params)?.iter().map(|row| row.text(0).into()).collect())
    }
}

impl Core {
    pub(crate) fn now(&self) -> i64 {
        self.rpc.clock().elapsed().as_millis() as i64
    }

    pub(crate) fn usdc(&self) -> Usdc {
        Usdc::new(&self.venue.book)
    }

    pub(crate) fn address(&self) -> Address {
        self.treasury.address()
    }

    /// A secret that is derived from the service's key and a subject. Each purpose gives a different one.
    pub(crate) fn derive(&self, purpose: &str, subject: &str) -> [u8; 32] {
        mac(self.secret.expose().as_bytes(), &format!("{purpose}:{subject}")).finalize().into_bytes().into()
    }

    /// A derived value as 16 letters and digits, which is 80 bits.
    pub(crate) fn derive_name(&self, purpose: &str, subject: &str) -> String {
        self.derive(purpose, subject)[..16]
            .iter()
            .map(|byte| char::from(b"abcdefghijklmnopqrstuvwxyz234567"[usize::from(byte % 32)]))
            .collect()
    }

    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&mut Txn<'_, '_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.db.read(|sql| work(&mut Txn { sql, now: self.now(), has_events: false }))
    }

    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(&mut Txn<'_, '_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.transact(true, work)
    }

    /// A write that is not synced to disk, for what can be worked out again after a power cut.
    pub(crate) fn write_volatile<T>(
        &self,
        work: impl FnOnce(&mut Txn<'_, '_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.transact(false, work)
    }

    fn transact<T>(
        &self,
        durable: bool,
        work: impl FnOnce(&mut Txn<'_, '_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let work = |sql: &mut Sql<'_>| {
            let mut txn = Txn { sql, now: self.now(), has_events: false };
            work(&mut txn).map(|value| (value, txn.has_events))
        };
        let (value, has_events) = if durable { self.db.write(work) } else { self.db.jot(work) }?;
        if has_events {
            self.committed.notify();
        }
        Ok(value)
    }

    /// A write that only the leader may make. Leadership is checked in the same transaction, so no clock is trusted.
    pub(crate) fn lead<T>(
        &self,
        work: impl FnOnce(&mut Txn<'_, '_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.write(|txn| {
            if txn.meta::<(String, i64)>("leader")?.is_none_or(|(holder, _)| holder != self.instance) {
                self.led_since.store(0, Relaxed);
                return Err(Error::Failed("another instance has become the leader".into()));
            }
            work(txn)
        })
    }

    pub(crate) fn is_leader(&self) -> bool {
        self.led_since.load(Relaxed) != 0
    }

    /// Renews its claim to lead, or takes over one that has lapsed.
    pub(crate) fn renew_leadership(&self) -> Result<(), Error> {
        let place = |instance: &str| instance.split('#').next().map(String::from);
        let won = self.write_volatile(|txn| {
            let (holder, until) = txn.meta::<(String, i64)>("leader")?.unwrap_or_default();
            // With SQLite there is one host, so an earlier instance on this same port must have stopped.
            let is_heir = self.db.is_embedded() && place(&holder) == place(&self.instance);
            if holder != self.instance && until > txn.now && !is_heir {
                return Ok(None);
            }
            txn.set_meta("leader", &(&self.instance, txn.now + TERM))?;
            // While there was no leader no report could be received, so machines' timeouts start again.
            let is_new = holder != self.instance || until < txn.now || !self.is_leader();
            if is_new {
                txn.emit("leader.elected", None, serde_json::json!({ "instance": self.instance }))?;
            }
            Ok(Some(if is_new { txn.now } else { self.led_since.load(Relaxed) }))
        });
        self.led_since.store(won.as_ref().map_or(0, |since| since.unwrap_or(0)), Relaxed);
        won.map(drop)
    }

    pub(crate) fn resign(&self) -> Result<(), Error> {
        self.lead(|txn| txn.set_meta("leader", &("", 0)))
    }
}
