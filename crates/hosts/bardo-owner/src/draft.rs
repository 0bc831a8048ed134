//! A grant from a trading account is kept as a draft until its transactions are mined, since what the account accepts
//! is that exact grant. So the command can be run again, after a failure or once a multisig wallet has signed.

use std::io::ErrorKind;
use std::path::PathBuf;

use golem_core::Span;
use golem_custody::{Account, Bounds, Grant, Offer};
use golem_defi::Override;
use golem_evm::Address;
use golem_setup::GolemSetup;

use crate::context::GrantContext;
use crate::error::OwnerError;
use crate::terms::GrantTerms;

pub(crate) fn draft_path(setup: &GolemSetup) -> PathBuf {
    setup.settings.custody.grant.with_extension("draft.json")
}

pub(crate) fn discard_draft(setup: &GolemSetup) -> Result<(), OwnerError> {
    match std::fs::remove_file(draft_path(setup)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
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
            let is_old = 2 * (self.rpc.clock().now() - draft.issued()).seconds() > length(draft).seconds();
            if !is_same || is_old || fresh.draft().kind() != draft.kind() {
                return Ok(fresh);
            }
        }
        Ok(Offer::resume(&self.venue, draft.clone())?)
    }

    /// The draft between these parties that can still be used, unless a choice in `terms` differs from it.
    fn kept_draft(&self, terms: &GrantTerms, owner: Address) -> Result<Option<Account>, OwnerError> {
        let draft = Grant::read(&draft_path(&self.setup)).ok();
        let draft = draft.filter(|draft| draft.is_from_account() && draft.owner() == owner);
        let Some(account) = draft.and_then(|draft| self.account(&draft).ok()) else { return Ok(None) };
        let (draft, head) = (account.grant(), self.rpc.head()?);
        let bounds = account.bounds_in_force(&self.rpc, &head)?;
        let is_wanted = !terms.float
            && terms.limits.apply_to(bounds) == bounds
            && terms.capital.is_none_or(|capital| capital == bounds.capital)
            && terms.length.is_none_or(|wanted| wanted == length(draft));
        let is_usable = account.is_current()
            && draft.expiry() > head.time.max(self.rpc.clock().now())
            && draft.key() == self.golem_key(owner)?
            && !account.is_superseded(&self.rpc, &head)?;
        if !(is_wanted && is_usable) {
            return Ok(None);
        }
        self.check_renews(draft)?;
        Ok(Some(account))
    }
}
