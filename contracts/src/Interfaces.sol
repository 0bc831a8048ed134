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
    struct ExactInput {
        bytes path;
        address recipient;
        uint256 amountIn;
        uint256 amountOutMinimum;
    }

    function exactInput(ExactInput calldata swap) external payable returns (uint256);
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

/// The part of a Uniswap V3 pool that an Annex uses.
interface IUniswapPool {
    function mint(address to, int24 lower, int24 upper, uint128 liquidity, bytes calldata data)
        external
        returns (uint256, uint256);
    function burn(int24 lower, int24 upper, uint128 liquidity) external returns (uint256, uint256);
    function collect(address to, int24 lower, int24 upper, uint128 most0, uint128 most1)
        external
        returns (uint128, uint128);
    function swap(address to, bool isDown, int256 amount, uint160 limit, bytes calldata data)
        external
        returns (int256, int256);
    function positions(bytes32 key)
        external
        view
        returns (uint128, uint256, uint256, uint128 owed0, uint128 owed1);
    function slot0() external view returns (uint160 sqrtPrice);
}

/// The part of Aave V3's Pool that an Annex uses.
interface ILender {
    function supply(address token, uint256 amount, address to, uint16 referral) external;
    function withdraw(address token, uint256 amount, address to) external returns (uint256);
    function borrow(address token, uint256 amount, uint256 mode, uint16 referral, address to) external;
    function repay(address token, uint256 amount, uint256 mode, address to) external returns (uint256);
    /// Words 8 and 10 are the tokens that stand for deposits and for debts.
    function getReserveData(address token) external view returns (uint256[15] memory);
    function getUserAccountData(address user)
        external
        view
        returns (uint256, uint256, uint256, uint256, uint256, uint256 health);
}

interface IWeth {
    function deposit() external payable;
    function withdraw(uint256 amount) external;
}

/// The part of Uniswap V4's PoolManager that Bardo uses. A delta is two `int128`, the first token's above.
interface IPoolManager {
    struct Key {
        address first;
        address second;
        uint24 fee;
        int24 spacing;
        address hooks;
    }

    struct Swap {
        bool isDown;
        int256 amount;
        uint160 limit;
    }

    struct Change {
        int24 lower;
        int24 upper;
        int256 liquidity;
        bytes32 salt;
    }

    function unlock(bytes calldata data) external returns (bytes memory);
    function swap(Key calldata key, Swap calldata order, bytes calldata hook) external returns (int256);
    function modifyLiquidity(Key calldata key, Change calldata change, bytes calldata hook)
        external
        returns (int256 all, int256 fees);
    function sync(address currency) external;
    function settle() external payable returns (uint256);
    function take(address currency, address to, uint256 amount) external;
    function extsload(bytes32 slot) external view returns (bytes32);
}

struct Caveat {
    address enforcer;
    bytes terms;
    bytes args;
}

struct Delegation {
    address delegate;
    address delegator;
    bytes32 authority;
    Caveat[] caveats;
    uint256 salt;
    bytes signature;
}

/// The part of MetaMask's DelegationManager that a vault and a trading account use.
interface IDelegationManager {
    function getDelegationHash(Delegation calldata delegation) external pure returns (bytes32);
    function getDomainHash() external view returns (bytes32);
}
