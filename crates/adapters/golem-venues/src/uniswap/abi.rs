//! Uniswap's interfaces, as far as they are used.

#![allow(unreachable_pub, reason = "the macro makes everything public")]

alloy_sol_types::sol! {
    interface Pool {
        function slot0() returns (uint160 sqrtPrice, int24 tick);
        function liquidity() returns (uint128);
        function tickSpacing() returns (int24);
        function tickBitmap(int16 word) returns (uint256);
        function ticks(int24 tick) returns (uint128 gross, int128 net);
    }

    interface V4 {
        function extsload(bytes32 slot) returns (bytes32);
        function swap(address tokenIn, address tokenOut, uint24 fee, uint256 amountIn, uint256 minOut, uint256 deadline) returns (uint256);
    }

    interface Router {
        struct ExactInput { bytes path; address recipient; uint256 amountIn; uint256 amountOutMinimum; }
        function exactInput(ExactInput swap) returns (uint256);
        function refundETH();
        function multicall(uint256 deadline, bytes[] calls) returns (bytes[]);
    }

    event Swap(address indexed sender, address indexed recipient, int256 amount0, int256 amount1, uint160 root, uint128 liquidity, int24 tick);
    event Mint(address sender, address indexed owner, int24 indexed lower, int24 indexed upper, uint128 liquidity, uint256 amount0, uint256 amount1);
    event Burn(address indexed owner, int24 indexed lower, int24 indexed upper, uint128 liquidity, uint256 amount0, uint256 amount1);
    event Collect(address indexed owner, address recipient, int24 indexed lower, int24 indexed upper, uint128 amount0, uint128 amount1);
    event PoolCreated(address indexed token0, address indexed token1, uint24 indexed fee, int24 spacing, address pool);
}
