//! One Golem's connection.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, Utf8Bytes, WebSocket};
use bardo_serve::{AwaitedGreeting, BearerClaims, Error};
use bardo_sql::params;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use golem_coordination::PeerMessage;
use golem_core::Span;
use golem_evm::B256;
use styx_protocol::{ClientFrame, Envelope, RelayFrame, SealedEnvelope, VERSION, Welcome};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use crate::bus::Signal;
use crate::core::{Core, encode, last};
use crate::hub::Outbound;
use crate::member::ConnectedGolem;
use crate::write_job::WriteTask;

/// The interface promises a close within ten seconds, by the client's clock.
const TO_AUTHENTICATE: Duration = Duration::from_millis(9_500);
const PING_EVERY: Duration = Duration::from_secs(25);
const SILENCE: Duration = Duration::from_secs(80);
/// After this long it must prove itself again, so that a pass, an identity or a reputation that has gone stops counting.
const LONGEST: Span = Span::from_seconds(6 * 3_600);
/// The rate limit: frames in a second, the added cost of each byte, and the largest burst.
pub(crate) const FRAMES_A_SECOND: u32 = 50;
const BYTE: Duration = Duration::from_micros(2);
const BURST: Duration = Duration::from_secs(2);
const PAGE: i64 = 64;
const MOST_TRAILS: usize = 64;

/// The connection has broken, and there is nobody to tell why.
fn gone() -> Error {
    Error::refused(410, "gone", "the connection is over")
}

struct SocketSink(SplitSink<WebSocket, Message>);

impl SocketSink {
    async fn send(&mut self, message: Message) -> Result<(), Error> {
        timeout(PING_EVERY, self.0.send(message)).await.ok().and_then(Result::ok).ok_or_else(gone)
    }

    async fn say(&mut self, frame: impl Into<Utf8Bytes>) -> Result<(), Error> {
        self.send(Message::Text(frame.into())).await
    }
}

struct SocketStream {
    frames: SplitStream<WebSocket>,
    /// When the rate limit will have caught up with what it has sent so far.
    due: Instant,
}

impl SocketStream {
    /// One that sends too fast is read more slowly, and loses nothing.
    async fn hear(&mut self) -> Result<ClientFrame, Error> {
        loop {
            sleep_until(self.due.checked_sub(BURST).unwrap_or(self.due)).await;
            let message = timeout(SILENCE, self.frames.next())
                .await
                .ok()
                .flatten()
                .and_then(Result::ok)
                .ok_or_else(gone)?;
            let size = message.to_text().map_or(styx_protocol::MAX_FRAME, str::len);
            self.due =
                self.due.max(Instant::now()) + Duration::from_secs(1) / FRAMES_A_SECOND + BYTE * size as u32;
            match message {
                Message::Text(text) => {
                    return serde_json::from_str(&text)
                        .map_err(|_| Error::Input("that is not a frame of Styx".into()));
                }
                Message::Binary(_) => return Err(Error::Input("frames are JSON, sent as text".into())),
                _ => {}
            }
        }
    }
}

pub(crate) async fn attend(core: Arc<Core>, socket: WebSocket, greeting: AwaitedGreeting) {
    let (sink, frames) = socket.split();
    let (mut mouth, mut ear) = (SocketSink(sink), SocketStream { frames, due: Instant::now() });
    let ending = match greet(&core, &mut mouth, &mut ear, greeting).await {
        Ok((member, cursor)) => {
            // It is registered before the log is read, so that no entry can fall between the two.
            let pushes = core.hub.register(&member);
            let ending = converse(&core, &member, cursor, pushes, (&mut mouth, &mut ear)).await;
            core.hub.unregister(&member);
            let _ = core.record(&member, WriteTask::Leave).await;
            ending
        }
        Err(error) => Err(error),
    };
    let (_, error, message) = ending.err().unwrap_or_else(gone).told();
    let farewell = async {
        mouth.say(encode(&RelayFrame::Bye { error: error.into(), message })).await?;
        mouth.send(Message::Close(None)).await
    };
    let _ = timeout(BURST, farewell).await;
}

async fn greet(
    core: &Arc<Core>,
    mouth: &mut SocketSink,
    ear: &mut SocketStream,
    greeting: AwaitedGreeting,
) -> Result<(Arc<ConnectedGolem>, (u64, u64)), Error> {
    let nonce = B256::random();
    mouth.say(encode(&RelayFrame::Challenge { version: VERSION, nonce })).await?;
    let late = Error::refused(401, "unauthorized", "the first frame must be a hello, within 10 seconds");
    let Some(ClientFrame::Hello(hello)) = timeout(TO_AUTHENTICATE, ear.hear()).await.ok().transpose()? else {
        return Err(late);
    };
    drop(greeting);
    let cursor = hello.cursor;
    Ok((Arc::new(core.run(move |core| core.admit(*hello, nonce)).await?), cursor))
}

