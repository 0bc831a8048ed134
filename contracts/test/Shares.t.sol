// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Delegation} from "../src/Interfaces.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {Shares} from "../src/Shares.sol";
import {Order, Terms} from "../src/Terms.sol";
import {World} from "./World.sol";

/// What an owner can do to a Golem's share.
contract SharesTest is World {
    int256 private constant DOLLAR = 1e6;

    function _adjust(int256 cash, int256 held) private {
        VM.prank(owner);
        cage.adjustShare(terms, cash, address(weth), held);
    }

    function _refused(int256 cash, int256 held) private {
        VM.expectRevert(Shares.NotTheOwners.selector);
        _adjust(cash, held);
    }

    function testWhatTheOwnerTakesBackIsOutOfReach() public {
        _expect(_buy(6_000), DONE);
        uint256 held = _held();
        VM.prank(THIEF);
        cage.adjustShare(terms, -1, address(weth), -1);
        VM.assertEq(_held(), held);
        _adjust(-3_000 * DOLLAR, type(int256).min);
        _expect(_swap(true, held), PolicyCage.NotItsTokens.selector);
        _expect(_swap(false, 1_000 * USD + 1), PolicyCage.NotItsTokens.selector);
        _expect(_buy(1_000), DONE);
    }

    function testFuzzWhatIsHandedOverCanBeTradedAndNoMore(uint32 cash, uint64 held) public {
        uint256 tokens = 0.01 ether + held % 4 ether;
        _adjust(int256(uint256(cash)), int256(tokens));
        _expect(_swap(true, tokens + 1), PolicyCage.NotItsTokens.selector);
        _expect(_swap(false, 10_000 * USD + cash + 1), PolicyCage.NotItsTokens.selector);
        _expect(_swap(false, 10_000 * USD + cash), DONE);
        _expect(_swap(true, _held()), DONE);
        VM.assertEq(weth.balanceOf(owner), 5 ether - tokens);
    }

    function testNothingIsHandedOverThatTheOwnerLacksOrThatIsASiblings() public {
        Terms memory sibling = terms;
        sibling.name = "second";
        VM.prank(owner);
        cage.adjustShare(sibling, 0, address(weth), 2 ether);
        _refused(30_000 * DOLLAR + 1, 0);
        _refused(0, 3 ether + 1);
        _adjust(30_000 * DOLLAR, 3 ether);
        VM.prank(owner);
        cage.revokeBefore("second", 1);
        _refused(0, 2 ether + 1);
        _adjust(10_000 * DOLLAR, 2 ether);
        VM.expectRevert(Shares.NotItsToken.selector);
        cage.adjustShare(terms, 0, address(usdc), 1);
        _wait(30 days, 2_000);
        VM.assertEq(cage.claimed(owner, address(usdc)), 0);
    }

    function testAGrantThatWasNeverListedCountsFromItsFirstUse() public {
        VM.assertEq(cage.claimed(owner, address(usdc)), 0);
        _expect(_buy(4_000), DONE);
        VM.assertEq(cage.claimed(owner, address(usdc)), 6_000 * USD);
    }

    function testFundingBringsItsOwnLimitsUntilARenewalStatesOthers() public {
        Shares.Sizing memory sizing = Shares.Sizing(30_000 * DOLLAR, terms.limits);
        (sizing.limits.turnover, sizing.limits.unannounced) = (80_000 * USD, 80_000 * USD);
        VM.prank(THIEF);
        cage.fund(terms, 0, address(weth), 0, sizing);
        VM.assertEq(cage.sizingOf(owner, terms).limits.turnover, 20_000 * USD);
        VM.prank(owner);
        cage.fund(terms, 30_000 * DOLLAR, address(weth), 0, sizing);
        _expect(_buy(30_000), DONE);
        terms.serial = 1;
        _expect(_buy(10_000), PolicyCage.TurnoverSpent.selector);
        assert(cage.sizingOf(owner, terms).funded == 30_000 * DOLLAR);
    }

    function testAnExitBooksWhatComesInAndCannotSellMoreThanTheShare() public {
        _expect(_buy(2_000), DONE);
        uint256 held = _held();
        VM.prank(owner);
        cage.beginExit(terms, 1);
        weth.transfer(owner, 2 ether);
        VM.prank(owner);
        cage.endExit(terms);
        VM.assertEq(_held(), held + 2 ether);

        VM.startPrank(owner);
        cage.beginExit(terms, 2);
        weth.transfer(address(this), _held() + 1);
        VM.expectRevert();
        cage.endExit(terms);
    }

    function testAnExitLeavesOnlyItsProceedsAndCannotRaceTheKey() public {
        _expect(_buy(10_000), DONE);
        Order memory stop = _order(true, _held());
        VM.expectRevert(Shares.OutOfTurn.selector);
        VM.prank(owner);
        cage.beginExit(terms, 0);
        VM.expectRevert(Shares.NotExiting.selector);
        VM.prank(owner);
        cage.endExit(terms);

        VM.startPrank(owner);
        cage.beginExit(terms, 1);
        weth.transfer(address(this), stop.amountIn);
        VM.stopPrank();
        usdc.transfer(owner, 9_000 * USD);
        VM.prank(owner);
        cage.endExit(terms);
        _expect(_send(stop, _calls(stop)), Shares.OutOfTurn.selector);
        VM.assertEq(_held(), 0);
        _assertBooksExplainTheWallet();
    }

    function _sellHavingSeen(int256 seen) private returns (bytes4) {
        Order memory order = _order(true, _held() / 2);
        Delegation[] memory chain = _grant(order);
        chain[0].caveats[0].args = abi.encode(order, seen);
        return _redeem(golem, chain, cage.MODE(), _calls(order), 1);
    }

    function testASaleOnItsWayFailsAfterOneByHandAndNotAfterASiblings() public {
        _expect(_buy(4_000), DONE);
        terms.name = "second";
        _expect(_buy(4_000), DONE);
        int256 seen = cage.untraded(owner, address(weth));
        _expect(_swap(true, _held()), DONE);
        terms.name = "first";
        _expect(_sellHavingSeen(seen), DONE);
        VM.prank(owner);
        weth.transfer(address(this), 1);
        _expect(_sellHavingSeen(seen), PolicyCage.WalletChanged.selector);
    }

    function _carry(PolicyCage to, PolicyCage from) private {
        Terms memory renewed = terms;
        renewed.serial = 1;
        VM.prank(owner);
        to.carryOver(renewed, from);
    }

    function testALateCarryOverDoesNotUndoWhatTheOwnerHasDoneSince() public {
        PolicyCage earlier = cage;
        _expect(_buy(6_000), DONE);
        cage = new PolicyCage(address(manager), address(usdc), address(peg));
        _carry(cage, earlier);
        _adjust(0, type(int256).min);
        _carry(cage, earlier);
        VM.assertEq(_held(), 0);
    }

    function testBooksAreCarriedIntoANewCageUntilItIsFirstUsed() public {
        PolicyCage earlier = cage;
        PolicyCage later = new PolicyCage(address(manager), address(usdc), address(peg));
        _expect(_buy(6_000), DONE);
        _carry(later, earlier);
        _expect(_swap(true, _held() / 2), DONE);
        _carry(later, earlier);
        (cage, terms.serial) = (later, 1);
        _assertBooksExplainTheWallet();
        VM.assertEq(cage.booksOf(owner, terms).turnover, 6_000 * USD);
        _expect(_swap(true, _held()), DONE);
        _carry(later, earlier);
        VM.assertEq(_held(), 0);
        _assertBooksExplainTheWallet();
    }
}
