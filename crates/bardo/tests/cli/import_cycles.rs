//! No files of a crate import each other in a circle.
//!
//! An import is a path that starts with `crate`, `super` or the name of a child module, followed through re-exports to
//! the file that defines what it names. A module and those inside it may name each other, since a parent must name its
//! children. Inline test modules do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The engine is one struct, and each faculty's file holds both its part of that and the methods that use it.
const ENGINE: &str = "golem-heartbeat";

/// The names from a crate's root down to a module or an item.
type ItemPath = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path that it names, as written.
    paths: Vec<ItemPath>,
    /// The path behind each name that a `use` brings into it.
    imports: BTreeMap<String, ItemPath>,
}

fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == word)
}

fn is_punct(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark)
}

/// Each path in a tree such as `a::{b, c::d as e}`, with the name that it gets. It stops where the path does.
fn expand(tokens: &[TokenTree], mut prefix: ItemPath) -> Vec<(String, ItemPath)> {
    match tokens {
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner = Vec::from_iter(group.stream());
            let branches =
                inner.split(|token| is_punct(Some(token), ',')).filter(|branch| !branch.is_empty());
            branches.flat_map(|branch| expand(branch, prefix.clone())).collect()
        }
        [TokenTree::Ident(name), rest @ ..] => {
            if name != "self" {
                prefix.push(name.to_string());
            }
            if is_punct(rest.first(), ':') && is_punct(rest.get(1), ':') {
                return expand(&rest[2..], prefix);
            }
            let alias = rest.get(1).filter(|_| is_word(rest.first(), "as")).map(ToString::to_string);
            vec![(alias.or(prefix.last().cloned()).unwrap_or_default(), prefix)]
        }
        _ => vec![(String::new(), prefix)],
    }
}

impl Module {
    fn parse(source: &str) -> Self {
        let mut module = Self::default();
        module.scan(source.parse().unwrap());
        module
    }

    fn scan(&mut self, stream: TokenStream) {
        let tokens = Vec::from_iter(stream);
        for (at, token) in tokens.iter().enumerate() {
            let before = |back: usize| at.checked_sub(back).map(|index| &tokens[index]);
            let continues_path = is_punct(before(1), ':') && is_punct(before(2), ':');
            let starts_path = is_punct(tokens.get(at + 1), ':') && is_punct(tokens.get(at + 2), ':');
            match token {
                TokenTree::Group(_) if is_word(before(2), "mod") && is_word(before(1), "tests") => {}
                TokenTree::Group(group) if !continues_path => self.scan(group.stream()),
                TokenTree::Ident(_) if starts_path && !continues_path => {
                    let found = expand(&tokens[at..], Vec::new());
                    self.paths.extend(found.iter().map(|(_, path)| path.clone()));
                    if is_word(before(1), "use") {
                        self.imports.extend(found);
                    }
                }
                _ => {}
            }
        }
    }
}

/// A crate's files, each under the path of its module.
struct Modules(BTreeMap<ItemPath, Module>);

impl Modules {
    fn read(source_folder: &Path) -> Self {
        let mut modules = BTreeMap::new();
        for file in files_under(source_folder)
            .into_iter()
            .filter(|file| file.extension().is_some_and(|ending| ending == "rs"))
        {
            let relative = file.strip_prefix(source_folder).unwrap().with_extension("");
            let mut path = Vec::from_iter(relative.iter().map(|name| name.to_string_lossy().into_owned()));
            let is_root = path == ["lib"] || (path == ["main"] && !source_folder.join("lib.rs").exists());
            path.pop_if(|name| is_root || name == "mod");
            modules.insert(path, Module::parse(&std::fs::read_to_string(&file).unwrap()));
        }
        Self(modules)
    }

    /// The module that defines what `path` names when it is written in `from`, or `None` for another crate's.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<ItemPath> {
        let mut module = from.to_vec();
        for (at, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                _ if self.0.contains_key(&child) => module = child,
                _ if at == 0 => return None,
                _ => {
                    return match self.0[&module].imports.get(name) {
                        Some(origin) => self.resolve(&module, &[origin, &path[at + 1..]].concat()),
                        None => Some(module),
                    };
                }
            }
        }
        Some(module)
    }

    fn imported_by(&self, module: &ItemPath) -> BTreeSet<ItemPath> {
        let targets = self.0[module].paths.iter().filter_map(|path| self.resolve(module, path));
        targets.filter(|target| !target.starts_with(module) && !module.starts_with(target)).collect()
    }

    /// Each largest group of modules that can all reach each other.
    fn cycles(&self) -> BTreeSet<Vec<String>> {
        let edges = BTreeMap::from_iter(self.0.keys().map(|module| (module, self.imported_by(module))));
        let reachable = |start: &ItemPath| {
            let mut seen = BTreeSet::new();
            let mut waiting = Vec::from_iter(&edges[start]);
            while let Some(module) = waiting.pop() {
                if seen.insert(module) {
                    waiting.extend(&edges[module]);
                }
            }
            seen
        };
        let reach = BTreeMap::from_iter(self.0.keys().map(|module| (module, reachable(module))));
        let group = |module: &ItemPath| {
            let mutual = reach[module].iter().filter(|other| reach[**other].contains(module));
            Vec::from_iter(mutual.map(|other| other.join("::")))
        };
        self.0.keys().map(group).filter(|group| !group.is_empty()).collect()
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn no_crate_has_an_import_cycle() {
    let manifests = files_under(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap())
        .into_iter()
        .filter(|file| file.ends_with("Cargo.toml"));
    let crates = Vec::from_iter(manifests.map(|manifest| manifest.parent().unwrap().to_owned()));
    assert!(crates.len() > 20);
    let mut report = String::new();
    for folder in crates.iter().filter(|folder| !folder.ends_with(ENGINE)) {
        for cycle in Modules::read(&folder.join("src")).cycles() {
            report += &format!("{}: {}\n", folder.file_name().unwrap().display(), cycle.join(", "));
        }
    }
    assert!(report.is_empty(), "these files import each other:\n{report}");
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_a_parent_makes_none() {
    let cycles = |files: &[(&str, &str)]| {
        let path = |name: &str| name.split_terminator("::").map(String::from).collect();
        Vec::from_iter(
            Modules(files.iter().map(|(name, source)| (path(name), Module::parse(source))).collect())
                .cycles(),
        )
    };
    let root = ("", "mod a; mod b; pub use a::{A as Renamed}; pub struct Root;");
    let a = ("a", "use crate::{Root, b::B};");
    assert_eq!(cycles(&[root, a, ("b", "fn f(_: super::Renamed) {}")]), [["a", "b"]]);
    let harmless =
        "use crate::Root; // crate::a\n const TEXT: &str = \"crate::a\"; mod tests { use crate::a::A; }";
    assert!(cycles(&[root, a, ("b", harmless)]).is_empty());
    assert!(cycles(&[root, ("a", "use inner::I;"), ("a::inner", "use super::A;")]).is_empty());
}
