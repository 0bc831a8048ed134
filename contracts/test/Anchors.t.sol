// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {Anchors} from "../src/Anchors.sol";

contract AnchorsTest {
    function testFuzzAnchorsComeBackInPagesAndOnlyUnderTheirOwnKey(uint8 skip, uint8 most) public {
        Anchors anchors = new Anchors();
        for (uint64 i; i < 5; ++i) {
            anchors.anchor("log", i, bytes32(uint256(i)));
        }
        Anchors.Anchor[] memory page = anchors.anchorsOf(address(this), skip % 8, most % 8);
        uint256 expected;
        for (uint64 i = skip % 8; i < 5 && expected < most % 8; ++i) {
            assert(page[expected++].length == i);
        }
        assert(page.length == expected && anchors.anchorsOf(address(1), 0, 9).length == 0);
    }
}
