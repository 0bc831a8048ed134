//! What an owner's wallet sends to fund a live Golem, take back from it, veto it and leave it.

use bardo_compute_api::HostedStatus;
use bardo_owner::{FundRequest, plan_funding};
use golem_core::Amount;
use golem_core::format::money;
use golem_custody::{Account, Holdings, TradingAccount};
use golem_evm::{Address, PlannedTx};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Error;
use crate::core::{Core, decode};
use crate::custody::EARLIER_GRANT;
use crate::golem::HostedGolem;
use crate::wallet_plan::{Facts, WalletPlan, facts};

/// Something that only an owner's wallet can do. An `amount` names its token unless that is USDC: `500` or `0.2 ETH`.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum OwnerAction {
    /// Hand it more tokens.
    Fund { amount: String },
    /// Take tokens back.
    Reclaim { amount: String },
    /// Cancel the purchase that it has announced.
    Veto,
    /// End its grant, and bring its cash home from a trading account.
    Revoke,
    /// Send what is left once it has a new grant, such as the end of the one before.
    FinishGrant,
}

/// An action in words, and its transactions. There are none if nothing is left to do.
#[derive(Serialize, ToSchema)]
pub(crate) struct ActionPreview {
    facts: Vec<(String, String)>,
    #[serde(flatten)]
    plan: WalletPlan,
}

/// How a live Golem's grant stands on chain.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct GrantStanding {
    /// Whether there is a grant that has not been revoked. It may have expired.
    can_revoke: bool,
    /// Its tokens, in words.
    share: Option<String>,
    /// The purchase that it has announced, in words.
    announced: Option<String>,
    /// Whether the grant before its last renewal still works.
    has_earlier_grant: bool,
}

/// An owner's trading account, and the withdrawal of all in it that is no Golem's.
#[derive(Serialize, ToSchema)]
pub(crate) struct AccountPreview {
    address: String,
    /// What can be withdrawn, in words.
    free: Option<String>,
    /// What is the Golems' shares and gas, in words.
    kept: Option<String>,
    #[serde(flatten)]
    plan: WalletPlan,
}

fn listed(amounts: &[Amount]) -> Option<String> {
    let words = Vec::from_iter(amounts.iter().copied().filter(|amount| amount.is_positive()).map(money));
    (!words.is_empty()).then(|| words.join(" and "))
}

impl Core {
    fn holdings(&self, account: &Account) -> Result<Holdings, Error> {
        Ok(account.holdings(&self.rpc, &self.rpc.head()?)?)
    }

    fn announced(&self, holdings: &Holdings) -> Option<String> {
        let notice = holdings
            .cage?
            .notice
            .filter(|notice| notice.lapses > self.rpc.clock().now() && !holdings.revoked)?;
        Some(format!(
            "a purchase of up to {}, which it may make from {} UTC",
            money(notice.amount),
            notice.ready.minute()
        ))
    }

    fn earlier_grant_in_force(&self, golem: &HostedGolem) -> Result<Option<Account>, Error> {
        let earlier = self.account_in(golem, EARLIER_GRANT)?;
        let Some(earlier) = earlier.filter(|earlier| earlier.grant().expiry() > self.rpc.clock().now())
        else {
            return Ok(None);
        };
        let has_ended = self.holdings(&earlier)?.revoked || earlier.is_used_up(&self.rpc)?;
        Ok((!has_ended).then_some(earlier))
    }

    pub(crate) fn grant_standing(&self, golem: &HostedGolem) -> Result<GrantStanding, Error> {
        self.take_up_draft(golem)?;
        let Some(account) = self.account(golem)? else { return Ok(GrantStanding::default()) };
        let holdings = self.holdings(&account)?;
        Ok(GrantStanding {
            can_revoke: !holdings.revoked && !account.is_used_up(&self.rpc)?,
            share: listed(&[&holdings.tokens[..], &holdings.others].concat()),
            announced: self.announced(&holdings),
            has_earlier_grant: self.earlier_grant_in_force(golem)?.is_some(),
        })
    }

    pub(crate) fn leaving_txs(
        &self,
        golem: &HostedGolem,
        account: &Account,
    ) -> Result<Vec<PlannedTx>, Error> {
        let mut txs = match self.account_in(golem, "allowance")? {
            Some(allowance) => allowance.revocation(&self.rpc)?,
            None => Vec::new(),
        };
        txs.splice(..0, account.leaving_txs(&self.rpc)?);
        // A permit is ended by its own nonce, so the end of the latest does not end the one before.
        if let Some(earlier) = self.earlier_grant_in_force(golem)?.filter(Account::is_float) {
            txs.extend(account.supersede_txs(&earlier, &self.rpc)?);
        }
        Ok(txs)
    }

