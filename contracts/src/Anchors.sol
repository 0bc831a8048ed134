// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

/// Keeps the heads of audit logs where nobody can change them, their writers included. Unaudited.
contract Anchors {
    struct Anchor {
        /// Names the log, since a key may keep several.
        bytes16 log;
        uint64 length;
        uint64 time;
        bytes32 head;
    }

    mapping(address key => Anchor[]) private _anchors;

    function anchor(bytes16 log, uint64 length, bytes32 head) external {
        _anchors[msg.sender].push(Anchor(log, length, uint64(block.timestamp), head));
    }

    /// Up to `most` of a key's anchors, oldest first.
    function anchorsOf(address key, uint256 skip, uint256 most) external view returns (Anchor[] memory page) {
        Anchor[] storage all = _anchors[key];
        uint256 left = all.length > skip ? all.length - skip : 0;
        page = new Anchor[](left < most ? left : most);
        for (uint256 i; i < page.length; ++i) {
            page[i] = all[skip + i];
        }
    }
}
