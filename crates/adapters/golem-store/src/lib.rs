//! A Golem's folder: a journal of inputs, what they caused, a snapshot, and its owner's requests, in one
//! SQLite file. The store keeps bytes and does not know what they mean.
//!
//! A [`Batch`] is written whole or not at all. The journal only grows, and every row carries a checksum, so
//! damage is found when the row is read and is never taken for data. Only the holder of the [`Lock`] commits.
//!
//! ```
//! use golem_store::{Batch, Lock, Store};
//!
//! let folder = tempfile::tempdir()?;
//! let lock = Lock::take(folder.path())?;
//! let mut store = Store::create(&lock)?;
//! let mut batch = Batch::default();
//! batch.inputs.push((1, b"hello".to_vec()));
//! store.commit(&lock, &batch)?;
//! assert_eq!(Store::open(folder.path())?.head()?, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod journal;
mod lock;
mod requests;
mod schema;

pub use error::StoreError;
pub use journal::{Batch, Output, Store};
pub use lock::Lock;
