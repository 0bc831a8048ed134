// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Annex} from "../src/Annex.sol";
import {Moves} from "../src/Moves.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {MoveKind} from "../src/Terms.sol";
import {Lender} from "./Lender.sol";

/// Repaying a loan out of its own collateral, by a flash swap.
contract DeleverageTest is Lender {
    uint256 private constant ALL = type(uint256).max;

    function setUp() public override {
        super.setUp();
        _lever();
    }

    function _assertNothingStaysBehind() private view {
        VM.assertEq(usdc.balanceOf(address(annex)) + weth.balanceOf(address(annex)), 0);
        VM.assertEq(usdc.allowance(address(annex), address(lender)), 0);
        _assertBooksExplainTheWallet();
    }

    function testALoanTooWeakToUnwindInStepsIsClosedWithNoneOfTheOwnersTokens() public {
        _wait(1 minutes, 820);
        _expect(_act(MoveKind.Redeem, 0.01 ether, 0), Moves.Unhealthy.selector);
        terms.limits.loss = 0;
        _expect(_act(MoveKind.Deleverage, ALL, ALL), DONE);
        VM.assertEq(annex.loans()[2], 0);
        VM.assertEq(usdc.balanceOf(owner), 40_000 * USD);
        _expect(_act(MoveKind.Redeem, ALL, 0), DONE);
        VM.assertGt(_held(), 1.38 ether);
        _assertNothingStaysBehind();
    }

    function testItIsHeldToASalesBandAndToItsOwnLimitAndCountsAsALoss() public {
        _movePool(1_890);
        _expect(_act(MoveKind.Deleverage, ALL, ALL), PolicyCage.OutsideTheBand.selector);
        _movePool(1_940);
        _expect(_act(MoveKind.Deleverage, 2.55 ether, ALL), Annex.TooLittle.selector);
        _expect(_act(MoveKind.Deleverage, 2.6 ether, ALL), DONE);
        VM.assertGt(cage.booksOf(owner, terms).loss, 150 * USD);
    }

    function testTheOwnerNeedsNoOracleAndNobodyElseReachesIt() public {
        _wait(1 minutes, 700);
        feed.set(0);
        VM.assertEq(annex.standing().health, 0);
        VM.expectRevert();
        annex.uniswapV3SwapCallback(1, -1, "");
        VM.expectRevert();
        annex.act(_moving(MoveKind.Deleverage, ALL, ALL));
        VM.prank(owner);
        annex.act(_moving(MoveKind.Deleverage, ALL, ALL));
        VM.assertEq(annex.loans()[2], 0);
    }

    function testCollateralThatCannotCoverTheDebtIsLeftWhole() public {
        _wait(1 minutes, 600);
        _expect(_act(MoveKind.Deleverage, ALL, ALL), Annex.TooLittle.selector);
    }

    /// forge-config: default.fuzz.runs = 64
    function testFuzzAnyPartIsRepaidExactlyAndLeavesTheLoanHealthier(uint256 dollars, uint256 amount) public {
        dollars = 810 + dollars % 3_000;
        _wait(1 minutes, dollars);
        (uint256[3] memory before, uint256 health) = (annex.loans(), annex.health());
        amount = USD + amount % (before[2] - USD);
        _expect(_act(MoveKind.Deleverage, ALL, amount), DONE);
        // The lender rounds a balance by a unit.
        VM.assertLe(annex.loans()[2], before[2] - amount + 1);
        VM.assertLe((before[0] - annex.loans()[0]) * dollars / 1e12, amount * 1_001 / 1_000);
        VM.assertGt(annex.health(), health);
        _assertNothingStaysBehind();
    }
}

/// A thief has the key, borrows, and pushes the pool against each repayment. The true price stays at 2,000.
contract StolenKeyWithALoanTest is Lender {
    uint256 private repayments;

    function setUp() public override {
        super.setUp();
        _lever();
    }

    function targetSelectors() external view returns (Selectors[] memory targets) {
        targets = new Selectors[](1);
        targets[0] = Selectors(address(this), new bytes4[](3));
        targets[0].selectors[0] = this.repayCheap.selector;
        targets[0].selectors[1] = this.borrow.selector;
        targets[0].selectors[2] = this.buyAndPledge.selector;
    }

    function repayCheap(uint256 amount, uint8 push) external {
        _movePool(2_000 - uint256(push % 120));
        uint256 debt = annex.loans()[2];
        _act(MoveKind.Deleverage, type(uint256).max, amount % (6_000 * USD));
        if (annex.loans()[2] < debt) ++repayments;
    }

    function borrow(uint256 amount) external {
        _act(MoveKind.Borrow, 0, amount % (6_000 * USD));
    }

    function buyAndPledge(uint256 amount) external {
        _movePool(2_000);
        _swap(false, amount % (6_000 * USD));
        _act(MoveKind.Supply, _held(), 0);
    }

    /// The bound is a sale's: the period's `loss`, and then `exitBand` of the largest position that the debt allows.
    /// forge-config: default.invariant.runs = 8
    /// forge-config: default.invariant.depth = 40
    function invariantTheOwnerLosesNoMoreThanTheySigned() public view virtual {
        uint256[3] memory loans = annex.loans();
        uint256 worth = usdc.balanceOf(owner) + (weth.balanceOf(owner) + loans[0]) * 2_000 * USD / 1 ether;
        uint256 oneExit = (terms.capital + terms.limits.debt) * terms.limits.exitBand / 10_000;
        VM.assertLe(60_000 * USD + loans[2], worth + terms.limits.loss + oneExit);
        VM.assertLe(40_000 * USD, usdc.balanceOf(owner));
        _assertBooksExplainTheWallet();
    }

    /// A run in which nothing was repaid would prove nothing.
    function afterInvariant() public view {
        VM.assertGt(repayments, 0);
    }
}

/// The same thief, against a trading account.
contract AccountStolenKeyWithALoanTest is StolenKeyWithALoanTest {
    function _hasAccount() internal pure override returns (bool) {
        return true;
    }

    /// Forge does not pass these settings down.
    /// forge-config: default.invariant.runs = 8
    /// forge-config: default.invariant.depth = 40
    function invariantTheOwnerLosesNoMoreThanTheySigned() public view override {
        super.invariantTheOwnerLosesNoMoreThanTheySigned();
    }
}