    fn finishing_txs(&self, golem: &HostedGolem, account: &Account) -> Result<Vec<PlannedTx>, Error> {
        let mut txs = Vec::from_iter(account.listing_tx(&self.rpc)?);
        let Some(earlier) = self.earlier_grant_in_force(golem)? else { return Ok(txs) };
        // A Golem dies when the grant that it is using ends.
        let status: Option<Value> =
            self.read(|txn| txn.document(&golem.name, "status"))?.map(|text| decode(&text)).transpose()?;
        let in_use = status.as_ref().and_then(|status| status["live"]["grant_ends"].as_str());
        if golem.status == HostedStatus::Ready
            && in_use.is_some_and(|ends| ends != account.grant().expiry().to_string())
        {
            let help = "the Golem has not taken its new grant up yet, so the earlier one cannot be ended. Try again soon";
            return Err(Error::refused(409, "not_yet", help));
        }
        txs.extend(account.supersede_txs(&earlier, &self.rpc)?);
        // Books that are carried over can be squared only once they have been copied for the last time.
        if !earlier.is_current() {
            txs.extend(earlier.squaring_txs(account, &self.rpc).unwrap_or_default());
        }
        Ok(txs)
    }

    fn plan_transfer(
        &self,
        golem: &HostedGolem,
        account: Account,
        sign: char,
        amount: &str,
    ) -> Result<(Facts, Vec<PlannedTx>), Error> {
        if amount.trim().starts_with(['-', '+']) {
            return Err(Error::Input("give an amount with no sign, such as 500 or 0.2 ETH".into()));
        }
        let text = self.read(|txn| txn.document(&golem.name, "strategy"))?.unwrap_or_default();
        let (strategy, signed) =
            (self.check_strategy(&text, &golem.manifest)?, format!("{sign}{}", amount.trim()));
        let has_ended = golem.end.is_some() || golem.status == HostedStatus::Dead;
        let request = FundRequest { amount: Some(&signed), gas: None, strategy: Some(&strategy), has_ended };
        match plan_funding(self.rpc.clone(), account, &request) {
            Ok((lines, txs)) => Ok((facts(lines), txs)),
            Err(error) if error.is_bad_input() => Err(Error::Input(error.to_string())),
            Err(error) => Err(Error::Failed(error.to_string())),
        }
    }

    fn plan_revocation(
        &self,
        golem: &HostedGolem,
        account: &Account,
    ) -> Result<(Facts, Vec<PlannedTx>), Error> {
        let (mut lines, holdings) = (facts(account.exposure(&self.rpc)?.1), self.holdings(account)?);
        if let Some(position) = listed(&[&holdings.tokens[1..], &holdings.others].concat()) {
            lines.push((
                "Position".into(),
                format!("{position} stays unsold, with no stop. Exit sells it, now or later."),
            ));
        }
        Ok((lines, self.leaving_txs(golem, account)?))
    }

    pub(crate) fn plan_action(
        &self,
        golem: &HostedGolem,
        action: &OwnerAction,
    ) -> Result<ActionPreview, Error> {
        let account = self.granted(golem)?;
        let (facts, txs) = match action {
            OwnerAction::Fund { amount } => self.plan_transfer(golem, account, '+', amount)?,
            OwnerAction::Reclaim { amount } => self.plan_transfer(golem, account, '-', amount)?,
            OwnerAction::Veto => match self.announced(&self.holdings(&account)?) {
                Some(purchase) => (facts([("Announced", purchase)]), vec![account.veto()?]),
                None => Default::default(),
            },
            OwnerAction::Revoke => self.plan_revocation(golem, &account)?,
            OwnerAction::FinishGrant => (Facts::new(), self.finishing_txs(golem, &account)?),
        };
        Ok(ActionPreview { facts, plan: self.wallet_plan(golem.owner, &txs)? })
    }

    pub(crate) fn preview_account(&self, owner: Address) -> Result<AccountPreview, Error> {
        let account = TradingAccount::of(&self.venue.book, owner);
        let withdrawal = account.withdrawal(&self.rpc, false)?;
        Ok(AccountPreview {
            address: account.address().to_string(),
            free: listed(&withdrawal.taken),
            kept: listed(&withdrawal.kept),
            plan: self.wallet_plan(owner, withdrawal.transaction.as_slice())?,
        })
    }
}
