//! A Golem's folder: its journal, its checkpoints and its owner's requests, in one SQLite file. The store keeps
//! bytes and does not know what they mean.
//!
//! A [`Batch`] is written whole or not at all. The journal only grows, and every row carries a checksum, so damage is
//! found when the row is read and is never taken for data. Only the holder of the [`Lock`] commits or upgrades, and
//! a store from [`Store::open`] cannot write at all.
//!
//! ```
//! use golem_store::{Batch, Lock, NewRow, Store};
//!
//! let folder = tempfile::tempdir()?;
//! let lock = Lock::take(folder.path())?;
//! let mut store = Store::create(&lock)?;
//! let row = NewRow { seq: 1, body: b"hello".to_vec(), is_notable: false };
//! store.commit(&lock, &Batch { rows: vec![row], ..Batch::default() })?;
//! assert_eq!(Store::open(folder.path())?.head()?, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod checkpoints;
mod copy;
mod error;
mod frozen;
mod journal;
mod lock;
mod requests;
mod schema;
mod store;
mod upgrade;

pub use batch::{Batch, NewRow};
pub use checkpoints::{Checkpoint, CheckpointKind};
pub use error::StoreError;
pub use journal::JournalRow;
pub use lock::Lock;
pub use store::Store;
pub use upgrade::{OldOutput, Upgrade};
