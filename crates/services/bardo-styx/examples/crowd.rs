//! Holds 5,000 connections on one relay, in clades of ten, and times 1,000 entries a second from their authors to
//! their siblings. With a Valkey URL it does the same with Valkey's pub/sub, which checks and stores nothing.
//!
//! `crowd BARDO [VALKEY [SETTING ...]]`

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Barrier, OnceLock};
use std::time::{Duration, Instant};

use bardo_devnet::Devnet;
use golem_coordination::{Layer, PeerMessage};
use golem_core::{Span, Untrusted};
use golem_evm::{B256, Bytes, Clock, LocalKey, Registries, Signer, SystemClock, TxSender};
use golem_grimoire::{Entry, Kind, Origin};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use styx_protocol::{Author, ClientFrame, Envelope, Hello, Pass, RelayFrame, RelaySocket, SealedEnvelope};

type Outcome<T> = Result<T, Box<dyn Error>>;

const GOLEMS: usize = 5_000;
const CLADE: usize = 10;
/// One is due each millisecond.
const ENTRIES: usize = 30_000;

/// One Golem's end of a relay.
trait Ear {
    fn send(&mut self, sealed: &SealedEnvelope);
    /// A sibling's entry, if one comes in time.
    fn receive(&mut self, wait: Duration) -> Option<String>;
}

impl Ear for RelaySocket {
    fn send(&mut self, sealed: &SealedEnvelope) {
        RelaySocket::send(self, &ClientFrame::Write(sealed.clone())).expect("the relay is up");
    }

    fn receive(&mut self, wait: Duration) -> Option<String> {
        match RelaySocket::receive(self, wait).expect("the relay is up")? {
            RelayFrame::Word { sealed, .. } => Some(sealed.text),
            RelayFrame::Ack { refusal } => refusal.map(|refusal| panic!("{refusal}")),
            _ => None,
        }
    }
}

struct Channel<'a>(redis::PubSub<'a>, &'a std::sync::Mutex<redis::Connection>, usize);

impl Ear for Channel<'_> {
    fn send(&mut self, sealed: &SealedEnvelope) {
        redis::cmd("PUBLISH")
            .arg(self.2)
            .arg(&sealed.text)
            .exec(&mut *self.1.lock().expect("none panics"))
            .expect("Valkey is up");
    }

    fn receive(&mut self, wait: Duration) -> Option<String> {
        self.0.set_read_timeout(Some(wait.max(Duration::from_millis(1)))).ok()?;
        self.0.get_message().ok()?.get_payload().ok()
    }
}

/// Spreads a clade's entries evenly over time.
fn author_of(entry: usize) -> usize {
    entry % (GOLEMS / CLADE) * CLADE + entry / (GOLEMS / CLADE) % CLADE
}

/// Each delay is from when its entry was due, so a sender that is held up counts against the relay.
fn converse(ear: &mut dyn Ear, golem: usize, entries: &[SealedEnvelope], start: Instant) -> Vec<Duration> {
    let due = |entry: usize| start + Duration::from_millis(entry as u64);
    let (mut own, mut delays) = (
        (0..ENTRIES).filter(|&entry| author_of(entry) == golem).collect::<Vec<_>>().into_iter().peekable(),
        Vec::new(),
    );
    while own.peek().is_some()
        || (delays.len() < ENTRIES / GOLEMS * (CLADE - 1) && Instant::now() < due(ENTRIES + 10_000))
    {
        if let Some(entry) = own.next_if(|&entry| Instant::now() >= due(entry)) {
            ear.send(&entries[entry]);
        }
        // A long wait on a socket can overshoot by an eighth.
        let wait = own.peek().map_or(Duration::from_secs(1), |&entry| {
            due(entry).saturating_duration_since(Instant::now()).mul_f64(0.8)
        });
        let serial = ear.receive(wait).and_then(|text| text.split([':', ',']).nth(1)?.parse::<usize>().ok());
        delays.extend(
            serial.filter(|serial| author_of(serial - 1) != golem).map(|serial| due(serial - 1).elapsed()),
        );
    }
    delays
}

/// `live` connects a Golem, and hands its end to the function that it is given.
fn measure(
    name: &str,
    entries: &[SealedEnvelope],
    live: impl Fn(usize, &mut dyn FnMut(&mut dyn Ear)) + Sync,
) {
    let ([ready, done], start) = ([(); 2].map(|()| Barrier::new(GOLEMS)), OnceLock::new());
    let golem = |golem: usize| {
        std::thread::sleep(Duration::from_millis(3 * golem as u64));
        let mut delays = Vec::new();
        live(golem, &mut |ear| {
            ready.wait();
            delays =
                converse(ear, golem, entries, *start.get_or_init(|| Instant::now() + Duration::from_secs(4)));
            done.wait();
        });
        delays
    };
    let mut delays: Vec<Duration> = std::thread::scope(|scope| {
        let spawn = |number| {
            std::thread::Builder::new()
                .stack_size(256 << 10)
                .spawn_scoped(scope, move || golem(number))
                .expect("there is room")
        };
        Vec::from_iter((0..GOLEMS).map(spawn))
            .into_iter()
            .flat_map(|thread| thread.join().expect("none panics"))
            .collect()
    });
    delays.sort();
    let [median, slow, slowest] =
        [500, 990, 1_000].map(|rank| delays[(delays.len() - 1) * rank / 1_000].as_secs_f64() * 1e3);
    println!(
        "{name}: {} of {} delivered; median {median:.1} ms, p99 {slow:.1} ms, slowest {slowest:.1} ms",
        delays.len(),
        ENTRIES * (CLADE - 1)
    );
}

