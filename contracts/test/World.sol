// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Feed} from "../dev/Feed.sol";
import {AccountFactory} from "../src/AccountFactory.sol";
import {Caveat, Delegation, Execution, IDelegationManager, IWeth} from "../src/Interfaces.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {Kind, Limits, Market, Oracle, Order, Route, Terms} from "../src/Terms.sol";
import {TradingAccount} from "../src/TradingAccount.sol";
import {IFactory, IManager, IPool, IUsdc, IVm} from "./Outside.sol";

/// The makers' own USDC, WETH, Uniswap V3 and delegation contracts, and an owner who has granted a Golem
/// 10,000 of their 50,000 USDC. The owner also holds 5 WETH that are not the Golem's.
abstract contract World {
    /// The functions that an invariant test may call.
    struct Selectors {
        address target;
        bytes4[] selectors;
    }

    IVm internal constant VM = IVm(address(uint160(uint256(keccak256("hevm cheat code")))));
    uint256 internal constant OWNER_KEY = 0xa11ce;
    uint256 internal constant GOLEM_KEY = 0x901e3;
    address internal constant THIEF = address(0xbad);
    uint256 internal constant USD = 1e6;
    bytes4 internal constant DONE = 0;
    int24 internal constant EDGE = 887_270;
    uint128 internal constant LIQUIDITY = 2e18;

    address internal person = VM.addr(OWNER_KEY);
    /// The delegator: the person's own account, or their trading account.
    address internal owner = person;
    AccountFactory internal accounts;
    TradingAccount internal account;
    address internal golem = VM.addr(GOLEM_KEY);
    IERC20 internal usdc;
    IERC20 internal weth;
    IFactory internal factory;
    IPool internal pool;
    IManager internal manager;
    PolicyCage internal cage;
    Feed internal feed;
    Feed internal peg;
    Feed internal sequencer;
    Terms internal terms;

    function setUp() public virtual {
        VM.warp(1_800_000_000);
        (feed, peg, sequencer) = (new Feed(), new Feed(), new Feed());
        peg.set(1e8);
        sequencer.set(0);
        address router = _deployMarket();
        manager = IManager(_deploy("DelegationManager", abi.encode(address(this))));
        _makeDelegator();
        cage = new PolicyCage(address(manager), address(usdc), address(peg));
        _wait(2 hours, 2_000);

        terms.golem = golem;
        terms.name = "first";
        terms.capital = 10_000 * USD;
        terms.expiry = _now() + 30 days;
        terms.market = Market(address(weth), address(usdc), router, address(0), address(0), new address[](0));
        terms.oracle = Oracle(address(feed), 1 hours, address(sequencer), 1 hours);
        terms.limits =
            Limits(1 days, 20_000 * USD, 60 * USD, 100, 500, 20_000 * USD, 10 minutes, 0.01 ether, 0);
        usdc.transfer(owner, 50_000 * USD);
        weth.transfer(owner, 5 ether);
    }

    /// An invariant test calls only its own functions.
    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(this);
    }

    /// Whether the tokens are in a trading account, and the person has only a plain key.
    function _hasAccount() internal pure virtual returns (bool) {
        return false;
    }

    function _makeDelegator() private {
        if (!_hasAccount()) {
            // What an EIP-7702 authorization does: the owner's address runs the account's code.
            VM.etch(owner, _deploy("EIP7702StatelessDeleGator", abi.encode(manager, address(0x4337))).code);
            return;
        }
        accounts = new AccountFactory(IDelegationManager(address(manager)));
        VM.prank(person);
        accounts.deposit(usdc, 0, new Execution[](0));
        owner = accounts.accountOf(person);
        account = TradingAccount(payable(owner));
    }

    function _deployMarket() private returns (address router) {
        VM.etch(address(0x5169), _deploy("SignatureChecker", "").code);
        (address dollar, address wrapped, address me) = (_issueDollars(), _deploy("WETH9", ""), address(this));
        VM.deal(me, 1e30);
        IWeth(wrapped).deposit{value: 1e30}();
        (usdc, weth) = (IERC20(dollar), IERC20(wrapped));

        factory = IFactory(_deploy("UniswapV3Factory", ""));
        pool = factory.createPool(dollar, wrapped, 500);
        pool.initialize(_sqrtPrice(2_000));
        pool.mint(me, -EDGE, EDGE, LIQUIDITY, "");
        return _deploy("SwapRouter02", abi.encode(address(0), factory, address(0), wrapped));
    }

    function _issueDollars() internal returns (address dollar) {
        address me = address(this);
        dollar = _deploy("FiatTokenV2_2", "");
        IUsdc(dollar).initialize("USD Coin", "USDC", "USD", 6, me, me, me, me);
        IUsdc(dollar).configureMinter(me, 1e24);
        IUsdc(dollar).mint(me, 1e24);
    }

    function _deploy(string memory name, bytes memory arguments) internal returns (address deployed) {
        bytes memory code = VM.parseBytes(VM.readFile(string.concat("../target/contracts/makers/", name)));
        code = bytes.concat(code, arguments);
        // solhint-disable-next-line no-inline-assembly
        assembly {
            deployed := create(0, add(code, 32), mload(code))
        }
        assert(deployed != address(0));
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        IPool(msg.sender).token0().transfer(msg.sender, owed0);
        IPool(msg.sender).token1().transfer(msg.sender, owed1);
    }

    function uniswapV3SwapCallback(int256 owed0, int256 owed1, bytes calldata) external {
        IERC20 token = owed0 > 0 ? IPool(msg.sender).token0() : IPool(msg.sender).token1();
        token.transfer(msg.sender, uint256(owed0 > 0 ? owed0 : owed1));
    }

    function _sqrtPrice(uint256 dollars) private view returns (uint160) {
        (uint256 above, uint256 below) =
            weth < usdc ? (dollars * USD, uint256(1e18)) : (uint256(1e18), dollars * USD);
        return uint160(Math.sqrt(Math.mulDiv(above, 1 << 192, below)));
    }

    /// Trades the pool to a price, and leaves the oracle where it is.
    function _movePool(uint256 dollars) internal {
        (uint160 to, uint160 from) = (_sqrtPrice(dollars), pool.slot0());
        if (to != from) pool.swap(address(this), to < from, type(int128).max, to, "");
    }

    /// Lets time pass, after which the pool and the oracle agree on a price.
    function _wait(uint256 time, uint256 dollars) internal {
        VM.warp(_now() + time);
        _movePool(dollars);
        feed.set(int256(dollars * 1e8));
    }

    function _now() internal view returns (uint256) {
        return VM.getBlockTimestamp();
    }

    function _signed(Delegation memory delegation, uint256 key) internal view returns (Delegation memory) {
        bytes32 digest = keccak256(
            abi.encodePacked("\x19\x01", manager.getDomainHash(), manager.getDelegationHash(delegation))
        );
        (uint8 v, bytes32 r, bytes32 s) = VM.sign(key, digest);
        delegation.signature = abi.encodePacked(r, s, v);
        return delegation;
    }

    /// The owner's grant on the present terms. The order is not part of what the owner signs.
    function _grant(Order memory order) internal returns (Delegation[] memory chain) {
        Caveat[] memory caveats = new Caveat[](1);
        caveats[0] = Caveat(address(cage), abi.encode(terms), abi.encode(order));
        chain = new Delegation[](1);
        chain[0] = Delegation(golem, owner, bytes32(type(uint256).max), caveats, 0, "");
        if (_hasAccount()) {
            VM.prank(person);
            account.grant(chain[0]);
        } else {
            chain[0] = _signed(chain[0], OWNER_KEY);
        }
    }

    /// Sends the same redemption `times` times in one transaction. Returns its error, or `DONE`.
    function _redeem(
        address sender,
        Delegation[] memory chain,
        bytes32 mode,
        bytes memory calls,
        uint256 times
    ) internal returns (bytes4) {
        (bytes[] memory contexts, bytes32[] memory modes, bytes[] memory all) =
            (new bytes[](times), new bytes32[](times), new bytes[](times));
        for (uint256 i; i < times; ++i) {
            (contexts[i], modes[i], all[i]) = (abi.encode(chain), mode, calls);
            Caveat memory caveat = chain[chain.length - 1].caveats[0];
            Order memory order = abi.decode(caveat.args, (Order));
            ++order.turn;
            caveat.args = abi.encode(order);
        }
        VM.prank(sender);
        try manager.redeemDelegations(contexts, modes, all) {
            return DONE;
        } catch (bytes memory reason) {
            return reason.length < 4 ? bytes4(0xffffffff) : bytes4(reason);
        }
    }

    function _order(bool sell, uint256 amount) internal view returns (Order memory) {
        return
            Order(
                sell ? Kind.Sell : Kind.Buy, amount, 1, _now(), cage.booksOf(owner, terms).swaps, 0, _direct()
            );
    }

    function _direct() internal pure returns (Route memory) {
        return Route(false, 500, 0, 0);
    }

    function _calls(Order memory order) internal view returns (bytes memory) {
        return cage.callsFor(owner, terms, order);
    }

    function _send(Order memory order, bytes memory calls) internal returns (bytes4) {
        return _redeem(golem, _grant(order), cage.MODE(), calls, 1);
    }

    function _swap(bool sell, uint256 amount) internal returns (bytes4) {
        return _send(_order(sell, amount), _calls(_order(sell, amount)));
    }

    function _buy(uint256 dollars) internal returns (bytes4) {
        return _swap(false, dollars * USD);
    }

    function _held() internal view returns (uint256) {
        return cage.heldOf(owner, terms)[0];
    }

    function _expect(bytes4 got, bytes4 wanted) internal pure {
        VM.assertEq(uint32(got), uint32(wanted));
    }

    /// The owner's balances are exactly what they began with, changed by the Golem's books.
    function _assertBooksExplainTheWallet() internal view {
        PolicyCage.Books memory books = cage.booksOf(owner, terms);
        VM.assertEq(usdc.balanceOf(owner), uint256(int256(50_000 * USD) + books.proceeds));
        VM.assertEq(weth.balanceOf(owner), 5 ether + _held());
        VM.assertEq(
            usdc.allowance(owner, terms.market.router) + weth.allowance(owner, terms.market.router), 0
        );
    }
}
