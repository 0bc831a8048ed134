// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {DeathMasks} from "../src/DeathMasks.sol";

contract Stranger {
    function mint(DeathMasks masks, bytes32 life, bytes32 previous) external {
        masks.mint(life, previous, 1, "<svg/>");
    }
}

contract DeathMasksTest {
    DeathMasks private masks = new DeathMasks();

    function testOnlyAMintersOwnEarlierMaskIsAPredecessor() public {
        masks.mint("first", 0, 0, "<svg/>");
        new Stranger().mint(masks, "second", "first");
        masks.mint("second", "first", 1, "<svg/>");
        (,, uint256 strangers,) = masks.masks(2);
        (,, uint256 own,) = masks.masks(3);
        assert(strangers == 0 && own == 1 && masks.ownerOf(3) == address(this));
        assert(_fails("second", 0, 5, 1) && _fails("third", "second", 1, 1) && _fails("third", 0, 2, 16_385));
    }

    function _fails(bytes32 life, bytes32 previous, uint32 generation, uint256 size) private returns (bool) {
        try masks.mint(life, previous, generation, new bytes(size)) {
            return false;
        } catch {
            return true;
        }
    }
}
