//! One connection, from its hello to its end.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bardo_http::{ApiClient, Method};
use golem_coordination::{InboundMessage, Layer};
use golem_core::{Span, Untrusted};
use golem_evm::{Bytes, ChainError, Clock, SystemClock};
use golem_runtime::{Mailbox, Message, Post, Said, pack};
use styx_protocol::{
    Author, ClientFrame, Envelope, Hello, OwnerSignatures, Pass, RelayFrame, RelaySocket, SealedEnvelope,
    Welcome,
};

use crate::commands;
use crate::config::{ClientConfig, Log};
use crate::scenes::SceneReader;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The most writes that may wait for an acknowledgement.
const MAX_UNACKED: usize = 32;
/// The most inbound messages that go to the host together.
const MAX_BATCH: usize = 64;
/// How long scenes are sent after the owner last asked.
const WATCH_TIMEOUT: Duration = Duration::from_secs(20);
/// Nothing signs Lethe's trails, so a relay could otherwise fill the journal with them.
const TRAILS_A_MINUTE: usize = 200;
/// How many of a contract owner's signatures are put to the chain, whose endpoint the Golem needs for its exits.
const CHAIN_CHECKS_A_MINUTE: usize = 30;

fn describe(error: impl ToString) -> String {
    error.to_string()
}

/// The state that is kept from one connection to the next.
pub(crate) struct ClientState {
    /// When the last command was issued, in Unix milliseconds. It starts at this process's start, so that a relay
    /// cannot replay an older one.
    last_command_at: u64,
    snapshot_at: Option<Instant>,
    upload: Option<JoinHandle<()>>,
    trails: VecDeque<Instant>,
    signatures: OwnerSignatures,
}

impl ClientState {
    pub(crate) fn new(config: &ClientConfig) -> Self {
        Self {
            last_command_at: commands::now_millis(),
            snapshot_at: None,
            upload: None,
            trails: VecDeque::new(),
            signatures: OwnerSignatures::new(config.chain.clone(), Some(CHAIN_CHECKS_A_MINUTE)),
        }
    }
}

pub(crate) struct Connection<'a> {
    config: &'a ClientConfig,
    state: &'a mut ClientState,
    log: Log,
    author: Author,
    mailbox: Mailbox,
    socket: RelaySocket,
    welcome: Welcome,
    unsent: VecDeque<Said>,
    unacked: usize,
    post: Post,
    /// Present while the owner is watching, with the time at which they last asked.
    scenes: Option<(SceneReader, Instant)>,
}

impl<'a> Connection<'a> {
    /// `None` while the Golem has yet to register itself.
    pub(crate) fn begin(
        config: &'a ClientConfig,
        pass: Pass,
        state: &'a mut ClientState,
        log: Log,
    ) -> Result<Option<Self>, String> {
        let mut mailbox = Mailbox::open(&config.folder).map_err(describe)?;
        if pass.key != config.key.address() {
            return Err("its pass is for another key; `bardo styx join` makes a new one".into());
        }
        let Some(agent) = pass.agent.or(mailbox.agent) else { return Ok(None) };
        let author = Author { pass, agent, log: mailbox.log };
        let hello = Hello {
            author: author.clone(),
            origin: config.origin.clone(),
            title: Untrusted::excerpt(&mailbox.title.to_string()),
            market: mailbox.market.clone(),
            tick: mailbox.tick,
            cursor: mailbox.cursor,
            signature: Bytes::new(),
        };
        let (socket, welcome) = RelaySocket::join(hello, &config.key)?;
        mailbox.skip_to(welcome.acked).map_err(describe)?;
        let cursor = if mailbox.cursor.0 == welcome.epoch { mailbox.cursor } else { (welcome.epoch, 0) };
        let post = Post { cursor, ..Post::default() };
        let lethe = if welcome.lethe { "and has the reputation for Lethe" } else { "among its own clade" };
        log(&format!("it is on Styx as {}, {lethe}", author.name()));
        Ok(Some(Self {
            config,
            state,
            log,
            author,
            mailbox,
            socket,
            welcome,
            unsent: VecDeque::new(),
            unacked: 0,
            post,
            scenes: None,
        }))
    }

    /// Returns once the run is ending and every write has been acknowledged.
    pub(crate) fn run(mut self, is_ending: &AtomicBool) -> Result<(), String> {
        loop {
            let is_last = is_ending.load(Relaxed);
            self.send_pending()?;
            if is_last && self.unacked == 0 {
                return self.send_last_scene();
            }
            let mut wait = POLL_INTERVAL;
            for _ in 0..MAX_BATCH {
                let Some(frame) = self.socket.receive(std::mem::take(&mut wait))? else { break };
                self.on_frame(frame)?;
            }
            // What is left over is sent again to the next run.
            if !self.post.tidings.is_empty() && !is_ending.load(Relaxed) {
                let post = Box::new(self.post.clone());
                self.post.tidings.clear();
                Message::Post(post).send(&self.config.folder).map_err(describe)?;
            }
            self.scenes.take_if(|(_, asked)| asked.elapsed() > WATCH_TIMEOUT);
            if let Some(scene) = self.scenes.as_mut().and_then(|(scenes, _)| scenes.next_scene(false)) {
                self.socket.send(&ClientFrame::Scene { scene: scene.to_string() })?;
            }
            self.snapshot_if_due();
        }
    }

