//! Quotes and sales. Everything that could refuse a buyer is checked before their payment is recorded, and nothing is
//! taken until it has been.

use std::collections::BTreeMap;

use bardo_compute_api::{
    CustodyMode, ExtensionRequest, HostedStatus, PayerRole, PaymentPurpose, PurchaseRequest,
};
use bardo_provision::Session;
use bardo_sql::params;
use bardo_x402::{Payment, Quote};
use golem_core::format::count;
use golem_core::{Span, Untrusted};
use golem_defi::{Override, Strategy, Trading};
use golem_evm::{Address, usdc};
use golem_machine::overrides;
use golem_venues::ExtraToken;
use serde_json::json;

use crate::core::{Core, Txn, timestamp};
use crate::golem::{GolemManifest, HostedGolem};
use crate::sale::{self, Sale};
use crate::settings::MOST_HOURS;
use crate::warm_up::tick_for;
use crate::{Error, archetypes};

const MAX_STRATEGY: usize = 128 << 10;

enum Goods {
    Golem(GolemManifest, String),
    Time(String),
}

/// Something that can be had now, and its price.
pub(crate) struct QuotedSale {
    goods: Goods,
    hourly: u64,
    pub(crate) quote: Quote,
}

impl QuotedSale {
    /// The Golem that it is for, and its strategy, unless it is for time.
    pub(crate) fn golem(&self) -> Option<(&GolemManifest, &str)> {
        match &self.goods {
            Goods::Golem(manifest, strategy) => Some((manifest, strategy)),
            Goods::Time(_) => None,
        }
    }
}

fn turned_down(code: &'static str, message: impl Into<String>) -> Error {
    Error::refused(402, code, message)
}

impl Core {
    /// Reads a strategy as a hosted Golem would.
    pub(crate) fn check_strategy(&self, text: &str, manifest: &GolemManifest) -> Result<Strategy, Error> {
        let wrong =
            |cause: &dyn std::fmt::Display| Error::refused(400, "invalid_strategy", cause.to_string());
        if text.len() + manifest.set.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>()
            > MAX_STRATEGY
        {
            return Err(wrong(&"a hosted strategy may be 128 kB at most"));
        }
        let text = golem_core::text::decode(text.as_bytes());
        let own = Vec::from_iter(manifest.set.iter().map(|(key, value)| Override::new(key, value)));
        let written = Strategy::parse("STRATEGY.md", &text, &own).map_err(|error| wrong(&error))?;
        self.venue.clone().for_market(written.market()).map_err(|error| wrong(&error))?;
        let hosted = written
            .with(&overrides(&BTreeMap::new(), self.settings.tier(&manifest.tier)?.1))
            .map_err(|error| wrong(&error))?;
        Trading::new(&hosted, manifest.tick, true, &[]).map_err(|error| wrong(&error))?;
        Ok(hosted)
    }

    fn price(&self, goods: Goods, tier: &str, hours: u64, path: &str) -> Result<QuotedSale, Error> {
        self.check_has_gas(matches!(&goods, Goods::Golem(manifest, _) if manifest.custody.is_some()))?;
        if !(1..=MOST_HOURS).contains(&hours) {
            return Err(Error::Input(format!("hours must be from 1 to {MOST_HOURS}")));
        }
        let (hourly, what) =
            (self.settings.tier(tier)?.1, format!("{} of a {tier} Golem", count(hours, "hour")));
        let quote = Quote::new(
            self.usdc(),
            self.address(),
            hours * hourly,
            &format!("{}{path}", self.settings.url),
            &what,
        );
        Ok(QuotedSale { goods, hourly, quote })
    }

    pub(crate) fn offer_golem(&self, wanted: PurchaseRequest) -> Result<QuotedSale, Error> {
        let (hours, offer) = (wanted.hours, self.quote_golem(wanted)?);
        let (manifest, text) = offer.golem().expect("a Golem was asked for");
        self.check_starts_warm(&self.check_strategy(text, manifest)?, manifest, hours)?;
        Ok(offer)
    }

