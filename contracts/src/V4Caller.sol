// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {IPoolManager, IWeth} from "./Interfaces.sol";

/// Deals with Uniswap V4 pools that have no hooks. Their ether is native, and everyone else's here is wrapped.
abstract contract V4Caller {
    using SafeERC20 for IERC20;

    IPoolManager public immutable POOLS;
    address public immutable WETH;

    error NotThePools();

    constructor(IPoolManager pools, address weth) {
        (POOLS, WETH) = (pools, weth);
    }

    receive() external payable {
        require(msg.sender == address(POOLS) || msg.sender == WETH, NotThePools());
    }

    /// The manager calls only whoever unlocked it, so `data` is this contract's own.
    function unlockCallback(bytes calldata data) external returns (bytes memory) {
        require(msg.sender == address(POOLS), NotThePools());
        return _whileUnlocked(data);
    }

    function _whileUnlocked(bytes calldata data) internal virtual returns (bytes memory);

    function _currency(address token) internal view returns (address) {
        return token == WETH ? address(0) : token;
    }

    /// The pool of a fee tier, with the spacing that the tier has in V3.
    function _key(address one, address other, uint24 fee) internal view returns (IPoolManager.Key memory) {
        (one, other) = (_currency(one), _currency(other));
        (one, other) = one < other ? (one, other) : (other, one);
        return IPoolManager.Key(one, other, fee, fee <= 100 ? int24(1) : int24(fee / 50), address(0));
    }

    function _split(int256 delta) internal pure returns (int256[2] memory) {
        return [delta >> 128, int128(delta)];
    }

    /// Pays what is owed to the pools from `party`, or pays `party` what they owe.
    function _square(address currency, int256 delta, address party) internal {
        uint256 amount = uint256(delta < 0 ? -delta : delta);
        if (delta < 0) {
            POOLS.sync(currency);
            if (currency == address(0)) {
                IERC20(WETH).safeTransferFrom(party, address(this), amount);
                IWeth(WETH).withdraw(amount);
            } else {
                IERC20(currency).safeTransferFrom(party, address(POOLS), amount);
            }
            POOLS.settle{value: currency == address(0) ? amount : 0}();
        } else if (delta > 0 && currency == address(0)) {
            POOLS.take(currency, address(this), amount);
            IWeth(WETH).deposit{value: amount}();
            IERC20(WETH).safeTransfer(party, amount);
        } else if (delta > 0) {
            POOLS.take(currency, party, amount);
        }
    }
}
