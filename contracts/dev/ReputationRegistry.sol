// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC721} from "@openzeppelin/contracts/token/ERC721/IERC721.sol";

/// A test registry with ERC-8004's calls for giving feedback and summing it up. Its summary is in whole numbers.
contract ReputationRegistry {
    struct Feedback {
        int128 value;
        bytes32 tag1;
        bytes32 tag2;
    }

    IERC721 private immutable IDENTITIES;

    mapping(uint256 id => mapping(address reviewer => Feedback[])) private _feedback;

    error OwnFeedback();
    error NoReviewers();

    constructor(IERC721 identities) {
        IDENTITIES = identities;
    }

    function giveFeedback(
        uint256 id,
        int128 value,
        uint8 decimals,
        string memory tag1,
        string memory tag2,
        string memory,
        string memory,
        bytes32
    ) external {
        require(IDENTITIES.ownerOf(id) != msg.sender, OwnFeedback());
        _feedback[id][msg.sender].push(Feedback(value / int128(10) ** decimals, _hash(tag1), _hash(tag2)));
    }

    function getSummary(uint256 id, address[] memory reviewers, string memory tag1, string memory tag2)
        external
        view
        returns (uint64 count, int128 mean, uint8 decimals)
    {
        require(reviewers.length > 0, NoReviewers());
        for (uint256 i; i < reviewers.length; ++i) {
            Feedback[] storage given = _feedback[id][reviewers[i]];
            for (uint256 j; j < given.length; ++j) {
                if (_matches(given[j].tag1, tag1) && _matches(given[j].tag2, tag2)) {
                    ++count;
                    mean += given[j].value;
                }
            }
        }
        return (count, count == 0 ? mean : mean / int128(uint128(count)), 0);
    }

    function _matches(bytes32 given, string memory wanted) private pure returns (bool) {
        return bytes(wanted).length == 0 || given == _hash(wanted);
    }

    function _hash(string memory tag) private pure returns (bytes32) {
        return keccak256(bytes(tag));
    }
}
