//! Tools for the vaults of Bardo's factory.

use alloy_sol_types::SolEvent;
use golem_context::Permission;
use golem_custody::Vault;
use golem_evm::{EventLog, U256, usdc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::abi;
use super::connection::ChainTools;
use super::reader::{BlockReader, read};
use super::values::{AddressArg, EventPlace, Latest, Recent, TokenAmount, decimal};
use crate::{Tool, ToolError};

const PAGE: u64 = 20;

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "vault_list",
            Permission::Vault,
            "The vaults of Bardo's factory, twenty at a time. Anyone can make one, under any name.",
            list,
        ),
        chain.tool(
            "vault_state",
            Permission::Vault,
            "A vault's holdings, share price, fees, curator and manager.",
            state,
        ),
        chain.tool(
            "vault_stake",
            Permission::Vault,
            "What an account's shares in a vault are worth, and how much it could take in cash.",
            stake,
        ),
        chain.tool(
            "vault_preview",
            Permission::Vault,
            "What a deposit would be worth at once, and what leaving at once would return.",
            preview,
        ),
        chain.tool("vault_flows", Permission::Vault, "A vault's recent deposits and withdrawals.", flows),
    ]
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Which {
    pub(super) vault: AddressArg,
}

impl Which {
    pub(super) fn open(&self, reader: &BlockReader<'_>) -> Result<Vault, ToolError> {
        Ok(Vault::at(reader.rpc, reader.venue, self.vault.0)?)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// How many to pass over, oldest first.
    #[serde(default)]
    skip: u64,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    vault: AddressArg,
    name: String,
    /// In USDC.
    assets: String,
    /// Whether a living Golem manages it. Otherwise it takes no deposits.
    managed: bool,
}

impl From<&golem_custody::VaultState> for Summary {
    fn from(vault: &golem_custody::VaultState) -> Self {
        Self {
            vault: vault.address.into(),
            name: vault.charter.name.to_string(),
            assets: vault.assets.to_string(),
            managed: vault.managed,
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Vaults {
    vaults: Vec<Summary>,
}

fn list(reader: &BlockReader<'_>, Page { skip }: Page) -> Result<Vaults, ToolError> {
    let vaults = Vault::list(reader.rpc, reader.venue, skip, PAGE)?;
    Ok(Vaults {
        vaults: vaults
            .iter()
            .map(|vault| vault.standing().map(|standing| Summary::from(&standing)))
            .collect::<Result<_, _>>()?,
    })
}

#[derive(Serialize, JsonSchema)]
struct State {
    #[serde(flatten)]
    brief: Summary,
    usdc: String,
    weth: String,
    share_price: String,
    cap: String,
    management_fee_bps: u16,
    performance_fee_bps: u16,
    curator: AddressArg,
    manager: Option<AddressArg>,
    managed_until: Option<String>,
}

fn state(reader: &BlockReader<'_>, which: Which) -> Result<State, ToolError> {
    let vault = which.open(reader)?.standing()?;
    let [usdc, weth, share_price, cap] =
        [vault.cash, vault.held, vault.share_price, vault.charter.cap].map(|amount| amount.to_string());
    Ok(State {
        brief: (&vault).into(),
        usdc,
        weth,
        share_price,
        cap,
        management_fee_bps: vault.charter.management_fee_bps,
        performance_fee_bps: vault.charter.performance_fee_bps,
        curator: vault.curator.into(),
        manager: vault.manager.map(|(key, _)| key.into()),
        managed_until: vault.manager.map(|(_, until)| until.to_string()),
    })
}

#[derive(Deserialize, JsonSchema)]
struct OwnerArgs {
    #[serde(flatten)]
    which: Which,
    owner: AddressArg,
}

#[derive(Serialize, JsonSchema)]
struct Shares {
    worth: String,
    in_cash: String,
    /// A deposit needs an ERC-8004 identity.
    has_identity: bool,
}

fn stake(reader: &BlockReader<'_>, OwnerArgs { which, owner }: OwnerArgs) -> Result<Shares, ToolError> {
    let stake = which.open(reader)?.stake(owner.0)?;
    Ok(Shares {
        worth: stake.worth.to_string(),
        in_cash: stake.in_cash.to_string(),
        has_identity: stake.has_identity,
    })
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Sum {
    #[serde(flatten)]
    pub(super) which: Which,
    pub(super) usdc: TokenAmount,
}

#[derive(Serialize, JsonSchema)]
struct Preview {
    worth: String,
    /// In cash, less the spread on the vault's WETH.
    on_leaving: String,
}

fn preview(reader: &BlockReader<'_>, sum: Sum) -> Result<Preview, ToolError> {
    let (vault, assets) = (
        sum.which.open(reader).map(|_| sum.which.vault.0)?,
        U256::from(sum.usdc.of(usdc(0).token())?.units()),
    );
    let shares = read!(reader, vault => abi::previewDepositCall { assets }).0?;
    let (worth, on_leaving) = read!(reader, vault => abi::convertToAssetsCall { shares }, vault => abi::previewRedeemCall { shares });
    Ok(Preview { worth: decimal(worth?, 6), on_leaving: decimal(on_leaving?, 6) })
}

#[derive(Deserialize, JsonSchema)]
struct HistoryArgs {
    #[serde(flatten)]
    which: Which,
    #[serde(flatten)]
    recent: Recent,
}

#[derive(Serialize, JsonSchema)]
struct Flow {
    #[serde(flatten)]
    place: EventPlace,
    /// deposit or withdrawal.
    kind: &'static str,
    owner: AddressArg,
    usdc: String,
    weth: String,
}

fn flows(
    reader: &BlockReader<'_>,
    HistoryArgs { which, recent }: HistoryArgs,
) -> Result<Latest<Flow>, ToolError> {
    let flow = |log: &EventLog| {
        let (topics, data) = (&log.topics, &log.data);
        let (kind, owner, cash, held) = abi::Deposit::decode_raw_log(topics, data)
            .map(|event| ("deposit", event.owner, event.assets, U256::ZERO))
            .or_else(|_| {
                abi::Withdraw::decode_raw_log(topics, data)
                    .map(|event| ("withdrawal", event.owner, event.assets, U256::ZERO))
            })
            .or_else(|_| {
                abi::RedeemedInKind::decode_raw_log(topics, data)
                    .map(|event| ("withdrawal", event.owner, event.quote, event.base))
            })
            .ok()?;
        Some(Flow {
            place: log.into(),
            kind,
            owner: owner.into(),
            usdc: decimal(cash, 6),
            weth: decimal(held, 18),
        })
    };
    which.open(reader)?;
    Ok(reader.logs(json!({ "address": which.vault }), &recent)?.iter().filter_map(flow).collect())
}
