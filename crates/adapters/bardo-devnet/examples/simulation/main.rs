//! Times a swap in revm, warm and at a new block, beside `eth_call` of it to anvil: through PolicyCage, and from a float.

mod permit;

use std::error::Error;
use std::time::Instant;

use bardo_devnet::Devnet;
use golem_core::Span;
use golem_custody::{Bounds, GrantKind};
use golem_evm::{Bytes, Fork, LocalKey, PlannedTx, Signer, TxSender, usdc};
use serde_json::json;

const ROUNDS: usize = 20;
const WARM_RUNS: usize = 25;

/// Adds the milliseconds that the work took to a list.
fn time<T>(times: &mut Vec<f64>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    times.push(start.elapsed().as_secs_f64() * 1e3);
    result
}

fn main() -> Result<(), Box<dyn Error>> {
    let chain = Devnet::start("2000".parse()?, |_| ())?;
    [GrantKind::Cage, GrantKind::Float].into_iter().try_for_each(|kind| measure(&chain, kind))
}

fn measure(chain: &Devnet, kind: GrantKind) -> Result<(), Box<dyn Error>> {
    let (signer, capital) = (Signer::Local(LocalKey::random()), usdc(10_000_000_000));
    let (rpc, key, permit) = (chain.rpc(), signer.address(), permit::order(false, 1_000.0));
    let account = chain.grant(key, kind, Bounds::new(capital), Span::DAY)?;
    for call in account.fund(capital).into_iter().flat_map(|draw| [draw, account.approve(capital)]) {
        TxSender::new(rpc, &chain.venue().book, &signer)
            .run(&PlannedTx { what: "set the float up".into(), call: Some(call) })?;
    }
    let amounts =
        permit.action().swap().map(|swap| [swap.pay, swap.expected.scale(99, 100)]).expect("it is a swap");
    let call = account.swap(
        permit,
        &account.holdings(rpc, &rpc.head()?)?,
        account.venue().direct(),
        amounts,
        rpc.clock().now() + Span::HOUR,
    );
    let mut fork = Fork::new(rpc, &rpc.head()?)?;
    let [mut new_block, mut warm, mut remote] = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        chain.move_to("2000".parse()?)?;
        let head = rpc.head()?;
        fork.pin(&head);
        drop(time(&mut new_block, || fork.simulate(key, call.clone(), head.time))?);
        for _ in 0..WARM_RUNS {
            drop(time(&mut warm, || fork.simulate(key, call.clone(), head.time))?);
        }
        for _ in 0..WARM_RUNS {
            time(&mut remote, || rpc.request::<Bytes>("eth_call", json!([call.to_json(key), "latest"])))?;
        }
    }
    let [new_block, warm, remote] = [new_block, warm, remote].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    println!(
        "{kind:?}, medians in ms: revm at a new block {new_block:.2}, revm warm {warm:.3}, eth_call to anvil {remote:.2}"
    );
    println!("A warm simulation is {:.1} times as fast as eth_call", remote / warm);
    Ok(())
}
