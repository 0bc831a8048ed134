//! Printing that several commands share.

use bardo_console::screen::{Screen, render_section, table};
use bardo_owner::{Delivery, SentTransaction, UnsentTransactions};
use golem_core::Untrusted;
use golem_evm::{Call, PlannedTx, ether};
use serde_json::{Value, json};

/// A string or a number in a status that has come as JSON, made safe to print.
pub(crate) fn json_text(value: &Value) -> String {
    value.as_str().map_or_else(|| Untrusted::from(value.to_string()), Untrusted::new).to_string()
}

/// A table, or `if_empty` if it would have no rows.
pub(crate) fn table_or(
    labels: usize,
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
    if_empty: &str,
) -> String {
    let mut rows = rows.peekable();
    if rows.peek().is_some() { table(labels, header, rows) } else { if_empty.into() }
}

/// Shows what an owner's action came to. If it was sent, `describe` gives the result as JSON and as text.
pub(crate) fn show_delivery<T>(
    screen: Screen,
    delivery: Delivery<T>,
    describe: impl FnOnce(T) -> anyhow::Result<(Value, String)>,
) -> anyhow::Result<()> {
    match delivery {
        Delivery::Sent(result) => {
            let (mut document, text) = describe(result)?;
            (document["to_send"], document["transactions"]) = (json!([]), json!([]));
            screen.show(&document, || text)
        }
        Delivery::Unsent(unsent) => show_unsent(screen, &unsent, json!({})),
    }
}

/// The document of an action that has nothing to report but its transactions.
pub(crate) fn sent_document(sent: &[SentTransaction]) -> Value {
    json!({ "sent": sent })
}

/// Shows transactions for the owner's wallet. In JSON they are added to `document`.
pub(crate) fn show_unsent(
    screen: Screen,
    unsent: &UnsentTransactions,
    mut document: Value,
) -> anyhow::Result<()> {
    document["sent"] = json!([]);
    document["to_send"] = json!(unsent.to_json());
    document["transactions"] = json!(unsent.calls_json());
    screen.show(&document, || {
        let mut text: String = unsent.preface.iter().map(|section| render_section(section) + "\n").collect();
        text +=
            "Nothing has been sent. Add --browser or --owner-key FILE, or send this from your wallet.\n\n";
        text + &render_unsent(unsent)
    })
}

/// Each transaction as `eth_sendTransaction` takes it. Its value is given in ether too, which a wallet's form asks for.
pub(crate) fn render_unsent(unsent: &UnsentTransactions) -> String {
    let render = |tx: &PlannedTx| {
        let wei = tx.call.as_ref().map(Call::value).filter(|&wei| wei > 0);
        let value = wei.map(|wei| format!("Its value is exactly {} ETH.\n", ether(wei))).unwrap_or_default();
        format!("To {}:\n{:#}\n{value}", tx.what, tx.to_json(unsent.from)["transaction"])
    };
    Vec::from_iter(unsent.transactions.iter().map(render)).join("\n")
}
