// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Warden} from "../src/Warden.sol";
import {World} from "./World.sol";

/// Announce, wait, then execute or cancel.
contract WardenTest is World {
    Warden private warden;

    function setUp() public override {
        super.setUp();
        warden = cage.WARDEN();
        terms.limits.unannounced = 1_000 * USD;
    }

    function _announce(address sender, uint256 dollars) private {
        VM.prank(sender);
        warden.announce(owner, "first", dollars * USD);
    }

    function testALargePurchaseWaitsAndItsNoticeWorksOnce() public {
        _expect(_buy(4_000), Warden.NotAnnounced.selector);
        _announce(golem, 4_000);
        _wait(10 minutes - 1, 2_000);
        _expect(_buy(4_000), Warden.TooSoon.selector);
        _wait(1, 2_000);
        _expect(_buy(4_001), Warden.NotAnnounced.selector);
        _expect(_buy(4_000), DONE);
        _expect(_buy(4_000), Warden.NotAnnounced.selector);
    }

    function testSplittingAPurchaseDoesNotAvoidTheWaitAndASaleNeedsNone() public {
        _expect(_buy(600), DONE);
        _expect(_buy(400), DONE);
        _expect(_buy(1), Warden.NotAnnounced.selector);
        _wait(1 hours, 4_000);
        _expect(_swap(true, _held()), DONE);
    }

    function testTheOwnerCanCancel() public {
        _announce(golem, 4_000);
        VM.prank(owner);
        warden.cancel(owner, golem, "first");
        _wait(10 minutes, 2_000);
        _expect(_buy(4_000), Warden.NotAnnounced.selector);
    }

    function testAnOldNoticeLapsesAndANewOneStartsTheWaitAgain() public {
        _announce(golem, 4_000);
        _wait(70 minutes, 2_000);
        _expect(_buy(4_000), Warden.NotAnnounced.selector);
        _announce(golem, 2_000);
        _wait(10 minutes, 2_000);
        _announce(golem, 9_000);
        _expect(_buy(9_000), Warden.TooSoon.selector);
    }

    function testAStrangerCannotGiveCancelOrUseANotice() public {
        _announce(THIEF, 9_000);
        _announce(golem, 4_000);
        _wait(10 minutes, 2_000);
        try warden.cancel(owner, golem, "first") {
            assert(false);
        } catch (bytes memory reason) {
            _expect(bytes4(reason), Warden.NotAllowed.selector);
        }
        try warden.execute(owner, golem, "first", 1, 0) {
            assert(false);
        } catch (bytes memory reason) {
            _expect(bytes4(reason), Warden.NotAllowed.selector);
        }
        _expect(_buy(9_000), Warden.NotAnnounced.selector);
        _expect(_buy(4_000), DONE);
    }
}