async fn converse(
    core: &Arc<Core>,
    member: &Arc<ConnectedGolem>,
    cursor: (u64, u64),
    pushes: mpsc::Receiver<Outbound>,
    (mouth, ear): (&mut SocketSink, &mut SocketStream),
) -> Result<(), Error> {
    let (acked, now) = (core.record(member, WriteTask::Enter).await?, core.now());
    let (owner, name, message) =
        (member.owner.clone(), member.name.clone(), "the same Golem has connected elsewhere".into());
    core.signal(Signal::Evict { owner, name, except: member.session, message });
    let until = (now + LONGEST).min(member.author.pass.until);
    let token = BearerClaims::sign(&core.secret, &member.name, "snapshot", until)?;
    mouth
        .say(encode(&RelayFrame::Welcome(Welcome {
            acked,
            epoch: core.epoch,
            lethe: member.reputed.is_some(),
            token,
        })))
        .await?;
    let (acks, answers) = mpsc::channel(1);
    tokio::select! {
        ending = listen(core, member, ear, acks) => ending,
        ending = speak(core, member, cursor, (pushes, answers), mouth) => ending,
        () = tokio::time::sleep(Duration::from_secs((until - now).seconds().max(0).unsigned_abs())) => {
            Err(Error::refused(401, "renew", "it is time to sign a new challenge"))
        }
    }
}

/// A bloodstain's seal is checked here, since it goes on to strangers without one. Siblings check the rest.
fn unpack(member: &ConnectedGolem, sealed: &SealedEnvelope) -> Result<Envelope, String> {
    let envelope = sealed.peek()?;
    if matches!(envelope.word, PeerMessage::Stain(_)) {
        member.author.open(sealed)?;
    }
    (envelope.market == member.market && envelope.tick == member.tick)
        .then_some(envelope)
        .ok_or_else(|| "it is not about its author's market".into())
}

/// Each write is stored before the next is read, so an acknowledged serial covers all before it.
async fn listen(
    core: &Arc<Core>,
    member: &Arc<ConnectedGolem>,
    ear: &mut SocketStream,
    acks: mpsc::Sender<Option<String>>,
) -> Result<(), Error> {
    loop {
        match ear.hear().await? {
            ClientFrame::Write(sealed) => {
                let refusal = match unpack(member, &sealed) {
                    Ok(envelope) => core
                        .record(member, WriteTask::Write(Box::new(envelope), sealed))
                        .await
                        .map(|_| None)?,
                    Err(reason) => Some(reason),
                };
                acks.send(refusal).await.map_err(|_| gone())?;
            }
            ClientFrame::Scene { scene } => core.record(member, WriteTask::Show(scene)).await.map(drop)?,
            ClientFrame::Answer { id, result } => {
                core.signal(Signal::Answer { name: member.name.clone(), id, answer: result })
            }
            ClientFrame::Hello(_) => return Err(Error::Input("it has said hello already".into())),
        }
    }
}

/// Sends what it has missed, and then what is new.
async fn speak(
    core: &Arc<Core>,
    member: &Arc<ConnectedGolem>,
    (epoch, cursor): (u64, u64),
    (mut pushes, mut acks): (mpsc::Receiver<Outbound>, mpsc::Receiver<Option<String>>),
    mouth: &mut SocketSink,
) -> Result<(), Error> {
    let own = member.clone();
    let start = move |core: &Core| {
        core.db.read(|sql| {
            Ok((
                last(sql, "entries")?,
                if own.reputed.is_some() { core.field(sql, &own.market)? } else { Vec::new() },
            ))
        })
    };
    let (head, field) = core.run(start).await?;
    for laid in field.into_iter().take(MOST_TRAILS) {
        mouth.say(laid.frame(member)).await?;
    }
    // A cursor past the end is from before a restore.
    let mut sent = if epoch == core.epoch && cursor <= head { cursor } else { 0 };
    while sent < head {
        let own = member.clone();
        let page = move |core: &Core| {
            let query = "SELECT id, frame FROM entries WHERE owner = ?1 AND id > ?2 AND shared = 1 AND golem <> ?3 AND market = ?4 ORDER BY id LIMIT ?5";
            Ok(core
                .db
                .read(|sql| sql.rows(query, params![&own.owner, sent, &own.name, &own.market, PAGE]))?)
        };
        let rows = core.run(page).await?;
        sent = rows.last().map_or(head, |row| row.int(0).unsigned_abs());
        for row in rows {
            mouth.say(row.text(1)).await?;
        }
        if let Ok(refusal) = acks.try_recv() {
            mouth.say(encode(&RelayFrame::Ack { refusal })).await?;
        }
    }
    let mut pings = tokio::time::interval_at(Instant::now() + PING_EVERY, PING_EVERY);
    loop {
        tokio::select! {
            push = pushes.recv() => match push {
                Some(Outbound::Entry(id, _)) if id <= sent => {}
                Some(Outbound::Entry(_, frame) | Outbound::Frame(frame)) => mouth.say(frame).await?,
                Some(Outbound::Bye(message)) => return Err(Error::refused(409, "evicted", &*message)),
                None => return Err(Error::refused(429, "slow", "it has fallen behind, and is to connect again")),
            },
            Some(refusal) = acks.recv() => mouth.say(encode(&RelayFrame::Ack { refusal })).await?,
            _ = pings.tick() => mouth.send(Message::Ping(Default::default())).await?,
        }
    }
}
