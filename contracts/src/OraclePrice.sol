// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20Metadata} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Metadata.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IFeed} from "./Interfaces.sol";
import {Asset, Oracle, Terms} from "./Terms.sol";

/// Values tokens at a price that is known to be fresh.
library OraclePrice {
    /// The feed of a dollar token is set daily.
    uint256 private constant PEG_AGE = 26 hours;

    error SequencerDown();
    error NoFreshPrice();

    /// The base token for zero, and otherwise one of the others.
    function assetOf(Terms memory terms, uint256 number) internal pure returns (Asset memory) {
        if (number > 0) return terms.others[number - 1];
        return Asset(terms.market.base, terms.oracle.feed, terms.oracle.maxAge, address(0));
    }

    /// What `amount` of an asset is worth in the quote token, rounded up if it is `sold` and otherwise down.
    function worth(Terms memory terms, Asset memory asset, uint256 amount, bool sold)
        internal
        view
        returns (uint256)
    {
        (uint256 above, uint256 below, uint256 updatedAt) = _read(asset.feed, asset.maxAge);
        if (asset.peg != address(0)) {
            (uint256 dollars, uint256 unit, uint256 pegAt) = _read(asset.peg, PEG_AGE);
            (above, below, updatedAt) = (above * unit, below * dollars, pegAt);
        }
        _checkSequencer(terms.oracle, sold == (asset.peg == address(0)) ? updatedAt : 0);
        above *= 10 ** IERC20Metadata(terms.market.quote).decimals();
        below *= 10 ** IERC20Metadata(asset.token).decimals();
        return Math.mulDiv(amount, above, below, sold ? Math.Rounding.Ceil : Math.Rounding.Floor);
    }

    /// The answer, what stands for 1, and when it was set.
    function _read(address feed, uint256 maxAge) private view returns (uint256, uint256, uint256) {
        (, int256 answer,, uint256 updatedAt,) = IFeed(feed).latestRoundData();
        require(answer > 0 && block.timestamp <= updatedAt + maxAge, NoFreshPrice());
        return (uint256(answer), 10 ** IFeed(feed).decimals(), updatedAt);
    }

    /// An exit cannot wait out the grace period, so for one a price from after the outage is enough.
    function _checkSequencer(Oracle memory oracle, uint256 exitPricedAt) private view {
        if (oracle.sequencer == address(0)) return;
        (, int256 down, uint256 since,,) = IFeed(oracle.sequencer).latestRoundData();
        bool settled = block.timestamp >= since + oracle.grace || exitPricedAt > since;
        require(down == 0 && since != 0 && settled, SequencerDown());
    }
}
