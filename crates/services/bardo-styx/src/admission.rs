//! Who may connect: a registered identity, with its owner's pass, that has signed the challenge.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use bardo_serve::Error;
use golem_core::{Span, Untrusted};
use golem_evm::{Address, B256, BlockHeader, ChainError};
use styx_protocol::Hello;

use crate::core::{Core, random};
use crate::member::{ConnectedGolem, IdentityKey, Reputed};

pub(crate) const REPUTED: f64 = 50.0;
/// An heir that has no reviews has those of an ancestor this near, if its owner holds that one.
const ANCESTORS: usize = 4;
/// How long the chain's answer is kept, so that all who lost one instance do not ask it again at once.
const KEPT: Duration = Duration::from_secs(300);

pub(crate) fn check_market(market: &str) -> Result<(), Error> {
    let is_symbol = |symbol: &str| {
        (1..=14).contains(&symbol.len())
            && symbol.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'_'))
    };
    match market.split_once('/') {
        Some((base, quote)) if is_symbol(base) && is_symbol(quote) => Ok(()),
        _ => Err(Error::Input("a market is written like ETH/USDC".into())),
    }
}

impl Core {
    pub(crate) fn admit(&self, hello: Hello, nonce: B256) -> Result<ConnectedGolem, Error> {
        let (refuse, pass) =
            (|message: String| Error::refused(401, "unauthorized", message), &hello.author.pass);
        if !self.origins.contains(&hello.origin) {
            return Err(refuse(format!(
                "this relay is {}, and the Golem knows it as {}",
                self.origins[0],
                Untrusted::excerpt(&hello.origin)
            )));
        } else if !hello.is_signed(nonce) {
            return Err(refuse("the challenge is not signed by the key of the pass".into()));
        } else if pass.registries != self.registries {
            return Err(refuse(format!(
                "the pass is for other registries than this relay's, on chain {}",
                self.registries.chain_id
            )));
        } else if pass.agent.is_some_and(|agent| agent != hello.author.agent)
            || pass.issued > self.now() + Span::from_seconds(300)
        {
            return Err(refuse("the pass is for another identity, or is dated in the future".into()));
        }
        pass.verify(self.now(), &self.signatures).map_err(|error| match error {
            ChainError::Input(complaint) => refuse(complaint),
            outage => outage.into(),
        })?;
        check_market(&hello.market)?;
        Ok(ConnectedGolem {
            reputed: self.standing((hello.author.agent, pass.key, pass.owner))?,
            name: hello.author.name(),
            owner: pass.owner.to_string(),
            title: Untrusted::excerpt(&hello.title.to_string()).to_string(),
            market: hello.market,
            tick: hello.tick,
            session: random(),
            author: hello.author,
        })
    }

    /// Fails unless the identity is the key's. The key holds it, or else the owner does and it names the key.
    fn standing(&self, claim @ (agent, key, owner): IdentityKey) -> Result<Option<Reputed>, Error> {
        let known = || self.reputations.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, reputed)) = known().get(&claim).filter(|(asked, _)| asked.elapsed() < KEPT) {
            return Ok(*reputed);
        }
        let head = self.rpc.head()?;
        match self.registries.holder(&self.rpc, agent, &head)? {
            Some(holder) if holder == key => {}
            Some(holder) if holder == owner && self.registries.key(&self.rpc, agent, &head)? == Some(key) => {
            }
            _ => {
                return Err(Error::refused(
                    403,
                    "unregistered",
                    format!("the key {key} is not registered as ERC-8004 agent {agent}"),
                ));
            }
        }
        let reputed =
            self.reputation(agent, owner, &head)?.filter(|(_, score)| *score >= REPUTED).map(|(id, _)| id);
        let principal = |id| {
            self.registries
                .principal(&self.rpc, agent, &head)
                .map(|principal| (id, principal.unwrap_or(owner)))
        };
        let reputed = reputed.map(principal).transpose()?;
        known().insert(claim, (Instant::now(), reputed));
        Ok(reputed)
    }

    /// The nearest of an identity and its ancestors that has been reviewed, and its score.
    pub(crate) fn reputation(
        &self,
        mut agent: u64,
        owner: Address,
        head: &BlockHeader,
    ) -> Result<Option<(u64, f64)>, Error> {
        let (registries, reviewers) = (self.registries, &self.settings.reviewers);
        for _ in (0..=ANCESTORS).filter(|_| !reviewers.is_empty()) {
            if let Some(score) = registries.score(&self.rpc, agent, reviewers, head)? {
                return Ok(Some((agent, score)));
            }
            match registries.parent(&self.rpc, agent, head)? {
                Some(parent) if registries.holder(&self.rpc, parent, head)? == Some(owner) => agent = parent,
                _ => break,
            }
        }
        Ok(None)
    }

    pub(crate) fn prune_reputations(&self) {
        self.reputations
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|_, (asked, _)| asked.elapsed() < KEPT);
    }
}
