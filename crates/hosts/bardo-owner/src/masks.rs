//! Minting death masks as ERC-721 tokens.

use bardo_user::ProposalPart;
use golem_evm::Masks;
use golem_scene::Scene;
use golem_setup::GolemSetup;
use serde::Serialize;

use crate::error::OwnerError;
use crate::transactions::{Delivery, OwnerWallet, SentTransaction};

/// The mask of one dead Golem.
pub struct MaskToMint<'a> {
    /// Which of its line it was.
    pub generation: u32,
    /// The image.
    pub svg: &'a str,
}

/// A mask that is on chain.
#[derive(Serialize)]
pub struct MintedMask {
    /// Which of its line it was.
    pub generation: u32,
    /// The token's id.
    pub token: Option<u64>,
}

/// The masks of a line, all of which are on chain.
pub struct MintedLine {
    /// Each mask, whether it was minted now or earlier.
    pub masks: Vec<MintedMask>,
    /// The transactions that it took.
    pub sent: Vec<SentTransaction>,
}

/// Mints each mask of a line that is not minted yet. Give the oldest first, since each links to its predecessor's.
pub fn mint_masks(
    setup: &GolemSetup,
    minter: &OwnerWallet,
    line: &Scene,
    images: &[MaskToMint<'_>],
) -> Result<Delivery<MintedLine>, OwnerError> {
    // A life's id stays the same if the Golem's folder is moved, or its strategy is edited.
    let life_id = |generation: u32| {
        let life = line.lives.iter().find(|life| life.generation == generation)?;
        Some(format!("{} {generation} {} {}", line.market, life.born.unix(), life.lived.seconds()))
    };
    let lives = Vec::from_iter(images.iter().filter_map(|image| Some((image, life_id(image.generation)?))));
    let (rpc, venue) = setup.connect(false)?;
    let masks = Masks::of(minter.address);
    let mut transactions = Vec::from_iter(Masks::deployment(&rpc)?);
    for (image, id) in &lives {
        if masks.token(&rpc, id)?.is_none() {
            let predecessor = image.generation.checked_sub(1).and_then(life_id);
            transactions.push(masks.minting(id, predecessor.as_deref(), image.generation, image.svg));
        }
    }
    let caution =
        "A mask shows the market, how long the Golem lived and how its equity moved. It is public for good.";
    let sent = match minter.submit(
        &rpc,
        &venue.book,
        vec![ProposalPart::Text(caution.into())],
        transactions,
        &*setup.user,
    )? {
        Delivery::Sent(sent) => sent,
        Delivery::Unsent(unsent) => return Ok(Delivery::Unsent(unsent)),
    };
    let mut minted = Vec::new();
    for (image, id) in &lives {
        minted.push(MintedMask { generation: image.generation, token: masks.token(&rpc, id)? });
    }
    Ok(Delivery::Sent(MintedLine { masks: minted, sent }))
}
