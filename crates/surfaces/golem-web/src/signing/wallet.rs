//! The owner's browser wallet, as a command sees it: a signer, and a user who is shown terms.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bardo_user::{Declined, Proposal, ProposalPart, User};
use golem_core::Secret;
use golem_evm::{Address, B256, Bytes, ChainError, LandingWatch, PlannedTx, Rpc, Wallet};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::server::{LONGEST_POLL, POLL_INTERVAL, PageLink, serve};
use super::state::{DoneStep, Ending, PageState, Section, SharedState, Stage, Step, StepKind};

/// How often the chain is searched for a transaction, and how often that is simulated again.
struct Pace {
    look_every: Duration,
    rehearse_every: Duration,
}

const BRISK: Pace = Pace { look_every: Duration::from_millis(500), rehearse_every: Duration::from_secs(3) };
/// After a minute, since other signers may take hours, and the Golem needs the same endpoint.
const PATIENT: Pace = Pace { look_every: Duration::from_secs(3), rehearse_every: Duration::from_secs(20) };
/// How long a command that has ended waits for its page to learn of that.
const FAREWELL: Duration = Duration::from_secs(3);
const MAX_WARNINGS: usize = 4;

/// How a command wants its page.
pub struct PageOptions {
    /// The command, as the page names it.
    pub command: String,
    /// The port of 127.0.0.1, or 0 for any.
    pub port: u16,
    /// Is shown all that the page is, and agrees to everything, since consent is given on the page.
    pub terminal: Arc<dyn User>,
    /// Tells the owner where the page is. It returns a flag that is set when the command is interrupted.
    pub announce: fn(&PageLink) -> io::Result<Arc<AtomicBool>>,
}

struct Server {
    runtime: Runtime,
    stop: Arc<AtomicBool>,
}

/// A wallet that is reached through a page on loopback. The page is served from when it is first needed.
pub struct BrowserWallet {
    options: PageOptions,
    state: Arc<SharedState>,
    server: Mutex<Option<Server>>,
}

impl BrowserWallet {
    /// Nothing is served yet.
    pub fn new(options: PageOptions) -> Self {
        let state = Arc::<SharedState>::default();
        state.change(|state| state.command.clone_from(&options.command));
        Self { options, state, server: Mutex::default() }
    }

    /// Shows on the page how the command ended, and stops serving it.
    pub fn close(&self, error: Option<String>) {
        let Some(server) = self.server.lock().unwrap_or_else(PoisonError::into_inner).take() else { return };
        self.state.change(|state| (state.step, state.ending) = (None, Some(Ending { error })));
        let is_owed = |state: &PageState| {
            state.seen.is_some_and(|(asked, revision)| {
                revision < state.revision && asked.elapsed() < 2 * LONGEST_POLL
            })
        };
        let start = Instant::now();
        while is_owed(&self.state.lock()) && start.elapsed() < FAREWELL {
            sleep(POLL_INTERVAL);
        }
        // The last answer has yet to be written to its socket.
        sleep(4 * POLL_INTERVAL);
        server.runtime.shutdown_background();
    }

    /// Puts a step on the page, and returns the flag of an interruption.
    fn begin(
        &self,
        kind: StepKind,
        what: &str,
        request: Value,
        notice: Option<String>,
    ) -> Result<Arc<AtomicBool>, ChainError> {
        self.state.change(|state| {
            let (id, what, stage) = (state.revision, what.into(), Stage::Ready);
            state.step = Some(Step {
                id,
                kind,
                what,
                stage,
                notice,
                request,
                answer: Value::Null,
                wants_retry: false,
            });
        });
        let mut server = self.server.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(server) = &*server {
            return Ok(server.stop.clone());
        }
        let port = self.options.port;
        let failure =
            |error| ChainError::Input(format!("cannot serve the wallet's page on port {port}: {error}"));
        let (runtime, link) = serve(self.state.clone(), port).map_err(failure)?;
        let stop = (self.options.announce)(&link).map_err(failure)?;
        Ok(server.insert(Server { runtime, stop }).stop.clone())
    }

    fn step<T>(&self, read: impl FnOnce(&mut Step) -> T) -> T {
        read(self.state.lock().step.as_mut().expect("a step is waited for only once it has begun"))
    }

