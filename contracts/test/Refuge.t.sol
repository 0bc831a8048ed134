// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Feed} from "../dev/Feed.sol";
import {OraclePrice} from "../src/OraclePrice.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {Asset, Order, Route} from "../src/Terms.sol";
import {IPool} from "./Outside.sol";
import {World} from "./World.sol";

/// A second dollar token, as a refuge and as a hop.
contract RefugeTest is World {
    IERC20 private refuge;
    IPool private stable;

    function setUp() public override {
        super.setUp();
        refuge = IERC20(_issueDollars());
        Feed own = new Feed();
        own.set(1e8);
        factory.enableFeeAmount(100, 1);
        stable = factory.createPool(address(refuge), address(usdc), 100);
        stable.initialize(1 << 96);
        stable.mint(address(this), -EDGE, EDGE, 1e15, "");
        terms.others.push(Asset(address(refuge), address(own), 26 hours, address(peg)));
        refuge.transfer(owner, 7_000 * USD);
        _depeg(100);
    }

    function _depeg(uint256 cents) private {
        peg.set(int256(cents * 1e6));
        (uint256 above, uint256 below) = usdc < refuge ? (cents, uint256(100)) : (uint256(100), cents);
        uint160 to = uint160(Math.sqrt((above << 192) / below));
        if (to != stable.slot0()) stable.swap(address(this), to < stable.slot0(), type(int128).max, to, "");
    }

    function _shelter(bool leave, uint256 amount) private returns (bytes4) {
        Order memory order = _order(leave, amount);
        (order.asset, order.route.fee) = (1, 100);
        return _send(order, _calls(order));
    }

    function testFleeingIsAnExitAndComingBackIsAPurchase() public {
        (terms.limits.turnover, terms.limits.loss) = (0, 0);
        _depeg(90);
        _expect(_shelter(false, 10_001 * USD), PolicyCage.NotItsTokens.selector);
        _expect(_shelter(false, 10_000 * USD), DONE);
        uint256 held = cage.heldOf(owner, terms)[1];
        VM.assertEq(refuge.balanceOf(owner), 7_000 * USD + held);
        _expect(_shelter(true, held), PolicyCage.TurnoverSpent.selector);
        (terms.limits.turnover, terms.limits.loss) = (20_000 * USD, 60 * USD);
        _expect(_shelter(true, held + 1), PolicyCage.NotItsTokens.selector);
        _expect(_shelter(true, held), DONE);
        _assertBooksExplainTheWallet();
    }

    function testARefugeIsPricedByBothFeeds() public {
        _depeg(90);
        peg.set(1e8);
        _expect(_shelter(false, 10_000 * USD), PolicyCage.OutsideTheBand.selector);
    }

    function testWithNoFeedForTheQuoteTokenItCanFleeAndCannotComeBack() public {
        peg.set(0);
        _expect(_shelter(false, 10_000 * USD), DONE);
        _expect(_shelter(true, 1_000 * USD), OraclePrice.NoFreshPrice.selector);
    }

    function testASwapPassesOnlyThroughAListedToken() public {
        IPool second = factory.createPool(address(refuge), address(weth), 500);
        (uint256 above, uint256 below) =
            weth < refuge ? (2_000 * USD, uint256(1e18)) : (uint256(1e18), 2_000 * USD);
        second.initialize(uint160(Math.sqrt(Math.mulDiv(above, 1 << 192, below))));
        second.mint(address(this), -EDGE, EDGE, LIQUIDITY, "");
        Order memory order = _order(false, 1_000 * USD);
        order.route = Route(false, 100, 1, 500);
        terms.market.hops.push(address(refuge));
        bytes memory calls = _calls(order);
        terms.market.hops[0] = address(weth);
        _expect(_send(order, calls), PolicyCage.NotTheOrder.selector);
        terms.market.hops[0] = address(refuge);
        _expect(_send(order, calls), DONE);
        _assertBooksExplainTheWallet();
    }
}
