// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Create2} from "@openzeppelin/contracts/utils/Create2.sol";
import {Execution, IDelegationManager} from "./Interfaces.sol";
import {TradingAccount} from "./TradingAccount.sol";

/// Makes each owner's trading account, at an address that follows from theirs. It has no owner, keeps nothing, and
/// acts only for its caller. Unaudited.
contract AccountFactory {
    using SafeERC20 for IERC20;

    IDelegationManager public immutable MANAGER;

    event Opened(address indexed owner, address account);

    constructor(IDelegationManager manager) {
        MANAGER = manager;
    }

    /// Opens the caller's account if there is none, moves these tokens and any ether into it, and has it make these
    /// calls. So capital never moves without the grant that it is for.
    function deposit(IERC20 token, uint256 amount, Execution[] calldata calls) external payable {
        address account = accountOf(msg.sender);
        if (account.code.length == 0) {
            new TradingAccount{salt: 0}(msg.sender, MANAGER);
            emit Opened(msg.sender, account);
        }
        if (amount > 0) token.safeTransferFrom(msg.sender, account, amount);
        TradingAccount(payable(account)).execute{value: msg.value}(calls);
    }

    /// Where an owner's account is, or will be.
    function accountOf(address owner) public view returns (address) {
        bytes memory code = bytes.concat(type(TradingAccount).creationCode, abi.encode(owner, MANAGER));
        return Create2.computeAddress(0, keccak256(code));
    }
}
