//! How a Golem is born on a chain.

use golem_core::Span;
use golem_defi::Strategy;
use golem_evm::{AddressBook, BlockHeader};
use golem_facts::Setup;
use golem_venues::ExtraToken;

use super::health::{Finding, Health};
use super::settings::Chain;
use super::used_key::Inheritance;
use crate::chain_event::{ChainEvent, Origin, Parties};
use crate::chain_record::FEE_SAMPLES;
use crate::entry::{Genesis, JournalInput};
use crate::error::Error;
use crate::golem::Conception;
use crate::history::closed_bars;

/// A newborn reads the base fee of one block in each so many hours of the past week.
const HOURS_A_SAMPLE: usize = 12;

impl Chain {
    /// A newborn's first inputs. It fails if the Golem could not trade.
    pub(crate) fn conceive(&self, mut setup: Setup, strategy: Strategy) -> Result<Conception, Error> {
        let (rpc, venue) = (&self.rpc, self.venue.clone().for_market(strategy.market())?);
        let head = rpc.head()?;
        venue.check(rpc, &head, &ExtraToken::among(strategy.instruments()))?;
        let (snapshot, mut parties, mut bounds) = (venue.snapshot(rpc, &head)?, None, None);
        let mut opening = Vec::new();
        if let Some(custody) = &self.custody {
            let account = custody.account(&venue)?;
            self.check_endpoints()?;
            bounds = Some(account.grant().bounds());
            // A folder that could not run is never made.
            drop(custody.lock_key(&venue)?);
            let inheritance = Inheritance::read(rpc, &account, &head, &strategy);
            // If that cannot be read, the findings say why in better words.
            let capital = inheritance.as_ref().map_or(Some(strategy.capital()), Inheritance::capital);
            let findings = self.examine_custody(&account, &snapshot, capital)?;
            // A position that is there already is better watched, with an alert for gas, than left alone.
            let is_fatal = |finding: &Finding| {
                finding.health == Health::Broken && (finding.check != "gas" || capital.is_some())
            };
            if let Some(Finding { words, .. }) = findings.into_iter().find(is_fatal) {
                return Err(Error::Input(words));
            }
            let grant = account.grant();
            opening.push(ChainEvent::BaseFees(self.past_fees(&head)));
            opening.extend(inheritance?.events()?);
            parties = Some(Parties {
                owner: grant.owner(),
                key: grant.key(),
                grant_kind: grant.kind(),
                account: account.has_account().then(|| grant.delegator()),
                anchors: AddressBook::anchors(),
            });
        }
        if let Some(misfit) = self.misfit(&strategy, bounds) {
            return Err(Error::Input(misfit.to_string()));
        }
        let (now, nanos) = (rpc.clock().now(), rpc.clock().elapsed().subsec_nanos());
        let history = self.history.as_ref().map(|series| closed_bars(series, self.tick, now, snapshot.pool));
        let bars = history.transpose()?.unwrap_or_default();
        let mut inputs: Vec<_> =
            bars.into_iter().map(|bar| (bar.time + self.tick, JournalInput::Market(bar.into()))).collect();
        inputs.extend(opening.into_iter().map(|event| (now, JournalInput::Chain(Box::new(event)))));
        inputs.push((now, JournalInput::Begin));
        (setup.live, setup.simulated) = (parties.is_some(), rpc.is_local());
        let origin = Origin {
            chain_id: rpc.chain_id()?,
            genesis: rpc.genesis()?.unwrap_or_default(),
            block: head.number,
            nanos,
            parties,
            parent: None,
        };
        Ok((Genesis { setup, strategy, interval: self.tick, origin: Some(origin) }, inputs))
    }

    /// A week of base fees, oldest first, as far as the chain and the node go back.
    fn past_fees(&self, head: &BlockHeader) -> Vec<u128> {
        let (apart, most) =
            (Span::HOUR.seconds() * HOURS_A_SAMPLE as i64, (FEE_SAMPLES / HOURS_A_SAMPLE) as i64 - 1);
        let oldest = self.rpc.oldest_since(head.time - Span::from_seconds(apart * most), head);
        let oldest = oldest.unwrap_or_else(|_| head.clone());
        let samples = ((head.time - oldest.time).seconds() + apart / 2) as u64 / apart as u64;
        let earlier = (1..=samples).map_while(|back| {
            let number = head.number - (head.number - oldest.number) * back / samples;
            Some(self.rpc.block(number).ok()?.base_fee)
        });
        let mut fees: Vec<u128> =
            [head.base_fee].into_iter().chain(earlier).flat_map(|fee| [fee; HOURS_A_SAMPLE]).collect();
        fees.reverse();
        fees
    }
}
