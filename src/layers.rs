//! Holds the imports between the top-level modules to the order that `ARCHITECTURE.md` gives.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::util::text::pattern;

/// Every module, the lowest first.
fn order() -> Vec<&'static str> {
    let section = include_str!("../ARCHITECTURE.md").split("## ").find(|section| section.starts_with("Layers"));
    let rows = section.expect("a section on layers").lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then(|| path.to_owned())),
    }
}

/// The first name of each path from the crate's root.
fn imports(source: &str) -> Vec<String> {
    static PATH: LazyLock<Regex> = pattern!(r"\bcrate::(?:(\w+)|\{([^;]*)\};)");
    static INNER: LazyLock<Regex> = pattern!(r"\{[^{}]*\}");
    let mut names = Vec::new();
    for found in PATH.captures_iter(source) {
        let mut list = found.extract::<1>().1[0].to_owned();
        while INNER.is_match(&list) {
            list = INNER.replace_all(&list, "").into_owned();
        }
        names.extend(
            list.split(',')
                .filter_map(|item| item.split([':', ' ', '\n']).find(|word| !word.is_empty()))
                .map(str::to_owned),
        );
    }
    names
}

#[test]
fn imports_are_read_in_every_form() {
    let source = "use crate::a::B; use crate::{c, d::{self, e::{F, G}},\n h as i,\n}; crate::j::k(l, m);";
    assert_eq!(imports(source), ["a", "c", "d", "h", "j"]);
}

#[test]
fn no_module_imports_one_above_it() {
    let (root, order) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), order());
    let mut upward = Vec::new();
    for file in sources(&root) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main", "layers"].contains(&top) {
            continue;
        }
        let rank = order.iter().position(|module| *module == top);
        let allowed = &order[..=rank.unwrap_or_else(|| panic!("`{top}` is in no layer of ARCHITECTURE.md"))];
        let names = imports(&std::fs::read_to_string(&file).unwrap());
        upward.extend(
            names.into_iter().filter(|name| !allowed.contains(&name.as_str())).map(|name| (file.clone(), name)),
        );
    }
    assert!(upward.is_empty(), "these imports point up the layers of ARCHITECTURE.md: {upward:#?}");
}
