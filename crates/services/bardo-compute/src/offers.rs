//! What a browser shows before its wallet pays or signs. `bardo deploy` works all this out on the owner's machine.

use bardo_compute_api::{PurchaseRequest, describe_hosting_end, grant_length};
use golem_core::format::money;
use golem_core::{Price, Span};
use golem_custody::{Account, Bounds, GasBudget, GrantKind, Offer};
use golem_defi::Strategy;
use golem_evm::{Address, PlannedTx, usdc};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::Error;
use crate::core::Core;
use crate::custody::purse_for;
use crate::golem::HostedGolem;
use crate::views::dollars;

type Facts = Vec<(String, String)>;

fn facts<L: ToString>(lines: impl IntoIterator<Item = (L, String)>) -> Facts {
    lines.into_iter().map(|(label, text)| (label.to_string(), text)).collect()
}

/// A purchase, in words.
#[derive(Serialize, ToSchema)]
#[schema(as = PurchasePreview)]
pub(crate) struct PurchasePreview {
    title: String,
    /// What it trades, each rule, and its limits, as labels and words.
    facts: Vec<(String, String)>,
    /// What its grant would allow.
    grant: Vec<(String, String)>,
    /// What happens when its paid time runs out.
    ending: String,
    warnings: Vec<String>,
    /// Why it could not be paid for or granted to now.
    obstacles: Vec<String>,
    /// Whether the owner's account must become a smart account first.
    needs_upgrade: bool,
    /// In USDC.
    price: String,
    /// The length of a bar.
    tick: String,
    /// Whether history is lacking, and `cold_start` would buy it all the same.
    can_start_cold: bool,
}

/// A grant, in words, and what the owner's wallet has to do about it.
#[derive(Serialize, ToSchema)]
#[schema(as = GrantPreview)]
pub(crate) struct GrantPreview {
    terms: Vec<(String, String)>,
    expires_at: String,
    /// What it needs on chain: each has `what` and a `transaction`.
    #[schema(value_type = Vec<Object>)]
    to_send: Vec<Value>,
    /// What ends it, unless it has been ended.
    #[schema(value_type = Vec<Object>)]
    to_revoke: Vec<Value>,
    /// For an offer: what `eth_signTypedData_v4` takes.
    #[schema(value_type = Option<Object>)]
    typed_data: Option<Value>,
    /// For an offer: the `grant` to send back with the signature.
    #[schema(value_type = Option<Object>)]
    draft: Option<Value>,
}

fn unsent(account: &Account, txs: &[PlannedTx]) -> Vec<Value> {
    txs.iter().map(|tx| tx.to_json(account.grant().owner())).collect()
}

impl Core {
    fn draft_grant(
        &self,
        strategy: &Strategy,
        purse: GrantKind,
        parties: (Address, Address),
        earlier: Option<&Account>,
        length: Span,
    ) -> Result<(Offer, GrantPreview), Error> {
        let price = self.ether_price()?;
        let kept = earlier.map(|earlier| earlier.renewal_bounds(&self.rpc, price)).transpose()?;
        let bounds = kept
            .unwrap_or_else(|| Bounds::sized(strategy.capital(), price))
            .covering(strategy, &self.venue)?;
        let mut offer = Offer::new(&self.rpc, &self.venue, purse, parties, bounds, length)?;
        if let Some(earlier) = earlier {
            offer = earlier.renewed_by(offer, &self.rpc)?;
        }
        let terms = self.terms(&Account::new(self.venue.clone(), offer.draft().clone())?)?;
        Ok((offer, terms))
    }

    pub(crate) fn ether_price(&self) -> Result<Price, Error> {
        Ok(self.venue.snapshot(&self.rpc, &self.rpc.head()?)?.pool)
    }

    fn terms(&self, account: &Account) -> Result<GrantPreview, Error> {
        let needs_none = self.settings.gas > 0 && account.grant().kind().is_caged();
        let gas =
            if needs_none { 0 } else { GasBudget::new(account.grant().capital(), self.ether_price()?).key };
        Ok(GrantPreview {
            terms: facts(account.exposure(&self.rpc)?.1),
            expires_at: account.grant().expiry().to_string(),
            to_send: unsent(account, &account.setup_txs(&self.rpc, gas)?),
            to_revoke: Vec::new(),
            typed_data: None,
            draft: None,
        })
    }