    /// Waits for a while, or until the step moves on. It fails once the owner has cancelled or interrupted.
    fn pause(&self, length: Duration, stop: &AtomicBool) -> Result<(), ChainError> {
        let (start, revision) = (Instant::now(), self.state.lock().revision);
        loop {
            let (how, has_moved) = {
                let state = self.state.lock();
                let endings = [
                    (
                        state.is_link_reused,
                        "the browser's link was opened twice, so someone else on this machine may have the page. With BROWSER=true it is only printed",
                    ),
                    (state.is_cancelled, "you cancelled on the page"),
                    (stop.load(Ordering::Relaxed), "it was interrupted"),
                ];
                (
                    endings.into_iter().find_map(|(is_so, how)| is_so.then_some(how)),
                    state.revision != revision,
                )
            };
            if let Some(how) = how {
                let is_out = self.step(|step| step.kind == StepKind::Send && step.stage != Stage::Ready);
                let risk = ". Your wallet has the transaction, which may still land: reject it there, or let it land before you run this again";
                return Err(ChainError::Refused(format!("{how}{}", if is_out { risk } else { "" }).into()));
            } else if has_moved || start.elapsed() >= length {
                return Ok(());
            }
            sleep(POLL_INTERVAL);
        }
    }

    /// A step that is over once the page has answered.
    fn ask(&self, kind: StepKind, what: &str, request: Value) -> Result<Value, ChainError> {
        let stop = self.begin(kind, what, request, None)?;
        self.await_answer(&stop)
    }

    fn await_answer(&self, stop: &AtomicBool) -> Result<Value, ChainError> {
        while self.step(|step| step.stage != Stage::Answered) {
            self.pause(POLL_INTERVAL, stop)?;
        }
        Ok(self.state.change(|state| state.step.take()).map(|step| step.answer).unwrap_or_default())
    }

    /// Has the page connect to the wallet, and settles on the account that it answers with.
    fn connect(&self, notice: Option<String>) -> Result<Address, ChainError> {
        let stop = self.begin(StepKind::Connect, "connect your wallet", Value::Null, notice)?;
        let picked: Address = serde_json::from_value(self.await_answer(&stop)?)
            .map_err(|_| ChainError::Unanswered("the wallet gave no account".into()))?;
        let account = self.state.change(|state| *state.account.get_or_insert(picked));
        self.options.terminal.note(&format!("your wallet is at {account}"));
        Ok(account)
    }

    fn connected(&self) -> (u64, Address) {
        let state = self.state.lock();
        state.chain_id.zip(state.account).expect("the account is settled before anything is asked of it")
    }

    fn set_notice(&self, notice: Option<String>) {
        if self.step(|step| step.notice != notice) {
            self.state.change(|state| state.step.as_mut().map(|step| step.notice = notice));
        }
    }

    /// Reads the chain until the transaction is there, or can no longer succeed.
    fn await_landing(
        &self,
        rpc: &Rpc,
        mut watch: LandingWatch<'_>,
        stop: &AtomicBool,
    ) -> Result<B256, ChainError> {
        let start = Instant::now();
        let (mut rehearsed, mut lack) = (start, self.step(|step| step.notice.clone()));
        let (mut is_stale, mut is_queued) = (false, false);
        loop {
            let pace = if start.elapsed().as_secs() < 60 { BRISK } else { PATIENT };
            self.pause(pace.look_every, stop)?;
            let (hint, wants_retry) =
                self.step(|step| (serde_json::from_value(step.answer.clone()).ok(), step.wants_retry));
            let (head, landed) = match rpc.head().and_then(|head| Ok((watch.look(hint, &head)?, head))) {
                Ok((landed, head)) => (head, landed),
                Err(failure @ ChainError::Reverts(_)) => return Err(failure),
                Err(error) => {
                    self.set_notice(Some(format!(
                        "The chain cannot be read, and is being tried again: {error}"
                    )));
                    continue;
                }
            };
            if let Some(hash) = landed {
                return Ok(hash);
            }
            if wants_retry || is_queued {
                is_queued = watch.has_pending().unwrap_or(true);
                self.state.change(|state| {
                    let step = state.step.as_mut().expect("it has begun");
                    if std::mem::take(&mut step.wants_retry) && !is_queued {
                        step.stage = Stage::Ready;
                    }
                });
            }
            if is_stale || rehearsed.elapsed() >= pace.rehearse_every {
                rehearsed = Instant::now();
                match watch.rehearse(&head) {
                    // One that has just landed would revert too, so the chain is read once more before it is given up.
                    Err(ChainError::Reverts(_)) if !is_stale => is_stale = true,
                    Err(ChainError::Reverts(why)) => return Err(self.gone_stale(&why.to_string())),
                    Ok(lacking) => (is_stale, lack) = (false, lacking),
                    Err(_) => {}
                }
            }
            let queued = "A transaction of yours is waiting to be mined, so your wallet is not asked again. Speed it up or cancel it there";
            self.set_notice(if is_queued { Some(queued.into()) } else { lack.clone() });
        }
    }

