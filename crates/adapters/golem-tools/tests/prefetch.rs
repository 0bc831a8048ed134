//! How many requests the tools make.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bardo_devnet::Devnet;
use golem_evm::{Clock, Http, Rpc};
use golem_tools::{ChainTools, ToolTier, Toolbox};
use serde_json::json;

/// Seconds that pass only when the test says.
struct Still(AtomicU64);

impl Clock for Still {
    fn elapsed(&self) -> Duration {
        Duration::from_secs(self.0.load(Relaxed))
    }

    fn sleep(&self, _: Duration) {}
}

#[test]
fn reads_that_tend_to_follow_each_other_come_in_one_request_and_never_from_an_old_block() {
    let (anvil, clock) = (Devnet::start("2000".parse().unwrap(), |_| ()).unwrap(), Arc::new(Still(0.into())));
    let rpc =
        Rpc::new(vec![Arc::new(Http::new(&anvil.url().to_owned().into()).unwrap())], None, clock.clone());
    let (mut toolbox, link) = (Toolbox::up_to(ToolTier::Read), (rpc.clone(), anvil.venue().clone()));
    toolbox.extend(ChainTools::new(move || Ok(link.clone()), None).tools());
    let requests = [2_001, 2_002, 2_003, 2_004].map(|price| {
        anvil.move_to(price.to_string().parse().unwrap()).unwrap();
        clock.0.fetch_add(2, Relaxed);
        let before = rpc.requests();
        let [pool, feed] = [("pool_state", json!({})), ("token_price", json!({ "token": "ETH" }))]
            .map(|(name, arguments)| toolbox.call(name, arguments, &|_| ()).unwrap());
        assert!(
            (pool["price"].as_f64().unwrap() - f64::from(price)).abs() < 0.001
                && feed["dollars"] == price.to_string().as_str()
        );
        rpc.requests() - before
    });
    // One is for the head. Fourteen reads then take four requests, until the habit has been seen twice.
    assert_eq!(requests, [5, 5, 2, 2]);
}
