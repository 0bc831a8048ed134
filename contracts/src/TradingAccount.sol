// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.28;

import {IERC1271} from "@openzeppelin/contracts/interfaces/IERC1271.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {LowLevelCall} from "@openzeppelin/contracts/utils/LowLevelCall.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Delegation, Execution, IDelegationManager} from "./Interfaces.sol";

/// The part of PolicyCage that an account uses.
interface IShares {
    function claimed(address owner, address token) external view returns (uint256);
}

/// The part of an Annex that an account uses.
interface IAnnex {
    function QUOTE() external view returns (IERC20); // solhint-disable-line func-name-mixedcase
    function close() external;
}

/// Holds the tokens that one owner's Golems trade, and stands as the delegator of their grants. Unaudited.
///
/// The owner does everything by plain transactions, so any wallet will do. The owner cannot be changed, and no
/// withdrawal depends on the delegation manager, a grant or an oracle.
contract TradingAccount is IERC1271 {
    using SafeERC20 for IERC20;

    /// ERC-7579's modes for one call, and for a batch that reverts whole.
    bytes32 private constant SINGLE = bytes32(0);
    bytes32 private constant BATCH = bytes32(uint256(1) << 248);

    address public immutable OWNER;
    IDelegationManager public immutable MANAGER;
    address private immutable FACTORY;

    /// How often the owner has made a batch, by the hash of its encoding. It tells a program that a transaction has
    /// been mined, where a multisig wallet gives no hash to look for.
    mapping(bytes32 batch => uint256) public runs;
    mapping(bytes32 digest => bool) private _isGranted;
    mapping(address key => bool) private _isKey;
    address[] private _keys;

    event Granted(address indexed key, bytes32 delegationHash);
    /// Tells a Golem that these tokens left out of nobody's share.
    event Released(address indexed token, uint256 amount);

    error NotTheOwner();
    error NotTheManager();
    error NotAGrant();
    error NotAllowed();
    error NotFree();

    /// The account calls itself only within the owner's own batch.
    modifier onlyOwner() {
        require(msg.sender == OWNER || msg.sender == address(this), NotTheOwner());
        _;
    }

    constructor(address owner, IDelegationManager manager) {
        (OWNER, MANAGER, FACTORY) = (owner, manager, msg.sender);
    }

    /// Ether here is what the keys draw their gas from.
    receive() external payable {} // solhint-disable-line no-empty-blocks

    /// Makes all of these calls, or none. The factory passes on only what the owner has sent it.
    function execute(Execution[] calldata calls) external payable {
        require(msg.sender == OWNER || msg.sender == FACTORY, NotTheOwner());
        ++runs[keccak256(abi.encode(calls))];
        for (uint256 i; i < calls.length; ++i) {
            _call(calls[i].target, calls[i].value, calls[i].callData);
        }
    }

    /// Sends the owner all of a token, or for the zero address all the ether, whatever has been granted.
    function withdraw(IERC20 token) external onlyOwner {
        if (address(token) == address(0)) _call(OWNER, address(this).balance, "");
        else token.safeTransfer(OWNER, token.balanceOf(address(this)));
    }

    /// Sends the owner up to `most` of a token, out of what is in the share of no grant in force. The amount is worked
    /// out here, so that a trade which lands first can neither make this revert nor make it take a sibling's tokens.
    function release(IShares cage, IERC20 token, uint256 most) external onlyOwner {
        uint256 claimed = cage.claimed(address(this), address(token));
        uint256 amount = Math.min(most, Math.saturatingSub(token.balanceOf(address(this)), claimed));
        if (amount == 0) return;
        token.safeTransfer(OWNER, amount);
        emit Released(address(token), amount);
    }

    /// Reverts unless the account holds every share of a token, and `spare` more. A batch that counts on tokens being
    /// here calls this, since another grant or a withdrawal can land between its planning and its turn.
    function requireFree(IShares cage, IERC20 token, uint256 spare) external view {
        uint256 claimed = cage.claimed(address(this), address(token));
        require(token.balanceOf(address(this)) >= claimed + spare, NotFree());
    }

    /// Brings all that is in an Annex back here. Its debt is paid from the quote tokens that are here.
    function closeAnnex(IAnnex annex) external onlyOwner {
        IERC20 quote = annex.QUOTE();
        quote.forceApprove(address(annex), type(uint256).max);
        annex.close();
        quote.forceApprove(address(annex), 0);
    }

    /// Stands in for the owner's signature of a delegation. The digest is worked out here and never given, so that
    /// nothing else can pass as signed: not other terms, another chain's grant, or a token's permit.
    function grant(Delegation calldata delegation) external onlyOwner {
        require(delegation.delegator == address(this) && delegation.caveats.length > 0, NotAGrant());
        bytes32 hash = MANAGER.getDelegationHash(delegation);
        _isGranted[MessageHashUtils.toTypedDataHash(MANAGER.getDomainHash(), hash)] = true;
        if (!_isKey[delegation.delegate]) _keys.push(delegation.delegate);
        _isKey[delegation.delegate] = true;
        emit Granted(delegation.delegate, hash);
    }

    /// The delegation manager calls this with calls that a grant's caveats have passed.
    function executeFromExecutor(bytes32 mode, bytes calldata encoded)
        external
        payable
        returns (bytes[] memory results)
    {
        require(msg.sender == address(MANAGER), NotTheManager());
        Execution[] memory calls = _decode(mode, encoded);
        results = new bytes[](calls.length);
        for (uint256 i; i < calls.length; ++i) {
            // A call from the account to itself would pass as the owner's.
            require(calls[i].target != address(this), NotAllowed());
            results[i] = _call(calls[i].target, calls[i].value, calls[i].callData);
        }
    }

    function isValidSignature(bytes32 digest, bytes calldata) external view returns (bytes4) {
        return _isGranted[digest] ? IERC1271.isValidSignature.selector : bytes4(0xffffffff);
    }

    /// Every key that has ever been given a grant.
    function keys() external view returns (address[] memory) {
        return _keys;
    }

    function _call(address target, uint256 value, bytes memory data) private returns (bytes memory) {
        if (!LowLevelCall.callNoReturn(target, value, data)) LowLevelCall.bubbleRevert();
        return LowLevelCall.returnData();
    }

    function _decode(bytes32 mode, bytes calldata encoded) private pure returns (Execution[] memory calls) {
        if (mode == BATCH) return abi.decode(encoded, (Execution[]));
        require(mode == SINGLE, NotAllowed());
        calls = new Execution[](1);
        calls[0] = Execution(address(bytes20(encoded[:20])), uint256(bytes32(encoded[20:52])), encoded[52:]);
    }
}
