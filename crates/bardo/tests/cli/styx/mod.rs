//! Styx as real processes: relays, Golems, the chain and the databases.

mod access;
mod golems;
mod instances;

use std::time::Duration;

use alloy_primitives::{B256, Bytes, U256};
use alloy_sol_types::SolCall;
use bardo_http::{Answer, ApiClient, Method};
use golem_coordination::{Layer, PeerMessage, Stain};
use golem_core::{Situation, Span, Untrusted};
use golem_evm::{AddressBook, Clock, LocalKey, Registries, SystemClock};
use serde_json::{Value, json};
use styx_protocol::{Author, ClientFrame, Envelope, Hello, Login, Pass, RelayFrame, RelaySocket, Welcome};

use crate::process::eventually;
use crate::stack::Stack;
use crate::text;

const PATIENCE: Duration = Duration::from_secs(30);
/// The accounts of the stack's owner, of its relay's reviewer, and of two others.
const OWNER: usize = 0;
const REVIEWER: usize = 1;
const OTHERS: [usize; 2] = [3, 4];

alloy_sol_types::sol! {
    #[allow(clippy::too_many_arguments)]
    function giveFeedback(uint256 id, int128 value, uint8 decimals, string tag1, string tag2, string endpoint, string uri, bytes32 hash);
}

fn registries() -> Registries {
    Registries::new(&AddressBook::of(84_532).unwrap())
}

fn stain(words: &str) -> PeerMessage {
    let cause = serde_json::from_value(json!("epistemic")).unwrap();
    PeerMessage::Stain(Stain {
        cause,
        generation: 0,
        loss: 0.123_456,
        situation: Situation::default(),
        text: Untrusted::new(words),
    })
}

/// A Golem whose every frame the test writes.
#[derive(Clone)]
struct Puppet {
    key: LocalKey,
    author: Author,
}

impl Stack {
    fn puppet(&self, owner: usize) -> Puppet {
        let (owner, key, now) = (self.key(owner), LocalKey::random(), SystemClock.now());
        let hash = self
            .rpc
            .request(
                "eth_sendTransaction",
                json!([registries().registration_tx(key.address()).to_json(owner.address())["transaction"]]),
            )
            .unwrap();
        let agent =
            registries().registered(&eventually("a receipt", || self.rpc.receipt(hash).unwrap())).unwrap();
        let pass = Pass::sign(&owner, key.address(), Some(agent), registries(), (now, now + Span::DAY));
        Puppet { key, author: Author { pass, agent, log: B256::random() } }
    }

    fn review(&self, by: usize, agent: u64, score: i128) {
        let [tag2, endpoint, uri] = Default::default();
        let call = giveFeedbackCall {
            id: U256::from(agent),
            value: score,
            decimals: 0,
            tag1: "starred".into(),
            tag2,
            endpoint,
            uri,
            hash: B256::ZERO,
        };
        self.send(&json!({ "from": self.key(by).address(), "to": registries().reputation, "data": Bytes::from(call.abi_encode()) }));
    }

    fn styx(&self) -> String {
        text(&self.about["styx_url"])
    }

    /// A request from an owner.
    fn call(&self, origin: &str, owner: usize, (method, path): (Method, &str), body: &Value) -> Answer {
        let (site, token) =
            (ApiClient::new(origin).unwrap(), Login::sign(&self.key(owner), origin, SystemClock.now()));
        site.send(site.json(method, &format!("/v1/styx/{path}"), body).bearer_auth(token)).unwrap()
    }
}

impl Puppet {
    fn hello(&self, origin: &str, cursor: (u64, u64)) -> Hello {
        let (title, market, tick) =
            (Untrusted::new("A \x1b[31mpuppet"), "ETH/USDC".into(), Span::from_seconds(1));
        Hello {
            author: self.author.clone(),
            origin: origin.into(),
            title,
            market,
            tick,
            cursor,
            signature: Bytes::new(),
        }
    }

    fn join(&self, origin: &str) -> Result<(RelaySocket, Welcome), String> {
        RelaySocket::join(self.hello(origin, (0, 0)), &self.key)
    }

    fn envelope(serial: u64, word: PeerMessage) -> Envelope {
        Envelope {
            serial,
            layer: word.layer(Layer::Lethe),
            at: SystemClock.now(),
            market: "ETH/USDC".into(),
            tick: Span::from_seconds(1),
            word,
        }
    }

    fn write(&self, serial: u64, word: PeerMessage) -> ClientFrame {
        ClientFrame::Write(self.author.seal(&self.key, &Self::envelope(serial, word)))
    }

    /// Connects, has each word acknowledged, and leaves.
    fn say(&self, origin: &str, words: impl IntoIterator<Item = PeerMessage>) {
        let (mut line, welcome) = self.join(origin).unwrap();
        for (word, serial) in words.into_iter().zip(welcome.acked + 1..) {
            assert_eq!(refusal(&mut line, &self.write(serial, word)), None);
        }
    }
}

fn refusal(line: &mut RelaySocket, write: &ClientFrame) -> Option<String> {
    line.send(write).unwrap();
    loop {
        if let RelayFrame::Ack { refusal } = line.receive(PATIENCE).unwrap().unwrap() {
            return refusal;
        }
    }
}
