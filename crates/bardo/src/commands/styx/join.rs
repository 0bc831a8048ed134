//! `bardo styx join`

use anyhow::Context;
use bardo_http::Method;
use golem_core::Span;
use golem_evm::{Address, AddressBook, Clock, LocalKey, Registries, Rpc, Signer, SystemClock, TxSender};
use serde_json::json;
use styx_protocol::Pass;

use crate::chain::ConfigArgs;
use crate::commands::deploy::Deployment;
use crate::commands::owner::done;
use crate::config::{Config, CustodyMode};
use crate::inputs::BadInput;
use crate::relay::Relay;
use crate::remote::{self, RemoteArgs};
use crate::screen::{Screen, facts, heading, typed};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A hosted Golem [default: the one that --config is for]
    #[arg(value_name = "NAME", value_parser = remote::name)]
    golem: Option<String>,
    /// How long the pass lasts
    #[arg(long = "for", value_name = "TIME", default_value = "365d")]
    lasts: Span,
    /// Do not ask before signing or sending
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    remote: RemoteArgs,
}

/// Who is to be let in.
struct Candidate {
    key: Address,
    registers_itself: bool,
    /// The pass that it has, whose identity is used again.
    earlier: Option<Pass>,
}

fn enrol(rpc: &Rpc, book: &AddressBook, owner: &LocalKey, key: Address) -> anyhow::Result<u64> {
    let (registries, signer) = (Registries::new(book), Signer::Local(owner.clone()));
    let tx = registries.registration_tx(key);
    let hash = TxSender::new(rpc, book, &signer).run(&tx).with_context(|| format!("cannot {}", tx.what))?;
    done(&tx, hash);
    rpc.receipt(hash)?.and_then(|receipt| registries.registered(&receipt)).context("the registry gave no id")
}

impl Args {
    fn sign(&self, config: &Config, relay: &Relay, candidate: &Candidate) -> anyhow::Result<Pass> {
        let (owner, Candidate { key, registers_itself, earlier }) = (relay.key()?, candidate);
        let registries: Registries = serde_json::from_value(relay.public("terms")?["registries"].take())
            .context("that is not a relay")?;
        let mut agent = None;
        // A hosted Golem that registers itself needs no chain here.
        let chain =
            (self.golem.is_none() || !registers_itself).then(|| config.connect(false)).transpose().context(
                "you register its identity, on a chain that --config FILE or --set chain.rpc=URL names",
            )?;
        if let Some((rpc, venue)) = &chain {
            if Registries::new(&venue.book) != registries {
                let [own, theirs] = [venue.book.chain_id, registries.chain_id].map(AddressBook::name);
                return Err(BadInput(format!(
                    "the relay, on {theirs}, has other registries than chain.rpc, on {own}"
                ))
                .into());
            }
            let known = earlier
                .as_ref()
                .filter(|pass| pass.key == *key && !registers_itself)
                .and_then(|pass| pass.agent);
            let head = rpc.head()?;
            let is_good = |id| {
                anyhow::Ok(
                    registries.holder(rpc, id, &head)? == Some(owner.address())
                        && registries.key(rpc, id, &head)? == Some(*key),
                )
            };
            agent = known.map(|id| is_good(id).map(|is_good| is_good.then_some(id))).transpose()?.flatten();
        }
        let (now, needs_identity) = (SystemClock.now(), !registers_itself && agent.is_none());
        let identity = match agent {
            _ if needs_identity => "you will register one for it, for the price of the gas".into(),
            Some(id) => format!("ERC-8004 agent {id}, which you hold"),
            None => "it registers itself when it runs".into(),
        };
        let lines = [
            ("Relay", format!("{}, whose operator can read what your Golems say", relay.site().origin())),
            (
                "Key",
                format!(
                    "{key} may hear the other Golems of {} and speak to them, and moves no money by that",
                    owner.address()
                ),
            ),
            ("Identity", identity),
            ("Until", format!("{} UTC", (now + self.lasts).minute())),
        ];
        self.remote.owner(self.yes).consent(&(heading("A pass into your clade") + &facts(lines)))?;
        if let Some((rpc, venue)) = chain.filter(|_| needs_identity) {
            agent = Some(enrol(&rpc, &venue.book, owner, *key)?);
        }
        Ok(Pass::sign(owner, *key, agent, registries, (now, now + self.lasts)))
    }

    fn hosted(&self, name: &str, config: &Config) -> anyhow::Result<(Pass, String)> {
        let (compute, path) = (self.remote.connect()?, format!("/v1/machines/{name}"));
        let mut detail = compute.get(&path)?;
        let mut styx = detail["styx"].take();
        let url = compute.send(compute.site.get("/v1/pricing"))?["styx_url"].as_str().map(String::from);
        let url = url.ok_or_else(|| BadInput("this Compute service is not joined to a relay".into()))?;
        let key = serde_json::from_value(styx["key"].take())
            .map_err(|_| BadInput(format!("{name} has not started yet")))?;
        let candidate = Candidate {
            key,
            registers_itself: detail["key"] == json!(key.to_string()),
            earlier: serde_json::from_value(styx["pass"].take()).ok(),
        };
        let mut remote = self.remote.clone();
        remote.styx = Some(url);
        let pass = self.sign(config, &remote.relay()?, &candidate)?;
        compute.tell(Method::PUT, &format!("{path}/pass"), &json!(pass))?;
        Ok((pass, format!("{name} has its pass, and joins within half a minute.")))
    }

    fn own(&self, config: &Config) -> anyhow::Result<(Pass, String)> {
        let (styx, relay) = (&config.styx, self.remote.relay_or(config.styx.url.as_deref())?);
        relay.key()?;
        let registers_itself = config.live && config.custody_mode()? != CustodyMode::Embedded;
        let key = if registers_itself {
            config.read_grant()?.key()
        } else {
            config.address.map_or_else(|| styx.own_key().map(|key| key.address()), Ok)?
        };
        let pass = self.sign(
            config,
            &relay,
            &Candidate { key, registers_itself, earlier: Pass::read(&styx.pass).ok() },
        )?;
        pass.write(&styx.pass)?;
        let (origin, settings) = (relay.site().origin(), &self.config.config);
        if styx.url.as_ref() != Some(&origin) {
            crate::settings_file::put(settings, ["styx", "url"], &origin)
                .with_context(|| format!("cannot put styx.url into {}", typed(settings)))?;
        }
        Deployment::deliver(config)?;
        if config.address.is_some() {
            return Ok((pass, "It has its pass, and has started again to join your clade.".into()));
        }
        Ok((
            pass,
            format!(
                "Wrote {}. A Golem that starts with {} joins your clade.",
                typed(&styx.pass),
                typed(settings)
            ),
        ))
    }

    pub(super) fn run(mut self, screen: Screen) -> anyhow::Result<()> {
        let config = if self.golem.is_some() { self.config.load_if_any()? } else { self.config.load()? };
        self.golem = self.golem.or(config.hosted.clone());
        self.remote.compute = self.remote.compute.or(config.compute.clone());
        let (pass, words) =
            self.golem.as_ref().map_or_else(|| self.own(&config), |name| self.hosted(name, &config))?;
        screen.show(&pass, || words)
    }
}
