//! What an owner can have done through a relay.

use golem_evm::{Clock, SystemClock};
use golem_runtime::{Message, Request, Status};
use styx_protocol::OwnerCommand;

use crate::ClientConfig;

/// In Unix milliseconds.
pub(crate) fn now() -> u64 {
    SystemClock.elapsed().as_millis() as u64
}

/// The order has been checked.
pub(crate) fn obey(route: &ClientConfig, order: &OwnerCommand) -> Result<String, String> {
    let strategy = || route.strategy.as_ref().ok_or("its strategy cannot be reached through Styx");
    let done = match (order.verb.as_str(), Request::named(&order.verb)) {
        ("status", _) => {
            Status::read(&route.folder).map(|status| serde_json::to_string(&status).expect("it is JSON"))
        }
        ("strategy", _) => strategy()?.read(),
        ("revise", _) => strategy()?.write(&order.words).map(|()| "Saved.".into()),
        ("steer", _) => {
            let steer = serde_json::from_str(&order.words).map_err(|_| "the message cannot be read")?;
            Message::Steer(steer).send(&route.folder).map(|reply| reply.message)
        }
        (_, Some(request)) => request.send(&route.folder).map(|reply| reply.message),
        _ => return Err("this Golem does not know that command".into()),
    };
    done.map_err(|error| error.to_string())
}
