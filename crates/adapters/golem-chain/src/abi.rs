//! The contracts' interfaces, as far as they are used.

#![allow(unreachable_pub, reason = "the macro makes everything public")]

alloy_sol_types::sol! {
    interface Erc20 {
        function balanceOf(address owner) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function decimals() returns (uint8);
        function approve(address spender, uint256 amount) returns (bool);
        function transfer(address to, uint256 amount) returns (bool);
        event Transfer(address indexed from, address indexed to, uint256 amount);
    }

    interface DeathMasks {
        function mint(bytes32 life, bytes32 previous, uint32 generation, bytes svg);
        function idOf(address minter, bytes32 life) returns (uint256);
    }

    interface Multicall {
        struct Ask { address target; bool allowFailure; bytes data; }
        struct Answer { bool success; bytes data; }
        function aggregate3(Ask[] asks) returns (Answer[]);
        function getEthBalance(address owner) returns (uint256);
    }

    interface Feed {
        function decimals() returns (uint8);
        function latestRoundData() returns (uint80 round, int256 answer, uint256 startedAt, uint256 updatedAt, uint80 answeredIn);
    }

    function getL1FeeUpperBound(uint256 size) returns (uint256);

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

    #[derive(Debug)]
    struct Caveat { address enforcer; bytes terms; bytes args; }
    #[derive(Debug)]
    struct Delegation { address delegate; address delegator; bytes32 authority; Caveat[] caveats; uint256 salt; bytes signature; }
    struct Execution { address target; uint256 value; bytes callData; }
    interface Manager {
        function redeemDelegations(bytes[] contexts, bytes32[] modes, bytes[] calls);
        function disableDelegation(Delegation delegation);
        function disabledDelegations(bytes32 hash) returns (bool);
    }
    function isValidSignature(bytes32 hash, bytes signature) returns (bytes4);

    #[derive(Debug)]
    struct Market { address base; address quote; address router; address routerV4; address annex; address[] hops; }
    #[derive(Debug, PartialEq)]
    struct Asset { address token; address feed; uint256 maxAge; address peg; }
    #[derive(Debug)]
    struct Oracle { address feed; uint256 maxAge; address sequencer; uint256 grace; }
    #[derive(Debug)]
    struct Limits {
        uint256 period; uint256 turnover; uint256 loss; uint256 band; uint256 exitBand;
        uint256 unannounced; uint256 notice; uint256 gas; uint256 debt;
    }
    #[derive(Debug)]
    struct Terms { address golem; bytes32 name; uint256 serial; uint256 capital; uint256 expiry; Market market; Oracle oracle; Limits limits; Asset[] others; }
    #[derive(Default)]
    struct Route { bool isV4; uint24 fee; uint256 hop; uint24 secondFee; }
    #[derive(Default)]
    struct Order { uint8 kind; uint256 amountIn; uint256 minOut; uint256 deadline; uint256 turn; uint256 asset; Route route; }
    interface PolicyCage {
        struct Books { int256 proceeds; uint256 swaps; uint256 periodEnd; uint256 turnover; uint256 unannounced; uint256 loss; uint256 gas; }
        function booksOf(address owner, Terms terms) returns (Books);
        function heldOf(address owner, Terms terms) returns (uint256[]);
        function firstSerial(address owner, bytes32 name) returns (uint256);
        function revokeBefore(bytes32 name, uint256 serial);
        function reclaim(Terms terms, uint256 cash, address token, uint256 held);
    }
    struct Move { uint8 kind; uint256 base; uint256 quote; int24 lower; int24 upper; uint160[2] roots; }
    interface Annex {
        struct Standing { int24 lower; int24 upper; uint128 liquidity; uint256[2] fees; uint256[3] loans; uint256 health; }
        function act(Move wanted);
        function close();
        function standing() returns (Standing);
        event Moved(uint256[2] tokens, uint256[2] fees, uint128 liquidity, uint256[3] loans);
    }
    interface Vault {
        struct Charter { string name; uint256 cap; uint16 managementFee; uint16 performanceFee; }
        function create(Charter charter) returns (address);
        function isVault(address vault) returns (bool);
        function vaults(uint256 skip, uint256 most) returns (address[]);
        event Created(address indexed vault, address indexed curator);
        function charter() returns (string name, uint256 cap, uint16 managementFee, uint16 performanceFee);
        function curator() returns (address);
        function manager() returns (address);
        function expiry() returns (uint256);
        function isPriced() returns (bool);
        function growth() returns (uint256);
        function isManaged() returns (bool);
        function grant() returns (Delegation[]);
        function appoint(address key, uint256 until);
        function totalAssets() returns (uint256);
        function convertToAssets(uint256 shares) returns (uint256);
        function maxRedeem(address owner) returns (uint256);
        function maxWithdraw(address owner) returns (uint256);
        function deposit(uint256 assets, address receiver) returns (uint256);
        function withdraw(uint256 assets, address receiver, address owner) returns (uint256);
        function redeem(uint256 shares, address receiver, address owner) returns (uint256);
        function redeemInKind(uint256 shares, address receiver, address owner) returns (uint256 quote, uint256 base);
    }
    interface Warden {
        function notices(address owner, address golem, bytes32 name) returns (uint256 amount, uint256 givenAt);
        function announce(address owner, bytes32 name, uint256 amount);
        function cancel(address owner, address golem, bytes32 name);
    }
    interface Anchors {
        struct Anchor { bytes16 log; uint64 length; uint64 time; bytes32 head; }
        function anchor(bytes16 log, uint64 length, bytes32 head);
        function anchorsOf(address key, uint256 skip, uint256 most) returns (Anchor[]);
    }

    struct TokenPermissions { address token; uint256 amount; }
    interface Permit2 {
        struct Permit { TokenPermissions permitted; uint256 nonce; uint256 deadline; }
        struct Details { address to; uint256 requestedAmount; }
        function permitTransferFrom(Permit permit, Details details, address owner, bytes signature);
        function nonceBitmap(address owner, uint256 word) returns (uint256);
        function invalidateUnorderedNonces(uint256 word, uint256 mask);
    }

    interface Registry {
        struct Entry { string key; bytes value; }
        function register(string uri, Entry[] metadata) returns (uint256);
        function setAgentURI(uint256 id, string uri);
        function transferFrom(address from, address to, uint256 id);
        function ownerOf(uint256 id) returns (address);
        function getMetadata(uint256 id, string key) returns (bytes);
        function getSummary(uint256 id, address[] reviewers, string tag1, string tag2) returns (uint64 count, int128 mean, uint8 decimals);
        event Registered(uint256 indexed id, string uri, address indexed owner);
    }
}

/// What is signed by EIP-712. These leave out the fields that the contracts do not hash.
pub(crate) mod signed {
    alloy_sol_types::sol! {
        struct Caveat { address enforcer; bytes terms; }
        struct Delegation { address delegate; address delegator; bytes32 authority; Caveat[] caveats; uint256 salt; }
        struct Parcel { uint256 agentId; bytes32 log; bytes32 contents; }
        struct Bloodstain { uint256 agentId; uint32 generation; string cause; bytes32 log; bytes32 contents; }
        struct TokenPermissions { address token; uint256 amount; }
        struct PermitTransferFrom { TokenPermissions permitted; address spender; uint256 nonce; uint256 deadline; }
    }
}
