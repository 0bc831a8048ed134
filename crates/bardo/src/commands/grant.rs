//! `bardo grant`

use std::path::PathBuf;

use golem_chain::{
    Account, Address, Bounds, Errand, Grant, LocalKey, Offer, Purse, Rpc, Signer, Venue, write_private,
};
use golem_core::{Amount, Span};
use golem_defi::Override;
use golem_runtime::StrategyFile;
use serde_json::{Value, json};

use super::owner::{self, OwnerArgs};
use super::revoke::{dollars, ethers};
use crate::chain::ConfigArgs;
use crate::config::{self, Config, CustodyMode};
use crate::inputs::BadInput;
use crate::screen::{self, Screen, facts, heading, typed};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("signing").required(true).args(["owner_key", "owner_address", "answer"]))]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    owner: OwnerArgs,
    /// Write a request for this account's own wallet to sign
    #[arg(long = "owner", value_name = "ADDRESS", value_parser = config::address)]
    owner_address: Option<Address>,
    /// Finish the grant with the wallet's answer to that request
    #[arg(long, value_name = "FILE")]
    answer: Option<PathBuf>,
    /// The USDC that the Golem may trade with [default: the strategy's capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    capital: Option<Amount>,
    /// How long the grant lasts
    #[arg(long = "for", value_name = "TIME", default_value = "30d")]
    length: Span,
    /// The ether to bring the key up to now, for gas
    #[arg(long, value_name = "ETH", default_value = "0.002", value_parser = ethers)]
    gas: Amount,
    /// Move the capital to the key's wallet, for a wallet that signs only stock ERC-7715 permissions
    #[arg(long)]
    float: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "PolicyCage's limits")]
struct Limits {
    /// The most that purchases may spend in a day [default: 5 times the capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    turnover: Option<Amount>,
    /// The loss to bad prices and fees in a day at which purchases stop [default: 1% of the capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    loss: Option<Amount>,
    /// How far from the oracle a purchase may be, fee included [default: 100]
    #[arg(long, value_name = "BPS", value_parser = clap::value_parser!(u32).range(1..=2_000))]
    band_bps: Option<u32>,
    /// The same for a sale [default: 300]
    #[arg(long, value_name = "BPS", value_parser = clap::value_parser!(u32).range(1..=2_000))]
    exit_band_bps: Option<u32>,
    /// What purchases may spend in a day before each must be announced [default: twice the capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    unannounced: Option<Amount>,
    /// How long an announced purchase waits [default: 10m]
    #[arg(long, value_name = "TIME")]
    notice: Option<Span>,
    /// The ether that the key may draw for gas in a day [default: 0.001]
    #[arg(long, value_name = "ETH", value_parser = ethers)]
    daily_gas: Option<Amount>,
}

impl Limits {
    fn over(&self, mut bounds: Bounds) -> Bounds {
        bounds.turnover = self.turnover.unwrap_or(bounds.turnover);
        bounds.loss = self.loss.unwrap_or(bounds.loss);
        bounds.band = self.band_bps.unwrap_or(bounds.band);
        bounds.exit_band = self.exit_band_bps.unwrap_or(bounds.exit_band);
        bounds.unannounced = self.unannounced.unwrap_or(bounds.unannounced);
        bounds.notice = self.notice.unwrap_or(bounds.notice);
        bounds.gas = self.daily_gas.map_or(bounds.gas, |gas| gas.units().unsigned_abs());
        bounds
    }
}

/// The chain and the files that a grant is made against.
struct Table {
    config: Config,
    rpc: Rpc,
    venue: Venue,
    /// The grant that this one replaces.
    earlier: Option<Account>,
}

impl Table {
    fn beside_grant(&self, ending: &str) -> PathBuf {
        self.config.grant.with_extension(ending)
    }

