//! Parquet, Feather and workbooks, as pandas writes them. `tests/tables/write.py` made the files.

use crate::Desk;
use crate::price_files::outline;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/tables/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_container_gives_the_same_bars() {
    let desk = Desk::new();
    let of_one = ["snappy", "gzip", "brotli", "lz4", "zstd"].map(|codec| format!("{codec}.parquet"));
    let of_several = ["wide.parquet", "wide.xlsx", "long.feather", "sheets.xlsx", "sheets.ods"];
    for name in of_one.iter().map(String::as_str).chain(["lz4.feather"]).chain(of_several) {
        std::fs::write(desk.path("prices"), fixture(name)).unwrap();
        assert_eq!(
            outline(&desk.json("data check prices")),
            "3 2026-03-02T00:00:00Z 3600 0 51.1 53.3",
            "{name}"
        );
        if of_several.contains(&name) {
            assert_eq!(desk.json("data check prices --symbol BTC")["first_close"], "1022", "{name}");
        }
    }
}

#[test]
fn a_damaged_or_oversized_container_is_bad_input() {
    let desk = Desk::new();
    for name in ["snappy.parquet", "long.feather", "sheets.xlsx"] {
        let whole = fixture(name);
        std::fs::write(desk.path("prices"), &whole[..whole.len() / 2]).unwrap();
        desk.fails("data check prices", 2, "cannot be");
        for at in (8..whole.len()).step_by(whole.len() / 12) {
            let mut damaged = whole.clone();
            damaged[at..].iter_mut().take(6).for_each(|byte| *byte = !*byte);
            std::fs::write(desk.path("prices"), damaged).unwrap();
            let output = desk.run("data check prices");
            assert!([0, 2].contains(&output.code) && !output.stderr.contains("panicked"), "{name} at {at}");
        }
    }
    std::fs::write(desk.path("prices"), fixture("too-long.parquet")).unwrap();
    desk.fails("data check prices", 2, "10 million rows");
}
