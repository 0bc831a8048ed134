//! What the routes show. Money is in USDC, as a decimal string.

use bardo_sql::{Row, params};
use golem_core::Amount;
use golem_evm::usdc;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::Error;
use crate::core::{Core, Txn, decode, moment};
use crate::endpoint::Endpoint;
use crate::golem::{Golem, unknown};
use crate::sale::{Purpose, Role, Sale, State};

pub(crate) const PAGE: i64 = 200;

pub(crate) fn dollars(millionths: impl Into<i128>) -> String {
    Amount::from_units(millionths.into(), usdc(0).token()).to_string()
}

pub(crate) fn time(milliseconds: i64) -> String {
    moment(milliseconds).to_string()
}

/// What anyone may know of a Golem.
#[derive(Serialize, ToSchema)]
pub(crate) struct Public {
    name: String,
    #[schema(value_type = crate::golem::Status)]
    status: String,
    tier: String,
    region: String,
    /// Null until its first heartbeat, when its paid time starts.
    expires_at: Option<String>,
    ticks: i64,
    /// When its machine last said that it runs.
    seen_at: Option<String>,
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
pub(crate) use public_where;

pub(crate) fn is_living(row: &Row) -> bool {
    row.int(7) != 0
}

pub(crate) fn public(row: &Row) -> Public {
    let [name, status, tier, region] = [0, 1, 2, 3].map(|column| row.text(column).to_owned());
    Public {
        name,
        status,
        tier,
        region,
        expires_at: row.maybe_int(4).map(time),
        ticks: row.int(5),
        seen_at: row.maybe_int(6).map(time),
    }
}

/// A Golem in a list.
#[derive(Serialize, ToSchema)]
pub(crate) struct Listed {
    #[serde(flatten)]
    pub(crate) public: Public,
    /// Null unless its owner has opened it.
    pub(crate) endpoint: Option<Endpoint>,
}

/// Up to 200 Golems, in order of name.
#[derive(Serialize, ToSchema)]
pub(crate) struct Page {
    golems: Vec<Listed>,
    /// What to give as `after` for more, or null at the end.
    next: Option<String>,
}

fn page(core: &Core, rows: &[Row]) -> Page {
    let listed = |row: &Row| Listed {
        public: public(row),
        endpoint: decode(row.text(8)).ok().and_then(|golem| core.endpoint(&golem)),
    };
    Page {
        golems: rows.iter().map(listed).collect(),
        next: rows.get(PAGE as usize - 1).map(|row| row.text(0).into()),
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Payment)]
pub(crate) struct Receipt {
    id: String,
    purpose: Purpose,
    payer: String,
    payer_type: Role,
    amount: String,
    seconds: u64,
    state: State,
    time: String,
    transaction: Option<String>,
    /// How much is owed back, or has been sent.
    refunded: String,
    refund_transaction: Option<String>,
    reason: Option<String>,
}

impl From<Sale> for Receipt {
    fn from(sale: Sale) -> Self {
        Self {
            id: sale.id,
            purpose: sale.purpose,
            payer: sale.payer.to_string(),
            payer_type: sale.role,
            amount: dollars(sale.amount),
            seconds: sale.seconds,
            state: sale.state,
            time: time(sale.created),
            transaction: sale.transaction.map(|hash| hash.to_string()),
            refunded: dollars(sale.refunded),
            refund_transaction: sale.refund_transaction.map(|hash| hash.to_string()),
            reason: sale.reason,
        }
    }
}

/// What its owner may know of a Golem.
#[derive(Serialize, ToSchema)]
pub(crate) struct Detail {
    #[serde(flatten)]
    public: Public,
    owner: String,
    /// Null unless its owner has opened it.
    endpoint: Option<Endpoint>,
    tick: String,
    #[schema(value_type = Option<String>)]
    custody: Option<golem_machine::CustodyMode>,
    parent: Option<String>,
    /// The address to grant to, once its machine has made it.
    key: Option<String>,
    /// The address from which it extends itself.
    purse: Option<String>,
    has_grant: bool,
    has_model: bool,
    /// The `key` with which it speaks on Styx, and the `pass` that it has been given.
    #[schema(value_type = Object)]
    styx: Value,
    session: String,
    /// The step of provisioning that it has come to, or null when all are over.
    #[schema(value_type = Option<String>)]
    step: Option<bardo_provision::Step>,
    /// Why it has ended, or cannot run.
    reason: Option<String>,
    is_silent: bool,
    snapshot_at: Option<String>,
    /// What `bardo status --json` prints for a Golem in a folder, as of its machine's last report.
    #[schema(value_type = Option<Object>)]
    golem: Option<Value>,
    /// The last 200, newest first.
    payments: Vec<Receipt>,
}

impl Txn<'_, '_> {
    pub(crate) fn public(&mut self, name: &str) -> Result<Public, Error> {
        self.sql.row(public_where!("name = ?1"), params![name])?.as_ref().map(public).ok_or_else(unknown)
    }

    pub(crate) fn living(&mut self, core: &Core, after: &str) -> Result<Page, Error> {
        let query = public_where!(
            "live = 1 AND name > ?1 AND status IN ('provisioning', 'ready') ORDER BY name LIMIT ?2"
        );
        Ok(page(core, &self.sql.rows(query, params![after, PAGE])?))
    }

    pub(crate) fn owned_by(&mut self, core: &Core, owner: &str, after: &str) -> Result<Page, Error> {
        let query = public_where!("owner = ?1 AND name > ?2 ORDER BY name LIMIT ?3");
        Ok(page(core, &self.sql.rows(query, params![owner, after, PAGE])?))
    }

    pub(crate) fn detail(&mut self, core: &Core, golem: Golem) -> Result<Detail, Error> {
        let sales: Vec<Sale> = self.docs(
            "SELECT doc FROM sales WHERE golem = ?1 ORDER BY created DESC LIMIT ?2",
            params![&golem.name, PAGE],
        )?;
        Ok(Detail {
            public: self.public(&golem.name)?,
            endpoint: core.endpoint(&golem),
            owner: golem.owner.to_string(),
            tick: golem.manifest.tick.to_string(),
            custody: golem.manifest.custody,
            parent: golem.manifest.parent,
            key: golem.wallet.key.map(|key| key.to_string()),
            purse: golem.wallet.purse.map(|purse| purse.to_string()),
            has_grant: golem.wallet.has_grant,
            has_model: golem.manifest.model,
            styx: json!({ "key": golem.wallet.styx_key, "pass": self.paper(&golem.name, "pass")?.map(|pass| decode::<Value>(&pass)).transpose()? }),
            session: golem.session.id.to_string(),
            step: golem.session.step(),
            reason: golem.end.map(|end| end.reason).or(golem.contact.trouble.map(|(trouble, _)| trouble)),
            is_silent: golem.contact.silent_since.is_some(),
            snapshot_at: golem.contact.snapshot_at.map(time),
            golem: self.paper(&golem.name, "status")?.map(|status| decode(&status)).transpose()?,
            payments: sales.into_iter().map(Receipt::from).collect(),
        })
    }
}
