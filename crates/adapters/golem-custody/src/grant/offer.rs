//! Drafts a grant, and gets it signed.

use alloy_primitives::{Address, Bytes, U256, keccak256};
use alloy_sol_types::SolValue;
use golem_core::{Amount, Span, Timestamp};
use golem_evm::{AddressBook, ChainError, LocalKey, Rpc, to_units};
use golem_venues::Venue;
use golem_venues::uniswap::{hop_tokens, v4_router_address};
use serde_json::{Value, json};

use crate::abi::{self, Caveat};
use crate::abi::{Delegation, PolicyCage, Terms};
use crate::contracts::{account_address, annex_contract, policy_cage};
use crate::grant::bounds::{Bounds, seconds};
use crate::grant::file::{GrantBody, GrantFile, GrantNotes, PermitTerms, VERSION};
use crate::grant::signed::{Grant, GrantKind, ROOT, SignedGrant};

/// A grant that has not been signed yet.
#[derive(Clone, Debug)]
pub struct Offer {
    draft: Grant,
    book: AddressBook,
}

/// One delegation from the owner, with no signature yet.
fn context((owner, key): (Address, Address), caveats: Vec<(Address, Vec<u8>)>, salt: U256) -> Bytes {
    let caveat =
        |(enforcer, terms): (Address, Vec<u8>)| Caveat { enforcer, terms: terms.into(), args: Bytes::new() };
    let caveats = caveats.into_iter().map(caveat).collect();
    vec![Delegation {
        delegate: key,
        delegator: owner,
        authority: ROOT,
        caveats,
        salt,
        signature: Bytes::new(),
    }]
    .abi_encode()
    .into()
}

/// The terms that PolicyCage enforces for these bounds.
fn cage_terms(
    venue: &Venue,
    (owner, key): (Address, Address),
    bounds: &Bounds,
    serial: U256,
    expiry: Timestamp,
    has_v4: bool,
) -> Result<Terms, ChainError> {
    let book = &venue.book;
    let market = abi::Market {
        base: book.weth,
        quote: book.usdc,
        router: book.router,
        routerV4: if has_v4 { v4_router_address(book) } else { Address::ZERO },
        hops: hop_tokens(book),
        annex: if bounds.positions { annex_contract(venue, owner, key).address() } else { Address::ZERO },
    };
    let oracle = abi::Oracle {
        feed: book.eth_feed,
        maxAge: seconds(bounds.oracle_age),
        sequencer: book.sequencer_feed,
        grace: seconds(bounds.grace),
    };
    Ok(Terms {
        golem: key,
        name: keccak256(key),
        serial,
        capital: to_units(bounds.capital),
        expiry: U256::from(expiry.unix()),
        market,
        oracle,
        limits: bounds.limits(),
        others: bounds.assets(book)?,
    })
}

impl Offer {
    /// Drafts a grant. PolicyCage keeps one set of books for each key, so a second grant to a key is a renewal.
    pub fn new(
        rpc: &Rpc,
        venue: &Venue,
        kind: GrantKind,
        (owner, key): (Address, Address),
        bounds: Bounds,
        length: Span,
    ) -> Result<Self, ChainError> {
        let (book, head) = (&venue.book, rpc.head()?);
        let issued = head.time.max(rpc.clock().now());
        let (expiry, capital) = (issued + length, to_units(bounds.capital));
        let mut serial = U256::from(rpc.clock().elapsed().as_millis());
        let account_of = (kind == GrantKind::Account).then_some(owner);
        let owner = account_of.map_or(owner, |owner| account_address(book, owner));
        let body = match kind {
            GrantKind::Account | GrantKind::Cage => {
                let (cage, name) = (policy_cage(book).address(), keccak256(key));
                let has_v4 = !rpc.code(book.pool_manager, &head)?.is_empty();
                if !rpc.code(cage, &head)?.is_empty() {
                    serial = serial.max(
                        rpc.call(cage, &PolicyCage::firstSerialCall { owner, name }, &head)?
                            .saturating_add(U256::ONE),
                    );
                }
                let terms = cage_terms(venue, (owner, key), &bounds, serial, expiry, has_v4)?;
                GrantBody::PolicyCage {
                    context: context((owner, key), vec![(cage, terms.abi_encode())], serial),
                }
            }
            GrantKind::Float => {
                let caveats = vec![
                    (AddressBook::AMOUNT_ENFORCER, (book.usdc, capital).abi_encode_packed()),
                    (AddressBook::VALUE_ENFORCER, U256::ZERO.abi_encode()),
                    (AddressBook::TIME_ENFORCER, U256::from(expiry.unix()).abi_encode()),
                ];
                GrantBody::Float { context: context((owner, key), caveats, serial) }
            }
            GrantKind::Permit => GrantBody::Permit2 {
                permit: PermitTerms { owner, key, amount: capital, nonce: serial, expiry },
                signature: Bytes::new(),
            },
        };
        let (others, pool) = (
            bounds.others.into_iter().flatten().collect(),
            bounds.positions.then_some((venue.is_v4, venue.fee)),
        );
        let notes = if kind.is_caged() {
            GrantNotes { others, pool, account_of, ..GrantNotes::default() }
        } else {
            GrantNotes::default()
        };
        let file =
            GrantFile { version: VERSION, chain_id: book.chain_id, issued, revoked: false, notes, body };
        Ok(Self { draft: Grant::new(file).expect("it was made to be read"), book: book.clone() })
    }

