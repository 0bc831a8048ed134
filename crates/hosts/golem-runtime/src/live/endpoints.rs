//! Tries all that a Golem will need of each endpoint, before anything depends on it.

use golem_evm::{BlockHeader, ChainError, EndpointReport, Rpc};

use super::health::{Finding, Health};
use super::settings::Chain;
use crate::error::Error;

/// With narrower ranges of logs, catching up after an hour's outage takes minutes.
const COMFORTABLE_LOG_WIDTH: u64 = 100;

/// Something that a live Golem needs, and why an endpoint does not do it.
struct Lack {
    /// As it follows "it does not".
    need: &'static str,
    /// Whether a live Golem can do without it on every endpoint.
    is_optional: bool,
    cause: String,
}

fn lacks(report: EndpointReport) -> Vec<Lack> {
    let logs = match report.log_width {
        Ok(width) if width < COMFORTABLE_LOG_WIDTH => {
            Some(format!("it takes {width} blocks at a time, so catching up after an outage is slow"))
        }
        Ok(_) => None,
        Err(words) => Some(format!("{words}; transfers are then booked from the balances alone")),
    };
    let words = |refusal: Option<_>| refusal.as_ref().map(ToString::to_string);
    let needs = [
        ("give the state of a recent block", false, words(report.refuses_state)),
        ("give receipts", false, words(report.refuses_receipts)),
        ("give past transactions", true, words(report.refuses_transactions)),
        (
            "simulate transactions, so that each takes some thirty more calls",
            true,
            words(report.refuses_simulation),
        ),
        ("give logs freely", true, logs),
    ];
    needs
        .into_iter()
        .filter_map(|(need, is_optional, cause)| Some(Lack { need, is_optional, cause: cause? }))
        .collect()
}

/// The first need that no endpoint meets, in words, given what each lacks.
fn unmet(endpoints: &[Vec<Lack>]) -> Option<String> {
    let is_everywhere =
        |lack: &&Lack| endpoints.iter().all(|lacks| lacks.iter().any(|other| other.need == lack.need));
    let Lack { need, cause, .. } =
        endpoints.first()?.iter().filter(|lack| !lack.is_optional).find(is_everywhere)?;
    Some(format!("a live Golem needs an endpoint that will {need} ({cause}); add one to chain.rpc"))
}

impl Chain {
    /// Fails if the endpoints that answer could not, between them, serve a live Golem.
    pub(super) fn check_endpoints(&self) -> Result<(), Error> {
        let probe = |(_, rpc): (&str, Rpc)| rpc.probe(&self.venue.book, &rpc.head()?).map(lacks);
        let (answered, failed): (Vec<_>, Vec<_>) = self.rpc.each().map(probe).partition(Result::is_ok);
        let lacks =
            if answered.is_empty() { failed } else { answered }.into_iter().collect::<Result<Vec<_>, _>>()?;
        unmet(&lacks).map_or(Ok(()), |words| Err(Error::Input(words)))
    }

    /// A finding for each endpoint, and the head of the first that answers. On paper, only reading the market matters.
    pub(super) fn examine_endpoints(&self, is_live: bool) -> (Vec<Finding>, Option<BlockHeader>) {
        let (mut findings, mut all_lacks, mut latest) = (Vec::new(), Vec::new(), None);
        for (name, rpc) in self.rpc.each() {
            let start = rpc.clock().elapsed();
            let examined = rpc.head().and_then(|head| {
                let took = rpc.clock().elapsed().saturating_sub(start).as_millis();
                Ok((if is_live { self.lacks_of(&rpc, &head)? } else { Vec::new() }, head, took))
            });
            match examined {
                Ok((lacks, head, took)) => {
                    let words = format!("{name} is at block {}, and answered in {took} ms", head.number);
                    findings.push(Finding::new("rpc", Health::Sound, words));
                    let doubt = |Lack { need, cause, .. }: &Lack| {
                        Finding::new(
                            "rpc",
                            Health::Doubtful,
                            format!(
                                "{name} does not {need}: {}",
                                cause.trim_start_matches(&format!("{name}: "))
                            ),
                        )
                    };
                    findings.extend(lacks.iter().map(doubt));
                    all_lacks.push(lacks);
                    latest.get_or_insert(head);
                }
                Err(error) => findings.push(Finding::new("rpc", Health::Broken, error)),
            }
        }
        if latest.is_some() {
            // One endpoint is enough to run on.
            findings.iter_mut().for_each(|finding| finding.health = finding.health.min(Health::Doubtful));
        }
        findings.extend(unmet(&all_lacks).map(|words| Finding::new("rpc", Health::Broken, words)));
        (findings, latest)
    }

    fn lacks_of(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Vec<Lack>, ChainError> {
        let mut lacks = lacks(rpc.probe(&self.venue.book, head)?);
        let sending = rpc.refuses_broadcasts()?;
        lacks.extend(sending.map(|words| Lack {
            need: "take transactions",
            is_optional: false,
            cause: words.to_string(),
        }));
        Ok(lacks)
    }
}
