// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Feed} from "../dev/Feed.sol";
import {AnnexV3} from "../src/AnnexV3.sol";
import {Delegation, ILender, IUniswapPool} from "../src/Interfaces.sol";
import {Kind, Move, MoveKind, Order} from "../src/Terms.sol";
import {World} from "./World.sol";

/// The calls that set Aave up, whichever of its contracts takes each.
interface IAave {
    struct Reserve {
        address deposits;
        address stableDebt;
        address variableDebt;
        uint8 decimals;
        address rates;
        address token;
        address treasury;
        address incentives;
        string depositName;
        string depositSymbol;
        string variableName;
        string variableSymbol;
        string stableName;
        string stableSymbol;
        bytes params;
    }

    function setAddress(bytes32 id, address to) external;
    function addPoolAdmin(address admin) external;
    function initialize(address provider) external;
    function initReserves(Reserve[] calldata reserves) external;
    function configureReserveAsCollateral(address token, uint256 most, uint256 threshold, uint256 bonus)
        external;
    function setReserveBorrowing(address token, bool isOn) external;
}

/// The world with Aave V3's own contracts in it, and an Annex for the Golem.
abstract contract Lender is World {
    ILender internal lender;
    AnnexV3 internal annex;
    IAave private provider;

    function setUp() public virtual override {
        super.setUp();
        string[8] memory names =
            ["Borrow", "Bridge", "Configurator", "EMode", "FlashLoan", "Liquidation", "Pool", "Supply"];
        for (uint160 i; i < names.length; ++i) {
            VM.etch(address(0xaa01 + i), _deploy(string.concat(names[i], "Logic"), "").code);
        }
        provider = IAave(_deploy("PoolAddressesProvider", abi.encode("Bardo", address(this))));
        provider.setAddress("ACL_ADMIN", address(this));
        _register("ACL_MANAGER", "ACLManager", abi.encode(provider)).addPoolAdmin(address(this));
        _register("DATA_PROVIDER", "AaveProtocolDataProvider", abi.encode(provider));
        _registerOracle();
        lender = ILender(address(_register("POOL", "Pool", abi.encode(provider))));
        IAave(address(lender)).initialize(address(provider));
        IAave configurator = _register("POOL_CONFIGURATOR", "PoolConfigurator", "");
        configurator.initialize(address(provider));
        _listReserve(configurator, weth, 18);
        _listReserve(configurator, usdc, 6);

        annex = new AnnexV3(owner, weth, usdc, lender, IUniswapPool(address(pool)));
        (terms.market.annex, terms.limits.debt) = (address(annex), terms.capital);
    }

    function _register(bytes32 id, string memory name, bytes memory arguments) private returns (IAave made) {
        made = IAave(_deploy(name, arguments));
        provider.setAddress(id, address(made));
    }

    function _registerOracle() private {
        Feed dollar = new Feed();
        dollar.set(1e8);
        address[] memory tokens = new address[](2);
        address[] memory feeds = new address[](2);
        (tokens[0], tokens[1], feeds[0], feeds[1]) =
        (address(weth), address(usdc), address(feed), address(dollar));
        _register("PRICE_ORACLE", "AaveOracle", abi.encode(provider, tokens, feeds, 0, 0, 1e8));
    }

    function _listReserve(IAave configurator, IERC20 token, uint8 decimals) private {
        IAave.Reserve[] memory reserves = new IAave.Reserve[](1);
        IAave.Reserve memory reserve = reserves[0];
        reserve.deposits = _deploy("AToken", abi.encode(lender));
        reserve.stableDebt = _deploy("StableDebtToken", abi.encode(lender));
        reserve.variableDebt = _deploy("VariableDebtToken", abi.encode(lender));
        uint256[9] memory curve = [uint256(9e26), 5e25, 6e25, 6e26, 0, 0, 0, 0, 0];
        reserve.rates = _deploy("DefaultReserveInterestRateStrategy", abi.encode(provider, curve));
        (reserve.decimals, reserve.token, reserve.treasury) = (decimals, address(token), address(this));
        configurator.initReserves(reserves);
        configurator.configureReserveAsCollateral(address(token), 8_000, 8_300, 10_500);
        configurator.setReserveBorrowing(address(token), true);
        token.approve(address(lender), type(uint256).max);
        lender.supply(address(token), 10 ** (8 + decimals), address(this), 0);
    }

    function _moving(MoveKind kind, uint256 base, uint256 quote) internal pure returns (Move memory move) {
        (move.kind, move.base, move.quote) = (kind, base, quote);
    }

    /// A move by the key, through PolicyCage.
    function _act(MoveKind kind, uint256 base, uint256 quote) internal returns (bytes4) {
        Move memory move = _moving(kind, base, quote);
        Order memory order = Order(Kind.Move, 0, 0, _now(), cage.booksOf(owner, terms).swaps, 0, _direct());
        Delegation[] memory chain = _grant(order);
        chain[0].caveats[0].args = abi.encode(order, move);
        return _redeem(golem, chain, cage.MODE(), cage.callsForMove(terms, move), 1);
    }

    /// Leaves about 7.5 WETH pledged for 5,000 USDC, and nothing of the Golem's in the wallet. Health is 1 near 803.
    function _lever() internal {
        _expect(_buy(10_000), DONE);
        _expect(_act(MoveKind.Supply, _held(), 0), DONE);
        _expect(_act(MoveKind.Borrow, 0, 5_000 * USD), DONE);
        _expect(_buy(5_000), DONE);
        _expect(_act(MoveKind.Supply, _held(), 0), DONE);
    }
}
