//! The owner's commands with a browser wallet, in Chromium.

use std::os::unix::fs::PermissionsExt;

use alloy_primitives::Address;

use crate::public_node::PublicNode;
use crate::stack::Stack;
use crate::{Desk, provided, script, text};

const USDC: i128 = 1_000_000;

/// Makes settings that `bardo init` wrote fit the local chain, which has contracts that Base Sepolia lacks.
pub(crate) fn fit_to_local_chain(desk: &Desk, settings: &str) {
    let own = desk.read("dev/golem.toml");
    let quick = desk.read(settings).replace("tick = \"1h\"", "tick = \"1s\"\nconfirmations = 1");
    desk.write(settings, &(quick + &own[own.find("[addresses]").unwrap()..]));
}

#[test]
fn a_plain_wallet_and_a_real_safe_each_go_from_nothing_to_a_live_trade_and_back_to_their_own_usdc() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let mut desk = Desk::new();
    let stack = Stack::with(&desk, " --pace 1h --set pool.size=0");
    let rpc = text(&stack.about["rpc_url"]);
    let node = PublicNode::before(&rpc);
    node.rules().refused_methods = vec!["eth_getTransactionReceipt"];
    for (folder, rpc) in [("plain", &rpc), ("safe", &rpc), ("smart", &node.url)] {
        std::fs::create_dir(desk.path(folder)).unwrap();
        desk.ok(&format!("init {folder} --rpc {rpc} --custody account"));
        fit_to_local_chain(&desk, &format!("{folder}/golem.toml"));
        let rules = "market = 'ETH/USDC'\ncapital = 1000\nrule = [{ name = 'half', do = 'target 50%' }]";
        desk.write(&format!("{folder}/STRATEGY.md"), &format!("```toml\n{rules}\n```"));
    }
    desk.fails("grant --config plain/golem.toml", 2, "--browser");
    let taken = rpc.rsplit(':').next().unwrap().trim_end_matches('/');
    desk.fails(&format!("grant --config plain/golem.toml --browser={taken}"), 2, "in use");
    // Another user of the machine can read the link among the browser's arguments.
    desk.write(
        "twice",
        "#!/bin/sh\nexec node -e 'fetch(process.argv[1]).then(() => fetch(process.argv[1]))' \"$1\"",
    );
    std::fs::set_permissions(desk.path("twice"), PermissionsExt::from_mode(0o755)).unwrap();
    desk.1 = vec![("BROWSER", "./twice")];
    desk.fails("grant --config plain/golem.toml --browser", 1, "opened twice");

    let mut browser = script("node", "signing.js");
    browser.args([env!("CARGO_BIN_EXE_bardo"), &stack.about.to_string()]);
    let output =
        browser.current_dir(desk.path("")).env("XDG_STATE_HOME", desk.path("state")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let owners: [(Address, String); 2] = serde_json::from_slice(&output.stdout).unwrap();
    for (folder, (owner, began)) in ["plain", "safe"].into_iter().zip(owners) {
        assert_eq!(desk.rows(&format!("{folder}/g/trades.csv"))[0]["side"], "buy");
        // Half of its 1,000 USDC was in ETH, which fell by about 5%.
        let lost = began.parse::<i128>().unwrap() - stack.usdc(owner);
        assert!((15 * USDC..60 * USDC).contains(&lost), "{folder} lost {lost}");
        let book = golem_evm::AddressBook::of(84_532).unwrap();
        assert_eq!(stack.balances(golem_custody::account_address(&book, owner)), [0; 3]);
    }
}
