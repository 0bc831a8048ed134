//! One connection, from its hello to its end.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bardo_http::{ApiClient, Method};
use golem_coordination::{InboundMessage, Layer};
use golem_core::{Span, Untrusted};
use golem_evm::{Bytes, Clock, SystemClock};
use golem_runtime::{Mailbox, Message, Post, Said, pack};
use styx_protocol::{
    Author, ClientFrame, Envelope, Hello, Pass, RelayFrame, RelaySocket, SealedEnvelope, Welcome,
};

use crate::{ClientConfig, Log, SceneReader, orders};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// The writes that may wait for an answer, and the inbound messages that go to the host together.
const WINDOW: usize = 32;
const BATCH: usize = 64;
/// How long scenes are sent after the owner last asked.
const WATCHED: Duration = Duration::from_secs(20);
/// Nothing signs Lethe's trails, so a relay could otherwise fill the journal with them.
const TRAILS_A_MINUTE: usize = 200;

fn words(error: impl ToString) -> String {
    error.to_string()
}

/// What outlasts a connection.
pub(crate) struct Kept {
    /// The time of the last order, in Unix milliseconds. None from before this process is obeyed.
    obeyed: u64,
    snapshot_at: Option<Instant>,
    upload: Option<JoinHandle<()>>,
    trails: VecDeque<Instant>,
}

impl Kept {
    pub(crate) fn new() -> Self {
        Self { obeyed: orders::now(), snapshot_at: None, upload: None, trails: VecDeque::new() }
    }
}

pub(crate) struct Crossing<'a> {
    route: &'a ClientConfig,
    kept: &'a mut Kept,
    log: Log,
    author: Author,
    mailbox: Mailbox,
    line: RelaySocket,
    welcome: Welcome,
    unsent: VecDeque<Said>,
    unanswered: usize,
    post: Post,
    /// While the owner is watching, and when they last asked.
    painter: Option<(SceneReader, Instant)>,
}

impl<'a> Crossing<'a> {
    /// `None` while the Golem has yet to register itself.
    pub(crate) fn begin(
        route: &'a ClientConfig,
        pass: Pass,
        kept: &'a mut Kept,
        log: Log,
    ) -> Result<Option<Self>, String> {
        let mut mailbox = Mailbox::open(&route.folder).map_err(words)?;
        if pass.key != route.key.address() {
            return Err("its pass is for another key; `bardo styx join` makes a new one".into());
        }
        let Some(agent) = pass.agent.or(mailbox.agent) else { return Ok(None) };
        let author = Author { pass, agent, log: mailbox.log };
        let hello = Hello {
            author: author.clone(),
            origin: route.origin.clone(),
            title: Untrusted::excerpt(&mailbox.title.to_string()),
            market: mailbox.market.clone(),
            tick: mailbox.tick,
            cursor: mailbox.cursor,
            signature: Bytes::new(),
        };
        let (line, welcome) = RelaySocket::join(hello, &route.key)?;
        mailbox.skip_to(welcome.acked).map_err(words)?;
        let cursor = if mailbox.cursor.0 == welcome.epoch { mailbox.cursor } else { (welcome.epoch, 0) };
        let post = Post { cursor, ..Post::default() };
        let lethe = if welcome.lethe { "and has the reputation for Lethe" } else { "among its own clade" };
        log(&format!("it is on Styx as {}, {lethe}", author.name()));
        Ok(Some(Self {
            route,
            kept,
            log,
            author,
            mailbox,
            line,
            welcome,
            unsent: VecDeque::new(),
            unanswered: 0,
            post,
            painter: None,
        }))
    }

    /// Returns once the run is ending and all has been said.
    pub(crate) fn run(mut self, is_ending: &AtomicBool) -> Result<(), String> {
        loop {
            let is_last = is_ending.load(Relaxed);
            self.speak()?;
            if is_last && self.unanswered == 0 {
                return self.part();
            }
            let mut wait = LOOK_EVERY;
            for _ in 0..BATCH {
                let Some(frame) = self.line.receive(std::mem::take(&mut wait))? else { break };
                self.hear(frame)?;
            }
            // What is left over is sent again to the next run.
            if !self.post.tidings.is_empty() && !is_ending.load(Relaxed) {
                let post = Box::new(self.post.clone());
                self.post.tidings.clear();
                Message::Post(post).send(&self.route.folder).map_err(words)?;
            }
            self.painter.take_if(|(_, asked)| asked.elapsed() > WATCHED);
            if let Some(scene) = self.painter.as_mut().and_then(|(painter, _)| painter.paint(false)) {
                self.line.send(&ClientFrame::Scene { scene: scene.to_string() })?;
            }
            self.snapshot_if_due();
        }
    }

