//! What a hosted Golem reaches besides its control plane: Styx, and its owner's model or the operator's.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use golem_context::{Model, ModelRequest, ModelResponse, ModelTerms, Prices};
use golem_evm::{LocalKey, Rpc, Signer};
use golem_inference::{Adviser, Endpoint, Lessons, Models, Preset};
use golem_runtime::Error;
use golem_tools::{ChainTools, ModelWithTools, ToolErrorKind, ToolTier, Toolbox};
use styx_client::{ClientConfig, StyxClient};

use crate::machine::{GOLEM, GRANT, Machine, PASS};
use crate::support::failed;
use crate::{Assignment, ModelAccess, OwnServices, keys};

const PATIENCE: Duration = Duration::from_secs(60);
/// The most that a model may cost in a day beyond its allowance, in millionths of a dollar.
const DAILY_CAP: u64 = 250_000;
/// A call's budget is reserved at these prices, which are a ceiling. It is then settled at the cost that the gateway
/// reports.
const PRICES: Prices = Prices { input: 5_000_000, output: 25_000_000 };

/// The key that signs its messages on Styx, which is reported. A Golem that registers itself uses its trading key.
pub(crate) fn speaker(
    machine: &Machine,
    golem: &Assignment,
    signer: Option<&Signer>,
) -> Result<Option<LocalKey>, Error> {
    let key = match signer {
        _ if golem.styx.is_none() => return Ok(None),
        Some(Signer::Local(key)) => key.clone(),
        _ => keys::plain(machine, "styx.key")?,
    };
    machine.announce(|state| state.report.styx_key = Some(key.address()));
    Ok(Some(key))
}

pub(crate) fn styx_client(machine: &Arc<Machine>, origin: &str, key: LocalKey, rpc: Rpc) -> StyxClient {
    let own = machine.clone();
    let mut config = ClientConfig::new(origin, machine.path(GOLEM), key, machine.path(PASS));
    config.reader = machine.reader_context();
    config.chain = Some(rpc);
    StyxClient::start(config, move |line| own.log("note", line))
}

fn adviser(machine: &Machine, (url, token): &(String, String)) -> Result<Arc<Adviser>, Error> {
    let mut endpoint = Endpoint::new(Preset::Gateway, Some(&format!("{url}/v1").into()), "fast", PATIENCE)
        .map_err(failed)?;
    (endpoint.key, endpoint.prices) = (Some(token.clone().into()), PRICES);
    Ok(Arc::new(sole_adviser(machine, endpoint, DAILY_CAP)))
}

/// One model for every tier.
fn sole_adviser(machine: &Machine, mut endpoint: Endpoint, daily_cap: u64) -> Adviser {
    endpoint.lessons = Lessons::in_folder(&machine.path(""));
    let (models, mut terms) = (Models(vec![endpoint]), ModelTerms::default());
    terms.daily_cap = daily_cap;
    Adviser::new([models.clone(), models, Models::default()], terms, None, None)
}

fn own_adviser(machine: &Machine, access: &ModelAccess) -> Result<Adviser, Error> {
    let known = Preset::ALL.into_iter().find(|(_, name, _)| *name == access.preset);
    let preset = known.map_or(Preset::Compatible, |(preset, ..)| preset);
    let mut endpoint =
        Endpoint::new(preset, Some(&access.url.clone().into()), &access.model, PATIENCE).map_err(failed)?;
    (endpoint.key, endpoint.prices) = (access.key.clone().map(Into::into), access.prices);
    endpoint.max_tokens = access.max_tokens;
    endpoint.effort = access.reasoning_effort.as_deref().and_then(|effort| effort.parse().ok());
    Ok(sole_adviser(machine, endpoint, access.daily_cap))
}

/// The tools that read its own chain. None of them takes a URL.
fn tools(machine: &Machine, golem: &Assignment) -> Toolbox {
    let (golem, mut toolbox) = (golem.clone(), Toolbox::up_to(ToolTier::Read));
    let connect = move || golem.connect().map_err(|error| ToolErrorKind::NotConfigured.because(error));
    toolbox.extend(ChainTools::new(connect, Some(machine.path(GRANT))).tools());
    toolbox
}

/// The gateway's model. Its token lasts as long as the hosting, so each extension brings another.
struct GatewayModel(Arc<Machine>, Mutex<((String, String), Arc<Adviser>)>);

impl GatewayModel {
    fn current(&self) -> Arc<Adviser> {
        let latest = self.0.state().saved.golem.as_ref().and_then(|golem| golem.gateway.clone());
        let mut known = self.1.lock().expect("no thread has panicked");
        if let Some(access) = latest.filter(|access| *access != known.0)
            && let Ok(adviser) = adviser(&self.0, &access)
        {
            *known = (access, adviser);
        }
        known.1.clone()
    }
}

impl fmt::Debug for GatewayModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.current().fmt(f)
    }
}

impl Model for GatewayModel {
    fn terms(&self) -> ModelTerms {
        self.current().terms()
    }

    fn run(&self, model_request: &ModelRequest) -> ModelResponse {
        self.current().run(model_request)
    }
}

pub(crate) fn model(
    machine: &Arc<Machine>,
    golem: &Assignment,
    own: &OwnServices,
) -> Result<Option<Arc<dyn Model>>, Error> {
    Ok(match (&own.model, &golem.gateway) {
        (Some(access), _) => {
            Some(Arc::new(ModelWithTools(own_adviser(machine, access)?, tools(machine, golem))))
        }
        (None, Some(access)) => {
            let model =
                GatewayModel(machine.clone(), Mutex::new((access.clone(), adviser(machine, access)?)));
            Some(Arc::new(ModelWithTools(model, tools(machine, golem))))
        }
        (None, None) => None,
    })
}
