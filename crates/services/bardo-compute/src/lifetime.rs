//! What the leader does for one Golem when it is due: provision it, warn of its end, restart it, and take it down.

use std::sync::atomic::Ordering::Relaxed;

use bardo_compute_api::{HostedStatus, SETTLEMENT_TIME};
use bardo_sql::params;
use serde_json::json;

use crate::core::{Core, Txn, timestamp};
use crate::golem::{HostedGolem, Termination};
use crate::{Error, provision};

/// The times left, in sixths of a paid hour, at which the owner is warned.
const WARNINGS: [i64; 3] = [144, 6, 1];
/// These are in milliseconds. The first two together keep a machine from outliving its expiry by a minute.
const FOR_AN_ANSWER: i64 = 20_000;
const FOR_LAST_WORDS: i64 = 35_000;
/// How long a Golem that is ended before its expiry is given to settle, and then to say how that went.
const FOR_AN_EARLY_END: i64 = 1_000 * SETTLEMENT_TIME.seconds() + FOR_LAST_WORDS;
const FOR_A_BROKEN_GOLEM: i64 = 1_800_000;
const FOR_OTHER_SIGNERS: i64 = 7 * 86_400_000;
const LOOK_FOR_A_GRANT: i64 = 30_000;
const LOOK_AGAIN: i64 = 5_000;
const SWEEP_AGAIN: i64 = 60_000;

impl Txn<'_, '_> {
    /// Begins a Golem's end, and refunds whatever its machine has not taken. Only the first cause counts.
    pub(crate) fn end(
        &mut self,
        golem: &mut HostedGolem,
        cause: HostedStatus,
        reason: &str,
    ) -> Result<(), Error> {
        if golem.end.is_some() {
            return Ok(());
        }
        (golem.status, golem.end) = (
            HostedStatus::Ending,
            Some(Termination { cause, reason: reason.into(), since: self.now, is_released: false }),
        );
        golem.nudge(self.now);
        for (id, _) in std::mem::take(&mut golem.offers) {
            let sale = self.known_sale(&id)?;
            self.refund(sale.amount, sale, Some(golem), reason)?;
        }
        self.emit("golem.ending", Some(golem), json!({ "cause": cause, "reason": reason }))
    }

    /// Refunds the time since its machine was last known to run it.
    fn refund_unheard(&mut self, golem: &HostedGolem) -> Result<(), Error> {
        let seen = self.sql.count("SELECT seen FROM golems WHERE name = ?1", params![&golem.name])?;
        self.refund_rest(golem, seen, "its machine stopped running it")
    }
}

impl Core {
    /// The Golems that need the leader now.
    pub(crate) fn due(&self) -> Result<Vec<String>, Error> {
        self.read(|txn| {
            txn.words(
                "SELECT name FROM golems WHERE due <= ?1 ORDER BY due, name LIMIT 128",
                params![txn.now],
            )
        })
    }

    pub(crate) fn tend(&self, name: &str) -> Result<(), Error> {
        let golem = self.read(|txn| txn.golem(name))?;
        let next = match (&golem.end, golem.status) {
            (Some(end), _) => self.take_down(&golem, end),
            (_, HostedStatus::Paying) => Ok(None),
            _ => self.keep_alive(&golem),
        };
        let again = if golem.status.is_final() { SWEEP_AGAIN } else { LOOK_AGAIN };
        self.lead(|txn| {
            txn.change(name, |txn, now| {
                match &next {
                    Err(_) => now.due = Some(txn.now + again),
                    Ok(next) if now.nudges == golem.nudges => now.due = *next,
                    Ok(_) => {}
                }
                Ok(())
            })
        })?;
        next.map(drop)
    }

    fn amend(
        &self,
        golem: &HostedGolem,
        change: impl FnOnce(&mut Txn<'_, '_>, &mut HostedGolem) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.lead(|txn| txn.change(&golem.name, change))
    }

    /// A timeout restarts when this instance becomes the leader, since no answer could have been received before that.
    fn has_waited(&self, since: i64, patience: i64) -> bool {
        self.now() >= since.max(self.led_since.load(Relaxed)) + patience
    }

    fn keep_alive(&self, golem: &HostedGolem) -> Result<Option<i64>, Error> {
        if golem.expires().is_some_and(|expires| self.now() >= expires) {
            return self.expire(golem);
        }
        let provisioning =
            golem.session.step().map(|_| provision::advance(self, golem)).transpose()?.flatten();
        let times = [provisioning, self.warn(golem)?, self.watch(golem)?, self.look_for_grant(golem)];
        if golem.wallet.purse_may_be_low && golem.born.is_some() {
            self.refuel_purse(golem)?;
        }
        Ok(times.into_iter().flatten().min())
    }

    /// Returns when to look again. A chain that does not answer must not hold up the rest, and is asked again then.
    fn look_for_grant(&self, golem: &HostedGolem) -> Option<i64> {
        golem.wallet.drafted_at.filter(|drafted| self.now() < drafted + FOR_OTHER_SIGNERS)?;
        let _ = self.take_up_draft(golem);
        Some(self.now() + LOOK_FOR_A_GRANT)
    }

