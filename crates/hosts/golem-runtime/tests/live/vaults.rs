//! A Golem that manages a vault.

use golem_core::{Span, Untrusted};
use golem_custody::{Account, Charter, GrantKind, Vault};
use golem_evm::{Call, LocalKey, PlannedTx, Signer, TxSender, usdc};

use crate::stage::{Stage, USD};

#[test]
fn a_golem_trades_what_is_deposited_and_depositors_leave_after_its_death() {
    let rules = "limits.max_drawdown = '10%'\nlife = { max_ticks = 20, on_death = 'hold' }\nrule = [{ name = 'half', do = 'target 50%' }]";
    let mut stage = Stage::new(GrantKind::Cage, rules);
    let (rpc, venue) = (stage.rpc(), stage.account.venue().clone());
    let charter = Charter {
        name: Untrusted::new("Half"),
        cap: usdc(50_000 * USD as u128),
        management_fee_bps: 100,
        performance_fee_bps: 1_000,
    };
    stage.as_owner(&Vault::creation(&rpc, &venue.book, &charter).unwrap());
    let vault = Vault::list(&rpc, &venue, 0, 1).unwrap().remove(0);
    let gas =
        PlannedTx { what: String::new(), call: Some(Call::payment(stage.key.address(), 10u128.pow(17))) };
    stage
        .as_owner(&[gas, vault.appointment(Some((stage.key.address(), rpc.clock().now() + Span::days(30))))]);
    stage.account = Account::new(venue.clone(), vault.grant().unwrap()).unwrap();
    stage.account.grant().write(&stage.home().join("grant.json")).unwrap();
    let depositors = [1, 2].map(|at| {
        Signer::Local(LocalKey::parse(&stage.anvil.accounts()[at].private_key.clone().into()).unwrap())
    });
    let send = |who: &Signer, txs: Vec<PlannedTx>| {
        txs.iter().for_each(|tx| _ = TxSender::new(&rpc, &venue.book, who).run(tx).unwrap())
    };
    let deposit = |who: &Signer, dollars: i128| {
        vault.deposit(who.address(), usdc((dollars * USD) as u128)).map(|txs| send(who, txs))
    };

    assert!(deposit(&depositors[0], 20_000).unwrap_err().to_string().contains("living Golem"));
    stage.run(2);
    // The dust that a full withdrawal leaves falls by half, which is no drawdown.
    deposit(&depositors[0], 1_000).unwrap();
    stage.run(2);
    send(&depositors[0], vec![vault.withdrawal(depositors[0].address(), None, true).unwrap()]);
    stage.run(2);
    for price in ["1000", "2000"] {
        stage.move_to(price);
        stage.run(1);
    }
    assert!(
        crate::ledger(&stage.path()).iter().find(|row| row["side"] != "gas").unwrap()["side"] == "deposit"
    );
    deposit(&depositors[0], 20_000).unwrap();
    stage.run(2);
    assert!((vault.standing().unwrap().held.to_f64() - 5.0).abs() < 0.02, "{:?}", vault.standing());
    stage.move_to("2400");
    stage.run(1);
    deposit(&depositors[1], 10_000).unwrap();
    let summary = stage.run(2).summary;
    let standing = vault.standing().unwrap();
    assert_eq!([stage.status().cash, stage.status().held], [standing.cash, standing.held]);
    assert!((standing.share_price.to_f64() - 1.09).abs() < 0.002, "{standing:?}");
    let gain = (summary.final_equity - summary.deposits - summary.capital).to_f64();
    assert!(
        (1_980.0..2_000.0).contains(&gain) && (summary.net_return - 0.1).abs() < 0.002,
        "a deposit is no profit: {gain}"
    );

    assert!(stage.run(20).summary.lives[0].died.is_some() && !vault.standing().unwrap().managed);
    // The oracle has gone stale too.
    stage.wait("2d");
    assert!(
        vault.withdrawal(depositors[0].address(), None, false).unwrap_err().to_string().contains("--in-kind")
    );
    for (who, expected) in depositors.iter().zip([1_890.0, -20.0]) {
        send(who, vec![vault.withdrawal(who.address(), None, true).unwrap()]);
        let [cash, held] = stage.balances(who.address()).map(|units| units as f64);
        let gain = cash / 1e6 + held / 1e18 * 2_400.0 - 100_000.0;
        assert!((gain - expected).abs() < 30.0, "{gain}");
    }
    assert!((vault.stake(stage.anvil.owner().address()).unwrap().worth.to_f64() - 200.0).abs() < 10.0);
}
