//! Grants, identity, death, and the audit log.

use alloy_primitives::{Address, U256};
use base64::prelude::{BASE64_STANDARD, Engine};
use golem_core::Span;
use golem_custody::{Account, Bounds, GrantKind, Offer};
use golem_evm::usdc;
use golem_mortality::Cause;
use golem_runtime::{Anchoring, Ending, Outcome, Request};
use golem_store::{Batch, Lock, Store};
use serde_json::{Value, json};

use crate::stage::{STOP_AND_HOLD, Stage, USD, abi};

fn causes(outcome: &Outcome) -> Vec<Option<Cause>> {
    outcome.summary.lives.iter().map(|life| life.cause).collect()
}

fn renew(stage: &Stage, purse: GrantKind, length: Span) -> Account {
    let (owner, venue) = (stage.anvil.owner(), stage.anvil.venue());
    let offer = Offer::new(
        &stage.rpc(),
        venue,
        purse,
        (owner.address(), stage.key.address()),
        Bounds::new(usdc(10_000 * USD as u128)),
        length,
    );
    let account = Account::new(venue.clone(), offer.unwrap().sign(&owner)).unwrap();
    stage.as_owner(&account.setup_txs(&stage.rpc(), 0).unwrap());
    account.grant().write(&stage.home().join("grant.json")).unwrap();
    account
}

#[test]
fn a_float_is_drawn_traded_and_returned_as_on_death_says_with_no_approval_left() {
    for (purse, on_death, keeps_eth) in
        [(GrantKind::Float, "close", false), (GrantKind::Permit, "hold", true)]
    {
        let stage = Stage::new(
            purse,
            &format!("life = {{ max_ticks = 3, on_death = '{on_death}' }}\n{STOP_AND_HOLD}"),
        );
        let (book, owner, key) =
            (&stage.anvil.venue().book, stage.anvil.owner().address(), stage.key.address());
        assert_eq!(stage.run(9).ending, Ending::Dead);
        let ([cash, held], ledger) = (stage.balances(owner), crate::ledger(&stage.path()));
        assert_eq!((stage.balances(key), held > 5 * 10i128.pow(18)), ([0, 0], keeps_eth));
        let returned = |asset| {
            ledger
                .iter()
                .find(|row| row["side"] == "withdrawal" && row["asset"] == asset)
                .map_or("0", |row| &row["quantity"])
        };
        assert_eq!(returned("USDC"), usdc((cash - 90_000 * USD) as u128).to_string());
        assert_eq!(returned("ETH"), golem_evm::ether((held - 5 * 10i128.pow(18)) as u128).to_string());
        for (token, owner, spender) in
            [(book.usdc, key, book.router), (book.weth, key, book.router), (book.usdc, owner, book.permit2)]
        {
            assert_eq!(stage.view(token, abi::allowanceCall { owner, spender }), U256::ZERO);
        }
        // The float was allowed once, so an heir needs the owner's word again.
        stage.tell(Request::Succeed);
        renew(&stage, purse, Span::DAY);
        stage.run(2);
        assert!(
            stage.status().summary.final_equity.to_f64() > 9_980.0
                && stage.status().summary.max_drawdown < 0.01
        );
    }
}

#[test]
fn an_approval_for_a_swap_that_never_happens_is_ended() {
    let stage = Stage::new(GrantKind::Float, STOP_AND_HOLD);
    let (path, mut sent, book) = (stage.path(), 0, &stage.anvil.venue().book);
    // After the float, the second transaction is the approval.
    stage.tamper(move |request, _| {
        sent += usize::from(request["method"] == "eth_sendRawTransaction");
        if sent == 2 && request["method"] == "eth_sendRawTransaction" {
            Store::open_to_write(&path).unwrap().ask("pause").unwrap();
        }
        None
    });
    stage.run(3);
    assert!(
        stage.trades().is_empty()
            && crate::ledger(&stage.path()).iter().any(|row| row["rule"] == "end an approval")
    );
    assert_eq!(
        stage.view(book.usdc, abi::allowanceCall { owner: stage.key.address(), spender: book.router }),
        U256::ZERO
    );
}

#[test]
fn each_generation_registers_once_with_its_parent_and_registration_waits_for_a_registry() {
    let stage = Stage::new(GrantKind::Cage, &format!("life.max_ticks = 5\n{STOP_AND_HOLD}"));
    let registry = stage.anvil.venue().book.identity_registry;
    let code = stage.node("eth_getCode", json!([registry, "latest"]));
    stage.node("anvil_setCode", json!([registry, "0x"]));
    stage.wait("2s");
    stage.run(2);
    assert!(stage.trades().len() == 1 && stage.status().live.unwrap().agent_id.is_none());
    stage.node("anvil_setCode", json!([registry, code]));
    assert_eq!(causes(&stage.run(6)), [Some(Cause::Hayflick), None]);
    assert_eq!((stage.trades().len(), stage.status().live.unwrap().agent_id), (1, Some(1)));

    let about = |id: u64| {
        let id = U256::from(id);
        let uri = stage.view(registry, abi::tokenURICall { id });
        let file: Value =
            serde_json::from_slice(&BASE64_STANDARD.decode(uri.split_once(',').unwrap().1).unwrap()).unwrap();
        let [generation, parent] = ["bardo.generation", "bardo.parent"]
            .map(|key| stage.view(registry, abi::getMetadataCall { id, key: key.into() }).last().copied());
        (
            stage.view(registry, abi::ownerOfCall { id }),
            file["active"].clone(),
            file["registrations"][0]["agentId"].clone(),
            generation,
            parent,
        )
    };
    assert_eq!(about(0), (stage.anvil.owner().address(), json!(false), json!(0), Some(0), None));
    assert_eq!(about(1), (stage.key.address(), json!(true), json!(1), Some(1), Some(0)));
    assert_eq!(stage.view(registry, abi::balanceOfCall { owner: stage.key.address() }), U256::ONE);
}

