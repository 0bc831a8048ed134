// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Execution} from "../src/Interfaces.sol";
import {Kind, Order} from "../src/Terms.sol";
import {IShares} from "../src/TradingAccount.sol";
import {World} from "./World.sol";

/// Two Golems trade and refuel in one trading account, while a stranger tries its doors, and its owner moves tokens in
/// and out.
contract AccountSiblingsTest is World {
    bytes32[2] private names = [bytes32("first"), bytes32("second")];
    uint256 private swaps;
    uint256 private begun;

    modifier sibling(bool isSecond) {
        terms.name = names[isSecond ? 1 : 0];
        _;
    }

    function setUp() public override {
        super.setUp();
        begun = _now();
        VM.deal(owner, 1 ether);
        for (uint256 i; i < names.length; ++i) {
            terms.name = names[i];
            _execute(address(cage), abi.encodeCall(cage.list, terms));
        }
        _release(usdc, type(uint256).max);
        _release(weth, type(uint256).max);
    }

    function _hasAccount() internal pure override returns (bool) {
        return true;
    }

    function targetSelectors() external view returns (Selectors[] memory targets) {
        bytes4[6] memory all = [
            this.trade.selector,
            this.refuel.selector,
            this.fund.selector,
            this.reclaim.selector,
            this.intrude.selector,
            this.bide.selector
        ];
        targets = new Selectors[](1);
        targets[0] = Selectors(address(this), new bytes4[](all.length));
        for (uint256 i; i < all.length; ++i) {
            targets[0].selectors[i] = all[i];
        }
    }

    function trade(bool isSecond, bool sell, uint256 amount) external sibling(isSecond) {
        if (_swap(sell, amount % (sell ? _held() + 0.2 ether : 12_000 * USD)) == DONE) ++swaps;
    }

    function refuel(bool isSecond, uint256 amount) external sibling(isSecond) {
        Order memory order = Order(Kind.Refuel, amount % 0.012 ether, 1, 0, 0, 0, _direct());
        _send(order, _calls(order));
    }

    function fund(bool isSecond, uint256 amount) external sibling(isSecond) {
        amount %= usdc.balanceOf(person) / 4 + 1;
        Execution[] memory calls = new Execution[](1);
        calls[0] = Execution(
            address(cage), 0, abi.encodeCall(cage.adjustShare, (terms, int256(amount), address(weth), 0))
        );
        VM.startPrank(person);
        usdc.approve(address(accounts), amount);
        accounts.deposit(usdc, amount, calls);
        VM.stopPrank();
    }

    /// It may ask for more than the share has.
    function reclaim(bool isSecond, uint32 cash, uint64 held) external sibling(isSecond) {
        (int256 less, int256 fewer) = (-int256(uint256(cash)), -int256(uint256(held / 8)));
        _execute(address(cage), abi.encodeCall(cage.adjustShare, (terms, less, address(weth), fewer)));
        _release(usdc, cash);
        _release(weth, held / 8);
    }

    function intrude(bool isKey, uint8 door) external {
        Execution[] memory theft = new Execution[](1);
        theft[0] = Execution(address(usdc), 0, abi.encodeCall(IERC20.transfer, (THIEF, 1)));
        bytes[3] memory calls = [
            abi.encodeCall(account.execute, theft),
            abi.encodeCall(account.executeFromExecutor, (cage.MODE(), abi.encode(theft))),
            abi.encodeCall(account.withdraw, usdc)
        ];
        VM.prank(isKey ? golem : THIEF);
        // solhint-disable-next-line avoid-low-level-calls
        (bool isDone,) = owner.call(calls[door % calls.length]);
        assert(!isDone);
    }

    function bide(uint32 time) external {
        _wait(time % 4 hours, 2_000);
    }

    function invariantItHoldsExactlyTheSharesAndOnlyGasLeavesForAnyoneElse() public view {
        VM.assertEq(usdc.balanceOf(owner), cage.claimed(owner, address(usdc)));
        VM.assertEq(weth.balanceOf(owner), cage.claimed(owner, address(weth)));
        VM.assertEq(usdc.balanceOf(THIEF) + usdc.balanceOf(golem) + weth.balanceOf(golem), 0);
        VM.assertEq(usdc.balanceOf(address(accounts)) + address(accounts).balance, 0);
        VM.assertEq(owner.balance + golem.balance, 1 ether);
        VM.assertLe(golem.balance, names.length * terms.limits.gas * ((_now() - begun) / 1 days + 1));
    }

    /// Whatever has happened, the owner gets it all. A run in which nothing traded would prove nothing.
    function afterInvariant() public {
        VM.assertGt(swaps, 0);
        uint256 all = _sum(person) + _sum(owner);
        manager.pause();
        VM.startPrank(person);
        account.withdraw(usdc);
        account.withdraw(weth);
        account.withdraw(IERC20(address(0)));
        VM.stopPrank();
        VM.assertEq(_sum(person), all);
    }

    function _sum(address holder) private view returns (uint256) {
        return usdc.balanceOf(holder) + weth.balanceOf(holder) + holder.balance;
    }

    function _execute(address target, bytes memory data) private {
        Execution[] memory calls = new Execution[](1);
        calls[0] = Execution(target, 0, data);
        VM.prank(person);
        account.execute(calls);
    }

    function _release(IERC20 token, uint256 most) private {
        VM.prank(person);
        account.release(IShares(address(cage)), token, most);
    }
}
