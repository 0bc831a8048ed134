//! More tokens and pools: USDT and cbBTC, a second fee tier, and Uniswap V4.

use alloy_primitives::aliases::{I24, U24, U160};
use alloy_primitives::{Address, I256, U256, hex};
use alloy_sol_types::{SolCall, SolValue};
use golem_core::Price;
use golem_venues::uniswap::pool_address;

use crate::abi;
use crate::addresses::{MAKER, OPERATOR, USDC_ADMIN, USDC_CODE};
use crate::conditions::Conditions;
use crate::deploy::{LIQUIDITY, own};
use crate::packages::Packages;
use crate::{Devnet, DevnetError};

const MAKER_V4: Address = Address::repeat_byte(0xd8);
/// Each sorts after USDC and WETH.
const USDT: [Address; 2] = [Address::repeat_byte(0xe0), Address::repeat_byte(0xe1)];
const CBBTC: [Address; 2] = [Address::repeat_byte(0xe2), Address::repeat_byte(0xe3)];
const BTC_PRICE: f64 = 60_000.0;
/// A multiple of every spacing.
const EDGE: i32 = 887_220;

/// Of the second token's smallest units for one of the first's.
fn root(ratio: f64) -> U160 {
    U160::saturating_from(ratio.sqrt() * 2f64.powi(96))
}

fn answer(dollars: f64) -> I256 {
    I256::unchecked_from((dollars * 1e8).round() as i64)
}

fn ask(target: Address, call: impl SolCall) -> abi::Ask {
    abi::Ask { target, data: call.abi_encode().into() }
}

impl Devnet {
    /// The dollar price of BTC in a calm market.
    pub const BTC_PRICE: f64 = BTC_PRICE;

    /// The price at which cbBTC starts.
    pub const BTC: &str = "60000";

    /// Opens a Uniswap V3 pool at a ratio of smallest units, with this liquidity at every price.
    pub fn open_pool_of(
        &self,
        tokens: [Address; 2],
        fee: u32,
        ratio: f64,
        liquidity: u128,
    ) -> Result<Address, DevnetError> {
        let (pool, [one, other]) = (pool_address(&self.venue.book, tokens, fee), tokens);
        self.operate(self.venue.book.factory, abi::createPoolCall { one, other, fee: U24::from(fee) })?;
        self.operate(pool, abi::initializeCall { sqrtPrice: root(ratio) })?;
        let [lower, upper] = [-EDGE, EDGE].map(I24::unchecked_from);
        self.operate(MAKER, abi::provideCall { pool, lower, upper, liquidity }).map(|()| pool)
    }

    /// Has the protocol keep one part in so many of a Uniswap V3 pool's fees.
    pub fn set_protocol_fee(&self, pool: Address, one_in: u8) -> Result<(), DevnetError> {
        self.operate(pool, abi::setFeeProtocolCall { first: one_in, second: one_in })
    }

    /// Lists USDT and cbBTC, which are Circle's code under those names. Opens their pools with USDC, one of WETH and
    /// USDT, a second of WETH and USDC, and one in Uniswap V4.
    pub fn open_markets(&mut self) -> Result<(), DevnetError> {
        let (packages, book) = (Packages::install(|_| ())?, self.venue.book.clone());
        let eth = self.venue.snapshot(self.rpc(), &self.rpc().head()?)?.pool.to_f64() / 1e12;
        let code = |file: &str, marker: &str| packages.code(file, marker, |_| String::new());
        for (key, symbol, decimals, [token, feed], dollars) in
            [("usdt", "USDT", 6, USDT, 1.0), ("cbbtc", "cbBTC", 8, CBBTC, BTC_PRICE)]
        {
            self.construct(
                USDC_ADMIN,
                token,
                code("FiatTokenProxy.json", "\"bytecode\"")?,
                USDC_CODE.abi_encode(),
            )?;
            self.issue(token, symbol, decimals)?;
            self.construct(OPERATOR, feed, own!("Feed"), Vec::new())?;
            self.operate(feed, abi::setCall { answer: answer(dollars) })?;
            self.venue.book.set(key, token);
            self.venue.book.set(&format!("{key}_feed"), feed);
        }
        self.operate(book.factory, abi::enableFeeAmountCall { fee: U24::from(100), spacing: I24::ONE })?;
        self.open_pool_of([book.usdc, USDT[0]], 100, 1.0, LIQUIDITY / 1_000)?;
        self.open_pool_of([book.usdc, CBBTC[0]], 500, 100.0 / BTC_PRICE, LIQUIDITY / 500_000)?;
        self.open_pool_of([book.weth, USDT[0]], 500, eth, LIQUIDITY / 2)?;
        self.open_pool_of([book.usdc, book.weth], 3_000, 1.0 / eth, LIQUIDITY)?;

        let manager = code("PoolManager.json", "\"bytecode\":{\"object\"")?;
        self.construct(OPERATOR, book.pool_manager, manager, OPERATOR.abi_encode())?;
        self.construct(
            OPERATOR,
            MAKER_V4,
            own!("MarketMakerV4"),
            (book.pool_manager, book.weth, OPERATOR).abi_encode(),
        )?;
        for token in [book.weth, book.usdc] {
            self.operate(token, abi::approveCall { spender: MAKER_V4, amount: U256::MAX })?;
        }
        let (fee, spacing) = (U24::from(500), I24::unchecked_from(10));
        let key =
            abi::V4::Key { first: Address::ZERO, second: book.usdc, fee, spacing, hooks: Address::ZERO };
        self.operate(book.pool_manager, abi::V4::initializeCall { key, sqrtPrice: root(eth) })?;
        let middle = (eth.log(1.0001) / 10.0) as i32 * 10;
        for ends in [[-EDGE, EDGE], [middle - 20, middle + 20]] {
            let ([lower, upper], liquidity) =
                (ends.map(I24::unchecked_from), I256::unchecked_from(LIQUIDITY / 4));
            self.operate(MAKER_V4, abi::V4::provideCall { quote: book.usdc, fee, lower, upper, liquidity })?;
        }
        self.has_markets = true;
        Ok(())
    }