#[test]
fn it_warns_of_its_grants_end_takes_a_renewal_and_settles_before_that_lapses() {
    let stage = Stage::new(GrantKind::Cage, &format!("life.immortal = true\n{STOP_AND_HOLD}"));
    stage.run(1);
    stage.wait("28d");
    stage.move_to("2000");
    stage.run(1);
    stage.heard(
        "it sells its ETH for USDC, and no successor follows; to renew it before then, run `bardo grant ",
    );
    let renewed = renew(&stage, GrantKind::Cage, Span::from_seconds(300));
    stage.as_owner(&renewed.supersede_txs(&stage.account, &stage.rpc()).unwrap());
    let outcome = stage.run(99);
    stage.heard("the grant is renewed");
    assert_eq!(
        (causes(&outcome), stage.trades()),
        (vec![Some(Cause::Expired)], vec!["buy hold".into(), "sell life.on_death".into()])
    );
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_revoked_golem_dies_holding_what_it_held() {
    let stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.run(1);
    stage.as_owner(&stage.account.revocation(&stage.rpc()).unwrap());
    assert_eq!((causes(&stage.run(5)), stage.trades().len()), (vec![Some(Cause::Revoked)], 1));
    stage.assert_books_explain_the_wallet();
}

#[test]
fn a_golem_that_could_not_trade_is_not_born_and_one_that_is_cannot_move() {
    let mut stage =
        Stage::bounded(GrantKind::Cage, STOP_AND_HOLD, |bounds| bounds.capital = usdc(9_000 * USD as u128));
    let refused = |stage: &Stage, words| {
        let error = stage.try_run(1).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(words), "{error}");
    };
    refused(&stage, "capital is 10,000.00 USDC, and the grant allows 9,000.00 USDC");
    renew(&stage, GrantKind::Cage, Span::DAY);
    stage.node("anvil_setBalance", json!([stage.key.address(), "0x1"]));
    stage.wait("2s");
    refused(&stage, "send ether to");
    assert!(!stage.path().exists());

    stage.anvil.send(stage.anvil.accounts()[1].address, stage.key.address(), 1 << 60, &[]).unwrap();
    stage.run(1);
    stage.chain.tick = Span::HOUR;
    refused(&stage, "with a tick of 30s");
    let (custody, elsewhere) = (stage.chain.custody.take(), Stage::new(GrantKind::Cage, ""));
    stage.chain.tick = elsewhere.chain.tick;
    refused(&stage, "began live");
    // Block 0 differs between chains only by its time.
    elsewhere.tamper(|request, http| {
        let mut answer = golem_evm::Transport::send(http, request)
            .ok()
            .filter(|answer| answer["result"]["number"] == "0x0")?;
        answer["result"]["hash"] = json!(Address::repeat_byte(1).into_word());
        Some(Ok(answer))
    });
    (stage.chain, stage.chain.custody) = (elsewhere.chain.clone(), custody);
    refused(&stage, "that the Golem was born on");
}

#[test]
fn a_journal_that_was_changed_or_cut_short_fails_against_its_anchors() {
    let mut stage = Stage::new(GrantKind::Cage, STOP_AND_HOLD);
    stage.chain.anchor_every = Span::from_seconds(60);
    stage.run(7);
    let sound = Anchoring::verify(&stage.path(), &stage.rpc()).unwrap();
    assert!(sound.anchors >= 3);
    let (store, mut inputs) = (Store::open(&stage.path()).unwrap(), Vec::new());
    store
        .rows::<golem_store::StoreError>(1..=store.head().unwrap(), |row| {
            inputs.push((row.seq, row.original.to_vec()));
            Ok(())
        })
        .unwrap();
    // A forger writes a whole new store, so every row's checksum is right.
    type Inputs = Vec<(u64, Vec<u8>)>;
    let forged = |change: &dyn Fn(&mut Inputs)| {
        let (folder, mut batch) = (tempfile::tempdir().unwrap(), Batch::default());
        let mut inputs = inputs.clone();
        change(&mut inputs);
        batch.rows.extend(inputs.into_iter().map(|(seq, body)| golem_store::NewRow {
            seq,
            body,
            is_notable: false,
        }));
        let lock = Lock::take(folder.path()).unwrap();
        Store::create(&lock).unwrap().commit(&lock, &batch).unwrap();
        Anchoring::verify(folder.path(), &stage.rpc())
            .map_or_else(|error| error.to_string(), |_| "sound".into())
    };
    let last = sound.anchored_inputs as usize;
    assert_eq!(forged(&|_| ()), "sound");
    assert!(forged(&|inputs| inputs[last - 1].1.push(0)).contains("has been changed"));
    assert!(forged(&|inputs| inputs.truncate(last - 1)).contains("cut short"));
    assert!(forged(&|inputs| inputs[0].1.push(0)).contains("no anchor for this journal"));
}
