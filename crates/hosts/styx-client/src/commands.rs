//! Runs the commands that an owner sends through a relay.

use golem_evm::{Clock, SystemClock};
use golem_runtime::{Message, Request, Status};
use styx_protocol::OwnerCommand;

use crate::config::ClientConfig;

/// The time in Unix milliseconds.
pub(crate) fn now_millis() -> u64 {
    SystemClock.elapsed().as_millis() as u64
}

/// Runs a command whose signature the caller has checked.
pub(crate) fn execute(config: &ClientConfig, order: &OwnerCommand) -> Result<String, String> {
    let strategy = || config.strategy.as_ref().ok_or("its strategy cannot be reached through Styx");
    let done = match (order.verb.as_str(), Request::named(&order.verb)) {
        ("status", _) => Status::read_with(&config.folder, &config.reader)
            .map(|status| serde_json::to_string(&status).expect("it is JSON")),
        ("strategy", _) => strategy()?.read(),
        ("revise", _) => strategy()?.save_for(&config.folder, &order.words),
        ("steer", _) => {
            let steer = serde_json::from_str(&order.words).map_err(|_| "the message cannot be read")?;
            Message::Steer(steer).send(&config.folder).map(|reply| reply.message)
        }
        (_, Some(request)) => request.send(&config.folder).map(|reply| reply.message),
        _ => return Err("this Golem does not know that command".into()),
    };
    done.map_err(|error| error.to_string())
}
