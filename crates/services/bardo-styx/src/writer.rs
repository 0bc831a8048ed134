//! The one thread that writes for connections. It commits all that is waiting together, since a commit is the slow part.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use bardo_serve::Error;
use bardo_sql::{Sql, params};
use golem_coordination::{Bloom, Layer};
use golem_ta::SituationModel;
use styx_protocol::{Envelope, RelayFrame, SealedEnvelope};
use tokio::sync::oneshot;

use crate::bus::Signal;
use crate::core::{Core, encode, next};
use crate::member::ConnectedGolem;
use crate::write_job::{WriteJob, WriteOutcome, WriteTask};

const BATCH: usize = 256;
pub(crate) const MOST_GOLEMS: i64 = 1_000;

impl Core {
    /// Returns once the task is on the disk.
    pub(crate) async fn record(&self, member: &Arc<ConnectedGolem>, task: WriteTask) -> Result<u64, Error> {
        let (reply, outcome) = oneshot::channel();
        let _ = self.writer.send(WriteJob(member.clone(), task, reply));
        let outcome = outcome.await.map_err(|_| Error::Failed("it was not stored".into()))?;
        outcome.map_err(|message| Error::refused(403, "refused", message))
    }

    fn enter(&self, sql: &mut Sql<'_>, member: &ConnectedGolem) -> Result<WriteOutcome, Error> {
        let (ConnectedGolem { name, owner, .. }, pass) = (member, &member.author.pass);
        let expelled = "SELECT COUNT(*) FROM expelled WHERE owner = ?1 AND signer = ?2 AND since >= ?3";
        if sql.count(expelled, params![owner, pass.key.to_string(), pass.issued.unix()])? > 0 {
            return Ok(Err("its owner has expelled its key".into()));
        } else if sql
            .count("SELECT COUNT(*) FROM golems WHERE owner = ?1 AND name <> ?2", params![owner, name])?
            >= MOST_GOLEMS
        {
            return Ok(Err(format!(
                "one owner may have {MOST_GOLEMS} Golems here; `bardo styx forget` makes room"
            )));
        }
        let enter = "INSERT INTO golems (name, owner, signer, agent, title, market, lethe, instance, session, seen) \
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (name) DO UPDATE \
            SET agent = ?4, title = ?5, market = ?6, lethe = ?7, instance = ?8, session = ?9, seen = ?10 RETURNING acked";
        let (key, agent, lethe) = (pass.key.to_string(), member.author.agent, member.reputed.is_some());
        let row = params![
            name,
            owner,
            key,
            agent,
            &member.title,
            &member.market,
            lethe,
            &self.instance,
            member.session,
            self.now().unix()
        ];
        Ok(Ok(sql.count(enter, row)?.unsigned_abs()))
    }

    /// One that it has had before is acknowledged again, and nothing more.
    fn write(
        &self,
        sql: &mut Sql<'_>,
        member: &ConnectedGolem,
        envelope: &Envelope,
        sealed: &SealedEnvelope,
    ) -> Result<WriteOutcome, Error> {
        let (ConnectedGolem { name, owner, market, .. }, word) = (member, &envelope.word);
        let advance = "UPDATE golems SET acked = ?2, unpruned = unpruned + 1 WHERE name = ?1 AND session = ?3 AND acked < ?2";
        if sql.execute(advance, params![name, envelope.serial, member.session])? == 0 {
            let row = sql.row(
                "SELECT acked FROM golems WHERE name = ?1 AND session = ?2",
                params![name, member.session],
            )?;
            return Ok(row
                .map(|row| row.int(0).unsigned_abs())
                .ok_or_else(|| "it has been expelled, or has connected elsewhere".into()));
        }
        let (id, topic) = (next(sql, "entries")?, word.topic());
        if topic.is_some() {
            sql.execute("DELETE FROM entries WHERE golem = ?1 AND topic = ?2", params![name, topic.clone()])?;
        }
        let terms = word.text(&SituationModel::FEATURES).map(|text| {
            Bloom::terms(&format!("{} {text}", word.kind()))
                .fold(String::from(" "), |terms, term| terms + &term + " ")
        });
        let frame =
            encode(&RelayFrame::Word { id, author: Box::new(member.author.clone()), sealed: sealed.clone() });
        sql.execute(
            "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            params![
                id,
                owner,
                name,
                market,
                envelope.layer > Layer::Vault,
                word.kind(),
                topic,
                terms,
                encode(&word.situation()),
                frame
            ],
        )?;
        if let Some(scent) = word.scent().filter(|_| envelope.layer == Layer::Lethe) {
            self.lay(sql, member, scent, envelope.at)?;
        }
        Ok(Ok(envelope.serial))
    }

    fn perform(
        &self,
        sql: &mut Sql<'_>,
        WriteJob(member, task, _): &WriteJob,
    ) -> Result<WriteOutcome, Error> {
        match task {
            WriteTask::Enter => return self.enter(sql, member),
            WriteTask::Write(envelope, sealed) => return self.write(sql, member, envelope, sealed),
            WriteTask::Show(scene) => sql.execute(
                "INSERT INTO scenes SELECT name, 1, ?2 FROM golems WHERE name = ?1 \
                 ON CONFLICT (golem) DO UPDATE SET tag = scenes.tag + 1, scene = ?2",
                params![&member.name, scene],
            )?,
            WriteTask::Leave => sql.execute(
                "UPDATE golems SET instance = NULL, seen = ?3 WHERE name = ?1 AND session = ?2",
                params![&member.name, member.session, self.now().unix()],
            )?,
        };
        Ok(Ok(0))
    }
}

pub(crate) fn work(core: &Core, queue: &Receiver<WriteJob>) {
    while !core.is_closed.load(Relaxed) {
        let Ok(first) = queue.recv_timeout(Duration::from_secs(1)) else { continue };
        let jobs = Vec::from_iter([first].into_iter().chain(queue.try_iter().take(BATCH)));
        match core
            .db
            .write(|sql| jobs.iter().map(|job| core.perform(sql, job)).collect::<Result<Vec<_>, _>>())
        {
            Ok(outcomes) => {
                core.signal(Signal::Wrote);
                jobs.into_iter().zip(outcomes).for_each(|(job, outcome)| _ = job.2.send(outcome));
            }
            // After a failed commit the connections close, and each Golem sends its messages again.
            Err(error) => (core.log)(&format!("nothing can be stored: {error}")),
        }
    }
}
