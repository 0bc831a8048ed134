//! The workspace keeps to docs/architecture.md.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// A crate may depend on its own layer and on lower ones. `defi` may name `mind`, and not the reverse.
const LAYERS: [&str; 10] =
    ["golem-core", "mind", "defi", "adapters", "hosts", "surfaces", "services", "golem", "bardo", "fuzz"];
const PURE: usize = 2;

/// Each crate's folder, and those of the crates of this workspace that it depends on.
fn crates() -> Vec<(PathBuf, Vec<PathBuf>)> {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let describe = |package: &Value| {
        let needs = package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|need| need["path"].as_str().map(PathBuf::from));
        (Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap().to_owned(), needs.collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(describe).collect()
}

fn layer(folder: &Path) -> usize {
    let under_crates = folder
        .ancestors()
        .find(|path| path.parent().is_some_and(|parent| parent.ends_with("crates")))
        .unwrap();
    LAYERS
        .iter()
        .position(|layer| under_crates.ends_with(layer))
        .unwrap_or_else(|| panic!("{folder:?} is in no layer"))
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn arrows_point_down() {
    let crates = crates();
    assert!(crates.iter().any(|(_, needs)| !needs.is_empty()));
    for (folder, needs) in crates {
        assert!(needs.iter().all(|need| layer(need) <= layer(&folder)), "{folder:?} depends on {needs:?}");
    }
}

#[test]
fn payments_and_services_do_not_depend_on_trading() {
    for name in ["golem-evm", "bardo-x402", "golem-inference", "styx-protocol", "bardo-styx", "bardo-gateway"]
    {
        let output = Command::new(env!("CARGO"))
            .args(["tree", "--offline", "--edges=normal", "--prefix=none", "--package", name])
            .output()
            .unwrap();
        let tree = String::from_utf8(output.stdout).unwrap();
        assert!(tree.contains("golem-core "), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        for trading in ["golem-defi ", "golem-venues ", "golem-custody "] {
            assert!(!tree.contains(trading), "{name} depends on {trading}");
        }
    }
}

#[test]
fn pure_crates_have_no_way_to_differ_between_runs() {
    // The standard library's `ln`, `exp` and `powf` can differ in the last bit between machines.
    let banned = [
        "HashMap",
        "HashSet",
        "SystemTime",
        "Instant::now",
        "std::fs",
        "std::io",
        "std::env",
        "std::thread",
        "Mutex",
        "async ",
        ".ln()",
        ".exp()",
        ".powf(",
    ];
    let pure = crates().into_iter().filter(|(folder, _)| layer(folder) <= PURE);
    let files: Vec<PathBuf> = pure.flat_map(|(folder, _)| sources(&folder.join("src"))).collect();
    assert!(files.len() > 20);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(banned.iter().find(|word| text.contains(**word)), None, "in {file:?}");
    }
}

#[test]
fn golem_depends_on_no_service_no_terminal_and_no_binary_tables() {
    let crates = crates();
    let mut waiting =
        Vec::from_iter(crates.iter().map(|(folder, _)| folder).filter(|folder| folder.ends_with("golem")));
    let mut needed = std::collections::BTreeSet::new();
    while let Some(folder) = waiting.pop() {
        if needed.insert(folder) {
            waiting.extend(&crates.iter().find(|(known, _)| known == folder).unwrap().1);
        }
    }
    assert!(needed.iter().any(|folder| folder.ends_with("golem-runtime")));
    let is_banned = |folder: &Path| {
        LAYERS[layer(folder)] == "services"
            || folder.ends_with("bardo-terminal")
            || folder.ends_with("bardo-tables")
    };
    assert_eq!(needed.iter().find(|folder| is_banned(folder)), None);
}
