// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

/// A stand-in for Base's GasPriceOracle. A local chain posts nothing to Ethereum, so the price starts at zero.
contract L1Fee {
    uint256 private _perByte;

    function set(int256 perByte) external {
        _perByte = uint256(perByte);
    }

    function getL1FeeUpperBound(uint256 size) external view returns (uint256) {
        return size * _perByte;
    }
}
