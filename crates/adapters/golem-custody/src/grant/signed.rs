//! A signed grant, decoded from its file.

use std::path::Path;

use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::{SolStruct, SolValue};
use golem_core::{Amount, Timestamp};
use golem_evm::{
    AddressBook, ChainError, LocalKey, to_amount, to_timestamp, unusable_file, usdc, write_private,
};
use golem_venues::Venue;
use serde::{Deserialize, Serialize};

use crate::abi::typed;
use crate::abi::{Delegation, Terms};
use crate::contracts::{RELEASED_CAGE, account_address};
use crate::grant::bounds::{Bounds, span};
use crate::grant::file::{GrantBody, GrantFile, GrantNotes, PermitTerms, VERSION};

/// The `authority` of a delegation that comes straight from the owner.
pub(super) const ROOT: B256 = B256::repeat_byte(0xff);

/// Where a Golem's tokens are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantKind {
    /// In the owner's trading account, behind PolicyCage.
    Account,
    /// In the owner's own smart account, behind PolicyCage.
    Cage,
    /// In the key's wallet, drawn under a stock ERC-7715 permission.
    Float,
    /// In the key's wallet, drawn through Permit2. Only version 0.1.0 made these, for Privy's wallets.
    Permit,
}

impl GrantKind {
    /// Whether PolicyCage limits the key, which then holds no tokens.
    pub fn is_caged(self) -> bool {
        matches!(self, Self::Account | Self::Cage)
    }
}

/// What was signed, decoded. Everything that is shown or relied on is read from this.
#[derive(Clone, Debug)]
pub(crate) enum SignedGrant {
    Cage { delegation: Delegation, cage: Address, terms: Box<Terms> },
    Float { delegation: Delegation, limit: FloatLimit },
    Permit { permit: PermitTerms, signature: Bytes },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FloatLimit {
    token: Address,
    cap: U256,
    /// How many times the cap can be drawn before the expiry.
    pub(crate) draws: u64,
    expiry: Timestamp,
}

impl FloatLimit {
    /// Reads the limit from MetaMask's stock caveats. Unknown ones are ignored, since a caveat can only restrict.
    fn read(delegation: &Delegation) -> Result<Self, &'static str> {
        let terms = |enforcer, length| {
            let caveat = delegation
                .caveats
                .iter()
                .find(|caveat| caveat.enforcer == enforcer && caveat.terms.len() == length);
            caveat.map(|caveat| &caveat.terms[..])
        };
        let expiry = terms(AddressBook::TIME_ENFORCER, 32).map(|times| U256::from_be_slice(&times[16..]));
        let expiry = expiry.filter(|expiry| !expiry.is_zero()).ok_or("it never expires")?;
        terms(AddressBook::VALUE_ENFORCER, 32)
            .filter(|most| *most == [0; 32])
            .ok_or("it does not forbid spending ether")?;
        let (limit, draws) =
            match (terms(AddressBook::AMOUNT_ENFORCER, 52), terms(AddressBook::PERIOD_ENFORCER, 116)) {
                (Some(limit), _) => (limit, U256::ONE),
                (_, Some(limit)) => {
                    let [period, start] = [&limit[52..84], &limit[84..]].map(U256::from_be_slice);
                    (limit, expiry.saturating_sub(start).div_ceil(period.max(U256::ONE)))
                }
                _ => return Err("it sets no limit on transfers that Bardo knows"),
            };
        let (token, cap) = (Address::from_slice(&limit[..20]), U256::from_be_slice(&limit[20..52]));
        Ok(Self { token, cap, draws: draws.saturating_to(), expiry: to_timestamp(expiry) })
    }
}

/// An owner's signed permission. It is useless without the key that it names.
#[derive(Clone, Debug)]
pub struct Grant {
    pub(super) file: GrantFile,
    pub(crate) signed: SignedGrant,
}

impl PartialEq for Grant {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file
    }
}

