//! What every part of an instance shares.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bardo_serve::{Error, Log, PaymentAcceptor, blocking};
use bardo_sql::Db;
use golem_core::{Secret, Timestamp};
use golem_evm::{Clock, SystemClock};

use crate::model::SoldModel;
use crate::settings::GatewaySettings;

pub(crate) struct Core {
    pub(crate) settings: GatewaySettings,
    pub(crate) models: Vec<SoldModel>,
    pub(crate) secret: Secret,
    pub(crate) db: Arc<Db>,
    pub(crate) payments: PaymentAcceptor,
    /// The calls that each account has under way on this instance.
    pub(crate) busy: Mutex<HashMap<String, usize>>,
    pub(crate) log: Log,
}

impl Core {
    pub(crate) fn now(&self) -> Timestamp {
        SystemClock.now()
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
