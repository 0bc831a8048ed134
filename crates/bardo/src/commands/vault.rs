//! `bardo vault`

use golem_core::format::{money, setting};
use golem_core::{Amount, Span, Untrusted};
use golem_custody::{Account, Charter, Vault, VaultState};
use golem_evm::{Address, Call, PlannedTx, Rpc, Signer, ether, parse_address};
use golem_venues::Venue;
use serde_json::{Value, json};

use super::grant::Table;
use super::owner::OwnerArgs;
use super::revoke::{dollars, ethers};
use crate::chain::ConfigArgs;
use crate::config::CustodyMode;
use crate::inputs::BadInput;
use crate::screen::{Screen, facts, heading, table, typed};

const LISTED: u64 = 100;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a vault, with you as its curator; its terms can never be changed
    Create {
        /// Up to 64 bytes
        name: String,
        /// It takes no deposit past this
        #[arg(long, value_name = "USDC", default_value = "100000", value_parser = dollars)]
        cap: Amount,
        /// Your share of its assets in a year
        #[arg(long, value_name = "BPS", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=500))]
        management_fee_bps: u16,
        /// Your share of gains above its highest share price
        #[arg(long, value_name = "BPS", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=3_000))]
        performance_fee_bps: u16,
        #[command(flatten)]
        by: Sender,
    },
    /// Let the Golem of a golem.toml manage a vault, and write its grant
    Appoint {
        #[command(flatten)]
        at: Target,
        /// How long the appointment lasts
        #[arg(long = "for", value_name = "TIME", default_value = "30d")]
        length: Span,
        /// The ether to bring its key up to, for gas; a vault pays for none
        #[arg(long, value_name = "ETH", default_value = "0.005", value_parser = ethers)]
        gas: Amount,
    },
    /// End the manager's appointment
    Dismiss(Target),
    /// Put USDC in
    Deposit {
        #[command(flatten)]
        at: Target,
        #[arg(value_name = "USDC", value_parser = dollars)]
        amount: Amount,
    },
    /// Take your money out, whether or not it has a manager
    Withdraw {
        #[command(flatten)]
        at: Target,
        /// How much [default: all]
        #[arg(value_name = "USDC", value_parser = dollars)]
        amount: Option<Amount>,
        /// Take your share of its USDC and WETH, which always works
        #[arg(long)]
        in_kind: bool,
    },
    /// Show how a vault stands, or list the first hundred
    Status {
        #[arg(value_parser = parse_address)]
        vault: Option<Address>,
        /// Show this account's part too
        #[arg(long, value_name = "ADDRESS", value_parser = parse_address, requires = "vault")]
        owner: Option<Address>,
        #[command(flatten)]
        config: ConfigArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct Sender {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    owner: OwnerArgs,
    /// Your account, to be given what to send from your own wallet
    #[arg(long = "owner", value_name = "ADDRESS", value_parser = parse_address, conflicts_with = "owner_key")]
    address: Option<Address>,
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The vault's address
    #[arg(value_parser = parse_address)]
    vault: Address,
    #[command(flatten)]
    by: Sender,
}

/// A chain, and who is acting on it.
struct Session<'a> {
    rpc: Rpc,
    venue: Venue,
    from: Address,
    signer: Option<Signer>,
    asker: &'a OwnerArgs,
    screen: Screen,
}

impl Sender {
    fn open(&self, screen: Screen) -> anyhow::Result<Session<'_>> {
        let signer =
            if self.address.is_some() { None } else { self.owner.or_usual().key()?.map(Signer::Local) };
        let from = signer.as_ref().map(Signer::address).or(self.address);
        let from = from.ok_or_else(|| {
            BadInput("give --owner-key FILE, or --owner ADDRESS to use your own wallet".into())
        })?;
        let (rpc, venue) = self.config.load_despite_slips()?.connect(false)?;
        Ok(Session { rpc, venue, from, signer, asker: &self.owner, screen })
    }
}

impl Target {
    fn open(&self, screen: Screen) -> anyhow::Result<(Session<'_>, Vault)> {
        let session = self.by.open(screen)?;
        let vault = Vault::at(&session.rpc, &session.venue, self.vault)?;
        Ok((session, vault))
    }

