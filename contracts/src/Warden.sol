// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

/// Makes a large purchase public before it can happen, so that its owner has time to stop it. Unaudited.
contract Warden {
    struct Notice {
        uint256 amount;
        uint256 givenAt;
    }

    /// How long a notice can be used once its wait is over. One given long ago warns nobody.
    uint256 public constant WINDOW = 1 hours;
    address public immutable CAGE;

    mapping(address owner => mapping(address golem => mapping(bytes32 name => Notice))) public notices;

    event Announced(address indexed owner, address indexed golem, bytes32 indexed name, uint256 amount);
    event Cancelled(address indexed owner, address indexed golem, bytes32 indexed name);
    event Executed(address indexed owner, address indexed golem, bytes32 indexed name, uint256 amount);

    error NotAllowed();
    error NotAnnounced();
    error TooSoon(uint256 readyAt);

    constructor() {
        CAGE = msg.sender;
    }

    /// Gives notice of one purchase of up to `amount`. It replaces any earlier notice, and its wait.
    function announce(address owner, bytes32 name, uint256 amount) external {
        notices[owner][msg.sender][name] = Notice(amount, block.timestamp);
        emit Announced(owner, msg.sender, name, amount);
    }

    /// Withdraws a notice. A key that keeps giving unwanted ones should have its grant revoked.
    function cancel(address owner, address golem, bytes32 name) external {
        require(msg.sender == owner || msg.sender == golem, NotAllowed());
        delete notices[owner][golem][name];
        emit Cancelled(owner, golem, name);
    }

    /// Uses a notice up.
    function execute(address owner, address golem, bytes32 name, uint256 amount, uint256 wait) external {
        require(msg.sender == CAGE, NotAllowed());
        Notice memory notice = notices[owner][golem][name];
        uint256 readyAt = notice.givenAt + wait;
        require(amount <= notice.amount && block.timestamp < readyAt + WINDOW, NotAnnounced());
        require(block.timestamp >= readyAt, TooSoon(readyAt));
        delete notices[owner][golem][name];
        emit Executed(owner, golem, name, amount);
    }
}
