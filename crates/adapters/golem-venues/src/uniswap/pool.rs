//! A Uniswap V3 or V4 pool, and what it pays for an exact input, to the unit.

use alloy_primitives::aliases::{I24, U24, U160};
use alloy_primitives::{Address, B256, I256, U256, keccak256};
use alloy_sol_types::{SolCall, SolValue};
use golem_core::Untrusted;
use golem_evm::{AddressBook, ChainError, Fork, ReadBatch, ReadHandle, ReadResults};
use uniswap_v3_sdk::constants::POOL_INIT_CODE_HASH;
use uniswap_v3_sdk::utils::{
    MAX_SQRT_RATIO, MAX_TICK_I32, MIN_SQRT_RATIO, compute_swap_step, get_sqrt_ratio_at_tick,
};

use super::abi::{self, V4};

/// The most steps in a quote. Each would cost gas in the real swap.
const MAX_STEPS: usize = 200;
/// The places in one word of a pool's bitmap. Each is a tick that can hold liquidity.
const WORD: i32 = 256;
/// The most ticks and words of one pool that are read in one request.
const TICKS_AHEAD: i32 = 64;
const WORDS_AHEAD: i32 = 8;
/// The storage slot of V4's pools, and the offsets within one pool of its liquidity, its ticks and its bitmap.
const POOLS: u8 = 6;
const LIQUIDITY: u8 = 3;
const TICKS: u8 = 4;
const BITMAP: u8 = 5;

fn too_shallow() -> ChainError {
    ChainError::Reverts(Untrusted::new("the pool is too shallow for the order"))
}

/// A pool with no hooks, and a direction: `tokens` are the one paid and the one bought. In V4, WETH stands for native
/// ether.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub(crate) is_v4: bool,
    pub(crate) fee: u32,
    pub(crate) tokens: [Address; 2],
}

/// A pool's price, and the liquidity that is in range.
#[derive(Clone, Copy)]
pub(crate) struct PoolState {
    pub(crate) sqrt_price: U160,
    tick: i32,
    liquidity: u128,
    /// V4's protocol fee for each direction, in twelve bits each.
    protocol_fees: u32,
}

/// The reads in a batch that give a pool's state.
pub(crate) enum PoolRead {
    V3(ReadHandle<abi::Pool::slot0Call>, ReadHandle<abi::Pool::liquidityCall>),
    V4([ReadHandle<V4::extsloadCall>; 2]),
}

impl PoolState {
    fn v3(slot: abi::Pool::slot0Return, liquidity: u128) -> Self {
        Self { sqrt_price: slot.sqrtPrice, tick: slot.tick.as_i32(), liquidity, protocol_fees: 0 }
    }

    fn v4(slot: B256, liquidity: B256) -> Self {
        let slot = U256::from_be_bytes(slot.0);
        Self {
            sqrt_price: slot.wrapping_to(),
            tick: I24::from_raw((slot >> 160usize).wrapping_to()).as_i32(),
            liquidity: U256::from_be_bytes(liquidity.0).wrapping_to(),
            protocol_fees: (slot >> 184usize).wrapping_to::<u32>() & 0xff_ffff,
        }
    }
}

impl PoolRead {
    /// `None` if there is no such pool.
    pub(crate) fn read(&self, results: &ReadResults) -> Option<PoolState> {
        let state = match self {
            Self::V3(slot, liquidity) => PoolState::v3(results.get(slot)?, results.get(liquidity)?),
            Self::V4([slot, liquidity]) => PoolState::v4(results.get(slot)?, results.get(liquidity)?),
        };
        (!state.sqrt_price.is_zero()).then_some(state)
    }
}

impl Pool {
    fn currencies(&self, book: &AddressBook) -> [Address; 2] {
        self.tokens.map(|token| if self.is_v4 && token == book.weth { Address::ZERO } else { token })
    }

    /// Whether the token that is paid in is the pool's token 0, so that the swap lowers the price.
    pub(crate) fn is_zero_for_one(&self, book: &AddressBook) -> bool {
        let [from, to] = self.currencies(book);
        from < to
    }

    fn spacing(&self) -> i32 {
        if self.fee <= 100 { 1 } else { self.fee as i32 / 50 }
    }

    /// The pool's contract. All V4 pools live in the PoolManager.
    pub(crate) fn address(&self, book: &AddressBook) -> Address {
        let [one, other] = self.tokens;
        let salt = keccak256((one.min(other), one.max(other), U256::from(self.fee)).abi_encode());
        if self.is_v4 { book.pool_manager } else { book.factory.create2(salt, POOL_INIT_CODE_HASH) }
    }

