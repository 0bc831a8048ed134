//! From settings to a running instance.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{channel, sync_channel};

use bardo_monitor::Tracer;
use bardo_serve::{
    Backup, ChainIdentity, CommonSettings, EndpointUse, Error, Log, Monitor, PaymentAcceptor, Server,
    StartCheck, listen,
};
use bardo_sql::{Db, params};
use golem_evm::{Address, B256, Registries};
use tokio::sync::Semaphore;

use crate::bus::Bus;
use crate::core::{Core, SCHEMA, last, random};
use crate::{StyxSettings, http, signals, upkeep, writer};

/// One instance, which stops when it is dropped.
pub struct StyxService {
    // First, so that it stops before what its routes use is dropped.
    _server: Server,
    core: Arc<Core>,
}

/// The value that the database holds under a name. If it holds none, `fresh` is stored and returned.
fn settle(db: &Db, name: &str, fresh: &str) -> Result<String, Error> {
    db.write(|sql| {
        sql.execute("INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO NOTHING", params![name, fresh])?;
        Ok(sql
            .row("SELECT value FROM meta WHERE name = ?1", params![name])?
            .map_or(String::new(), |row| row.text(0).into()))
    })
}

const NAME: &str = "styx";

fn schema(common: &CommonSettings) -> String {
    format!(
        "{}{SCHEMA}{}",
        if common.is_shared() { "CREATE EXTENSION IF NOT EXISTS vector;" } else { "" },
        PaymentAcceptor::TABLE
    )
}

fn monitor(core: Arc<Core>, tracer: Tracer) -> Arc<Monitor> {
    let (own, payer) = (core.clone(), core.payments.as_ref().and_then(PaymentAcceptor::own_gas_payer));
    Monitor::new(
        (NAME, &core.settings.common),
        (&core.db, &core.rpc, payer),
        (tracer, &core.log),
        move |gauges| {
            let most = own.settings.connections;
            gauges.set(
                ("styx_connections", "The Golems that are connected here"),
                &[],
                (most - own.connections.available_permits()) as f64,
            );
            gauges.set(("styx_connections_limit", "The most that may be"), &[], most as f64);
            let entries = own.db.read(|sql| last(sql, "entries"))?;
            gauges.set(
                ("styx_last_entry", "The number of the last entry that any instance stored"),
                &[],
                entries as f64,
            );
            Ok(())
        },
    )
}

impl StyxService {
    /// Writes a backup of its database, which may be in use.
    pub fn back_up(settings: &StyxSettings, out: &mut dyn Write) -> Result<(), Error> {
        settings.common.back_up(NAME, out)
    }

    /// Fills an empty database from a backup. Each Golem that comes back sends again what it has said since.
    pub fn restore(settings: &StyxSettings, backup: &mut dyn Read) -> Result<Backup, Error> {
        settings.common.restore((NAME, &[&schema(&settings.common)]), backup, |sql| {
            // Entries will be numbered anew, so no Golem's place in them holds.
            sql.execute("DELETE FROM meta WHERE name = 'epoch'", &[])?;
            Ok(sql.execute("UPDATE golems SET instance = NULL", &[]).map(drop)?)
        })
    }

    /// Opens the database, and starts to serve. `log` hears what an operator should know.
    pub fn start(
        mut settings: StyxSettings,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let log: Log = Arc::new(log);
        let (listener, common) = (listen(&mut settings.common)?, &settings.common);
        let (rpc, book) = common.connect()?;
        if settings.price == 0 {
            common.check_endpoints(("chain.rpc", &common.rpc), &book, EndpointUse::Reading, &log)?;
        }
        let (db, chain) = (Arc::new(common.open(NAME, &[&schema(common)])?), ChainIdentity::read(&rpc)?);
        let tracer = common.tracer("bardo-styx")?;
        if !chain.may_be(&settle(&db, "chain", &chain.to_string())?) {
            return Err(Error::Input("the database was made on another chain".into()));
        }
        let mut origins = [vec![common.url.clone()], settings.aliases.clone()].concat();
        if common.url == format!("http://127.0.0.1:{}", common.listen.port()) {
            origins.push(common.url.replace("127.0.0.1", "localhost"));
        }
        let ((writer, jobs), (log_wakeup, rings), (bus, wire)) =
            (channel(), sync_channel(1), Bus::open(settings.valkey.as_ref(), settings.valkey_ca.as_deref())?);
        let read = db.read(|sql| Ok::<_, Error>((last(sql, "entries")?, last(sql, "trails")?)))?;
        let has_golems = db.read(|sql| sql.count("SELECT COUNT(*) FROM golems", &[]))? > 0;
        let core = Arc::new(Core {
            origins,
            registries: Registries::new(&book),
            snapshots: settings.bucket.open(&common.dir, &StartCheck { has_golems, log: &log })?,
            payments: (settings.price > 0)
                .then(|| PaymentAcceptor::open(common, db.clone(), (&rpc, &book), settings.pay_to, &log))
                .transpose()?,
            secret: settle(&db, "secret", &B256::random().to_string())?.into(),
            epoch: settle(&db, "epoch", &random().to_string())?.parse().unwrap_or(0),
            instance: random().to_string(),
            signatures: styx_protocol::OwnerSignatures::new(Some(rpc.clone()), None),
            reputations: Default::default(),
            hub: Default::default(),
            connections: Arc::new(Semaphore::new(settings.connections)),
            is_closed: false.into(),
            log,
            settings,
            db,
            rpc,
            bus,
            writer,
            log_wakeup,
        });
        upkeep::beat(&core)?;
        let [first, second, third] = [(); 3].map(|()| core.clone());
        std::thread::spawn(move || writer::work(&first, &jobs));
        std::thread::spawn(move || upkeep::relay(&second, &rings, read));
        std::thread::spawn(move || upkeep::keep_house(&third));
        wire.into_iter().for_each(|wire| signals::connect(&core, wire));
        Ok(Self {
            _server: Server::start(
                listener,
                monitor(core.clone(), tracer),
                || http::routes(core.clone()),
                |routes| routes,
            )?,
            core,
        })
    }

    /// Where its users reach it.
    pub fn url(&self) -> &str {
        &self.core.settings.common.url
    }

    /// The account that pays the gas of payments, if searches have a price.
    pub fn gas_payer(&self) -> Option<Address> {
        self.core.payments.as_ref().map(PaymentAcceptor::gas_payer)
    }
}

impl Drop for StyxService {
    fn drop(&mut self) {
        self.core.is_closed.store(true, Relaxed);
    }
}
