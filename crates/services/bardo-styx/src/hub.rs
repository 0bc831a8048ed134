//! This instance's connections, by owner. Nothing here waits: one that falls behind is closed, and catches up from the
//! database when it comes back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::ws::Utf8Bytes;
use tokio::sync::{mpsc, oneshot};

use crate::admission::Member;

const QUEUE: usize = 512;

/// What a connection is to send.
#[derive(Clone)]
pub(crate) enum Push {
    Entry(u64, Utf8Bytes),
    Frame(Utf8Bytes),
    Bye(Arc<str>),
}

type Seats = Vec<(Arc<Member>, mpsc::Sender<Push>)>;
pub(crate) type Answer = Result<String, String>;

#[derive(Default)]
pub(crate) struct Hub {
    owners: Mutex<HashMap<String, Seats>>,
    /// Those who wait for a Golem's answer, by its name and their order's id.
    waiting: Mutex<HashMap<(String, u64), oneshot::Sender<Answer>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn offer(seats: &mut Seats, push: &impl Fn(&Member) -> Option<Push>) {
    seats.retain(|(member, queue)| push(member).is_none_or(|push| queue.try_send(push).is_ok()));
}

impl Hub {
    pub(crate) fn seat(&self, member: &Arc<Member>) -> mpsc::Receiver<Push> {
        let (queue, pushes) = mpsc::channel(QUEUE);
        locked(&self.owners).entry(member.owner.clone()).or_default().push((member.clone(), queue));
        pushes
    }

    pub(crate) fn unseat(&self, gone: &Member) {
        let mut owners = locked(&self.owners);
        owners
            .get_mut(&gone.owner)
            .into_iter()
            .for_each(|seats| seats.retain(|(member, _)| member.session != gone.session));
        if owners.get(&gone.owner).is_some_and(Vec::is_empty) {
            owners.remove(&gone.owner);
        }
    }

    /// The only way to a clade's connections, so that nothing of one owner's can reach another's.
    pub(crate) fn tell_clade(&self, owner: &str, push: impl Fn(&Member) -> Option<Push>) {
        locked(&self.owners).get_mut(owner).into_iter().for_each(|seats| offer(seats, &push));
    }

    pub(crate) fn tell_lethe(&self, market: &str, push: impl Fn(&Member) -> Push) {
        let push =
            |member: &Member| (member.reputed.is_some() && member.market == market).then(|| push(member));
        locked(&self.owners).values_mut().for_each(|seats| offer(seats, &push));
    }

    pub(crate) fn expect(&self, name: &str, id: u64) -> oneshot::Receiver<Answer> {
        let ((sender, answer), mut waiting) = (oneshot::channel(), locked(&self.waiting));
        waiting.retain(|_, sender| !sender.is_closed());
        waiting.insert((name.into(), id), sender);
        answer
    }

    pub(crate) fn answer(&self, name: String, id: u64, answer: Answer) {
        locked(&self.waiting).remove(&(name, id)).map(|sender| sender.send(answer));
    }
}
