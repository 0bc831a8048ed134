//! Tries a service's endpoints at its start, and tells one chain from another.

use std::fmt;

use golem_core::Secret;
use golem_evm::{Address, AddressBook, B256, ChainError, Rpc};

use crate::{CommonSettings, Error, Log};

/// What endpoints are wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndpointUse {
    /// A service's reads of contracts.
    Reading,
    /// Those, and settling its payments.
    Payments,
    /// Its Golems' trades.
    Trading,
}

impl CommonSettings {
    /// Why an endpoint cannot serve this use, if it cannot. An error means that it did not answer.
    fn shortcoming(
        &self,
        rpc: &Rpc,
        book: &AddressBook,
        wanted: EndpointUse,
    ) -> Result<Option<String>, ChainError> {
        let head = rpc.head()?;
        if wanted == EndpointUse::Reading {
            return Ok(None);
        }
        if rpc.code(book.usdc, &head)?.is_empty() {
            return Ok(Some(format!("its chain has no USDC at {}; check addresses.usdc", book.usdc)));
        }
        match rpc.confirmed(&head, self.confirmations).and_then(|block| rpc.balance(Address::ZERO, &block)) {
            Err(ChainError::Refused(words)) => {
                return Ok(Some(format!("it reads no confirmed block ({words})")));
            }
            read => read?,
        };
        let report = rpc.probe(book, &head)?;
        let can_use_logs = wanted == EndpointUse::Payments && report.log_width.is_ok();
        if let Some(words) = report.refuses_receipts.filter(|_| !can_use_logs) {
            return Ok(Some(format!("it gives no receipts ({words})")));
        }
        if wanted == EndpointUse::Payments && self.facilitator.is_some() {
            return Ok(None);
        }
        Ok(rpc.refuses_broadcasts()?.map(|words| format!("it takes no transactions ({words})")))
    }

    /// Tries each endpoint in the setting `key`. It fails if one is on another chain, or if every one refuses something
    /// that is needed. `log` hears of any other fault, since that may pass or another endpoint makes up for it.
    pub fn check_endpoints(
        &self,
        (key, urls): (&str, &[Secret]),
        book: &AddressBook,
        wanted: EndpointUse,
        log: &Log,
    ) -> Result<(), Error> {
        let mut refusals = Vec::new();
        for (index, url) in urls.iter().enumerate() {
            let (rpc, name) =
                (Rpc::connect(std::slice::from_ref(url), None)?, format!("endpoint {} of {key}", index + 1));
            let tried = match rpc.chain_id() {
                Ok(id) if id != book.chain_id => {
                    return Err(Error::Input(format!(
                        "{name} is on chain {id}, and the service on {}",
                        book.chain_id
                    )));
                }
                id => id.and_then(|_| self.shortcoming(&rpc, book, wanted)),
            };
            match tried {
                Ok(refusal) => {
                    refusals.extend(refusal.map(|refusal| format!("{name} will not do: {refusal}")))
                }
                Err(error) => log(&format!("{name} could not be tried: {error}")),
            }
        }
        if !urls.is_empty() && refusals.len() == urls.len() {
            return Err(Error::Input(format!("{}. Add another endpoint to {key}", refusals.join("; "))));
        }
        refusals.iter().for_each(|refusal| log(refusal));
        Ok(())
    }
}

/// A chain's id, and its first block if the endpoints have kept that. A local chain may have a real one's id.
#[derive(Clone, Copy, Debug)]
pub struct ChainIdentity {
    id: u64,
    genesis: Option<B256>,
}

impl ChainIdentity {
    /// Reads it.
    pub fn read(rpc: &Rpc) -> Result<Self, ChainError> {
        Ok(Self { id: rpc.chain_id()?, genesis: rpc.genesis()? })
    }

    /// Whether nothing tells it from the one that was stored as this text.
    pub fn may_be(&self, stored: &str) -> bool {
        let mut words = stored.split(' ');
        words.next() == Some(&self.id.to_string())
            && words.next().zip(self.genesis).is_none_or(|(stored, own)| stored == own.to_string())
    }
}

impl fmt::Display for ChainIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.genesis {
            Some(genesis) => write!(f, "{} {genesis}", self.id),
            None => write!(f, "{}", self.id),
        }
    }
}
