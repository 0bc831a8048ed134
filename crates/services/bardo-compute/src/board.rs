//! The public status of each living Golem, in memory. Anyone may poll it, at any rate, and the database never hears.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use axum::body::Bytes;
use bardo_sql::params;

use crate::Error;
use crate::core::{Core, encode};
use crate::views::{is_living, public, public_where};

#[derive(Default)]
struct Mirror {
    statuses: HashMap<String, Bytes>,
    /// The last change that it has, or `None` before it is first filled.
    change: Option<i64>,
    /// How often this instance had committed an event when it was read, or `None` if it could not be.
    rings: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Board(RwLock<Mirror>);

impl Board {
    /// Takes in what any instance has changed. Only one thread calls it.
    pub(crate) fn refresh(&self, core: &Core) -> Result<(), Error> {
        let (rings, known) =
            (core.committed.rings(), self.0.read().unwrap_or_else(PoisonError::into_inner).change);
        let read = core.read(|txn| {
            let change = txn.last_change()?;
            let query = match known {
                Some(known) if known == change => return Ok((change, Vec::new())),
                Some(_) => public_where!("changed > ?1"),
                None => public_where!("live = ?1"),
            };
            Ok((change, txn.sql.rows(query, params![known.unwrap_or(1)])?))
        });
        let mut mirror = self.0.write().unwrap_or_else(PoisonError::into_inner);
        mirror.rings = None;
        let (change, rows) = read?;
        for row in rows {
            match is_living(&row) {
                false => mirror.statuses.remove(row.text(0)),
                true => mirror.statuses.insert(row.text(0).into(), encode(&public(&row)).into()),
            };
        }
        (mirror.change, mirror.rings) = (Some(change), Some(rings));
        Ok(())
    }

    /// A status as JSON, unless the Golem is not living or this instance knows of something newer.
    pub(crate) fn status(&self, core: &Core, name: &str) -> Option<Bytes> {
        let mirror = self.0.read().unwrap_or_else(PoisonError::into_inner);
        mirror.statuses.get(name).filter(|_| mirror.rings == Some(core.committed.rings())).cloned()
    }
}
