//! From settings to a running instance.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bardo_serve::{Backup, Error, Log, Monitor, PaymentAcceptor, Server, listen};
use golem_evm::Address;
use golem_inference::{Lessons, Models};

use crate::core::Core;
use crate::model::SoldModel;
use crate::{GatewaySettings, http, tab};

const NAME: &str = "gateway";
const SWEEP_EVERY: Duration = Duration::from_secs(10);

/// One instance, which stops when it is dropped.
pub struct GatewayService {
    // First, so that it stops before what its routes use is dropped.
    _server: Server,
    core: Arc<Core>,
}

fn sweep(core: &Weak<Core>) {
    while let Some(core) = core.upgrade() {
        core.payments.sweep().unwrap_or_else(|error| (core.log)(&format!("a payment: {error}")));
        drop(core);
        std::thread::sleep(SWEEP_EVERY);
    }
}

fn schema() -> String {
    format!("{}{}", tab::SCHEMA, PaymentAcceptor::TABLE)
}

impl GatewayService {
    /// Writes a backup of its database, which may be in use.
    pub fn back_up(settings: &GatewaySettings, out: &mut dyn Write) -> Result<(), Error> {
        settings.common.back_up(NAME, out)
    }

    /// Fills an empty database from a backup. What was owed then is forgiven, since it may have been paid.
    pub fn restore(settings: &GatewaySettings, backup: &mut dyn Read) -> Result<Backup, Error> {
        settings
            .common
            .restore((NAME, &[&schema()]), backup, |sql| Ok(sql.execute(tab::FORGIVE, &[]).map(drop)?))
    }

    /// `models` are those called `fast`, `deliberate` and `embedder`, each in order of preference, and each sold at
    /// the prices of its first. `log` hears what an operator should know.
    pub fn start(
        mut settings: GatewaySettings,
        mut models: [Models; 3],
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let lessons = Lessons::in_folder(&settings.common.dir);
        models
            .iter_mut()
            .flat_map(|models| &mut models.0)
            .for_each(|endpoint| endpoint.lessons = lessons.clone());
        let log: Log = Arc::new(log);
        let models = SoldModel::all(models)?;
        let (listener, common) = (listen(&mut settings.common)?, &settings.common);
        let (rpc, book) = common.connect()?;
        let db = Arc::new(common.open(NAME, &[&schema()])?);
        let (payments, secret) = (
            PaymentAcceptor::open(common, db.clone(), (&rpc, &book), settings.pay_to, &log)?,
            settings.secret()?,
        );
        let core = Arc::new(Core { settings, models, secret, db, payments, busy: Mutex::default(), log });
        let weak = Arc::downgrade(&core);
        std::thread::spawn(move || sweep(&weak));
        let (common, db) = (&core.settings.common, core.db.clone());
        let monitor = Monitor::new(
            (NAME, common),
            (&core.db, &rpc, core.payments.own_gas_payer()),
            (common.tracer("bardo-gateway")?, &core.log),
            move |gauges| {
                let billed =
                    db.read(|sql| sql.count("SELECT CAST(SUM(billed) AS BIGINT) FROM accounts", &[]))?;
                gauges.set(
                    ("gateway_billed_usdc", "All that has been billed beyond allowances"),
                    &[],
                    billed as f64 / 1e6,
                );
                Ok(())
            },
        );
        Ok(Self {
            _server: Server::start(listener, monitor, || http::routes(core.clone()), |routes| routes)?,
            core,
        })
    }

    /// Where its users reach it.
    pub fn url(&self) -> &str {
        &self.core.settings.common.url
    }

    /// The account that pays the gas of payments.
    pub fn gas_payer(&self) -> Address {
        self.core.payments.gas_payer()
    }
}
