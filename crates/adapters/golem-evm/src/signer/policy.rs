//! The Privy policy that a Golem's signer is held to. Privy refuses whatever no rule allows.

use alloy_primitives::Address;
use serde_json::{Value, json};

use crate::book::AddressBook;

fn transaction(field: &str, value: impl ToString) -> Value {
    json!({ "field_source": "ethereum_transaction", "field": field, "operator": "eq", "value": value.to_string() })
}

/// A condition on the address that an ERC-20 function takes first.
fn argument(function: &str, name: &str, value: Address) -> Value {
    let inputs = json!([{ "name": name, "type": "address" }, { "name": "amount", "type": "uint256" }]);
    let abi = json!([{ "type": "function", "name": function, "stateMutability": "nonpayable", "inputs": inputs, "outputs": [{ "name": "", "type": "bool" }] }]);
    json!({ "field_source": "ethereum_calldata", "field": format!("{function}.{name}"), "abi": abi, "operator": "eq", "value": value.to_string() })
}

pub(super) fn policy_rules(book: &AddressBook, owner: Address) -> Vec<Value> {
    let rule = |name: &str, to: Address, condition: Value| {
        let conditions = [transaction("chain_id", book.chain_id), transaction("to", to), condition];
        json!({ "name": name, "method": "eth_signTransaction", "action": "ALLOW", "conditions": conditions })
    };
    let no_ether = || transaction("value", "0x0");
    let mut rules = vec![
        rule("Swap", book.router, no_ether()),
        rule("Draw the float", book.permit2, no_ether()),
        rule("Keep an identity", book.identity_registry, no_ether()),
        rule("Anchor the audit log", AddressBook::anchors(), no_ether()),
        rule("Use up a nonce", Address::ZERO, no_ether()),
        rule("Return ether", owner, transaction("chain_id", book.chain_id)),
    ];
    for (symbol, token) in [("USDC", book.usdc), ("WETH", book.weth)] {
        rules.push(rule(
            &format!("Approve the router for {symbol}"),
            token,
            argument("approve", "spender", book.router),
        ));
        rules.push(rule(&format!("Return {symbol}"), token, argument("transfer", "to", owner)));
    }
    rules
}
