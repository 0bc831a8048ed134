//! A grant from a trading account is kept as a draft until its transactions are mined, since what the account accepts
//! is that exact grant. So the command can be run again, after a failure or once a multisig wallet has signed.

use std::io::ErrorKind;
use std::time::Duration;

use bardo_user::shell_path;
use golem_core::{Span, Timestamp};
use golem_custody::{Account, Bounds, Grant, Offer};
use golem_defi::Override;
use golem_evm::Address;
use golem_setup::GolemSetup;

use crate::context::GrantContext;
use crate::error::OwnerError;
use crate::terms::GrantTerms;

/// For this long after a grant is written, another run is taken to finish it, and not to renew it.
const FINISHING: Duration = Duration::from_secs(24 * 3_600);
/// The end of a Golem's hosting is worked out anew in each run, and so differs a little.
const HOSTING_SLACK: Span = Span::from_seconds(600);

pub(crate) fn discard_draft(setup: &GolemSetup) -> Result<(), OwnerError> {
    match std::fs::remove_file(setup.draft_path()) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Makes a draft the grant if its account has accepted it, since its key can trade from then on. It returns nothing,
/// so that no trouble with a draft keeps an owner from ending the grant that is in the file.
pub(crate) fn adopt_accepted_draft(setup: &GolemSetup) {
    let Some(draft) = Grant::read(&setup.draft_path()).ok().filter(Grant::is_from_account) else { return };
    let adopt = || {
        let (rpc, venue) = setup.connect(false)?;
        let (account, head) = (Account::new(venue, draft)?, rpc.head()?);
        let draft = account.grant();
        if draft.is_signed(&rpc, &account.venue().book, &head)? && !account.is_superseded(&rpc, &head)? {
            draft.write(&setup.settings.custody.grant)?;
        }
        Ok::<_, OwnerError>(())
    };
    if let Err(error) = adopt() {
        setup.user.warn(&format!(
            "whether {} has come into force cannot be told: {error}",
            shell_path(&setup.draft_path())
        ));
    }
}

fn length(grant: &Grant) -> Span {
    grant.expiry() - grant.issued()
}

impl GrantContext {
    /// The draft that was kept, if it is still what is asked for, or else a new offer.
    pub(crate) fn resumed_offer(
        &self,
        terms: &GrantTerms,
        owner: Address,
        overrides: &[Override],
    ) -> Result<Offer, OwnerError> {
        let Some(kept) = self.kept_draft(terms, owner)? else { return self.offer(terms, owner, overrides) };
        let (draft, head) = (kept.grant(), self.rpc.head()?);
        if !draft.is_signed(&self.rpc, &self.venue.book, &head)? {
            let fresh = self.offer(terms, owner, overrides)?;
            // The default for gas moves with the price of ether.
            let is_same = Bounds { gas: draft.bounds().gas, ..fresh.draft().bounds() } == draft.bounds();
            if !is_same || fresh.draft().kind() != draft.kind() {
                return Ok(fresh);
            }
        }
        Ok(Offer::resume(&self.venue, draft.clone())?)
    }

    /// The draft between these parties that can still be used, unless a choice in `terms` differs from it.
    fn kept_draft(&self, terms: &GrantTerms, owner: Address) -> Result<Option<Account>, OwnerError> {
        let draft = Grant::read(&self.setup.draft_path()).ok();
        let draft = draft.filter(|draft| draft.is_from_account() && draft.owner() == owner);
        let Some(account) = draft.and_then(|draft| self.account(&draft).ok()) else { return Ok(None) };
        let (draft, head) = (account.grant(), self.rpc.head()?);
        let bounds = account.bounds_in_force(&self.rpc, &head)?;
        let is_wanted = !terms.float
            && terms.limits.apply_to(bounds) == bounds
            && terms.capital.is_none_or(|capital| capital == bounds.capital)
            && terms.length.is_none_or(|wanted| wanted == length(draft));
        let is_usable = account.is_current()
            && !self.is_stale(draft, terms, head.time.max(self.rpc.clock().now()))
            && draft.key() == self.golem_key(owner)?
            && !account.is_superseded(&self.rpc, &head)?;
        if !(is_wanted && is_usable) {
            return Ok(None);
        }
        self.check_renews(draft)?;
        Ok(Some(account))
    }

    /// Whether an owner who asks for a grant now means a later one than this. A draft is left behind whenever the last
    /// step of a renewal is skipped, and must not pass for the next renewal.
    fn is_stale(&self, draft: &Grant, terms: &GrantTerms, now: Timestamp) -> bool {
        let path = &self.setup.settings.custody.grant;
        let age = path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        let is_finished =
            age.is_some_and(|age| age > FINISHING) && Grant::read(path).is_ok_and(|grant| grant == *draft);
        let is_short = match (&self.hosted, terms.length, terms.self_extend) {
            (Some(_), None, None) => draft.expiry() + HOSTING_SLACK < now + self.length(terms),
            (Some(_), None, Some(_)) => length(draft) != self.length(terms),
            _ => false,
        };
        is_finished || is_short || 2 * (now - draft.issued()).seconds() > length(draft).seconds()
    }
}
