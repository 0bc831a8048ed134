//! `bardo vault`, from making one to leaving it.

use crate::stack::{AS_OWNER, CONFIG, Stack, address};
use crate::{Desk, amount};

#[test]
fn a_vault_is_made_managed_and_left_with_keys_or_from_a_wallet() {
    let desk = Desk::new();
    let stack = Stack::up(&desk);
    desk.write("friend.key", stack.about["accounts"][3]["private_key"].as_str().unwrap());
    desk.strategy("life.on_death = 'hold'\nrule = [{ name = 'most', do = 'target 70%' }]");
    let (own, friend) = (
        "--set custody.grant=v.json --set custody.key=v.key",
        format!("{CONFIG} --owner-key friend.key --yes"),
    );
    desk.fails(&format!("vault create Fund {CONFIG} --owner-key dev/owner.key"), 2, "add --yes");
    let vault =
        address(&desk.json(&format!("vault create Fund\u{1b}[2J --cap 5000 {AS_OWNER}"))["vault"]["address"]);
    assert!(desk.ok(&format!("vault status {CONFIG}")).contains("Fund\u{fffd}[2J"));
    desk.fails(&format!("vault appoint {vault} {AS_OWNER}"), 2, "holds another grant");
    desk.fails(&format!("vault appoint {vault} {friend} {own}"), 2, "only the vault's curator");
    desk.fails(&format!("vault deposit {} 1 {friend}", stack.at("pool")), 2, "not a vault");

    let by_wallet = format!("vault appoint {vault} {CONFIG} {own} --owner {}", stack.at("owner"));
    desk.json(&by_wallet)["to_send"].as_array().unwrap().iter().for_each(|tx| stack.send(&tx["transaction"]));
    desk.ok(&by_wallet);
    desk.fails(&format!("vault deposit {vault} 1000 {friend}"), 2, "living Golem");
    let run = format!("run {CONFIG} {own} --dir g --ticks 3");
    desk.ok(&run);
    desk.fails(&format!("vault deposit {vault} 5001 {friend}"), 2, "cap of 5,000");
    assert_eq!(desk.json(&format!("vault deposit {vault} 1000 {friend}"))["stake"]["worth"], "1000");
    desk.ok(&run);
    desk.fails(&format!("vault withdraw {vault} {friend}"), 2, "--in-kind");
    // Another feed makes for another cage and another factory, as a new version does.
    let upgraded = format!("{friend} --set addresses.usdc_feed=0x{}", "e1".repeat(20));
    desk.fails(&format!("vault deposit {vault} 1 {upgraded}"), 2, "can only be left");
    assert_eq!(desk.json(&format!("vault withdraw {vault} 100 {upgraded}"))["vault"]["is_current"], false);

    assert_eq!(desk.json(&format!("vault dismiss {vault} {AS_OWNER}"))["vault"]["managed"], false);
    assert!(
        amount(&desk.json(&format!("vault withdraw {vault} --in-kind {friend}"))["vault"]["assets"]) < 0.01
    );
    let [cash, held, _] = stack.balances(address(&stack.about["accounts"][3]["address"]));
    assert!((cash - 99_300_000_000).abs() < 2_000_000 && held > 0, "{cash} {held}");
}
