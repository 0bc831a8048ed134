//! The swap maths and the simulator, against the real contracts on anvil.

use alloy_primitives::aliases::{U24, U160};
use alloy_primitives::{Bytes, U256};
use alloy_sol_types::{SolCall, sol};
use bardo_devnet::Devnet;
use golem_core::{Price, Rng, Span};
use golem_custody::{Bounds, GrantKind};
use golem_evm::{ChainError, Fees, Fork, LocalKey, Signer, ether, usdc};
use serde_json::json;

mod permit;

sol! {
    struct Swap { address tokenIn; address tokenOut; uint24 fee; address to; uint256 amount; uint256 least; uint160 limit; }
    function exactInputSingle(Swap swap) returns (uint256);
    function approve(address spender, uint256 amount);
}

fn start() -> Devnet {
    Devnet::start("2000".parse().unwrap(), |_| ()).unwrap()
}

#[test]
fn a_quote_is_what_the_real_pool_pays_to_the_wei() {
    let chain = start();
    let (venue, rpc, trader) = (chain.venue(), chain.rpc(), chain.accounts()[1].address);
    for (token, plenty) in [(venue.book.usdc, usdc(1 << 80)), (venue.book.weth, ether(1 << 100))] {
        chain.give(trader, plenty).unwrap();
        chain
            .send(
                trader,
                token,
                0,
                &approveCall { spender: venue.book.router, amount: U256::MAX }.abi_encode(),
            )
            .unwrap();
    }
    let (mut rng, mut far) = (Rng::new(7, 0), 0);
    for round in 0..25 {
        let price = 2_000.0 * (rng.normal() * [0.002, 0.03, 0.4][round % 3]).exp();
        chain.move_to(Price::nearest(price, 9).unwrap()).unwrap();
        let mut fork = Fork::new(rpc, &rpc.head().unwrap()).unwrap();
        for case in 0..16 {
            // From a millionth of a dollar to a hundred million, which crosses every position.
            let dollars =
                10f64.powf(if case < 8 { 14.0 * rng.uniform() - 6.0 } else { 5.0 + 3.0 * rng.uniform() });
            let (pay, token_in, token_out) = match case % 2 {
                0 => (usdc((dollars * 1e6) as u128 + 1), venue.book.usdc, venue.book.weth),
                _ => (ether((dollars / price * 1e18) as u128 + 1), venue.book.weth, venue.book.usdc),
            };
            let amount = U256::from(pay.units());
            let swap = Swap {
                tokenIn: token_in,
                tokenOut: token_out,
                fee: U24::from(500),
                to: trader,
                amount,
                least: U256::ZERO,
                limit: U160::ZERO,
            };
            let call = json!({ "from": trader, "to": venue.book.router, "data": Bytes::from(exactInputSingleCall { swap }.abi_encode()) });
            let paid: U256 = rpc.request("eth_call", json!([call, "latest"])).unwrap();
            assert_eq!(U256::from(venue.quote(&mut fork, pay).unwrap().units()), paid, "{pay:?} at {price}");
            far += usize::from(dollars > 1e7);
        }
    }
    assert!(far > 30);
}

#[test]
fn a_simulation_has_the_receipts_gas_and_events() {
    let (chain, key) = (start(), LocalKey::random());
    let account =
        chain.grant(key.address(), GrantKind::Cage, Bounds::new(usdc(90_000_000_000)), Span::DAY).unwrap();
    let (rpc, signer, mut rng) = (chain.rpc(), Signer::Local(key), Rng::new(3, 0));
    let mut fork = Fork::new(rpc, &rpc.head().unwrap()).unwrap();
    for nonce in 0..12 {
        chain.move_to(Price::nearest(2_000.0 + 5.0 * rng.normal(), 9).unwrap()).unwrap();
        let head = rpc.head().unwrap();
        let (dollars, time) = (1.0 + 9_000.0 * rng.uniform(), head.time + Span::from_seconds(2));
        let permit = || permit::order(nonce % 3 == 2, dollars);
        let holdings = account.holdings(rpc, &head).unwrap();
        let pay = permit().action().swap().unwrap().pay.min(holdings.tokens[usize::from(nonce % 3 == 2)]);
        fork.pin(&head);
        let quote = account.venue().quote(&mut fork, pay).unwrap();
        let mut simulate = |least| {
            fork.simulate(
                signer.address(),
                account.swap(permit(), &holdings, account.venue().direct(), [pay, least], time),
                time,
            )
        };
        let greedy = simulate(golem_core::Amount::from_units(quote.units() + 1, quote.token()));
        assert!(
            matches!(greedy, Err(ChainError::Reverts(why)) if why.to_string().contains("Too little received"))
        );
        let simulated = simulate(quote).unwrap();
        let (gas, logs) = (simulated.gas_used(), simulated.logs().to_vec());

        let signed = signer.sign(simulated, nonce, Fees::at(head.base_fee)).unwrap();
        rpc.request::<()>("evm_setNextBlockTimestamp", json!([time.unix()])).unwrap();
        rpc.request::<serde_json::Value>("eth_sendRawTransaction", json!([signed.raw])).unwrap();
        let look = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            rpc.receipt(signed.hash).unwrap()
        };
        let receipt = (0..3_000).find_map(look).unwrap();
        assert_eq!((receipt.succeeded(), receipt.gas_used), (true, gas));
        let landed: Vec<_> =
            receipt.logs.iter().map(|log| (log.address, &log.topics[..], &log.data)).collect();
        assert_eq!(
            landed,
            logs.iter().map(|log| (log.address, log.topics(), &log.data.data)).collect::<Vec<_>>()
        );
        assert!(account.changes(&receipt, golem_evm::ether(0).token()).contains(&quote));
    }
}

#[test]
#[should_panic(expected = "is not traded here")]
fn an_amount_with_the_wrong_decimals_cannot_be_encoded() {
    let chain = start();
    let account =
        chain.grant(LocalKey::random().address(), GrantKind::Float, Bounds::new(usdc(1)), Span::DAY).unwrap();
    let hundred = |decimals| {
        golem_core::Amount::parse("100", golem_core::Token::new("USDC", decimals).unwrap()).unwrap()
    };
    let data = account.approve(hundred(6)).to_json(account.wallet())["data"].to_string();
    assert!(data.ends_with(&format!("{:064x}\"", 100_000_000)));
    account.approve(hundred(18));
}
