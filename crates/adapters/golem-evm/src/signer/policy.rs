//! The Privy policy that a Golem's signer is held to. Privy refuses whatever no rule allows.

use alloy_primitives::Address;
use serde_json::{Value, json};

use crate::book::AddressBook;

/// Whom a Privy wallet trades for.
#[derive(Clone, Copy, Debug)]
pub struct WalletOwner {
    /// The person.
    pub owner: Address,
    /// Their trading account.
    pub account: Address,
}

fn transaction(field: &str, value: impl ToString) -> Value {
    json!({ "field_source": "ethereum_transaction", "field": field, "operator": "eq", "value": value.to_string() })
}

/// A condition on the address that a function takes first. `rest` are its other arguments, by name and type.
fn first_argument(function: &str, name: &str, rest: &[(&str, &str)], value: Address) -> Value {
    let inputs = [(name, "address")].into_iter().chain(rest.iter().copied());
    let inputs = Value::from_iter(inputs.map(|(name, kind)| json!({ "name": name, "type": kind })));
    let abi = json!([{ "type": "function", "name": function, "stateMutability": "nonpayable", "inputs": inputs, "outputs": [] }]);
    json!({ "field_source": "ethereum_calldata", "field": format!("{function}.{name}"), "abi": abi, "operator": "eq", "value": value.to_string() })
}

/// The wallet holds only gas, and PolicyCage limits its trades. So the policy keeps it to the delegation manager, and
/// lets whatever it holds go only to the owner.
pub(super) fn policy_rules(book: &AddressBook, WalletOwner { owner, account }: WalletOwner) -> Vec<Value> {
    let rule = |name: &str, conditions: &[Value]| {
        let conditions = [&[transaction("chain_id", book.chain_id)], conditions].concat();
        json!({ "name": name, "method": "eth_signTransaction", "action": "ALLOW", "conditions": conditions })
    };
    let call = |name: &str, to: Address| rule(name, &[transaction("to", to), transaction("value", "0x0")]);
    // It names no Warden, since a renewal into later contracts brings another.
    let announce =
        first_argument("announce", "owner", &[("name", "bytes32"), ("amount", "uint256")], account);
    let mut rules = vec![
        call("Trade under a grant", book.delegation_manager),
        rule("Announce a purchase", &[announce, transaction("value", "0x0")]),
        call("Keep an identity", book.identity_registry),
        call("Anchor the audit log", AddressBook::anchors()),
        call("Use up a nonce", Address::ZERO),
        rule("Return ether", &[transaction("to", owner)]),
    ];
    for (symbol, token) in [("USDC", book.usdc), ("WETH", book.weth)] {
        let to_owner = first_argument("transfer", "to", &[("amount", "uint256")], owner);
        rules.push(rule(&format!("Return {symbol}"), &[transaction("to", token), to_owner]));
    }
    rules
}
