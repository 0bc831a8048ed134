// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Annex} from "./Annex.sol";
import {ILender, IPoolManager} from "./Interfaces.sol";
import {V4Caller} from "./V4Caller.sol";

/// An Annex whose liquidity is in a Uniswap V4 pool of native ether. The base token is wrapped ether.
contract AnnexV4 is Annex, V4Caller {
    using SafeERC20 for IERC20;

    /// Where the manager keeps its pools.
    uint256 private constant POOLS_SLOT = 6;

    uint24 public immutable FEE;

    /// The pool pays out fees at every change. They wait here until they are collected.
    uint256[2] private _kept;

    constructor(address owner, IERC20 base, IERC20 quote, ILender lender, IPoolManager pools, uint24 fee)
        Annex(owner, base, quote, true, lender)
        V4Caller(pools, address(base))
    {
        FEE = fee;
    }

    function sqrtPrice() public view override returns (uint256) {
        bytes32 id = keccak256(abi.encode(_key(WETH, address(QUOTE), FEE)));
        return uint160(uint256(POOLS.extsload(keccak256(abi.encode(id, POOLS_SLOT)))));
    }

    function _mint(uint128 liquidity) internal override returns (uint256[2] memory) {
        return _change(int256(uint256(liquidity)));
    }

    function _burn(uint128 liquidity)
        internal
        override
        returns (uint256[2] memory tokens, uint256[2] memory fees)
    {
        tokens = _change(-int256(uint256(liquidity)));
        fees = _kept;
        delete _kept;
        if (fees[0] > 0) BASE.safeTransfer(OWNER, fees[0]);
        if (fees[1] > 0) QUOTE.safeTransfer(OWNER, fees[1]);
    }

    function _fees() internal override returns (uint256[2] memory) {
        _change(0);
        return _kept;
    }

    function _flashSwap(uint256 amount) internal override returns (uint256[2] memory) {
        return abi.decode(POOLS.unlock(abi.encode(true, SafeCast.toInt256(amount))), (uint256[2]));
    }

    function _change(int256 liquidity) private returns (uint256[2] memory) {
        return abi.decode(POOLS.unlock(abi.encode(false, liquidity)), (uint256[2]));
    }

    function _whileUnlocked(bytes calldata data) internal override returns (bytes memory) {
        (bool isSwap, int256 amount) = abi.decode(data, (bool, int256));
        IPoolManager.Key memory key = _key(WETH, address(QUOTE), FEE);
        return abi.encode(isSwap ? _swap(key, amount) : _modify(key, amount));
    }

    /// Ether is always a pool's first token, and a positive amount is what comes out.
    function _swap(IPoolManager.Key memory key, int256 amount) private returns (uint256[2] memory traded) {
        int256[2] memory delta = _split(POOLS.swap(key, IPoolManager.Swap(true, amount, LOWEST), ""));
        traded = [SafeCast.toUint256(-delta[0]), SafeCast.toUint256(delta[1])];
        _square(key.second, delta[1], address(this));
        _repayAndRedeem(traded[0], traded[1], address(this));
        _square(key.first, delta[0], address(this));
    }

    function _modify(IPoolManager.Key memory key, int256 liquidity)
        private
        returns (uint256[2] memory tokens)
    {
        (int256 all, int256 fees) = POOLS.modifyLiquidity(
            key, IPoolManager.Change(_lower, _upper, liquidity, 0), ""
        );
        for (uint256 i; i < 2; ++i) {
            (address currency, int256 fee) = (i == 0 ? key.first : key.second, _split(fees)[i]);
            int256 principal = _split(all)[i] - fee;
            _square(currency, principal, OWNER);
            _square(currency, fee, address(this));
            tokens[i] = uint256(principal < 0 ? -principal : principal);
            _kept[i] += uint256(fee);
        }
    }
}
