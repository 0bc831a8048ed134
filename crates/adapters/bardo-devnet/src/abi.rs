//! The functions that set the local chain up and move its markets.

#![allow(unreachable_pub, clippy::too_many_arguments, reason = "the macro writes it")]

alloy_sol_types::sol! {
    interface Usdc {
        function initialize(string name, string symbol, string currency, uint8 decimals, address minter, address pauser, address blacklister, address owner);
        function initializeV2(string name);
        function initializeV2_1(address lostAndFound);
        function initializeV2_2(address[] blacklisted, string symbol);
        function configureMinter(address minter, uint256 allowance);
        function mint(address to, uint256 amount);
    }
    interface Safe {
        function setup(address[] owners, uint256 threshold, address to, bytes data, address fallbackHandler, address paymentToken, uint256 payment, address paymentReceiver);
        function createProxyWithNonce(address singleton, bytes setup, uint256 salt);
        function execTransaction(address to, uint256 value, bytes data, uint8 operation, uint256 safeTxGas, uint256 baseGas, uint256 gasPrice, address gasToken, address refundReceiver, bytes signatures);
    }
    function deposit();
    function approve(address spender, uint256 amount);
    function enableFeeAmount(uint24 fee, int24 spacing);
    interface V4 {
        struct Key { address first; address second; uint24 fee; int24 spacing; address hooks; }
        function initialize(Key key, uint160 sqrtPrice);
        function provide(address quote, uint24 fee, int24 lower, int24 upper, int256 liquidity);
        function r#move(address quote, uint24 fee, uint160 to);
    }
    struct Ask { address target; bytes data; }
    function aggregate(Ask[] asks);
    function transfer(address to, uint256 amount);
    function createPool(address one, address other, uint24 fee);
    function initialize(uint160 sqrtPrice);
    function setFeeProtocol(uint8 first, uint8 second);
    function provide(address pool, int24 lower, int24 upper, uint128 liquidity);
    function r#move(address pool, uint160 to, address feed, int256 answer);
    function set(int256 answer);
}
