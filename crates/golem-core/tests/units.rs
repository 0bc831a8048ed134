//! Money, time and text behave as their documentation says.

use golem_core::{Amount, MoneyError, Price, Rng, Span, Timestamp, Token, Untrusted, format, text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruint::aliases::U256;

fn eth() -> Token {
    Token::new("ETH", 18).unwrap()
}

fn usdc() -> Token {
    Token::new("USDC", 6).unwrap()
}

#[test]
fn amounts_read_exactly_or_not_at_all() {
    assert_eq!(Amount::parse("100", usdc()).unwrap().units(), 100_000_000);
    assert_eq!(Amount::parse("1.5e-3", usdc()).unwrap().units(), 1_500);
    assert_eq!(Amount::parse("0.0000001", usdc()), Err(MoneyError::TooPrecise(6)));
    assert_eq!(Amount::parse("1e40", usdc()), Err(MoneyError::TooLarge));
    for bad in ["", ".", "-1", "1,000", "nan", "1e", "1.2.3"] {
        assert_eq!(Amount::parse(bad, usdc()), Err(MoneyError::NotANumber), "{bad}");
    }
    assert_eq!(Amount::from_units(-1_500_000, usdc()).to_string(), "-1.5");
}

#[test]
#[should_panic(expected = "mixed")]
fn tokens_do_not_mix() {
    let _ = Amount::zero(eth()) + Amount::zero(usdc());
}

#[test]
fn prices_keep_their_digits() {
    for (text, shown) in [
        ("1935.32000000", "1935.32"),
        ("3005.39990234375", "3005.39990234375"),
        ("1.234E-8", "0.00000001234"),
        ("2e3", "2000"),
        ("3005.4123456789012", "3005.4123456789012"),
    ] {
        assert_eq!(text.parse::<Price>().unwrap().to_string(), shown);
    }
    for (text, error) in [
        ("0", MoneyError::NotPositive),
        ("-5", MoneyError::NotPositive),
        ("1e-400", MoneyError::NotPositive),
        ("1e17", MoneyError::TooLarge),
        ("inf", MoneyError::NotANumber),
    ] {
        assert_eq!(text.parse::<Price>(), Err(error), "{text}");
    }
}

#[test]
fn conversions_match_long_division() {
    let price: Price = "3723.04".parse().unwrap();
    let bought = price.quantity(Amount::parse("9995", usdc()).unwrap(), eth()).unwrap();
    // Python: 9995 * 10**20 // 372304
    assert_eq!(bought.units(), 2_684_634_062_486_570_114);
    assert_eq!(price.value(bought, usdc()).unwrap().to_string(), "9994.999999");
    assert_eq!(price.times(1.0002).unwrap().to_string(), "3723.784608");
    assert_eq!(price.times(0.9998).unwrap().to_string(), "3722.295392");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_round_trip_never_makes_money(units in 0i128..10i128.pow(18), digits in 1u64..10u64.pow(15), exponent in -24i32..2) {
        let price: Price = format!("{digits}e{exponent}").parse().unwrap();
        let paid = Amount::from_units(units, usdc());
        if let Ok(bought) = price.quantity(paid, eth()) {
            prop_assert!(price.value(bought, usdc()).unwrap() <= paid);
        }
    }

    #[test]
    fn a_value_is_exact_on_both_sides_of_128_bits(bits in 0u32..100, digits in 1u64..10u64.pow(17), scale in 0u32..24) {
        let (units, price) = (1i128 << bits, format!("{digits}e-{scale}").parse::<Price>().unwrap());
        let exact = U256::from(units) * U256::from(digits) / U256::from(10).pow(U256::from(12 + scale));
        let value = price.value(Amount::from_units(units, eth()), usdc()).map(|value| U256::from(value.units()));
        prop_assert_eq!(value.ok(), Some(exact).filter(|exact| *exact <= U256::from(Amount::MAX_UNITS)));
    }

    #[test]
    fn amounts_survive_printing(units in 0..Amount::MAX_UNITS) {
        let amount = Amount::from_units(units, eth());
        prop_assert_eq!(Amount::parse(&amount.to_string(), eth()), Ok(amount));
    }
}

#[test]
fn times_read_and_print() {
    for text in ["2024-03-01T14:00:00Z", "2024-03-01 14:00", "2024-03-01T16:00:00+02:00"] {
        assert_eq!(text.parse::<Timestamp>().unwrap().unix(), 1_709_301_600, "{text}");
    }
    assert_eq!("2024-03-01".parse::<Timestamp>().unwrap().to_string(), "2024-03-01T00:00:00Z");
    for (text, shown) in [("1d", "24h"), ("1w", "7d"), ("1.5h", "90m"), ("3 days", "3d")] {
        assert_eq!(text.parse::<Span>().unwrap().to_string(), shown);
    }
    for bad in ["24", "0h", "-1h", "1M", "h", "99999999999d", "1y"] {
        assert!(bad.parse::<Span>().is_err(), "{bad}");
    }
}

#[test]
fn untrusted_text_stays_text() {
    assert_eq!(Untrusted::new("a\x1b[2J\nb").to_string(), "a\u{fffd}[2J b");
    assert_eq!(Untrusted::new("\t=1+1").cell(), "' =1+1");
    assert_eq!(Untrusted::new("<b>[x](y)").markdown(), r"&lt;b&gt;\[x\](y)");
}

#[test]
fn files_decode_however_they_were_saved() {
    let utf16: Vec<u8> = "é,b\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(text::decode(&[b"\xff\xfe", &utf16[..]].concat()), "é,b\r\n");
    assert_eq!(text::decode(b"\xef\xbb\xbfa\rb"), "a\nb");
    assert_eq!(text::decode(b"caf\xe9"), "café");
    assert_eq!(text::decode(b"\xc4\xe0\xf2\xe0;\xce\xf2\xea\xf0\xfb\xf2\xe8\xe5"), "Дата;Открытие");
}

#[test]
fn typos_get_suggestions_and_strangers_do_not() {
    let known = ["fee_bps", "slippage_bps", "gas"];
    assert_eq!(text::suggest("fee", known), Some("fee_bps"));
    assert_eq!(text::suggest("slipage_bps", known), Some("slippage_bps"));
    assert_eq!(text::suggest("colour", known), None);
}

#[test]
fn numbers_read_well() {
    assert_eq!(format::number(-1_234_567.891), "-1,234,567.89");
    assert_eq!(format::number(0.000_012_345_6), "0.00001235");
    assert_eq!(format::number(0.5), "0.50");
    assert_eq!(format::change(-0.000_01), "+0.0%");
    assert_eq!(format::duration(Span::days(45)), "45 days");
}

#[test]
fn a_seed_fixes_its_streams() {
    let draws = |seed, stream| {
        let mut rng = Rng::new(seed, stream);
        (0..4_000).map(|_| rng.normal()).collect::<Vec<_>>()
    };
    assert_eq!(draws(1, 2), draws(1, 2));
    assert_ne!(draws(1, 2), draws(2, 1));
    let variance = draws(1, 2).iter().map(|x| x * x).sum::<f64>() / 4_000.0;
    assert!((variance - 1.0).abs() < 0.08, "{variance}");
}
