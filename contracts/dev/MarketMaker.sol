// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IUniswapPool} from "../src/Interfaces.sol";
import {Feed} from "./Feed.sol";

interface IMadePool {
    function token0() external view returns (IERC20);
    function token1() external view returns (IERC20);
    function slot0() external view returns (uint160 sqrtPrice);
    function mint(address to, int24 lower, int24 upper, uint128 liquidity, bytes calldata data) external;
    function swap(address to, bool zeroForOne, int256 amount, uint160 sqrtPriceLimit, bytes calldata data)
        external;
}

/// The rest of the market on a local chain. It pays whoever asks, so it must never hold real tokens.
contract MarketMaker {
    function provide(IMadePool pool, int24 lower, int24 upper, uint128 liquidity) external {
        pool.mint(address(this), lower, upper, liquidity, "");
    }

    /// Takes liquidity out, and pays it with the range's fees to `to`.
    function takeOut(IUniswapPool pool, int24 lower, int24 upper, uint128 liquidity, address to) external {
        pool.burn(lower, upper, liquidity);
        pool.collect(to, lower, upper, type(uint128).max, type(uint128).max);
    }

    /// Pays an exact amount in, or as much of it as takes the price to `limit`.
    function pay(IMadePool pool, bool isDown, int256 amount, uint160 limit) external {
        pool.swap(address(this), isDown, amount, limit, "");
    }

    /// Trades the pool to a price and sets its feed, in one transaction so that they never disagree.
    function move(IMadePool pool, uint160 to, Feed feed, int256 answer) external {
        uint160 from = pool.slot0();
        if (to != from) pool.swap(address(this), to < from, type(int128).max, to, "");
        if (address(feed) != address(0)) feed.set(answer);
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata data) external {
        uniswapV3SwapCallback(int256(owed0), int256(owed1), data);
    }

    function uniswapV3SwapCallback(int256 owed0, int256 owed1, bytes calldata) public {
        if (owed0 > 0) IMadePool(msg.sender).token0().transfer(msg.sender, uint256(owed0));
        if (owed1 > 0) IMadePool(msg.sender).token1().transfer(msg.sender, uint256(owed1));
    }
}
