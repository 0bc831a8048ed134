// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Caveat, Delegation, Execution} from "../src/Interfaces.sol";
import {Order} from "../src/Terms.sol";
import {IAnnex, IShares, TradingAccount} from "../src/TradingAccount.sol";
import {Lender} from "./Lender.sol";
import {IUsdc} from "./Outside.sol";
import {World} from "./World.sol";

/// An owner that is a contract, and takes no ether.
contract Treasury {} // solhint-disable-line no-empty-blocks

/// What an owner can always do with their trading account, and nobody else can.
contract TradingAccountTest is World {
    IERC20 private constant ETHER = IERC20(address(0));
    bytes4 private constant NOT_SIGNED = bytes4(keccak256("InvalidERC1271Signature()"));

    function _hasAccount() internal pure override returns (bool) {
        return true;
    }

    function _one(address target, uint256 value, bytes memory data)
        private
        pure
        returns (Execution[] memory calls)
    {
        calls = new Execution[](1);
        calls[0] = Execution(target, value, data);
    }

    /// Returns the call's error, or `DONE`.
    function _as(address sender, address target, bytes memory data) private returns (bytes4) {
        VM.prank(sender);
        // solhint-disable-next-line avoid-low-level-calls
        (bool isDone, bytes memory reason) = target.call(data);
        return isDone ? DONE : reason.length < 4 ? bytes4(0xffffffff) : bytes4(reason);
    }

    function _withdraw(IERC20 token) private {
        VM.prank(person);
        account.withdraw(token);
    }

    function _release(uint256 most) private {
        VM.prank(person);
        account.release(IShares(address(cage)), usdc, most);
    }

    function testTheOwnerWithdrawsEverythingWithAGrantLiveAndTheManagerPaused() public {
        VM.deal(owner, 1 ether);
        _expect(_buy(4_000), DONE);
        uint256 held = weth.balanceOf(owner);
        manager.pause();
        _withdraw(usdc);
        _withdraw(weth);
        _withdraw(ETHER);
        VM.assertEq(usdc.balanceOf(person), 46_000 * USD);
        VM.assertEq(weth.balanceOf(person), held);
        VM.assertEq(person.balance, 1 ether);
        VM.assertEq(usdc.balanceOf(owner) + weth.balanceOf(owner) + owner.balance, 0);
    }

    function testAFrozenTokenOrABrokenManagerAndCageHoldNothingElseBack() public {
        IUsdc(address(usdc)).blacklist(owner);
        VM.etch(address(manager), hex"fe");
        VM.etch(address(cage), hex"fe");
        _withdraw(weth);
        VM.assertEq(weth.balanceOf(person), 5 ether);
    }

    function testAnOwnerThatTakesNoEtherCanSendItElsewhere() public {
        address treasury = address(new Treasury());
        VM.deal(treasury, 1 ether);
        VM.prank(treasury);
        accounts.deposit{value: 1 ether}(usdc, 0, new Execution[](0));
        address its = accounts.accountOf(treasury);
        assert(_as(treasury, its, abi.encodeCall(account.withdraw, ETHER)) != DONE);
        _expect(_as(treasury, its, abi.encodeCall(account.execute, _one(person, 1 ether, ""))), DONE);
        VM.assertEq(person.balance, 1 ether);
    }

    function testFuzzNobodyElseCanCallIt(address stranger) public {
        VM.assume(stranger != person && stranger != owner && stranger != address(accounts));
        Execution[] memory theft = _one(address(usdc), 0, abi.encodeCall(IERC20.transfer, (THIEF, 1)));
        bytes[5] memory calls = [
            abi.encodeCall(account.execute, theft),
            abi.encodeCall(account.withdraw, usdc),
            abi.encodeCall(account.release, (IShares(address(cage)), usdc, 1)),
            abi.encodeCall(account.closeAnnex, IAnnex(THIEF)),
            abi.encodeCall(account.grant, _grant(_order(false, 1))[0])
        ];
        for (uint256 i; i < calls.length; ++i) {
            _expect(_as(stranger, owner, calls[i]), TradingAccount.NotTheOwner.selector);
        }
        if (stranger == address(manager)) return;
        bytes memory redemption =
            abi.encodeCall(account.executeFromExecutor, (cage.MODE(), abi.encode(theft)));
        _expect(_as(stranger, owner, redemption), TradingAccount.NotTheManager.selector);
    }

    function testTheFactoryActsOnlyForItsCallerAndMovesCapitalOnlyWithItsCalls() public {
        usdc.transfer(person, 100 * USD);
        VM.prank(person);
        usdc.approve(address(accounts), 100 * USD);
        Execution[] memory theft = _one(owner, 0, abi.encodeCall(account.withdraw, usdc));
        assert(
            _as(THIEF, address(accounts), abi.encodeCall(accounts.deposit, (usdc, 1, new Execution[](0))))
                != DONE
        );
        _expect(
            _as(THIEF, address(accounts), abi.encodeCall(accounts.deposit, (usdc, 0, theft))),
            TradingAccount.NotTheOwner.selector
        );
        Execution[] memory failing = _one(THIEF, 1 ether, "");
        assert(
            _as(person, address(accounts), abi.encodeCall(accounts.deposit, (usdc, 100 * USD, failing)))
                != DONE
        );
        VM.assertEq(usdc.balanceOf(person), 100 * USD);
        VM.prank(person);
        accounts.deposit(usdc, 100 * USD, new Execution[](0));
        VM.assertEq(usdc.balanceOf(owner), 50_100 * USD);
        VM.assertEq(account.runs(keccak256(abi.encode(new Execution[](0)))), 2);
    }

    function testFuzzTokensSentBeforeAnAccountIsOpenedAreItsOwners(uint128 key) public {
        address newcomer = VM.addr(uint256(key) + OWNER_KEY + 1);
        address its = accounts.accountOf(newcomer);
        usdc.transfer(its, USD);
        VM.prank(newcomer);
        accounts.deposit(usdc, 0, _one(its, 0, abi.encodeCall(account.withdraw, usdc)));
        VM.assertEq(usdc.balanceOf(newcomer), USD);
    }

    function testFuzzAnyChangeToAnApprovedGrantIsRefused(uint16 place, uint8 bit, uint8 part) public {
        Order memory order = _order(false, 100 * USD);
        Delegation[] memory chain = _grant(order);
        bytes memory signed = chain[0].caveats[0].terms;
        if (part % 5 == 0) ++chain[0].salt;
        else if (part % 5 == 1) chain[0].caveats = new Caveat[](0);
        else if (part % 5 == 2) chain[0].caveats[0].enforcer = THIEF;
        else if (part % 5 == 3) chain[0].delegate = THIEF;
        else signed[place % signed.length] ^= bytes1(uint8(1) << (bit % 8));
        bytes32[] memory modes = new bytes32[](1);
        (bytes[] memory contexts, bytes[] memory calls) = (new bytes[](1), new bytes[](1));
        (contexts[0], modes[0], calls[0]) = (abi.encode(chain), cage.MODE(), _calls(order));
        bytes memory redemption = abi.encodeCall(manager.redeemDelegations, (contexts, modes, calls));
        _expect(_as(chain[0].delegate, address(manager), redemption), NOT_SIGNED);
    }

    function testAnApprovalServesNoOtherAccountOrChain() public {
        Order memory order = _order(false, 100 * USD);
        Delegation[] memory chain = _grant(order);
        VM.prank(THIEF);
        accounts.deposit(usdc, 0, new Execution[](0));
        address other = accounts.accountOf(THIEF);
        _expect(_as(THIEF, other, abi.encodeCall(account.grant, chain[0])), TradingAccount.NotAGrant.selector);
        chain[0].delegator = other;
        _expect(_redeem(golem, chain, cage.MODE(), _calls(order), 1), NOT_SIGNED);

        chain = _grant(order);
        VM.chainId(block.chainid + 1);
        _expect(_redeem(golem, chain, cage.MODE(), _calls(order), 1), NOT_SIGNED);
    }

    function testFuzzItSignsNothingButItsGrants(bytes32 digest, bytes calldata signature) public {
        _expect(_buy(100), DONE);
        assert(account.isValidSignature(digest, signature) != account.isValidSignature.selector);
        // USDC asks a contract by ERC-1271 too.
        VM.expectRevert();
        IUsdc(address(usdc)).permit(owner, THIEF, USD, type(uint256).max, signature);
    }

    function testAGrantWithNoCaveatIsRefused() public {
        Delegation memory open = Delegation(golem, owner, bytes32(type(uint256).max), new Caveat[](0), 0, "");
        _expect(_as(person, owner, abi.encodeCall(account.grant, open)), TradingAccount.NotAGrant.selector);
    }

    function testNoGrantCanPassAsTheOwnerOrSwallowAFailure() public {
        bytes memory selfCall = abi.encode(_one(owner, 0, abi.encodeCall(account.withdraw, usdc)));
        bytes32[3] memory modes =
            [cage.MODE(), cage.MODE() | bytes32(uint256(1) << 240), bytes32(type(uint256).max)];
        for (uint256 i; i < modes.length; ++i) {
            bytes memory redemption = abi.encodeCall(account.executeFromExecutor, (modes[i], selfCall));
            _expect(_as(address(manager), owner, redemption), TradingAccount.NotAllowed.selector);
        }
    }

    function testFuzzReleasingTakesNothingFromAGrantInForce(uint40 most) public {
        _expect(_buy(4_000), DONE);
        _release(most);
        VM.assertEq(usdc.balanceOf(person), most < 40_000 * USD ? most : 40_000 * USD);
        _release(type(uint256).max);
        VM.assertEq(usdc.balanceOf(owner), 6_000 * USD);

        VM.prank(person);
        account.execute(_one(address(cage), 0, abi.encodeCall(cage.revokeBefore, (terms.name, 1))));
        _release(type(uint256).max);
        VM.assertEq(usdc.balanceOf(person), 46_000 * USD);
        VM.assertEq(account.keys().length, 1);
    }

    function testFuzzOnlyWhatIsInNoShareIsFree(uint40 spare) public {
        _expect(_buy(4_000), DONE);
        bytes memory check = abi.encodeCall(account.requireFree, (IShares(address(cage)), usdc, spare));
        _expect(_as(person, owner, check), spare <= 40_000 * USD ? DONE : TradingAccount.NotFree.selector);
        _withdraw(usdc);
        _expect(_as(person, owner, check), TradingAccount.NotFree.selector);
    }
}

/// A loan is taken back with no Bardo program.
contract AccountAnnexTest is Lender {
    function _hasAccount() internal pure override returns (bool) {
        return true;
    }

    function testTheOwnerClosesALoanAndWithdrawsItsCollateralWithTheManagerPaused() public {
        _lever();
        manager.pause();
        VM.startPrank(person);
        VM.expectRevert();
        annex.close();
        account.closeAnnex(IAnnex(address(annex)));
        account.withdraw(weth);
        VM.stopPrank();
        VM.assertEq(annex.loans()[0] + annex.loans()[2] + usdc.allowance(owner, address(annex)), 0);
        VM.assertGt(weth.balanceOf(person), 12.49 ether);
        VM.assertLe(usdc.balanceOf(owner), 35_000 * USD);
    }
}