    fn slot(&self, book: &AddressBook, offset: u8) -> B256 {
        let [one, other] = self.currencies(book);
        let key = (one.min(other), one.max(other), self.fee, self.spacing(), Address::ZERO);
        let start = keccak256((keccak256(key.abi_encode()), U256::from(POOLS)).abi_encode());
        U256::from_be_bytes(start.0).wrapping_add(U256::from(offset)).into()
    }

    pub(crate) fn add_reads(&self, book: &AddressBook, batch: &mut ReadBatch) -> PoolRead {
        let address = self.address(book);
        match self.is_v4 {
            true => PoolRead::V4(
                [0, LIQUIDITY]
                    .map(|offset| batch.add(address, V4::extsloadCall { slot: self.slot(book, offset) })),
            ),
            false => PoolRead::V3(
                batch.add(address, abi::Pool::slot0Call {}),
                batch.add(address, abi::Pool::liquidityCall {}),
            ),
        }
    }

    /// What it would pay if its liquidity were the same at every price.
    pub(crate) fn estimate(&self, book: &AddressBook, state: PoolState, paid: f64) -> f64 {
        let (sqrt_price, paid) =
            (f64::from(state.sqrt_price) / 2f64.powi(96), paid * (1.0 - f64::from(self.fee) / 1e6));
        let sqrt_price = if self.is_zero_for_one(book) { sqrt_price } else { 1.0 / sqrt_price };
        paid * sqrt_price * sqrt_price / (1.0 + paid * sqrt_price / state.liquidity as f64)
    }

    fn storage(&self, book: &AddressBook, offset: u8, key: Option<i32>) -> V4::extsloadCall {
        let start = self.slot(book, offset);
        V4::extsloadCall { slot: key.map_or(start, |key| keccak256((key, start).abi_encode())) }
    }

    /// Adds the reads of the ticks that a swap would cross if the liquidity were half of what is in range.
    pub(crate) fn add_likely_ticks(
        &self,
        book: &AddressBook,
        batch: &mut ReadBatch,
        state: PoolState,
        paid: f64,
    ) {
        let sqrt_price = f64::from(state.sqrt_price) / 2f64.powi(96);
        let sqrt_price = if self.is_zero_for_one(book) { sqrt_price } else { 1.0 / sqrt_price };
        let ticks = 2.0 * (2.0 * paid * sqrt_price / state.liquidity as f64).ln_1p() / 1.0001f64.ln();
        let places = (ticks / f64::from(self.spacing())).min(f64::from(WORD * WORDS_AHEAD)) as i32 + 1;
        self.add_ticks(book, batch, state.tick, places.min(TICKS_AHEAD));
        self.add_words(book, batch, state.tick, places / WORD + 2);
    }

    /// The first place in the bitmap that a swap meets from this tick, and the step to the next.
    fn first_place(&self, book: &AddressBook, tick: i32) -> (i32, i32) {
        let place = tick.div_euclid(self.spacing());
        if self.is_zero_for_one(book) { (place, -1) } else { (place + 1, 1) }
    }

    fn add_ticks(&self, book: &AddressBook, batch: &mut ReadBatch, from: i32, count: i32) {
        let ((place, step), pool) = (self.first_place(book, from), self.address(book));
        for tick in (0..count).map(|ahead| (place + ahead * step) * self.spacing()) {
            match self.is_v4 {
                true => _ = batch.add(pool, self.storage(book, TICKS, Some(tick))),
                false => _ = batch.add(pool, abi::Pool::ticksCall { tick: I24::unchecked_from(tick) }),
            }
        }
    }

    fn add_words(&self, book: &AddressBook, batch: &mut ReadBatch, from: i32, count: i32) {
        let ((place, step), pool) = (self.first_place(book, from), self.address(book));
        for word in (0..count).map(|ahead| place.div_euclid(WORD) + ahead * step) {
            match self.is_v4 {
                true => _ = batch.add(pool, self.storage(book, BITMAP, Some(word))),
                false => _ = batch.add(pool, abi::Pool::tickBitmapCall { word: word as i16 }),
            }
        }
    }

