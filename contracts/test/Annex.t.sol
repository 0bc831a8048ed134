// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {AnnexV3} from "../src/AnnexV3.sol";
import {Delegation, ILender, IUniswapPool} from "../src/Interfaces.sol";
import {Moves} from "../src/Moves.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {Kind, Move, MoveKind, Order} from "../src/Terms.sol";
import {World} from "./World.sol";

/// Liquidity through PolicyCage. Loans are tested on the local chain, which has Aave.
contract AnnexTest is World {
    AnnexV3 private annex;

    function setUp() public override {
        super.setUp();
        annex = new AnnexV3(owner, weth, usdc, ILender(address(0)), IUniswapPool(address(pool)));
        terms.market.annex = address(annex);
        _buy(4_000);
    }

    function _move(Move memory move, bytes memory calls) private returns (bytes4) {
        Order memory order = Order(Kind.Move, 0, 0, _now(), cage.booksOf(owner, terms).swaps, 0, _direct());
        Delegation[] memory chain = _grant(order);
        chain[0].caveats[0].args = abi.encode(order, move);
        return _redeem(golem, chain, cage.MODE(), calls, 1);
    }

    function _act(Move memory move) private returns (bytes4) {
        return _move(move, cage.callsForMove(terms, move));
    }

    /// Over every price.
    function _providing(uint256 base, uint256 quote) private pure returns (Move memory) {
        return Move(MoveKind.Provide, base, quote, -EDGE, EDGE, [uint160(1), type(uint160).max]);
    }

    function _withdrawing() private pure returns (Move memory move) {
        move.kind = MoveKind.Withdraw;
    }

    function _assertNothingIsApproved() private view {
        VM.assertEq(usdc.allowance(owner, address(annex)) + weth.allowance(owner, address(annex)), 0);
        _assertBooksExplainTheWallet();
    }

    function testLiquidityComesBackWithItsFeesEvenWithNoOracleAndNoAllowanceLeft() public {
        _expect(_act(_providing(_held(), 6_000 * USD)), DONE);
        _assertNothingIsApproved();
        _movePool(2_400);
        _movePool(2_000);
        VM.assertGt(annex.standing().fees[1], 0);
        VM.warp(_now() + 5 hours);
        (terms.limits.turnover, terms.limits.loss) = (0, 0);
        _expect(_act(_withdrawing()), DONE);
        VM.assertEq(annex.standing().liquidity, 0);
        VM.assertGt(usdc.balanceOf(owner), 46_000 * USD);
        _assertNothingIsApproved();
    }

    function testOnlyItsOwnTokensGoInAndOnlyByTheOrdersOwnCalls() public {
        _expect(_act(_providing(_held() + 1, USD)), PolicyCage.NotItsTokens.selector);
        _expect(_act(_providing(1, 6_001 * USD)), PolicyCage.NotItsTokens.selector);
        bytes memory greedy = cage.callsForMove(terms, _providing(5 ether, 40_000 * USD));
        _expect(_move(_providing(1, 1), greedy), PolicyCage.NotTheOrder.selector);
        terms.market.annex = address(0);
        _expect(_act(_providing(1 ether, USD)), PolicyCage.NotTheOrder.selector);
    }

    function testProvidingAtAFalsePriceIsRefusedOrCountsAsALoss() public {
        _movePool(2_030);
        _expect(_act(_providing(_held(), 4_000 * USD)), Moves.PoolOffTheOracle.selector);
        _movePool(2_019);
        _expect(_act(_providing(_held(), 4_000 * USD)), DONE);
        _expect(_act(_withdrawing()), DONE);
        _expect(_act(_providing(_held(), 4_000 * USD)), PolicyCage.LossSpent.selector);
    }

    function testARangeIsPricedInTheQuoteToken() public {
        peg.set(0.8e8);
        _expect(_act(_providing(_held(), 4_000 * USD)), Moves.PoolOffTheOracle.selector);
        _movePool(2_500);
        _expect(_act(_providing(_held(), 4_000 * USD)), DONE);
    }

    function testNobodyButTheOwnerReachesIt() public {
        _expect(_act(_providing(_held(), 4_000 * USD)), DONE);
        bytes[3] memory calls = [
            abi.encodeCall(annex.act, (_withdrawing())),
            abi.encodeCall(annex.close, ()),
            abi.encodeCall(annex.uniswapV3MintCallback, (0, 0, ""))
        ];
        for (uint256 i; i < calls.length; ++i) {
            VM.prank(golem);
            // solhint-disable-next-line avoid-low-level-calls
            (bool done,) = address(annex).call(calls[i]);
            assert(!done);
        }
        VM.prank(owner);
        annex.close();
        VM.assertGt(usdc.balanceOf(owner), 45_999 * USD);
    }
}
