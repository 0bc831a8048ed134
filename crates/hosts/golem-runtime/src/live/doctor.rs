//! Checks everything that a Golem needs of a chain, and sends nothing.

use golem_core::Amount;
use golem_core::format::{duration, money, number, percent};
use golem_custody::{Account, Grant, GrantKind};
use golem_evm::{AddressBook, BlockHeader, ChainError, Fork, ether};
use golem_venues::MarketSnapshot;

use super::health::{Finding, Health};
use super::settings::Chain;
use super::{gas, guards};

/// The seconds by which this machine and the chain may differ without remark.
const SKEW: i64 = 15;
/// What a float's wallet may hold at birth, in dollars. More is someone's float.
const DUST: f64 = 1.0;

impl Chain {
    /// Checks each endpoint, the clock, the contracts, the feeds and gas, and a grant if there is one.
    pub fn examine(&self, grant: Option<Grant>) -> Vec<Finding> {
        let (mut findings, latest) = self.examine_endpoints(grant.is_some());
        let Some(head) = latest else { return findings };
        if let Err(error) = self.examine_chain(&head, grant, &mut findings) {
            findings.push(Finding::new("chain", Health::Broken, error));
        }
        findings
    }

    fn examine_chain(
        &self,
        head: &BlockHeader,
        grant: Option<Grant>,
        findings: &mut Vec<Finding>,
    ) -> Result<(), ChainError> {
        let (rpc, now) = (&self.rpc, self.rpc.clock().now());
        findings.push(match (now - head.time).seconds() {
            skew if skew.abs() <= SKEW => Finding::new(
                "clock",
                Health::Sound,
                format!("it is within {} s of the chain's", skew.abs().max(1)),
            ),
            skew => Finding::new(
                "clock",
                Health::Doubtful,
                format!(
                    "it is {} s {} the latest block; check that it is synchronized",
                    skew.abs(),
                    if skew > 0 { "ahead of" } else { "behind" }
                ),
            ),
        });
        let mut book = self.venue.book.clone();
        let mut missing = Vec::new();
        for (name, address) in book.entries().into_iter().filter(|(_, address)| !address.is_zero()) {
            missing.extend(rpc.code(*address, head)?.is_empty().then_some(name));
        }
        let name = AddressBook::name(book.chain_id);
        findings.push(match missing.is_empty() {
            true => Finding::new(
                "chain",
                Health::Sound,
                format!("its id is that of {name}, and every contract in the address book is there"),
            ),
            false => Finding::new(
                "chain",
                Health::Doubtful,
                format!("its id is that of {name}, and it has no code for {}", missing.join(", ")),
            ),
        });
        let bounds =
            grant.as_ref().map_or_else(|| golem_custody::Bounds::new(golem_evm::usdc(0)), Grant::bounds);
        self.venue.check(rpc, head, &Vec::from_iter(bounds.others.into_iter().flatten()))?;
        let snapshot = self.venue.snapshot(rpc, head)?;
        let pool = number(snapshot.pool.to_f64());
        let oracle = guards::peg(&snapshot, now, !book.usdc_feed.is_zero()).and(guards::price(
            &snapshot,
            &bounds,
            now.max(head.time),
            false,
        ));
        findings.push(match oracle.map(|oracle| (snapshot.pool.to_f64() / oracle.to_f64() - 1.0).abs()) {
            Ok(gap) if gap * 1e4 < f64::from(bounds.band) => Finding::new(
                "prices",
                Health::Sound,
                format!("the pool is at {pool}, {} from the oracle", percent(gap)),
            ),
            Ok(gap) => Finding::new(
                "prices",
                Health::Doubtful,
                format!("the pool is at {pool}, {} from the oracle, so orders may be held", percent(gap)),
            ),
            Err(cause) => Finding::new(
                "prices",
                Health::Doubtful,
                format!("the pool is at {pool}, and orders would be held: {cause}"),
            ),
        });
        if let Some(grant) = grant {
            match Account::new(self.venue.clone(), grant) {
                Ok(account) => {
                    let custody = self.examine_custody(&account, &snapshot, None)?;
                    let is_usable =
                        custody.iter().all(|one| (one.check, one.health) != ("grant", Health::Broken));
                    findings.extend(custody);
                    findings.extend(is_usable.then(|| self.examine_trade(&account)).transpose()?);
                }
                Err(error) => findings.push(Finding::new("grant", Health::Broken, error)),
            }
        }
        Ok(())
    }

