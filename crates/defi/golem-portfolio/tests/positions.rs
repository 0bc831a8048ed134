//! Positions keep the average cost method's sums, long and short, and a reorg can be undone.

use golem_core::{Amount, Price, Share, Timestamp};
use golem_portfolio::{Costs, Execution, Instrument, Market, Portfolio, Position, Receipt, Side};
use golem_safety::Risk;
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::test_runner::RngSeed;

fn market() -> Market {
    Market::parse("ETH/USDC").unwrap()
}

fn eth(tokens: i128) -> Amount {
    Amount::from_units(tokens * 10i128.pow(18), market().base)
}

fn usdc(dollars: i128) -> Amount {
    Amount::from_units(dollars * 1_000_000, market().quote)
}

#[test]
fn a_sale_larger_than_the_position_realises_it_and_opens_a_short() {
    let (bought, sold) = (Timestamp::from_unix(1), Timestamp::from_unix(2));
    let mut position = Position::flat(market());
    position.trade(eth(2), usdc(200), Some(bought));
    assert_eq!(
        [eth(1), eth(-2), eth(-3)].map(|change| position.risk_of(change)),
        [Risk::Adds, Risk::Reduces, Risk::Opens]
    );

    position.trade(eth(-5), usdc(-750), Some(sold));
    assert_eq!((position.quantity, position.entry_price()), (eth(-3), Some(150.0)));
    assert_eq!((position.realised, position.opened), (usdc(100), Some(sold)));
    assert_eq!([eth(1), eth(-1)].map(|change| position.risk_of(change)), [Risk::Reduces, Risk::Adds]);

    position.trade(eth(3), usdc(360), Some(sold));
    assert_eq!((position.realised, position.entry_price(), position.opened), (usdc(190), None, None));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn realised_profit_less_cost_is_the_cash_that_trades_brought(trades in vec((-50i128..50, 1i128..5_000), 1..40)) {
        let (mut position, mut cash) = (Position::flat(market()), usdc(0));
        for (tokens, price) in trades {
            position.trade(eth(tokens), usdc(tokens * price), None);
            cash -= usdc(tokens * price);
            assert_eq!(position.realised - position.cost, cash);
            assert_eq!(position.cost.units().signum(), position.quantity.units().signum());
        }
    }

    #[test]
    fn fills_add_up_to_the_wallet_and_reverse_to_nothing(trades in vec((any::<bool>(), 1i128..100, 500u32..5_000), 1..30)) {
        let costs = Costs { slippage: Share::nearest(0.001), fee: Share::nearest(0.003), ..Costs::usual(market().quote) };
        let start = Portfolio::new(usdc(10_000), &[Instrument::traded(market())]);
        let (mut portfolio, mut booked) = (start.clone(), Vec::new());
        for (buys, percent, price) in trades {
            let (side, available) = if buys { (Side::Buy, portfolio.cash()) } else { (Side::Sell, portfolio.balance(market().base)) };
            let price = Price::nearest(f64::from(price), 2).unwrap();
            let Ok(fill) = costs.fill(market(), side, available.scale(percent as _, 101), price) else { continue };
            let execution = Execution { time: Timestamp::default(), receipt: Receipt::Fill(fill), gas: None };
            booked.push((execution, portfolio.undo_point(market().base)));
            portfolio.execute(&execution);

            let position = portfolio.holding(market().base).position;
            assert_eq!(position.quantity, portfolio.balance(market().base));
            assert_eq!(portfolio.cash() + position.cost - position.realised + portfolio.costs().gas, usdc(10_000));
        }
        booked.iter().rev().for_each(|(execution, before)| portfolio.reverse(execution, before));
        assert_eq!(portfolio, start);
    }
}
