// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {SignedMath} from "@openzeppelin/contracts/utils/math/SignedMath.sol";
import {Annex} from "./Annex.sol";
import {ILender, IUniswapPool} from "./Interfaces.sol";

/// An Annex whose liquidity is in a Uniswap V3 pool.
contract AnnexV3 is Annex {
    using SafeERC20 for IERC20;

    IUniswapPool public immutable POOL;

    error NotThePool();

    constructor(address owner, IERC20 base, IERC20 quote, ILender lender, IUniswapPool pool)
        Annex(owner, base, quote, base < quote, lender)
    {
        POOL = pool;
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata) external {
        require(msg.sender == address(POOL), NotThePool());
        uint256[2] memory owed = _pair(owed0, owed1);
        if (owed[0] > 0) BASE.safeTransferFrom(OWNER, msg.sender, owed[0]);
        if (owed[1] > 0) QUOTE.safeTransferFrom(OWNER, msg.sender, owed[1]);
    }

    /// A pool calls back only whoever asked it for the swap.
    function uniswapV3SwapCallback(int256 owed0, int256 owed1, bytes calldata) external {
        require(msg.sender == address(POOL), NotThePool());
        uint256[2] memory traded = _sizes(owed0, owed1);
        _repayAndRedeem(traded[0], traded[1], msg.sender);
    }

    function sqrtPrice() public view override returns (uint256) {
        return POOL.slot0();
    }

    function _mint(uint128 liquidity) internal override returns (uint256[2] memory) {
        (uint256 paid0, uint256 paid1) = POOL.mint(address(this), _lower, _upper, liquidity, "");
        return _pair(paid0, paid1);
    }

    function _burn(uint128 liquidity) internal override returns (uint256[2] memory, uint256[2] memory) {
        (uint256 freed0, uint256 freed1) = POOL.burn(_lower, _upper, liquidity);
        (uint256 all0, uint256 all1) =
            POOL.collect(OWNER, _lower, _upper, type(uint128).max, type(uint128).max);
        return (_pair(freed0, freed1), _pair(all0 - freed0, all1 - freed1));
    }

    function _fees() internal override returns (uint256[2] memory) {
        POOL.burn(_lower, _upper, 0);
        (,,, uint128 owed0, uint128 owed1) = POOL.positions(keccak256(abi.encodePacked(this, _lower, _upper)));
        return _pair(owed0, owed1);
    }

    function _flashSwap(uint256 amount) internal override returns (uint256[2] memory) {
        (int256 owed0, int256 owed1) = POOL.swap(
            address(this), IS_BASE_FIRST, -SafeCast.toInt256(amount), IS_BASE_FIRST ? LOWEST : HIGHEST, ""
        );
        return _sizes(owed0, owed1);
    }

    function _sizes(int256 first, int256 second) private view returns (uint256[2] memory) {
        return _pair(SignedMath.abs(first), SignedMath.abs(second));
    }
}
