//! The public field. A trail has a market, a rough pace, a scent, a rough time and a count, and no author.

use std::collections::BTreeSet;

use alloy_primitives::hex;
use bardo_serve::Error;
use bardo_sql::{Row, Sql, params};
use golem_coordination::{Scent, Sort, Trail};
use golem_core::{Span, Timestamp};
use hmac::{Hmac, Mac};
use sha2::Sha256;
use styx_protocol::RelayFrame;

use crate::core::{Core, decode, encode, next};
use crate::member::ConnectedGolem;

/// Times are rounded down to this many seconds, so that a trail cannot be matched to a transaction.
const BLUR: i64 = 600;
pub(crate) const PACES: [&str; 5] = ["any", "seconds", "minutes", "hours", "days"];

fn pace(tick: Span) -> usize {
    [60, 3_600, 86_400].partition_point(|&least| tick.seconds() >= least) + 1
}

pub(crate) struct MarketTrail {
    pub(crate) market: String,
    /// Its position among the paces.
    pub(crate) pace: usize,
    pub(crate) trail: Trail,
}

impl MarketTrail {
    /// From the columns `market, pace, trail`.
    pub(crate) fn read(row: &Row) -> Result<Self, Error> {
        Ok(Self { market: row.text(0).into(), pace: row.int(1) as usize, trail: decode(row.text(2))? })
    }

    pub(crate) fn frame(&self, member: &ConnectedGolem) -> String {
        encode(&RelayFrame::Trail { trail: self.trail, same_pace: self.pace == pace(member.tick) })
    }
}

impl Core {
    /// Lays or confirms a trail. Neither an owner nor a reviewed identity counts twice in one. What stands for each is
    /// keyed to the trail, so that two trails cannot be linked by it.
    pub(crate) fn lay(
        &self,
        sql: &mut Sql<'_>,
        member: &ConnectedGolem,
        scent: Scent,
        at: Timestamp,
    ) -> Result<(), Error> {
        let (now, pace) = (self.now(), if scent.sign.sort() == Sort::Wisdom { pace(member.tick) } else { 0 });
        let fresh = Trail::new(scent, Timestamp::from_unix(at.min(now).unix().div_euclid(BLUR) * BLUR));
        let Some((identity, principal)) = member.reputed.filter(|_| !fresh.has_faded(now)) else {
            return Ok(());
        };
        let id = format!("{} {pace} {}", member.market, scent.topic());
        let old = sql
            .row("SELECT trail FROM trails WHERE id = ?1", params![&id])?
            .map(|row| decode::<Trail>(row.text(0)));
        let old = old.transpose()?.filter(|old| !old.has_faded(now));
        if old.is_none() {
            sql.execute("DELETE FROM witnesses WHERE trail = ?1", params![&id])?;
        }
        let mut is_independent = true;
        for who in BTreeSet::from([member.owner.clone(), principal.to_string(), identity.to_string()]) {
            let mac = Hmac::<Sha256>::new_from_slice(self.secret.expose().as_bytes())
                .expect("a key has any length");
            let token =
                hex::encode(&mac.chain_update(format!("witness {id} {who}")).finalize().into_bytes()[..12]);
            is_independent &= sql.execute(
                "INSERT INTO witnesses VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                params![&id, token],
            )? == 1;
        }
        if !is_independent {
            return Ok(());
        }
        let trail = old.map_or(fresh, |mut old| {
            old.confirm(scent, fresh.laid);
            old
        });
        let (keep, changed) = (
            "INSERT INTO trails VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET changed = ?4, trail = ?5",
            next(sql, "trails")?,
        );
        Ok(sql.execute(keep, params![id, &member.market, pace as u64, changed, encode(&trail)]).map(drop)?)
    }

    /// A market's trails, the strongest first.
    pub(crate) fn field(&self, sql: &mut Sql<'_>, market: &str) -> Result<Vec<MarketTrail>, Error> {
        let (rows, now) = (
            sql.rows("SELECT market, pace, trail FROM trails WHERE market = ?1", params![market])?,
            self.now(),
        );
        let mut field = rows.iter().map(MarketTrail::read).collect::<Result<Vec<_>, _>>()?;
        field.retain(|laid| !laid.trail.has_faded(now));
        field.sort_by(|a, b| b.trail.strength(now).total_cmp(&a.trail.strength(now)));
        Ok(field)
    }

    /// The trails of each market in which an owner has a Golem with the reputation for them, or `None` if there is none.
    pub(crate) fn field_for(
        &self,
        sql: &mut Sql<'_>,
        owner: &str,
    ) -> Result<Option<Vec<MarketTrail>>, Error> {
        let markets = sql.rows(
            "SELECT DISTINCT market FROM golems WHERE owner = ?1 AND lethe = 1 ORDER BY market LIMIT 20",
            params![owner],
        )?;
        let fields = markets.iter().map(|row| self.field(sql, row.text(0))).collect::<Result<Vec<_>, _>>()?;
        Ok((!markets.is_empty()).then(|| fields.into_iter().flatten().collect()))
    }

    pub(crate) fn evaporate(&self, sql: &mut Sql<'_>) -> Result<(), Error> {
        for row in sql.rows("SELECT market, pace, trail, id FROM trails", &[])? {
            if MarketTrail::read(&row)?.trail.has_faded(self.now()) {
                sql.execute("DELETE FROM trails WHERE id = ?1", params![row.text(3)])?;
                sql.execute("DELETE FROM witnesses WHERE trail = ?1", params![row.text(3)])?;
            }
        }
        Ok(())
    }
}
