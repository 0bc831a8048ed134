// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Annex} from "./Annex.sol";
import {Execution} from "./Interfaces.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {Market, Move, MoveKind, Terms} from "./Terms.sol";

/// What PolicyCage allows of liquidity and loans.
library Moves {
    uint256 private constant ONE = 1e18;
    /// The least health after a loan, and after taking a pledge back, which getting out of a loan needs.
    uint256 private constant AFTER_BORROWING = 1.4e18;
    uint256 private constant AFTER_REDEEMING = 1.05e18;

    error PoolOffTheOracle();
    error TooMuchDebt();
    error Unhealthy();

    function pays(Move memory move) internal pure returns (bool) {
        return move.kind == MoveKind.Provide || move.kind == MoveKind.Supply || move.kind == MoveKind.Repay;
    }

    /// The only calls that a move allows. A pool may take less than was approved, so each approval is ended.
    function calls(Market memory market, Move memory move) internal pure returns (bytes memory) {
        Execution[] memory all = new Execution[](pays(move) ? 5 : 1);
        all[all.length / 2] = Execution(market.annex, 0, abi.encodeCall(Annex.act, (move)));
        if (pays(move)) {
            (all[0], all[1]) =
            (_approval(market, market.base, move.base), _approval(market, market.quote, move.quote));
            (all[3], all[4]) = (_approval(market, market.base, 0), _approval(market, market.quote, 0));
        }
        return abi.encode(all);
    }

    /// The most that liquidity can lose by having gone in while the pool was off the oracle's price: one of its
    /// tokens is traded at that price as the pool comes back. Taking it out at a false price can only gain.
    function lossFromProviding(Terms memory terms, address quoteFeed, uint256 base, uint256 quote)
        internal
        view
        returns (uint256)
    {
        Annex annex = Annex(terms.market.annex);
        uint256 root = annex.sqrtPrice();
        uint256 fair = OraclePrice.worth(terms, OraclePrice.assetOf(terms, 0), quoteFeed, ONE * ONE, false);
        uint256 pool = annex.IS_BASE_FIRST()
            ? Math.mulDiv(Math.mulDiv(ONE * ONE, root, 1 << 96), root, 1 << 96)
            : Math.mulDiv(Math.mulDiv(ONE * ONE, 1 << 96, root), 1 << 96, root);
        uint256 gap = Math.max(pool, fair) - Math.min(pool, fair);
        require(gap * 10_000 <= fair * terms.limits.band, PoolOffTheOracle());
        return pool > fair ? Math.mulDiv(quote, gap, fair) : Math.mulDiv(base, gap, ONE * ONE);
    }

    function checkLoan(Terms memory terms, MoveKind kind) internal view {
        Annex annex = Annex(terms.market.annex);
        if (kind == MoveKind.Borrow) {
            require(annex.loans()[2] <= terms.limits.debt, TooMuchDebt());
            require(annex.health() >= AFTER_BORROWING, Unhealthy());
        } else if (kind == MoveKind.Redeem) {
            require(annex.health() >= AFTER_REDEEMING, Unhealthy());
        }
    }

    function _approval(Market memory market, address token, uint256 amount)
        private
        pure
        returns (Execution memory)
    {
        return Execution(token, 0, abi.encodeCall(IERC20.approve, (market.annex, amount)));
    }
}
