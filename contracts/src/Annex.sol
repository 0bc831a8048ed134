// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {ILender} from "./Interfaces.sol";
import {Move, MoveKind} from "./Terms.sol";

/// Holds one Golem's Uniswap liquidity and Aave V3 balances, apart from its owner's own. Unaudited.
///
/// A lender pools all of an address's collateral, so a loan in the owner's account would stand on whatever else the
/// owner had there. Only the owner's account can call this, and every token that comes out goes to that account.
abstract contract Annex {
    using SafeERC20 for IERC20;

    /// Pairs are of the base and the quote token. Ticks are the pool's own.
    struct Standing {
        int24 lower;
        int24 upper;
        uint128 liquidity;
        uint256[2] fees;
        /// What is pledged, lent and owed.
        uint256[3] loans;
        /// Times 1e18. Zero if the lender cannot say, for want of a price.
        uint256 health;
    }

    /// The ends of a pool's prices, for a swap that has no limit of its own.
    uint160 internal constant LOWEST = 4295128740;
    uint160 internal constant HIGHEST = 1461446703485210103287273052203988822378723970341;
    uint256 private constant Q96 = 1 << 96;
    uint256 private constant VARIABLE_RATE = 2;

    address public immutable OWNER;
    IERC20 public immutable BASE;
    IERC20 public immutable QUOTE;
    /// Whether the pool counts the base token first.
    bool public immutable IS_BASE_FIRST;
    /// Zero on a chain that has none.
    ILender public immutable LENDER;

    int24 internal _lower;
    int24 internal _upper;
    uint128 private _liquidity;

    /// Comes before each `Moved`, and says what it was.
    event Acting(MoveKind kind);
    /// `tokens` leaves the fees aside, and `loans` are as they stand afterwards.
    event Moved(uint256[2] tokens, uint256[2] fees, uint128 liquidity, uint256[3] loans);

    error NotTheOwner();
    error AnotherRange();
    error TooLittle();
    error NotFilled();

    modifier onlyOwner() {
        require(msg.sender == OWNER, NotTheOwner());
        _;
    }

    constructor(address owner, IERC20 base, IERC20 quote, bool isBaseFirst, ILender lender) {
        (OWNER, BASE, QUOTE, IS_BASE_FIRST, LENDER) = (owner, base, quote, isBaseFirst, lender);
    }

    /// What goes in is taken from the owner, who must have approved it.
    function act(Move calldata move) external onlyOwner {
        uint256[2] memory tokens;
        uint256[2] memory fees;
        uint128 liquidity;
        emit Acting(move.kind);
        if (move.kind == MoveKind.Provide) {
            (tokens, liquidity) = _provide(move);
        } else if (move.kind == MoveKind.Withdraw || move.kind == MoveKind.Collect) {
            liquidity = move.kind == MoveKind.Withdraw ? _liquidity : 0;
            (tokens, fees) = _takeOut(liquidity);
        } else if (move.kind == MoveKind.Supply) {
            tokens = [_supply(BASE, move.base), _supply(QUOTE, move.quote)];
        } else if (move.kind == MoveKind.Redeem) {
            tokens = [_redeem(BASE, move.base), _redeem(QUOTE, move.quote)];
        } else if (move.kind == MoveKind.Borrow) {
            LENDER.borrow(address(QUOTE), move.quote, VARIABLE_RATE, 0, address(this));
            QUOTE.safeTransfer(OWNER, tokens[1] = move.quote);
        } else if (move.kind == MoveKind.Repay) {
            tokens[1] = _repay(move.quote);
        } else {
            tokens = _deleverage(move.base, move.quote);
        }
        emit Moved(tokens, fees, liquidity, loans());
    }

    /// Gives everything back, with any tokens that were sent here. The owner must have approved the debt.
    function close() external onlyOwner {
        if (_liquidity > 0) _takeOut(_liquidity);
        _repay(type(uint256).max);
        for (uint256 i; i < 2; ++i) {
            IERC20 token = i == 0 ? BASE : QUOTE;
            _redeem(token, type(uint256).max);
            if (token.balanceOf(address(this)) > 0) {
                token.safeTransfer(OWNER, token.balanceOf(address(this)));
            }
        }
    }

    /// The square root of the pool's price, times 2^96.
    function sqrtPrice() public view virtual returns (uint256);

    /// It has the pool bring the fees up to date, which moves no tokens, so read it with `eth_call`.
    function standing() external returns (Standing memory now_) {
        if (_liquidity > 0) {
            (now_.lower, now_.upper, now_.liquidity, now_.fees) = (_lower, _upper, _liquidity, _fees());
        }
        now_.loans = loans();
        // The way out must be readable when the lender's oracle is not.
        try this.health() returns (uint256 factor) {
            now_.health = factor;
        } catch {
            now_.health = 0;
        }
    }

    function loans() public view returns (uint256[3] memory) {
        return [_balance(BASE, false), _balance(QUOTE, false), _balance(QUOTE, true)];
    }

    function health() public view returns (uint256 factor) {
        if (address(LENDER) == address(0)) return type(uint256).max;
        (,,,,, factor) = LENDER.getUserAccountData(address(this));
    }

    function _provide(Move calldata move) private returns (uint256[2] memory tokens, uint128 liquidity) {
        require(_liquidity == 0 || (move.lower == _lower && move.upper == _upper), AnotherRange());
        liquidity = _liquidityFor(move);
        (_lower, _upper, _liquidity) = (move.lower, move.upper, _liquidity + liquidity);
        tokens = _mint(liquidity);
    }

    /// At the price as it is now, so that a move since the order was signed does not revert it. The roots need no
    /// checking: wrong ones only ask for less, or for more than was approved.
    function _liquidityFor(Move calldata move) private view returns (uint128) {
        (uint256 low, uint256 high) = (move.roots[0], move.roots[1]);
        (uint256 root, uint256[2] memory most) =
            (Math.min(Math.max(sqrtPrice(), low), high), _pair(move.base, move.quote));
        uint256 liquidity = type(uint256).max;
        if (root < high) liquidity = Math.mulDiv(most[0], Math.mulDiv(root, high, Q96), high - root);
        if (root > low) liquidity = Math.min(liquidity, Math.mulDiv(most[1], Q96, root - low));
        return SafeCast.toUint128(liquidity);
    }

    function _takeOut(uint128 liquidity) private returns (uint256[2] memory tokens, uint256[2] memory fees) {
        _liquidity -= liquidity;
        return _burn(liquidity);
    }

    function _supply(IERC20 token, uint256 amount) private returns (uint256) {
        if (amount > 0) {
            _draw(token, amount);
            LENDER.supply(address(token), amount, address(this), 0);
        }
        return amount;
    }

    /// Interest grows while an order is on its way, so nearly all means all.
    function _redeem(IERC20 token, uint256 amount) private returns (uint256) {
        uint256 balance = _balance(token, false);
        if (amount == 0 || balance == 0) return 0;
        return LENDER.withdraw(
            address(token), amount >= balance - balance / 1000 ? type(uint256).max : amount, OWNER
        );
    }

    function _repay(uint256 most) private returns (uint256 amount) {
        amount = Math.min(most, _balance(QUOTE, true));
        if (amount > 0) {
            _draw(QUOTE, amount);
            LENDER.repay(address(QUOTE), amount, VARIABLE_RATE, address(this));
        }
    }

    /// A flash swap: the pool pays first, so the loan's health never has to bear the collateral leaving before the
    /// debt does. Repaying it all needs no oracle, and no token of the owner's.
    function _deleverage(uint256 mostSold, uint256 most) private returns (uint256[2] memory tokens) {
        uint256 amount = Math.min(most, _balance(QUOTE, true));
        if (amount == 0) return tokens;
        tokens = _flashSwap(amount);
        require(tokens[1] == amount, NotFilled());
        require(tokens[0] <= mostSold, TooLittle());
    }

    /// The middle of a flash swap. It repays with what the pool has paid, and sends `to` the collateral that is due.
    function _repayAndRedeem(uint256 sold, uint256 received, address to) internal {
        require(sold <= _balance(BASE, false), TooLittle());
        QUOTE.forceApprove(address(LENDER), received);
        LENDER.repay(address(QUOTE), received, VARIABLE_RATE, address(this));
        LENDER.withdraw(address(BASE), sold, to);
    }

    function _draw(IERC20 token, uint256 amount) private {
        token.safeTransferFrom(OWNER, address(this), amount);
        token.forceApprove(address(LENDER), amount);
    }

    function _balance(IERC20 token, bool owed) private view returns (uint256) {
        if (address(LENDER) == address(0)) return 0;
        uint256[15] memory reserve = LENDER.getReserveData(address(token));
        address receipt = address(uint160(reserve[owed ? 10 : 8]));
        return receipt == address(0) ? 0 : IERC20(receipt).balanceOf(address(this));
    }

    /// From the pool's order of the tokens to base and quote, or back.
    function _pair(uint256 first, uint256 second) internal view returns (uint256[2] memory) {
        return IS_BASE_FIRST ? [first, second] : [second, first];
    }

    /// Adds liquidity to the range, from the owner's tokens, and returns what it took.
    function _mint(uint128 liquidity) internal virtual returns (uint256[2] memory);

    /// Gives the owner this liquidity's tokens and all of the fees.
    function _burn(uint128 liquidity)
        internal
        virtual
        returns (uint256[2] memory tokens, uint256[2] memory fees);

    function _fees() internal virtual returns (uint256[2] memory);

    /// Buys this many quote tokens, and pays through `_repayAndRedeem`. Returns what was sold and what was received.
    function _flashSwap(uint256 amount) internal virtual returns (uint256[2] memory);
}
