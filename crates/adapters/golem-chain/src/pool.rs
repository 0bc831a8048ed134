//! What a Uniswap V3 pool pays for an exact input, to the unit.

use alloy_primitives::aliases::{I24, U160};
use alloy_primitives::{Address, I256, U256};
use golem_core::{Amount, Untrusted};
use uniswap_v3_sdk::utils::{
    MAX_SQRT_RATIO, MAX_TICK_I32, MIN_SQRT_RATIO, compute_swap_step, get_sqrt_ratio_at_tick,
};

use crate::abi::Pool;
use crate::venue::{amount, units};
use crate::{ChainError, Fork, Venue};

/// Each step may cost a read from the chain, and its like in a real swap costs gas.
const MOST_STEPS: usize = 200;

fn too_shallow() -> ChainError {
    ChainError::Reverts(Untrusted::new("the pool is too shallow for the order"))
}

impl Venue {
    /// What paying this in would yield at the fork's block, after the pool's fee.
    pub fn quote(&self, fork: &mut Fork, pay: Amount) -> Result<Amount, ChainError> {
        let (pool, bought) = (self.pool(), self.other(pay.token()));
        let down = self.address(pay.token()) < self.address(bought);
        let Pool::slot0Return { sqrtPrice: mut price, tick } = fork.view(pool, &Pool::slot0Call {})?;
        let mut liquidity = fork.view(pool, &Pool::liquidityCall {})?;
        let spacing = fork.view(pool, &Pool::tickSpacingCall {})?.as_i32().max(1);
        let (mut tick, mut left, mut received) = (tick.as_i32(), units(pay), U256::ZERO);
        for _ in 0..MOST_STEPS {
            // The pool rounds at the edge of every word of its bitmap, so no empty one can be skipped.
            let (next, has_liquidity) = next_tick(fork, pool, tick, spacing, down)?;
            let boundary = I24::unchecked_from(next.clamp(-MAX_TICK_I32, MAX_TICK_I32));
            let target = get_sqrt_ratio_at_tick(boundary).map_err(|_| too_shallow())?;
            let target = target.clamp(MIN_SQRT_RATIO + U160::ONE, MAX_SQRT_RATIO - U160::ONE);
            let (reached, paid, out, fee) =
                compute_swap_step(price, target, liquidity, I256::from_raw(left), self.fee_tier())
                    .map_err(|_| too_shallow())?;
            (price, left, received) = (reached, left.saturating_sub(paid + fee), received + out);
            if left.is_zero() {
                return Ok(amount(received, bought));
            }
            if has_liquidity {
                let net = fork.view(pool, &Pool::ticksCall { tick: boundary })?.net;
                let net = if down { net.saturating_neg() } else { net };
                liquidity = liquidity.checked_add_signed(net).ok_or_else(too_shallow)?;
            }
            tick = boundary.as_i32() - i32::from(down);
        }
        Err(too_shallow())
    }
}

/// The next tick where liquidity changes, or else the edge of this word of the bitmap, and which it is.
fn next_tick(
    fork: &mut Fork,
    pool: Address,
    tick: i32,
    spacing: i32,
    down: bool,
) -> Result<(i32, bool), ChainError> {
    let place = tick.div_euclid(spacing) + i32::from(!down);
    let (word, bit) = (fork.view(pool, &Pool::tickBitmapCall { word: (place >> 8) as i16 })?, place & 255);
    let (distance, to_edge) = match down {
        true => ((word << (255 - bit)).leading_zeros() as i32, bit),
        false => ((word >> bit).trailing_zeros() as i32, 255 - bit),
    };
    let step = distance.min(to_edge);
    Ok(((if down { place - step } else { place + step }) * spacing, distance <= to_edge))
}
