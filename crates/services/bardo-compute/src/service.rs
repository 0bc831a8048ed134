//! From settings to a running instance.

use std::io::{Read, Write};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use alloy_primitives::hex;
use bardo_cloud::{CloudError, Fly, Local, Provider};
use bardo_serve::{Backup, ChainIdentity, CommonSettings, EndpointUse, Log, Server, StartCheck, listen};
use golem_core::{Secret, Span};
use golem_evm::{
    Address, B256, ChainError, Clock, LocalKey, Privy, PrivyKey, Rpc, Signer, SystemClock, Usdc,
    write_private,
};
use golem_venues::Venue;

use crate::core::{Core, MIGRATIONS, NAME, Txn};
use crate::treasury_chain::RpcTreasuryChain;
use crate::workers::Workers;
use crate::{ComputeSettings, Error, http, treasury};

/// How long a stop waits for what is under way. All of it is safe to cut off.
const WIND_DOWN: Duration = Duration::from_secs(3);

/// One instance, which stops when it is dropped. Its machines run on.
pub struct ComputeService {
    server: Option<Server>,
    workers: (Arc<Workers>, Vec<JoinHandle<()>>),
    core: Arc<Core>,
}

fn connect(settings: &mut ComputeSettings, log: &Log) -> Result<(Rpc, Venue), Error> {
    if settings.golems_rpc.is_empty() {
        let is_bare =
            |url: &&str| url.trim_end_matches('/').matches('/').count() == 2 && !url.contains(['@', '?']);
        settings.golems_rpc =
            settings.rpc.iter().map(Secret::expose).filter(is_bare).map(String::from).collect();
    }
    if settings.golems_rpc.is_empty() && !settings.rpc.is_empty() {
        return Err(Error::needs(
            "golems.rpc, since chain.rpc may hold a key and machines keep their endpoints on disk",
        ));
    }
    let (rpc, book) = settings.connect()?;
    if settings.hour != Span::HOUR && !rpc.is_local() {
        return Err(Error::Input(
            "dev.hour would sell less than an hour for an hour's price, so it needs a local chain".into(),
        ));
    }
    if settings.may_be_unisolated && !rpc.is_local() {
        return Err(Error::Input(
            "dev.unisolated would let any buyer's Golem read the treasury's key, so it needs a local chain"
                .into(),
        ));
    }
    settings.check_endpoints(("chain.rpc", &settings.rpc), &book, EndpointUse::Payments, log)?;
    let for_golems = Vec::from_iter(settings.golems_rpc.iter().cloned().map(Secret::from));
    settings.check_endpoints(("golems.rpc", &for_golems), &book, EndpointUse::Trading, log)?;
    Ok((rpc, Venue::new(book, Venue::USUAL_FEE)))
}

fn provider(settings: &ComputeSettings, start: &StartCheck<'_>) -> Result<Arc<dyn Provider>, Error> {
    let own = [settings.url.clone()];
    let control = if settings.machine_urls.is_empty() { &own[..] } else { &settings.machine_urls };
    if settings.on_fly {
        let token = settings
            .fly_token
            .clone()
            .filter(|_| !settings.fly.image.is_empty())
            .ok_or_else(|| Error::needs("fly.token, fly.org and fly.image"))?;
        let fly = Fly::new(settings.fly.clone(), token, control)
            .map_err(|error| Error::Input(error.to_string()))?;
        start.judge(fly.check())?;
        return Ok(Arc::new(fly));
    }
    let program = settings
        .program
        .clone()
        .map_or_else(|| std::env::current_exe().map(|own| own.with_file_name("golem")), Ok)?;
    let root = settings.machines_dir.clone().unwrap_or_else(|| settings.dir.join("machines"));
    let local = Local::new(&root, &program, control).map_err(|error| {
        Error::needs(&format!("the `golem` program beside it, or in local.program: {error}"))
    })?;
    match local.sandbox_fault() {
        Some(fault) if settings.may_be_unisolated => {
            (start.log)(&format!("{fault}, so each Golem can read every file that this user can"));
        }
        Some(fault) => {
            return Err(Error::Input(format!(
                "{fault}, so a buyer's Golem would run beside the treasury's key. On Linux, install it \
                 (`apt install bubblewrap`); on Ubuntu 24.04 or later, also do what deploy/bardo.apparmor says; and give \
                 a container the `security_opt` of deploy/compose.yaml. Elsewhere, set provider = \"fly\". \
                 On a local chain, `--set dev.unisolated=true` does without"
            )));
        }
        None => {}
    }
    Ok(Arc::new(if settings.is_tethered { local.tethered()? } else { local }))
}

