// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20Metadata} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Metadata.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IFeed} from "./Interfaces.sol";
import {Market, Oracle} from "./Terms.sol";

/// Values base tokens at a price that is known to be fresh.
library OraclePrice {
    error SequencerDown();
    error NoFreshPrice();

    /// What `amount` of the base token is worth in the quote token, rounded against the swap.
    function worth(Oracle memory oracle, Market memory market, uint256 amount, bool sold)
        internal
        view
        returns (uint256)
    {
        uint256 above = _price(oracle, sold) * 10 ** IERC20Metadata(market.quote).decimals();
        uint256 below = 10 ** IERC20Metadata(market.base).decimals() * 10 ** IFeed(oracle.feed).decimals();
        return Math.mulDiv(amount, above, below, sold ? Math.Rounding.Ceil : Math.Rounding.Floor);
    }

    function _price(Oracle memory oracle, bool sold) private view returns (uint256) {
        (, int256 answer,, uint256 updatedAt,) = IFeed(oracle.feed).latestRoundData();
        if (oracle.sequencer != address(0)) {
            (, int256 down, uint256 since,,) = IFeed(oracle.sequencer).latestRoundData();
            // An exit cannot wait out the grace period, so a price from after the outage is enough.
            bool settled = block.timestamp >= since + oracle.grace || (sold && updatedAt > since);
            require(down == 0 && since != 0 && settled, SequencerDown());
        }
        require(answer > 0 && block.timestamp <= updatedAt + oracle.maxAge, NoFreshPrice());
        return uint256(answer);
    }
}
