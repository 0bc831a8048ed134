//! Every vendor's layout, and every way a spreadsheet saves it, gives the same bars. The prices are made up.

use std::io::{Cursor, Write};

use golem_core::Span;
use golem_market_data::{DataError, DateOrder, DecimalMark, ReadOptions, Series, Simulation};
use proptest::prelude::{ProptestConfig, proptest};
use proptest::test_runner::RngSeed;

/// 12, 13 and 14 January 2026.
const DAYS: [(i64, i64, [&str; 4]); 3] = [
    (12, 1_768_176_000, ["2999.5", "3010.25", "2990", "3005.4"]),
    (13, 1_768_262_400, ["3005.4", "3100", "3001.125", "3090.75"]),
    (14, 1_768_348_800, ["3090.75", "3095.5", "2950.1", "2960"]),
];
const PLAIN: &str = "date,open,high,low,close\n";

/// Fills `{d}` (day), `{s}` (Unix seconds), `{o}`, `{h}`, `{l}` and `{c}` for each day.
fn rows_with(layout: &str, number: impl Fn(&str) -> String) -> Vec<String> {
    let row = |(day, seconds, prices): (i64, i64, [&str; 4])| {
        let row = layout.replace("{d}", &day.to_string()).replace("{s}", &seconds.to_string());
        ["{o}", "{h}", "{l}", "{c}"]
            .iter()
            .zip(prices)
            .fold(row, |row, (name, price)| row.replace(name, &number(price)))
            + "\n"
    };
    DAYS.map(row).into()
}

fn file(header: &str, layout: &str) -> String {
    header.to_owned() + &rows_with(layout, str::to_owned).concat()
}

