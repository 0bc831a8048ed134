// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Execution} from "./Interfaces.sol";
import {Moves} from "./Moves.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {Swaps} from "./Swaps.sol";
import {Asset, Kind, Market, Move, MoveKind, Order, Terms} from "./Terms.sol";
import {Warden} from "./Warden.sol";

/// An ERC-7710 caveat enforcer that lets a key swap the listed tokens in its owner's account, move them into and
/// out of an Annex if the terms name one, and do nothing else. Unaudited.
///
/// It never parses the calls that a key sends. It builds the only calls that the order allows and compares,
/// so no encoding can mean one thing here and another to the account. It then judges the swap by the
/// owner's balances, and not by what the router says.
contract PolicyCage {
    using SafeCast for uint256;

    /// A Golem's own quote tokens, and what it has used of the present period.
    struct Books {
        /// What sales have brought, less what purchases have spent.
        int256 proceeds;
        uint256 swaps;
        uint256 periodEnd;
        uint256 turnover;
        uint256 unannounced;
        uint256 loss;
        uint256 gas;
    }

    /// ERC-7579's mode for a batch that reverts whole if any call fails.
    bytes32 public constant MODE = bytes32(uint256(1) << 248);
    uint256 private constant BASIS_POINTS = 10_000;

    address public immutable MANAGER;
    Warden public immutable WARDEN;

    /// The lowest serial that still works.
    mapping(address owner => mapping(bytes32 name => uint256)) public firstSerial;
    mapping(bytes32 key => Books) private _books;
    mapping(bytes32 key => mapping(address token => uint256)) private _held;

    /// The owner's balances before the swap that is under way.
    bool private transient _swapping;
    uint256 private transient _inBefore;
    uint256 private transient _outBefore;

    event Swapped(
        address indexed owner, bytes32 indexed name, address token, bool sell, uint256 paid, uint256 received
    );

    event Revoked(address indexed owner, bytes32 indexed name, uint256 before);
    event Reclaimed(address indexed owner, bytes32 indexed name, uint256 cash, address token, uint256 held);

    error NotTheManager();
    error NotTheGolem();
    error Expired();
    error Superseded();
    error NotTheOrder();
    error Nested();
    error OutOfTurn();
    error NotItsTokens();
    error NotFilled();
    error OutsideTheBand(uint256 loss);
    error TurnoverSpent();
    error LossSpent();
    error GasSpent();

    modifier onlyManager() {
        require(msg.sender == MANAGER, NotTheManager());
        _;
    }

    constructor(address manager) {
        MANAGER = manager;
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
        (Terms memory terms, Order memory order) = (abi.decode(signed, (Terms)), abi.decode(args, (Order)));
        require(redeemer == terms.golem, NotTheGolem());
        require(block.timestamp < terms.expiry, Expired());
        require(terms.serial >= firstSerial[owner][terms.name], Superseded());
        firstSerial[owner][terms.name] = terms.serial;
        require(mode == MODE, NotTheOrder());
        require(!_swapping, Nested());
        if (order.kind == Kind.Move) return _beforeMove(owner, terms, args, calls);
        _beforeSwap(owner, terms, order, calls);
    }

    function _beforeSwap(address owner, Terms memory terms, Order memory order, bytes memory calls) private {
        // To the router, an amount of zero means all that the router itself holds.
        require(order.amountIn > 0 && order.minOut > 0, NotTheOrder());
        require(keccak256(calls) == keccak256(callsFor(owner, terms, order)), NotTheOrder());

        Books storage books = _open(owner, terms);
        if (order.kind == Kind.Refuel) {
            books.gas += order.amountIn;
            require(books.gas <= terms.limits.gas, GasSpent());
            return;
        }
        require(order.turn == books.swaps, OutOfTurn());
        ++books.swaps;
        Asset memory asset = OraclePrice.assetOf(terms, order.asset);
        bool sell = order.kind == Kind.Sell;
        _checkOwn(owner, terms, sell ? asset.token : terms.market.quote, order.amountIn);
        if (!_isExit(asset, order)) {
            _allowPurchase(
                books,
                owner,
                terms,
                sell ? OraclePrice.worth(terms, asset, order.amountIn, true) : order.amountIn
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
        (Terms memory terms, Order memory order) = (abi.decode(signed, (Terms)), abi.decode(args, (Order)));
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

    /// Ends each of the caller's grants of this name whose serial is below `serial`. It cannot be undone.
    function revokeBefore(bytes32 name, uint256 serial) external {
        firstSerial[msg.sender][name] = Math.max(firstSerial[msg.sender][name], serial);
        emit Revoked(msg.sender, name, serial);
    }

    /// Takes tokens out of a Golem's share. An owner who sells its position by hand does this too, or the key
    /// could sell as much again from the owner's other holdings.
    function reclaim(Terms memory terms, uint256 cash, address token, uint256 held) external {
        bytes32 key = _key(msg.sender, terms);
        _books[key].proceeds -= cash.toInt256();
        _held[key][token] = Math.saturatingSub(_held[key][token], held);
        emit Reclaimed(msg.sender, terms.name, cash, token, held);
    }

    /// A Golem's books. The period's figures are stale once `periodEnd` has passed.
    function booksOf(address owner, Terms memory terms) external view returns (Books memory) {
        return _books[_key(owner, terms)];
    }

    /// How many of the base token, and then of each of the others, are a Golem's own.
    function heldOf(address owner, Terms memory terms) external view returns (uint256[] memory held) {
        held = new uint256[](terms.others.length + 1);
        for (uint256 i; i < held.length; ++i) {
            held[i] = _held[_key(owner, terms)][OraclePrice.assetOf(terms, i).token];
        }
    }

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
        _noteBalances(owner, market.base, market.quote);
    }

    function _afterMove(address owner, Terms memory terms, bytes memory args) private {
        (, Move memory move) = abi.decode(args, (Order, Move));
        require(_swapping, NotFilled());
        _swapping = false;
        Books storage books = _books[_key(owner, terms)];
        int256 base = IERC20(terms.market.base).balanceOf(owner).toInt256() - _inBefore.toInt256();
        int256 quote = IERC20(terms.market.quote).balanceOf(owner).toInt256() - _outBefore.toInt256();
        mapping(address token => uint256) storage held = _held[_key(owner, terms)];
        held[terms.market.base] = SafeCast.toUint256(held[terms.market.base].toInt256() + base);
        books.proceeds += quote;
        if (move.kind == MoveKind.Provide) {
            books.loss += Moves.lossFromProviding(
                terms, SafeCast.toUint256(-base), SafeCast.toUint256(-quote)
            );
            require(books.loss <= terms.limits.loss, LossSpent());
        }
        Moves.checkLoan(terms, move.kind);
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
        int256 own = token == terms.market.quote
            ? terms.capital.toInt256() + _books[key].proceeds
            : _held[key][token].toInt256();
        require(amount.toInt256() <= own, NotItsTokens());
    }

    function _allowPurchase(Books storage books, address owner, Terms memory terms, uint256 amount) private {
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
        (Asset memory asset, bytes32 key) = (OraclePrice.assetOf(terms, order.asset), _key(owner, terms));
        (Books storage books, uint256 paid) = (_books[key], order.amountIn);
        uint256 band = _isExit(asset, order) ? terms.limits.exitBand : terms.limits.band;
        if (order.kind == Kind.Sell) {
            books.loss += _loss(OraclePrice.worth(terms, asset, paid, true), received, band);
            books.proceeds += received.toInt256();
            _held[key][asset.token] -= paid;
        } else {
            books.loss += _loss(paid, OraclePrice.worth(terms, asset, received, false), band);
            books.proceeds -= paid.toInt256();
            _held[key][asset.token] += received;
        }
        // No total can block an exit. What it loses stops the purchases that would let it happen again.
        require(_isExit(asset, order) || books.loss <= terms.limits.loss, LossSpent());
        emit Swapped(owner, terms.name, asset.token, order.kind == Kind.Sell, paid, received);
    }

    function _isExit(Asset memory asset, Order memory order) private pure returns (bool) {
        return (order.kind == Kind.Sell) == (asset.peg == address(0));
    }

    /// A gain counts as no loss, and does not earn room for a later one.
    function _loss(uint256 given, uint256 got, uint256 band) private pure returns (uint256 loss) {
        loss = Math.saturatingSub(given, got);
        require(loss * BASIS_POINTS <= given * band, OutsideTheBand(loss));
    }

    function _key(address owner, Terms memory terms) private pure returns (bytes32) {
        return keccak256(abi.encode(owner, terms.name, terms.market.base, terms.market.quote));
    }
}
