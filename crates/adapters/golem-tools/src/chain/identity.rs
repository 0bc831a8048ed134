//! Tools for ERC-8004 identities. What an identity says of itself is anyone's text.

use alloy_sol_types::SolEvent;
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_context::Permission::Identity;
use golem_core::Untrusted;
use golem_evm::{Address, AddressBook, Anchor, U256};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::abi;
use super::connection::ChainTools;
use super::reader::{BlockReader, read};
use super::values::{AddressArg, EventPlace, Latest, Recent};
use crate::{Tool, ToolError, ToolErrorKind};

const LONGEST_LINE: usize = 20;

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "identity_lookup",
            Identity,
            "Who holds an ERC-8004 identity, and what it says of itself.",
            lookup,
        ),
        chain.tool(
            "identity_lineage",
            Identity,
            "The ancestors that a Golem's identity claims, and whether they name the same owner.",
            lineage,
        ),
        chain.tool("identity_recent", Identity, "The identities that were lately registered.", recent),
        chain.tool(
            "audit_anchors",
            Identity,
            "The hashes of its journal that a Golem's key has put on chain.",
            anchors,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Id {
    id: u64,
}

#[derive(Serialize, JsonSchema)]
struct Agent {
    holder: AddressArg,
    name: Option<String>,
    description: Option<String>,
    active: Option<bool>,
    /// Where its file is, if that is not on chain. It is not fetched.
    uri: Option<String>,
}

fn lookup(reader: &BlockReader<'_>, Id { id }: Id) -> Result<Agent, ToolError> {
    let (registry, id) = (reader.book.identity_registry, U256::from(id));
    let (holder, uri) =
        read!(reader, registry => abi::ownerOfCall { id }, registry => abi::tokenURICall { id });
    let (holder, uri) =
        (holder.map_err(|_| ToolErrorKind::NotFound.because(format!("there is no identity {id}")))?, uri?);
    let bytes =
        uri.strip_prefix("data:application/json;base64,").and_then(|text| BASE64_STANDARD.decode(text).ok());
    let (file, cut) = (
        bytes.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok()).unwrap_or_default(),
        |text: &str| Untrusted::cut(text, 200).to_string(),
    );
    Ok(Agent {
        holder: holder.into(),
        name: file["name"].as_str().map(cut),
        description: file["description"].as_str().map(cut),
        active: file["active"].as_bool(),
        uri: (file.is_null() && !uri.is_empty()).then(|| cut(&uri)),
    })
}

#[derive(Serialize, JsonSchema)]
struct Member {
    id: u64,
    holder: AddressArg,
    /// Whose tokens it says that it trades.
    owner: Option<AddressArg>,
}

#[derive(Serialize, JsonSchema)]
struct Lineage {
    /// Itself, and then up to 19 ancestors.
    line: Vec<Member>,
    one_owner: bool,
}

fn lineage(reader: &BlockReader<'_>, Id { id }: Id) -> Result<Lineage, ToolError> {
    let (registry, mut next, mut line) = (reader.book.identity_registry, Some(id), Vec::<Member>::new());
    while let Some(id) = next.filter(|_| line.len() < LONGEST_LINE) {
        let note = |key: &str| abi::getMetadataCall { id: U256::from(id), key: format!("bardo.{key}") };
        let (holder, owner, parent) = read!(reader, registry => abi::ownerOfCall { id: U256::from(id) }, registry => note("owner"), registry => note("parent"));
        let holder =
            holder.map_err(|_| ToolErrorKind::NotFound.because(format!("there is no identity {id}")))?.into();
        line.push(Member { id, holder, owner: Address::try_from(&owner?[..]).ok().map(AddressArg) });
        // A parent is older, so no line goes round.
        next = <[u8; 32]>::try_from(&parent?[..])
            .ok()
            .map(|word| U256::from_be_bytes(word).saturating_to())
            .filter(|parent| *parent < id);
    }
    Ok(Lineage { one_owner: line.iter().all(|member| member.owner == line[0].owner), line })
}

#[derive(Serialize, JsonSchema)]
struct Registration {
    #[serde(flatten)]
    place: EventPlace,
    id: u64,
    by: AddressArg,
}

fn recent(reader: &BlockReader<'_>, recent: Recent) -> Result<Latest<Registration>, ToolError> {
    let logs = reader.logs(
        json!({ "address": reader.book.identity_registry, "topics": [abi::Registered::SIGNATURE_HASH] }),
        &recent,
    )?;
    let events = logs
        .iter()
        .filter_map(|log| Some((log, abi::Registered::decode_raw_log(&log.topics, &log.data).ok()?)));
    Ok(events
        .map(|(log, event)| Registration {
            place: log.into(),
            id: event.id.saturating_to(),
            by: event.owner.into(),
        })
        .collect())
}

#[derive(Deserialize, JsonSchema)]
struct Key {
    key: AddressArg,
}

#[derive(Serialize, JsonSchema)]
struct Anchored {
    time: String,
    /// How many inputs of the journal it covers.
    length: u64,
    hash: String,
}

fn anchors(reader: &BlockReader<'_>, Key { key }: Key) -> Result<Latest<Anchored>, ToolError> {
    let all = Anchor::all(reader.rpc, AddressBook::anchors(), key.0, &reader.block)?;
    Ok(all
        .iter()
        .map(|anchor| Anchored {
            time: anchor.time.to_string(),
            length: anchor.length,
            hash: anchor.head.to_string(),
        })
        .collect())
}
