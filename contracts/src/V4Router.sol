// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {IPoolManager} from "./Interfaces.sol";
import {V4Caller} from "./V4Caller.sol";

/// Swaps the caller's tokens in a Uniswap V4 pool, back to the caller. It has no owner and keeps nothing. Unaudited.
///
/// Uniswap's own router draws through Permit2, whose approval would outlast the swap.
contract V4Router is V4Caller {
    uint160 private constant LOWEST = 4295128740;
    uint160 private constant HIGHEST = 1461446703485210103287273052203988822378723970341;

    error TooLate();
    error TooLittle();

    constructor(IPoolManager pools, address weth) V4Caller(pools, weth) {}

    function swap(
        address tokenIn,
        address tokenOut,
        uint24 fee,
        uint256 amountIn,
        uint256 minOut,
        uint256 deadline
    ) external returns (uint256 received) {
        require(block.timestamp <= deadline, TooLate());
        bool isDown = _currency(tokenIn) < _currency(tokenOut);
        IPoolManager.Swap memory order =
            IPoolManager.Swap(isDown, -SafeCast.toInt256(amountIn), isDown ? LOWEST : HIGHEST);
        received =
            abi.decode(POOLS.unlock(abi.encode(msg.sender, _key(tokenIn, tokenOut, fee), order)), (uint256));
        require(received >= minOut, TooLittle());
    }

    function _whileUnlocked(bytes calldata data) internal override returns (bytes memory) {
        (address trader, IPoolManager.Key memory key, IPoolManager.Swap memory order) =
            abi.decode(data, (address, IPoolManager.Key, IPoolManager.Swap));
        int256[2] memory delta = _split(POOLS.swap(key, order, ""));
        _square(key.first, delta[0], trader);
        _square(key.second, delta[1], trader);
        return abi.encode(SafeCast.toUint256(delta[order.isDown ? 1 : 0]));
    }
}
