// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";
import {Base64} from "@openzeppelin/contracts/utils/Base64.sol";
import {Strings} from "@openzeppelin/contracts/utils/Strings.sol";

/// Death masks, kept whole on chain. Anyone may mint any image, so a mask is worth only its minter's word. Unaudited.
contract DeathMasks is ERC721 {
    struct Mask {
        address minter;
        uint32 generation;
        /// Zero for the first of a line to be minted.
        uint256 predecessor;
        bytes svg;
    }

    uint256 private constant MAX_BYTES = 16_384;

    mapping(uint256 id => Mask) public masks;
    /// Keyed by minter, so that nobody can take another's life first.
    mapping(address minter => mapping(bytes32 life => uint256 id)) public idOf;
    uint256 public minted;

    error AlreadyMinted();
    error NotAPredecessor();
    error TooLarge();

    constructor() ERC721("Bardo Death Masks", "MASK") {}

    /// `previous` is the life before this one. It is linked if the same minter has minted it.
    function mint(bytes32 life, bytes32 previous, uint32 generation, bytes calldata svg) external {
        uint256 predecessor = idOf[msg.sender][previous];
        if (idOf[msg.sender][life] != 0) revert AlreadyMinted();
        if (predecessor != 0 && masks[predecessor].generation >= generation) revert NotAPredecessor();
        if (svg.length > MAX_BYTES) revert TooLarge();
        idOf[msg.sender][life] = ++minted;
        masks[minted] = Mask(msg.sender, generation, predecessor, svg);
        _mint(msg.sender, minted);
    }

    function tokenURI(uint256 id) public view override returns (string memory) {
        _requireOwned(id);
        Mask storage mask = masks[id];
        // solhint-disable quotes
        string memory json = string.concat(
            '{"name":"Death mask of generation ',
            Strings.toString(mask.generation),
            '","image":"data:image/svg+xml;base64,',
            Base64.encode(mask.svg),
            '","attributes":[{"trait_type":"predecessor","value":',
            Strings.toString(mask.predecessor),
            "}]}"
        );
        return string.concat("data:application/json;base64,", Base64.encode(bytes(json)));
    }
}
