//! Whose tokens are left in a wallet that a Golem shares with its owner, once the owner has moved some by hand.
//!
//! Tokens are alike, so the chain cannot say whose left. Taking them for the owner's could have a stop sell the owner's
//! own, which cannot be undone. Taking them for the Golem's costs only a command to hand them back. So they are the
//! Golem's first, unless they were exactly all of the owner's own.

use alloy_primitives::Address;
use golem_core::{Amount, Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::history::steps::HandTransfer;

/// Tokens that come from where the Golem's went are the same ones for this long. Later they could be any.
const RETURN_WITHIN: Span = Span::HOUR;
/// A departure is remembered for this long, so that the owner can be reminded of it.
const REMEMBERED: Span = Span::DAY;
const MOST_DEPARTURES: usize = 32;

/// Tokens that left by the owner's hand, and were taken to be the Golem's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Departure {
    amount: Amount,
    /// Where they went, unless they were sold or that is not known.
    to: Option<Address>,
    time: Timestamp,
}

/// How a Golem's own holding of one token stands against PolicyCage's count. It is part of a journal's format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// What PolicyCage counts as the Golem's, and is not.
    pub surplus: Amount,
    departures: Vec<Departure>,
}

impl Claim {
    /// A claim from which nothing has departed.
    pub fn new(surplus: Amount) -> Self {
        Self { surplus, departures: Vec::new() }
    }

    /// By how much a transfer changes the Golem's `own` tokens. They rise only by tokens that come back.
    pub fn after_transfer(&mut self, own: Amount, transfer: &HandTransfer, time: Timestamp) -> Amount {
        if transfer.amount.is_positive() {
            return self.take_back(transfer, time);
        }
        let left = -transfer.amount;
        // An owner with as many tokens as the Golem could have meant either half.
        let was_all_the_owners =
            transfer.balance_after == Some(own) && (left - own).abs() > own.scale(1, 100);
        match was_all_the_owners {
            true => Amount::zero(own.token()),
            false => {
                self.depart(left.min(own), transfer.proceeds.is_none().then_some(transfer.counterparty), time)
            }
        }
    }

    /// The same for tokens that are known only to have gone.
    pub fn after_loss(&mut self, own: Amount, gone: Amount, time: Timestamp) -> Amount {
        self.depart(gone.min(own), None, time)
    }

    /// By how much the owner's change to PolicyCage's count changes the Golem's `own` tokens. Taking out just the
    /// surplus brings that count in line, and takes nothing.
    pub fn after_adjustment(&mut self, own: Amount, change: Amount) -> Amount {
        self.departures.clear();
        let is_squaring = (change + self.surplus).abs() <= self.surplus.scale(1, 1_000_000);
        let taken = if is_squaring { Amount::zero(own.token()) } else { -(-change).min(own) };
        self.surplus += change - taken;
        taken
    }

    /// What has lately left, and has neither come back nor been seen to by the owner.
    pub fn departed(&self, now: Timestamp) -> Amount {
        let recent = self.departures.iter().filter(|departure| now - departure.time < REMEMBERED);
        recent.fold(Amount::zero(self.surplus.token()), |sum, departure| sum + departure.amount)
    }

    fn depart(&mut self, amount: Amount, to: Option<Address>, time: Timestamp) -> Amount {
        if amount.is_positive() {
            self.departures.drain(..self.departures.len().saturating_sub(MOST_DEPARTURES - 1));
            self.departures.push(Departure { amount, to, time });
            self.surplus += amount;
        }
        -amount
    }

    fn take_back(&mut self, transfer: &HandTransfer, time: Timestamp) -> Amount {
        let mut returned = Amount::zero(transfer.amount.token());
        for departure in &mut self.departures {
            if departure.to == Some(transfer.counterparty) && time - departure.time <= RETURN_WITHIN {
                let part = departure.amount.min(transfer.amount - returned);
                departure.amount -= part;
                returned += part;
            }
        }
        self.departures.retain(|departure| departure.amount.is_positive());
        self.surplus -= returned;
        returned
    }
}
