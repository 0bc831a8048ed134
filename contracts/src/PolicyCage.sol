// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Annex} from "./Annex.sol";
import {Execution} from "./Interfaces.sol";
import {Moves} from "./Moves.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {Shares} from "./Shares.sol";
import {Swaps} from "./Swaps.sol";
import {Asset, Kind, Limits, Market, Move, MoveKind, Order, Terms} from "./Terms.sol";
import {Warden} from "./Warden.sol";

/// An ERC-7710 caveat enforcer that lets a key swap the listed tokens in its owner's account, move them into and
/// out of an Annex if the terms name one, and do nothing else. Unaudited.
///
/// It never parses the calls that a key sends. It builds the only calls that the order allows and compares,
/// so no encoding can mean one thing here and another to the account. It then judges the swap by the
/// owner's balances, and not by what the router says.
contract PolicyCage is Shares {
    using SafeCast for uint256;

    /// ERC-7579's mode for a batch that reverts whole if any call fails.
    bytes32 public constant MODE = bytes32(uint256(1) << 248);
    uint256 private constant BASIS_POINTS = 10_000;
    /// An order is ten words.
    uint256 private constant ORDER_SIZE = 320;
    /// Enough to close a range and a loan and sell every token, at twice the base fee.
    uint256 private constant EXIT_GAS = 4_000_000;
    /// However high the base fee, exits may draw no more than this many times the period's limit on gas.
    uint256 private constant EXIT_GAS_FACTOR = 30;

    address public immutable MANAGER;
    Warden public immutable WARDEN;
    /// The quote token's price in dollars, or zero on a chain that has none.
    address public immutable QUOTE_FEED;

    /// The owner's balances before the swap that is under way.
    bool private transient _swapping;
    uint256 private transient _inBefore;
    uint256 private transient _outBefore;
    /// The Annex's loan before a `Deleverage` that is under way.
    uint256 private transient _collateralBefore;
    uint256 private transient _debtBefore;

    event Swapped(
        address indexed owner, bytes32 indexed name, address token, bool sell, uint256 paid, uint256 received
    );

    error NotTheManager();
    error NotTheGolem();
    error Expired();
    error Superseded();
    error NotTheOrder();
    error Nested();
    error NotItsTokens();
    error WalletChanged();
    error NotFilled();
    error OutsideTheBand(uint256 loss);
    error TurnoverSpent();
    error LossSpent();
    error GasSpent();

    modifier onlyManager() {
        require(msg.sender == MANAGER, NotTheManager());
        _;
    }

    constructor(address manager, address quote, address quoteFeed) Shares(quote) {
        MANAGER = manager;
        QUOTE_FEED = quoteFeed;
        WARDEN = new Warden();
    }

    /// The manager calls this before the owner's account acts. `args` is the order.
    function beforeHook(
        bytes memory signed,
        bytes memory args,
        bytes32 mode,
        bytes memory calls,
        bytes32,
        address owner,
        address redeemer
    ) external onlyManager {
        (Terms memory terms, Order memory order) = (_termsInForce(owner, signed), abi.decode(args, (Order)));
        require(redeemer == terms.golem, NotTheGolem());
        require(block.timestamp < terms.expiry, Expired());
        require(terms.serial >= firstSerial[owner][terms.name], Superseded());
        firstSerial[owner][terms.name] = terms.serial;
        _list(owner, terms);
        require(mode == MODE && terms.market.quote == QUOTE, NotTheOrder());
        require(!_swapping, Nested());
        if (order.kind == Kind.Move) return _beforeMove(owner, terms, args, calls);
        _beforeSwap(owner, terms, order, calls);
        if (order.kind == Kind.Sell) {
            _checkWallet(owner, OraclePrice.assetOf(terms, order.asset).token, args);
        }
    }

    function _beforeSwap(address owner, Terms memory terms, Order memory order, bytes memory calls) private {
        // To the router, an amount of zero means all that the router itself holds.
        require(order.amountIn > 0 && order.minOut > 0, NotTheOrder());
        require(keccak256(calls) == keccak256(callsFor(owner, terms, order)), NotTheOrder());

        Books storage books = _open(owner, terms);
        if (order.kind == Kind.Refuel) return _refuel(books, terms.limits, order.amountIn);
        require(order.turn == books.swaps, OutOfTurn());
        ++books.swaps;
        Asset memory asset = OraclePrice.assetOf(terms, order.asset);
        bool sell = order.kind == Kind.Sell;
        _checkOwn(owner, terms, sell ? asset.token : terms.market.quote, order.amountIn);
        if (!_isExit(asset, order)) {
            _allowPurchase(
                books, owner, terms, sell ? _worth(terms, asset, order.amountIn, true) : order.amountIn
            );
        }
        (address tokenIn, address tokenOut) = Swaps.tokens(terms, order);
        _noteBalances(owner, tokenIn, tokenOut);
    }

    /// The manager calls this after the owner's account has acted.
    function afterHook(
        bytes memory signed,
        bytes memory args,
        bytes32,
        bytes memory,
        bytes32,
        address owner,
        address
    ) external onlyManager {
        (Terms memory terms, Order memory order) = (_termsInForce(owner, signed), abi.decode(args, (Order)));
        if (order.kind == Kind.Refuel) return;
        if (order.kind == Kind.Move) return _afterMove(owner, terms, args);
        _bookSwap(owner, terms, order, _received(owner, terms, order));
        _swapping = false;
    }

    /* solhint-disable no-empty-blocks */
    /// Each swap in a batch is judged alone, so the hooks around the batch have nothing to do.
    function beforeAllHook(bytes memory, bytes memory, bytes32, bytes memory, bytes32, address, address)
        external
        pure {}

    function afterAllHook(bytes memory, bytes memory, bytes32, bytes memory, bytes32, address, address)
        external
        pure {}

    /* solhint-enable no-empty-blocks */

    /// The only calls that an order allows. To refuel, that is to send the key ether.
    function callsFor(address owner, Terms memory terms, Order memory order)
        public
        pure
        returns (bytes memory)
    {
        if (order.kind == Kind.Refuel) {
            Execution[] memory payment = new Execution[](1);
            payment[0] = Execution(terms.golem, order.amountIn, "");
            return abi.encode(payment);
        }
        return Swaps.calls(owner, terms, order);
    }

    /// The same for a move.
    function callsForMove(Terms memory terms, Move memory move) external pure returns (bytes memory) {
        return Moves.calls(terms.market, move);
    }

    function _beforeMove(address owner, Terms memory terms, bytes memory args, bytes memory calls) private {
        (Order memory order, Move memory move) = abi.decode(args, (Order, Move));
        Market memory market = terms.market;
        require(
            market.annex != address(0) && keccak256(calls) == keccak256(Moves.calls(market, move)),
            NotTheOrder()
        );
        require(block.timestamp <= order.deadline, Expired());
        Books storage books = _open(owner, terms);
        require(order.turn == books.swaps, OutOfTurn());
        ++books.swaps;
        if (Moves.pays(move)) {
            _checkOwn(owner, terms, market.base, move.base);
            if (move.quote > 0) _checkOwn(owner, terms, market.quote, move.quote);
        }
        // Quote tokens in a pool are a purchase that waits for a price.
        if (move.kind == MoveKind.Provide && move.quote > 0) _allowPurchase(books, owner, terms, move.quote);
        if (move.kind == MoveKind.Deleverage) {
            uint256[3] memory loans = Annex(market.annex).loans();
            (_collateralBefore, _debtBefore) = (loans[0], loans[2]);
        }
        _noteBalances(owner, market.base, market.quote);
    }

    function _afterMove(address owner, Terms memory terms, bytes memory args) private {
        (, Move memory move) = abi.decode(args, (Order, Move));
        require(_swapping, NotFilled());
        _swapping = false;
        Books storage books = _books[_key(owner, terms)];
        int256 base = IERC20(terms.market.base).balanceOf(owner).toInt256() - _inBefore.toInt256();
        int256 quote = IERC20(terms.market.quote).balanceOf(owner).toInt256() - _outBefore.toInt256();
        _book(owner, terms, Entry(Cause.Move, move.kind, terms.market.base, quote, base));
        if (move.kind == MoveKind.Provide) {
            books.loss += Moves.lossFromProviding(
                terms, QUOTE_FEED, SafeCast.toUint256(-base), SafeCast.toUint256(-quote)
            );
            require(books.loss <= terms.limits.loss, LossSpent());
        } else if (move.kind == MoveKind.Deleverage) {
            books.loss += _lossFromDeleveraging(terms);
        }
        Moves.checkLoan(terms, move.kind);
    }

    /// Repaying a debt out of its collateral is a sale of that collateral, and has a sale's band.
    function _lossFromDeleveraging(Terms memory terms) private view returns (uint256) {
        uint256[3] memory loans = Annex(terms.market.annex).loans();
        uint256 sold = _worth(terms, OraclePrice.assetOf(terms, 0), _collateralBefore - loans[0], true);
        return _loss(sold, _debtBefore - loans[2], terms.limits.exitBand);
    }

    /// Past the period's limit, the key may still draw what leaving costs at this block's base fee. Purchases then
    /// stop, so that the excess pays for nothing else.
    function _refuel(Books storage books, Limits memory limits, uint256 amount) private {
        books.gas += amount;
        uint256 forExits = Math.min(EXIT_GAS * block.basefee, EXIT_GAS_FACTOR * limits.gas);
        require(books.gas <= limits.gas + forExits, GasSpent());
    }

    /// A sale may be followed by `untraded` as the key saw it. If the owner has taken any of the token out since,
    /// perhaps to sell the same position by hand, what is left may be the owner's own.
    function _checkWallet(address owner, address token, bytes memory args) private view {
        if (args.length <= ORDER_SIZE) return;
        (, int256 seen) = abi.decode(args, (Order, int256));
        require(untraded(owner, token) >= seen, WalletChanged());
    }

    function _termsInForce(address owner, bytes memory signed) private view returns (Terms memory terms) {
        terms = abi.decode(signed, (Terms));
        terms.limits = _limits(owner, terms);
    }

    /// The books, with a new period begun if the last is over.
    function _open(address owner, Terms memory terms) private returns (Books storage books) {
        books = _books[_key(owner, terms)];
        if (block.timestamp >= books.periodEnd) {
            books.periodEnd = block.timestamp + terms.limits.period;
            (books.turnover, books.unannounced, books.loss, books.gas) = (0, 0, 0, 0);
        }
    }

    function _noteBalances(address owner, address one, address other) private {
        (_swapping, _inBefore, _outBefore) =
        (true, IERC20(one).balanceOf(owner), IERC20(other).balanceOf(owner));
    }

    function _checkOwn(address owner, Terms memory terms, address token, uint256 amount) private view {
        bytes32 key = _key(owner, terms);
        uint256 own = token == QUOTE ? _cashShare(key, terms.capital) : _held[key][token];
        require(amount <= own, NotItsTokens());
    }

    function _allowPurchase(Books storage books, address owner, Terms memory terms, uint256 amount) private {
        require(books.gas <= terms.limits.gas, GasSpent());
        books.turnover += amount;
        require(books.turnover <= terms.limits.turnover, TurnoverSpent());
        // Counted over the period, or a large purchase could pass as many small ones.
        if (books.unannounced + amount <= terms.limits.unannounced) books.unannounced += amount;
        else WARDEN.execute(owner, terms.golem, terms.name, amount, terms.limits.notice);
    }

    /// A pool that runs dry takes only part of the amount, which would leave an approval standing.
    function _received(address owner, Terms memory terms, Order memory order) private view returns (uint256) {
        (address tokenIn, address tokenOut) = Swaps.tokens(terms, order);
        bool paidInFull = IERC20(tokenIn).balanceOf(owner) + order.amountIn == _inBefore;
        bool isApproved = IERC20(tokenIn).allowance(owner, Swaps.router(terms, order)) > 0;
        require(_swapping && paidInFull && !isApproved, NotFilled());
        return IERC20(tokenOut).balanceOf(owner) - _outBefore;
    }

    function _bookSwap(address owner, Terms memory terms, Order memory order, uint256 received) private {
        Asset memory asset = OraclePrice.assetOf(terms, order.asset);
        (Books storage books, uint256 paid) = (_books[_key(owner, terms)], order.amountIn);
        uint256 band = _isExit(asset, order) ? terms.limits.exitBand : terms.limits.band;
        Entry memory entry = Entry(Cause.Swap, MoveKind.Provide, asset.token, 0, 0);
        if (order.kind == Kind.Sell) {
            books.loss += _loss(_worth(terms, asset, paid, true), received, band);
            (entry.cash, entry.held) = (received.toInt256(), -paid.toInt256());
        } else {
            books.loss += _loss(paid, _worth(terms, asset, received, false), band);
            (entry.cash, entry.held) = (-paid.toInt256(), received.toInt256());
        }
        _book(owner, terms, entry);
        // No total can block an exit. What it loses stops the purchases that would let it happen again.
        require(_isExit(asset, order) || books.loss <= terms.limits.loss, LossSpent());
        emit Swapped(owner, terms.name, asset.token, order.kind == Kind.Sell, paid, received);
    }

    function _worth(Terms memory terms, Asset memory asset, uint256 amount, bool sold)
        private
        view
        returns (uint256)
    {
        return OraclePrice.worth(terms, asset, QUOTE_FEED, amount, sold);
    }

    function _isExit(Asset memory asset, Order memory order) private pure returns (bool) {
        return (order.kind == Kind.Sell) == (asset.peg == address(0));
    }

    /// A gain counts as no loss, and does not earn room for a later one.
    function _loss(uint256 given, uint256 got, uint256 band) private pure returns (uint256 loss) {
        loss = Math.saturatingSub(given, got);
        require(loss * BASIS_POINTS <= given * band, OutsideTheBand(loss));
    }
}
