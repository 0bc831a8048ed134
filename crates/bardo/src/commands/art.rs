//! `bardo gallery` and `bardo mint`

use std::io::Write;
use std::path::PathBuf;

use golem_core::format::count;
use golem_creature::{Artwork, gallery_page};
use golem_evm::{Address, Masks, Signer, parse_address};
use serde_json::{Value, json};

use super::steer::Target;
use crate::chain::ConfigArgs;
use crate::inputs::BadInput;
use crate::links::whole_scene;
use crate::remote::RemoteArgs;
use crate::screen::{Screen, facts, heading, typed};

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
        let read = |path: &PathBuf| whole_scene(Target { path: path.clone(), remote: self.remote.clone() });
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
            format!("Drew {dreams} and {}. Open {}", count(masks, "death mask"), typed(&page))
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct Mint {
    #[command(flatten)]
    target: Target,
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
        let asker = self.target.remote.owner(self.yes);
        let signer = if self.owner.is_some() { None } else { asker.key()?.map(Signer::Local) };
        let minter = self.owner.or(signer.as_ref().map(Signer::address));
        let minter = minter.ok_or_else(|| BadInput("give --owner-key FILE, or --owner ADDRESS".into()))?;
        let ((name, scene), masks) = (whole_scene(self.target)?, Masks::of(minter));
        let mut works = Artwork::gallery(&[(&name, &scene)]);
        works.retain(|work| work.is_mask && self.generation.is_none_or(|only| only == work.generation));
        if works.is_empty() {
            return Err(
                BadInput("there is no such mask; the last 12 of a line to die each have one".into()).into()
            );
        }
        // Nothing in this changes if the Golem's folder is moved, or its strategy edited.
        let life = |generation: u32| {
            let life = scene.lives.iter().find(|life| life.generation == generation)?;
            Some(format!("{} {generation} {} {}", scene.market, life.born.unix(), life.lived.seconds()))
        };
        let lives = works.iter().rev().filter_map(|work| Some((work, life(work.generation)?)));
        let (rpc, venue) = self.config.load()?.connect(false)?;
        let mut txs = Vec::from_iter(Masks::deployment(&rpc)?);
        for (work, own) in lives.clone() {
            let previous = work.generation.checked_sub(1).and_then(life);
            let minting = || masks.minting(&own, previous.as_deref(), work.generation, &work.svg);
            txs.extend(masks.token(&rpc, &own)?.is_none().then(minting));
        }
        let preface = "A mask shows the market, how long the Golem lived and how its equity moved. It is public for good.\n\n";
        let Some(sent) =
            asker.carry_out(screen, (&rpc, &venue.book, minter), signer.as_ref(), preface, &txs)?
        else {
            return Ok(());
        };
        let token = |(work, own): (&Artwork, String)| {
            Ok(json!({ "generation": work.generation, "token": masks.token(&rpc, &own)? }))
        };
        let tokens = lives.map(token).collect::<anyhow::Result<Vec<Value>>>()?;
        screen.show(
            &json!({ "contract": Masks::address(), "masks": tokens, "sent": sent, "to_send": [] }),
            || {
                let line = |mask: &Value| {
                    (format!("Generation {}", mask["generation"]), format!("token {}", mask["token"]))
                };
                heading(format_args!("Your masks at {}", Masks::address())) + &facts(tokens.iter().map(line))
            },
        )
    }
}
