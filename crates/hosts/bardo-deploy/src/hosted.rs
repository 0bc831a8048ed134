//! Buys a Golem from Bardo Compute, grants to it if it is live, and follows it to its first heartbeat.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_client::{ComputeClient, Payer};
use bardo_compute_api::{
    CustodyMode, GolemDetail, Pricing, ProvisionStep, PurchaseRequest, describe_hosting_end, fitting_tick,
    grant_length,
};
use bardo_owner::{GrantContext, GrantTerms, GrantTrial, HostedKeys, SpareCash};
use bardo_user::shell_path;
use golem_core::format::{count, duration, money};
use golem_core::{Amount, Span};
use golem_custody::GrantKind;
use golem_defi::Trading;
use golem_evm::ChainError;
use golem_setup::{GolemSetup, registry};

use crate::error::DeployError;
use crate::own_services::OwnSettings;
use crate::spec::{DeploySpec, check_is_empty};

/// The hosting to buy.
pub struct HostingPlan<'a> {
    /// The size of machine.
    pub tier: &'a str,
    /// How many hours to pay for.
    pub hours: u64,
    /// Where it is to run. The default is wherever there is room.
    pub region: Option<&'a str>,
    /// A hosted Golem of the same owner's, to inherit from.
    pub parent: Option<&'a str>,
    /// Whether it may ask the operator's model.
    pub model: bool,
    /// Whether it is given the model in the settings, with its key.
    pub own_model: bool,
    /// Whether to buy it even if the service has too little history to fill its windows.
    pub cold_start: bool,
    /// A higher price is refused without asking.
    pub max_price: Amount,
    /// Where to keep a live Golem's settings and grant. The default is a folder with its name.
    pub folder: Option<&'a Path>,
}

/// A Golem that is paid for, and may not have started yet.
pub struct BoughtGolem {
    /// Its name on the service.
    pub name: String,
    spec: DeploySpec,
    compute: Arc<ComputeClient>,
    folder: PathBuf,
}

impl DeploySpec {
    /// The Compute service that the settings name.
    pub fn compute_url(&self) -> Option<&str> {
        self.setup.settings.compute.url.as_deref()
    }

    /// Shows the price, asks, and pays. Whatever would stop the grant is found before anything is paid.
    pub fn buy(
        self,
        compute: Arc<ComputeClient>,
        plan: &HostingPlan<'_>,
    ) -> Result<BoughtGolem, DeployError> {
        let pricing = compute.pricing()?;
        if self.custody().is_some() {
            self.check_can_grant(&compute, &pricing, plan.folder)?;
        } else if self.terms.self_extend.is_some() {
            return Err(DeployError::Input(
                "--self-extend needs --custody, since profit on paper cannot pay".into(),
            ));
        }
        let own = OwnSettings::read(&self.setup, &pricing, plan.own_model)?;
        let (roster, archetypes) = self.setup.roster_with_files()?;
        let purchase = PurchaseRequest {
            archetype: roster.map(|roster| roster.lead().name.to_string()),
            archetypes,
            cold_start: plan.cold_start,
            strategy: self.text.clone(),
            set: self.override_pairs().collect(),
            tier: Some(plan.tier.into()),
            hours: plan.hours,
            custody: self.custody(),
            region: plan.region.map(String::from),
            tick: self.setup.settings.chain.tick.map(|tick| tick.to_string()),
            parent: plan.parent.map(String::from),
            model: plan.model,
        };
        let payer = Payer { max_price: plan.max_price, user: &*self.setup.user };
        let mut facts = self.describe_purchase(plan, &pricing)?;
        facts.extend(purchase.archetype.clone().map(|name| ("Archetype", name)));
        facts.extend(own.facts.clone());
        let name = compute.buy(&purchase, payer, facts)?;
        self.hand_over(&own, &compute, &name, plan);
        let folder = plan.folder.unwrap_or(name.as_ref()).into();
        // The grant's length is then the owner's own figure, and not the service's word for the paid time.
        let (mut spec, hosting) = (self, Span::from_seconds(3_600 * plan.hours as i64));
        if spec.terms.self_extend.is_none() {
            spec.terms.length.get_or_insert(grant_length(hosting));
        }
        Ok(BoughtGolem { name, spec, compute, folder })
    }

    /// A Golem that is paid for runs without its owner's model and receivers sooner than not at all.
    fn hand_over(&self, own: &OwnSettings, compute: &ComputeClient, name: &str, plan: &HostingPlan<'_>) {
        let flag = if plan.own_model { " --own-model" } else { "" };
        let command = format!("`bardo configure {name} --config golem.toml{flag}`");
        if !own.facts.is_empty()
            && let Err(error) = own.send(compute, name)
        {
            self.setup.user.warn(&format!(
                "{name} has not taken all of your settings: {error}. Mend them, and run {command}"
            ));
        } else if self.custody().is_some() && !own.has_alerts() {
            self.setup.user.warn(&format!("nobody would hear of a stuck exit; set alerts.webhook or alerts.telegram_chat, and run {command}"));
        }
    }

