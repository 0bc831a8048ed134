//! Draws up a hosted Golem's grant for a browser wallet. `bardo grant` does this on the owner's machine.

use bardo_compute_api::{describe_hosting_end, grant_length};
use bardo_owner::{CageLimits, GrantTrial};
use golem_core::format::{duration, money};
use golem_core::{Amount, Price, Span};
use golem_custody::{Account, Bounds, GasBudget, Grant, GrantKind, Offer};
use golem_defi::Strategy;
use golem_evm::{Address, ChainError, PlannedTx, ether, usdc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Error;
use crate::core::Core;
use crate::golem::{GolemManifest, HostedGolem};
use crate::wallet_plan::{Facts, WalletPlan, facts};

/// By how much the end of a draft may differ from what is asked for, and the draft still be offered again.
const NEAR_ENOUGH: Span = Span::from_seconds(1_800);

/// What an owner asks of a grant.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Wanted)]
pub(crate) struct GrantRequest {
    /// How long it lasts: an hour longer than the paid time, unless given.
    length: Option<String>,
    /// A strategy that it must allow too, since the Golem is about to be given it.
    strategy: Option<String>,
}

/// A grant, in words, and what the owner's wallet has to do about it.
#[derive(Serialize, ToSchema)]
#[schema(as = GrantPreview)]
pub(crate) struct GrantPreview {
    terms: Vec<(String, String)>,
    expires_at: String,
    /// What it needs on chain.
    #[serde(flatten)]
    plan: WalletPlan,
    /// What ends it, unless it has been ended.
    #[schema(value_type = Vec<Object>)]
    to_revoke: Vec<Value>,
    /// For an offer: what `eth_signTypedData_v4` takes. A grant from a trading account needs no signature.
    #[schema(value_type = Option<Object>)]
    typed_data: Option<Value>,
    /// For an offer: the `grant` to send back, with any signature, once its transactions have been mined.
    #[schema(value_type = Option<Object>)]
    draft: Option<Value>,
}

/// What stands between a buyer and a running Golem, beyond its strategy.
#[derive(Default)]
pub(crate) struct BuyerCheck {
    /// What a live Golem's grant would allow.
    pub(crate) grant: Facts,
    /// What giving it would take, and by when.
    pub(crate) next: Option<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) obstacles: Vec<String>,
    pub(crate) needs_upgrade: bool,
}

/// A refusal becomes words for the buyer, and any other failure stays one.
fn refusal<T>(outcome: Result<T, Error>) -> Result<Result<T, String>, Error> {
    match outcome {
        Err(Error::Input(message) | Error::Refused { status: 400..500, message, .. }) => Ok(Err(message)),
        outcome => outcome.map(Ok),
    }
}

impl Core {
    pub(crate) fn ether_price(&self) -> Result<Price, Error> {
        Ok(self.venue.snapshot(&self.rpc, &self.rpc.head()?)?.pool)
    }

    /// Makes the checks that a sale would, and tries a live Golem's grant.
    pub(crate) fn check_buyer(
        &self,
        owner: Address,
        (manifest, strategy): (&GolemManifest, &Strategy),
        price: Amount,
    ) -> Result<BuyerCheck, Error> {
        let mut check = BuyerCheck::default();
        check.obstacles.extend(refusal(self.read(|txn| self.admit(txn, manifest, owner)))?.err());
        let lack = |kind, needed| {
            let free = self.free_capital(owner, kind, None)?;
            refusal(self.read(|txn| self.check_capital(txn, &free, needed))).map(Result::err)
        };
        // Hosting is paid from the wallet alone.
        let has = usdc(self.usdc().balance(&self.rpc, owner, &self.rpc.head()?)?.into());
        let Ok(kind) = manifest.grant_kind() else {
            let remarks = if has < price { &mut check.obstacles } else { &mut check.warnings };
            remarks.extend(lack(GrantKind::Cage, price)?);
            return Ok(check);
        };
        let lack =
            if has < price { lack(GrantKind::Cage, price)? } else { lack(kind, price + strategy.capital())? };
        if let Some(lack) = lack {
            check.obstacles.push(lack);
            return Ok(check);
        }
        let wanted = (strategy, &CageLimits::default());
        let trial = GrantTrial::run(&self.rpc, &self.venue, (owner, kind), wanted, self.settings.gas > 0);
        match refusal(trial.map_err(Error::from))? {
            Ok(GrantTrial { account, transactions, hindrance }) => {
                check.grant = facts(account.exposure(&self.rpc)?.1);
                // Its key is not made yet, and its length is chosen then.
                check.grant.retain(|(label, _)| !["Key", "Ends"].contains(&label.as_str()));
                check.next = Some(self.describe_granting(account.grant(), &transactions));
                check.needs_upgrade = transactions.iter().any(|tx| tx.call.is_none());
                check.warnings.extend(hindrance.map(|cause| format!("it could not trade just now: {cause}")));
            }
            Err(obstacle) => check.obstacles.push(obstacle),
        }
        Ok(check)
    }

    fn describe_granting(&self, grant: &Grant, txs: &[PlannedTx]) -> String {
        let wei: u128 = txs.iter().filter_map(|tx| tx.call.as_ref()).map(|call| call.value()).sum();
        let gas = if wei > 0 { format!(", and {} for its gas", money(ether(wei))) } else { String::new() };
        format!(
            "within {} of paying, your wallet gives the grant. That hands it {}{gas}. Without a grant it never starts, and the price is refunded",
            duration(self.settings.grant_wait),
            money(grant.capital())
        )
    }

    fn setup_txs(&self, account: &Account) -> Result<Vec<PlannedTx>, Error> {
        let needs_none = self.settings.gas > 0 && account.grant().kind().is_caged();
        let gas =
            if needs_none { 0 } else { GasBudget::new(account.grant().capital(), self.ether_price()?).key };
        Ok(account.setup_txs(&self.rpc, gas)?)
    }

