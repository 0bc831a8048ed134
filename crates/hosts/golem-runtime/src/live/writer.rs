//! Keeps two folders from trading on one key: by a lock on one machine, and across machines by the tags on the key's
//! transactions.
//!
//! The one that sees another's order stands down. It is paused, so it buys nothing, and it sends an exit only once the
//! other has had time to. So a position is guarded whichever of them is left running.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use golem_core::{Span, Timestamp, Untrusted};
use golem_custody::{TxKind, TxTag};
use golem_evm::Address;

use crate::chain_event::TxPurpose;
use crate::error::Error;

/// How long a Golem that has stood down leaves an exit to the other.
const RIGHT_OF_WAY: Span = Span::from_seconds(10);
/// A process that has just been killed may hold its lock for a moment.
const LOCK_TRIES: u32 = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(30);

/// The right to trade with a key on this machine. The system releases it when the process ends.
pub(super) struct KeyLock(File);

impl KeyLock {
    /// `None` if no lock can be kept in this folder. The chain still shows a second writer.
    pub(super) fn take(folder: &Path, chain_id: u64, key: Address) -> Result<Option<Self>, Error> {
        let path = folder.join(format!("{chain_id}-{key}.lock"));
        let opened =
            fs::create_dir_all(folder).and_then(|()| File::options().create(true).append(true).open(&path));
        let Ok(file) = opened else { return Ok(None) };
        for _ in 0..LOCK_TRIES {
            match file.try_lock() {
                Ok(()) => return Ok(file.set_len(0).ok().map(|()| Self(file))),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
                Err(TryLockError::Error(_)) => return Ok(None),
            }
        }
        let holder = fs::read_to_string(&path).ok().filter(|name| !name.is_empty());
        let holder =
            holder.map_or("another Golem".into(), |name| format!("the Golem in {}", Untrusted::new(&name)));
        Err(Error::Failed(format!(
            "{holder} is already running with the key {key}, and two must not trade on one; stop it, or give this one a key of its own"
        )))
    }
}

/// This process, as one of those that may be signing with a key.
pub(super) struct Writer {
    id: u16,
    lock: Option<KeyLock>,
    /// The head at its first look.
    began_at: Option<u64>,
    /// Since when it has wanted to send an order, while it stands down.
    waiting_since: Option<Timestamp>,
}

impl Writer {
    pub(super) fn new(lock: Option<KeyLock>, now: Duration) -> Self {
        Self { id: now.subsec_micros() as u16, lock, began_at: None, waiting_since: None }
    }

    /// Notes its first look at the chain, and puts its folder's name in the lock for anyone who is refused.
    pub(super) fn begin(&mut self, block: u64, name: &str) {
        if self.began_at.is_none() {
            self.began_at = Some(block);
            self.lock.iter_mut().for_each(|KeyLock(file)| _ = file.write_all(name.as_bytes()));
        }
    }

    /// Whether an order that it did not send, and that was signed at this block, is a running Golem's. An earlier one may
    /// be its own, from before a restore.
    pub(super) fn is_rival(&self, signed_at: u64) -> bool {
        self.began_at.is_some_and(|began| signed_at >= began)
    }

    /// Whether it must still leave its order to the other. `wants_to_send` is false unless it stands down.
    pub(super) fn gives_way(&mut self, wants_to_send: bool, now: Timestamp) -> bool {
        self.waiting_since = wants_to_send.then(|| self.waiting_since.unwrap_or(now));
        self.waiting_since.is_some_and(|since| now - since < RIGHT_OF_WAY)
    }

    pub(super) fn tag(&self, purpose: &TxPurpose, key: Address, block: u64) -> TxTag {
        let order = |sender: &Untrusted, fee| TxKind::Order {
            sender: TxKind::sender_id(key, &sender.to_string()),
            fee,
        };
        let kind = match purpose {
            TxPurpose::Swap { sender, fee, .. } => order(sender, (fee.to_f64() * 1e6).round() as u32),
            TxPurpose::Move { sender, .. } => order(sender, 0),
            TxPurpose::Register(generation) => TxKind::Register(*generation),
            TxPurpose::Bequeath => TxKind::Bequeath,
            _ => TxKind::Other,
        };
        TxTag { kind, block, writer: self.id }
    }
}
