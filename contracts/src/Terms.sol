// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

/// What an owner signs. Amounts are in the quote token's smallest unit, and times in seconds.
struct Terms {
    /// The one key that may act. It cannot pass the right on.
    address golem;
    /// Names the books. A renewed grant with the same name and tokens carries on where the last left off.
    bytes32 name;
    /// Orders the grants of one name. Using one ends all before it.
    uint256 serial;
    /// What the Golem may trade with. Its gains and losses are added to this.
    uint256 capital;
    /// The first moment at which the grant no longer works.
    uint256 expiry;
    Market market;
    Oracle oracle;
    Limits limits;
    /// Tokens that it may hold besides the base token.
    Asset[] others;
}

struct Market {
    address base;
    address quote;
    /// Uniswap's SwapRouter02, and a V4Router or zero.
    address router;
    address routerV4;
    /// Where its liquidity and its loans are kept, or zero if it may only swap.
    address annex;
    /// The tokens that a swap may pass through.
    address[] hops;
}

struct Asset {
    address token;
    /// Its price in dollars, and the age at which that is stale.
    address feed;
    uint256 maxAge;
    /// The quote token's feed, or zero. With it the token is a refuge: buying it is an exit, and selling it is held
    /// to the limits on purchases.
    address peg;
}

struct Oracle {
    /// The base token's price in dollars.
    address feed;
    uint256 maxAge;
    /// The chain's sequencer uptime feed, or zero for none.
    address sequencer;
    /// How long the sequencer must have been up again before a purchase.
    uint256 grace;
}

/// A loss is what a swap returns less than it paid, at the oracle's price. It includes the pool's fee.
struct Limits {
    uint256 period;
    /// The most that purchases may spend in a period.
    uint256 turnover;
    /// Purchases stop once the period's swaps have lost this much. Sales never do.
    uint256 loss;
    /// The most that one purchase may lose, in basis points.
    uint256 band;
    /// The same for one sale.
    uint256 exitBand;
    /// What purchases may spend in a period without notice, and how much notice the rest need.
    uint256 unannounced;
    uint256 notice;
    /// The ether, in wei, that the key may draw for gas in a period. It may draw more to leave when gas is dear.
    uint256 gas;
    /// The most that it may owe after a loan.
    uint256 debt;
}

enum Kind {
    Buy,
    Sell,
    Refuel,
    /// The order is followed by a `Move`.
    Move
}

enum MoveKind {
    Provide,
    Withdraw,
    Collect,
    Supply,
    Redeem,
    Borrow,
    Repay,
    /// Repays `quote` of the debt by selling at most `base` of the collateral.
    Deleverage
}

/// Tokens into or out of an Annex. An amount that goes in is the most that may.
struct Move {
    MoveKind kind;
    uint256 base;
    uint256 quote;
    /// For `Provide`: the pool's ticks, and the square roots of their prices times 2^96.
    int24 lower;
    int24 upper;
    uint160[2] roots;
}

/// What a Golem asks for on one occasion.
struct Order {
    Kind kind;
    uint256 amountIn;
    uint256 minOut;
    uint256 deadline;
    /// How many swaps and moves the books must have seen. Two tries at one order have the same number, so no reorg can
    /// let both through.
    uint256 turn;
    /// Zero for the base token, or one more than a position in `others`.
    uint256 asset;
    Route route;
}

/// Fee tiers are in millionths.
struct Route {
    bool isV4;
    uint24 fee;
    /// Zero for none, or one more than a position in `hops`.
    uint256 hop;
    uint24 secondFee;
}
