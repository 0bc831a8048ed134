// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Delegation} from "../src/Interfaces.sol";

/// The cheat codes of forge that the tests use.
interface IVm {
    struct Log {
        bytes32[] topics;
        bytes data;
        address emitter;
    }

    function addr(uint256 key) external pure returns (address);
    function assertEq(uint256 left, uint256 right) external pure;
    function assertLe(uint256 left, uint256 right) external pure;
    function assertGt(uint256 left, uint256 right) external pure;
    function assume(bool condition) external pure;
    function chainId(uint256 id) external;
    function deal(address who, uint256 amount) external;
    function etch(address who, bytes calldata code) external;
    function fee(uint256 baseFee) external;
    function getBlockTimestamp() external view returns (uint256);
    function parseBytes(string calldata text) external pure returns (bytes memory);
    function expectRevert() external;
    function expectRevert(bytes4 selector) external;
    function prank(address sender) external;
    function readFile(string calldata path) external view returns (string memory);
    function roll(uint256 number) external;
    function recordLogs() external;
    function getRecordedLogs() external returns (Log[] memory);
    function sign(uint256 key, bytes32 digest) external pure returns (uint8, bytes32, bytes32);
    function startPrank(address sender) external;
    function stopPrank() external;
    function warp(uint256 time) external;
}

interface IManager {
    function pause() external;
    function disableDelegation(Delegation calldata delegation) external;
    function getDelegationHash(Delegation calldata delegation) external pure returns (bytes32);
    function getDomainHash() external view returns (bytes32);
    function redeemDelegations(bytes[] calldata contexts, bytes32[] calldata modes, bytes[] calldata calls)
        external;
}

interface IUsdc {
    function initialize(
        string calldata,
        string calldata,
        string calldata,
        uint8,
        address,
        address,
        address,
        address
    ) external;
    function configureMinter(address minter, uint256 allowance) external;
    function mint(address to, uint256 amount) external;
    function blacklist(address account) external;
    function permit(
        address owner,
        address spender,
        uint256 amount,
        uint256 deadline,
        bytes calldata signature
    ) external;
}

interface IFactory {
    function enableFeeAmount(uint24 fee, int24 spacing) external;
    function createPool(address one, address other, uint24 fee) external returns (IPool);
}

interface IPool {
    function token0() external view returns (IERC20);
    function token1() external view returns (IERC20);
    function initialize(uint160 sqrtPrice) external;
    function mint(address to, int24 lower, int24 upper, uint128 liquidity, bytes calldata data) external;
    function burn(int24 lower, int24 upper, uint128 liquidity) external;
    function swap(address to, bool zeroForOne, int256 amount, uint160 sqrtPriceLimit, bytes calldata data)
        external;
    function slot0() external view returns (uint160 sqrtPrice);
}
