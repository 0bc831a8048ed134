// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {ERC20, IERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {IERC20Metadata} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Metadata.sol";
import {ERC4626} from "@openzeppelin/contracts/token/ERC20/extensions/ERC4626.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {IUniswapPool} from "./Interfaces.sol";
import {Mandate, Setting} from "./Mandate.sol";

/// An ERC-4626 vault of the quote token, which a Golem trades through PolicyCage. Unaudited.
///
/// Only a holder of an ERC-8004 identity can come in, and only while a living Golem manages it. Anyone can leave at
/// any time: `redeemInKind` needs no manager, oracle, pool or registry.
contract Vault is ERC4626, Mandate {
    using Math for uint256;
    using SafeERC20 for IERC20;

    /// Fees are in basis points: of the assets in a year, and of gains above the highest share price so far.
    struct Charter {
        string name;
        uint256 cap;
        uint16 managementFee;
        uint16 performanceFee;
    }

    /// Those who come in pay this much over the oracle for the vault's base tokens, and those who leave for cash get
    /// this much under. It is more than the oracle usually lags by, so nobody gains on the others by knowing better.
    uint256 public constant SPREAD = 50;
    uint256 private constant MARK_UNIT = 1e36;
    uint256 private constant DUST = 10_000;

    Charter public charter;
    /// The highest assets for `MARK_UNIT` shares at which fees have been taken.
    uint256 public highWaterMark;
    /// The same when it last took a first deposit. Dust left in an empty vault changes what a new share costs.
    uint256 private _openingPrice;
    uint256 private _accruedAt;

    event RedeemedInKind(
        address indexed owner, address indexed receiver, uint256 shares, uint256 quote, uint256 base
    );

    error AlreadyOpen();
    error BadCharter();
    error NoShares();

    constructor(Setting memory setting) ERC20("", "") ERC4626(IERC20(setting.quote)) Mandate(setting) {
        curator = address(this);
    }

    /// The factory calls this as it makes a clone.
    function open(address firstCurator, Charter calldata terms) external {
        require(curator == address(0), AlreadyOpen());
        require(
            terms.managementFee <= 500 && terms.performanceFee <= 3_000 && bytes(terms.name).length <= 64,
            BadCharter()
        );
        (curator, charter) = (firstCurator, terms);
    }

    /// Gives a share of each token that the vault holds.
    function redeemInKind(uint256 shares, address receiver, address owner)
        external
        returns (uint256 quote, uint256 base)
    {
        return _redeemInKind(shares, receiver, owner, true);
    }

    /// The same, giving up the share of the quote token, for when its issuer has frozen that.
    function redeemForBase(uint256 shares, address receiver, address owner) external returns (uint256 base) {
        (, base) = _redeemInKind(shares, receiver, owner, false);
    }

    /// Pays the curator's fees so far, in shares. None are due while there is no living manager.
    function accrue() public {
        if (!_reprice()) return;
        _mint(curator, _feeShares());
        uint256 price = _sharePrice(totalSupply());
        (highWaterMark, _accruedAt) = (_isEmpty() ? price : Math.max(highWaterMark, price), block.timestamp);
    }

    /// What a million units of its first deposit are now worth, after fees. It starts again when everyone has left.
    function growth() external view returns (uint256) {
        return _isEmpty() ? 1e6 : convertToAssets(MARK_UNIT).mulDiv(1e6, _openingPrice);
    }

    function name() public view override(ERC20, IERC20Metadata) returns (string memory) {
        return charter.name;
    }

    function symbol() public pure override(ERC20, IERC20Metadata) returns (string memory) {
        return "GOLEM";
    }

    /// With no fresh price, base tokens count at the last that there was.
    function totalAssets() public view override returns (uint256) {
        return _worth(BASIS_POINTS);
    }

    /// Whether the oracle is fresh and, if there are base tokens, within the spread of the pool.
    function isPriced() public view returns (bool) {
        uint256 price = _freshPrice();
        if (price == 0 || _holding() == 0) return price > 0;
        uint256 root = IUniswapPool(POOL).slot0();
        uint256 market = BASE < QUOTE
            ? WHOLE.mulDiv(root, 2 ** 96).mulDiv(root, 2 ** 96)
            : WHOLE.mulDiv(2 ** 96, root).mulDiv(2 ** 96, root);
        return Math.max(price, market) - Math.min(price, market) <= price * SPREAD / BASIS_POINTS;
    }

    function maxDeposit(address receiver) public view override returns (uint256) {
        bool mayEnter = isManaged() && REGISTRY.balanceOf(receiver) > 0 && isPriced();
        return mayEnter ? charter.cap.saturatingSub(totalAssets()) : 0;
    }

    function maxMint(address receiver) public view override returns (uint256) {
        return previewDeposit(maxDeposit(receiver));
    }

    function maxRedeem(address owner) public view override returns (uint256) {
        if (_holding() > 0 && !isPriced()) return 0;
        uint256 all = balanceOf(owner);
        return
            previewRedeem(all) <= _cash() ? all : _shares(_cash(), BASIS_POINTS - SPREAD, Math.Rounding.Floor);
    }

    function maxWithdraw(address owner) public view override returns (uint256) {
        return previewRedeem(maxRedeem(owner));
    }

    function previewDeposit(uint256 assets) public view override returns (uint256) {
        return _shares(assets, BASIS_POINTS + SPREAD, Math.Rounding.Floor);
    }

    function previewMint(uint256 shares) public view override returns (uint256) {
        return _assets(shares, BASIS_POINTS + SPREAD, Math.Rounding.Ceil);
    }

    function previewWithdraw(uint256 assets) public view override returns (uint256) {
        return _shares(assets, BASIS_POINTS - SPREAD, Math.Rounding.Ceil);
    }

    function previewRedeem(uint256 shares) public view override returns (uint256) {
        return _assets(shares, BASIS_POINTS - SPREAD, Math.Rounding.Floor);
    }

    function _deposit(address caller, address receiver, uint256 assets, uint256 shares) internal override {
        require(shares > 0, NoShares());
        accrue();
        if (_isEmpty()) _openingPrice = MARK_UNIT.mulDiv(assets, shares);
        super._deposit(caller, receiver, assets, shares);
    }

    function _withdraw(address caller, address receiver, address owner, uint256 assets, uint256 shares)
        internal
        override
    {
        accrue();
        super._withdraw(caller, receiver, owner, assets, shares);
    }

    /// Fees are settled under the manager that earned them, and none is charged for the time with none.
    function _beforeChangeOfManager() internal override {
        accrue();
        _accruedAt = block.timestamp;
    }

    function _convertToShares(uint256 assets, Math.Rounding rounding)
        internal
        view
        override
        returns (uint256)
    {
        return _shares(assets, BASIS_POINTS, rounding);
    }

    function _convertToAssets(uint256 shares, Math.Rounding rounding)
        internal
        view
        override
        returns (uint256)
    {
        return _assets(shares, BASIS_POINTS, rounding);
    }

    /// A million virtual shares make a donation cost its giver a million times what it takes from the next depositor.
    function _decimalsOffset() internal pure override returns (uint8) {
        return 6;
    }

    function _redeemInKind(uint256 shares, address receiver, address owner, bool withQuote)
        private
        returns (uint256 quote, uint256 base)
    {
        // No fault of an oracle or the registry may hold this up.
        try this.accrue{gas: 600_000}() {} catch {} // solhint-disable-line no-empty-blocks
        if (msg.sender != owner) _spendAllowance(owner, msg.sender, shares);
        uint256 supply = totalSupply() + 10 ** _decimalsOffset();
        (quote, base) = (withQuote ? _cash().mulDiv(shares, supply) : 0, _holding().mulDiv(shares, supply));
        _burn(owner, shares);
        if (quote > 0) QUOTE.safeTransfer(receiver, quote);
        if (base > 0) BASE.safeTransfer(receiver, base);
        emit RedeemedInKind(owner, receiver, shares, quote, base);
    }

    function _shares(uint256 assets, uint256 at, Math.Rounding rounding) private view returns (uint256) {
        return assets.mulDiv(_supply(), _worth(at) + 1, rounding);
    }

    function _assets(uint256 shares, uint256 at, Math.Rounding rounding) private view returns (uint256) {
        return shares.mulDiv(_worth(at) + 1, _supply(), rounding);
    }

    /// Rounding and the last fees leave dust behind the last to leave.
    function _isEmpty() private view returns (bool) {
        return totalSupply() == 0 || totalAssets() < DUST;
    }

    function _supply() private view returns (uint256) {
        return totalSupply() + _feeShares() + 10 ** _decimalsOffset();
    }

    function _sharePrice(uint256 supply) private view returns (uint256) {
        return MARK_UNIT.mulDiv(totalAssets() + 1, supply + 10 ** _decimalsOffset());
    }

    function _feeShares() private view returns (uint256) {
        if (!isManaged() || _freshPrice() == 0) return 0;
        uint256 supply = totalSupply();
        uint256 price = _sharePrice(supply);
        // The part of each share's worth that is due. A manager cannot be appointed for more than a year.
        uint256 due =
            price.mulDiv(charter.managementFee * (block.timestamp - _accruedAt), BASIS_POINTS * 365 days);
        due += (price - due).saturatingSub(highWaterMark).mulDiv(charter.performanceFee, BASIS_POINTS);
        return due == 0 ? 0 : supply.mulDiv(due, price - due);
    }
}
