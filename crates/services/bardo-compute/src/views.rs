//! What the routes show. Money is in USDC, as a decimal string.

use bardo_compute_api::{
    ChecksumAddress, GolemDetail, GolemPage, HostedStatus, HostedSummary, ListedGolem, PaymentReceipt,
    StyxAccess,
};
use bardo_sql::{Row, params};
use golem_core::{Amount, Untrusted};
use golem_evm::usdc;
use serde::Deserialize;
use serde::de::value::StrDeserializer;

use crate::Error;
use crate::core::{Core, Txn, decode, encode, timestamp};
use crate::golem::{HostedGolem, unknown};
use crate::sale::Sale;

pub(crate) const PAGE: i64 = 200;

pub(crate) fn dollars(millionths: impl Into<i128>) -> String {
    Amount::from_units(millionths.into(), usdc(0).token()).to_string()
}

pub(crate) fn time(milliseconds: i64) -> String {
    timestamp(milliseconds).to_string()
}

/// The query for the Golems that meet a condition, as [`public`] and [`is_living`] read them.
macro_rules! public_where {
    ($condition:literal) => {
        concat!(
            "SELECT name, status, tier, region, expires, ticks, seen, live, doc FROM golems WHERE ",
            $condition
        )
    };
}

fn is_living(row: &Row) -> bool {
    row.int(7) != 0
}

fn public(row: &Row) -> Result<HostedSummary, Error> {
    let status = StrDeserializer::<serde::de::value::Error>::new(row.text(1));
    Ok(HostedSummary {
        name: Untrusted::new(row.text(0)),
        status: HostedStatus::deserialize(status).map_err(|error| Error::Failed(error.to_string()))?,
        tier: Untrusted::new(row.text(2)),
        region: Untrusted::new(row.text(3)),
        expires_at: row.maybe_int(4).map(timestamp),
        ticks: row.int(5),
        seen_at: row.maybe_int(6).map(timestamp),
        extendable_hours: decode::<HostedGolem>(row.text(8)).ok().and_then(|golem| golem.extendable_hours()),
    })
}

fn page(core: &Core, rows: &[Row]) -> Result<GolemPage, Error> {
    let listed = |row: &Row| {
        let endpoint = decode(row.text(8)).ok().and_then(|golem| core.endpoint(&golem));
        Ok(ListedGolem { public: public(row)?, endpoint, standing: None })
    };
    let golems = rows.iter().map(listed).collect::<Result<_, Error>>()?;
    Ok(GolemPage { golems, next: rows.get(PAGE as usize - 1).map(|row| row.text(0).into()) })
}

impl From<Sale> for PaymentReceipt {
    fn from(sale: Sale) -> Self {
        Self {
            id: sale.id,
            purpose: sale.purpose,
            payer: ChecksumAddress(sale.payer),
            payer_type: sale.role,
            amount: dollars(sale.amount).into(),
            seconds: sale.seconds,
            state: sale.state,
            time: timestamp(sale.created),
            transaction: sale.transaction.map(|hash| hash.to_string().into()),
            refunded: dollars(sale.refunded).into(),
            refund_transaction: sale.refund_transaction.map(|hash| hash.to_string().into()),
            reason: sale.reason.map(Untrusted::from),
        }
    }
}

impl Txn<'_, '_> {
    pub(crate) fn public(&mut self, name: &str) -> Result<HostedSummary, Error> {
        public(&self.sql.row(public_where!("name = ?1"), params![name])?.ok_or_else(unknown)?)
    }

    pub(crate) fn living(&mut self, core: &Core, after: &str) -> Result<GolemPage, Error> {
        let query = public_where!(
            "live = 1 AND name > ?1 AND status IN ('provisioning', 'ready') ORDER BY name LIMIT ?2"
        );
        page(core, &self.sql.rows(query, params![after, PAGE])?)
    }

    pub(crate) fn owned_by(&mut self, core: &Core, owner: &str, after: &str) -> Result<GolemPage, Error> {
        let query = public_where!("owner = ?1 AND name > ?2 ORDER BY name LIMIT ?3");
        let rows = self.sql.rows(query, params![owner, after, PAGE])?;
        let mut page = page(core, &rows)?;
        for (listed, row) in page.golems.iter_mut().zip(&rows) {
            if let Ok(golem) = decode(row.text(8)) {
                listed.standing = self.standing(&golem)?;
            }
        }
        Ok(page)
    }

    pub(crate) fn detail(&mut self, core: &Core, golem: HostedGolem) -> Result<GolemDetail, Error> {
        let sales: Vec<Sale> = self.docs(
            "SELECT doc FROM sales WHERE golem = ?1 ORDER BY created DESC LIMIT ?2",
            params![&golem.name, PAGE],
        )?;
        let (status, ending) = self.status_and_ending(&golem)?;
        let own = core.own_services(self, &golem.name)?;
        Ok(GolemDetail {
            archetype: golem.manifest.roster.clone().unwrap_or_default().lead().name.clone(),
            own_model: own.model.map(|model| model.describe().into()),
            alerts: own.alerts.describe().map(Untrusted::new),
            public: self.public(&golem.name)?,
            endpoint: core.endpoint(&golem),
            seconds_left: Some(golem.time_left(self.now).seconds()),
            grant_ends: golem.wallet.grant_ends,
            owner: ChecksumAddress(golem.owner),
            tick: golem.manifest.tick.to_string().into(),
            custody: golem.manifest.custody,
            parent: golem.manifest.parent,
            key: golem.wallet.key.map(ChecksumAddress),
            purse: golem.wallet.purse.map(ChecksumAddress),
            has_grant: golem.wallet.has_grant,
            has_model: golem.manifest.model,
            styx: StyxAccess {
                key: golem.wallet.styx_key,
                pass: self.document(&golem.name, "pass")?.map(|pass| decode(&pass)).transpose()?,
            },
            session: golem.session.id.to_string(),
            step: golem.session.step(),
            reason: golem
                .end
                .map(|end| end.reason)
                .or(golem.contact.trouble.map(|(trouble, _)| trouble))
                .map(Untrusted::from),
            is_silent: golem.contact.silent_since.is_some(),
            snapshot_at: golem.contact.snapshot_at.map(timestamp),
            golem: status,
            ending,
            payments: sales.into_iter().map(PaymentReceipt::from).collect(),
        })
    }
}

impl Core {
    /// Brings the cache of statuses up to date with what any instance has changed. Only one thread calls it.
    pub(crate) fn refresh_statuses(&self) -> Result<(), Error> {
        let commits = self.committed.count();
        let known = self.statuses.last_change();
        let read = self.read(|txn| {
            let change = txn.last_change()?;
            let rows = match known {
                Some(known) if known == change => Vec::new(),
                Some(known) => txn.sql.rows(public_where!("changed > ?1"), params![known])?,
                None => txn.sql.rows(public_where!("live = 1"), &[])?,
            };
            let entry = |row: &Row| {
                let status = if is_living(row) { Some(encode(&public(row)?).into()) } else { None };
                Ok((row.text(0).to_owned(), status))
            };
            Ok((rows.iter().map(entry).collect::<Result<_, Error>>()?, change))
        });
        let (changed, change) = read.inspect_err(|_| self.statuses.invalidate())?;
        self.statuses.update(changed, change, commits);
        Ok(())
    }
}
