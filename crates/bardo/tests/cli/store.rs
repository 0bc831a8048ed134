//! A Golem's records, when its store is damaged or its folder cannot be written to.

use bardo_testing::provided;

use crate::Desk;

const RUN: &str =
    "run --replay prices.csv --dir g --set params.fast=2h --set params.slow=9h --set params.margin=0";
const PAGE: usize = 4_096;

impl Desk {
    /// Where each page of a table or an index begins in the store's file.
    fn pages_of(&self, store: &str, name: &str) -> Vec<usize> {
        let store = rusqlite::Connection::open(self.path(store)).unwrap();
        let mut query = store.prepare("SELECT pageno FROM dbstat WHERE name = ?").unwrap();
        let pages = query.query_map([name], |row| row.get::<_, u32>(0)).unwrap();
        pages.map(|page| (page.unwrap() as usize - 1) * PAGE).collect()
    }

    fn write_flipped(&self, store: &str, sound: &[u8], at: usize, bit: u8) {
        let mut damaged = sound.to_vec();
        damaged[at] ^= 1 << bit;
        std::fs::write(self.path(store), damaged).unwrap();
    }
}

#[test]
fn a_damaged_journal_is_never_backed_up_and_a_damaged_checkpoint_costs_nothing() {
    let desk = Desk::furnished();
    desk.ok(&format!("{RUN} --ticks 300"));
    let sound = std::fs::read(desk.path("g/golem.db")).unwrap();
    let (journal, checkpoints) =
        (desk.pages_of("g/golem.db", "journal"), desk.pages_of("g/golem.db", "checkpoints"));
    let index = desk.pages_of("g/golem.db", "sqlite_autoindex_checkpoints_1")[0];
    let (then, expected) = (desk.json("status g"), desk.json(&format!("{RUN} --ticks 50")));

    // A page's kind, its count of cells, the link to the next page of a long row, and a row's own bytes.
    let (root, last) = (checkpoints[0], checkpoints[checkpoints.len() / 2]);
    for at in [root, root + 4, last + 3, last + 2_000, index, index + PAGE - 3] {
        desk.write_flipped("g/golem.db", &sound, at, 2);
        desk.ok("backup g --out g.tar.gz --force");
        desk.ok(&format!("restore g.tar.gz --dir {at}"));
        assert_eq!(desk.json(&format!("status {at}"))["summary"], then["summary"], "{at}");
        assert_eq!(desk.json(&format!("{RUN} --ticks 50")), expected, "{at}");
        desk.ok("replay g");
    }

    let good = std::fs::read(desk.path("g.tar.gz")).unwrap();
    let page = journal[journal.len() / 2];
    for at in [page, page + PAGE - 20] {
        desk.write_flipped("g/golem.db", &sound, at, 2);
        desk.fails("backup g --out g.tar.gz --force", 1, "g/golem.db is damaged");
    }
    assert!(std::fs::read(desk.path("g.tar.gz")).unwrap() == good);
}

#[test]
fn a_golem_of_version_1_outlives_a_damaged_snapshot() {
    let desk = Desk::new();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1.tar.gz");
    assert!(desk.command("tar", "-xzf").arg(archive).status().unwrap().success());
    assert!(desk.command("tar", "-xzf paper.tar.gz --strip-components 1").status().unwrap().success());
    let (sound, pages) =
        (std::fs::read(desk.path("golem.db")).unwrap(), desk.pages_of("golem.db", "snapshots"));
    let then = desk.json("status .");
    for at in [pages[0], pages[1] + 3, pages[1] + 2_000] {
        desk.write_flipped("golem.db", &sound, at, 2);
        desk.ok("backup . --out out.tar.gz --force");
        desk.ok("pause .");
        let now = desk.json("status .");
        assert_eq!((&now["cash"], &now["held"]), (&then["cash"], &then["held"]), "{at}");
        desk.ok("replay .");
    }
}

#[test]
fn everything_can_be_read_from_a_read_only_folder() {
    let Some(bwrap) = provided("BARDO_TEST_BWRAP") else { return };
    let desk = Desk::furnished();
    desk.ok(&format!("{RUN} --ticks 300"));
    let read_all = |ticks: u64| {
        let folder = desk.path("g");
        let read = |command: &str| {
            let mut sandbox = desk.command(&bwrap, "--dev-bind / / --ro-bind");
            sandbox.args([&folder, &folder]).arg(env!("CARGO_BIN_EXE_bardo")).args(command.split(' '));
            let output = sandbox.output().unwrap();
            assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        for command in ["status g", "replay g", "report g"] {
            assert!(read(&format!("{command} --json")).contains(&format!("\"bars\": {ticks},")), "{command}");
        }
        for command in [
            "why g",
            "export g --force",
            "audit verify g",
            "grimoire export g --out memories --force",
            "backup g --out b --force",
        ] {
            read(command);
        }
        assert!(!desk.path("g/report.html").exists());
        desk.ok(&format!("restore b --dir restored-{}", std::fs::read_dir(desk.0.path()).unwrap().count()));
    };
    read_all(300);

    // After a crash the latest ticks are only in SQLite's log, and a copy of the folder may lack that log's index.
    let crashing = desk.start(&format!("{RUN} --pace 1h"));
    desk.await_tick_after(300);
    drop(crashing);
    assert!(desk.path("g/golem.db-wal").exists());
    read_all(301);
    std::fs::remove_file(desk.path("g/golem.db-shm")).unwrap();
    read_all(301);
}

#[test]
fn no_output_takes_the_place_of_a_store_or_its_files() {
    let desk = Desk::furnished();
    desk.ok(&format!("{RUN} --ticks 10"));
    std::os::unix::fs::symlink("g/golem.db", desk.path("link")).unwrap();
    for command in [
        "export g --force --out g/golem.db-wal",
        "export g --force --out g/golem.lock",
        "grimoire export g --force --out link",
        "data simulate --force --out g/golem.db-journal",
        "data fetch ETH/USDT --url http://127.0.0.1:9 --out g/golem.db-wal",
        "init g/golem.db --force",
        "run --dir g --replay prices.csv --set metrics.file=g/golem.db",
    ] {
        desk.fails(command, 2, "a Golem's journal");
    }
    assert_eq!(desk.ticks(), 10);
}
