//! Names the engine's version after the code that decides, so that no change of behaviour can go unversioned.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

/// Every crate whose code can change a decision, a fact or a checkpoint, from this crate's folder.
const DECIDING: [&str; 5] = ["../../golem-core", "../../mind", "../../defi", "../golem-driver", "."];

fn main() -> io::Result<()> {
    let mut files = vec![PathBuf::from("../../../Cargo.lock")];
    for folder in DECIDING {
        collect_sources(Path::new(folder), false, &mut files)?;
    }
    files.sort();
    let mut hash = Sha256::new();
    for file in files {
        println!("cargo::rerun-if-changed={}", file.display());
        hash.update(fs::read(file)?);
    }
    let digits: String = hash.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=ENGINE_HASH={digits}");
    Ok(())
}

/// Adds every Rust file that is inside a `src` folder.
fn collect_sources(folder: &Path, is_in_src: bool, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect_sources(&path, is_in_src || path.ends_with("src"), files)?;
        } else if is_in_src && path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(())
}
