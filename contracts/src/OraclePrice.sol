// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20Metadata} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Metadata.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IFeed} from "./Interfaces.sol";
import {Asset, Oracle, Terms} from "./Terms.sol";

/// Values tokens at a price that is known to be fresh.
library OraclePrice {
    /// A feed's answer, what stands for 1, and when it was set.
    struct Reading {
        uint256 answer;
        uint256 unit;
        uint256 updatedAt;
    }

    /// Many times what a feed needs. A broken one may use all that it is given.
    uint256 private constant FEED_GAS = 200_000;
    /// The feed of a dollar token is set daily.
    uint256 private constant PEG_AGE = 26 hours;

    error SequencerDown();
    error NoFreshPrice();

    /// The base token for zero, and otherwise one of the others.
    function assetOf(Terms memory terms, uint256 number) internal pure returns (Asset memory) {
        if (number > 0) return terms.others[number - 1];
        return Asset(terms.market.base, terms.oracle.feed, terms.oracle.maxAge, address(0));
    }

    /// What `amount` of an asset is worth in the quote token, rounded up if it is `sold` and otherwise down: its own
    /// feed over the quote token's.
    ///
    /// With no fresh price for the quote token, that counts as a dollar. Its last price would do worse: one left from
    /// a depeg that has since ended would put every sale outside its band for good. Only selling a refuge, which is
    /// a bet on that very price, must wait for the feed.
    function worth(Terms memory terms, Asset memory asset, address quoteFeed, uint256 amount, bool sold)
        internal
        view
        returns (uint256)
    {
        Reading memory price = _read(asset.feed, asset.maxAge);
        Reading memory quote = _read(quoteFeed, PEG_AGE);
        bool isRefuge = asset.peg != address(0);
        require(price.answer > 0 && (quote.answer > 0 || !(isRefuge && sold)), NoFreshPrice());
        if (quote.answer == 0) quote = Reading(1, 1, 0);
        _checkSequencer(terms.oracle, sold == isRefuge ? 0 : (isRefuge ? quote : price).updatedAt);
        uint256 above = price.answer * quote.unit * 10 ** IERC20Metadata(terms.market.quote).decimals();
        uint256 below = price.unit * quote.answer * 10 ** IERC20Metadata(asset.token).decimals();
        return Math.mulDiv(amount, above, below, sold ? Math.Rounding.Ceil : Math.Rounding.Floor);
    }

    /// The answer is zero if the feed is stale, broken or not there.
    function _read(address feed, uint256 maxAge) private view returns (Reading memory reading) {
        (bool hasRound, bytes memory round) =
            feed.staticcall{gas: FEED_GAS}(abi.encodeCall(IFeed.latestRoundData, ()));
        if (!hasRound || round.length < 160) return reading;
        (, int256 answer,, uint256 updatedAt) = abi.decode(round, (uint256, int256, uint256, uint256));
        if (answer <= 0 || block.timestamp > updatedAt + maxAge) return reading;
        return Reading(uint256(answer), 10 ** IFeed(feed).decimals(), updatedAt);
    }

    /// An exit cannot wait out the grace period, so for one a price from after the outage is enough.
    function _checkSequencer(Oracle memory oracle, uint256 exitPricedAt) private view {
        if (oracle.sequencer == address(0)) return;
        (, int256 down, uint256 since,,) = IFeed(oracle.sequencer).latestRoundData();
        bool settled = block.timestamp >= since + oracle.grace || exitPricedAt > since;
        require(down == 0 && since != 0 && settled, SequencerDown());
    }
}