    fn check_can_grant(
        &self,
        compute: &ComputeClient,
        pricing: &Pricing,
        folder: Option<&Path>,
    ) -> Result<(), DeployError> {
        let refuse = |complaint: &str| Err(DeployError::Input(format!("{complaint}; nothing was paid")));
        if self.setup.settings.chain.rpc.is_empty() {
            return refuse("a grant needs a chain: give --config FILE or --set chain.rpc=URL");
        }
        folder.map_or(Ok(()), check_is_empty)?;
        let (rpc, venue) = self.setup.connect(false)?;
        let (venue, owner) = (venue.for_market(self.strategy.market())?, compute.key()?.address());
        if !pricing.network.is(&format!("eip155:{}", venue.book.chain_id)) {
            let chain = venue.book.chain_id;
            return refuse(&format!(
                "chain.rpc is on chain {chain}, and the service is on {}",
                pricing.network
            ));
        }
        if self.terms.float {
            return refuse(GrantTerms::NO_REMOTE_FLOAT);
        }
        let kind = if self.custody().is_some_and(CustodyMode::has_account) {
            GrantKind::Account
        } else {
            GrantKind::Cage
        };
        // The service also counts the price, and the Golems that still wait for their grants.
        if let Some(lack) = SpareCash::read(&rpc, &venue, owner, kind)?.describe_lack(self.strategy.capital())
        {
            return refuse(&lack);
        }
        let wanted = (&self.strategy, &self.terms.limits);
        match GrantTrial::run(&rpc, &venue, (owner, kind), wanted, pricing.sponsored_gas != "0") {
            Err(ChainError::Input(obstacle)) => refuse(&obstacle),
            trial => Ok(trial.map(drop)?),
        }
    }

    fn describe_purchase(
        &self,
        plan: &HostingPlan<'_>,
        pricing: &Pricing,
    ) -> Result<Vec<(&'static str, String)>, DeployError> {
        let strategy = &self.strategy;
        let usual = pricing.tick.parse().unwrap_or(Span::HOUR);
        let longest_window =
            |tick| Trading::new(strategy, tick, true, &[]).ok().map(|trading| trading.bars_needed());
        let fitting = fitting_tick(usual, longest_window).filter(|_| pricing.has_history);
        let tick = self.setup.settings.chain.tick.or(fitting).unwrap_or(usual);
        let bars = Trading::new(strategy, tick, true, &[])?.bars_needed() as i64;
        if bars > 1 && plan.cold_start {
            let wait = duration(Span::from_seconds(bars * tick.seconds()));
            self.setup.user.warn(&format!("without history, a rule's window will take {wait} to fill"));
        }
        let how = if self.custody().is_some() { "live" } else { "on paper" };
        let mut facts = vec![(
            "Strategy",
            format!(
                "{}: {} {how}, with {} and a tick of {tick}",
                strategy.title(),
                strategy.market(),
                money(strategy.capital())
            ),
        )];
        if let Some(tier) = pricing.tiers.iter().find(|tier| tier.name == plan.tier) {
            facts.push((
                "Tier",
                format!(
                    "{} ({} CPU, {} MB, {} USDC an hour)",
                    plan.tier, tier.cpus, tier.memory_mb, tier.price_per_hour
                ),
            ));
        }
        if let Some(gateway) = pricing.gateway_url.as_ref().filter(|_| plan.model) {
            facts.push((
                "Model",
                format!("the operator's, at {gateway}; what passes the tier's allowance is billed there"),
            ));
        }
        facts.push(("Time", format!("{} from its first heartbeat", count(plan.hours, "hour"))));
        facts.push(("Then", describe_hosting_end(&strategy.end_of_line(), self.custody().is_some())));
        if self.custody().is_some() {
            let hosting = Span::from_seconds(3_600 * plan.hours as i64);
            let grant = match self.terms.length {
                Some(length) if length < hosting => {
                    format!("it ends first, after {}, and the Golem with it", duration(length))
                }
                None if self.terms.self_extend.is_none() => {
                    "it ends an hour after the hosting, and `bardo extend` renews it".into()
                }
                _ => "it may outlast the machine, until `bardo destroy` or `bardo revoke` ends it".into(),
            };
            facts.push(("Grant", grant));
        }
        Ok(facts)
    }
}

impl BoughtGolem {
    /// Writes a live Golem's folder and signs its grant. Returns its `golem.toml`, or `None` for one on paper.
    pub fn grant(&mut self) -> Result<Option<PathBuf>, DeployError> {
        if self.spec.custody().is_none() {
            return Ok(None);
        }
        let hosting = &mut self.spec.setup.settings.compute;
        hosting.url = Some(self.compute.url());
        hosting.golem = Some(self.name.clone());
        let settings = self.spec.write_folder(&self.folder)?;
        registry::add_hosted(&self.name, &settings);
        self.sign_grant(&settings).map_err(|error| {
            let (name, settings) = (&self.name, shell_path(&settings));
            DeployError::context(error, format!("{name} is paid for and has no grant. Run `bardo grant --config {settings}`, or `bardo destroy {name}` for a refund"))
        })?;
        Ok(Some(settings))
    }

    fn sign_grant(&self, settings: &Path) -> Result<(), DeployError> {
        let setup = GolemSetup::from_file(settings, self.spec.setup.user.clone())?;
        let context =
            GrantContext::new(setup, Some(HostedKeys::wait_for(self.compute.clone(), &self.name)?))?;
        context.sign(&self.spec.terms, self.compute.signer()?, &self.spec.overrides)?.finish()?;
        Ok(())
    }

    /// Follows its provisioning until its heartbeat runs or cannot. It has an `expires_at` only if it started.
    pub fn wait_for_start(&self, on_step: impl Fn(ProvisionStep)) -> Result<GolemDetail, DeployError> {
        Ok(self.compute.wait_for(&self.name, |golem| {
            if let Some(step) = golem.step {
                on_step(step);
            }
            golem.public.status.is_final() || golem.public.expires_at.is_some()
        })?)
    }
}
