// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IdentityRegistry} from "../dev/IdentityRegistry.sol";
import {Delegation} from "../src/Interfaces.sol";
import {Mandate, Setting} from "../src/Mandate.sol";
import {PolicyCage} from "../src/PolicyCage.sol";
import {Order, Terms} from "../src/Terms.sol";
import {Vault} from "../src/Vault.sol";
import {VaultFactory} from "../src/VaultFactory.sol";
import {World} from "./World.sol";

contract VaultTest is World {
    address private constant ANN = address(0xa22);
    address private constant BOB = address(0xb0b);
    IdentityRegistry private registry;
    VaultFactory private vaults;
    Vault private vault;

    function setUp() public override {
        super.setUp();
        registry = new IdentityRegistry();
        vaults = new VaultFactory(
            Setting(
                cage,
                registry,
                address(weth),
                address(usdc),
                terms.market.router,
                address(pool),
                address(feed),
                address(peg),
                address(sequencer)
            )
        );
        address[3] memory agents = [golem, ANN, BOB];
        for (uint256 i; i < agents.length; ++i) {
            VM.prank(agents[i]);
            registry.register();
        }
        _open(0, 0);
    }

    function _open(uint16 managementFee, uint16 performanceFee) private {
        vault = vaults.create(Vault.Charter("Fund", 10_000_000 * USD, managementFee, performanceFee));
        vault.appoint(golem, _now() + 365 days);
    }

    function _pass(uint256 time, uint256 dollars) private {
        _wait(time, dollars);
        peg.set(1e8);
    }

    function _put(address who, uint256 assets) private {
        usdc.transfer(who, assets);
        VM.prank(who);
        usdc.approve(address(vault), assets);
        VM.prank(who);
        vault.deposit(assets, who);
    }

    function _trade(Delegation[] memory chain, bool sell, uint256 amount) private returns (bytes4) {
        Terms memory own = abi.decode(chain[0].caveats[0].terms, (Terms));
        Order memory order = _order(sell, amount);
        order.turn = cage.booksOf(address(vault), own).swaps;
        chain[0].caveats[0].args = abi.encode(order);
        return _redeem(golem, chain, cage.MODE(), cage.callsFor(address(vault), own, order), 1);
    }

    function _leave(address who) private returns (uint256 quote, uint256 base) {
        uint256 shares = vault.balanceOf(who);
        VM.prank(who);
        return vault.redeemInKind(shares, who, who);
    }

    function testOnlyAnIdentityComesInAndOnlyUnderALivingManager() public {
        VM.assertEq(vault.maxDeposit(THIEF), 0);
        VM.assertEq(vault.maxDeposit(ANN), 10_000_000 * USD);
        VM.prank(golem);
        registry.transferFrom(golem, owner, 0);
        VM.assertEq(vault.maxDeposit(ANN), 0);
    }

    function testDepositorsLeaveWithTheManagerDeadAndEveryOracleBroken() public {
        _put(ANN, 6_000 * USD);
        _put(BOB, 2_000 * USD);
        _expect(_trade(vault.grant(), false, 6_000 * USD), DONE);
        uint256 held = weth.balanceOf(address(vault));
        VM.warp(_now() + 400 days);
        VM.etch(address(feed), hex"fe");
        VM.etch(address(registry), hex"fe");
        (uint256 quote, uint256 base) = _leave(BOB);
        assert(quote >= 500 * USD - 1 && quote <= 500 * USD && base <= held / 4 && base >= held / 4 - 1e9);
        _leave(ANN);
        VM.assertLe(usdc.balanceOf(address(vault)), 1);
    }

    function testFuzzADonationCostsTheFirstDepositorAndTakesNoMoreThanDustFromTheNext(
        uint40 gift,
        uint40 stake
    ) public {
        uint256 assets = uint256(stake) + 100 * USD;
        _put(ANN, 1);
        usdc.transfer(address(vault), gift);
        _put(BOB, assets);
        VM.assertLe(assets - vault.maxWithdraw(BOB), gift / 1e6 + 2);
        VM.assertLe(vault.maxWithdraw(ANN), gift / 2 + gift / 1e6 + 2);
    }

    function testFuzzKnowingThePriceBeforeTheOracleGainsNothing(uint40 stake) public {
        _put(ANN, 10_000 * USD);
        _expect(_trade(vault.grant(), false, 9_000 * USD), DONE);
        uint256 assets = uint256(stake) + USD;
        _put(BOB, assets);
        (uint256 quote, uint256 base) = _leave(BOB);
        VM.assertLe(quote + base * 2_009 / 1e12, assets);
    }

    function testFeesAreOfTimeAndOfNewGainsAndEndWithTheManager() public {
        _open(200, 2_000);
        _put(ANN, 10_000 * USD);
        _pass(182.5 days, 2_000);
        VM.assertEq((vault.convertToAssets(vault.balanceOf(ANN)) + 100) / USD, 9_900);
        vault.accrue();
        // Ann's part of this is 1,100, of which 100 only makes up what she had paid.
        usdc.transfer(address(vault), 1_111_111_111);
        VM.assertEq((vault.convertToAssets(vault.balanceOf(ANN)) + 100) / USD, 10_800);
        vault.appoint(address(0), 0);
        _pass(100 days, 2_000);
        vault.appoint(golem, _now() + 1 days);
        VM.assertEq((vault.maxWithdraw(ANN) + 100) / USD, 10_800);
    }

    function testAManagerCannotChurnAwayMoreThanTheDailyLoss() public {
        _put(ANN, 10_000 * USD);
        bytes4 last;
        for (uint256 i; i < 20 && last == DONE; ++i) {
            last = _trade(vault.grant(), false, usdc.balanceOf(address(vault)));
            if (last == DONE) _expect(_trade(vault.grant(), true, weth.balanceOf(address(vault))), DONE);
            vault.appoint(golem, _now() + 1 days);
        }
        _expect(last, Mandate.LossSpent.selector);
        VM.assertGt(vault.totalAssets(), 9_890 * USD);
    }

    function _tradeAll(bool sell) private returns (bytes4) {
        return _trade(vault.grant(), sell, (sell ? weth : usdc).balanceOf(address(vault)));
    }

    function testAManagerCannotHideItsLossesBehindItsOwnDeposits() public {
        _put(ANN, 10_000 * USD);
        for (uint256 i; i < 5; ++i) {
            _put(golem, 1_000_000 * USD);
            _movePool(1_975);
            if (_tradeAll(false) != DONE) break;
            _leave(golem);
            _movePool(1_943);
            _expect(_tradeAll(true), DONE);
        }
        VM.assertGt(vault.maxWithdraw(ANN), 9_600 * USD);
    }

    function testASaleIsNotBlockedByStrayEtherNorJudgedByALostPeg() public {
        _put(ANN, 10_000 * USD);
        _expect(_tradeAll(false), DONE);
        VM.deal(terms.market.router, 1);
        peg.set(0.9e8);
        _expect(_tradeAll(true), PolicyCage.OutsideTheBand.selector);
        _movePool(2_222);
        _expect(_tradeAll(true), DONE);
    }

    function testNobodyComesInOrLeavesForCashWhileTheOracleLags() public {
        _put(ANN, 10_000 * USD);
        _expect(_trade(vault.grant(), false, 5_000 * USD), DONE);
        _movePool(2_008);
        assert(vault.maxDeposit(BOB) > 0 && vault.maxWithdraw(ANN) > 0);
        _movePool(2_012);
        assert(vault.maxDeposit(BOB) == 0 && vault.maxWithdraw(ANN) == 0);
    }

    function testAFrozenQuoteTokenDoesNotKeepTheBaseTokensIn() public {
        _put(ANN, 10_000 * USD);
        _expect(_trade(vault.grant(), false, 9_000 * USD), DONE);
        VM.etch(address(usdc), hex"fe");
        uint256 shares = vault.balanceOf(ANN);
        VM.prank(ANN);
        VM.assertGt(vault.redeemForBase(shares, ANN, ANN), 4.49 ether);
    }

    function testNoOtherGrantWorksAndNobodyElseCanAct() public {
        _put(ANN, 10_000 * USD);
        Delegation[] memory old = vault.grant();
        vault.appoint(golem, _now() + 1 days);
        assert(_trade(old, false, USD) != DONE);
        Delegation[] memory forged = vault.grant();
        Terms memory own = abi.decode(forged[0].caveats[0].terms, (Terms));
        own.limits.band = 10_000;
        forged[0].caveats[0].terms = abi.encode(own);
        assert(_trade(forged, false, USD) != DONE);
        VM.expectRevert();
        vault.executeFromExecutor(0, "");
        VM.expectRevert();
        vault.open(THIEF, Vault.Charter("", 0, 0, 0));
        VM.expectRevert();
        vaults.create(Vault.Charter("", 0, 501, 0));
        VM.prank(THIEF);
        VM.expectRevert();
        vault.appoint(THIEF, 1);
    }
}