/// An outage of the admins' issuer must not keep the service from its Golems, but a wrong app would never mend itself.
fn check_admin_issuer(settings: &ComputeSettings, log: &Log) -> Result<(), Error> {
    match settings.admin_issuer().filter(|_| !settings.admins.is_empty()).map(|issuer| issuer.check()) {
        Some(Err(CloudError::Misconfigured(fault))) => {
            return Err(Error::Input(format!(
                "{fault}. Check privy.app_id and privy.url, or no admin can sign in"
            )));
        }
        Some(Err(error)) => log(&format!("no admin can sign in until this has passed: {error}")),
        Some(Ok(())) | None => {}
    }
    Ok(())
}

fn assemble(mut settings: ComputeSettings, place: String, log: Log) -> Result<Core, Error> {
    check_admin_issuer(&settings, &log)?;
    let ((rpc, venue), keys) =
        (connect(&mut settings, &log)?, settings.keys.clone().unwrap_or_else(|| settings.dir.clone()));
    let [treasury, secret, master] =
        ["treasury.key", "service.secret", "privy.key"].map(|name| keys.join(name));
    let db = Arc::new(settings.open(NAME, &MIGRATIONS)?);
    let is_tied = db.read(|sql| sql.count("SELECT COUNT(*) FROM meta WHERE key = 'treasury.key'", &[]))? > 0;
    if let Some(missing) = [&treasury, &secret].into_iter().find(|key| is_tied && !key.exists()) {
        return Err(Error::Input(format!(
            "the database was made with another {}; put that file in {}",
            missing.file_name().unwrap_or_default().display(),
            keys.display()
        )));
    }
    CommonSettings::ensure(&secret, || write_private(&secret, &hex::encode(B256::random()), false))?;
    let treasury = CommonSettings::key(&treasury)?;
    let privy = settings.privy_app.as_ref().zip(settings.privy_secret.clone()).map(|(app, secret)| {
        let key = PrivyKey::read_or_make(&master).or_else(|_| PrivyKey::read_or_make(&master))?;
        Ok::<_, ChainError>((Privy::new(&settings.privy_url.clone().into(), app, secret)?, key))
    });

    let chain = RpcTreasuryChain {
        rpc: rpc.clone(),
        usdc: Usdc::new(&venue.book),
        signer: Signer::Local(treasury.clone()),
        confirmations: settings.confirmations,
        facilitator: settings
            .open_facilitator(Usdc::new(&venue.book), &log)?
            .map(|facilitator| (facilitator, settings.url.clone())),
        sender: Default::default(),
    };
    let has_golems = db.read(|sql| sql.count("SELECT COUNT(*) FROM golems WHERE live = 1", &[]))? > 0;
    let start = StartCheck { has_golems, log: &log };
    Ok(Core {
        db,
        chain: Arc::new(chain),
        provider: provider(&settings, &start)?,
        snapshots: settings.bucket.open(&settings.dir, &start)?,
        history: settings.open_history(&rpc),
        secret: LocalKey::read_secret(&secret)?,
        privy: privy.transpose()?,
        instance: format!("{place}#{}", hex::encode(&B256::random()[..4])),
        deployment: hex::encode(&B256::random()[..3]),
        led_since: 0.into(),
        is_unfunded: false.into(),
        committed: Default::default(),
        statuses: Default::default(),
        ssh_authority: String::new(),
        tracer: settings.tracer("bardo-compute")?,
        settings,
        rpc,
        venue,
        treasury,
        log,
    })
}

