//! An order moves only by the table of transitions, and the book puts exits first.

use golem_core::{Amount, Share, Timestamp, Untrusted};
use golem_portfolio::{
    Costs, Execution, HoldReason, Market, OrderBook, OrderError, OrderEvent, OrderId, OrderKind, OrderState,
    PlacedOrder, PriceTrigger, Receipt, Side, Swap, TxHash,
};

fn approved(side: Side) -> OrderEvent {
    let market = Market::parse("ETH/USDC").unwrap();
    let [base, quote] = [market.base, market.quote].map(|token| Amount::parse("1", token).unwrap());
    let (pay, expected) = if side == Side::Buy { (quote, base) } else { (base, quote) };
    OrderEvent::Approved(Box::new(PlacedOrder {
        kind: OrderKind::Swap(Swap { side, pay, expected, capped_by: None }),
        is_exit: side == Side::Sell,
        needs_sales: false,
        sender: Untrusted::new("rule"),
        rule: Some(0),
        follows: None,
        trigger_price: None,
    }))
}

fn filled() -> OrderEvent {
    let market = Market::parse("ETH/USDC").unwrap();
    let free = Costs::flat(Share::default(), Share::default(), Amount::zero(market.quote));
    let fill = free
        .fill(market, Side::Buy, Amount::parse("1", market.quote).unwrap(), "1".parse().unwrap())
        .unwrap();
    OrderEvent::Filled(Box::new(Execution {
        time: Timestamp::default(),
        receipt: Receipt::Fill(fill),
        gas: None,
    }))
}

const SENT: OrderEvent = OrderEvent::Sent(TxHash([1; 32]));

#[test]
fn each_state_takes_only_its_own_events() {
    let trigger = PriceTrigger::AtOrBelow("1".parse().unwrap());
    let events = [
        OrderEvent::Rested(trigger),
        OrderEvent::Held(HoldReason::NoGas),
        OrderEvent::Requeued,
        SENT,
        filled(),
        OrderEvent::Failed(OrderError::NotSent),
        approved(Side::Buy),
    ];
    for (state, expected) in [
        (OrderState::Approved, "resting held - sent filled failed -"),
        (OrderState::Resting(trigger), "resting - approved - filled failed -"),
        (OrderState::Held(HoldReason::StaleOracle), "- held approved sent filled failed -"),
        (OrderState::Sent(TxHash([0; 32])), "- held approved sent filled failed -"),
        (OrderState::Filled, "- - - - - - -"),
        (OrderState::Failed(OrderError::Died), "- - - - filled - -"),
        (OrderState::Reorged, "- - - - filled - -"),
    ] {
        let after = events.iter().map(|event| state.after(event).map_or("-", |next| next.name()));
        assert_eq!(Vec::from_iter(after).join(" "), expected, "from {}", state.name());
    }
}

#[test]
fn exits_go_first_and_one_that_reverts_goes_behind_the_others() {
    let mut book = OrderBook::default();
    let mut apply = |id, event: OrderEvent| {
        book.apply(OrderId(id), &event, Timestamp::default())
            .map(|()| Vec::from_iter(book.open().iter().map(|open| open.id.0)))
    };
    apply(1, approved(Side::Buy)).unwrap();
    apply(2, approved(Side::Sell)).unwrap();
    assert_eq!(apply(3, approved(Side::Sell)).unwrap(), [2, 3, 1]);
    apply(2, SENT).unwrap();
    assert_eq!(apply(2, OrderEvent::Requeued).unwrap(), [3, 2, 1]);
    assert_eq!(apply(3, filled()).unwrap(), [2, 1]);
    assert_eq!(apply(3, filled()).unwrap_err().to_string(), "an order that is filled cannot be filled");
}

#[test]
fn a_purchase_also_waits_for_what_is_left_of_a_sale_that_filled_in_part() {
    let changed = |side, change: fn(&mut PlacedOrder)| {
        let OrderEvent::Approved(mut order) = approved(side) else { unreachable!() };
        change(&mut order);
        OrderEvent::Approved(order)
    };
    let mut book = OrderBook::default();
    for (id, event) in [
        (1, approved(Side::Sell)),
        (2, changed(Side::Buy, |order| order.needs_sales = true)),
        (3, changed(Side::Sell, |order| order.follows = Some(OrderId(1)))),
        (4, approved(Side::Sell)),
    ] {
        book.apply(OrderId(id), &event, Timestamp::default()).unwrap();
    }
    let purchase = book.get(OrderId(2)).unwrap();
    assert_eq!([1, 3, 4].map(|id| purchase.depends_on(book.get(OrderId(id)).unwrap())), [true, true, false]);
}