    /// The machine may have accepted a pending extension while the control plane was down. So the machine is
    /// asked before anything is refunded.
    fn expire(&self, golem: &HostedGolem) -> Result<Option<i64>, Error> {
        if self.read(|txn| txn.awaits_claim(golem))? && self.revive(golem).unwrap_or(true) {
            return Ok(Some(self.now() + LOOK_AGAIN));
        }
        let may_answer = !golem.offers.is_empty() && self.revive(golem).unwrap_or(true);
        self.amend(golem, |txn, now| {
            if now.nudges != golem.nudges {
                return Ok(());
            }
            let is_over = !may_answer
                || self.has_waited(*now.contact.overdue_since.get_or_insert(txn.now), FOR_AN_ANSWER);
            if is_over { txn.end(now, HostedStatus::Expired, "its paid time ran out") } else { Ok(()) }
        })?;
        Ok(Some(self.now() + 1_000))
    }

    /// Returns the time of the next warning, or of its expiry.
    fn warn(&self, golem: &HostedGolem) -> Result<Option<i64>, Error> {
        let Some(expires) = golem.expires() else { return Ok(None) };
        let marks = WARNINGS.map(|sixths| sixths * self.settings.hour.seconds() / 6);
        let marks =
            marks.into_iter().filter(|&mark| mark > 0 && mark < golem.warned.unwrap_or(golem.seconds as i64));
        let (passed, ahead): (Vec<i64>, Vec<i64>) =
            marks.partition(|mark| expires - 1_000 * mark <= self.now());
        if let Some(&mark) = passed.last() {
            self.amend(golem, |txn, now| {
                if now.expires() != Some(expires) {
                    return Ok(());
                }
                now.warned = Some(mark);
                txn.emit(
                    "golem.expiring",
                    Some(now),
                    json!({ "expires_at": timestamp(expires), "seconds_left": (expires - txn.now) / 1_000 }),
                )
            })?;
        }
        Ok(Some(expires - 1_000 * ahead.first().unwrap_or(&0)))
    }

    /// Restarts a silent machine, with its disk. One that is gone, or that says its Golem cannot run, is lost. One
    /// that only cannot be heard may be trading, and is left to its lease.
    fn watch(&self, golem: &HostedGolem) -> Result<Option<i64>, Error> {
        let Some(since) = golem.contact.silent_since else { return Ok(None) };
        if (golem.contact.trouble.is_some() && self.has_waited(since, FOR_A_BROKEN_GOLEM))
            || !self.revive(golem)?
        {
            self.amend(golem, |txn, now| match now.contact.silent_since {
                Some(_) if now.end.is_none() => txn
                    .end(now, HostedStatus::Lost, "its machine was lost")
                    .and_then(|()| txn.refund_unheard(now)),
                _ => Ok(()),
            })?;
        }
        Ok(Some(self.now() + LOOK_AGAIN))
    }

    /// Thanatopsis begins before expiry, and the wait for it is counted from expiry.
    fn has_had_its_time(&self, golem: &HostedGolem, end: &Termination) -> bool {
        let expired =
            golem.expires().is_some_and(|expires| self.has_waited(end.since.max(expires), FOR_LAST_WORDS));
        let is_quick = !golem.wallet.has_grant && end.cause != HostedStatus::Expired;
        expired || self.has_waited(end.since, if is_quick { FOR_LAST_WORDS } else { FOR_AN_EARLY_END })
    }

    fn take_down(&self, golem: &HostedGolem, end: &Termination) -> Result<Option<i64>, Error> {
        if golem.status.is_final() {
            return self.sweep_wallet(golem).map(|()| None);
        }
        let is_awaited =
            !golem.contact.has_finished && !end.is_released && (golem.is_deployed || golem.wallet.has_grant);
        if is_awaited {
            // One that its failsafe stopped is started again, for its last snapshot.
            if !self.has_had_its_time(golem, end) && self.revive(golem).unwrap_or(true) {
                return Ok(Some(self.now() + 1_000));
            }
            self.amend(golem, |txn, now| {
                now.end.iter_mut().for_each(|end| end.is_released = true);
                let is_unheard = end.cause == HostedStatus::Expired || now.contact.silent_since.is_some();
                if is_unheard && !now.contact.has_finished { txn.refund_unheard(now) } else { Ok(()) }
            })?;
        }
        golem.machine.iter().try_for_each(|id| self.provider.destroy(id))?;
        self.amend(golem, |txn, now| {
            now.machine.iter().try_for_each(|id| txn.forget_machine(id))?;
            now.status = end.cause;
            txn.emit("golem.ended", Some(now), json!({ "status": end.cause, "reason": end.reason }))
        })?;
        Ok(golem.wallet.privy_id.as_ref().map(|_| self.now()))
    }
}
