//! Tools for Aave V3.

use golem_context::Permission::Lending;
use golem_evm::{Address, U256};
use golem_venues::aave::RateUpdate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::connection::ChainTools;
use super::reader::{BlockReader, read};
use super::values::{EventPlace, Latest, Named, Owner, Recent, decimal, positive};
use super::{abi, tokens};
use crate::{Tool, ToolError, ToolErrorKind};

pub(super) fn tools(chain: &ChainTools) -> Vec<Tool> {
    vec![
        chain.tool(
            "lending_market",
            Lending,
            "A token's rates in Aave, how much of it is lent and borrowed, and its terms as collateral.",
            market,
        ),
        chain.tool("lending_history", Lending, "How a token's rates in Aave have lately changed.", history),
        chain.tool("lending_account", Lending, "An account's collateral, debt and health in Aave.", account),
        chain.tool(
            "loan_plan",
            Lending,
            "The health, liquidation price and yearly cost of borrowing USDC against WETH. It sends nothing.",
            plan,
        ),
    ]
}

fn lender(reader: &BlockReader<'_>) -> Result<Address, ToolError> {
    Some(reader.book.lender)
        .filter(|lender| !lender.is_zero())
        .ok_or_else(|| ToolErrorKind::NotConfigured.because("this chain has no lender"))
}

fn reserve(reader: &BlockReader<'_>, token: Address) -> Result<abi::getReserveDataReturn, ToolError> {
    let lender = lender(reader)?;
    let reserve = read!(reader, lender => abi::getReserveDataCall { token }).0?;
    if reserve.deposits.is_zero() {
        Err(ToolErrorKind::NotFound.because("the lender does not take that token"))
    } else {
        Ok(reserve)
    }
}

fn rate(ray: U256) -> f64 {
    f64::from(ray) / 1e27
}

/// One of the shares that a reserve's terms hold in sixteen bits each.
fn term(terms: U256, place: usize) -> f64 {
    f64::from((terms >> (16 * place)).wrapping_to::<u16>()) / 1e4
}

#[derive(Serialize, JsonSchema)]
struct Market {
    /// Yearly.
    supply_rate: f64,
    borrow_rate: f64,
    supplied: String,
    borrowed: String,
    /// Near 1, lenders may have to wait to withdraw.
    utilization: f64,
    loan_to_value: f64,
    liquidation_threshold: f64,
    frozen_or_paused: bool,
}

fn market(reader: &BlockReader<'_>, Named { token }: Named) -> Result<Market, ToolError> {
    let coin = reader.coin(&token)?;
    let reserve = reserve(reader, coin.address.0)?;
    let (supplied, borrowed) =
        read!(reader, reserve.deposits => abi::totalSupplyCall {}, reserve.debts => abi::totalSupplyCall {});
    let (supplied, borrowed) = (supplied?, borrowed?);
    Ok(Market {
        supply_rate: rate(reserve.supplyRate),
        borrow_rate: rate(reserve.borrowRate),
        supplied: coin.exact(supplied),
        borrowed: coin.exact(borrowed),
        utilization: f64::from(borrowed) / f64::from(supplied).max(1.0),
        loan_to_value: term(reserve.terms, 0),
        liquidation_threshold: term(reserve.terms, 1),
        frozen_or_paused: reserve.terms.bit(57) || reserve.terms.bit(60),
    })
}

#[derive(Deserialize, JsonSchema)]
struct HistoryArgs {
    #[serde(flatten)]
    token: Named,
    #[serde(flatten)]
    recent: Recent,
}

#[derive(Serialize, JsonSchema)]
struct Rates {
    #[serde(flatten)]
    place: EventPlace,
    supply_rate: f64,
    borrow_rate: f64,
}

fn history(
    reader: &BlockReader<'_>,
    HistoryArgs { token, recent }: HistoryArgs,
) -> Result<Latest<Rates>, ToolError> {
    let topics = [RateUpdate::TOPIC, reader.book.token(&token.token)?.into_word()];
    let logs = reader.logs(json!({ "address": lender(reader)?, "topics": topics }), &recent)?;
    let updates = logs
        .iter()
        .filter_map(|log| Some((log, RateUpdate::decode(&log.topics, &log.data)?.rates.map(rate))));
    Ok(updates
        .map(|(log, [supply_rate, borrow_rate])| Rates { place: log.into(), supply_rate, borrow_rate })
        .collect())
}

#[derive(Serialize, JsonSchema)]
struct LoanState {
    /// In dollars.
    collateral: String,
    debt: String,
    can_borrow: String,
    /// Under 1 it can be liquidated. Null with no debt.
    health: Option<f64>,
}

fn account(reader: &BlockReader<'_>, Owner { owner }: Owner) -> Result<LoanState, ToolError> {
    let lender = lender(reader)?;
    let data = read!(reader, lender => abi::getUserAccountDataCall { user: owner.0 }).0?;
    let [collateral, debt, can_borrow] =
        [data.collateral, data.debt, data.available].map(|dollars| decimal(dollars, 8));
    Ok(LoanState {
        collateral,
        debt,
        can_borrow,
        health: (!data.debt.is_zero()).then(|| f64::from(data.health) / 1e18),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Loan {
    /// The WETH that is posted as collateral.
    pledge: f64,
    /// The USDC that is borrowed.
    borrow: f64,
}

#[derive(Serialize, JsonSchema)]
struct Plan {
    /// Whether the lender would allow it.
    allowed: bool,
    health: f64,
    liquidation_price: f64,
    yearly_interest: f64,
}

fn plan(reader: &BlockReader<'_>, Loan { pledge, borrow }: Loan) -> Result<Plan, ToolError> {
    positive(&[("pledge", pledge), ("borrow", borrow)])?;
    let (terms, loans) = (reserve(reader, reader.book.weth)?.terms, reserve(reader, reader.book.usdc)?);
    let price: f64 =
        tokens::price(reader, Named { token: "WETH".into() })?.dollars.parse().expect("it is a decimal");
    let liquidation_price = borrow / (pledge * term(terms, 1));
    Ok(Plan {
        allowed: borrow <= pledge * price * term(terms, 0),
        health: price / liquidation_price,
        liquidation_price,
        yearly_interest: borrow * rate(loans.borrowRate),
    })
}