    fn speak(&mut self) -> Result<(), String> {
        if self.unsent.is_empty() {
            self.unsent = self.mailbox.more().map_err(words)?.into();
        }
        while self.unanswered < WINDOW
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
            self.line.send(&ClientFrame::Write(self.author.seal(&self.route.key, &envelope)))?;
            self.unanswered += 1;
        }
        Ok(())
    }

    /// So that its owner can see how it ended.
    fn part(mut self) -> Result<(), String> {
        let mut painter = self
            .painter
            .take()
            .map_or_else(|| SceneReader::new(self.route.folder.clone()), |(painter, _)| painter);
        if let Some(scene) = painter.paint(true) {
            self.line.send(&ClientFrame::Scene { scene: scene.to_string() })?;
        }
        Ok(())
    }

    fn hear(&mut self, frame: RelayFrame) -> Result<(), String> {
        match frame {
            RelayFrame::Ack { refusal } if self.unanswered > 0 => {
                self.unanswered -= 1;
                refusal.inspect(|why| {
                    (self.log)(&format!("Styx refused an entry: {}", Untrusted::cut(why, 200)))
                });
            }
            RelayFrame::Word { id, author, sealed } => {
                self.post.cursor.1 = id;
                let inbound = self
                    .open(&author, &sealed)
                    .filter(|(serial, _)| self.mailbox.is_new(&author.name(), *serial));
                self.post
                    .tidings
                    .extend(inbound.map(|(serial, inbound)| (Some((author.name(), serial)), inbound)));
            }
            RelayFrame::Trail { trail, same_pace } => {
                let (inbound, trails) = (InboundMessage::Lethe(trail), &mut self.kept.trails);
                trails.retain(|heard| heard.elapsed().as_secs() < 60);
                if trails.len() < TRAILS_A_MINUTE && (same_pace || inbound.suits_any_tick()) {
                    trails.push_back(Instant::now());
                    self.post.tidings.push((None, inbound));
                }
            }
            RelayFrame::Want => {
                let painter = self
                    .painter
                    .take()
                    .map_or_else(|| SceneReader::new(self.route.folder.clone()), |(painter, _)| painter);
                self.painter = Some((painter, Instant::now()));
            }
            RelayFrame::Order { id, order } => {
                let checked = order.check(
                    self.author.pass.owner,
                    &self.author.name(),
                    (self.kept.obeyed, orders::now()),
                );
                let result = checked.map_err(words).and_then(|()| {
                    self.kept.obeyed = order.issued;
                    orders::obey(self.route, &order)
                });
                self.line.send(&ClientFrame::Answer { id, result })?;
            }
            RelayFrame::Challenge { .. }
            | RelayFrame::Welcome(_)
            | RelayFrame::Ack { .. }
            | RelayFrame::Bye { .. }
            | RelayFrame::Unknown => {}
        }
        Ok(())
    }

    /// A word that a sibling sealed for the clade, about this market. The relay is not trusted for any of that.
    fn open(&self, author: &Author, sealed: &SealedEnvelope) -> Option<(u64, InboundMessage)> {
        let (own, theirs) = (&self.author.pass, &author.pass);
        let envelope = author.open(sealed).ok()?;
        let is_sibling = (theirs.owner, theirs.registries) == (own.owner, own.registries)
            && author.name() != self.author.name()
            && theirs.check(envelope.at.max(SystemClock.now() - Span::days(30))).is_ok();
        let inbound = InboundMessage::Clade(envelope.word, envelope.at);
        let suits = envelope.market == self.mailbox.market
            && (envelope.tick == self.mailbox.tick || inbound.suits_any_tick());
        (is_sibling && suits && envelope.layer >= Layer::Clade).then_some((envelope.serial, inbound))
    }

    fn snapshot_if_due(&mut self) {
        let Some((every, strategy)) = self.route.snapshots.clone() else { return };
        let is_busy = self.kept.upload.as_ref().is_some_and(|upload| !upload.is_finished());
        if is_busy || self.kept.snapshot_at.is_some_and(|last| last.elapsed() < every) {
            return;
        }
        let (route, name, token, log) =
            (self.route.clone(), self.author.name(), self.welcome.token.clone(), self.log.clone());
        let upload = move || {
            let (site, archive) = (
                ApiClient::new(&route.origin).map_err(words)?,
                pack(&route.folder, &strategy, &name).map_err(words)?,
            );
            let request = site
                .request(Method::PUT, "/v1/styx/snapshot")
                .bearer_auth(token)
                .timeout(Duration::from_secs(600));
            let answer = site.send(request.body(archive)).map_err(words)?;
            answer.is_ok().then_some(()).ok_or_else(|| Untrusted::from(answer.complaint()).to_string())
        };
        self.kept.snapshot_at = Some(Instant::now());
        self.kept.upload = Some(std::thread::spawn(move || {
            upload().unwrap_or_else(|cause: String| {
                log(&format!("it could not leave a snapshot on Styx: {cause}"))
            });
        }));
    }
}
