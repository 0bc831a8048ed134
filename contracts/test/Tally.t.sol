// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Tally} from "../src/Tally.sol";
import {World} from "./World.sol";

contract TallyTest is World {
    address private constant ROUTER = address(0x707e5);
    Tally private tally;

    function setUp() public override {
        super.setUp();
        tally = new Tally();
        VM.prank(owner);
        weth.approve(address(tally), type(uint256).max);
    }

    function testFuzzItForwardsWhatCameInAndWhatWasHeldAndNoMore(uint64 gained, uint256 held) public {
        held %= 5 ether;
        VM.prank(owner);
        tally.mark(weth, 5 ether);
        weth.transfer(owner, gained);
        VM.prank(owner);
        tally.forward(weth, held, ROUTER);
        VM.assertEq(weth.balanceOf(ROUTER), gained + held);
        VM.assertEq(weth.balanceOf(owner), 5 ether - held);
    }

    function testItMovesNothingWithoutTheCallersOwnMarkAndNobodyElsesTokens() public {
        VM.prank(THIEF);
        tally.mark(weth, 0);
        VM.expectRevert();
        VM.prank(THIEF);
        tally.forward(weth, 1, THIEF);
        VM.expectRevert();
        VM.prank(owner);
        tally.forward(weth, 1, ROUTER);
    }

    function testItRevertsIfTokensHaveLeftOrTooLittleCameInOrItIsLate() public {
        VM.expectRevert();
        VM.prank(owner);
        tally.mark(weth, 5 ether + 1);
        VM.prank(owner);
        tally.mark(usdc, 0);
        usdc.transfer(owner, 7);
        uint256 time = _now();
        VM.prank(owner);
        tally.check(usdc, 7, time);
        VM.expectRevert();
        VM.prank(owner);
        tally.check(usdc, 8, time);
        VM.expectRevert();
        VM.prank(owner);
        tally.check(usdc, 7, time - 1);
    }
}