fn clade(chain: &Devnet) -> Outcome<Vec<(LocalKey, Author)>> {
    let (owner, key, book, now) =
        (LocalKey::random(), LocalKey::random(), &chain.venue().book, SystemClock.now());
    let registries = Registries::new(book);
    chain.rpc().request::<Value>("anvil_setBalance", json!([owner.address(), "0xde0b6b3a7640000"]))?;
    let hash = TxSender::new(chain.rpc(), book, &Signer::Local(owner.clone()))
        .run(&registries.registration_tx(key.address()))?;
    let agent = chain
        .rpc()
        .receipt(hash)?
        .and_then(|receipt| registries.registered(&receipt))
        .ok_or("it has no id")?;
    let pass = Pass::sign(&owner, key.address(), Some(agent), registries, (now, now + Span::DAY));
    Ok((0..CLADE).map(|_| (key.clone(), Author { pass: pass.clone(), agent, log: B256::random() })).collect())
}

fn lesson(entry: usize) -> Outcome<Envelope> {
    let text = "When the last days fell, rule “dip” loses 0.012% of equity a tick against going without it (412 ticks, 3.4 standard errors).";
    let (at, basis) = (SystemClock.now(), json!({ "count": 412, "sum": -0.05, "squares": 0.0002 }));
    let mut lesson = Entry::new(Kind::Warning, Origin::Lived, text, at);
    lesson.claim = serde_json::from_value(
        json!({ "subject": { "rule": format!("dip{entry}") }, "when": 0, "basis": basis, "standing": "held", "witnesses": 1 }),
    )?;
    Ok(Envelope {
        serial: entry as u64 + 1,
        layer: Layer::Clade,
        at,
        market: "ETH/USDC".into(),
        tick: Span::HOUR,
        word: PeerMessage::Lesson(Box::new(lesson)),
    })
}

fn main() -> Outcome<()> {
    let (arguments, files) = (Vec::from_iter(std::env::args().skip(1)), getrlimit(Resource::Nofile).maximum);
    setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files })?;
    let (chain, folder) = (Devnet::start("2000".parse()?, |_| {})?, tempfile::tempdir()?);
    let golems = (0..GOLEMS / CLADE).map(|_| clade(&chain)).collect::<Outcome<Vec<_>>>()?.concat();
    let seal = |entry| {
        lesson(entry).map(|envelope| golems[author_of(entry)].1.seal(&golems[author_of(entry)].0, &envelope))
    };
    let entries = (0..ENTRIES).map(seal).collect::<Outcome<Vec<_>>>()?;
    // The relay refuses a chain that has stood still.
    chain.rpc().request::<Value>("evm_mine", json!([]))?;

    let mut relay = Command::new(std::path::absolute(arguments.first().ok_or("name the bardo program")?)?);
    relay.args([
        "styx",
        "serve",
        "--json",
        "--listen",
        "127.0.0.1:0",
        "--rpc",
        chain.url(),
        "--set",
        "limits.requests_a_minute=100000",
    ]);
    let settings = arguments.iter().skip(2).flat_map(|setting| ["--set", setting]);
    let mut relay = relay.args(settings).current_dir(&folder).stdout(Stdio::piped()).spawn()?;
    let about: Value = serde_json::from_str(
        &BufReader::new(relay.stdout.take().ok_or("it has no output")?)
            .lines()
            .next()
            .ok_or("it did not start")??,
    )?;
    measure("Styx", &entries, |golem, run| {
        let ((key, author), origin) = (&golems[golem], about["url"].as_str().unwrap_or("").into());
        let (title, market) = (Untrusted::new("One of a crowd"), "ETH/USDC".into());
        let hello = Hello {
            author: author.clone(),
            origin,
            title,
            market,
            tick: Span::HOUR,
            cursor: (0, 0),
            signature: Bytes::new(),
        };
        run(&mut RelaySocket::join(hello, key).expect("it is let in").0);
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", relay.id()))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok());
    println!("Styx: {} MB at its peak, with {GOLEMS} connections", peak.unwrap_or(0) >> 10);
    relay.kill().and_then(|()| relay.wait())?;

    if let Some(client) = arguments.get(1).map(|url| redis::Client::open(url.as_str())).transpose()? {
        let publishers = (0..GOLEMS / CLADE)
            .map(|_| client.get_connection().map(std::sync::Mutex::new))
            .collect::<Result<Vec<_>, _>>()?;
        measure("Valkey", &entries, |golem, run| {
            let mut connection = client.get_connection().expect("Valkey is up");
            let mut channel = Channel(connection.as_pubsub(), &publishers[golem / CLADE], golem / CLADE);
            channel.0.subscribe(channel.2).expect("Valkey is up");
            run(&mut channel);
        });
    }
    Ok(())
}