impl Grant {
    pub(super) fn new(file: GrantFile) -> Result<Self, &'static str> {
        let root = |context: &Bytes| match Vec::<Delegation>::abi_decode(context).ok().as_deref() {
            Some([delegation]) if delegation.authority == ROOT => Ok(delegation.clone()),
            _ => Err("its context is not one delegation from the owner"),
        };
        let signed = match &file.body {
            GrantBody::PolicyCage { context } => {
                let delegation = root(context)?;
                let [caveat] = &delegation.caveats[..] else {
                    return Err("its one caveat must be PolicyCage");
                };
                let terms = Terms::abi_decode(&caveat.terms).map_err(|_| "its terms are not PolicyCage's")?;
                SignedGrant::Cage { cage: caveat.enforcer, terms: Box::new(terms), delegation }
            }
            GrantBody::Float { context } => {
                let delegation = root(context)?;
                SignedGrant::Float { limit: FloatLimit::read(&delegation)?, delegation }
            }
            GrantBody::Permit2 { permit, signature } => {
                SignedGrant::Permit { permit: permit.clone(), signature: signature.clone() }
            }
        };
        Ok(Self { file, signed })
    }

    /// The grant that a vault has made for its manager.
    pub(crate) fn of_vault(
        chain_id: u64,
        issued: Timestamp,
        chain: &[Delegation],
    ) -> Result<Self, &'static str> {
        let (notes, body) = (
            GrantNotes { is_vault: true, ..GrantNotes::default() },
            GrantBody::PolicyCage { context: chain.abi_encode().into() },
        );
        Self::new(GrantFile { version: VERSION, chain_id, issued, revoked: false, notes, body })
    }

    /// Whether its owner is a vault.
    pub fn is_for_vault(&self) -> bool {
        self.file.notes.is_vault
    }

    pub(crate) fn terms(&self) -> Option<&Terms> {
        if let SignedGrant::Cage { terms, .. } = &self.signed { Some(terms) } else { None }
    }

    /// The PolicyCage that enforces it.
    pub(crate) fn cage(&self) -> Option<Address> {
        if let SignedGrant::Cage { cage, .. } = self.signed { Some(cage) } else { None }
    }

    /// The earlier PolicyCage whose books it takes over.
    pub(crate) fn carried_from(&self) -> Option<Address> {
        self.file.notes.carried_from
    }

    /// Reads its file.
    pub fn read(path: &Path) -> Result<Self, ChainError> {
        let value = serde_json::from_str(LocalKey::read_secret(path)?.expose());
        let value = value.map_err(|_| unusable_file(path, "it is not a usable grant: it is not JSON"))?;
        Self::from_json(value).map_err(|error| unusable_file(path, error))
    }

    /// Reads what its file holds.
    pub fn from_json(value: serde_json::Value) -> Result<Self, ChainError> {
        let wrong = |cause: &str| ChainError::Input(format!("it is not a usable grant: {cause}"));
        if let Some(version) = value["version"].as_u64().filter(|&version| version > VERSION.into()) {
            return Err(ChainError::Input(format!(
                "it has format version {version}, which needs a newer Bardo"
            )));
        }
        // The cause is not quoted, since the file may be a key that was named by mistake.
        Self::new(serde_json::from_value(value).map_err(|_| wrong("a field is missing or damaged"))?)
            .map_err(wrong)
    }

    /// What its file holds.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(&self.file).expect("it is JSON")
    }

    /// Writes its file, in place of any other.
    pub fn write(&self, path: &Path) -> Result<(), ChainError> {
        write_private(path, &serde_json::to_string_pretty(&self.file).expect("it is JSON"), true)
    }

    /// The same grant, marked so that a Golem that reads it stops.
    pub fn marked_revoked(mut self) -> Self {
        self.file.revoked = true;
        self
    }

    /// Whether its file says that it was revoked.
    pub fn is_marked_revoked(&self) -> bool {
        self.file.revoked
    }

    /// The chain that it is for.
    pub fn chain_id(&self) -> u64 {
        self.file.chain_id
    }

    /// When it was made.
    pub fn issued(&self) -> Timestamp {
        self.file.issued
    }

    /// Who gave it: the person, and never their trading account.
    pub fn owner(&self) -> Address {
        self.file.notes.account_of.unwrap_or(self.delegator())
    }

    /// Whether it draws on its owner's trading account.
    pub fn is_from_account(&self) -> bool {
        self.file.notes.account_of.is_some()
    }

    /// The account that it draws on, which PolicyCage's books are kept under.
    pub fn delegator(&self) -> Address {
        match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                delegation.delegator
            }
            SignedGrant::Permit { permit, .. } => permit.owner,
        }
    }

    /// Who may use it.
    pub fn key(&self) -> Address {
        match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                delegation.delegate
            }
            SignedGrant::Permit { permit, .. } => permit.key,
        }
    }

    /// The first moment at which it no longer works.
    pub fn expiry(&self) -> Timestamp {
        match &self.signed {
            SignedGrant::Cage { terms, .. } => to_timestamp(terms.expiry),
            SignedGrant::Float { limit, .. } => limit.expiry,
            SignedGrant::Permit { permit, .. } => permit.expiry,
        }
    }

    /// How the tokens are held.
    pub fn kind(&self) -> GrantKind {
        match self.signed {
            SignedGrant::Cage { .. } if self.is_from_account() => GrantKind::Account,
            SignedGrant::Cage { .. } => GrantKind::Cage,
            SignedGrant::Float { .. } => GrantKind::Float,
            SignedGrant::Permit { .. } => GrantKind::Permit,
        }
    }

    /// The USDC that it allows.
    pub fn capital(&self) -> Amount {
        let units = match &self.signed {
            SignedGrant::Cage { terms, .. } => terms.capital,
            SignedGrant::Float { limit, .. } => limit.cap,
            SignedGrant::Permit { permit, .. } => permit.amount,
        };
        to_amount(units, usdc(0).token())
    }

    /// Its limits. Without PolicyCage they are the defaults, and only the Golem holds itself to them.
    pub fn bounds(&self) -> Bounds {
        let mut bounds = Bounds::new(self.capital());
        if let SignedGrant::Cage { terms, .. } = &self.signed {
            bounds = bounds.with_limits(&terms.limits);
            (bounds.oracle_age, bounds.grace) = (span(terms.oracle.maxAge), span(terms.oracle.grace));
            bounds.positions = !terms.market.annex.is_zero();
            bounds.others = std::array::from_fn(|at| self.file.notes.others.get(at).copied());
        }
        bounds
    }

    pub(crate) fn delegation(&self) -> Option<&Delegation> {
        match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => Some(delegation),
            SignedGrant::Permit { .. } => None,
        }
    }

    /// The hash by which the delegation manager knows it. A Permit2 grant has none.
    pub fn delegation_hash(&self) -> Option<B256> {
        Some(hashed_part(self.delegation()?).eip712_hash_struct())
    }

    pub(crate) fn check_fits(&self, venue: &Venue) -> Result<(), ChainError> {
        let book = &venue.book;
        let misfit = match &self.signed {
            _ if self.chain_id() != book.chain_id => format!(
                "is for {}, not {}",
                AddressBook::name(self.chain_id()),
                AddressBook::name(book.chain_id)
            ),
            _ if self.is_from_account() && self.delegator() != account_address(book, self.owner()) => {
                format!("is not from the trading account of {}", self.owner())
            }
            SignedGrant::Cage { terms, .. }
                if (terms.market.base, terms.market.quote, terms.market.router)
                    != (book.weth, book.usdc, book.router)
                    || self.file.notes.pool.is_some_and(|pool| pool != (venue.is_v4, venue.fee)) =>
            {
                "is for another pool than the settings name".into()
            }
            // A grant from version 0.1.0 names another proxy of Base's feed, and must still be able to sell.
            SignedGrant::Cage { cage, terms, .. }
                if terms.oracle.sequencer != book.sequencer_feed
                    || (terms.oracle.feed != book.eth_feed && *cage != RELEASED_CAGE) =>
            {
                "names other feeds than the settings do".into()
            }
            SignedGrant::Cage { terms, .. }
                if self.bounds().assets(book).ok().as_ref() != Some(&terms.others) =>
            {
                "names other tokens or feeds than the settings do".into()
            }
            SignedGrant::Float { limit, .. } if limit.token != book.usdc => {
                format!("is for the token at {}, which is not USDC", limit.token)
            }
            _ => return Ok(()),
        };
        Err(ChainError::Input(format!("the grant {misfit}")))
    }
}

/// The fields of a delegation that its signature covers.
pub(super) fn hashed_part(delegation: &Delegation) -> typed::Delegation {
    let Delegation { delegate, delegator, authority, salt, .. } = *delegation;
    let caveats = delegation
        .caveats
        .iter()
        .map(|caveat| typed::Caveat { enforcer: caveat.enforcer, terms: caveat.terms.clone() });
    typed::Delegation { delegate, delegator, authority, caveats: caveats.collect(), salt }
}