    /// A view of the pool. If it was not read ahead, what lies beyond this tick is read with it.
    fn view<C: SolCall>(
        &self,
        book: &AddressBook,
        fork: &mut Fork,
        call: &C,
        tick: i32,
    ) -> Result<C::Return, ChainError> {
        let pool = self.address(book);
        if fork.lacks(pool, call) {
            let mut batch = ReadBatch::default();
            self.add_ticks(book, &mut batch, tick, TICKS_AHEAD);
            self.add_words(book, &mut batch, tick, WORDS_AHEAD);
            fork.read(book, batch)?;
        }
        fork.view(pool, call)
    }

    /// The liquidity that is added when the price rises through a tick.
    fn net_liquidity(&self, book: &AddressBook, fork: &mut Fork, tick: I24) -> Result<i128, ChainError> {
        let just_before = tick.as_i32() - i32::from(!self.is_zero_for_one(book));
        if !self.is_v4 {
            return Ok(self.view(book, fork, &abi::Pool::ticksCall { tick }, just_before)?.net);
        }
        let word = self.view(book, fork, &self.storage(book, TICKS, Some(tick.as_i32())), just_before)?;
        Ok((U256::from_be_bytes(word.0) >> 128usize).to::<u128>().cast_signed())
    }

    /// What paying this in would yield at the fork's block, after the fee.
    pub(crate) fn quote(
        &self,
        book: &AddressBook,
        fork: &mut Fork,
        mut left: U256,
    ) -> Result<U256, ChainError> {
        let (pool, zero_for_one, mut received) = (self.address(book), self.is_zero_for_one(book), U256::ZERO);
        let PoolState { sqrt_price: mut price, mut tick, mut liquidity, protocol_fees } = match self.is_v4 {
            true => PoolState::v4(
                fork.view(pool, &self.storage(book, 0, None))?,
                fork.view(pool, &self.storage(book, LIQUIDITY, None))?,
            ),
            false => PoolState::v3(
                fork.view(pool, &abi::Pool::slot0Call {})?,
                fork.view(pool, &abi::Pool::liquidityCall {})?,
            ),
        };
        let protocol_fee = if zero_for_one { protocol_fees & 0xfff } else { protocol_fees >> 12 };
        let fee = U24::saturating_from(self.fee + protocol_fee - self.fee * protocol_fee / 1_000_000);
        if price.is_zero() {
            return Err(too_shallow());
        }
        for _ in 0..MAX_STEPS {
            // The contract rounds at the edge of every word of its bitmap, so an exact quote cannot skip an empty word.
            let (next, has_liquidity) = self.next_tick(book, fork, tick, zero_for_one)?;
            let boundary = I24::unchecked_from(next.clamp(-MAX_TICK_I32, MAX_TICK_I32));
            let target = get_sqrt_ratio_at_tick(boundary).map_err(|_| too_shallow())?;
            let target = target.clamp(MIN_SQRT_RATIO + U160::ONE, MAX_SQRT_RATIO - U160::ONE);
            let (reached, paid, out, charged) =
                compute_swap_step(price, target, liquidity, I256::from_raw(left), fee)
                    .map_err(|_| too_shallow())?;
            (price, left, received) = (reached, left.saturating_sub(paid + charged), received + out);
            if left.is_zero() {
                return Ok(received);
            }
            if has_liquidity {
                let net = self.net_liquidity(book, fork, boundary)?;
                let net = if zero_for_one { net.saturating_neg() } else { net };
                liquidity = liquidity.checked_add_signed(net).ok_or_else(too_shallow)?;
            }
            tick = boundary.as_i32() - i32::from(zero_for_one);
        }
        Err(too_shallow())
    }

    /// The next initialized tick and `true`, or else the edge of this word of the bitmap and `false`.
    fn next_tick(
        &self,
        book: &AddressBook,
        fork: &mut Fork,
        tick: i32,
        zero_for_one: bool,
    ) -> Result<(i32, bool), ChainError> {
        let (place, _) = self.first_place(book, tick);
        let word = match self.is_v4 {
            true => U256::from_be_bytes(
                self.view(book, fork, &self.storage(book, BITMAP, Some(place >> 8)), tick)?.0,
            ),
            false => self.view(book, fork, &abi::Pool::tickBitmapCall { word: (place >> 8) as i16 }, tick)?,
        };
        let bit = place & 255;
        let (distance, to_edge) = match zero_for_one {
            true => ((word << (255 - bit)).leading_zeros() as i32, bit),
            false => ((word >> bit).trailing_zeros() as i32, 255 - bit),
        };
        let step = distance.min(to_edge);
        Ok(((if zero_for_one { place - step } else { place + step }) * self.spacing(), distance <= to_edge))
    }
}