fn plain() -> String {
    file(PLAIN, "2026-01-{d},{o},{h},{l},{c}")
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Series, DataError> {
    Series::parse("prices.csv", bytes.as_ref(), ReadOptions::default())
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>) {
    let shown = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let series = read(bytes).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    let got = series.bars().iter().map(|bar| {
        (bar.time.unix(), [bar.open, bar.high, bar.low, bar.close].map(|price| price.to_string()))
    });
    assert_eq!(
        got.collect::<Vec<_>>(),
        DAYS.map(|(_, seconds, prices)| (seconds, prices.map(String::from))),
        "{shown}"
    );
    assert_eq!((series.interval(), series.gaps().count()), (Span::DAY, 0));
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, line: Option<usize>, words: &str) {
    let error = read(bytes).unwrap_err();
    assert!(
        error.line() == line
            && error.to_string().contains(words)
            && error.to_string().starts_with("prices.csv"),
        "{error}"
    );
}

fn zipped(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn each_vendor_reads_with_no_options() {
    let binance = "{s}000,{o},{h},{l},{c},812.5,{s}999,2440000.0,9100,400.2,1200000.0,0";
    let futures = "open_time,open,high,low,close,volume,close_time,quote_volume,count,taker_buy_volume,taker_buy_quote_volume,ignore\n";
    for (header, layout) in [
        ("", binance),
        ("", &binance.replace("{s}", "{s}000")),
        (futures, binance),
        ("", "{s},{o},{h},{l},{c},812.5,910"),
        (
            "https://www.CryptoDataDownload.com\nUnix,Date,Symbol,Open,High,Low,Close,Volume ETH\n",
            "{s}000,2026-01-{d},ETHUSDT,{o},{h},{l},{c},1",
        ),
        ("Date,Open,High,Low,Close,Adj Close,Volume\n", "2026-01-{d},{o},{h},{l},{c},1.5,9000000000"),
        (
            "Price,Close,High,Low,Open,Volume\nTicker,ETH-USD,ETH-USD,ETH-USD,ETH-USD,ETH-USD\nDate,,,,,\n",
            "2026-01-{d},{c},{h},{l},{o},9",
        ),
        ("time,open,high,low,close,MA,Volume\n", "2026-01-{d}T01:00:00+01:00,{o},{h},{l},{c},NaN,7"),
        (
            "\u{feff}timeOpen;timeClose;timeHigh;timeLow;name;open;high;low;close;volume;timestamp\n",
            "\"2026-01-{d}T00:00:00.000Z\";\"x\";\"x\";\"x\";\"2781\";{o};{h};{l};{c};1;\"2026-01-{d}T23:59:59.999Z\"",
        ),
        (
            "\"Date\",\"Price\",\"Open\",\"High\",\"Low\",\"Vol.\",\"Change %\"\n",
            "\"01/{d}/2026\",\"{c}\",\"{o}\",\"{h}\",\"{l}\",\"157.77K\",\"0.3%\"",
        ),
    ] {
        assert_reads(file(header, layout));
    }
    for element in [
        "[{s}000,{o},{h},{l},{c},1.5]",
        "[{s}000,\"{o}\",\"{h}\",\"{l}\",\"{c}\",\"1\"]",
        r#"{"time":{s},"open":{o},"high":{h},"low":{l},"close":{c}}"#,
    ] {
        assert_reads(format!("[{}]", rows_with(element, str::to_owned).join(",")));
    }
    assert_reads(zipped(&[
        ("a.csv", &file("", binance)),
        ("__MACOSX/._a.csv", "junk"),
        ("a.CHECKSUM", "00"),
    ]));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(plain().as_bytes()).unwrap();
    assert_reads(gzip.finish().unwrap());
}

#[test]
fn a_coingecko_price_is_the_close_of_the_day_before() {
    let rows = "2026-01-02 00:00:00 UTC,3000.5,1,1\n2026-01-03 00:00:00 UTC,3100,1,1\n2026-01-03 14:21:07 UTC,9,1,1\n";
    let series = read(format!("snapped_at,price,market_cap,total_volume\n{rows}")).unwrap();
    let bars: Vec<String> = series
        .bars()
        .iter()
        .map(|bar| format!("{} {} {} {}", bar.time.date(), bar.open, bar.low, bar.close))
        .collect();
    assert_eq!(bars, ["2026-01-01 3000.5 3000.5 3000.5", "2026-01-02 3000.5 3000.5 3100"]);
}

#[test]
fn volume_is_kept_in_base_tokens() {
    for (header, rest, tokens) in [
        ("", "8", Some(8.0)),
        ("", "49.5,8,31", Some(8.0)),
        ("time,open,high,low,close,Volume USDT,Volume ETH\n", "400,8", Some(8.0)),
        ("time,open,high,low,close,volumeto\n", "400", Some(8.0)),
        ("time,open,high,low,close,volume,marketCap\n", "400,1", Some(8.0)),
        (
            "Price,Open,High,Low,Close,Volume\nTicker,ETH-USD,ETH-USD,ETH-USD,ETH-USD,ETH-USD\n",
            "400",
            Some(8.0),
        ),
        ("time,open,high,low,close,Volume MA,Vol.\n", "1,1.5K", Some(1_500.0)),
        ("time,open,high,low,close,volume\n", "0", None),
        ("time,open,high,low,close,volume\n", "-8", None),
    ] {
        let series = read(file(header, &format!("{{s}},49,51,48,50,{rest}"))).unwrap();
        assert_eq!(series.bars()[1].volume.get(), tokens, "{header}{rest}");
    }
}

#[test]
fn a_bar_with_no_volume_is_stored_as_it_was_released() {
    let bar = read(plain()).unwrap().bars()[0];
    let stored =
        r#"{"time":"2026-01-12T00:00:00Z","open":"2999.5","high":"3010.25","low":"2990","close":"3005.4"}"#;
    assert_eq!(serde_json::to_string(&bar).unwrap(), stored);
    for bar in [bar, bar.with_volume(golem_market_data::Volume::new(0.0))] {
        assert_eq!(
            serde_json::from_str::<golem_market_data::Bar>(&serde_json::to_string(&bar).unwrap()).unwrap(),
            bar
        );
    }
}

#[test]
fn a_pools_bar_has_the_liquidity_of_its_open() {
    let minutes = "timestamp,closeTick,openTick,lowestTick,highestTick,inAmount0,inAmount1,currentLiquidity\n\
                   2023-08-12 23:58,201101,201101,201101,201101,0,0,2e18\n\
                   2023-08-12 23:59,201101,201101,201101,201101,0,5e18,3e18\n\
                   2023-08-13 00:00,201101,201101,201101,201101,0,0,4e18";
    let snapshots = "timestamp,sqrt_price_x96,liquidity\n\
                     1768176011,4e24,2e18\n1768179627,4e24,3e18\n1768183244,4e24,4e18";
    for text in [minutes, snapshots] {
        let series = read(text).unwrap();
        assert_eq!([0, 1, 2].map(|bar| series.activity(bar).unwrap().liquidity), [2e6, 2e6, 3e6].map(Some));
    }
    assert_eq!(read(minutes).unwrap().bars()[1].volume.get(), Some(5.0));
}

#[test]
fn dates_read_in_any_spelling() {
    for date in [
        "2026/01/{d}",
        "202601{d}",
        "26-01-{d}",
        "{d}.01.2026",
        "{d}/1/26 0:00",
        "1/{d}/2026 12:00:00 AM",
        "{d}-Jan-26",
        "\"Jan {d}, 2026\"",
        "\"Mon, {d} January 2026 00:00:00 GMT\"",
        "2026-01-{d} 05:30:00+0530",
        "2026-01-{d} 12-AM",
        "2026年1月{d}日",
        "{s}.0",
        "{s}000000000",
    ] {
        assert_reads(file(PLAIN, &format!("{date},{{o}},{{h}},{{l}},{{c}}")));
    }
    assert_reads(
        plain()
            .replace("2026-01-12", "46034")
            .replace("2026-01-13", "46035.0")
            .replace("2026-01-14", "46035.99999"),
    );
    assert_reads(file("Date,Time,Open,High,Low,Close\n", "2026-01-{d},00:00,{o},{h},{l},{c}"));
    assert_reads(file("", "2026.01.{d},00:00,{o},{h},{l},{c},7"));
    assert_reads(file("Time (UTC+8),Open,High,Low,Close\n", "2026-01-{d} 08:00,{o},{h},{l},{c}"));
    assert_reads(file("Unix,Date,Open,High,Low,Close\n", "1.76818E+12,1/{d}/2026,{o},{h},{l},{c}"));
}

#[test]
fn what_a_spreadsheet_does_to_a_file_changes_nothing() {
    let comma = |price: &str| price.replace('.', ",");
    let grouped = |price: &str, mark: &str| format!("{}{mark}{}", &price[..1], &price[1..]);
    type Spelling<'a> = &'a dyn Fn(&str) -> String;
    let numbers: [(&str, Spelling); 6] = [
        (";", &comma),
        ("\t", &|price| grouped(&comma(price), ".")),
        (";", &|price| grouped(&comma(price), "\u{202f}") + " €"),
        (",", &|price| format!("\"{}\"", comma(price))),
        (", ", &|price| format!("\"${}\"", grouped(price, ","))),
        ("|", &|price| grouped(price, "'")),
    ];
    for (separator, number) in numbers {
        let rows = rows_with(&"{s},{o},{h},{l},{c}".replace(',', separator), number).concat();
        assert_reads(&rows);
        assert_reads(PLAIN.replace(',', separator) + &rows);
    }
    let rows = rows_with("2026-01-{d},{o},{h},{l},{c}", str::to_owned);
    for text in [
        format!(
            "sep=,\nETH prices, daily,,,\n,,,,\n\n{PLAIN},USD,USD,USD,USD\n{}\n,,,,\n{}# note\n{}Total,1,2,3,4\n\n",
            rows[0], rows[1], rows[2]
        ),
        format!("{PLAIN}{}{}{}", rows[2], rows[1], rows[0]),
        format!("{PLAIN}{}{}{PLAIN}{}{}", rows[1], rows[2], rows[0], rows[1]),
        plain().replace('\n', ",,\r\n"),
        plain().replace('\n', "\r"),
        plain().replace(PLAIN, " DATE ,Open Price,High (USD),Low,Close*\n").trim_end().into(),
    ] {
        assert_reads(&text);
        assert_reads(
            [0xff, 0xfe]
                .into_iter()
                .chain(text.encode_utf16().flat_map(u16::to_le_bytes))
                .collect::<Vec<_>>(),
        );
    }
}

#[test]
fn an_ambiguous_file_names_the_flag_that_settles_it() {
    let dates = "date,close\n01/02/2026,5\n01/03/2026,6\n";
    assert_refused(dates, Some(2), "--date-order dmy or --date-order mdy");
    let mut options = ReadOptions::default();
    for (order, first) in [(DateOrder::DayFirst, "2026-02-01"), (DateOrder::MonthFirst, "2026-01-02")] {
        options.date_order = Some(order);
        assert_eq!(
            Series::parse("", dates.as_bytes(), options.clone()).unwrap().bars()[0].time.date(),
            first
        );
    }
    let numbers = "date;close\n2026-01-01;1,234\n2026-01-02;1,250\n";
    assert_refused(numbers, Some(2), "--decimal point or --decimal comma");
    for (mark, first) in [(DecimalMark::Point, "1234"), (DecimalMark::Comma, "1.234")] {
        options.decimal = Some(mark);
        assert_eq!(
            Series::parse("", numbers.as_bytes(), options.clone()).unwrap().bars()[0].close.to_string(),
            first
        );
    }
}

#[test]
fn fault_1_a_change_of_time_unit_is_followed_and_an_absurd_date_refused() {
    let text = file("", "{s}000,{o},{h},{l},{c}");
    assert_reads(text.replace("1768348800000", "1768348800000000"));
    for absurd in ["17683488000000", "0", "176834880", "-5", "99999999999999999999", "1970-01-21"] {
        assert_refused(text.replace("1768348800000", absurd), Some(3), "between 1990 and 2100");
    }
    assert_refused(text.replace("1768348800000", "1.76835E+12"), Some(3), "rounded by a spreadsheet");
}

#[test]
fn a_bad_row_is_refused_with_its_line_and_cause() {
    for (from, to, words) in [
        ("3090.75\n", "abc\n", "the close `abc` is not a number"),
        ("3090.75\n", "\n", "the close is missing"),
        ("3090.75\n", "0\n", "not above zero"),
        ("3090.75\n", "-3090.75\n", "not above zero"),
        ("3090.75\n", "1e300\n", "too large"),
        (",3090.75\n", "\n", "4 cells where 5"),
        ("3090.75\n", "3090,75\n", "6 cells where 5"),
        ("3090.75\n", "\"3090.75\n", "quote"),
        ("3100", "2000", "do not enclose"),
        ("2026-01-13", "2026-02-30", "is not a date"),
        ("2026-01-13", "soon", "is not a date"),
        ("2026-01-13", "2026-01-12", "also on line 2"),
        ("2026-01-13", "server error\n2026-01-13", "not a row of prices"),
    ] {
        for ending in ["\n", "\r\n"] {
            assert_refused(plain().replacen(from, to, 1).replace('\n', ending), Some(3), words);
        }
    }
    assert_refused(file("", "{s},{o},{h},{l},{c},12").trim_end_matches("0,12\n"), Some(3), "cut short");
    assert_refused(
        "[[1768176000000,1,1,1,1],\n[1768262400000,1,1,1,null]]",
        Some(2),
        "in row 2, the close is missing",
    );
}

#[test]
fn a_file_of_something_else_is_named_for_what_it_is() {
    assert_refused("", None, "is empty");
    assert_refused(PLAIN, None, "at least 2");
    assert_refused("date,open,high,low\n", Some(1), "no `close` column");
    assert_refused("Price,Close,Close,High,High\n", Some(1), "several columns of closes");
    assert_refused("name,age\nann,3\n", Some(1), "found no candles");
    assert_refused("x".repeat(100_000), Some(1), "limit of 64 KiB");
    assert_refused("<!DOCTYPE html><p>429", None, "web page");
    assert_refused("{\"code\":-1121}", Some(1), "not a JSON array");
    assert_refused("[".repeat(200_000), Some(1), "not a JSON array");
    assert_refused(b"\x89PNG\r\n\x1a\n\0\0\0", None, "not a text file");
    assert_refused(zipped(&[("[Content_Types].xml", "")]), None, "a workbook, which `bardo` reads");
    assert_refused(zipped(&[("a.csv", ""), ("b.csv", "")]), None, "more than one");
    assert_refused(&zipped(&[("a.csv", &plain())])[..60], None, "cannot be opened");
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(Series::MAX_BYTES + 1).unwrap();
    assert!(
        Series::read(file.path(), ReadOptions::default())
            .unwrap_err()
            .to_string()
            .contains("the limit is 512 MiB")
    );
}

#[test]
fn idle_periods_and_empty_rows_are_gaps() {
    let row = |minute: i64| format!("{},5,5,5,5,1,1\n", 1_768_176_000 + 60 * minute);
    let series =
        read([0, 2, 4, 5, 7, 17].map(row).concat() + "1768177080,null,null,null,null,0,0\n" + &row(19))
            .unwrap();
    assert_eq!((series.interval().seconds(), series.bars().len()), (60, 7));
    assert_eq!(series.gaps().map(|gap| gap.bars).collect::<Vec<_>>(), [1, 1, 1, 9, 1]);
    assert_eq!(series.notes(), ["1 row left out, having no prices"]);
}

#[test]
fn a_simulated_market_stays_labelled_through_a_file() {
    let (recipe, mut bytes) = (Simulation::new(4, 50), Vec::new());
    recipe.write(&mut bytes).unwrap();
    let series = read(bytes).unwrap();
    assert!(series.is_simulated() && !read(plain()).unwrap().is_simulated());
    assert_eq!(series.bars(), &Simulation::new(4, 80).run("").bars()[..50]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_gives_sound_bars_or_an_error(at in 0usize..120, length in 0usize..8, patch in "[0-9.,;:eE\"\n\r +/#é年-]{0,12}") {
        let mut bytes = plain().into_bytes();
        bytes.splice(at..at + length, patch.bytes());
        match read(bytes) {
            Ok(series) => assert!(series.bars().windows(2).all(|pair| pair[0].time < pair[1].time && pair[1].low.to_f64() <= pair[1].high.to_f64())),
            Err(error) => assert!(error.to_string().starts_with("prices.csv")),
        }
    }
}

#[test]
fn a_file_that_reads_row_by_row_and_is_wrong_as_a_whole_is_refused() {
    let rows = |row: fn(i64) -> String| (0..60).map(row).collect::<String>();
    assert_refused(
        rows(|at| format!("{},99.5,100.5,100,100.2\n", 1_768_176_000 + 60 * at)),
        None,
        "must be time, open, high, low, close",
    );
    assert_refused(rows(|at| format!("{},5,5,5,5\n", 2_024_030_100 + at)), None, "YYYYMMDDHH");
    assert_refused(
        rows(|at| format!("{},5,5,5,5\n", 1_768_176_000 + 3_600 * (at + 23 * at.min(50)))),
        None,
        "bars of one length",
    );
}

#[test]
fn a_pools_file_reads_the_same_as_a_spreadsheet_saves_it() {
    let header = "timestamp;closeTick;openTick;lowestTick;highestTick;inAmount0;inAmount1;currentLiquidity";
    let read = |rows: &str| {
        let series =
            Series::parse("pool", format!("{header}\n{rows}").as_bytes(), ReadOptions::default()).unwrap();
        (series.bars().to_vec(), series.activity(1))
    };
    let clean = read(
        "2023-08-12 23:59;201101;201101;201100;201102;0;1500000;2400000\n2023-08-13 00:00;201110;201101;201100;201120;7000;0;2400000",
    );
    let saved = "UTC;tick;tick;tick;tick;units;wei;\n12/08/2023 23:59;201.101;201.101;201.100;201.102;0;1.500.000;2,4E+6\n\
                 13/08/2023 00:00;201.110;201.101;201.100;201.120;7.000;0;2.400.000\nTotal;;;;;7.000;1.500.000;";
    assert_eq!(read(saved), clean);
}

#[test]
fn an_ether_pool_is_not_read_as_one_of_bitcoin() {
    let text = "timestamp,closeTick,openTick,lowestTick,highestTick,inAmount0,inAmount1,currentLiquidity\n\
                2023-08-12 23:59,201101,201101,201100,201102,0,1500000,2400000\n\
                2023-08-13 00:00,201110,201101,201100,201120,7000,0,2400000";
    let read = |market: &str| {
        let options =
            ReadOptions { market: golem_portfolio::Market::parse(market), ..ReadOptions::default() };
        Series::parse("pool", text.as_bytes(), options)
    };
    assert!(read("WETH/USDC").is_ok());
    assert!(read("BTC/USDC").unwrap_err().to_string().contains("not a pool of BTC/USDC"));
}
