// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

/// What an owner signs. Amounts are in the quote token's smallest unit, and times in seconds.
struct Terms {
    /// The one key that may act. It cannot pass the right on.
    address golem;
    /// Names the books. A renewed grant with the same name and tokens carries on where the last left off.
    bytes32 name;
    /// What the Golem may trade with. Its gains and losses are added to this.
    uint256 capital;
    /// The first moment at which the grant no longer works.
    uint256 expiry;
    Market market;
    Oracle oracle;
    Limits limits;
}

struct Market {
    address base;
    address quote;
    address router;
    /// The pool's fee tier, in millionths.
    uint24 fee;
}

struct Oracle {
    /// The base token's price in the quote token.
    address feed;
    uint256 maxAge;
    /// The chain's sequencer uptime feed, or zero for none.
    address sequencer;
    /// How long the sequencer must have been up again.
    uint256 grace;
}

/// A loss is what a swap returns less than it paid, at the oracle's price. It includes the pool's fee.
struct Limits {
    uint256 period;
    /// The most that purchases may spend, and lose, in a period.
    uint256 turnover;
    uint256 loss;
    /// The most that one purchase may lose, in basis points.
    uint256 band;
    /// The same two limits on loss, for sales. Purchases cannot use these up.
    uint256 exitLoss;
    uint256 exitBand;
    /// What purchases may spend in a period without notice, and how much notice the rest need.
    uint256 unannounced;
    uint256 notice;
}

/// What a Golem asks for on one occasion.
struct Order {
    bool sell;
    uint256 amountIn;
    uint256 minOut;
    uint256 deadline;
}
