//! `bardo gallery` and `bardo mint`

use std::io::Write;
use std::path::PathBuf;

use bardo_console::screen::{Screen, facts, heading};
use bardo_owner::{MaskToMint, MintedLine, OwnerWallet, mint_masks};
use bardo_user::shell_path;
use golem_core::format::count;
use golem_creature::{Artwork, gallery_page};
use golem_evm::{Address, Masks, parse_address};
use serde_json::json;

use crate::args::{ConfigArgs, GolemArg, RemoteArgs};
use crate::assistant::workstation;
use crate::error::BadInput;
use crate::output::show_delivery;

#[derive(clap::Args)]
pub(crate) struct Gallery {
    /// Golems' folders, or hosted Golems' names. The dreams of each answer the images of the others.
    #[arg(value_name = "GOLEM", required = true)]
    golems: Vec<PathBuf>,
    /// Where to write index.html and the images
    #[arg(long, value_name = "DIR", default_value = "gallery")]
    out: PathBuf,
    /// Replace a gallery that is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    remote: RemoteArgs,
}

impl Gallery {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let read = |path: &PathBuf| Ok(self.remote.source_of(path)?.whole_scene(workstation(None)?)?);
        let scenes = self.golems.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
        let works = Artwork::gallery(&Vec::from_iter(scenes.iter().map(|(name, scene)| (&**name, scene))));
        anyhow::ensure!(!works.is_empty(), "there is nothing to draw until a Golem has dreamed or died");
        let page = self.out.join("index.html");
        super::write_new(&page, self.force, |file| file.write_all(gallery_page(&works).as_bytes()))?;
        for work in &works {
            let path = self.out.join(format!("{}.svg", work.id));
            super::write_new(&path, self.force, |file| file.write_all(work.svg.as_bytes()))?;
        }
        let masks = works.iter().filter(|work| work.is_mask).count() as u64;
        screen.show(&json!({ "page": page.to_string_lossy(), "images": works }), || {
            let dreams = count(works.len() as u64 - masks, "dream");
            format!("Drew {dreams} and {}. Open {}", count(masks, "death mask"), shell_path(&page))
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Mint {
    #[command(flatten)]
    golem: GolemArg,
    /// Mint only this generation's mask [default: each that is not minted yet]
    #[arg(long, value_name = "N", help_heading = None)]
    generation: Option<u32>,
    /// Print the transactions for this account's own wallet to send
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address, help_heading = None)]
    owner: Option<Address>,
    /// Do not ask before sending
    #[arg(long, short, help_heading = None)]
    yes: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Mint {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (name, scene) = self.golem.source()?.whole_scene(workstation(None)?)?;
        let mut works = Artwork::gallery(&[(&name, &scene)]);
        works.retain(|work| work.is_mask && self.generation.is_none_or(|only| only == work.generation));
        if works.is_empty() {
            return Err(
                BadInput("there is no such mask; the last 12 of a line to die each have one".into()).into()
            );
        }
        let images = Vec::from_iter(
            works.iter().rev().map(|work| MaskToMint { generation: work.generation, svg: &work.svg }),
        );
        let mut setup = self.config.load()?;
        let remote = &self.golem.remote;
        setup.user = remote.user(self.yes);
        let minter = match self.owner {
            Some(address) => OwnerWallet::external(address),
            None => {
                let missing = || BadInput("give --browser, --owner-key FILE, or --owner ADDRESS".into());
                let signer = remote.signer(!self.yes)?.ok_or_else(missing)?;
                OwnerWallet::connect(signer, setup.connect(false)?.1.book.chain_id, None)?
            }
        };
        show_delivery(screen, mint_masks(&setup, &minter, &scene, &images)?, |MintedLine { masks, sent }| {
            let lines = masks.iter().map(|mask| {
                (format!("Generation {}", mask.generation), format!("token {}", json!(mask.token)))
            });
            let text = heading(format_args!("Your masks at {}", Masks::address())) + &facts(lines);
            Ok((json!({ "contract": Masks::address(), "masks": masks, "sent": sent }), text))
        })
    }
}
