// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Execution, ISwapRouter} from "./Interfaces.sol";
import {OraclePrice} from "./OraclePrice.sol";
import {Kind, Order, Route, Terms} from "./Terms.sol";
import {V4Router} from "./V4Router.sol";

/// The only calls that an order to swap allows: approve its exact amount, and swap it, back to the owner.
library Swaps {
    /// What is paid in, and what comes out.
    function tokens(Terms memory terms, Order memory order) internal pure returns (address, address) {
        (address asset, address quote) = (OraclePrice.assetOf(terms, order.asset).token, terms.market.quote);
        return order.kind == Kind.Sell ? (asset, quote) : (quote, asset);
    }

    function router(Terms memory terms, Order memory order) internal pure returns (address) {
        return order.route.isV4 ? terms.market.routerV4 : terms.market.router;
    }

    function calls(address owner, Terms memory terms, Order memory order)
        internal
        pure
        returns (bytes memory)
    {
        (address tokenIn, address tokenOut) = tokens(terms, order);
        bytes memory swap = order.route.isV4
            ? abi.encodeCall(
                V4Router.swap,
                (tokenIn, tokenOut, order.route.fee, order.amountIn, order.minOut, order.deadline)
            )
            : _inV3(owner, _path(terms, order), order);
        Execution[] memory all = new Execution[](2);
        all[0] = Execution(tokenIn, 0, abi.encodeCall(IERC20.approve, (router(terms, order), order.amountIn)));
        all[1] = Execution(router(terms, order), 0, swap);
        return abi.encode(all);
    }

    function _path(Terms memory terms, Order memory order) private pure returns (bytes memory) {
        (address from, address to) = tokens(terms, order);
        Route memory route = order.route;
        if (route.hop == 0) return abi.encodePacked(from, route.fee, to);
        return abi.encodePacked(from, route.fee, terms.market.hops[route.hop - 1], route.secondFee, to);
    }

    function _inV3(address owner, bytes memory path, Order memory order) private pure returns (bytes memory) {
        bytes[] memory steps = new bytes[](2);
        // The router would pay for a sale out of any stray ether, and leave the approval unused.
        steps[0] = abi.encodeCall(ISwapRouter.refundETH, ());
        steps[1] = abi.encodeCall(
            ISwapRouter.exactInput, ISwapRouter.ExactInput(path, owner, order.amountIn, order.minOut)
        );
        return abi.encodeCall(ISwapRouter.multicall, (order.deadline, steps));
    }
}
