//! Tools that say what is at risk.

use std::collections::BTreeMap;

use golem_context::Permission::{Data, Safety};
use golem_evm::{Bytes, ChainError, U256};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::abi;
use super::connection::ChainTools;
use super::reader::BlockReader;
use super::values::{AddressArg, Owner};
use crate::{Nothing, Tool, ToolError};

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "market_health",
            Safety,
            "How far the pool is from the oracle and USDC from a dollar, and whether the sequencer is up.",
            health,
        ),
        chain.tool(
            "token_approvals",
            Safety,
            "The approvals of known tokens that an account has left with the router, Permit2 and the lender.",
            approvals,
        ),
        chain.tool(
            "call_preview",
            Safety,
            "Whether a call would succeed, and what it would return. It sends nothing.",
            preview,
        ),
        chain.tool(
            "grant_limits",
            Safety,
            "What the Golem's grant allows, the most that it can lose, and what is left of today's limits.",
            limits,
        ),
        chain.tool(
            "grant_holdings",
            Data,
            "The tokens, liquidity and loans that the chain says are the Golem's.",
            holdings,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Health {
    pool_price: String,
    /// The pool's price over the oracle's, less 1. Null where a feed does not answer.
    divergence: Option<f64>,
    oracle_age_seconds: Option<i64>,
    usdc_in_dollars: Option<String>,
    sequencer_up: bool,
}

fn health(reader: &BlockReader<'_>, _: Nothing) -> Result<Health, ToolError> {
    let snapshot = reader.venue.snapshot(reader.rpc, &reader.block)?;
    Ok(Health {
        pool_price: snapshot.pool.to_string(),
        divergence: snapshot.oracle.map(|oracle| snapshot.pool.to_f64() / oracle.price.to_f64() - 1.0),
        oracle_age_seconds: snapshot.oracle.map(|oracle| (reader.block.time - oracle.time).seconds()),
        usdc_in_dollars: snapshot.dollar.map(|dollar| dollar.price.to_string()),
        sequencer_up: snapshot.sequencer_up.is_some(),
    })
}

#[derive(Serialize, JsonSchema)]
struct Approval {
    token: String,
    spender: &'static str,
    /// An amount, or "unlimited".
    amount: String,
}

#[derive(Serialize, JsonSchema)]
struct Approvals {
    approvals: Vec<Approval>,
}

fn approvals(
    reader: &BlockReader<'_>,
    Owner { owner: AddressArg(owner) }: Owner,
) -> Result<Approvals, ToolError> {
    let (book, coins, mut approvals) = (reader.book, reader.known_coins()?, Vec::new());
    let spenders = [("router", book.router), ("permit2", book.permit2), ("lender", book.lender)];
    let pairs = Vec::from_iter(coins.iter().flat_map(|coin| spenders.map(|spender| (coin, spender))));
    let amounts = reader.each(
        pairs.iter().map(|&(coin, (_, spender))| (coin.address.0, abi::allowanceCall { owner, spender })),
    )?;
    for ((coin, (spender, _)), amount) in pairs.into_iter().zip(amounts) {
        let shown =
            |amount: U256| if amount.bit_len() > 150 { "unlimited".into() } else { coin.exact(amount) };
        approvals.extend(Some(amount?).filter(|amount| !amount.is_zero()).map(|amount| Approval {
            token: coin.symbol.clone(),
            spender,
            amount: shown(amount),
        }));
    }
    Ok(Approvals { approvals })
}

#[derive(Deserialize, JsonSchema)]
struct Call {
    from: AddressArg,
    to: AddressArg,
    /// In hexadecimal.
    #[schemars(with = "String")]
    data: Bytes,
}

#[derive(Serialize, JsonSchema)]
struct Preview {
    /// In hexadecimal, up to 1 kB.
    returns: Option<String>,
    /// Why it would fail.
    reverts: Option<String>,
}

fn preview(reader: &BlockReader<'_>, Call { from, to, data }: Call) -> Result<Preview, ToolError> {
    match reader.rpc.request::<Bytes>(
        "eth_call",
        json!([{ "from": from, "to": to, "data": data }, { "blockHash": reader.block.hash }]),
    ) {
        Ok(output) => {
            Ok(Preview { returns: Some(output.slice(..output.len().min(1_024)).to_string()), reverts: None })
        }
        Err(ChainError::Refused(words)) if words.to_string().contains("revert") => {
            Ok(Preview { returns: None, reverts: Some(words.to_string()) })
        }
        Err(error) => Err(error.into()),
    }
}

#[derive(Serialize, JsonSchema)]
struct Limits {
    revoked: bool,
    expires_at: String,
    /// In USDC.
    most_at_risk: String,
    turnover_left: Option<String>,
    terms: BTreeMap<&'static str, String>,
}

fn limits(reader: &BlockReader<'_>, _: Nothing) -> Result<Limits, ToolError> {
    let account = reader.account()?;
    let (holdings, (at_risk, terms)) =
        (account.holdings(reader.rpc, &reader.block)?, account.exposure(reader.rpc)?);
    Ok(Limits {
        revoked: holdings.revoked,
        expires_at: account.grant().expiry().to_string(),
        most_at_risk: at_risk.to_string(),
        turnover_left: holdings.cage.map(|cage| cage.turnover.to_string()),
        terms: terms.into_iter().collect(),
    })
}

#[derive(Serialize, JsonSchema)]
struct Holdings {
    /// What it may trade, by symbol.
    tokens: BTreeMap<String, String>,
    /// The contract that holds its liquidity and loans.
    annex: Option<AddressArg>,
    provided: Option<Provided>,
    loans: Option<Loans>,
}

#[derive(Serialize, JsonSchema)]
struct Provided {
    weth: String,
    usdc: String,
    weth_fees: String,
    usdc_fees: String,
}

#[derive(Serialize, JsonSchema)]
struct Loans {
    weth_pledged: String,
    usdc_lent: String,
    usdc_owed: String,
}

fn holdings(reader: &BlockReader<'_>, _: Nothing) -> Result<Holdings, ToolError> {
    let (account, price) = (reader.account()?, reader.venue.snapshot(reader.rpc, &reader.block)?.pool);
    let held = account.holdings(reader.rpc, &reader.block)?;
    let position = held.annex.and_then(|annex| annex.liquidity_at(price));
    Ok(Holdings {
        tokens: held
            .tokens
            .iter()
            .chain(&held.others)
            .map(|tokens| (tokens.token().to_string(), tokens.to_string()))
            .collect(),
        annex: account.annex().map(AddressArg),
        provided: position.map(|open| {
            let [[weth, usdc], [weth_fees, usdc_fees]] =
                [open.principal(price.to_f64()), open.owed].map(|pair| pair.map(|amount| amount.to_string()));
            Provided { weth, usdc, weth_fees, usdc_fees }
        }),
        loans: held.annex.map(|annex| {
            let loan = annex.loan;
            Loans {
                weth_pledged: loan.collateral.to_string(),
                usdc_lent: loan.lent.to_string(),
                usdc_owed: loan.debt.to_string(),
            }
        }),
    })
}