    /// An offer, before it is known whether there is the history for it.
    pub(crate) fn quote_golem(&self, wanted: PurchaseRequest) -> Result<QuotedSale, Error> {
        self.check_has_recovered()?;
        let (settings, tier) = (&self.settings, wanted.tier.unwrap_or_else(|| "small".into()));
        let parent = wanted.parent.as_ref().map(|parent| self.read(|txn| txn.golem(parent))).transpose()?;
        let tick = wanted.tick.map(|tick| {
            tick.parse()
                .ok()
                .filter(|tick| *tick <= Span::DAY)
                .ok_or_else(|| Error::Input("tick must be a length of time from 1s to 24h".into()))
        });
        let tick = tick.transpose()?.or(parent.as_ref().map(|parent| parent.manifest.tick));
        if let Some(region) = wanted.region.as_ref().filter(|region| !settings.regions().contains(region)) {
            return Err(Error::Input(format!(
                "there is no region `{}`; choose from {}",
                Untrusted::excerpt(region),
                settings.regions().join(", ")
            )));
        }
        if wanted.custody == Some(CustodyMode::Embedded) && self.privy.is_none() {
            return Err(Error::Input("this service does not offer embedded custody".into()));
        }
        if wanted.model && settings.gateway_url.is_none() {
            return Err(Error::Input("this service does not offer a model".into()));
        }
        let mut manifest = GolemManifest {
            tier: tier.clone(),
            region: wanted.region,
            tick: tick.unwrap_or(settings.tick),
            roster: archetypes::roster(wanted.archetype.as_deref(), &wanted.archetypes)?,
            cold_start: wanted.cold_start,
            custody: wanted.custody,
            parent: wanted.parent,
            set: wanted.set,
            model: wanted.model,
        };
        let strategy = self.check_strategy(&wanted.strategy, &manifest)?;
        self.venue
            .check_lists(&ExtraToken::among(strategy.instruments()))
            .map_err(|error| Error::refused(400, "invalid_strategy", error.to_string()))?;
        if tick.is_none() && self.has_history() {
            manifest.tick = tick_for(&strategy, settings.tick).unwrap_or(settings.tick);
        }
        self.read(|txn| self.find_room(txn, &manifest))?;
        self.price(Goods::Golem(manifest, wanted.strategy), &tier, wanted.hours, "/v1/machines")
    }

    pub(crate) fn offer_time(&self, name: &str, wanted: &ExtensionRequest) -> Result<QuotedSale, Error> {
        self.check_has_recovered()?;
        let golem = self.read(|txn| txn.golem(name))?;
        check_extensible(&golem)?;
        self.price(
            Goods::Time(golem.name),
            &golem.manifest.tier,
            wanted.hours,
            &format!("/v1/machines/{name}/extend"),
        )
    }

    /// The regions that are under their cap and would suit, the emptiest first.
    pub(crate) fn regions_with_room(
        &self,
        txn: &mut Txn<'_, '_>,
        manifest: &GolemManifest,
    ) -> Result<Vec<String>, Error> {
        let mut regions = Vec::new();
        for region in self
            .settings
            .regions()
            .into_iter()
            .filter(|region| manifest.region.as_ref().is_none_or(|wanted| wanted == region))
        {
            regions.push((
                txn.sql
                    .count("SELECT COUNT(*) FROM golems WHERE live = 1 AND region = ?1", params![&region])?,
                region,
            ));
        }
        regions.sort_by_key(|(golems, _)| *golems);
        Ok(regions
            .into_iter()
            .filter(|(golems, _)| golems.unsigned_abs() < self.settings.caps[1])
            .map(|(_, region)| region)
            .collect())
    }

    fn find_room(&self, txn: &mut Txn<'_, '_>, manifest: &GolemManifest) -> Result<String, Error> {
        let has_room = txn.sql.count("SELECT COUNT(*) FROM golems WHERE live = 1", &[])?.unsigned_abs()
            < self.settings.caps[2];
        // Waiting for a grant is free, so the Golems that wait are capped, to leave room for the rest.
        let waiting = manifest
            .custody
            .map_or(Ok(0), |_| txn.sql.count("SELECT COUNT(*) FROM golems WHERE ungranted = 1", &[]))?;
        let has_room = has_room && waiting.unsigned_abs() <= self.settings.caps[2] / 10;
        let region = self.regions_with_room(txn, manifest)?.into_iter().next().filter(|_| has_room);
        region.ok_or_else(|| {
            Error::refused(
                503,
                "no_capacity",
                "there is no room for another Golem now, and nothing was charged",
            )
        })
    }

    /// The sale that this payment has already made, if it has made one.
    pub(crate) fn earlier(&self, payment: &Payment) -> Result<Option<Sale>, Error> {
        self.read(|txn| earlier(txn, payment))
    }

