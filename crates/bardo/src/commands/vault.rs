//! `bardo vault`

use bardo_console::screen::{Screen, facts, heading};
use bardo_owner::{Delivery, OwnerWallet, appoint_manager, create_vault, curated_vault, describe_charter};
use bardo_user::{ProposalPart, shell_path};
use golem_core::format::money;
use golem_core::{Amount, Span, Untrusted};
use golem_custody::{Charter, Vault, VaultState};
use golem_evm::{Address, PlannedTx, Rpc, parse_address};
use golem_settings::{parse_dollars, parse_ether};
use golem_setup::GolemSetup;
use golem_venues::Venue;
use serde_json::{Value, json};

use crate::args::{ConfigArgs, OwnerArgs};
use crate::error::BadInput;
use crate::output::{show_delivery, table_or};

const LISTED: u64 = 100;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a vault, with you as its curator; its terms can never be changed
    Create {
        /// Up to 64 bytes
        name: String,
        /// It takes no deposit past this
        #[arg(long, value_name = "USDC", default_value = "100000", value_parser = parse_dollars)]
        cap: Amount,
        /// Your share of its assets in a year
        #[arg(long, value_name = "BPS", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=500))]
        management_fee_bps: u16,
        /// Your share of gains above its highest share price
        #[arg(long, value_name = "BPS", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=3_000))]
        performance_fee_bps: u16,
        #[command(flatten)]
        by: SenderArgs,
    },
    /// Let the Golem of a golem.toml manage a vault, and write its grant
    Appoint {
        #[command(flatten)]
        at: VaultArgs,
        /// How long the appointment lasts
        #[arg(long = "for", value_name = "TIME", default_value = "30d")]
        length: Span,
        /// The ether to bring its key up to, for gas; a vault pays for none [default: 0.2% of its cap, from 0.005 to 0.1]
        #[arg(long, value_name = "ETH", value_parser = parse_ether)]
        gas: Option<Amount>,
    },
    /// End the manager's appointment
    Dismiss(VaultArgs),
    /// Put USDC in
    Deposit {
        #[command(flatten)]
        at: VaultArgs,
        #[arg(value_name = "USDC", value_parser = parse_dollars)]
        amount: Amount,
    },
    /// Take your money out, whether or not it has a manager
    Withdraw {
        #[command(flatten)]
        at: VaultArgs,
        /// How much [default: all]
        #[arg(value_name = "USDC", value_parser = parse_dollars)]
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
pub(crate) struct SenderArgs {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    owner: OwnerArgs,
    /// Your account, to be given what to send from your own wallet
    #[arg(long = "owner", value_name = "ADDRESS", value_parser = parse_address, conflicts_with_all = ["owner_key", "browser"])]
    address: Option<Address>,
}

#[derive(clap::Args)]
pub(crate) struct VaultArgs {
    /// The vault's address
    #[arg(value_parser = parse_address)]
    vault: Address,
    #[command(flatten)]
    by: SenderArgs,
}

/// A chain, and the wallet that acts on it.
struct Sending {
    setup: GolemSetup,
    rpc: Rpc,
    venue: Venue,
    wallet: OwnerWallet,
}

impl SenderArgs {
    fn connect(&self) -> anyhow::Result<Sending> {
        let missing = || {
            BadInput("give --browser, --owner-key FILE, or --owner ADDRESS to print the transactions".into())
        };
        let setup = GolemSetup { user: self.owner.user(), ..self.config.load_leniently()? };
        let (rpc, venue) = setup.connect(false)?;
        let wallet = match self.address {
            Some(address) => OwnerWallet::external(address),
            None => {
                OwnerWallet::connect(self.owner.signer()?.ok_or_else(missing)?, venue.book.chain_id, None)?
            }
        };
        Ok(Sending { setup, rpc, venue, wallet })
    }
}

impl Sending {
    fn submit(&self, preface: Vec<ProposalPart>, transactions: Vec<PlannedTx>) -> anyhow::Result<Delivery> {
        Ok(self.wallet.submit(&self.rpc, &self.venue.book, preface, transactions, &*self.setup.user)?)
    }
}

fn vault_facts(state: &VaultState) -> Vec<(&'static str, String)> {
    let manager = match state.manager {
        Some((key, until)) if state.managed => format!("{key}, until {} UTC", until.minute()),
        Some((key, _)) => format!(
            "{key}, whose Golem has not started, has died or is out of time; it takes no deposits and no fees"
        ),
        None => "none; it takes no deposits and no fees".into(),
    };
    let mut lines = vec![
        ("Address", state.address.to_string()),
        ("Assets", format!("{}: {} and {}", money(state.assets), money(state.cash), money(state.held))),
        ("Share price", format!("{} USDC", state.share_price)),
        ("Curator", state.curator.to_string()),
        ("Manager", manager),
    ];
    lines.extend(describe_charter(&state.charter));
    if !state.is_current {
        let words = "not this Bardo's, so these figures are its own word. It can only be left, by `bardo vault withdraw`.";
        lines.push(("Contracts", words.into()));
    }
    lines
}

/// A vault, and an account's shares in it, as JSON and as text.
fn describe(vault: &Vault, owner: Option<Address>) -> anyhow::Result<(Value, String)> {
    let state = vault.standing()?;
    let shares = owner.map(|owner| vault.stake(owner)).transpose()?;
    let mut lines = vault_facts(&state);
    if let Some(shares) = &shares {
        lines.push((
            "Yours",
            format!("{}, of which {} can be taken in cash now", money(shares.worth), money(shares.in_cash)),
        ));
    }
    Ok((json!({ "vault": state, "stake": shares }), heading(&state.charter.name) + &facts(lines)))
}

/// Shows the vault as it is once the transactions have been sent, and then `next`.
fn show_after(
    screen: Screen,
    delivery: Delivery,
    vault: &Vault,
    owner: Option<Address>,
    next: &str,
) -> anyhow::Result<()> {
    show_delivery(screen, delivery, |sent| {
        let (mut document, text) = describe(vault, owner)?;
        document["sent"] = json!(sent);
        Ok((document, format!("{text}\n{next}")))
    })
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
    let none = "This chain has no vaults. `bardo vault create` makes one.";
    screen.show(&json!({ "vaults": vaults }), || {
        table_or(3, &["Vault", "Name", "Managed", "Assets"], vaults.iter().map(row), none)
    })
}

fn create(by: &SenderArgs, charter: &Charter, screen: Screen) -> anyhow::Result<()> {
    let Sending { setup, rpc, venue, wallet } = by.connect()?;
    show_delivery(screen, create_vault(&rpc, &venue, &wallet, charter, &*setup.user)?, |(address, sent)| {
        let (mut document, text) = describe(&Vault::at(&rpc, &venue, address)?, None)?;
        document["sent"] = json!(sent);
        Ok((
            document,
            format!("{text}\nNext: bardo vault appoint {address} --config {}", shell_path(&by.config.config)),
        ))
    })
}

fn appoint(at: &VaultArgs, length: Span, gas: Option<Amount>, screen: Screen) -> anyhow::Result<()> {
    let Sending { rpc, venue, wallet, .. } = at.by.connect()?;
    let vault = curated_vault(&rpc, &venue, at.vault, &wallet)?;
    // A Golem is about to run with these settings, so here a wrong line is an error.
    let setup = GolemSetup { user: at.by.owner.user(), ..at.by.config.load()? };
    let grant = shell_path(&setup.settings.custody.grant);
    let next = format!("Its grant is in {grant}. It takes deposits once `bardo run` has started the Golem.");
    show_after(screen, appoint_manager(setup, &vault, &wallet, length, gas)?, &vault, None, &next)
}

fn deposit(at: &VaultArgs, amount: Amount, screen: Screen) -> anyhow::Result<()> {
    let sending = at.by.connect()?;
    let vault = Vault::at(&sending.rpc, &sending.venue, at.vault)?;
    let state = vault.standing()?;
    let caution = "It is unaudited, and its curator and manager can lose all of it by bad trades.";
    let preface = vec![
        ProposalPart::facts(&state.charter.name, vault_facts(&state)),
        ProposalPart::Text(caution.into()),
    ];
    let owner = sending.wallet.address;
    show_after(screen, sending.submit(preface, vault.deposit(owner, amount)?)?, &vault, Some(owner), "")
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
            Self::Create { name, cap, management_fee_bps, performance_fee_bps, by } => {
                let name = Untrusted::new(name.trim());
                create(&by, &Charter { name, cap, management_fee_bps, performance_fee_bps }, screen)
            }
            Self::Appoint { at, length, gas } => appoint(&at, length, gas, screen),
            Self::Dismiss(at) => {
                let sending = at.by.connect()?;
                let vault = curated_vault(&sending.rpc, &sending.venue, at.vault, &sending.wallet)?;
                show_after(
                    screen,
                    sending.submit(Vec::new(), vec![vault.appointment(None)])?,
                    &vault,
                    None,
                    "",
                )
            }
            Self::Deposit { at, amount } => deposit(&at, amount, screen),
            Self::Withdraw { at, amount, in_kind } => {
                let sending = at.by.connect()?;
                let vault = Vault::at(&sending.rpc, &sending.venue, at.vault)?;
                let owner = sending.wallet.address;
                let delivery = sending.submit(Vec::new(), vec![vault.withdrawal(owner, amount, in_kind)?])?;
                show_after(screen, delivery, &vault, Some(owner), "")
            }
            Self::Status { vault, owner, config } => {
                let (rpc, venue) = config.load_if_any()?.connect(false)?;
                let Some(vault) = vault else { return list(&rpc, &venue, screen) };
                let (document, text) = describe(&Vault::at(&rpc, &venue, vault)?, owner)?;
                screen.show(&document, || text)
            }
        }
    }
}
