//! Whether a service may start while something that it depends on is down.

use bardo_cloud::CloudError;

use crate::{Error, Log};

/// A service that is starting.
pub struct StartCheck<'a> {
    /// Whether any Golem depends on it already.
    pub has_golems: bool,
    /// What hears of an outage.
    pub log: &'a Log,
}

impl StartCheck<'_> {
    /// A refusal stops the start. So does silence, which is most often a wrong URL, unless that would keep the service
    /// from its Golems.
    pub fn judge(&self, tried: Result<(), CloudError>) -> Result<(), Error> {
        match tried {
            Err(CloudError::Failed(cause)) if self.has_golems => {
                (self.log)(&format!("it starts for the Golems that it has, although {cause}"));
                Ok(())
            }
            tried => tried.map_err(|error| Error::Input(error.to_string())),
        }
    }
}
