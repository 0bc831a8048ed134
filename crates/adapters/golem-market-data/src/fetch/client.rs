//! Sends requests no faster than an exchange allows, and tries again where that can help.

use std::io::Read;
use std::thread::sleep;
use std::time::{Duration, Instant};

use golem_core::Untrusted;
use reqwest::header::RETRY_AFTER;

use super::types::{FetchError, FetchProgress};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_BODY: u64 = 8 << 20;

/// How long an exchange is borne with.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    tries: u32,
    timeout: Duration,
    /// An exchange that asks for a longer wait than this is left alone, for the user to come back to.
    longest_wait: Duration,
}

impl Patience {
    pub(super) const LONG: Self =
        Self { tries: 6, timeout: Duration::from_secs(30), longest_wait: Duration::from_secs(300) };
    /// For when somebody waits on a request of their own.
    pub(super) const SHORT: Self =
        Self { tries: 2, timeout: Duration::from_secs(8), longest_wait: Duration::from_secs(2) };
}

pub(super) struct Client {
    http: reqwest::blocking::Client,
    pause: Duration,
    patience: Patience,
    last_sent: Option<Instant>,
}

enum Failure {
    Final(FetchError),
    /// A reason, and how long the exchange asked to be left alone.
    Passing(String, Duration),
}

/// The deepest cause, which names what went wrong and does not repeat the address.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

impl Client {
    pub(super) fn new(pause: Duration, patience: Patience) -> Result<Self, FetchError> {
        let builder =
            reqwest::blocking::Client::builder().user_agent(concat!("bardo/", env!("CARGO_PKG_VERSION")));
        let http =
            builder.timeout(patience.timeout).build().map_err(|error| FetchError::Exchange(cause(&error)))?;
        Ok(Self { http, pause, patience, last_sent: None })
    }

    pub(super) fn get(
        &mut self,
        url: &str,
        query: &[(&str, String)],
        progress: &mut dyn FnMut(FetchProgress),
    ) -> Result<String, FetchError> {
        let mut tried = 0;
        loop {
            sleep(self.last_sent.map_or(Duration::ZERO, |sent| self.pause.saturating_sub(sent.elapsed())));
            self.last_sent = Some(Instant::now());
            let (reason, asked) = match self.send(url, query) {
                Ok(body) => return Ok(body),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing(reason, asked)) => (reason, asked),
            };
            let wait = asked.max(FIRST_WAIT * 2u32.pow(tried));
            tried += 1;
            if wait > self.patience.longest_wait {
                return Err(FetchError::Exchange(format!(
                    "{reason}, and asks for a wait of {} seconds",
                    wait.as_secs()
                )));
            } else if tried == self.patience.tries {
                return Err(FetchError::Exchange(format!("{reason}, on each of {tried} tries")));
            }
            progress(FetchProgress::Waiting(reason, wait));
            sleep(wait);
        }
    }

    fn send(&self, url: &str, query: &[(&str, String)]) -> Result<String, Failure> {
        let broken = |cause: String| {
            Failure::Passing(format!("the exchange could not be reached ({cause})"), Duration::ZERO)
        };
        let response = self.http.get(url).query(query).send().map_err(|error| match error.is_builder() {
            true => Failure::Final(FetchError::Request(format!(
                "the exchange's address is not usable: {}",
                cause(&error.without_url())
            ))),
            false => broken(cause(&error.without_url())),
        })?;
        let status = response.status();
        let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let mut body = Vec::new();
        response.take(MAX_BODY).read_to_end(&mut body).map_err(|error| broken(cause(&error)))?;
        let body = String::from_utf8_lossy(&body).into_owned();
        let answer = format!("the exchange answered {status}");
        let said = Untrusted::excerpt(&body);
        Err(match status.as_u16() {
            200 => return Ok(body),
            408 | 429 | 500.. => Failure::Passing(answer, Duration::from_secs(asked.unwrap_or(0))),
            400 | 404 => {
                Failure::Final(FetchError::Request(format!("{answer}: {said}; check the market's name")))
            }
            418 => Failure::Final(FetchError::Exchange(format!(
                "{answer}: it has banned this address for a while, for too many requests"
            ))),
            403 | 451 => Failure::Final(FetchError::Exchange(format!(
                "{answer}: it may not serve this region; try the other exchange"
            ))),
            _ => Failure::Final(FetchError::Exchange(format!("{answer}: {said}"))),
        })
    }
}