    pub(crate) fn preview(&self, owner: Address, wanted: PurchaseRequest) -> Result<PurchasePreview, Error> {
        let (paid, offer) = (self.paid_time(wanted.hours), self.quote_golem(wanted)?);
        let (manifest, text) = offer.golem().expect("a Golem was asked for");
        let (strategy, price) = (self.check_strategy(text, manifest)?, usdc(offer.quote.amount().into()));
        let mut warnings = Vec::from_iter(strategy.warnings().iter().map(ToString::to_string));
        let cold = self.cold_start(&strategy, manifest.tick)?;
        warnings.extend(cold.iter().filter(|_| manifest.cold_start).map(|cold| cold.describe()));
        let has = usdc(self.usdc().balance(&self.rpc, owner, &self.rpc.head()?)?.into());
        let needs = manifest.custody.map_or(price, |_| price + strategy.capital());
        let mut obstacles = Vec::from_iter(
            (has < needs)
                .then(|| format!("This needs {}, and your account has {}.", money(needs), money(has))),
        );
        obstacles.extend(cold.as_ref().and_then(|cold| cold.obstacle(manifest.cold_start, paid)));
        let trial = |_| {
            self.draft_grant(
                &strategy,
                purse_for(manifest)?,
                (owner, Address::repeat_byte(1)),
                None,
                Span::DAY,
            )
        };
        let (grant, needs_upgrade) = match manifest.custody.map(trial).transpose() {
            Ok(Some((_, GrantPreview { mut terms, to_send, .. }))) => {
                // Its key is not made yet, and its length is chosen then.
                terms.retain(|(label, _)| !["Key", "Ends"].contains(&label.as_str()));
                (terms, to_send.iter().any(|tx| tx["transaction"].is_null()))
            }
            Ok(None) => Default::default(),
            Err(Error::Input(cause)) => {
                obstacles.push(cause);
                Default::default()
            }
            Err(error) => return Err(error),
        };
        let trades = format!(
            "{} with {}, and a tick of {}",
            strategy.market(),
            money(strategy.capital()),
            manifest.tick
        );
        let rules =
            strategy.rules().iter().map(|rule| (format!("“{}”", rule.name()), strategy.describe_rule(rule)));
        let roster = manifest.roster.clone().unwrap_or_default();
        let terms = strategy.describe_terms(Some((&roster.lead().name, &roster.lead().limits)));
        let model = if manifest.model { "The operator's" } else { "None, unless you give it your own" };
        let history = if cold.is_some() {
            "There is too little history for it"
        } else {
            "Its rules can act from the start"
        };
        let hosting = [
            ("Archetype", roster.lead().name.to_string()),
            ("Model", model.into()),
            ("Warm-up", history.into()),
        ];
        Ok(PurchasePreview {
            tick: manifest.tick.to_string(),
            can_start_cold: cold.is_some_and(|cold| cold.ends_within(paid)),
            title: strategy.title().to_string(),
            facts: [facts([("Trades", trades)]), facts(rules), facts(terms), facts(hosting)].concat(),
            grant,
            ending: describe_hosting_end(&strategy.end_of_line(), manifest.custody.is_some()),
            warnings,
            obstacles,
            needs_upgrade,
            price: dollars(offer.quote.amount()),
        })
    }

    /// A first grant has the usual limits, and a renewal those of the last.
    pub(crate) fn offer_grant(
        &self,
        golem: &HostedGolem,
        length: Option<&str>,
    ) -> Result<GrantPreview, Error> {
        golem.check_not_ending()?;
        let length = length
            .map_or(Some(grant_length(golem.time_left(self.now())).min(Span::YEAR)), |length| {
                length.parse().ok().filter(|length| (Span::HOUR..=Span::YEAR).contains(length))
            });
        let length = length.ok_or_else(|| Error::Input("a grant lasts from 1h to 365d".into()))?;
        let purse = purse_for(&golem.manifest)?;
        let key = golem
            .wallet
            .key
            .ok_or_else(|| Error::refused(409, "no_key", "its machine has not made its key yet"))?;
        let text = self.read(|txn| txn.document(&golem.name, "strategy"))?.unwrap_or_default();
        let earlier = self.account(golem)?;
        let strategy = self.check_strategy(&text, &golem.manifest)?;
        let (offer, mut terms) =
            self.draft_grant(&strategy, purse, (golem.owner, key), earlier.as_ref(), length)?;
        terms.terms.push(("Hosting".into(), describe_hosting_end(&strategy.end_of_line(), true)));
        Ok(GrantPreview { typed_data: Some(offer.request()), draft: Some(offer.draft().to_json()), ..terms })
    }

    pub(crate) fn standing_grant(&self, golem: &HostedGolem) -> Result<GrantPreview, Error> {
        let account = self
            .account(golem)?
            .ok_or_else(|| Error::refused(404, "not_found", "that Golem has no grant"))?;
        let is_over =
            account.holdings(&self.rpc, &self.rpc.head()?)?.revoked || account.is_used_up(&self.rpc)?;
        let mut ending = if is_over { Vec::new() } else { account.ending_txs(&self.rpc)? };
        if account.has_open_annex(&self.rpc)? {
            // A stolen key must still be revoked while its loan cannot be closed, so the page says so and offers the rest.
            let closing = account.plan_closing(&self.rpc)?;
            if let Some(first) = ending.first_mut().filter(|_| !closing.stuck.is_empty()) {
                first.what += &format!(", which leaves it unguarded, although {}", closing.stuck.join("; "));
            }
            ending.extend(closing.transactions);
        }
        if let Some(allowance) = self.account_in(golem, "allowance")? {
            ending.extend(allowance.revocation(&self.rpc)?);
        }
        Ok(GrantPreview { to_revoke: unsent(&account, &ending), ..self.terms(&account)? })
    }
}
