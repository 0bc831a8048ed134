//! The interfaces of the delegation manager, Permit2 and Bardo's custody contracts, as far as they are used.

#![allow(unreachable_pub, reason = "the macro makes everything public")]
#![allow(clippy::too_many_arguments, reason = "the macro gives each event a constructor with all its fields")]

alloy_sol_types::sol! {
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

    #[derive(Debug, Default)]
    struct Market { address base; address quote; address router; address routerV4; address annex; address[] hops; }
    #[derive(Debug, PartialEq)]
    struct Asset { address token; address feed; uint256 maxAge; address peg; }
    #[derive(Debug, Default)]
    struct Oracle { address feed; uint256 maxAge; address sequencer; uint256 grace; }
    #[derive(Debug, Default)]
    struct Limits {
        uint256 period; uint256 turnover; uint256 loss; uint256 band; uint256 exitBand;
        uint256 unannounced; uint256 notice; uint256 gas; uint256 debt;
    }
    #[derive(Debug, Default)]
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
        struct Sizing { int256 funded; Limits limits; }
        function sizingOf(address owner, Terms terms) returns (Sizing);
        function lastBooked(address owner, Terms terms) returns (uint256);
        function isListed(address owner, Terms terms) returns (bool);
        function claimed(address owner, address token) returns (uint256);
        function untraded(address owner, address token) returns (int256);
        function list(Terms terms);
        function adjustShare(Terms terms, int256 cash, address token, int256 held);
        function fund(Terms terms, int256 cash, address token, int256 held, Sizing sizing);
        function beginExit(Terms terms, uint256 turn);
        function endExit(Terms terms);
        function carryOver(Terms terms, address earlier);
        event Booked(
            address indexed owner, bytes32 indexed name, uint8 cause, uint8 moveKind, uint256 turn,
            uint256 previousBlock, address token, int256 cash, int256 held
        );
        event Swapped(address indexed owner, bytes32 indexed name, address token, bool sell, uint256 paid, uint256 received);
        event Revoked(address indexed owner, bytes32 indexed name, uint256 before);
        event Reclaimed(address indexed owner, bytes32 indexed name, uint256 cash, address token, uint256 held);
        event Exited(address indexed owner, bytes32 indexed name, int256 proceeds);
        /// The cage of version 0.1.0 has this in place of `adjustShare`.
        function reclaim(Terms terms, uint256 cash, address token, uint256 held);
    }
    struct Move { uint8 kind; uint256 base; uint256 quote; int24 lower; int24 upper; uint160[2] roots; }
    interface Annex {
        struct Standing { int24 lower; int24 upper; uint128 liquidity; uint256[2] fees; uint256[3] loans; uint256 health; }
        function act(Move wanted);
        function close();
        function standing() returns (Standing);
        event Acting(uint8 kind);
        event Moved(uint256[2] tokens, uint256[2] fees, uint128 liquidity, uint256[3] loans);
    }
    interface Tally {
        function mark(address token, uint256 least);
        function forward(address token, uint256 held, address to);
        function check(address token, int256 least, uint256 deadline);
    }
    interface SmartAccount {
        function execute(bytes32 mode, bytes calls);
        function executeFromExecutor(bytes32 mode, bytes calls);
    }
    interface TradingAccount {
        function execute(Execution[] calls);
        function grant(Delegation delegation);
        function release(address cage, address token, uint256 most);
        function requireFree(address cage, address token, uint256 spare);
        function withdraw(address token);
        function runs(bytes32 batch) returns (uint256);
        function keys() returns (address[]);
        event Released(address indexed token, uint256 amount);
    }
    interface AccountFactory {
        function deposit(address token, uint256 amount, Execution[] calls);
    }
    interface Vault {
        struct Charter { string name; uint256 cap; uint16 managementFee; uint16 performanceFee; }
        function create(Charter charter) returns (address);
        function isVault(address vault) returns (bool);
        function vaults(uint256 skip, uint256 most) returns (address[]);
        event Created(address indexed vault, address indexed curator);
        function charter() returns (string name, uint256 cap, uint16 managementFee, uint16 performanceFee);
        function CAGE() returns (address);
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
    interface Weth {
        event Deposit(address indexed owner, uint256 amount);
        event Withdrawal(address indexed owner, uint256 amount);
    }
    interface Warden {
        function notices(address owner, address golem, bytes32 name) returns (uint256 amount, uint256 givenAt);
        function announce(address owner, bytes32 name, uint256 amount);
        function cancel(address owner, address golem, bytes32 name);
    }

    struct TokenPermissions { address token; uint256 amount; }
    interface Permit2 {
        struct Permit { TokenPermissions permitted; uint256 nonce; uint256 deadline; }
        struct Details { address to; uint256 requestedAmount; }
        function permitTransferFrom(Permit permit, Details details, address owner, bytes signature);
        function nonceBitmap(address owner, uint256 word) returns (uint256);
        function invalidateUnorderedNonces(uint256 word, uint256 mask);
    }
}

impl From<golem_evm::Call> for Execution {
    fn from(call: golem_evm::Call) -> Self {
        Self {
            target: call.to(),
            value: alloy_primitives::U256::from(call.value()),
            callData: call.data().clone(),
        }
    }
}

/// What is signed by EIP-712. These leave out the fields that the contracts do not hash.
pub(crate) mod typed {
    alloy_sol_types::sol! {
        struct Caveat { address enforcer; bytes terms; }
        struct Delegation { address delegate; address delegator; bytes32 authority; Caveat[] caveats; uint256 salt; }
        struct TokenPermissions { address token; uint256 amount; }
        struct PermitTransferFrom { TokenPermissions permitted; address spender; uint256 nonce; uint256 deadline; }
    }
}