    fn trade(
        &self,
        tokens: [Address; 2],
        fee: u32,
        ratio: f64,
        (feed, dollars): (Address, f64),
    ) -> abi::r#moveCall {
        abi::r#moveCall {
            pool: pool_address(&self.venue.book, tokens, fee),
            to: root(ratio),
            feed,
            answer: answer(dollars),
        }
    }

    /// Trades every pool of ETH to `price` in USDC, with USDC at `peg` dollars. The main pool's trade also sets `feed`,
    /// unless that is zero.
    pub(crate) fn eth_trades(&self, price: f64, peg: f64, feed: Address) -> Vec<abi::Ask> {
        let (book, eth, none) = (&self.venue.book, price / 1e12, (Address::ZERO, 0.0));
        let pools = [
            self.trade([book.usdc, book.weth], self.venue.fee, 1e12 / price, (feed, price * peg)),
            self.trade([book.weth, USDT[0]], 500, eth * peg, none),
            self.trade([book.usdc, book.weth], 3_000, 1.0 / eth, none),
        ];
        let v4 = abi::V4::r#moveCall { quote: book.usdc, fee: U24::from(500), to: root(eth) };
        pools.into_iter().map(|call| ask(MAKER, call)).chain([ask(MAKER_V4, v4)]).collect()
    }

    /// Trades every pool, and sets every feed, as they would be in these conditions if ETH were otherwise at `price`.
    pub fn move_under(&self, price: Price, conditions: Conditions) -> Result<(), DevnetError> {
        let (book, peg) = (&self.venue.book, conditions.peg);
        let in_usdc = |dollars: f64| {
            (dollars * (1.0 - conditions.fall) / peg).clamp(*Self::PRICES.start(), *Self::PRICES.end())
        };
        let feed = |feed| if conditions.is_frozen { Address::ZERO } else { feed };
        let btc = in_usdc(BTC_PRICE);
        let mut asks = self.eth_trades(in_usdc(price.to_f64()), peg, feed(book.eth_feed));
        asks.extend([
            ask(MAKER, self.trade([book.usdc, CBBTC[0]], 500, 100.0 / btc, (feed(CBBTC[1]), btc * peg))),
            ask(MAKER, self.trade([book.usdc, USDT[0]], 100, peg, (book.usdc_feed, peg))),
            ask(USDT[1], abi::setCall { answer: answer(1.0) }),
        ]);
        if let Some(wei) = conditions.base_fee {
            self.set_base_fee(wei)?;
        }
        self.operate(book.multicall, abi::aggregateCall { asks })
    }

    /// Trades cbBTC to a price in USDC, and sets its feed to the same.
    pub fn move_btc_to(&self, price: Price) -> Result<(), DevnetError> {
        let dollars = price.to_f64();
        self.operate(
            MAKER,
            self.trade([self.venue.book.usdc, CBBTC[0]], 500, 100.0 / dollars, (CBBTC[1], dollars)),
        )
    }

    /// Trades USDC to a price in USDT, and sets the feeds of both to match. It leaves the pools of ETH alone.
    pub fn move_peg_to(&self, dollars: f64) -> Result<(), DevnetError> {
        let book = &self.venue.book;
        self.operate(USDT[1], abi::setCall { answer: answer(1.0) })?;
        self.operate(MAKER, self.trade([book.usdc, USDT[0]], 100, dollars, (book.usdc_feed, dollars)))
    }
}
