//! Clients that connect and then send or read nothing, beside one that is honest.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use bardo_http::ApiClient;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use super::{Shop, order, text};
use crate::Desk;
use crate::process::{Running, eventually};
use crate::stack::Stack;

const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

struct Service {
    process: Running,
    about: Value,
    site: ApiClient,
}

impl Service {
    /// With the 1,024 files that many systems allow, and no way to get more.
    fn start(desk: &Desk, stack: &Stack, name: &str, flags: &str) -> Self {
        let rpc = text(&stack.about["rpc_url"]);
        let mut command = desk.command("sh", "-c");
        command.args([r#"ulimit -n 1024 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_bardo")]);
        command.args(format!("{name} serve --rpc {rpc} --listen 127.0.0.1:0 --json{flags}").split(' '));
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let printed = serde_json::Deserializer::from_reader(process.0.stdout.as_mut().unwrap());
        let about: Value = printed.into_iter().next().unwrap().unwrap();
        Self { process, site: ApiClient::new(&text(&about["url"])).unwrap(), about }
    }

    /// The service may cut the connection before it has taken all of the bytes.
    fn open(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(self.site.origin().trim_start_matches("http://")).unwrap();
        let _ = stream.write_all(bytes.as_ref());
        stream
    }

    fn open_socket(&self, path: &str, token: &str) -> TcpStream {
        let mut stream = self.open(format!(
            "GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n{UPGRADE}\r\n"
        ));
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 101");
        stream
    }

    fn stall_body(&self, path: &str) -> TcpStream {
        let head = format!("POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n");
        self.open([head.as_bytes(), &vec![b' '; 900_000]].concat())
    }

    /// Styx reads a body only from an owner, but a first frame from anyone.
    fn stall_frame(&self) -> TcpStream {
        let mut stream = self.open_socket("/v1/styx/ws", "none");
        let _ = stream.write_all(
            &[&[0x81, 0xff][..], &1_000_000_u64.to_be_bytes(), &[0; 4], &vec![b' '; 900_000]].concat(),
        );
        stream
    }

    /// `None` on a system with no `/proc`.
    fn peak_megabytes(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).ok()?;
        Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? / 1_024)
    }

    /// On a connection of its own.
    fn is_served(&self) -> bool {
        let mut answer = String::new();
        let read = self
            .open("GET /ready HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
            .read_to_string(&mut answer);
        read.is_ok() && answer.starts_with("HTTP/1.1 200")
    }
}

fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    loop {
        match stream.read(&mut [0; 4_096]) {
            Ok(0) => return true,
            Ok(_) => {}
            Err(error) => return error.kind() != ErrorKind::WouldBlock,
        }
    }
}

#[test]
fn each_service_serves_an_honest_client_through_idle_and_stalled_ones_and_then_cuts_those() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.current.map(|now| now.max(8_192)), ..files })
        .unwrap();
    let desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let models = " --set inference.base_url=http://127.0.0.1:9/v1 --set inference.model=m --set inference.input_price=1 --set inference.output_price=1";
    let hosting =
        " --set pool.size=0 --set dev.tethered=true --set dev.unisolated=true --set chain.confirmations=1";
    let [compute, styx, gateway] = [("compute", hosting), ("styx", ""), ("gateway", models)]
        .map(|(name, flags)| Service::start(&desk, &stack, name, flags));
    stack.ask("anvil_setBalance", json!([compute.about["treasury"], "0xde0b6b3a7640000"]));
    let (shop, key) = (Shop(compute.site.clone()), stack.key(3));
    let (name, token) = (shop.buy(&key, &order(1)), shop.sign_in(&key));
    let lasting = [
        compute.open_socket(&format!("/v1/machines/{name}/ws"), &token),
        compute.open(format!(
            "GET /v1/machines/{name}/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n\r\n"
        )),
    ];

    let mut unwanted = Vec::new();
    for (service, path) in
        [(&compute, Some(super::BUY)), (&styx, None), (&gateway, Some("/v1/chat/completions"))]
    {
        let before = service.peak_megabytes();
        unwanted.extend(
            (0..200).map(|_| path.map_or_else(|| service.stall_frame(), |path| service.stall_body(path))),
        );
        assert!(service.is_served());
        unwanted.extend((0..1_050).map(|_| service.open("")));
        assert!(service.is_served());
        let growth = service.peak_megabytes().zip(before).map(|(after, before)| after - before);
        assert!(growth.is_none_or(|megabytes| megabytes < 80), "{path:?} grew by {growth:?} MB");
        // These come last, so that only their time limits can end them.
        unwanted.push(service.open("GET /ready HTTP/1.1\r\nHost:"));
        unwanted.push(service.open("GET /ready HTTP/1.1\r\nHost: x\r\n\r\n"));
        unwanted.extend(path.map(|path| service.stall_body(path)));
    }
    let deaf = compute.open("GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n".repeat(400));
    let newcomer = Shop(ApiClient::new(&compute.site.origin()).unwrap());
    newcomer.buy(&stack.key(4), &order(1));

    eventually("the stalled clients to be cut", || {
        unwanted.retain(|stream| !is_closed(stream));
        unwanted.is_empty().then_some(())
    });
    eventually("the client that never reads to be cut", || deaf.take_error().unwrap());
    assert!(!lasting.iter().any(is_closed));
}