    fn send_pending(&mut self) -> Result<(), String> {
        if self.unsent.is_empty() {
            self.unsent = self.mailbox.more().map_err(describe)?.into();
        }
        while self.unacked < MAX_UNACKED
            && let Some(Said { serial, layer, at, word, .. }) = self.unsent.pop_front()
        {
            let envelope = Envelope {
                serial,
                layer,
                at,
                market: self.mailbox.market.clone(),
                tick: self.mailbox.tick,
                word,
            };
            self.socket.send(&ClientFrame::Write(self.author.seal(&self.config.key, &envelope)))?;
            self.unacked += 1;
        }
        Ok(())
    }

    /// Sends a final scene, so that the owner can see how the run ended.
    fn send_last_scene(mut self) -> Result<(), String> {
        let mut scenes = self.scenes.take().map_or_else(
            || SceneReader::new(self.config.folder.clone(), self.config.reader.clone()),
            |(scenes, _)| scenes,
        );
        if let Some(scene) = scenes.next_scene(true) {
            self.socket.send(&ClientFrame::Scene { scene: scene.to_string() })?;
        }
        Ok(())
    }

    fn on_frame(&mut self, frame: RelayFrame) -> Result<(), String> {
        match frame {
            RelayFrame::Ack { refusal } if self.unacked > 0 => {
                self.unacked -= 1;
                refusal.inspect(|why| {
                    (self.log)(&format!("Styx refused an entry: {}", Untrusted::cut(why, 200)))
                });
            }
            RelayFrame::Word { id, author, sealed } => {
                // If the chain cannot answer, the cursor stays, and the next connection is sent the message again.
                let inbound = self.open(&author, &sealed).map_err(describe)?;
                let inbound = inbound.filter(|(serial, _)| self.mailbox.is_new(&author.name(), *serial));
                self.post.cursor.1 = id;
                self.post
                    .tidings
                    .extend(inbound.map(|(serial, inbound)| (Some((author.name(), serial)), inbound)));
            }
            RelayFrame::Trail { trail, same_pace } => {
                let (inbound, trails) = (InboundMessage::Lethe(trail), &mut self.state.trails);
                trails.retain(|heard| heard.elapsed().as_secs() < 60);
                if trails.len() < TRAILS_A_MINUTE && (same_pace || inbound.suits_any_tick()) {
                    trails.push_back(Instant::now());
                    self.post.tidings.push((None, inbound));
                }
            }
            RelayFrame::Want => {
                let scenes = self.scenes.take().map_or_else(
                    || SceneReader::new(self.config.folder.clone(), self.config.reader.clone()),
                    |(scenes, _)| scenes,
                );
                self.scenes = Some((scenes, Instant::now()));
            }
            RelayFrame::Order { id, order } => {
                let checked = order.check(
                    self.author.pass.owner,
                    &self.author.name(),
                    (self.state.last_command_at, commands::now_millis()),
                    &self.state.signatures,
                );
                let result = checked.map_err(describe).and_then(|()| {
                    self.state.last_command_at = order.issued;
                    commands::execute(self.config, &order)
                });
                self.socket.send(&ClientFrame::Answer { id, result })?;
            }
            RelayFrame::Challenge { .. }
            | RelayFrame::Welcome(_)
            | RelayFrame::Ack { .. }
            | RelayFrame::Bye { .. }
            | RelayFrame::Unknown => {}
        }
        Ok(())
    }

    /// The message, if a sibling signed it for the clade and about this market. The relay is trusted for none of that.
    fn open(
        &self,
        author: &Author,
        sealed: &SealedEnvelope,
    ) -> Result<Option<(u64, InboundMessage)>, ChainError> {
        let (own, theirs) = (&self.author.pass, &author.pass);
        let Ok(envelope) = author.open(sealed) else { return Ok(None) };
        let is_sibling = (theirs.owner, theirs.registries) == (own.owner, own.registries)
            && author.name() != self.author.name();
        let inbound = InboundMessage::Clade(envelope.word, envelope.at);
        let suits = envelope.market == self.mailbox.market
            && (envelope.tick == self.mailbox.tick || inbound.suits_any_tick());
        if !(is_sibling && suits && envelope.layer >= Layer::Clade) {
            return Ok(None);
        }
        match theirs.verify(envelope.at.max(SystemClock.now() - Span::days(30)), &self.state.signatures) {
            Ok(()) => Ok(Some((envelope.serial, inbound))),
            Err(ChainError::Input(_)) => Ok(None),
            Err(outage) => Err(outage),
        }
    }

    fn snapshot_if_due(&mut self) {
        let Some((every, strategy)) = self.config.snapshots.clone() else { return };
        let is_busy = self.state.upload.as_ref().is_some_and(|upload| !upload.is_finished());
        if is_busy || self.state.snapshot_at.is_some_and(|last| last.elapsed() < every) {
            return;
        }
        let (config, name, token, log) =
            (self.config.clone(), self.author.name(), self.welcome.token.clone(), self.log.clone());
        let upload = move || {
            let (site, archive) = (
                ApiClient::new(&config.origin).map_err(describe)?,
                pack(&config.folder, &strategy, &name).map_err(describe)?,
            );
            let request = site
                .request(Method::PUT, "/v1/styx/snapshot")
                .bearer_auth(token)
                .timeout(Duration::from_secs(600));
            let answer = site.send(request.body(archive)).map_err(describe)?;
            answer.is_ok().then_some(()).ok_or_else(|| Untrusted::from(answer.complaint()).to_string())
        };
        self.state.snapshot_at = Some(Instant::now());
        self.state.upload = Some(std::thread::spawn(move || {
            upload().unwrap_or_else(|cause: String| {
                log(&format!("it could not leave a snapshot on Styx: {cause}"))
            });
        }));
    }
}
