//! What a live Golem that no longer runs has left on chain, and how its owner's wallet sells that.

use bardo_sql::params;
use golem_core::format::money;
use golem_core::{Share, Timestamp};
use golem_custody::TokenCount;
use golem_evm::Address;
use golem_scene::Scene;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Error;
use crate::core::{Core, Txn, decode, encode, timestamp};
use crate::golem::HostedGolem;
use crate::wallet_plan::WalletPlan;

const DOCUMENT: &str = "chain";
/// The least seconds between two questions to the chain about one Golem.
const ASK_EVERY: i64 = 1;
/// How many of an owner's Golems a list may ask the chain about.
const LATEST: i64 = 24;
/// How far under its quote a sale may fill.
const SLIPPAGE: f64 = 0.01;

/// What the chain last showed. It is a cache, which counts only if it is newer than the Golem's last scene.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ChainCheck {
    asked_at: Timestamp,
    /// When the chain last answered.
    seen_at: Option<Timestamp>,
    holds_only_cash: bool,
    /// The end of the grant, if that has been revoked.
    revoked: Option<Timestamp>,
}

/// A sale of all that a Golem holds, for its owner's wallet to send.
#[derive(Serialize, ToSchema)]
pub(crate) struct ExitPreview {
    /// What it does, in words. There is no step if nothing is left to sell.
    steps: Vec<String>,
    /// What it brings and what it leaves, as labels and words.
    quote: Vec<(String, String)>,
    #[serde(flatten)]
    plan: WalletPlan,
    /// Whether another sale must follow once these have been mined.
    has_sequel: bool,
}

impl Txn<'_, '_> {
    fn chain_check(&mut self, golem: &HostedGolem) -> Result<ChainCheck, Error> {
        Ok(self.document(&golem.name, DOCUMENT)?.and_then(|text| decode(&text).ok()).unwrap_or_default())
    }

    /// Corrects the scene of a Golem that no longer runs by what its owner has since done on chain.
    pub(crate) fn correct_by_chain(&mut self, golem: &HostedGolem, scene: &mut Scene) -> Result<(), Error> {
        if scene.running {
            return Ok(());
        }
        let check = self.chain_check(golem)?;
        let Some(seen_at) = check.seen_at.filter(|&seen_at| seen_at >= scene.time) else { return Ok(()) };
        scene.grant_is_revoked |= check.revoked.is_some() && check.revoked == scene.grant_ends;
        if check.holds_only_cash && scene.money.is_invested {
            let (position, when) = (scene.position(), seen_at.minute());
            let note = format!(
                "by {when} UTC, {position} had been sold or taken back. The figures here are from before."
            );
            (scene.money.is_invested, scene.outlook.chain_note) = (false, Some(note.into()));
        }
        Ok(())
    }
}

impl Core {
    /// Asks the chain about a Golem that no longer runs, if it has left a position or a grant. A chain that does not
    /// answer leaves its last figures standing, with their age.
    pub(crate) fn check_leftovers(&self, golem: &HostedGolem) -> Result<(), Error> {
        if !golem.wallet.has_grant {
            return Ok(());
        }
        let now = timestamp(self.now());
        let (scene, mut check) = self.read(|txn| Ok((txn.scene(golem)?, txn.chain_check(golem)?)))?;
        let has_leftovers =
            |scene: Scene| !scene.running && (scene.money.is_invested || scene.grant_fate(now).is_none());
        if !scene.is_some_and(has_leftovers) || (now - check.asked_at).seconds() < ASK_EVERY {
            return Ok(());
        }
        let store = |check: &ChainCheck| {
            self.write_volatile(|txn| txn.store_document(&golem.name, DOCUMENT, &encode(check)))
        };
        // Stored first, so that a slow chain holds up one request and not all.
        check.asked_at = now;
        store(&check)?;
        let Some(account) = self.account(golem)? else { return Ok(()) };
        let Ok(holdings) = self.rpc.head().and_then(|head| account.holdings(&self.rpc, &head)) else {
            return Ok(());
        };
        // An embedded wallet's tokens go back to their owner unsold, so its emptiness says nothing of them.
        check.holds_only_cash = !account.is_float()
            && holdings.annex.is_none_or(|annex| annex.is_empty())
            && account.tradable().all(|token| !holdings.of(token).is_positive());
        (check.seen_at, check.revoked) = (Some(now), holdings.revoked.then(|| account.grant().expiry()));
        store(&check)
    }

    /// The same for each of an owner's latest Golems that seems to have left a position, before they are listed.
    pub(crate) fn check_listed_leftovers(&self, owner: Address) -> Result<(), Error> {
        let query = "SELECT doc FROM golems WHERE owner = ?1 ORDER BY created DESC LIMIT ?2";
        let golems: Vec<HostedGolem> =
            self.read(|txn| txn.docs(query, params![owner.to_string(), LATEST]))?;
        for golem in golems.iter().filter(|golem| golem.wallet.has_grant) {
            if self.read(|txn| txn.standing(golem))?.is_some_and(|standing| standing.is_unguarded) {
                self.check_leftovers(golem)?;
            }
        }
        Ok(())
    }

    /// What `bardo exit` would send, for an owner who has only a browser.
    pub(crate) fn preview_exit(&self, golem: &HostedGolem) -> Result<ExitPreview, Error> {
        let account = self.granted(golem)?;
        if account.is_float() {
            let help = "its tokens are in its own wallet. Dissolve it to sell them; when it ends, they come back to you";
            return Err(Error::refused(409, "embedded", help));
        }
        let plan = account.plan_exit(&self.rpc, Share::nearest(SLIPPAGE), &mut TokenCount::default())?;
        let proceeds = match plan.proceeds.is_positive() {
            true => {
                ("You get", format!("about {}, and at least {}", money(plan.proceeds), money(plan.least)))
            }
            false => ("You pay", format!("about {}", money(-plan.proceeds))),
        };
        let quote = [proceeds, ("Gas", format!("about {}", money(plan.gas)))].into_iter();
        let quote = quote
            .filter(|_| !plan.steps.is_empty())
            .chain(plan.stuck.iter().map(|words| ("Left", words.clone())));
        Ok(ExitPreview {
            quote: quote.map(|(label, words)| (label.into(), words)).collect(),
            plan: self.wallet_plan(golem.owner, &plan.transactions)?,
            has_sequel: plan.has_sequel,
            steps: plan.steps,
        })
    }
}
