// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {SignedMath} from "@openzeppelin/contracts/utils/math/SignedMath.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {Limits, MoveKind, Terms} from "./Terms.sol";

/// PolicyCage's books: which of an owner's tokens are each Golem's share, and the owner's calls that change that.
/// Every call acts on the caller's own books, and none needs an oracle or a grant that is still in force.
abstract contract Shares {
    using SafeCast for uint256;
    using SafeCast for int256;

    /// A Golem's own quote tokens, and what it has used of the present period.
    struct Books {
        /// What its share of quote tokens has over its capital.
        int256 proceeds;
        /// How many times its share has changed. An order names this number as its turn.
        uint256 swaps;
        uint256 periodEnd;
        uint256 turnover;
        uint256 unannounced;
        uint256 loss;
        uint256 gas;
    }

    /// What the owner has added to the signed capital, in the quote token, and the limits that go with the sum.
    struct Sizing {
        int256 funded;
        Limits limits;
    }

    /// What is needed of a grant to count its share.
    struct Listing {
        bytes32 name;
        uint256 serial;
        uint256 expiry;
        uint256 capital;
    }

    enum Cause {
        Swap,
        Move,
        Adjustment,
        Exit,
        CarryOver
    }

    /// A change in a share: of its quote tokens, and of one other token. `move` counts only for a `Move`.
    struct Entry {
        Cause cause;
        MoveKind move;
        address token;
        int256 cash;
        int256 held;
    }

    /// The quote token of every grant that this cage enforces.
    address public immutable QUOTE;

    /// The lowest serial that still works.
    mapping(address owner => mapping(bytes32 name => uint256)) public firstSerial;
    mapping(bytes32 key => Books) internal _books;
    mapping(bytes32 key => mapping(address token => uint256)) internal _held;
    mapping(bytes32 key => uint256) private _lastBooked;
    mapping(bytes32 key => Sizing) private _sizing;
    /// The one grant whose limits the sizing replaces. A renewal states its own.
    mapping(bytes32 key => uint256) private _sizedSerial;
    mapping(bytes32 key => Listing) private _listings;
    mapping(address owner => bytes32[]) private _listed;
    /// What all of an owner's Golems have brought into the wallet, less what they have taken out.
    mapping(address owner => mapping(address token => int256)) private _traded;
    /// One more than the owner's balances when an exit began, so that zero means that none has.
    mapping(bytes32 key => mapping(address token => int256)) private _exitMarks;

    /// Every change in a share. `previousBlock` holds the one before, so that a history needs no search of logs.
    /// A `CarryOver` states a whole share, with its proceeds as `cash`, and not a change.
    event Booked(
        address indexed owner,
        bytes32 indexed name,
        Cause cause,
        MoveKind move,
        uint256 turn,
        uint256 previousBlock,
        address token,
        int256 cash,
        int256 held
    );
    event Exited(address indexed owner, bytes32 indexed name, int256 proceeds);
    event Resized(address indexed owner, bytes32 indexed name, Sizing sizing);
    event Revoked(address indexed owner, bytes32 indexed name, uint256 before);

    error OutOfTurn();
    error NotExiting();
    error NotItsToken();
    error NotTheOwners();

    constructor(address quote) {
        QUOTE = quote;
    }

    /// Records a grant, so that its share counts in `claimed` even before its key first acts.
    function list(Terms memory terms) external {
        _list(msg.sender, terms);
    }

    /// Ends each of the caller's grants of this name whose serial is below `serial`. It cannot be undone.
    function revokeBefore(bytes32 name, uint256 serial) external {
        firstSerial[msg.sender][name] = Math.max(firstSerial[msg.sender][name], serial);
        emit Revoked(msg.sender, name, serial);
    }

    /// Hands tokens to a Golem, or takes them back. Taking stops at zero. Only tokens that are in the wallet, and
    /// in no other share, can be handed over.
    function adjustShare(Terms memory terms, int256 cash, address token, int256 held) public {
        require(held == 0 || _mayHold(terms, token), NotItsToken());
        bytes32 key = _key(msg.sender, terms);
        _list(msg.sender, terms);
        cash = SignedMath.max(cash, -_cashShare(key, terms.capital).toInt256());
        held = SignedMath.max(held, -_held[key][token].toInt256());
        ++_books[key].swaps;
        _book(msg.sender, terms, Entry(Cause.Adjustment, MoveKind.Provide, token, cash, held));
        require((cash <= 0 || _isCovered(QUOTE)) && (held <= 0 || _isCovered(token)), NotTheOwners());
    }

    /// Adjusts a share, and gives this grant the limits that suit its new size.
    function fund(Terms memory terms, int256 cash, address token, int256 held, Sizing memory sizing)
        external
    {
        bytes32 key = _key(msg.sender, terms);
        (_sizing[key], _sizedSerial[key]) = (sizing, terms.serial);
        emit Resized(msg.sender, terms.name, sizing);
        adjustShare(terms, cash, token, held);
    }

    /// Opens an exit, in which the owner empties a Golem's Annex or sells its tokens. Taking the turn means that this
    /// and a sale by the key cannot both go through.
    function beginExit(Terms memory terms, uint256 turn) external {
        bytes32 key = _key(msg.sender, terms);
        require(turn == _books[key].swaps, OutOfTurn());
        ++_books[key].swaps;
        _moveMark(key, QUOTE, true);
        for (uint256 i; i <= terms.others.length; ++i) {
            _moveMark(key, OraclePrice.assetOf(terms, i).token, true);
        }
    }

    /// Closes it: all that has come into the wallet or left it since is the Golem's. It reverts if more of a token
    /// has left than was in its share.
    function endExit(Terms memory terms) external {
        bytes32 key = _key(msg.sender, terms);
        require(_exitMarks[key][QUOTE] > 0, NotExiting());
        for (uint256 i; i <= terms.others.length; ++i) {
            address token = OraclePrice.assetOf(terms, i).token;
            int256 held = _moveMark(key, token, false);
            if (held != 0) _book(msg.sender, terms, Entry(Cause.Exit, MoveKind.Provide, token, 0, held));
        }
        int256 proceeds = _moveMark(key, QUOTE, false);
        _book(msg.sender, terms, Entry(Cause.Exit, MoveKind.Provide, terms.market.base, proceeds, 0));
        emit Exited(msg.sender, terms.name, proceeds);
    }

    /// Copies a Golem's books from an earlier cage. Sent again once the earlier grant has ended, it takes in any
    /// trade made meanwhile. It does nothing once the key has used this grant, or these books are the later.
    function carryOver(Terms memory terms, Shares earlier) external {
        if (firstSerial[msg.sender][terms.name] >= terms.serial) return;
        bytes32 key = _key(msg.sender, terms);
        Books memory books = earlier.booksOf(msg.sender, terms);
        if (_lastBooked[key] > 0 && _books[key].swaps >= books.swaps) return;
        uint256[] memory held = earlier.heldOf(msg.sender, terms);
        _books[key] = books;
        _books[key].proceeds = 0;
        for (uint256 i; i < held.length; ++i) {
            address token = OraclePrice.assetOf(terms, i).token;
            int256 cash = i == 0 ? books.proceeds : int256(0);
            _held[key][token] = 0;
            _book(
                msg.sender, terms, Entry(Cause.CarryOver, MoveKind.Provide, token, cash, held[i].toInt256())
            );
        }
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

    /// What has been added to a Golem's capital, and the limits in force.
    function sizingOf(address owner, Terms memory terms) external view returns (Sizing memory) {
        return Sizing(_sizing[_key(owner, terms)].funded, _limits(owner, terms));
    }

    /// The block of a Golem's latest `Booked`, or zero.
    function lastBooked(address owner, Terms memory terms) external view returns (uint256) {
        return _lastBooked[_key(owner, terms)];
    }

    /// Whether this grant, or a later one of its name, has been listed.
    function isListed(address owner, Terms memory terms) public view returns (bool) {
        Listing storage listing = _listings[_key(owner, terms)];
        return listing.expiry > 0 && listing.serial >= terms.serial;
    }

    /// How much of a token is in the shares of an owner's listed grants that are still in force.
    function claimed(address owner, address token) public view returns (uint256 total) {
        for (uint256 i; i < _listed[owner].length; ++i) {
            bytes32 key = _listed[owner][i];
            Listing storage listing = _listings[key];
            if (block.timestamp >= listing.expiry || listing.serial < firstSerial[owner][listing.name]) {
                continue;
            }
            total += token == QUOTE ? _cashShare(key, listing.capital) : _held[key][token];
        }
    }

    /// The owner's balance of a token other than the quote token, as it would be if no Golem had traded. Only the
    /// owner's own doings move it.
    function untraded(address owner, address token) public view returns (int256) {
        return IERC20(token).balanceOf(owner).toInt256() - _traded[owner][token];
    }

    /// The one place where a share changes.
    function _book(address owner, Terms memory terms, Entry memory entry) internal {
        bytes32 key = _key(owner, terms);
        _books[key].proceeds += entry.cash;
        _held[key][entry.token] = (_held[key][entry.token].toInt256() + entry.held).toUint256();
        if (entry.cause != Cause.Adjustment && entry.cause != Cause.CarryOver) {
            _traded[owner][entry.token] += entry.held;
        }
        (uint256 turn, uint256 previousBlock) = (_books[key].swaps, _lastBooked[key]);
        _lastBooked[key] = block.number;
        emit Booked(
            owner,
            terms.name,
            entry.cause,
            entry.move,
            turn,
            previousBlock,
            entry.token,
            entry.cash,
            entry.held
        );
    }

    function _list(address owner, Terms memory terms) internal {
        if (isListed(owner, terms)) return;
        bytes32 key = _key(owner, terms);
        if (_listings[key].expiry == 0) _listed[owner].push(key);
        _listings[key] = Listing(terms.name, terms.serial, Math.max(terms.expiry, 1), terms.capital);
    }

    function _limits(address owner, Terms memory terms) internal view returns (Limits memory) {
        bytes32 key = _key(owner, terms);
        bool isResized = _sizedSerial[key] == terms.serial && _sizing[key].limits.period > 0;
        return isResized ? _sizing[key].limits : terms.limits;
    }

    function _cashShare(bytes32 key, uint256 capital) internal view returns (uint256) {
        return SignedMath.max(capital.toInt256() + _books[key].proceeds, 0).toUint256();
    }

    function _key(address owner, Terms memory terms) internal pure returns (bytes32) {
        return keccak256(abi.encode(owner, terms.name, terms.market.base, terms.market.quote));
    }

    /// Sets the mark of a token, or clears it. Returns by how much the caller's balance has changed since the last.
    function _moveMark(bytes32 key, address token, bool isSet) private returns (int256 change) {
        int256 mark = IERC20(token).balanceOf(msg.sender).toInt256() + 1;
        change = mark - _exitMarks[key][token];
        _exitMarks[key][token] = isSet ? mark : int256(0);
    }

    function _isCovered(address token) private view returns (bool) {
        return claimed(msg.sender, token) <= IERC20(token).balanceOf(msg.sender);
    }

    function _mayHold(Terms memory terms, address token) private pure returns (bool) {
        for (uint256 i; i <= terms.others.length; ++i) {
            if (OraclePrice.assetOf(terms, i).token == token) return true;
        }
        return false;
    }
}
