//! Drawing up a grant, and getting it signed.

use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use alloy_sol_types::{SolStruct, SolValue, eip712_domain};
use golem_core::{Amount, Span};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Body, File, Notes, PermitTerms, ROOT, SignedGrant, VERSION, hashed_part};
use crate::abi::{self, Caveat, Delegation, PolicyCage, Terms, signed};
use crate::venue::units;
use crate::{AddressBook, BlockHeader, Bounds, ChainError, Grant, LocalKey, Rpc, Venue};

/// Where a Golem's tokens are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantKind {
    /// In the owner's account, behind PolicyCage.
    Cage,
    /// In the key's wallet, drawn under a stock ERC-7715 permission.
    Float,
    /// In the key's wallet, drawn through Permit2.
    Permit,
}

/// A grant that has not been signed yet.
#[derive(Clone, Debug)]
pub struct Offer {
    draft: Grant,
    book: AddressBook,
}

pub(super) fn seconds(span: Span) -> U256 {
    U256::from(span.seconds().max(0))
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

impl Offer {
    /// Draws one up. A key's grants all share one set of books in PolicyCage, so a second is a renewal.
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
        let (expiry, capital) = (issued + length, units(bounds.capital));
        let mut serial = U256::from(rpc.clock().elapsed().as_millis());
        let body = match kind {
            GrantKind::Cage => {
                let (cage, name) = (book.cage(), keccak256(key));
                let has_v4 = !rpc.code(book.pool_manager, &head)?.is_empty();
                if !rpc.code(cage, &head)?.is_empty() {
                    serial = serial.max(
                        rpc.call(cage, &PolicyCage::firstSerialCall { owner, name }, &head)?
                            .saturating_add(U256::ONE),
                    );
                }
                let limits = abi::Limits {
                    period: seconds(bounds.period),
                    turnover: units(bounds.turnover),
                    loss: units(bounds.loss),
                    band: U256::from(bounds.band),
                    exitBand: U256::from(bounds.exit_band),
                    unannounced: units(bounds.unannounced),
                    notice: seconds(bounds.notice),
                    gas: U256::from(bounds.gas),
                    debt: units(bounds.debt),
                };
                let market = abi::Market {
                    base: book.weth,
                    quote: book.usdc,
                    router: book.router,
                    routerV4: if has_v4 { book.router_v4() } else { Address::ZERO },
                    hops: book.hops(),
                    annex: if bounds.positions { venue.annex((owner, key)) } else { Address::ZERO },
                };
                let oracle = abi::Oracle {
                    feed: book.eth_feed,
                    maxAge: seconds(bounds.oracle_age),
                    sequencer: book.sequencer_feed,
                    grace: seconds(bounds.grace),
                };
                let terms = Terms {
                    golem: key,
                    name,
                    serial,
                    capital,
                    expiry: U256::from(expiry.unix()),
                    market,
                    oracle,
                    limits,
                    others: bounds.assets(book)?,
                };
                Body::PolicyCage { context: context((owner, key), vec![(cage, terms.abi_encode())], serial) }
            }
            GrantKind::Float => {
                let caveats = vec![
                    (AddressBook::AMOUNT_ENFORCER, (book.usdc, capital).abi_encode_packed()),
                    (AddressBook::VALUE_ENFORCER, U256::ZERO.abi_encode()),
                    (AddressBook::TIME_ENFORCER, U256::from(expiry.unix()).abi_encode()),
                ];
                Body::Float { context: context((owner, key), caveats, serial) }
            }
            GrantKind::Permit => Body::Permit2 {
                permit: PermitTerms { owner, key, amount: capital, nonce: serial, expiry },
                signature: Bytes::new(),
            },
        };
        let (others, pool) = (
            bounds.others.into_iter().flatten().collect(),
            bounds.positions.then_some((venue.is_v4, venue.fee)),
        );
        let notes =
            if kind == GrantKind::Cage { Notes { others, pool, is_vault: false } } else { Notes::default() };
        let file = File { version: VERSION, chain_id: book.chain_id, issued, revoked: false, notes, body };
        Ok(Self { draft: Grant::new(file).expect("it was made to be read"), book: book.clone() })
    }

    /// Draws up an allowance of so much USDC a day, for running costs.
    pub fn daily(
        rpc: &Rpc,
        book: &AddressBook,
        parties: (Address, Address),
        most: Amount,
        length: Span,
    ) -> Result<Self, ChainError> {
        let issued = rpc.head()?.time;
        let (start, end) = (U256::from(issued.unix()), U256::from((issued + length).unix()));
        let caveats = vec![
            (
                AddressBook::PERIOD_ENFORCER,
                (book.usdc, units(most), seconds(Span::DAY), start).abi_encode_packed(),
            ),
            (AddressBook::VALUE_ENFORCER, U256::ZERO.abi_encode()),
            (AddressBook::TIME_ENFORCER, end.abi_encode()),
        ];
        let body = Body::Float { context: context(parties, caveats, start) };
        let file = File {
            version: VERSION,
            chain_id: book.chain_id,
            issued,
            revoked: false,
            notes: Notes::default(),
            body,
        };
        Ok(Self { draft: Grant::new(file).expect("it was made to be read"), book: book.clone() })
    }

    /// Takes up a draft that was saved while its owner signed elsewhere.
    pub fn resume(venue: &Venue, draft: Grant) -> Result<Self, ChainError> {
        draft.check_fits(venue).map(|()| Self { draft, book: venue.book.clone() })
    }

    /// The grant, with no signature.
    pub fn draft(&self) -> &Grant {
        &self.draft
    }

    /// What to sign, as `eth_signTypedData_v4` takes it, and its hash.
    fn typed_data(&self) -> (Value, B256) {
        let book = &self.book;
        let fields = |list: &[(&str, &str)]| {
            Value::from_iter(list.iter().map(|(kind, name)| json!({ "name": name, "type": kind })))
        };
        let (name, version, chain, contract) = (
            ("string", "name"),
            ("string", "version"),
            ("uint256", "chainId"),
            ("address", "verifyingContract"),
        );
        match &self.draft.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                let domain = eip712_domain! { name: "DelegationManager", version: "1", chain_id: book.chain_id, verifying_contract: book.delegation_manager, };
                let caveats = delegation
                    .caveats
                    .iter()
                    .map(|caveat| json!({ "enforcer": caveat.enforcer, "terms": caveat.terms }));
                let data = json!({
                    "types": {
                        "EIP712Domain": fields(&[name, version, chain, contract]),
                        "Caveat": fields(&[("address", "enforcer"), ("bytes", "terms")]),
                        "Delegation": fields(&[("address", "delegate"), ("address", "delegator"), ("bytes32", "authority"), ("Caveat[]", "caveats"), ("uint256", "salt")]),
                    },
                    "primaryType": "Delegation",
                    "domain": { "name": "DelegationManager", "version": "1", "chainId": book.chain_id, "verifyingContract": book.delegation_manager },
                    "message": { "delegate": delegation.delegate, "delegator": delegation.delegator, "authority": ROOT, "caveats": Value::from_iter(caveats), "salt": delegation.salt.to_string() },
                });
                (data, hashed_part(delegation).eip712_signing_hash(&domain))
            }
            SignedGrant::Permit { permit, .. } => {
                let domain = eip712_domain! { name: "Permit2", chain_id: book.chain_id, verifying_contract: book.permit2, };
                let deadline = U256::from(permit.expiry.unix());
                let data = json!({
                    "types": {
                        "EIP712Domain": fields(&[name, chain, contract]),
                        "TokenPermissions": fields(&[("address", "token"), ("uint256", "amount")]),
                        "PermitTransferFrom": fields(&[("TokenPermissions", "permitted"), ("address", "spender"), ("uint256", "nonce"), ("uint256", "deadline")]),
                    },
                    "primaryType": "PermitTransferFrom",
                    "domain": { "name": "Permit2", "chainId": book.chain_id, "verifyingContract": book.permit2 },
                    "message": { "permitted": { "token": book.usdc, "amount": permit.amount.to_string() }, "spender": permit.key, "nonce": permit.nonce.to_string(), "deadline": deadline.to_string() },
                });
                let permitted = signed::TokenPermissions { token: book.usdc, amount: permit.amount };
                (
                    data,
                    signed::PermitTransferFrom {
                        permitted,
                        spender: permit.key,
                        nonce: permit.nonce,
                        deadline,
                    }
                    .eip712_signing_hash(&domain),
                )
            }
        }
    }

    /// What to give a wallet: ERC-7715's request for a float, and otherwise EIP-712 typed data.
    pub fn request(&self) -> Value {
        let grant = &self.draft;
        if grant.kind() != GrantKind::Float {
            return self.typed_data().0;
        }
        let data = json!({ "tokenAddress": self.book.usdc, "allowanceAmount": units(grant.capital()), "justification": "A float for a Bardo Golem, returned when it dies" });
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
        let signature = owner.sign(&self.typed_data().1).as_bytes();
        self.with_signature(signature.into())
    }

    fn with_signature(self, signature: Bytes) -> Grant {
        let Grant { mut file, signed } = self.draft;
        match (&mut file.body, signed) {
            (
                Body::PolicyCage { context } | Body::Float { context },
                SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. },
            ) => {
                *context = vec![Delegation { signature, ..delegation }].abi_encode().into();
            }
            (Body::Permit2 { signature: blank, .. }, _) => *blank = signature,
            _ => unreachable!("the paper is read from the body"),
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
            Grant::new(File { body: Body::Float { context }, ..self.draft.file }).map_err(wrong)?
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

impl Grant {
    /// Whether the owner's account accepts its signature.
    pub fn is_signed(&self, rpc: &Rpc, book: &AddressBook, block: &BlockHeader) -> Result<bool, ChainError> {
        let hash = Offer { draft: self.clone(), book: book.clone() }.typed_data().1;
        let signature = match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                delegation.signature.clone()
            }
            SignedGrant::Permit { signature, .. } => signature.clone(),
        };
        rpc.accepts(self.owner(), hash, &signature, block)
    }
}
