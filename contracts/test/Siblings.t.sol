// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Shares} from "../src/Shares.sol";
import {IVm} from "./Outside.sol";
import {World} from "./World.sol";

/// Two Golems trade in one wallet while their owner moves their shares about, and the quote token leaves its peg.
contract SiblingsTest is World {
    /// A share as its events tell it.
    struct Replayed {
        int256 cash;
        int256 held;
        uint256 lastBlock;
    }

    /// The fields of `Booked` that are not indexed.
    struct Booking {
        uint8 cause;
        uint8 move;
        uint256 turn;
        uint256 previousBlock;
        address token;
        int256 cash;
        int256 held;
    }

    mapping(bytes32 name => Replayed) private replayed;
    bytes32[2] private names = [bytes32("first"), bytes32("second")];
    uint256 private height = 1;
    uint256 private bookings;
    bool private isLinkBroken;

    modifier observed(bool isSecond) {
        terms.name = names[isSecond ? 1 : 0];
        VM.roll(++height);
        VM.recordLogs();
        uint256 turn = cage.booksOf(owner, terms).swaps;
        _;
        // The record also has the logs of a call that reverted, which no chain keeps.
        IVm.Log[] memory logs = VM.getRecordedLogs();
        if (cage.booksOf(owner, terms).swaps > turn) _replay(logs);
    }

    function setUp() public override {
        super.setUp();
        for (uint256 i; i < names.length; ++i) {
            terms.name = names[i];
            VM.prank(owner);
            cage.list(terms);
        }
    }

    function targetSelectors() external view returns (Selectors[] memory targets) {
        targets = new Selectors[](1);
        targets[0] = Selectors(address(this), new bytes4[](3));
        (targets[0].selectors[0], targets[0].selectors[1]) = (this.trade.selector, this.adjust.selector);
        targets[0].selectors[2] = this.depeg.selector;
    }

    function trade(bool isSecond, bool sell, uint256 amount) external observed(isSecond) {
        _swap(sell, amount % (sell ? _held() + 0.2 ether : 12_000 * USD));
    }

    function adjust(bool isSecond, int40 cash, int64 held) external observed(isSecond) {
        VM.prank(owner);
        // solhint-disable-next-line no-empty-blocks
        try cage.adjustShare(terms, cash / 16, address(weth), held / 2) {} catch {}
    }

    function depeg(uint8 seed) external {
        uint256 cents = 80 + seed % 25;
        _wait(3 hours, 2_000);
        peg.set(int256(cents * 1e6));
        _movePool(200_000 / cents);
    }

    function _replay(IVm.Log[] memory logs) private {
        for (uint256 i; i < logs.length; ++i) {
            if (logs[i].topics[0] != Shares.Booked.selector) continue;
            Booking memory booking = abi.decode(logs[i].data, (Booking));
            Replayed storage share = replayed[logs[i].topics[2]];
            isLinkBroken = isLinkBroken || booking.previousBlock != share.lastBlock;
            share.cash += booking.cash;
            share.held += booking.held;
            share.lastBlock = height;
            ++bookings;
        }
    }

    function invariantTheWalletCoversEveryShareAndTheEventsAddUpToEach() public {
        VM.assertLe(cage.claimed(owner, address(usdc)), usdc.balanceOf(owner));
        VM.assertLe(cage.claimed(owner, address(weth)), weth.balanceOf(owner));
        assert(cage.untraded(owner, address(weth)) == 5 ether && !isLinkBroken);
        for (uint256 i; i < names.length; ++i) {
            terms.name = names[i];
            Replayed memory share = replayed[names[i]];
            assert(share.cash == cage.booksOf(owner, terms).proceeds && share.held == int256(_held()));
            VM.assertEq(cage.lastBooked(owner, terms), share.lastBlock);
        }
    }

    /// A run in which nothing was booked would prove nothing.
    function afterInvariant() public view {
        VM.assertGt(bookings, 0);
    }
}