    /// The address of the Golem's key, which is made here if there is none.
    fn key(&self, owner: Address) -> anyhow::Result<Address> {
        let (config, path) = (&self.config, &self.config.key);
        if !path.exists() {
            match config.custody_mode()? {
                CustodyMode::Delegation => LocalKey::random().write(path, None)?,
                CustodyMode::LocalKey => LocalKey::random().write(path, Some(&config.new_passphrase()?))?,
                CustodyMode::Embedded => {
                    let recovery = path.with_extension("recovery");
                    config.privy()?.create_wallet(&self.venue.book, owner, path, &recovery)?;
                    screen::warn(format_args!(
                        "{} overrides the wallet's policy, and the Golem never needs it: move it off this machine",
                        typed(&recovery)
                    ));
                }
            }
            screen::note(format_args!("made a key for the Golem in {}", typed(path)));
        }
        let complaint = match config.signer()? {
            signer if signer.address() == owner => {
                "the Golem's key is the owner's own, which no grant can limit"
            }
            Signer::Privy(remote) if !remote.1.can_repay(owner, self.venue.book.chain_id) => {
                "the Golem's wallet was made for another owner or chain, and could not send its float back; set custody.key to a new file"
            }
            signer => return Ok(signer.address()),
        };
        Err(BadInput(complaint.into()).into())
    }

    /// What must be sent before the grant's file is written, and what after.
    fn errands(&self, account: &Account, gas: Amount) -> anyhow::Result<[Vec<Errand>; 2]> {
        let superseding =
            self.earlier.as_ref().map(|earlier| account.superseding(earlier, &self.rpc)).transpose()?;
        Ok([account.preparations(&self.rpc, gas.units().unsigned_abs())?, superseding.unwrap_or_default()])
    }

    /// The file is the only record of an earlier grant, so it is not replaced by one that cannot end it.
    fn check_renews(&self, grant: &Grant) -> anyhow::Result<()> {
        let Some(earlier) = self.earlier.as_ref().filter(|earlier| {
            let kind = |grant: &Grant| (grant.owner(), grant.key(), grant.purse());
            kind(earlier.grant()) != kind(grant)
        }) else {
            return Ok(());
        };
        let path = self.config.grant.display();
        Err(BadInput(format!(
            "{path} holds a grant of another kind or between other accounts, from {} to {}; revoke it first, or set custody.grant to another file",
            earlier.grant().owner(),
            earlier.grant().key()
        ))
        .into())
    }
}