    /// Records a payment for an offer. The leader then settles it.
    pub(crate) fn sell(&self, offer: &QuotedSale, payment: &Payment) -> Result<Sale, Error> {
        let paying = &payment.signed().authorization;
        let rejection = match payment.check(&offer.quote, timestamp(self.now())) {
            Ok(()) => self.chain.verify(payment)?,
            Err(rejection) => Some(rejection),
        };
        let live = offer.golem().filter(|(manifest, _)| manifest.custody.is_some() && rejection.is_none());
        let capital = live.map(|(manifest, strategy)| {
            let needed = self.check_strategy(strategy, manifest)?.capital() + usdc(paying.amount().into());
            Ok::<_, Error>((self.free_capital(paying.from, manifest.grant_kind()?, None)?, needed))
        });
        let capital = capital.transpose()?;
        self.write(|txn| {
            // A concurrent request with the same payment may have been recorded, and have used the nonce, during the
            // chain call.
            if let Some(sale) = earlier(txn, payment)? {
                return Ok(sale);
            }
            if let Some(rejection) = rejection {
                return Err(turned_down(rejection.reason, rejection.message));
            }
            if paying.amount() > MOST_HOURS * offer.hourly {
                return Err(turned_down(
                    "invalid_exact_evm_payload_authorization_value",
                    format!("one payment buys {MOST_HOURS} hours at most"),
                ));
            }
            capital.iter().try_for_each(|(free, needed)| self.check_capital(txn, free, *needed))?;
            let id = sale::id(paying.from, paying.nonce);
            let (purpose, golem) = match &offer.goods {
                Goods::Time(name) => (
                    PaymentPurpose::Extension,
                    txn.golem(name).and_then(|golem| check_extensible(&golem).map(|()| golem))?,
                ),
                Goods::Golem(manifest, strategy) => {
                    let session = Session::new(
                        &json!([manifest, strategy]),
                        &paying.from.to_string(),
                        Some(paying.nonce),
                    );
                    let (name, region) = (
                        format!("golem-{}", self.derive_name("golem", &id)),
                        self.admit(txn, manifest, paying.from)?,
                    );
                    let golem =
                        HostedGolem::new(name, paying.from, manifest.clone(), region, session, txn.now);
                    txn.save(&golem)?;
                    txn.store_document(&golem.name, "strategy", strategy)?;
                    (PaymentPurpose::Purchase, golem)
                }
            };
            let roles = [(Some(golem.owner), PayerRole::Owner), (golem.wallet.purse, PayerRole::Itself)];
            let sale = Sale {
                golem: Some(golem.name.clone()),
                role: roles
                    .into_iter()
                    .find(|(who, _)| *who == Some(paying.from))
                    .map_or(PayerRole::External, |(_, role)| role),
                seconds: self.settings.lifetime(paying.amount(), offer.hourly),
                signed: Some(payment.signed().clone()),
                ..Sale::new(id, purpose, (paying.from, paying.amount()), txn.now)
            };
            txn.record(&sale, Some(&golem), Some("payment.received")).map(|()| sale)
        })
    }

    /// The checks that need to know the buyer. Returns the new Golem's region.
    pub(crate) fn admit(
        &self,
        txn: &mut Txn<'_, '_>,
        manifest: &GolemManifest,
        owner: Address,
    ) -> Result<String, Error> {
        let (most, has) = (
            self.settings.caps[0],
            txn.sql.count(
                "SELECT COUNT(*) FROM golems WHERE owner = ?1 AND live = 1",
                params![owner.to_string()],
            )?,
        );
        if has.unsigned_abs() >= most {
            return Err(Error::refused(
                409,
                "owner_cap",
                format!("one owner may have {} at a time, and nothing was charged", count(most, "Golem")),
            ));
        }
        if let Some(parent) = manifest.parent.as_ref().map(|parent| txn.owned(parent, owner)).transpose()? {
            if parent.contact.snapshot_at.is_none() {
                return Err(Error::refused(
                    409,
                    "no_snapshot",
                    format!("{} has no snapshot yet", parent.name),
                ));
            }
            if parent.manifest.tick != manifest.tick {
                return Err(Error::Input(format!(
                    "an heir must have its parent's tick of {}",
                    parent.manifest.tick
                )));
            }
        }
        self.find_room(txn, manifest)
    }
}

fn earlier(txn: &mut Txn<'_, '_>, payment: &Payment) -> Result<Option<Sale>, Error> {
    let paying = &payment.signed().authorization;
    match txn.sale(&sale::id(paying.from, paying.nonce))? {
        Some(sale) if sale.purpose == PaymentPurpose::Stray => Err(turned_down(
            "invalid_exact_evm_nonce_already_used",
            "the payment reached the chain before this request, and is refunded",
        )),
        Some(sale) if sale.signed.as_ref() != Some(payment.signed()) => {
            Err(turned_down("invalid_exact_evm_nonce_already_used", "another payment has used that nonce"))
        }
        sale => Ok(sale),
    }
}

fn check_extensible(golem: &HostedGolem) -> Result<(), Error> {
    golem.check_not_ending()?;
    match golem.status {
        HostedStatus::Paying => Err(Error::refused(
            409,
            "not_paid",
            format!("the payment for {} has not settled yet", golem.name),
        )),
        HostedStatus::Dead => Err(Error::refused(
            409,
            "dead",
            format!("{} is dead, so more time would buy nothing", golem.name),
        )),
        _ => Ok(()),
    }
}
