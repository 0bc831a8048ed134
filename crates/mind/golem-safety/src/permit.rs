//! Proof that an action passed the owner's limits.

use golem_core::Amount;
use serde::{Deserialize, Serialize};

/// What an action does to the owner's exposure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Risk {
    /// It takes a position where there was none.
    Opens,
    /// It adds to a position.
    Adds,
    /// It makes a position smaller.
    Reduces,
}

/// What the policy needs to know of an action.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    /// Which way it moves exposure.
    pub risk: Risk,
    /// Its worth, in the token that limits are set in.
    pub size: Amount,
    /// The share of equity at risk once it is done, before costs.
    pub exposure_after: f64,
}

/// An action that can be checked against limits.
pub trait Assess {
    /// What the action would do.
    fn assess(&self) -> Assessment;
}

/// The right to carry out one exact action, once.
///
/// It cannot be made outside this crate:
///
/// ```compile_fail,E0451
/// let forged = golem_safety::Permit { action: () };
/// ```
///
/// It cannot be copied:
///
/// ```compile_fail,E0599
/// fn twice(permit: golem_safety::Permit<()>) {
///     let _ = (permit.clone(), permit);
/// }
/// ```
///
/// It cannot be used twice:
///
/// ```compile_fail,E0382
/// fn twice(permit: golem_safety::Permit<()>) {
///     let _ = (permit.redeem(), permit.redeem());
/// }
/// ```
///
/// It cannot be read from a file or a message:
///
/// ```compile_fail,E0277
/// fn read<T: serde::de::DeserializeOwned>() {}
/// read::<golem_safety::Permit<()>>();
/// ```
#[must_use]
#[derive(Debug)]
pub struct Permit<A> {
    pub(crate) action: A,
}

impl<A> Permit<A> {
    /// The action that was approved.
    pub fn action(&self) -> &A {
        &self.action
    }

    /// Uses the permit up.
    pub fn redeem(self) -> A {
        self.action
    }
}