/// A grant for the JSON, and in words.
fn describe(account: &Account, table: &Table) -> anyhow::Result<(Value, String)> {
    let (grant, (at_risk, terms)) = (account.grant(), account.exposure(&table.rpc)?);
    let document = json!({
        "path": table.config.grant.to_string_lossy(),
        "owner": grant.owner(),
        "key": grant.key(),
        "purse": grant.purse(),
        "expires_at": grant.expiry(),
        "most_at_risk": at_risk,
        "terms": Value::from_iter(terms.clone()),
    });
    Ok((document, facts(terms)))
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (config, overrides) = self.config.load_all()?;
        config.custody_mode()?;
        let (rpc, venue) = config.connect(false)?;
        let earlier = config.grant.exists().then(|| config.read_grant()).transpose()?;
        let earlier =
            earlier.filter(|grant| !grant.is_marked_revoked() && grant.expiry() > rpc.clock().now());
        let earlier = earlier
            .map(|grant| Account::new(venue.clone(), grant))
            .transpose()
            .map_err(|error| BadInput(format!("{}: {error}; revoke it first", config.grant.display())))?;
        let table = Table { config, rpc, venue, earlier };
        match (&self.answer, self.owner.key()?, self.owner_address) {
            (Some(answer), ..) => self.finish(
                screen,
                &table,
                &String::from(golem_core::text::decode(&golem_market_data::read_limited(answer, 1 << 20)?)),
            ),
            (_, Some(key), _) => {
                self.sign(screen, &table, self.offer(&table, key.address(), overrides)?, key)
            }
            (.., owner) => self.request(
                screen,
                &table,
                &self.offer(&table, owner.expect("one of the three is required"), overrides)?,
            ),
        }
    }

    fn offer(&self, table: &Table, owner: Address, overrides: Vec<Override>) -> anyhow::Result<Offer> {
        let purse = match table.config.custody_mode()? {
            CustodyMode::Embedded => Purse::Permit,
            _ if self.float || table.earlier.as_ref().is_some_and(Account::is_float) => Purse::Float,
            _ => Purse::Cage,
        };
        if purse != Purse::Cage && self.limits != Limits::default() {
            return Err(BadInput(
                "a float has no PolicyCage, so those limits would not hold; leave them out".into(),
            )
            .into());
        }
        let capital = match self.capital {
            Some(capital) => capital,
            None if table.config.strategy().exists() => {
                let strategy = StrategyFile::new(table.config.strategy(), overrides).load()?;
                table.venue.clone().for_market(strategy.market())?;
                strategy.capital()
            }
            None => {
                return Err(BadInput(format!(
                    "there is no {} to take the capital from; give --capital",
                    table.config.strategy().display()
                ))
                .into());
            }
        };
        if !(0.000_001..=1e12).contains(&capital.to_f64()) || self.length > Span::YEAR {
            return Err(BadInput(
                "a grant needs some capital, up to a trillion USDC, and lasts at most 365d".into(),
            )
            .into());
        }
        let offer = Offer::new(
            &table.rpc,
            &table.venue,
            purse,
            (owner, table.key(owner)?),
            self.limits.over(Bounds::new(capital)),
            self.length,
        )?;
        table.check_renews(offer.draft()).map(|()| offer)
    }

    fn sign(&self, screen: Screen, table: &Table, offer: Offer, key: LocalKey) -> anyhow::Result<()> {
        let account = Account::new(table.venue.clone(), offer.draft().clone())?;
        let [before, after] = table.errands(&account, self.gas)?;
        let all = [before.clone(), after.clone()].concat();
        let sending = if all.is_empty() {
            String::new()
        } else {
            format!("\n{}{}", heading("You will also"), owner::list(&all))
        };
        let (mut document, words) = describe(&account, table)?;
        self.owner.consent(&format!("{}{words}{sending}", heading("You will sign this grant")))?;
        let (grant, signer) = (offer.sign(&key), Signer::Local(key));
        let mut sent = owner::send(&table.rpc, &account, &signer, &before)?;
        // A running Golem must find the new grant before the old one ends.
        grant.write(&table.config.grant)?;
        sent.extend(owner::send(&table.rpc, &account, &signer, &after)?);
        document["sent"] = sent.into();
        screen.show(&document, || {
            format!("Granted, in {}. `bardo revoke` ends it at any time.", typed(&table.config.grant))
        })
    }

    fn request(&self, screen: Screen, table: &Table, offer: &Offer) -> anyhow::Result<()> {
        let account = Account::new(table.venue.clone(), offer.draft().clone())?;
        let ([before, _], request) = (table.errands(&account, self.gas)?, table.beside_grant("request.json"));
        offer.draft().write(&table.beside_grant("draft.json"))?;
        write_private(&request, &format!("{:#}", offer.request()), true)?;
        let method = if offer.draft().purse() == Purse::Float {
            "wallet_requestExecutionPermissions"
        } else {
            "eth_signTypedData_v4"
        };
        let next = format!(
            "Give {} to your wallet's {method}, save its answer, and run `bardo grant --answer FILE`.",
            typed(&request)
        );
        leave_to_wallet(screen, table, &account, &before, "Your wallet will be asked for this grant", &next)
    }

    fn finish(&self, screen: Screen, table: &Table, answer: &str) -> anyhow::Result<()> {
        let draft = table.beside_grant("draft.json");
        if !draft.exists() {
            return Err(BadInput(
                "there is no request to answer; make one with `bardo grant --owner ADDRESS`".into(),
            )
            .into());
        }
        let grant = Offer::resume(&table.venue, Grant::read(&draft)?)?.accept(answer, &table.rpc)?;
        let account = Account::new(table.venue.clone(), grant.clone())?;
        let errands = table.errands(&account, self.gas)?.concat();
        table.check_renews(&grant)?;
        grant.write(&table.config.grant)?;
        std::fs::remove_file(draft)?;
        leave_to_wallet(
            screen,
            table,
            &account,
            &errands,
            "Your wallet signed this grant",
            &format!("It is in {}.", typed(&table.config.grant)),
        )
    }
}

fn leave_to_wallet(
    screen: Screen,
    table: &Table,
    account: &Account,
    errands: &[Errand],
    title: &str,
    next: &str,
) -> anyhow::Result<()> {
    let (path, unsent) =
        (table.beside_grant("transactions.json"), Value::from(owner::unsent(account, errands)));
    write_private(&path, &format!("{unsent:#}"), true)?;
    let (mut document, words) = describe(account, table)?;
    document["to_send"] = unsent;
    screen.show(&document, || {
        let sending = format!(
            "{}{}\n",
            heading(format_args!("Send these from your wallet; they are in {}", typed(&path))),
            owner::list(errands)
        );
        format!("{}{words}\n{}{next}", heading(title), if errands.is_empty() { "" } else { &sending })
    })
}
