//! Starting a Golem in its folder, and running it.

mod shutdown;

use golem_context::{ModelSetup, ModelTerms};
use golem_driver::{SimulatedExecutor, check_can_pay};
use golem_facts::Setup;

use crate::context::HostContext;
use crate::ending::{Outcome, Until};
use crate::entry::{Genesis, JournalInput};
use crate::error::Error;
use crate::extension::{Extension, Extensions};
use crate::golem::{Conception, Golem};
use crate::live::ChainMarket;
use crate::model_runner::ModelRunner;
use crate::parent;
use crate::plan::{Plan, World};
use crate::replay::Replay;

/// Where prices come from, and who carries out orders.
enum Mode {
    Replay(Box<SimulatedExecutor<Replay>>),
    Chain(Box<ChainMarket>),
}

/// A Golem that has been recovered or created, and holds its folder's lock.
pub struct Host {
    context: HostContext,
    mode: Mode,
    until: Until,
}

impl Host {
    /// Takes the folder and brings its Golem back, upgrading its store if an older version wrote it. If the plan does
    /// not fit that Golem, nothing else changes.
    pub fn start(plan: Plan<'_>, extensions: Vec<Box<dyn Extension>>) -> Result<Self, Error> {
        let extensions = Extensions::new(extensions)?;
        let terms = plan.model.as_ref().map(|model| model.terms()).unwrap_or_default();
        check_can_pay(&plan.strategy, &terms).map_err(Error::Input)?;
        let mut golem = Golem::open_or_create(&plan.folder, || conceive(&plan))?;

        let (state, began) = (&golem.state, golem.state.tracker().outline().setup);
        if plan.seed.is_some_and(|seed| seed != began.seed)
            || plan.rules_only.is_some_and(|alone| alone != began.rules_only)
        {
            let mind = if began.rules_only { "the rules alone" } else { "its whole mind" };
            return Err(Error::fixed_at_birth(format_args!("with seed {} and {mind}", began.seed)));
        }
        state.trading().revision(plan.strategy.clone(), |_, _| Ok::<_, Error>(Vec::new()))?;
        let last_tick = plan.ticks.map(|ticks| state.tracker().ticks().saturating_add(ticks));
        let until = Until { last_tick, stop: plan.stop.clone() };
        let mode =
            match (plan.world, &state.chain) {
                (World::Replay(series), None) => Mode::Replay(Box::new(SimulatedExecutor::new(
                    Replay::resume(series, state, plan.pace, until.clone())?,
                ))),
                (World::Chain(chain), Some(_)) => {
                    chain.carry_on_from(state.now());
                    Mode::Chain(Box::new(ChainMarket::resume(*chain, state, until.clone())?))
                }
                (_, None) => return Err(Error::fixed_at_birth("on a replayed file")),
                (_, Some(_)) => return Err(Error::fixed_at_birth("on a chain")),
            };

        let had = state.engine().model_setup().cloned().unwrap_or_default();
        let terms = if began.rules_only { ModelTerms::default() } else { terms };
        let has = ModelSetup { roster: plan.roster.unwrap_or(had.roster.clone()), terms };
        let changes = if state.tracker().ticks() > 0 { changes(&had, &has) } else { Vec::new() };
        if has != had || state.engine().pending_model_request().is_some() {
            golem.submit(golem.state.now(), JournalInput::Equip(Box::new(has)));
        }
        let share = plan.share.filter(|_| !began.rules_only);
        if share != golem.state.engine().kinship().map(|kinship| kinship.share) {
            golem.submit(golem.state.now(), JournalInput::Join(share));
        }
        let models = ModelRunner::new(plan.model);
        let mut context =
            HostContext::new(&plan.folder, golem, extensions, models, plan.strategy, plan.watch)?;
        context.report_refusals(plan.refused_edit, plan.settings_alert);
        context.watch_history(plan.history);
        plan.hosted_name.into_iter().for_each(|name| context.name = name);
        context.announce_start();
        changes.into_iter().for_each(|change| context.notice(change));
        Ok(Self { context, mode, until })
    }

    /// Runs until there is a reason to stop, and shuts down. On an error it stops at once, and the next
    /// start carries on from the last commit.
    pub fn run(mut self) -> Result<Outcome, Error> {
        let ending = match &mut self.mode {
            Mode::Replay(replay) => golem_driver::run(&mut self.context, replay.as_mut())?,
            Mode::Chain(chain) => golem_driver::run(&mut self.context, chain.as_mut())?,
        };
        self.shut_down(ending)
    }
}

fn conceive(plan: &Plan<'_>) -> Result<Conception, Error> {
    let setup = Setup {
        seed: plan.seed.unwrap_or(0),
        rules_only: plan.rules_only.unwrap_or(false),
        ..Setup::default()
    };
    let strategy = plan.strategy.clone();
    let (mut genesis, mut inputs) = match &plan.world {
        World::Chain(chain) => chain.conceive(setup, strategy)?,
        World::Replay(series) => {
            let setup = Setup { simulated: series.is_simulated(), ..setup };
            let genesis = Genesis { setup, strategy, interval: series.interval(), origin: None };
            (genesis, vec![(series.bars()[0].time, JournalInput::Begin)])
        }
    };
    if let Some(folder) = &plan.parent {
        parent::bequeath(folder, &mut genesis, &mut inputs)?;
    }
    Ok((genesis, inputs))
}

/// What an owner who has left out a setting would want to be told.
fn changes(had: &ModelSetup, has: &ModelSetup) -> Vec<String> {
    let (old, new) = (had.roster.lead(), has.roster.lead());
    let limits = (old.limits != new.limits)
        .then(|| format!("its archetype's limits have changed to those of `{}`", new.name));
    let model = had.terms.adviser.as_ref().filter(|_| has.terms.adviser.is_none());
    limits
        .into_iter()
        .chain(model.map(|name| format!("it last ran with the model `{name}`, and has none now")))
        .collect()
}
