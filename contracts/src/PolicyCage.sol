// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Execution, ISwapRouter} from "./Interfaces.sol";
import {Moves} from "./Moves.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {Kind, Market, Move, MoveKind, Order, Terms} from "./Terms.sol";
import {Warden} from "./Warden.sol";

/// An ERC-7710 caveat enforcer that lets a key swap one pair in its owner's account, move its tokens into and
/// out of an Annex if the terms name one, and do nothing else. Unaudited.
///
/// It never parses the calls that a key sends. It builds the only calls that the order allows and compares,
/// so no encoding can mean one thing here and another to the account. It then judges the swap by the
/// owner's balances, and not by what the router says.
contract PolicyCage {
    using SafeCast for uint256;

    /// A Golem's own tokens, and what it has used of the present period.
    struct Books {
        /// What sales have brought, less what purchases have spent.
        int256 proceeds;
        uint256 held;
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

    /// The owner's balances before the swap that is under way.
    bool private transient _swapping;
    uint256 private transient _inBefore;
    uint256 private transient _outBefore;

    event Swapped(address indexed owner, bytes32 indexed name, bool sell, uint256 paid, uint256 received);

    event Revoked(address indexed owner, bytes32 indexed name, uint256 before);
    event Reclaimed(address indexed owner, bytes32 indexed name, uint256 cash, uint256 held);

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
        if (order.kind == Kind.Sell) require(order.amountIn <= books.held, NotItsTokens());
        else _allowPurchase(books, owner, terms, order.amountIn);

        (IERC20 tokenIn, IERC20 tokenOut) = _tokens(terms.market, order);
        (_swapping, _inBefore, _outBefore) = (true, tokenIn.balanceOf(owner), tokenOut.balanceOf(owner));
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
        uint256 received = _received(owner, terms.market, order);
        _swapping = false;
        Books storage books = _books[_key(owner, terms)];
        if (order.kind == Kind.Sell) _bookSale(books, terms, order.amountIn, received);
        else _bookPurchase(books, terms, order.amountIn, received);
        emit Swapped(owner, terms.name, order.kind == Kind.Sell, order.amountIn, received);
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
    function reclaim(Terms memory terms, uint256 cash, uint256 held) external {
        Books storage books = _books[_key(msg.sender, terms)];
        books.proceeds -= cash.toInt256();
        books.held = Math.saturatingSub(books.held, held);
        emit Reclaimed(msg.sender, terms.name, cash, held);
    }

    /// A Golem's books. The period's figures are stale once `periodEnd` has passed.
    function booksOf(address owner, Terms memory terms) external view returns (Books memory) {
        return _books[_key(owner, terms)];
    }

    /// The only calls that an order allows: approve its exact amount, and swap it, back to the owner. Or, to
    /// refuel, send the key ether.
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
        Market memory market = terms.market;
        (IERC20 tokenIn, IERC20 tokenOut) = _tokens(market, order);
        bytes[] memory swap = new bytes[](2);
        // The router would pay for a sale out of any stray ether, and leave the approval unused.
        swap[0] = abi.encodeCall(ISwapRouter.refundETH, ());
        swap[1] = abi.encodeCall(
            ISwapRouter.exactInputSingle,
            ISwapRouter.ExactInputSingle(
                address(tokenIn), address(tokenOut), market.fee, owner, order.amountIn, order.minOut, 0
            )
        );
        Execution[] memory calls = new Execution[](2);
        calls[0] =
            Execution(address(tokenIn), 0, abi.encodeCall(IERC20.approve, (market.router, order.amountIn)));
        calls[1] = Execution(market.router, 0, abi.encodeCall(ISwapRouter.multicall, (order.deadline, swap)));
        return abi.encode(calls);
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
            require(move.base <= books.held, NotItsTokens());
            require(
                move.quote == 0 || move.quote.toInt256() <= terms.capital.toInt256() + books.proceeds,
                NotItsTokens()
            );
        }
        // Quote tokens in a pool are a purchase that waits for a price.
        if (move.kind == MoveKind.Provide && move.quote > 0) _allowPurchase(books, owner, terms, move.quote);
        (_swapping, _inBefore, _outBefore) =
        (true, IERC20(market.base).balanceOf(owner), IERC20(market.quote).balanceOf(owner));
    }

    function _afterMove(address owner, Terms memory terms, bytes memory args) private {
        (, Move memory move) = abi.decode(args, (Order, Move));
        require(_swapping, NotFilled());
        _swapping = false;
        Books storage books = _books[_key(owner, terms)];
        int256 base = IERC20(terms.market.base).balanceOf(owner).toInt256() - _inBefore.toInt256();
        int256 quote = IERC20(terms.market.quote).balanceOf(owner).toInt256() - _outBefore.toInt256();
        books.held = SafeCast.toUint256(books.held.toInt256() + base);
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

    function _allowPurchase(Books storage books, address owner, Terms memory terms, uint256 amount) private {
        require(amount.toInt256() <= terms.capital.toInt256() + books.proceeds, NotItsTokens());
        books.turnover += amount;
        require(books.turnover <= terms.limits.turnover, TurnoverSpent());
        // Counted over the period, or a large purchase could pass as many small ones.
        if (books.unannounced + amount <= terms.limits.unannounced) books.unannounced += amount;
        else WARDEN.execute(owner, terms.golem, terms.name, amount, terms.limits.notice);
    }

    /// A pool that runs dry takes only part of the amount, which would leave an approval standing.
    function _received(address owner, Market memory market, Order memory order)
        private
        view
        returns (uint256)
    {
        (IERC20 tokenIn, IERC20 tokenOut) = _tokens(market, order);
        bool paidInFull = tokenIn.balanceOf(owner) + order.amountIn == _inBefore;
        require(_swapping && paidInFull && tokenIn.allowance(owner, market.router) == 0, NotFilled());
        return tokenOut.balanceOf(owner) - _outBefore;
    }

    function _bookPurchase(Books storage books, Terms memory terms, uint256 paid, uint256 received) private {
        uint256 worth = OraclePrice.worth(terms.oracle, terms.market, received, false);
        books.loss += _loss(paid, worth, terms.limits.band);
        require(books.loss <= terms.limits.loss, LossSpent());
        books.proceeds -= paid.toInt256();
        books.held += received;
    }

    function _bookSale(Books storage books, Terms memory terms, uint256 paid, uint256 received) private {
        uint256 worth = OraclePrice.worth(terms.oracle, terms.market, paid, true);
        // No total can block an exit. What it loses stops the purchases that would let it happen again.
        books.loss += _loss(worth, received, terms.limits.exitBand);
        books.proceeds += received.toInt256();
        books.held -= paid;
    }

    /// A gain counts as no loss, and does not earn room for a later one.
    function _loss(uint256 given, uint256 got, uint256 band) private pure returns (uint256 loss) {
        loss = Math.saturatingSub(given, got);
        require(loss * BASIS_POINTS <= given * band, OutsideTheBand(loss));
    }

    function _tokens(Market memory market, Order memory order) private pure returns (IERC20, IERC20) {
        (IERC20 base, IERC20 quote) = (IERC20(market.base), IERC20(market.quote));
        return order.kind == Kind.Sell ? (base, quote) : (quote, base);
    }

    function _key(address owner, Terms memory terms) private pure returns (bytes32) {
        return keccak256(abi.encode(owner, terms.name, terms.market.base, terms.market.quote));
    }
}
