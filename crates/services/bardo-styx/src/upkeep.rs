//! The threads that pass the log on, and that keep the database within its limits.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use axum::extract::ws::Utf8Bytes;
use bardo_serve::Error;
use bardo_sql::params;

use crate::bus::Signal;
use crate::core::Core;
use crate::hub::Outbound;
use crate::lethe::MarketTrail;

/// How often the log is read when no signal comes.
const LOOK_EVERY: Duration = Duration::from_millis(250);
const PAGE: usize = 256;
/// The seconds between an instance's beats. Its Golems count as gone once it has missed three.
pub(crate) const BEAT: i64 = 5;
pub(crate) const MOST_MEMORIES: i64 = 4_096;
/// A Golem's entries are counted once it has written this many more.
const SLACK: i64 = 64;

/// Returns whether there may be more.
fn pass_on(core: &Core, (entry, trail): &mut (u64, u64)) -> Result<bool, Error> {
    let (entries, trails) = core.db.read(|sql| {
        let entries = "SELECT id, owner, golem, market, CASE WHEN shared = 1 THEN frame END FROM entries WHERE id > ?1 ORDER BY id LIMIT ?2";
        let trails = "SELECT market, pace, trail, changed FROM trails WHERE changed > ?1 ORDER BY changed";
        Ok::<_, Error>((sql.rows(entries, params![*entry, PAGE as u64])?, sql.rows(trails, params![*trail])?))
    })?;
    for row in &entries {
        *entry = row.int(0).unsigned_abs();
        if let Some(frame) = row.maybe_text(4).map(Utf8Bytes::from) {
            core.hub.tell_clade(row.text(1), |member| {
                (member.name != row.text(2) && member.market == row.text(3))
                    .then(|| Outbound::Entry(*entry, frame.clone()))
            });
        }
    }
    for row in &trails {
        *trail = row.int(3).unsigned_abs();
        let laid = MarketTrail::read(row)?;
        core.hub.tell_lethe(&laid.market, |member| Outbound::Frame(laid.frame(member).into()));
    }
    Ok(entries.len() == PAGE)
}

pub(crate) fn relay(core: &Core, log_wakeup: &Receiver<()>, mut read: (u64, u64)) {
    while !core.is_closed.load(Relaxed) {
        // The error is dropped, since the threads that write report a database that is down.
        if !pass_on(core, &mut read).unwrap_or(false) {
            let _ = log_wakeup.recv_timeout(LOOK_EVERY);
        }
    }
}

pub(crate) fn beat(core: &Core) -> Result<(), Error> {
    core.signal(Signal::Wrote);
    core.db.jot(|sql| {
        sql.execute("DELETE FROM instances WHERE seen < ?1", params![core.now().unix() - 3 * BEAT])?;
        Ok(sql
            .execute(
                "INSERT INTO instances VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET seen = ?2",
                params![&core.instance, core.now().unix()],
            )
            .map(drop)?)
    })
}

/// The oldest go first. Each Golem has a transaction of its own, so that no write waits long.
fn prune(core: &Core) -> Result<(), Error> {
    for row in
        core.db.read(|sql| sql.rows("SELECT name, owner FROM golems WHERE unpruned >= ?1", params![SLACK]))?
    {
        core.db.jot(|sql| {
            let memories = "DELETE FROM entries WHERE golem = ?1 AND kind = 'memory' AND id <= \
                (SELECT id FROM entries WHERE golem = ?1 AND kind = 'memory' ORDER BY id DESC LIMIT 1 OFFSET ?2)";
            let all = "DELETE FROM entries WHERE owner = ?1 AND id <= (SELECT id FROM entries WHERE owner = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
            sql.execute(memories, params![row.text(0), MOST_MEMORIES])?;
            sql.execute(all, params![row.text(1), core.settings.entries])?;
            sql.execute("UPDATE golems SET unpruned = 0 WHERE name = ?1", params![row.text(0)])
        })?;
    }
    Ok(())
}

pub(crate) fn keep_house(core: &Core) {
    for round in (1u64..).take_while(|_| !core.is_closed.load(Relaxed)) {
        std::thread::sleep(Duration::from_secs(BEAT.unsigned_abs()));
        core.prune_reputations();
        let fade = || if round % 120 == 0 { core.db.jot(|sql| core.evaporate(sql)) } else { Ok(()) };
        let chores =
            [beat(core), prune(core), fade(), core.payments.iter().try_for_each(|payments| payments.sweep())];
        chores
            .into_iter()
            .filter_map(Result::err)
            .take(1)
            .for_each(|error| (core.log)(&format!("housekeeping: {error}")));
    }
}
