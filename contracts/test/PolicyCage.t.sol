// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Caveat, Delegation, Execution} from "../src/Interfaces.sol";
import {OraclePrice} from "../src/OraclePrice.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {Shares} from "../src/Shares.sol";
import {Kind, Order, Terms} from "../src/Terms.sol";
import {World} from "./World.sol";

/// What someone who holds the Golem's key can and cannot do.
contract PolicyCageTest is World {
    function testARoundTripStaysInTheOwnersWalletAndCostsTwoFees() public {
        _expect(_buy(10_000), DONE);
        _assertBooksExplainTheWallet();
        _expect(_swap(true, _held()), DONE);
        _assertBooksExplainTheWallet();
        VM.assertEq((50_000 * USD - usdc.balanceOf(owner) + USD / 2) / USD, 10);
    }

    function testAnOrderCannotFillTwice() public {
        Order memory order = _order(false, 100 * USD);
        _expect(_send(order, _calls(order)), DONE);
        _expect(_send(order, _calls(order)), Shares.OutOfTurn.selector);
    }

    function testOutputCannotBeRedirected() public {
        Order memory order = _order(false, 100 * USD);
        _expect(_send(order, cage.callsFor(THIEF, terms, order)), PolicyCage.NotTheOrder.selector);
    }

    function testNoOtherRouterOrTokenCanBeUsed() public {
        Order memory order = _order(false, 100 * USD);
        Terms[3] memory others = [terms, terms, terms];
        (others[0].market.quote, others[1].market.router, others[2].market.base) = (THIEF, THIEF, THIEF);
        for (uint256 i; i < others.length; ++i) {
            _expect(_send(order, cage.callsFor(owner, others[i], order)), PolicyCage.NotTheOrder.selector);
        }
    }

    function testNoSpenderCanBeApprovedAndNothingTransferred() public {
        Order memory order = _order(false, 100 * USD);
        Execution[] memory honest = abi.decode(_calls(order), (Execution[]));
        bytes[2] memory thefts =
            [abi.encodeCall(IERC20.approve, (THIEF, 1)), abi.encodeCall(IERC20.transfer, (THIEF, 1))];
        for (uint256 i; i < thefts.length; ++i) {
            Execution[] memory calls = new Execution[](3);
            (calls[0], calls[1], calls[2]) = (honest[0], honest[1], Execution(address(usdc), 0, thefts[i]));
            _expect(_send(order, abi.encode(calls)), PolicyCage.NotTheOrder.selector);
            bytes memory single = abi.encodePacked(usdc, uint256(0), thefts[i]);
            _expect(_redeem(golem, _grant(order), 0, single, 1), PolicyCage.NotTheOrder.selector);
        }
    }

    function testAFailedSwapCannotLeaveItsApprovalStanding() public {
        Order memory order = Order(Kind.Buy, 100 * USD, 100 ether, _now(), 0, 0, _direct());
        bytes32 tryMode = cage.MODE() | bytes32(uint256(1) << 240);
        _expect(_redeem(golem, _grant(order), tryMode, _calls(order), 1), PolicyCage.NotTheOrder.selector);
    }

    function testAPartFillCannotLeaveItsApprovalStanding() public {
        pool.burn(-EDGE, EDGE, LIQUIDITY);
        int24 middle = weth < usdc ? int24(-200_310) : int24(200_310);
        pool.mint(address(this), middle - 20, middle + 20, 1e15, "");
        _expect(_buy(5_000), PolicyCage.NotFilled.selector);
    }

    function testFuzzAnyChangeToTheCallsIsRefused(uint16 place, uint8 bit) public {
        Order memory order = _order(false, 100 * USD);
        bytes memory calls = _calls(order);
        calls[place % calls.length] ^= bytes1(uint8(1) << (bit % 8));
        _expect(_send(order, calls), PolicyCage.NotTheOrder.selector);
    }

    function testTheTermsCannotBeChanged() public {
        Order memory order = _order(false, 100 * USD);
        Delegation[] memory chain = _grant(order);
        terms.capital *= 2;
        chain[0].caveats[0].terms = abi.encode(terms);
        _expect(
            _redeem(golem, chain, cage.MODE(), _calls(order), 1),
            bytes4(keccak256("InvalidERC1271Signature()"))
        );
    }

    function testTheRightCannotBePassedOn() public {
        Order memory order = _order(false, 100 * USD);
        Delegation[] memory chain = new Delegation[](2);
        chain[1] = _grant(order)[0];
        chain[0] = _signed(
            Delegation(THIEF, golem, manager.getDelegationHash(chain[1]), new Caveat[](0), 0, ""), GOLEM_KEY
        );
        _expect(_redeem(THIEF, chain, cage.MODE(), _calls(order), 1), PolicyCage.NotTheGolem.selector);
    }

    function testOnlyTheManagerCanMoveTheBooks() public {
        Order memory order = _order(false, 100 * USD);
        try cage.beforeHook(
            abi.encode(terms), abi.encode(order), cage.MODE(), _calls(order), 0, owner, golem
        ) {
            assert(false);
        } catch (bytes memory reason) {
            _expect(bytes4(reason), PolicyCage.NotTheManager.selector);
        }
    }

    function testFuzzAPoolPricedAwayFromTheOracleIsRefused(uint16 away) public {
        _expect(_buy(1_000), DONE);
        _movePool(2_021 + uint256(away));
        _expect(_buy(1_000), PolicyCage.OutsideTheBand.selector);
        _movePool(1_900 - away % 1_900);
        _expect(_swap(true, _held()), PolicyCage.OutsideTheBand.selector);
    }

    function testManySmallCallsCannotPassThePeriodsTurnover() public {
        terms.limits.turnover = 1_000 * USD;
        Order memory order = _order(false, 50 * USD);
        _expect(
            _redeem(golem, _grant(order), cage.MODE(), _calls(order), 21), PolicyCage.TurnoverSpent.selector
        );
        for (uint256 i; i < 20; ++i) {
            _expect(_buy(50), DONE);
            _expect(_swap(true, _held()), DONE);
        }
        _expect(_swap(false, 1), PolicyCage.TurnoverSpent.selector);
        _wait(1 days - 1, 2_000);
        _expect(_buy(50), PolicyCage.TurnoverSpent.selector);
        _wait(1, 2_000);
        _expect(_buy(50), DONE);
    }

    function testManySmallLossesCannotPassThePeriodsLimitAndAGainEarnsNoRoom() public {
        _movePool(1_800);
        _expect(_buy(1_000), DONE);
        // Each of these loses about 4.50, just inside the band.
        _movePool(2_017);
        uint256 purchases;
        while (_buy(500) == DONE) ++purchases;
        VM.assertEq(purchases, 13);
        _expect(_buy(500), PolicyCage.LossSpent.selector);
    }

    function testDustCannotLoseByRounding() public {
        _expect(_swap(false, 2), PolicyCage.OutsideTheBand.selector);
        _expect(_swap(false, 0), PolicyCage.NotTheOrder.selector);
    }

    function testTheOwnersOtherHoldingsAreOutOfReach() public {
        _expect(_swap(true, 1 ether), PolicyCage.NotItsTokens.selector);
        _expect(_swap(false, 10_000 * USD + 1), PolicyCage.NotItsTokens.selector);
        _expect(_buy(10_000), DONE);
        _expect(_buy(1), PolicyCage.NotItsTokens.selector);
        _expect(_swap(true, _held() + 1), PolicyCage.NotItsTokens.selector);
    }

    function testASiblingsShareIsOutOfReachAndARenewalKeepsItsOwn() public {
        _expect(_buy(10_000), DONE);
        uint256 held = _held();
        terms.name = "second";
        _expect(_swap(true, held), PolicyCage.NotItsTokens.selector);
        (terms.name, terms.expiry) = ("first", terms.expiry + 30 days);
        _expect(_buy(1), PolicyCage.NotItsTokens.selector);
        _expect(_swap(true, held), DONE);
    }

    function testGainsCanBeTradedAndLossesAreNotMadeUp() public {
        _expect(_buy(10_000), DONE);
        _wait(1 days, 3_000);
        _expect(_swap(true, _held()), DONE);
        _expect(_buy(14_900), DONE);
        _wait(1 days, 1_000);
        _expect(_swap(true, _held()), DONE);
        _expect(_buy(5_100), PolicyCage.NotItsTokens.selector);
    }

    function testNothingWorksAfterExpiry() public {
        _wait(30 days - 1, 2_000);
        _expect(_buy(100), DONE);
        _wait(1, 2_000);
        _expect(_buy(100), PolicyCage.Expired.selector);
        _expect(_swap(true, _held()), PolicyCage.Expired.selector);
    }

    function testNothingWorksAfterRevocation() public {
        _expect(_buy(100), DONE);
        Delegation memory grant = _grant(_order(false, 1))[0];
        VM.prank(owner);
        manager.disableDelegation(grant);
        _expect(_buy(100), bytes4(keccak256("CannotUseADisabledDelegation()")));
        _expect(_swap(true, _held()), bytes4(keccak256("CannotUseADisabledDelegation()")));
    }

    function testNothingTradesWithoutAFreshPrice() public {
        VM.warp(_now() + 1 hours + 1);
        _expect(_buy(100), OraclePrice.NoFreshPrice.selector);
        feed.set(0);
        _expect(_buy(100), OraclePrice.NoFreshPrice.selector);
        sequencer.set(1);
        _wait(2 hours, 2_000);
        _expect(_buy(100), OraclePrice.SequencerDown.selector);
        sequencer.set(0);
        _expect(_buy(100), OraclePrice.SequencerDown.selector);
        _wait(1 hours, 2_000);
        _expect(_buy(100), DONE);
    }

    function testAStopGetsOutInACrashWithEveryLimitOnPurchasesSpent() public {
        (terms.limits.turnover, terms.limits.unannounced) = (10_000 * USD, 10_000 * USD);
        _expect(_buy(10_000), DONE);
        terms.limits.loss = cage.booksOf(owner, terms).loss;
        // The price falls 30%, and the pool runs 4% ahead of the oracle.
        _wait(1 hours, 1_400);
        _movePool(1_344);
        _expect(_swap(true, _held()), DONE);
        VM.assertEq(_held(), 0);
        _expect(_buy(1), PolicyCage.TurnoverSpent.selector);
    }

    function testABadSaleStopsPurchasesAndNotSales() public {
        _expect(_buy(10_000), DONE);
        _movePool(1_920);
        _expect(_swap(true, _held() / 2), DONE);
        _expect(_swap(true, _held()), DONE);
        _movePool(2_000);
        _expect(_buy(100), PolicyCage.LossSpent.selector);
    }

    function testASaleNeedsOnlyANewPriceAfterAnOutage() public {
        _expect(_buy(100), DONE);
        sequencer.set(0);
        _expect(_swap(true, _held()), OraclePrice.SequencerDown.selector);
        _wait(1, 2_000);
        _expect(_buy(100), OraclePrice.SequencerDown.selector);
        _expect(_swap(true, _held()), DONE);
    }

    function testStrayEtherInTheRouterCannotBlockASale() public {
        _expect(_buy(100), DONE);
        VM.deal(terms.market.router, 1 ether);
        _expect(_swap(true, _held()), DONE);
        _assertBooksExplainTheWallet();
    }

    function testARenewalEndsTheOldGrantAndARevocationEndsAll() public {
        terms.serial = 2;
        _expect(_buy(100), DONE);
        terms.serial = 1;
        _expect(_buy(100), PolicyCage.Superseded.selector);
        terms.serial = 2;
        VM.prank(THIEF);
        cage.revokeBefore(terms.name, 3);
        _expect(_buy(100), DONE);
        for (uint256 serial = 3; serial > 1; --serial) {
            VM.prank(owner);
            cage.revokeBefore(terms.name, serial);
            _expect(_swap(true, _held()), PolicyCage.Superseded.selector);
        }
    }

    function testFuzzTheBandFollowsTheQuoteTokenOffItsPeg(uint8 seed) public {
        uint256 cents = seed % 2 == 0 ? 50 + seed % 40 : 110 + seed % 40;
        _expect(_buy(1_000), DONE);
        peg.set(int256(cents * 1e6));
        // A pool that is still at the dollar price is now far from fair, on one side or the other.
        _expect(cents < 100 ? _swap(true, _held()) : _buy(1_000), PolicyCage.OutsideTheBand.selector);
        _movePool(200_000 / cents);
        _expect(_buy(1_000), DONE);
        _expect(_swap(true, _held()), DONE);
    }

    function testNoFaultOfTheQuoteTokensFeedBlocksASaleForGood() public {
        _expect(_buy(4_000), DONE);
        uint256 part = _held() / 4;
        // The feed stops in a depeg, which then ends.
        peg.set(0.8e8);
        _expect(_swap(true, part), PolicyCage.OutsideTheBand.selector);
        _wait(26 hours + 1, 2_000);
        _expect(_swap(true, part), DONE);
        peg.set(-1);
        _expect(_swap(true, part), DONE);
        VM.etch(address(peg), hex"fe");
        _expect(_swap(true, part), DONE);
        VM.etch(address(peg), "");
        _movePool(1_890);
        _expect(_swap(true, part), PolicyCage.OutsideTheBand.selector);
        _movePool(2_000);
        _expect(_swap(true, part), DONE);
    }

    function _refuel(uint256 amount) private returns (bytes4) {
        Order memory order = Order(Kind.Refuel, amount, 1, 0, 0, 0, _direct());
        return _send(order, _calls(order));
    }

    function testFuzzWithTheDaysGasSpentItCanDrawForAnExitAndForNoPurchase(uint40 baseFee) public {
        VM.deal(owner, 1 ether);
        _expect(_refuel(0.01 ether), DONE);
        _expect(_buy(1_000), DONE);
        VM.fee(uint256(baseFee) + 1);
        uint256 extra = baseFee < 75 gwei ? 4_000_000 * (uint256(baseFee) + 1) : 0.3 ether;
        _expect(_refuel(extra + 1), PolicyCage.GasSpent.selector);
        _expect(_refuel(extra), DONE);
        _expect(_buy(1_000), PolicyCage.GasSpent.selector);
        _expect(_swap(true, _held()), DONE);
    }

    function testGasGoesOnlyToTheKeyAndOnlySoMuchInAPeriod() public {
        VM.deal(owner, 1 ether);
        Order memory order = Order(Kind.Refuel, 0.006 ether, 1, 0, 0, 0, _direct());
        Terms memory other = terms;
        other.golem = THIEF;
        _expect(_send(order, cage.callsFor(owner, other, order)), PolicyCage.NotTheOrder.selector);
        _expect(_send(order, _calls(order)), DONE);
        _expect(_send(order, _calls(order)), PolicyCage.GasSpent.selector);
        _wait(1 days, 2_000);
        _expect(_send(order, _calls(order)), DONE);
        VM.assertEq(golem.balance, 0.012 ether);
    }
}

/// The same, when the tokens are in a trading account.
contract AccountPolicyCageTest is PolicyCageTest {
    function _hasAccount() internal pure override returns (bool) {
        return true;
    }
}
