// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {World} from "./World.sol";

/// A thief has the key, and pushes the pool against each swap. The true price stays at 2,000, so all that
/// the owner loses is the thief's doing.
contract StolenKeyTest is World {
    uint256 private swaps;
    uint256 private begun;

    function setUp() public override {
        super.setUp();
        begun = _now();
    }

    function targetSelectors() external view returns (Selectors[] memory targets) {
        targets = new Selectors[](1);
        targets[0] = Selectors(address(this), new bytes4[](3));
        (targets[0].selectors[0], targets[0].selectors[1]) = (this.buyDear.selector, this.sellCheap.selector);
        targets[0].selectors[2] = this.bide.selector;
    }

    function buyDear(uint256 amount, uint8 push) external {
        _movePool(2_000 + uint256(push % 25));
        if (_swap(false, amount % (12_000 * USD)) == DONE) ++swaps;
    }

    function sellCheap(uint256 amount, uint8 push) external {
        _movePool(2_000 - uint256(push % 120));
        if (_swap(true, amount % (_held() + 0.2 ether)) == DONE) ++swaps;
    }

    function bide(uint32 time) external {
        _wait(time % 4 hours, 2_000);
    }

    function invariantTheOwnerLosesNoMoreThanTheySigned() public view {
        uint256 worth = usdc.balanceOf(owner) + weth.balanceOf(owner) * 2_000 * USD / 1 ether;
        uint256 periods = (_now() - begun) / 1 days + 1;
        uint256 oneExit = terms.capital * terms.limits.exitBand / 10_000;
        VM.assertLe(60_000 * USD, worth + periods * (terms.limits.loss + oneExit));
        VM.assertLe(40_000 * USD, usdc.balanceOf(owner));
        _assertBooksExplainTheWallet();
    }

    /// A run in which nothing traded would prove nothing.
    function afterInvariant() public view {
        VM.assertGt(swaps, 0);
    }
}

/// The same thief, against a trading account.
contract AccountStolenKeyTest is StolenKeyTest {
    function _hasAccount() internal pure override returns (bool) {
        return true;
    }
}
