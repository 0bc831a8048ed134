//! Times one swap through PolicyCage in revm, warm and at a new block, beside `eth_call` of it to anvil.

mod permit;

use std::error::Error;
use std::time::Instant;

use bardo_devnet::Devnet;
use golem_chain::{Bounds, Bytes, Fork, LocalKey, Purse, usdc};
use golem_core::Span;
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
    let (chain, key) = (Devnet::start("2000".parse()?, |_| ())?, LocalKey::random().address());
    let account = chain.grant(key, Purse::Cage, Bounds::new(usdc(10_000_000_000)), Span::DAY)?;
    let (rpc, permit) = (chain.rpc(), permit::order(false, 1_000.0));
    let call = account.swap(
        &permit,
        &account.holdings(rpc, &rpc.head()?)?,
        permit.action().pay,
        permit.action().expected.scale(99, 100),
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
        "Medians in ms: revm at a new block {new_block:.2}, revm warm {warm:.3}, eth_call to anvil {remote:.2}"
    );
    println!("A warm simulation is {:.1} times as fast as eth_call", remote / warm);
    Ok(())
}
