//! Bardo Compute as real processes: the service, its Golems, the chain and the databases.

mod access;
mod browser;
mod clients;
mod ending;
mod endpoint;
pub(crate) mod fly;
mod live;
mod load;
mod own;
mod payments;
mod providers;
mod reach;
mod receipts;
mod recovery;
mod restore;
mod saved;
mod starting;
mod warm_up;

use std::path::{Path, PathBuf};

use alloy_primitives::Address;
use bardo_http::{Answer, ApiClient, Method};
use bardo_x402::{Bill, Payment, Quote};
use golem_evm::{Clock, LocalKey, SystemClock};
use serde_json::{Value, json};

use crate::process::{Running, eventually};
use crate::stack::{Stack, address};
use crate::{Desk, free_port, new_postgres, text};

const STRATEGY: &str = "# Half\n\n```toml\nmarket = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'hold', do = 'target 50%' }]\n```\n";
const BUY: &str = "/v1/machines";
/// The price of an hour, in millionths of a dollar.
const HOUR: i128 = 50_000;

fn order(hours: u64) -> Value {
    json!({ "strategy": STRATEGY, "tier": "small", "hours": hours })
}

fn extension(name: &str) -> String {
    format!("/v1/machines/{name}/extend")
}

fn unix(time: &Value) -> i64 {
    text(time).parse::<golem_core::Timestamp>().unwrap().unix()
}

/// The machines in a folder that are running.
fn running(machines: &Path) -> Vec<PathBuf> {
    let is_held = |folder: &PathBuf| {
        std::fs::File::open(folder.join("lock")).is_ok_and(|lock| lock.try_lock().is_err())
    };
    std::fs::read_dir(machines)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(is_held)
        .collect()
}

fn kill_machine(folder: &Path) {
    let group = std::fs::read_to_string(folder.join("pid")).unwrap_or_default();
    std::process::Command::new("sh").args(["-c", &format!("kill -9 -{}", group.trim())]).status().unwrap();
}

impl Stack {
    fn shop(&self) -> Shop {
        Shop(ApiClient::new(&text(&self.about["compute_url"])).unwrap())
    }
}

/// A service, as any HTTP client meets it.
#[derive(Clone)]
struct Shop(ApiClient);

impl Shop {
    fn call(&self, method: Method, path: &str, token: &str, body: &Value) -> Answer {
        self.0.send(self.0.json(method, path, body).bearer_auth(token)).unwrap()
    }

    fn get(&self, path: &str, token: &str) -> Value {
        let answer = self.0.send(self.0.get(path).bearer_auth(token)).unwrap();
        assert_eq!(answer.status, 200, "{path}: {}", answer.json);
        answer.json
    }

    fn treasury(&self) -> Address {
        address(&self.get("/v1/pricing", "")["pay_to"])
    }

    fn sign(&self, key: &LocalKey, path: &str, body: &Value) -> Payment {
        let answer = self.call(Method::POST, path, "", body);
        assert_eq!(answer.status, 402, "{}", answer.json);
        Bill::read(answer.header(Quote::HEADER), &answer.json).unwrap().pay(key, SystemClock.now())
    }

    fn try_send(&self, path: &str, body: &Value, payment: &Payment) -> Option<Answer> {
        let (name, value) = payment.header();
        self.0.send(self.0.json(Method::POST, path, body).header(name, value)).ok()
    }

    fn pay(&self, key: &LocalKey, path: &str, body: &Value) -> Answer {
        self.try_send(path, body, &self.sign(key, path, body)).unwrap()
    }

    /// Returns its name once its heartbeat runs.
    fn buy(&self, key: &LocalKey, body: &Value) -> String {
        let answer = self.pay(key, BUY, body);
        assert_eq!(answer.status, 202, "{}", answer.json);
        self.await_status(&text(&answer.json["name"]), "ready");
        text(&answer.json["name"])
    }

    fn status(&self, name: &str) -> Value {
        self.get(&format!("/v1/machines/{name}/status"), "")
    }

    #[track_caller]
    fn await_status(&self, name: &str, status: &str) -> Value {
        eventually(status, || Some(self.status(name)).filter(|now| now["status"] == status))
    }

    fn await_tick(&self, name: &str) {
        let ticks = self.status(name)["ticks"].as_u64();
        eventually("a tick", || (self.status(name)["ticks"].as_u64() > ticks).then_some(()));
    }

    fn sign_in(&self, key: &LocalKey) -> String {
        let challenge =
            self.call(Method::POST, "/v1/auth/challenge", "", &json!({ "address": key.address() })).json;
        let proof = json!({ "address": key.address(), "nonce": challenge["nonce"], "signature": key.sign_text(&text(&challenge["message"])) });
        text(&self.call(Method::POST, "/v1/auth/login", "", &proof).json["token"])
    }
}

/// A chain, and `bardo compute serve` beside the one that comes with it.
struct Operator {
    stack: Stack,
    ports: [u16; 2],
    desk: Desk,
}

impl Operator {
    /// `more` goes into `compute.toml`.
    fn new(more: &str) -> Self {
        let (desk, ports) = (Desk::new(), [free_port(), free_port()]);
        let stack = Stack::with(&desk, " --set pool.size=0");
        let (rpc, urls) =
            (&stack.about["rpc_url"], json!(ports.map(|port| format!("http://127.0.0.1:{port}"))));
        let common = format!(
            "dir = 'compute'\nmachines.urls = {urls}\nchain.rpc = [{rpc}]\nchain.confirmations = 1\ngolems.tick = '1s'"
        );
        desk.write("compute.toml", &format!("{common}\n{more}\n"));
        Self { stack, ports, desk }
    }

    fn serve(&self, instance: usize) -> (Running, Shop) {
        let (process, about) = self.desk.serve(&format!(
            "compute serve --config compute.toml --listen 127.0.0.1:{}",
            self.ports[instance]
        ));
        self.stack.ask("anvil_setBalance", json!([about["treasury"], "0xde0b6b3a7640000"]));
        (process, Shop(ApiClient::new(&text(&about["url"])).unwrap()))
    }

    fn machines(&self) -> Vec<PathBuf> {
        running(&self.desk.path("compute/machines"))
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        self.machines().iter().for_each(|machine| kill_machine(machine));
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(self.desk.path("service.log")).unwrap_or_default());
        }
    }
}