    fn open_as_curator(&self, screen: Screen) -> anyhow::Result<(Session<'_>, Vault)> {
        let (session, vault) = self.open(screen)?;
        match vault.standing()?.curator {
            curator if curator == session.from => Ok((session, vault)),
            curator => Err(BadInput(format!("only the vault's curator, {curator}, can do that")).into()),
        }
    }
}

impl Session<'_> {
    /// Sends the transactions, and shows the document and words that `then` makes of what was sent.
    fn carry_out(
        &self,
        preface: &str,
        txs: &[PlannedTx],
        then: impl FnOnce(&[Value]) -> anyhow::Result<(Value, String)>,
    ) -> anyhow::Result<()> {
        let sending = (&self.rpc, &self.venue.book, self.from);
        let Some(sent) = self.asker.carry_out(self.screen, sending, self.signer.as_ref(), preface, txs)?
        else {
            return Ok(());
        };
        let (mut document, words) = then(&sent)?;
        (document["sent"], document["to_send"]) = (sent.into(), json!([]));
        self.screen.show(&document, || words)
    }
}

fn terms(charter: &Charter) -> [(&'static str, String); 2] {
    let [yearly, gains] = [charter.management_fee_bps, charter.performance_fee_bps]
        .map(|points| setting(f64::from(points) / 1e4));
    [
        ("Fees", format!("{yearly} a year, and {gains} of gains above its highest share price")),
        ("Cap", money(charter.cap)),
    ]
}

/// A vault, and an account's part in it, for the JSON and in words.
fn describe(vault: &Vault, owner: Option<Address>) -> anyhow::Result<(Value, String)> {
    let (standing, stake) = (vault.standing()?, owner.map(|owner| vault.stake(owner)).transpose()?);
    let manager = match standing.manager {
        Some((key, until)) if standing.managed => format!("{key}, until {} UTC", until.minute()),
        Some((key, _)) => format!(
            "{key}, whose Golem has not started, has died or is out of time; it takes no deposits and no fees"
        ),
        None => "none; it takes no deposits and no fees".into(),
    };
    let lines = [
        ("Address", standing.address.to_string()),
        (
            "Assets",
            format!("{}: {} and {}", money(standing.assets), money(standing.cash), money(standing.held)),
        ),
        ("Share price", format!("{} USDC", standing.share_price)),
        ("Curator", standing.curator.to_string()),
        ("Manager", manager),
    ];
    let own = stake.map(|stake| {
        (
            "Yours",
            format!("{}, of which {} can be taken in cash now", money(stake.worth), money(stake.in_cash)),
        )
    });
    let words = heading(&standing.charter.name)
        + &facts(lines.into_iter().chain(terms(&standing.charter)).chain(own));
    Ok((json!({ "vault": standing, "stake": stake }), words))
}

fn list(rpc: &Rpc, venue: &Venue, screen: Screen) -> anyhow::Result<()> {
    let vaults: Vec<VaultState> =
        Vault::list(rpc, venue, 0, LISTED)?.iter().map(Vault::standing).collect::<Result<_, _>>()?;
    let row = |vault: &VaultState| {
        let name = Untrusted::cut(&vault.charter.name.to_string(), 24).to_string();
        vec![
            vault.address.to_string(),
            name,
            if vault.managed { "yes" } else { "no" }.into(),
            money(vault.assets),
        ]
    };
    screen.show(&json!({ "vaults": vaults }), || match vaults.is_empty() {
        true => "This chain has no vaults. `bardo vault create` makes one.".into(),
        false => table(3, &["Vault", "Name", "Managed", "Assets"], vaults.iter().map(row)),
    })
}

fn create(session: &Session<'_>, charter: &Charter, config: &std::path::Path) -> anyhow::Result<()> {
    let Session { rpc, venue, .. } = session;
    let preface = format!("{}{}\n", heading(&charter.name), facts(terms(charter)));
    session.carry_out(&preface, &Vault::creation(rpc, &venue.book, charter)?, |sent| {
        let receipt = rpc.receipt(serde_json::from_value(sent[sent.len() - 1]["hash"].clone())?)?;
        let address = receipt.and_then(|receipt| Vault::made_by(&venue.book, &receipt));
        let address = address.ok_or_else(|| {
            anyhow::anyhow!(
                "the vault was made, and its receipt cannot be read; `bardo vault status` lists it"
            )
        })?;
        let (document, words) = describe(&Vault::at(rpc, venue, address)?, None)?;
        Ok((document, format!("{words}\nNext: bardo vault appoint {address} --config {}", typed(config))))
    })
}

fn appoint(at: &Target, length: Span, gas: Amount, screen: Screen) -> anyhow::Result<()> {
    let ((session, vault), config) = (at.open_as_curator(screen)?, at.by.config.load()?);
    if length > Span::YEAR || config.hosted.is_some() || config.custody_mode()? == CustodyMode::Embedded {
        return Err(BadInput(
            "a manager is a Golem that you run, with a key of its own, for at most 365d".into(),
        )
        .into());
    }
    let table = Table::lay(config, None)?;
    let (rpc, path, head) = (&table.rpc, &table.config.grant, table.rpc.head()?);
    if table.config.grant.exists() && table.config.read_grant()?.owner() != at.vault {
        return Err(BadInput(format!(
            "{} holds another grant; give the vault's Golem a golem.toml and a key of its own",
            path.display()
        ))
        .into());
    }
    let (key, wei) = (table.key(session.from)?, gas.units().unsigned_abs());
    let write = || -> anyhow::Result<(Value, String)> {
        Account::new(table.venue.clone(), vault.grant()?)?.grant().write(path)?;
        let (document, words) = describe(&vault, None)?;
        Ok((
            document,
            format!(
                "{words}\nIts grant is in {}. It takes deposits once `bardo run` has started the Golem.",
                typed(path)
            ),
        ))
    };
    // After the curator's own wallet has sent the appointment, running this again writes the grant.
    let is_appointed = vault
        .standing()?
        .manager
        .is_some_and(|(manager, until)| manager == key && until + Span::HOUR >= head.time + length);
    if session.signer.is_none() && is_appointed {
        return session.carry_out("", &[], |_| write());
    }
    let lacking = Some(wei.saturating_sub(rpc.balance(key, &head)?)).filter(|&lacking| lacking > wei / 2);
    let fuel = lacking.map(|wei| PlannedTx {
        what: format!("send the key {} for gas", money(ether(wei))),
        call: Some(Call::payment(key, wei)),
    });
    let txs = Vec::from_iter(fuel.into_iter().chain([vault.appointment(Some((key, head.time + length)))]));
    session.carry_out("", &txs, |_| write())
}

impl Command {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        match self {
            Self::Create { name, .. } if !(1..=64).contains(&name.trim().len()) => {
                Err(BadInput("a vault's name has 1 to 64 bytes".into()).into())
            }
            Self::Create { cap, .. } if !cap.is_positive() => {
                Err(BadInput("--cap must be above zero".into()).into())
            }
            Self::Create { name, cap, management_fee_bps, performance_fee_bps, by } => create(
                &by.open(screen)?,
                &Charter { name: Untrusted::new(name.trim()), cap, management_fee_bps, performance_fee_bps },
                &by.config.config,
            ),
            Self::Appoint { at, length, gas } => appoint(&at, length, gas, screen),
            Self::Dismiss(at) => {
                let (session, vault) = at.open_as_curator(screen)?;
                session.carry_out("", &[vault.appointment(None)], |_| describe(&vault, None))
            }
            Self::Deposit { at, amount } => {
                let (session, vault) = at.open(screen)?;
                let preface = describe(&vault, None)?.1
                    + "\nIt is unaudited, and its curator and manager can lose all of it by bad trades.\n\n";
                session.carry_out(&preface, &vault.deposit(session.from, amount)?, |_| {
                    describe(&vault, Some(session.from))
                })
            }
            Self::Withdraw { at, amount, in_kind } => {
                let (session, vault) = at.open(screen)?;
                session.carry_out("", &[vault.withdrawal(session.from, amount, in_kind)?], |_| {
                    describe(&vault, Some(session.from))
                })
            }
            Self::Status { vault, owner, config } => {
                let (rpc, venue) = config.load_if_any()?.connect(false)?;
                let Some(vault) = vault else { return list(&rpc, &venue, screen) };
                let (document, words) = describe(&Vault::at(&rpc, &venue, vault)?, owner)?;
                screen.show(&document, || words)
            }
        }
    }
}