    fn examine_trade(&self, account: &Account) -> Result<Finding, ChainError> {
        let (health, words) = match account.rehearse(&self.rpc, &[]) {
            Ok(None) => {
                (Health::Sound, "a simulation finds nothing that stops its key using the grant".into())
            }
            Ok(Some(obstacle)) => {
                (Health::Doubtful, format!("one would not go through just now: {obstacle}"))
            }
            Err(ChainError::Input(words)) => (Health::Broken, words),
            Err(error) => return Err(error),
        };
        Ok(Finding::new("trade", health, words))
    }

    /// `capital` is that of a Golem that is about to be born.
    pub(super) fn examine_custody(
        &self,
        account: &Account,
        snapshot: &MarketSnapshot,
        capital: Option<Amount>,
    ) -> Result<Vec<Finding>, ChainError> {
        let (rpc, grant, head) = (&self.rpc, account.grant(), &snapshot.block);
        let broken = |words: String| Ok(vec![Finding::new("grant", Health::Broken, words)]);
        if let Some(tx) = account.setup_txs(rpc, 0)?.first().filter(|_| grant.kind() != GrantKind::Permit) {
            return broken(format!(
                "the grant cannot be used until you {}; `bardo grant` does that",
                tx.what
            ));
        }
        let (holdings, left) =
            (account.holdings(rpc, head)?, grant.expiry() - rpc.clock().now().max(head.time));
        let [cash, held] = holdings.tokens;
        if holdings.revoked || left.seconds() <= 0 {
            return broken(format!(
                "the grant {}; make another with `bardo grant`",
                if holdings.revoked { "has been revoked" } else { "has expired" }
            ));
        }
        if !account.is_current() {
            return broken(account.renewal_advice("bardo grant"));
        }
        if !grant.is_signed(rpc, &self.venue.book, head)? {
            return broken("the owner's account does not accept the grant's signature".into());
        }
        if let Some(capital) = capital {
            let most = if account.is_float() { grant.capital() } else { cash };
            // A vault's Golem trades whatever is in it.
            if capital > most && !grant.is_for_vault() {
                let cause = if most < grant.capital() {
                    "the owner's wallet and the grant leave it"
                } else {
                    "the grant allows"
                };
                return broken(format!(
                    "the strategy's capital is {}, and {cause} {}",
                    money(capital),
                    money(most)
                ));
            }
            if let Some(call) = account.fund(capital) {
                if cash.to_f64() + held.to_f64() * snapshot.pool.to_f64() > DUST {
                    return broken(format!(
                        "the key's wallet already holds {} and {}; `bardo revoke` brings them back",
                        money(cash),
                        money(held)
                    ));
                }
                match Fork::new(rpc, head)?.simulate(grant.key(), call, rpc.clock().now()) {
                    Err(ChainError::Reverts(reason)) => {
                        return broken(format!("the float of {} cannot be drawn: {reason}", money(capital)));
                    }
                    other => drop(other?),
                }
            }
        }
        let reach = match account.is_float() && !cash.is_positive() && !held.is_positive() {
            true => format!(
                "it has {} left, and a newborn draws its float of up to {}",
                duration(left),
                money(grant.capital())
            ),
            false => format!(
                "it has {} left, and its key can trade {} and {}",
                duration(left),
                money(cash),
                money(held)
            ),
        };
        let (has, reserve) = (money(ether(holdings.gas)), guards::reserve(snapshot, head.base_fee));
        // A Golem that is short of gas still guards a position better than none does, since it can draw more and alert.
        let has_position = held.is_positive() || holdings.others.iter().any(|other| other.is_positive());
        let can_pay_now = !gas::cannot_pay_for_a_sale(holdings.gas, snapshot);
        let gas = match holdings.gas / reserve {
            0 => Finding::new(
                "gas",
                if has_position || can_pay_now { Health::Doubtful } else { Health::Broken },
                format!(
                    "the key has {has}, and at this fee it would keep {} in reserve for an exit; send ether to {}",
                    money(ether(reserve)),
                    grant.key()
                ),
            ),
            1 => Finding::new(
                "gas",
                Health::Doubtful,
                format!("the key has {has}, little more than its reserve; send ether to {}", grant.key()),
            ),
            _ => Finding::new(
                "gas",
                Health::Sound,
                format!("the key has {has}, of which {} is kept for an exit", money(ether(reserve))),
            ),
        };
        Ok(vec![Finding::new("grant", Health::Sound, reach), gas])
    }
}
