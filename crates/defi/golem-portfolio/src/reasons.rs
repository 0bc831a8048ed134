//! Why an order cannot be made, has to wait, or has failed. Each prints as a clause for the owner.

use golem_core::format::money;
use golem_core::{Amount, Timestamp, Token, Untrusted};
use serde::{Deserialize, Serialize};

/// Why an order cannot be planned, or cannot be filled in a simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[error("{}", self.words())]
#[allow(missing_docs, reason = "`words` says what each means")]
pub enum Infeasible {
    NoPrice,
    TooLarge,
    TooSmall,
    BelowGas,
    NoCash,
    NoTokens,
    NothingToDo,
    TooManySteps,
    NoLiquidity,
    FeesBelowGas,
    TooLittleToProvide,
    OtherRange,
    OutOfRange,
    TooLittleCollateral,
    NothingToRepayWith,
    Liquidated,
    UnsafeLoan,
}

impl Infeasible {
    /// The reason, as a clause.
    pub fn words(self) -> &'static str {
        match self {
            Self::NoPrice => "that market has no price at this time",
            Self::TooLarge => "the amounts are too large for the books",
            Self::TooSmall => "the order is too small to send",
            Self::BelowGas => "the order is worth no more than its gas",
            Self::NoCash => "there is no cash left, but for the gas of an exit",
            Self::NoTokens => "its tokens are no longer there",
            Self::NothingToDo => "there is nothing left to do",
            Self::TooManySteps => "it has taken too many transactions",
            Self::NoLiquidity => "there is no liquidity position",
            Self::FeesBelowGas => "the fees are worth no more than the gas to collect them",
            Self::TooLittleToProvide => "there is too little to provide, within the limits",
            Self::OtherRange => "there is a position in another range",
            Self::OutOfRange => "the price has left the range, and the tokens do not suit it",
            Self::TooLittleCollateral => "it holds too few base tokens to pledge for that loan",
            Self::NothingToRepayWith => {
                "nothing is left to repay with, and the lender would not let the pledge go"
            }
            Self::Liquidated => "a liquidator came first",
            Self::UnsafeLoan => "the lender refuses, since the loan would be open to liquidation",
        }
    }
}

/// Why a live transaction is not being sent yet. It is tried again on every block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum HoldReason {
    #[error("it waits for the sale that is to pay for it")]
    AwaitingSale,
    #[error("the sequencer is down")]
    SequencerDown,
    #[error("the sequencer has only just come back")]
    SequencerRestarted,
    #[error("the oracle has no fresh price")]
    StaleOracle,
    #[error("the pool's price for it is too far from the oracle's")]
    FarFromOracle,
    #[error("USDC is more than 1% off its peg")]
    Depegged,
    #[error("there is no fresh price for USDC")]
    StalePeg,
    #[error("gas costs more than {times} times the week's median")]
    GasPrice { times: u32 },
    #[error("the key cannot pay for the gas")]
    NoGas,
    #[error("the key has only the gas for an exit")]
    OnlyExitGas,
    #[error("its last orders all reverted, and it is waiting before it spends more gas")]
    RepeatedReverts,
    #[error("the grant's limit on purchases is spent for this period")]
    TurnoverSpent,
    #[error("the grant's limit on losses is spent for this period")]
    LossSpent,
    #[error("the grant's capital is all in use")]
    CapitalSpent,
    #[error("the grant's limit on debt has been reached")]
    DebtLimit,
    #[error("it is announced, for up to {}, and waits until {ready}; `bardo veto` cancels it", money(*amount))]
    Announced { amount: Amount, ready: Timestamp },
    #[error("it has to be announced, and a purchase of {0} is announced already")]
    AwaitingAnnouncement(Token),
    #[error(
        "its grant does not let it {} {token}; `bardo grant` with this strategy does, under PolicyCage",
        if *is_refuge { "shelter in" } else { "hold" }
    )]
    TokenNotGranted { token: Token, is_refuge: bool },
    #[error(
        "the strategy provides, lends or borrows, and its grant lets it only swap; `bardo grant --positions` lets \
         it do more, but not with a float or a vault"
    )]
    OnlySwapsGranted,
    #[error("its grant is for the contracts of an earlier Bardo, and must be renewed")]
    GrantOutdated,
    #[error("the strategy's pool.fee_bps is not the chain.pool_fee_bps that it would trade in")]
    WrongPool,
    #[error("the strategy needs Aave, which Bardo knows of only on Base; set addresses.lender")]
    NoLender,
    #[error("no endpoint in chain.rpc gives receipts")]
    NoReceipts,
    /// It reverts in simulation, with this message.
    #[error("{0}")]
    WouldRevert(Untrusted),
    #[error("it cannot be signed: {0}")]
    CannotSign(Untrusted),
    #[error(transparent)]
    Infeasible(#[from] Infeasible),
}

/// Why an order ended without a fill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum OrderError {
    #[error(transparent)]
    Infeasible(#[from] Infeasible),
    /// It was still held when its time ran out.
    #[error(transparent)]
    Held(#[from] HoldReason),
    #[error("the sale that was to pay for it did not fill")]
    SaleFailed,
    #[error("it was not sent before the next tick")]
    NotSent,
    #[error("it did not land in time")]
    NotMined,
    #[error("the Golem has died")]
    Died,
    #[error("the Golem is dying")]
    Dying,
    #[error("the Golem is paused")]
    Paused,
    #[error("a loss limit has stopped the Golem")]
    Halted,
    #[error("an exit has been set off in its market")]
    ExitFirst,
    #[error("its loan came first")]
    LoanFirst,
    #[error("an earlier order filled after all")]
    Superseded,
    #[error("a reorg undid the step before it")]
    EarlierStepReorged,
    /// A reason that is known only as words, such as a pool's own message.
    #[error("{0}")]
    Rejected(Untrusted),
}
