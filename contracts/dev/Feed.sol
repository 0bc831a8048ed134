// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IFeed} from "../src/Interfaces.sol";

/// A stand-in for a Chainlink feed, whose oracle network cannot run here. Anyone can set it.
contract Feed is IFeed {
    int256 private _answer;
    uint256 private _setAt;

    function set(int256 answer) external {
        (_answer, _setAt) = (answer, block.timestamp);
    }

    function decimals() external pure returns (uint8) {
        return 8;
    }

    function latestAnswer() external view returns (int256) {
        return _answer;
    }

    function latestRoundData() external view returns (uint80, int256, uint256, uint256, uint80) {
        return (1, _answer, _setAt, _setAt, 1);
    }
}
