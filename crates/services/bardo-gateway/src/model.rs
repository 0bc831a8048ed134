//! The models that are on sale.

use bardo_serve::Error;
use golem_context::Prices;
use golem_inference::Models;

pub(crate) const EMBEDDER: &str = "embedder";

pub(crate) struct SoldModel {
    pub(crate) name: &'static str,
    pub(crate) prices: Prices,
    /// Whether an allowance covers it. It does not cover the deliberate model, which costs most.
    pub(crate) is_allowed: bool,
    pub(crate) providers: Models,
}

impl SoldModel {
    pub(crate) fn all(models: [Models; 3]) -> Result<Vec<Self>, Error> {
        if models.iter().flat_map(|models| &models.0).any(|endpoint| endpoint.payer.is_some()) {
            return Err(Error::Input(
                "BlockRun bills by the request and not by the token, so a gateway cannot sell it".into(),
            ));
        }
        let model = |(name, providers): (&'static str, Models)| {
            Some(Self {
                name,
                prices: providers.0.first()?.prices,
                is_allowed: name != "deliberate",
                providers,
            })
        };
        let all = Vec::from_iter(["fast", "deliberate", EMBEDDER].into_iter().zip(models).filter_map(model));
        if all.is_empty() {
            Err(Error::needs("a model: set inference.base_url and inference.model"))
        } else {
            Ok(all)
        }
    }
}
