//! A stand-in for Binance and Coinbase on loopback. It keeps their documented paging, order and errors.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use golem_core::Timestamp;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// The market's first hour, 2024-01-01, and how many it has.
const LISTED: i64 = 1_704_067_200;
const HOURS: i64 = 4_000;
/// An hour in which nothing traded.
const IDLE: i64 = 700;

pub(crate) struct Exchange {
    pub(crate) url: String,
    server: Arc<Server>,
    /// What to do with the next requests: serve them (200), or fail with a status and a `Retry-After`.
    script: Arc<Mutex<VecDeque<(u16, u32)>>>,
}

impl Exchange {
    pub(crate) fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let exchange = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            script: Arc::default(),
        };
        let script = exchange.script.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let named = request.headers().iter().any(|header| header.field.equiv("User-Agent"));
                let (status, wait) = script.lock().unwrap().pop_front().unwrap_or((200, 0));
                let (status, body) = if status == 200 && named {
                    answer(request.url())
                } else {
                    (status.max(400), json!({ "msg": "no" }))
                };
                let retry = Header::from_bytes("Retry-After", wait.to_string()).unwrap();
                request
                    .respond(
                        Response::from_string(body.to_string()).with_status_code(status).with_header(retry),
                    )
                    .unwrap();
            }
        });
        exchange
    }

    pub(crate) fn script(&self, script: &[(u16, u32)]) {
        *self.script.lock().unwrap() = script.iter().copied().collect();
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Time, open, high, low and close of the hours that open within the range.
fn candles(base: &str, from: i64, to: i64) -> impl DoubleEndedIterator<Item = [i64; 5]> {
    let level = if base == "ETH" { 2_000 } else { 40_000 };
    let candle = move |hour| {
        [LISTED + hour * 3_600, level + hour, level + hour + 9, level + hour - 5, level + hour + 1]
    };
    (0..HOURS).filter(|&hour| hour != IDLE).map(candle).filter(move |candle| (from..=to).contains(&candle[0]))
}

fn answer(url: &str) -> (u16, Value) {
    let url = url.replace("%3A", ":");
    let (path, query) = url.split_once('?').unwrap();
    let query: BTreeMap<&str, &str> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
    let number = |name: &str| query[name].parse::<i64>().unwrap();
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "api", "v3", "klines"]
            if ["ETHUSDT", "BTCUSDT"].contains(&query["symbol"]) && query["interval"] == "1h" =>
        {
            let candles = candles(
                &query["symbol"][..3],
                (number("startTime") + 999) / 1_000,
                number("endTime") / 1_000,
            );
            let row = |[time, prices @ ..]: [i64; 5]| {
                let [open, high, low, close] = prices.map(|price| format!("{price}.00000000"));
                json!([
                    time * 1_000,
                    open,
                    high,
                    low,
                    close,
                    "12.5",
                    time * 1_000 + 3_599_999,
                    "1",
                    9,
                    "1",
                    "1",
                    "0"
                ])
            };
            (200, candles.take(number("limit").min(1_000) as usize).map(row).collect())
        }
        ["", "api", "v3", "klines"] => (400, json!({ "code": -1121, "msg": "Invalid symbol." })),
        ["", "products", "ETH-USD", "candles"] if number("granularity") == 3_600 => {
            let [start, end] = ["start", "end"].map(|name| query[name].parse::<Timestamp>().unwrap().unix());
            if (end - start) / 3_600 >= 300 {
                return (400, json!({ "message": "granularity too small for the requested time range" }));
            }
            // Newest first, low and high before open, and one row from before the start.
            (
                200,
                candles("ETH", start - 3_600, end)
                    .rev()
                    .map(|[time, open, high, low, close]| json!([time, low, high, open, close, 12.5]))
                    .collect(),
            )
        }
        _ => (404, json!({ "message": "NotFound" })),
    }
}