/// Ties a new database to this chain and these keys, and refuses one that is tied to others. Returns its own id.
fn bind(core: &Core) -> Result<String, Error> {
    let chain = ChainIdentity::read(&core.rpc)?;
    let ties = [
        ("chain", chain.to_string()),
        ("treasury.key", core.address().to_string()),
        ("service.secret", core.derive_name("fingerprint", "")),
    ];
    core.write(|txn| {
        for (name, own) in &ties {
            let is_same = |known: &str| if *name == "chain" { chain.may_be(known) } else { known == own };
            match txn.meta::<String>(name)? {
                None => txn.set_meta(name, own)?,
                Some(known) if is_same(&known) => {}
                Some(_) => {
                    return Err(Error::Input(format!(
                        "the database was made with another {name}; every instance needs the same"
                    )));
                }
            }
        }
        let deployment = txn.meta("deployment")?.unwrap_or_else(|| core.deployment.clone());
        txn.set_meta("deployment", &deployment).map(|()| deployment)
    })
}

impl ComputeService {
    /// Writes a backup of its database, which may be in use. Its keys are not in it.
    pub fn back_up(settings: &ComputeSettings, out: &mut dyn Write) -> Result<(), Error> {
        settings.back_up(NAME, out)
    }

    /// Fills an empty database from a backup. What has happened since is then learned from the machines and the chain.
    pub fn restore(settings: &ComputeSettings, backup: &mut dyn Read) -> Result<Backup, Error> {
        let now = SystemClock.elapsed().as_millis() as i64;
        settings
            .restore((NAME, &MIGRATIONS), backup, |sql| Txn { sql, now, has_events: false }.begin_recovery())
    }

    /// Opens the database, and starts to serve and to work. `log` hears what an operator should know.
    pub fn start(
        mut settings: ComputeSettings,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        if settings.url.is_empty() && settings.on_fly && settings.machine_urls.is_empty() {
            return Err(Error::needs("`url`, where its users and machines reach it"));
        } else if settings.gateway_url.is_some() != settings.gateway_secret.is_some() {
            return Err(Error::needs("both gateway.url and gateway.secret, or neither"));
        }
        let listener = listen(&mut settings.common)?;
        let place = settings.listen;
        let mut core = assemble(settings, place.to_string(), Arc::new(log))?;
        (core.deployment, core.ssh_authority) = (bind(&core)?, core.authority().public());
        treasury::open_books(&core)?;
        core.renew_leadership()?;
        // A stack for tests funds its treasury next.
        if !core.settings.is_tethered
            && let Some(warning) = core.watch_gas()?.warning()
        {
            (core.log)(&warning);
        }
        let (core, events) = (Arc::new(core), tokio::sync::broadcast::channel(1_024).0);
        let server = http::serve(listener, core.clone(), events.clone())?;
        Ok(Self { workers: Workers::start(&core, events)?, server: Some(server), core })
    }

    /// Where its users reach it.
    pub fn url(&self) -> &str {
        &self.core.settings.url
    }

    /// The account that is paid.
    pub fn treasury(&self) -> Address {
        self.core.address()
    }
}

impl Drop for ComputeService {
    fn drop(&mut self) {
        let start = Instant::now();
        self.workers.0.close();
        self.server = None;
        while start.elapsed() < WIND_DOWN && !self.workers.1.iter().all(JoinHandle::is_finished) {
            std::thread::sleep(Duration::from_millis(10));
        }
        // So that another instance need not wait for the claim to lapse. It fails if this one does not lead.
        let _ = self.core.resign();
    }
}
