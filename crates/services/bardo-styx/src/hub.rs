//! This instance's connections, by owner. Nothing here waits: one that falls behind is closed, and catches up from the
//! database when it comes back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::ws::Utf8Bytes;
use tokio::sync::{mpsc, oneshot};

use crate::member::ConnectedGolem;

const QUEUE: usize = 512;

/// What a connection is to send.
#[derive(Clone)]
pub(crate) enum Outbound {
    Entry(u64, Utf8Bytes),
    Frame(Utf8Bytes),
    Bye(Arc<str>),
}

type Connections = Vec<(Arc<ConnectedGolem>, mpsc::Sender<Outbound>)>;
pub(crate) type CommandResult = Result<String, String>;

#[derive(Default)]
pub(crate) struct Hub {
    owners: Mutex<HashMap<String, Connections>>,
    /// Those who wait for a Golem's answer, by its name and their order's id.
    waiting: Mutex<HashMap<(String, u64), oneshot::Sender<CommandResult>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn offer(connections: &mut Connections, push: &impl Fn(&ConnectedGolem) -> Option<Outbound>) {
    connections.retain(|(member, queue)| push(member).is_none_or(|push| queue.try_send(push).is_ok()));
}

impl Hub {
    pub(crate) fn register(&self, member: &Arc<ConnectedGolem>) -> mpsc::Receiver<Outbound> {
        let (queue, pushes) = mpsc::channel(QUEUE);
        locked(&self.owners).entry(member.owner.clone()).or_default().push((member.clone(), queue));
        pushes
    }

    pub(crate) fn unregister(&self, gone: &ConnectedGolem) {
        let mut owners = locked(&self.owners);
        owners
            .get_mut(&gone.owner)
            .into_iter()
            .for_each(|connections| connections.retain(|(member, _)| member.session != gone.session));
        if owners.get(&gone.owner).is_some_and(Vec::is_empty) {
            owners.remove(&gone.owner);
        }
    }

    /// The only way to a clade's connections, so that nothing of one owner's can reach another's.
    pub(crate) fn tell_clade(&self, owner: &str, push: impl Fn(&ConnectedGolem) -> Option<Outbound>) {
        locked(&self.owners).get_mut(owner).into_iter().for_each(|connections| offer(connections, &push));
    }

    pub(crate) fn tell_lethe(&self, market: &str, push: impl Fn(&ConnectedGolem) -> Outbound) {
        let push = |member: &ConnectedGolem| {
            (member.reputed.is_some() && member.market == market).then(|| push(member))
        };
        locked(&self.owners).values_mut().for_each(|connections| offer(connections, &push));
    }

    pub(crate) fn expect(&self, name: &str, id: u64) -> oneshot::Receiver<CommandResult> {
        let ((sender, answer), mut waiting) = (oneshot::channel(), locked(&self.waiting));
        waiting.retain(|_, sender| !sender.is_closed());
        waiting.insert((name.into(), id), sender);
        answer
    }

    pub(crate) fn answer(&self, name: String, id: u64, answer: CommandResult) {
        locked(&self.waiting).remove(&(name, id)).map(|sender| sender.send(answer));
    }
}
