//! `bardo grant`

use std::path::PathBuf;

use bardo_console::screen::{Screen, facts, heading, render_section};
use bardo_deploy::{deliver_credentials, grant_and_deliver};
use bardo_owner::{GrantContext, GrantProgress, GrantSummary, WalletStep};
use bardo_user::{ProposalPart, shell_path};
use golem_evm::{Address, parse_address};
use golem_market_data::read_limited;
use serde_json::json;

use crate::args::{GrantTermsArgs, OwnedGolemArgs, OwnerArgs};
use crate::error::BadInput;
use crate::output::render_unsent;

const MAX_ANSWER_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("signing").args(["browser", "owner_key", "owner_address", "answer"]))]
pub(crate) struct Args {
    #[command(flatten)]
    golem: OwnedGolemArgs,
    #[command(flatten)]
    owner: OwnerArgs,
    /// Print what this account's own wallet must send or sign
    #[arg(long = "owner", value_name = "ADDRESS", value_parser = parse_address)]
    owner_address: Option<Address>,
    /// Finish the grant with the wallet's answer to that request
    #[arg(long, value_name = "FILE")]
    answer: Option<PathBuf>,
    #[command(flatten)]
    terms: GrantTermsArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let terms = self.terms.terms();
        let open = |owner_key| {
            let (setup, overrides) = self.golem.load_all(self.owner.user())?;
            anyhow::Ok((GrantContext::open(setup, owner_key)?, overrides))
        };
        if let Some(answer) = &self.answer {
            let (context, overrides) = open(None)?;
            let step = context.accept_signature(
                &terms,
                &golem_core::text::decode(&read_limited(answer, MAX_ANSWER_BYTES)?),
                &overrides,
            )?;
            let next = format!("It is in {}.", shell_path(step.summary.path.as_ref()));
            show_wallet_step(screen, &step, "Your wallet signed this grant", &next)
        } else if let Some(owner) = self.owner_address {
            let (context, overrides) = open(None)?;
            if context.has_account(&terms)? {
                let progress = context.advance(&terms, owner, &overrides)?;
                if progress.is_written {
                    deliver_credentials(&context.setup)?;
                }
                return self.show_progress(screen, &progress);
            }
            let step = context.request_signature(&terms, owner, &overrides)?;
            let next = format!(
                "Give {} to your wallet's {}, save its answer, and run `{} --answer FILE`.",
                shell_path(&context.request_file()),
                step.signing_method(),
                self.golem.command("grant")
            );
            show_wallet_step(screen, &step, "Your wallet will be asked for this grant", &next)
        } else {
            let help = "add --browser for your browser's wallet, or --owner ADDRESS to print what it must send; or give --owner-key FILE or set BARDO_OWNER_KEY";
            let key = self.owner.signer()?.ok_or_else(|| BadInput(help.into()))?;
            let (context, overrides) = open(Some(&key))?;
            let issued = grant_and_deliver(&context, &terms, &key, &overrides)?;
            screen.show(&issued, || self.granted(&issued.summary))
        }
    }

    fn granted(&self, summary: &GrantSummary) -> String {
        let path = shell_path(summary.path.as_ref());
        let (end, revoke) = (summary.expires_at.minute(), self.golem.command("revoke"));
        format!("Granted, in {path}, until {end} UTC. `{revoke}` ends it at any time.")
    }

    fn show_progress(&self, screen: Screen, progress: &GrantProgress) -> anyhow::Result<()> {
        let GrantProgress { summary, to_send, is_written } = progress;
        let mut document = json!(summary);
        (document["transactions"], document["to_send"]) =
            (to_send.calls_json().into(), to_send.to_json().into());
        document["written"] = json!(is_written);
        screen.show(&document, || {
            if to_send.transactions.is_empty() {
                return self.granted(summary);
            }
            let preface = match is_written {
                true => format!("The new grant is in {}.\n\n", shell_path(summary.path.as_ref())),
                false => heading("You will give this grant") + &facts(summary.terms.clone()) + "\n",
            };
            let next =
                "Send that from your wallet, in order. Once it has been mined, run this command again.";
            format!("{preface}{}\n{next}", render_unsent(to_send))
        })
    }
}

fn show_wallet_step(screen: Screen, step: &WalletStep, title: &str, next: &str) -> anyhow::Result<()> {
    let mut document = json!(step.summary);
    document["to_send"] = step.to_send.to_json().into();
    screen.show(&document, || {
        let mut text = heading(title) + &facts(step.summary.terms.clone()) + "\n";
        if !step.to_send.transactions.is_empty() {
            let title =
                format!("Send these from your wallet; they are in {}", shell_path(&step.transactions_file));
            let descriptions = step.to_send.transactions.iter().map(|transaction| transaction.what.clone());
            text += &(render_section(&ProposalPart::numbered(title, descriptions)) + "\n");
        }
        text + next
    })
}
