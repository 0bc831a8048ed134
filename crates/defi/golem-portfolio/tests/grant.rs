//! A simulated fill under a grant does what a live Golem would.

use golem_core::{Amount, Price, Span, Timestamp};
use golem_portfolio::{
    Costs, GrantLimits, GrantUsage, Instrument, Loan, LoanTerms, Market, Move, MoveKind, OrderKind,
    PoolTerms, Portfolio, Posting, Receipt, Simulator,
};

#[test]
fn a_loans_rescue_that_would_slip_past_the_band_is_halved() {
    let market = Market::parse("ETH/USDC").unwrap();
    let usdc = |dollars: f64| Amount::nearest(dollars, market.quote);
    let price = Price::nearest(2_000.0, 4).unwrap();
    let loan = Loan { collateral: Amount::nearest(28.0, market.base), lent: usdc(0.0), debt: usdc(42_000.0) };
    let mut portfolio = Portfolio::new(usdc(50_000.0), &[Instrument::traded(market)]);
    portfolio.post(&Posting::Interest { loan, price, is_estimated: false });
    let costs = Costs { depth: Some(usdc(5_000.0)), ..Costs::usual(market.quote) };
    let simulator = Simulator { costs, pool: PoolTerms::usual(costs.fee), lending: LoanTerms::default() };

    // All of it would slip by 4%, and an exit's band is 3%.
    let order = OrderKind::Move(Move::new(MoveKind::Deleverage, [loan.collateral, usdc(40_000.0)], price));
    let grant = GrantUsage::new(GrantLimits::usual(usdc(50_000.0)));
    let filled = grant.fill((Timestamp::from_unix(0), Span::DAY), &order, &portfolio, |order| {
        simulator.fill(order, &portfolio, price)
    });
    let Ok(Receipt::Move(moved)) = filled else { panic!("{filled:?}") };
    assert_eq!(moved.tokens[1], usdc(20_000.0));
}
