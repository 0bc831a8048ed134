// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {TransientSlot} from "@openzeppelin/contracts/utils/TransientSlot.sol";

/// Measures what one transaction brings into its caller's wallet. It has no owner and keeps nothing. Unaudited.
///
/// What a range or a loan gives back depends on the price when the transaction is mined. A sale of a fixed amount
/// would leave some of it behind, or take the rest from the owner's other tokens.
contract Tally {
    using SafeCast for uint256;
    using SafeERC20 for IERC20;
    using TransientSlot for bytes32;
    using TransientSlot for TransientSlot.Uint256Slot;

    error NotMarked();
    error WalletChanged();
    error TooLate();
    error TooLittle();

    /// Notes the caller's balance, for the rest of this transaction. With less than `least`, tokens have left since
    /// the transaction was planned, and those that it would sell may be the owner's own.
    function mark(IERC20 token, uint256 least) external {
        uint256 balance = token.balanceOf(msg.sender);
        require(balance >= least, WalletChanged());
        // One more, so that zero means no mark.
        _slot(token).tstore(balance + 1);
    }

    /// Sends `to` all that the caller has gained since the mark, and `held` more. The caller must have approved it.
    function forward(IERC20 token, uint256 held, address to) external {
        token.safeTransferFrom(msg.sender, to, SafeCast.toUint256(_gain(token) + held.toInt256()));
    }

    /// Reverts unless the caller has gained at least this much since the mark, and in time.
    function check(IERC20 token, int256 least, uint256 deadline) external view {
        require(block.timestamp <= deadline, TooLate());
        require(_gain(token) >= least, TooLittle());
    }

    function _gain(IERC20 token) private view returns (int256) {
        uint256 marked = _slot(token).tload();
        require(marked > 0, NotMarked());
        return token.balanceOf(msg.sender).toInt256() - (marked - 1).toInt256();
    }

    function _slot(IERC20 token) private view returns (TransientSlot.Uint256Slot) {
        return keccak256(abi.encode(msg.sender, token)).asUint256();
    }
}