    fn gone_stale(&self, why: &str) -> ChainError {
        let is_out = self.step(|step| step.stage != Stage::Ready);
        let advice = if is_out { ", so reject it in your wallet" } else { "" };
        ChainError::Reverts(format!("it has gone stale while it waited ({why}){advice}").into())
    }
}

impl Wallet for BrowserWallet {
    fn account(&self, chain_id: u64, expected: Option<Address>) -> Result<Address, ChainError> {
        let known = self.state.change(|state| {
            (state.chain_id, state.account) = (Some(chain_id), state.account.or(expected));
            state.account
        });
        match (known, expected) {
            (Some(known), Some(expected)) if known != expected => Err(ChainError::Input(format!(
                "this is for its owner, {expected}, and you are using {known}"
            ))),
            (Some(known), _) => Ok(known),
            (None, _) => self.connect(None),
        }
    }

    fn reconnect(&self, obstacle: &str, may_switch: bool) -> Result<(), ChainError> {
        self.options.terminal.warn(obstacle);
        self.state.change(|state| state.account = state.account.filter(|_| !may_switch));
        let choice =
            if may_switch { ". You can also pick another account in your wallet, and try again" } else { "" };
        self.connect(Some(format!("{obstacle}{choice}"))).map(drop)
    }

    fn send(&self, rpc: &Rpc, tx: &PlannedTx) -> Result<B256, ChainError> {
        let ((chain_id, from), head) = (self.connected(), rpc.head()?);
        let watch = LandingWatch::start(rpc, from, tx, &head)?;
        let lack = watch.rehearse(&head)?;
        let local_block = rpc.is_local().then_some((head.number, head.hash));
        self.state
            .change(|state| (state.is_contract, state.local_block) = (watch.is_contract(), local_block));
        // With no call, the page asks for EIP-7702 in the way that wallets offer it.
        let request = tx.call.as_ref().map(|call| {
            let mut transaction = call.to_json(from);
            transaction["chainId"] = format!("{chain_id:#x}").into();
            json!({ "method": "eth_sendTransaction", "params": [transaction] })
        });
        let stop = self.begin(StepKind::Send, &tx.what, request.into(), lack)?;
        let landed = self.await_landing(rpc, watch, &stop);
        self.state.change(|state| {
            state.step = None;
            state
                .done
                .extend(landed.iter().map(|&hash| DoneStep { what: tx.what.clone(), hash: Some(hash) }));
        });
        landed
    }

    fn sign_text(&self, what: &str, text: &str) -> Result<Bytes, ChainError> {
        let params = json!([Bytes::copy_from_slice(text.as_bytes()), self.connected().1]);
        serde_json::from_value(self.request(what, "personal_sign", params)?)
            .map_err(|_| ChainError::Unanswered("the wallet's answer is not a signature".into()))
    }

    fn request(&self, what: &str, method: &str, params: Value) -> Result<Value, ChainError> {
        let answer = self.ask(StepKind::Sign, what, json!({ "method": method, "params": params }))?;
        self.state.change(|state| state.done.push(DoneStep { what: what.into(), hash: None }));
        Ok(answer)
    }
}

impl User for BrowserWallet {
    fn note(&self, message: &str) {
        self.options.terminal.note(message);
    }

    fn warn(&self, message: &str) {
        self.options.terminal.warn(message);
        self.state.change(|state| {
            state.warnings.truncate(MAX_WARNINGS - 1);
            state.warnings.insert(0, message.into());
        });
    }

    fn transaction_mined(&self, description: &str, hash: &str) {
        self.options.terminal.transaction_mined(description, hash);
    }

    fn passphrase(&self, keystore: &Path) -> Option<Secret> {
        self.options.terminal.passphrase(keystore)
    }

    fn confirm(&self, proposal: &Proposal) -> Result<(), Declined> {
        self.options.terminal.confirm(proposal)?;
        let section = |part: &ProposalPart| match part.clone() {
            ProposalPart::Text(title) => Section { title, facts: Vec::new() },
            ProposalPart::Facts(title, facts) => Section { title, facts },
        };
        self.state.change(|state| state.terms = proposal.sections.iter().map(section).collect());
        self.ask(StepKind::Agree, "go ahead", Value::Null).map(drop).map_err(|error| {
            self.options.terminal.warn(&error.to_string());
            Declined::Refused(proposal.if_declined)
        })
    }
}
