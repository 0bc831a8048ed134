// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Clones} from "@openzeppelin/contracts/proxy/Clones.sol";
import {Setting} from "./Mandate.sol";
import {Vault} from "./Vault.sol";

/// Makes vaults as EIP-1167 clones of one, and lists them. It has no owner. Unaudited.
contract VaultFactory {
    address public immutable MODEL;

    address[] private _vaults;
    mapping(address vault => bool) public isVault;

    event Created(address indexed vault, address indexed curator);

    constructor(Setting memory setting) {
        MODEL = address(new Vault(setting));
    }

    /// The caller is its curator.
    function create(Vault.Charter calldata charter) external returns (Vault vault) {
        vault = Vault(payable(Clones.clone(MODEL)));
        _vaults.push(address(vault));
        isVault[address(vault)] = true;
        vault.open(msg.sender, charter);
        emit Created(address(vault), msg.sender);
    }

    /// At most so many, from a position on.
    function vaults(uint256 skip, uint256 most) external view returns (address[] memory page) {
        uint256 left = _vaults.length > skip ? _vaults.length - skip : 0;
        page = new address[](left < most ? left : most);
        for (uint256 i; i < page.length; ++i) {
            page[i] = _vaults[skip + i];
        }
    }
}