    fn preview_grant(&self, account: &Account, txs: &[PlannedTx]) -> Result<GrantPreview, Error> {
        Ok(GrantPreview {
            terms: facts(account.exposure(&self.rpc)?.1),
            expires_at: account.grant().expiry().to_string(),
            plan: self.wallet_plan(account.grant().owner(), txs)?,
            to_revoke: Vec::new(),
            typed_data: None,
            draft: None,
        })
    }

    /// A first grant has the usual limits, and a renewal those of the last.
    fn draft_grant(
        &self,
        golem: &HostedGolem,
        earlier: Option<&Account>,
        strategies: &[Strategy],
        length: Span,
    ) -> Result<Offer, Error> {
        let no_key = || Error::refused(409, "no_key", "its machine has not made its key yet");
        let (kind, key, price) =
            (self.next_grant_kind(golem)?, golem.wallet.key.ok_or_else(no_key)?, self.ether_price()?);
        let kept = earlier.map(|earlier| earlier.renewal_bounds(&self.rpc, price)).transpose()?;
        let mut bounds = kept.unwrap_or_else(|| Bounds::sized(strategies[0].capital(), price));
        for strategy in strategies {
            bounds = bounds.covering(strategy, &self.venue)?;
        }
        let draw_up = |length| Offer::new(&self.rpc, &self.venue, kind, (golem.owner, key), bounds, length);
        let offer = draw_up(length)?;
        let Some(earlier) = earlier else { return Ok(offer) };
        // A Golem reports only the end of the grant that it uses, so that must tell the two apart.
        let is_alike = offer.draft().expiry() == earlier.grant().expiry();
        let offer = if is_alike { draw_up(Span::from_seconds(length.seconds() + 60))? } else { offer };
        Ok(earlier.renewed_by(offer, &self.rpc)?)
    }

    /// Returns an earlier draft if that is as good, since its transaction may be waiting in a multisig wallet.
    fn keep_or_resume(&self, golem: &HostedGolem, fresh: &Grant) -> Result<Grant, Error> {
        let head = self.rpc.head()?;
        if let Some(kept) = self.read(|txn| txn.drafts(&golem.name))?.into_iter().next()
            // The default for gas moves with the price of ether.
            && (Bounds { gas: kept.bounds().gas, ..fresh.bounds() }) == kept.bounds()
            && (kept.expiry() - fresh.expiry()).seconds().abs() < NEAR_ENOUGH.seconds()
            && !Account::new(self.venue.clone(), kept.clone())?.is_superseded(&self.rpc, &head)?
        {
            return Ok(kept);
        }
        self.write(|txn| txn.keep_draft(&golem.name, fresh)).map(|()| fresh.clone())
    }

    pub(crate) fn offer_grant(
        &self,
        golem: &HostedGolem,
        wanted: &GrantRequest,
    ) -> Result<GrantPreview, Error> {
        golem.check_not_ending()?;
        let usual = grant_length(golem.time_left(self.now())).min(Span::YEAR);
        let length = wanted.length.as_ref().map_or(Some(usual), |length| {
            length.parse().ok().filter(|length| (Span::HOUR..=Span::YEAR).contains(length))
        });
        let length = length.ok_or_else(|| Error::Input("a grant lasts from 1h to 365d".into()))?;
        let running = self.read(|txn| txn.document(&golem.name, "strategy"))?.unwrap_or_default();
        let texts = [&running].into_iter().chain(&wanted.strategy);
        let strategies =
            texts.map(|text| self.check_strategy(text, &golem.manifest)).collect::<Result<Vec<_>, _>>()?;
        self.take_up_draft(golem)?;
        let earlier = self.account(golem)?;
        let offer = self.draft_grant(golem, earlier.as_ref(), &strategies, length)?;
        let mut draft = offer.draft().clone();
        if earlier.is_none() {
            let free = self.free_capital(golem.owner, draft.kind(), Some(&golem.name))?;
            self.read(|txn| self.check_capital(txn, &free, draft.capital()))?;
        }
        if draft.is_from_account() {
            draft = self.keep_or_resume(golem, &draft)?;
        }
        let account = Account::new(self.venue.clone(), draft.clone())?;
        let mut txs = self.setup_txs(&account)?;
        // A node that cannot say what was sold by hand must not block a renewal, without which the Golem has no stop.
        let squaring = earlier
            .filter(Account::is_current)
            .and_then(|earlier| earlier.squaring_txs(&account, &self.rpc).ok());
        txs.extend(squaring.into_iter().flatten());
        let txs = account.combine(txs);
        let mut preview = self.preview_grant(&account, &txs)?;
        if !preview.plan.lacks_ether() {
            account.rehearse(&self.rpc, &txs).map_err(|error| match error {
                ChainError::Reverts(reason) => Error::refused(409, "reverts", reason.to_string()),
                other => other.into(),
            })?;
        }
        preview.terms.push(("Hosting".into(), describe_hosting_end(&strategies[0].end_of_line(), true)));
        let typed_data = (!draft.is_from_account()).then(|| offer.request());
        Ok(GrantPreview { typed_data, draft: Some(draft.to_json()), ..preview })
    }

    pub(crate) fn standing_grant(&self, golem: &HostedGolem) -> Result<GrantPreview, Error> {
        let account = self.granted(golem)?;
        let to_revoke = self.leaving_txs(golem, &account)?.iter().map(|tx| tx.to_json(golem.owner)).collect();
        Ok(GrantPreview { to_revoke, ..self.preview_grant(&account, &self.setup_txs(&account)?)? })
    }
}
