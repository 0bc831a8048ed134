//! Fits a new grant to the books that its key already has.

use golem_core::format::money;
use golem_evm::{ChainError, PlannedTx, Rpc, to_units};

use crate::account::wallet::Account;
use crate::grant::offer::Offer;

impl Account {
    /// What to tell the owner of a grant that is not current. `command` is `bardo grant`, with the Golem's name.
    pub fn renewal_advice(&self, command: &str) -> String {
        if self.grant.is_for_vault() {
            return "its vault was made by an earlier Bardo, so it can sell and cannot buy; a vault cannot be renewed, \
                    so make another with `bardo vault create`, for its depositors to move to"
                .into();
        }
        format!(
            "its grant is for the contracts of an earlier Bardo, so it can sell and cannot buy; renew the grant, \
             with its position, by `{command}`"
        )
    }

    /// Keeps a renewal from passing on tokens that are no longer the Golem's, if this grant has ended or is for an
    /// earlier cage. Under a grant in force, the Golem and `bardo exit` read that from the same cage's history.
    pub fn squaring_txs(&self, renewal: &Self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let head = rpc.head()?;
        let is_same_key =
            (renewal.grant.delegator(), renewal.grant.key()) == (self.grant.delegator(), self.grant.key());
        let Some(share) = renewal.carried_over(rpc, &head)?.filter(|_| is_same_key && !self.is_float())
        else {
            return Ok(Vec::new());
        };
        let holdings = self.holdings(rpc, &head)?;
        if self.is_current() && !holdings.revoked && self.grant.expiry() > head.time {
            return Ok(Vec::new());
        }
        let mut txs = Vec::new();
        for (counted, own) in holdings.share[1..].iter().zip(self.own_tokens(rpc, &head)?) {
            // Version 0.1.0 has already booked whatever the wallet lacks, and would book it a second time.
            let is_booked = !self.is_current() && holdings.of(own.token()) < *counted;
            if own < *counted && share.contains(counted) && !is_booked {
                txs.push(renewal.square_share(*counted - own)?);
            }
        }
        Ok(txs)
    }

    /// Makes an offer carry on from this grant, whether or not that has ended: with the same share, and with any
    /// liquidity or loan. An offer between other parties, or of another kind, is returned as it is.
    pub fn renewed_by(&self, offer: Offer, rpc: &Rpc) -> Result<Offer, ChainError> {
        let (draft, head) = (offer.draft(), rpc.head()?);
        let is_same_key = (draft.delegator(), draft.key()) == (self.grant.delegator(), self.grant.key());
        let (Some(terms), Some(cage), true) = (draft.terms(), self.grant.cage(), is_same_key) else {
            return Ok(offer);
        };
        let mut terms = terms.clone();
        // The offer's capital takes in what has been funded, which the books already count.
        let funded = self.bounds_in_force(rpc, &head)?.capital - self.grant.capital();
        if draft.capital() <= funded {
            return Err(ChainError::Input(format!(
                "`bardo fund` has added {} to its capital; lower it with `bardo fund`, and not with --capital",
                money(funded)
            )));
        }
        terms.capital = to_units(draft.capital() - funded);
        let has_books = !rpc.code(cage, &head)?.is_empty();
        // A range or a loan cannot be moved, so the Annex that holds one stays in use, even if its code is old.
        if let Some(annex) = self.annex()
            && draft.bounds().positions
            && self.annex_state(rpc, &head)?.is_some_and(|state| !state.is_empty())
        {
            terms.market.annex = annex;
        }
        let carried_from = (has_books && !self.is_current()).then_some(cage);
        Ok(offer.with_terms(&terms, carried_from))
    }
}
