// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {IPoolManager} from "../src/Interfaces.sol";
import {V4Caller} from "../src/V4Caller.sol";

/// The rest of the market in a local Uniswap V4 pool of native ether. Anyone can have it spend its payer's tokens.
contract MarketMakerV4 is V4Caller {
    address private immutable PAYER;

    constructor(IPoolManager pools, address weth, address payer) V4Caller(pools, weth) {
        PAYER = payer;
    }

    function provide(address quote, uint24 fee, int24 lower, int24 upper, int256 liquidity) external {
        IPoolManager.Key memory key = _key(WETH, quote, fee);
        IPoolManager.Change memory change = IPoolManager.Change(lower, upper, liquidity, 0);
        POOLS.unlock(abi.encode(key, abi.encodeCall(POOLS.modifyLiquidity, (key, change, ""))));
    }

    function move(address quote, uint24 fee, uint160 to) external {
        IPoolManager.Key memory key = _key(WETH, quote, fee);
        uint160 from = uint160(uint256(POOLS.extsload(keccak256(abi.encode(keccak256(abi.encode(key)), 6)))));
        if (to == from) return;
        IPoolManager.Swap memory order = IPoolManager.Swap(to < from, -type(int120).max, to);
        POOLS.unlock(abi.encode(key, abi.encodeCall(POOLS.swap, (key, order, ""))));
    }

    function _whileUnlocked(bytes calldata data) internal override returns (bytes memory) {
        (IPoolManager.Key memory key, bytes memory call) = abi.decode(data, (IPoolManager.Key, bytes));
        int256[2] memory delta = _split(abi.decode(Address.functionCall(address(POOLS), call), (int256)));
        _square(key.first, delta[0], PAYER);
        _square(key.second, delta[1], PAYER);
        return "";
    }
}
