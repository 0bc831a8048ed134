// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

/// One call in an ERC-7579 batch.
struct Execution {
    address target;
    uint256 value;
    bytes callData;
}

/// The part of Uniswap's SwapRouter02 that a Golem uses.
interface ISwapRouter {
    struct ExactInputSingle {
        address tokenIn;
        address tokenOut;
        uint24 fee;
        address recipient;
        uint256 amountIn;
        uint256 amountOutMinimum;
        uint160 sqrtPriceLimitX96;
    }

    function exactInputSingle(ExactInputSingle calldata swap) external payable returns (uint256);
    function refundETH() external payable;
    function multicall(uint256 deadline, bytes[] calldata calls) external payable returns (bytes[] memory);
}

/// The part of a Chainlink feed that a Golem uses.
interface IFeed {
    function decimals() external view returns (uint8);
    function latestRoundData()
        external
        view
        returns (uint80 round, int256 answer, uint256 startedAt, uint256 updatedAt, uint80 answeredIn);
}
