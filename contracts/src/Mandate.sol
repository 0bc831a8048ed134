// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC1271} from "@openzeppelin/contracts/interfaces/IERC1271.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IERC721} from "@openzeppelin/contracts/token/ERC721/IERC721.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Caveat, Delegation, Execution, IDelegationManager} from "./Interfaces.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {PolicyCage} from "./PolicyCage.sol";
import {Asset, Limits, Oracle, Terms} from "./Terms.sol";

/// What a factory fixes for all of its vaults, so that no curator can name a false router or feed.
struct Setting {
    PolicyCage cage;
    IERC721 registry;
    address base;
    address quote;
    address router;
    address pool;
    address feed;
    address peg;
    address sequencer;
}

/// The part of a vault that stands as the owner of a Golem's grant. It accepts one delegation, which it writes itself.
abstract contract Mandate is IERC1271 {
    uint256 internal constant BASIS_POINTS = 10_000;
    /// Purchases stop once a day's swaps have lost this share of the assets, in basis points.
    uint256 public constant DAILY_LOSS = 100;
    uint256 private constant EXIT_BAND = 300;
    /// PolicyCage's limits are amounts, and a vault's size changes, so it leaves them open and keeps its own.
    uint256 private constant UNLIMITED = 1e27;
    uint256 internal constant WHOLE = 1e36;
    bytes32 private constant NAME = "vault";

    PolicyCage public immutable CAGE;
    IERC721 public immutable REGISTRY;
    IERC20 public immutable BASE;
    IERC20 internal immutable QUOTE;
    address private immutable ROUTER;
    address internal immutable POOL;
    address private immutable FEED;
    address private immutable PEG;
    address private immutable SEQUENCER;

    /// Who appoints the manager and is paid the fees.
    address public curator;
    address public manager;
    uint256 public expiry;
    uint256 private _serial;
    bytes32 private _accepted;
    uint256 private _lastPrice;
    uint256 private _dayEnds;
    /// A share of the assets, out of `WHOLE`. As an amount, a deposit and a withdrawal around each swap would hide it.
    uint256 private _lostToday;

    event Appointed(address indexed manager, uint256 expiry);

    error NotTheCurator();
    error NotTheManager();
    error TooLong();
    error LossSpent();

    constructor(Setting memory setting) {
        (CAGE, REGISTRY, BASE, QUOTE) =
        (setting.cage, setting.registry, IERC20(setting.base), IERC20(setting.quote));
        (ROUTER, FEED, PEG, SEQUENCER) = (setting.router, setting.feed, setting.peg, setting.sequencer);
        POOL = setting.pool;
    }

    /// Each swap starts by sweeping any ether out of the router, and must not fail if someone has left some there.
    receive() external payable {
        require(msg.sender == ROUTER, NotTheManager());
    }

    /// Names the key that may trade until a time, and ends any earlier grant. Zero dismisses the manager.
    function appoint(address key, uint256 until) external {
        require(msg.sender == curator, NotTheCurator());
        require(until <= block.timestamp + 365 days, TooLong());
        _beforeChangeOfManager();
        (manager, expiry) = (key, key == address(0) ? 0 : until);
        CAGE.revokeBefore(NAME, ++_serial);
        IDelegationManager delegations = IDelegationManager(CAGE.MANAGER());
        _accepted = MessageHashUtils.toTypedDataHash(
            delegations.getDomainHash(), delegations.getDelegationHash(grant()[0])
        );
        emit Appointed(key, expiry);
    }

    /// The delegation manager calls this with calls that PolicyCage has passed.
    function executeFromExecutor(bytes32, bytes calldata batch)
        external
        payable
        returns (bytes[] memory results)
    {
        require(msg.sender == CAGE.MANAGER(), NotTheManager());
        _reprice();
        (uint256 worthBefore, uint256 heldBefore) = (_worth(BASIS_POINTS), _holding());
        Execution[] memory calls = abi.decode(batch, (Execution[]));
        results = new bytes[](calls.length);
        for (uint256 i; i < calls.length; ++i) {
            results[i] = Address.functionCall(calls[i].target, calls[i].callData);
        }
        _judge(worthBefore, heldBefore);
    }

    function isValidSignature(bytes32 hash, bytes calldata) external view returns (bytes4) {
        return hash == _accepted && expiry > 0 ? IERC1271.isValidSignature.selector : bytes4(0xffffffff);
    }

    /// The base token's feed over the quote token's. Shares are sold at this, so it reverts unless both are fresh.
    function oraclePrice() external view returns (uint256) {
        return OraclePrice.worth(_terms(), Asset(address(BASE), FEED, 1 hours, PEG), PEG, WHOLE, true);
    }

    /// The manager's permission, as ERC-7715's context.
    function grant() public view returns (Delegation[] memory chain) {
        Caveat[] memory caveats = new Caveat[](1);
        caveats[0] = Caveat(address(CAGE), abi.encode(_terms()), "");
        chain = new Delegation[](1);
        chain[0] = Delegation(manager, address(this), bytes32(type(uint256).max), caveats, _serial, "");
    }

    /// A Golem gives up its identity as it dies.
    function isManaged() public view returns (bool) {
        return block.timestamp < expiry && REGISTRY.balanceOf(manager) > 0;
    }

    function _beforeChangeOfManager() internal virtual;

    /// Zero if there is none.
    function _freshPrice() internal view returns (uint256) {
        try this.oraclePrice() returns (uint256 price) {
            return price;
        } catch {
            return 0;
        }
    }

    /// Keeps the price for a time when there is none, and returns whether there is one.
    function _reprice() internal returns (bool) {
        uint256 price = _freshPrice();
        if (price > 0) _lastPrice = price;
        return price > 0;
    }

    function _cash() internal view returns (uint256) {
        return QUOTE.balanceOf(address(this));
    }

    function _holding() internal view returns (uint256) {
        return BASE.balanceOf(address(this));
    }

    /// The assets, with base tokens at so many basis points of the oracle's price.
    function _worth(uint256 at) internal view returns (uint256) {
        uint256 price = _freshPrice();
        return _cash() + Math.mulDiv(_holding(), (price > 0 ? price : _lastPrice) * at, WHOLE * BASIS_POINTS);
    }

    function _judge(uint256 worthBefore, uint256 heldBefore) private {
        if (block.timestamp >= _dayEnds) (_dayEnds, _lostToday) = (block.timestamp + 1 days, 0);
        (uint256 lost, uint256 price) = (Math.saturatingSub(worthBefore, _worth(BASIS_POINTS)), _freshPrice());
        if (lost > 0) _lostToday += Math.mulDiv(lost, WHOLE, worthBefore, Math.Rounding.Ceil);
        // No total blocks a sale, which PolicyCage holds to its band.
        if (_holding() < heldBefore) return;
        require(price > 0 && _lostToday * BASIS_POINTS <= WHOLE * DAILY_LOSS, LossSpent());
    }

    function _terms() private view returns (Terms memory terms) {
        (terms.golem, terms.name, terms.serial, terms.capital, terms.expiry) =
        (manager, NAME, _serial, UNLIMITED, expiry);
        (terms.market.base, terms.market.quote, terms.market.router) = (address(BASE), address(QUOTE), ROUTER);
        terms.oracle = Oracle(FEED, 1 hours, SEQUENCER, 1 hours);
        terms.limits = Limits(1 days, UNLIMITED, UNLIMITED, 100, EXIT_BAND, UNLIMITED, 0, 0, 0);
    }
}