    /// Drafts an allowance of `most` USDC a day for `key`, for running costs. It draws on the same account as `beside`
    /// does, and for as long.
    pub fn daily(book: &AddressBook, beside: &Grant, key: Address, most: Amount) -> Self {
        let issued = beside.issued();
        let (start, end) = (U256::from(issued.unix()), U256::from(beside.expiry().unix()));
        let caveats = vec![
            (
                AddressBook::PERIOD_ENFORCER,
                (book.usdc, to_units(most), seconds(Span::DAY), start).abi_encode_packed(),
            ),
            (AddressBook::VALUE_ENFORCER, U256::ZERO.abi_encode()),
            (AddressBook::TIME_ENFORCER, end.abi_encode()),
        ];
        let body = GrantBody::Float { context: context((beside.delegator(), key), caveats, start) };
        let file = GrantFile {
            version: VERSION,
            chain_id: book.chain_id,
            issued,
            revoked: false,
            notes: GrantNotes { account_of: beside.file.notes.account_of, ..GrantNotes::default() },
            body,
        };
        Self { draft: Grant::new(file).expect("it was made to be read"), book: book.clone() }
    }

    /// Takes up a draft that was saved while its owner signed elsewhere.
    pub fn resume(venue: &Venue, draft: Grant) -> Result<Self, ChainError> {
        draft.check_fits(venue).map(|()| Self { draft, book: venue.book.clone() })
    }

    /// The same offer through PolicyCage with other terms, which may take over an earlier cage's books.
    pub(crate) fn with_terms(self, terms: &Terms, carried_from: Option<Address>) -> Self {
        let caveats = vec![(policy_cage(&self.book).address(), terms.abi_encode())];
        let context = context((self.draft.delegator(), self.draft.key()), caveats, terms.serial);
        let mut file = self.draft.file;
        (file.body, file.notes.carried_from) = (GrantBody::PolicyCage { context }, carried_from);
        Self { draft: Grant::new(file).expect("it was made to be read"), book: self.book }
    }

    /// The grant, with no signature. One from a trading account needs none.
    pub fn draft(&self) -> &Grant {
        &self.draft
    }

    /// What to give a wallet: ERC-7715's request for a float, and otherwise EIP-712 typed data.
    pub fn request(&self) -> Value {
        let grant = &self.draft;
        if grant.kind() != GrantKind::Float {
            return grant.typed_data(&self.book);
        }
        let data = json!({ "tokenAddress": self.book.usdc, "allowanceAmount": to_units(grant.capital()), "justification": "A float for a Bardo Golem, returned when it dies" });
        let permission = json!({
            "chainId": U256::from(grant.chain_id()),
            "from": grant.owner(),
            "to": grant.key(),
            "permission": { "type": "erc20-token-allowance", "isAdjustmentAllowed": true, "data": data },
            "rules": [{ "type": "expiry", "data": { "timestamp": grant.expiry().unix() } }],
        });
        json!({ "method": "wallet_requestExecutionPermissions", "params": [permission] })
    }

    /// Signs it with the owner's key.
    pub fn sign(self, owner: &LocalKey) -> Grant {
        let signature = self.draft.signature_by(owner, &self.book);
        self.with_signature(signature)
    }

    fn with_signature(self, signature: Bytes) -> Grant {
        let Grant { mut file, signed } = self.draft;
        match (&mut file.body, signed) {
            (
                GrantBody::PolicyCage { context } | GrantBody::Float { context },
                SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. },
            ) => {
                *context = vec![Delegation { signature, ..delegation }].abi_encode().into();
            }
            (GrantBody::Permit2 { signature: blank, .. }, _) => *blank = signature,
            _ => unreachable!("the signed terms are decoded from the body"),
        }
        Grant::new(file).expect("a signature changes nothing else")
    }

    /// Takes a wallet's answer to [`Self::request`]. A wallet may have changed the terms of a float, so the
    /// grant is read from what it signed.
    pub fn accept(self, answer: &str, rpc: &Rpc) -> Result<Grant, ChainError> {
        let wrong = |cause: &str| ChainError::Input(format!("the wallet's answer cannot be used: {cause}"));
        let mut value = serde_json::from_str(answer)
            .ok()
            .filter(|value: &Value| !value.is_number())
            .unwrap_or_else(|| json!(answer.trim()));
        value = value.get("result").cloned().unwrap_or(value);
        value = value.get(0).cloned().unwrap_or(value);
        let bytes = |value: &Value| value.as_str().and_then(|text| text.parse::<Bytes>().ok());
        let (book, parties) = (self.book.clone(), (self.draft.owner(), self.draft.key()));
        let grant = if self.draft.kind() == GrantKind::Float {
            let context = bytes(&value["context"]).ok_or_else(|| wrong("it has no `context`"))?;
            if value["delegationManager"].as_str().and_then(|text| text.parse().ok())
                != Some(book.delegation_manager)
            {
                return Err(wrong("it is for another delegation manager"));
            }
            Grant::new(GrantFile { body: GrantBody::Float { context }, ..self.draft.file }).map_err(wrong)?
        } else {
            self.with_signature(bytes(&value).ok_or_else(|| wrong("it is not a signature in hexadecimal"))?)
        };
        if (grant.owner(), grant.key()) != parties {
            return Err(wrong("it is between other accounts than were asked for"));
        }
        match grant.is_signed(rpc, &book, &rpc.head()?)? {
            true => Ok(grant),
            false => Err(wrong(&format!("it is not {}'s signature of this request", parties.0))),
        }
    }
}
