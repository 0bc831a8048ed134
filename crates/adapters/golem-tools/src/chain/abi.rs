//! The contracts' interfaces, as far as the tools read them.

#![allow(unreachable_pub, clippy::too_many_arguments, reason = "the macro writes it")]

alloy_sol_types::sol! {
    function symbol() returns (string);
    function decimals() returns (uint8);
    function totalSupply() returns (uint256);
    function balanceOf(address owner) returns (uint256);
    function allowance(address owner, address spender) returns (uint256);
    event Transfer(address indexed from, address indexed to, uint256 amount);

    function getEthBalance(address owner) returns (uint256);
    function latestRoundData() returns (uint80 round, int256 answer, uint256 startedAt, uint256 updatedAt);

    function token0() returns (address);
    function token1() returns (address);
    function fee() returns (uint32);
    function tickSpacing() returns (int32);
    function slot0() returns (uint256 root, int32 tick);
    function liquidity() returns (uint128);
    function ticks(int24 tick) returns (uint128 gross, int128 net);
    function positions(bytes32 key) returns (uint128);

    function getReserveData(address token) returns (
        uint256 terms, uint256 supplyIndex, uint256 supplyRate, uint256 borrowIndex, uint256 borrowRate,
        uint256 stableRate, uint256 updatedAt, uint256 id, address deposits, address stableDebts, address debts
    );
    function getUserAccountData(address user) returns (
        uint256 collateral, uint256 debt, uint256 available, uint256 threshold, uint256 loanToValue, uint256 health
    );

    function previewDeposit(uint256 assets) returns (uint256);
    function previewRedeem(uint256 shares) returns (uint256);
    function convertToAssets(uint256 shares) returns (uint256);
    event Deposit(address indexed sender, address indexed owner, uint256 assets, uint256 shares);
    event Withdraw(address indexed sender, address indexed receiver, address indexed owner, uint256 assets, uint256 shares);
    event RedeemedInKind(address indexed owner, address indexed receiver, uint256 shares, uint256 quote, uint256 base);

    function ownerOf(uint256 id) returns (address);
    function tokenURI(uint256 id) returns (string);
    function getMetadata(uint256 id, string key) returns (bytes);
    event Registered(uint256 indexed id, string uri, address indexed owner);
}
