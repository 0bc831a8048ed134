// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {ERC721, ERC721URIStorage} from "@openzeppelin/contracts/token/ERC721/extensions/ERC721URIStorage.sol";

/// A test registry with ERC-8004's identity calls and events, but for `setAgentWallet`.
contract IdentityRegistry is ERC721URIStorage {
    struct MetadataEntry {
        string key;
        bytes value;
    }

    string private constant WALLET = "agentWallet";

    uint256 private _next;
    mapping(uint256 id => mapping(string key => bytes)) private _metadata;

    event Registered(uint256 indexed agentId, string agentURI, address indexed owner);
    event MetadataSet(uint256 indexed agentId, string indexed indexedKey, string key, bytes value);
    event URIUpdated(uint256 indexed agentId, string newURI, address indexed updatedBy);

    error ReservedKey();

    constructor() ERC721("AgentIdentity", "AGENT") {}

    function register() external returns (uint256) {
        return register("", new MetadataEntry[](0));
    }

    function register(string memory uri) external returns (uint256) {
        return register(uri, new MetadataEntry[](0));
    }

    function register(string memory uri, MetadataEntry[] memory metadata) public returns (uint256 id) {
        id = _next++;
        _set(id, WALLET, abi.encodePacked(msg.sender));
        _safeMint(msg.sender, id);
        _setTokenURI(id, uri);
        emit Registered(id, uri, msg.sender);
        for (uint256 i; i < metadata.length; ++i) {
            setMetadata(id, metadata[i].key, metadata[i].value);
        }
    }

    function setAgentURI(uint256 id, string calldata uri) external {
        _checkAuthorized(ownerOf(id), msg.sender, id);
        _setTokenURI(id, uri);
        emit URIUpdated(id, uri, msg.sender);
    }

    function setMetadata(uint256 id, string memory key, bytes memory value) public {
        _checkAuthorized(ownerOf(id), msg.sender, id);
        require(keccak256(bytes(key)) != keccak256(bytes(WALLET)), ReservedKey());
        _set(id, key, value);
    }

    function unsetAgentWallet(uint256 id) external {
        _checkAuthorized(ownerOf(id), msg.sender, id);
        _set(id, WALLET, "");
    }

    function getMetadata(uint256 id, string calldata key) external view returns (bytes memory) {
        return _metadata[id][key];
    }

    function getAgentWallet(uint256 id) external view returns (address) {
        return address(bytes20(_metadata[id][WALLET]));
    }

    function _set(uint256 id, string memory key, bytes memory value) private {
        _metadata[id][key] = value;
        emit MetadataSet(id, key, key, value);
    }

    function _update(address to, uint256 id, address by) internal override returns (address from) {
        from = super._update(to, id, by);
        if (from != address(0)) _set(id, WALLET, "");
    }
}
