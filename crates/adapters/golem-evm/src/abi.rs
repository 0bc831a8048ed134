//! The interfaces of standard contracts, as far as they are used.

#![allow(missing_docs, reason = "the macro writes these items")]

alloy_sol_types::sol! {
    interface Erc20 {
        function balanceOf(address owner) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function decimals() returns (uint8);
        function approve(address spender, uint256 amount) returns (bool);
        function transfer(address to, uint256 amount) returns (bool);
        event Transfer(address indexed from, address indexed to, uint256 amount);
    }

    interface Multicall {
        struct Ask { address target; bool allowFailure; bytes data; }
        struct Answer { bool success; bytes data; }
        function aggregate3(Ask[] asks) returns (Answer[]);
        function getEthBalance(address owner) returns (uint256);
    }

    interface Registry {
        struct Entry { string key; bytes value; }
        function register(string uri, Entry[] metadata) returns (uint256);
        function setAgentURI(uint256 id, string uri);
        function transferFrom(address from, address to, uint256 id);
        function ownerOf(uint256 id) returns (address);
        function getMetadata(uint256 id, string key) returns (bytes);
        function getSummary(uint256 id, address[] reviewers, string tag1, string tag2) returns (uint64 count, int128 mean, uint8 decimals);
        event Registered(uint256 indexed id, string uri, address indexed owner);
    }

    function isValidSignature(bytes32 hash, bytes signature) returns (bytes4);

    function getL1FeeUpperBound(uint256 size) returns (uint256);

    interface Anchors {
        struct Anchor { bytes16 log; uint64 length; uint64 time; bytes32 head; }
        function anchor(bytes16 log, uint64 length, bytes32 head);
        function anchorsOf(address key, uint256 skip, uint256 most) returns (Anchor[]);
    }
}
