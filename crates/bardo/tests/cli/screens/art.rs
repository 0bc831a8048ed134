//! Dream images, death masks and their tokens.

use alloy_primitives::{Bytes, U256};
use alloy_sol_types::SolCall;
use serde_json::{Value, json};

use crate::Desk;
use crate::stack::{AS_OWNER, CONFIG, Stack};

#[allow(unreachable_pub)]
mod abi {
    alloy_sol_types::sol! {
        function masks(uint256 id) returns (address minter, uint32 generation, uint256 predecessor, bytes svg);
    }
}

/// Two lines that have each dreamed and died, one in a folder whose name is markup.
fn two_lines() -> Desk {
    let desk = Desk::furnished();
    for (folder, ticks) in [("g", 700), ("<b>h", 900)] {
        desk.ok(&format!("run --replay prices.csv --dir {folder} --set life.max_ticks={ticks}"));
    }
    desk
}

#[test]
fn a_gallery_is_the_same_each_time_links_masks_and_has_dreams_answer_each_other() {
    let desk = two_lines();
    let drawn = desk.json("gallery g <b>h --out art");
    let images = drawn["images"].as_array().unwrap();
    let find = |id: &Value| images.iter().find(|image| image["id"] == *id).unwrap();
    assert_eq!(find(&json!("1-mask-1"))["replies_to"], "1-mask-0");
    assert!(
        images
            .iter()
            .any(|dream| dream["reply"].is_string() && find(&dream["replies_to"])["by"] != dream["by"])
    );
    assert_ne!(desk.read("art/1-mask-0.svg"), desk.read("art/2-mask-0.svg"));
    assert!(
        desk.read("art/index.html").contains("&lt;b&gt;h") && !desk.read("art/index.html").contains("<b>h")
    );

    desk.fails("gallery g <b>h --out art", 2, "--force");
    assert_eq!(desk.json("gallery g <b>h --out art --force"), drawn);
    desk.ok("run --replay prices.csv --dir young --ticks 5");
    desk.fails("gallery young --out none", 1, "nothing to draw");
}

#[test]
fn each_mask_is_minted_once_whole_and_names_its_predecessor() {
    let desk = two_lines();
    let stack = Stack::with(&desk, " --set pool.size=0");
    let unsent = desk.json(&format!("mint g {CONFIG} --owner {}", stack.at("owner")));
    assert_eq!(unsent["to_send"].as_array().unwrap().len(), 1 + 4);
    let minted = desk.json(&format!("mint g {AS_OWNER}"));
    assert_eq!(minted["masks"][3], json!({ "generation": 3, "token": 4 }));

    let data = Bytes::from(abi::masksCall { id: U256::from(4) }.abi_encode());
    let answer =
        stack.rpc.request::<Bytes>("eth_call", json!([{ "to": minted["contract"], "data": data }, "latest"]));
    let mask = abi::masksCall::abi_decode_returns(&answer.unwrap()).unwrap();
    desk.ok("gallery g --out art");
    assert_eq!((mask.predecessor, &mask.svg[..]), (U256::from(3), desk.read("art/mask-3.svg").as_bytes()));

    let again = desk.json(&format!("mint g {AS_OWNER}"));
    assert_eq!((&again["masks"], &again["sent"]), (&minted["masks"], &json!([])));
    desk.fails(&format!("mint g {AS_OWNER} --generation 9"), 2, "no such mask");
}
