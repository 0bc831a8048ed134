//! Explains a revert's bytes in words.

use alloy_primitives::{hex, keccak256};
use alloy_sol_types::{Revert, SolError};
use golem_core::Untrusted;

/// The custom errors of Bardo's contracts, and of those that they call.
const KNOWN: [(&str, &str); 37] = [
    ("Expired()", "the grant has expired"),
    ("Superseded()", "the grant was revoked or replaced"),
    ("CannotUseADisabledDelegation()", "the grant was revoked"),
    ("NotTheGolem()", "the grant is for another key"),
    ("NotItsTokens()", "the grant does not cover that many tokens"),
    ("OutOfTurn()", "another swap has come first"),
    ("WalletChanged()", "its owner has just taken some of that token out of the wallet"),
    ("NotTheOwners()", "the wallet has too few tokens that are in no Golem's share"),
    ("NotFree()", "your trading account has too few tokens outside your Golems' shares for it"),
    ("NotTheOwner()", "only the owner may do that"),
    ("EnforcedPause()", "the delegation manager is paused"),
    ("NotItsToken()", "the grant does not list that token"),
    ("NotFilled()", "the pool cannot take the whole amount"),
    ("OutsideTheBand(uint256)", "the pool's price is too far from the oracle's"),
    ("TurnoverSpent()", "the grant's limit on purchases is spent for this period"),
    ("LossSpent()", "the grant's limit on losses is spent for this period"),
    ("GasSpent()", "the grant's allowance for gas is spent for this period"),
    ("PoolOffTheOracle()", "the pool's price is too far from the oracle's"),
    ("TooMuchDebt()", "the grant's limit on debt has been reached"),
    ("Unhealthy()", "the loan would be too near liquidation"),
    ("TooLittle()", "the pool pays too little"),
    ("TooLate()", "its deadline has passed"),
    ("NotTheCurator()", "only the vault's curator may do that"),
    ("TooLong()", "a manager is appointed for at most 365 days"),
    ("BadCharter()", "a vault's fees may be 5% a year and 30% of gains, and its name 64 bytes"),
    ("NoShares()", "that is too little for a share"),
    ("ERC4626ExceededMaxDeposit(address,uint256,uint256)", "the vault does not take that deposit now"),
    ("ERC4626ExceededMaxWithdraw(address,uint256,uint256)", "the vault cannot pay that in cash now"),
    ("ERC4626ExceededMaxRedeem(address,uint256,uint256)", "the vault cannot pay that in cash now"),
    ("SequencerDown()", "the sequencer is down, or has only just come back"),
    ("NoFreshPrice()", "the oracle has no fresh price"),
    ("NotAnnounced()", "the purchase has not been announced"),
    ("TooSoon(uint256)", "the Warden's wait is not over"),
    ("InvalidERC1271Signature()", "the owner's account does not accept the grant's signature"),
    ("InvalidEOASignature()", "the owner's account does not accept the grant's signature"),
    ("InvalidNonce()", "the permit has been used or revoked"),
    ("SignatureExpired(uint256)", "the permit has expired"),
];

/// Whether the reason for a revert is that of the custom error with this signature.
pub fn is_revert(reason: &Untrusted, error: &str) -> bool {
    *reason == explain_revert(&keccak256(error)[..4])
}

pub(crate) fn explain_revert(output: &[u8]) -> Untrusted {
    if let Some((_, words)) = KNOWN.iter().find(|(error, _)| output.starts_with(&keccak256(error)[..4])) {
        return Untrusted::new(words);
    }
    match Revert::abi_decode(output) {
        Ok(Revert { reason }) if reason == "STF" => Untrusted::new("the token refused the transfer"),
        Ok(Revert { reason }) if reason == "Too little received" => {
            format!("the price has moved past its limit (“{reason}”)").into()
        }
        Ok(Revert { reason }) => format!("a contract says “{}”", Untrusted::excerpt(&reason)).into(),
        Err(_) if output.is_empty() => Untrusted::new("it reverts, and gives no reason"),
        Err(_) => {
            format!("it reverts with error {}", hex::encode_prefixed(&output[..output.len().min(4)])).into()
        }
    }
}
