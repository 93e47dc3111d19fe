//! Tests the shape of the crate: imports point down the layers, and the files of a folder form no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::util::text::pattern;

/// The lowest first. A module may import itself and those of earlier rows, and no other of its own row.
const LAYERS: &[&[&str]] = &[
    &["util"],
    &["schema"],
    &["protocol"],
    &["sandbox"],
    &["report"],
    &["catalog"],
    &["engine"],
    &["checks"],
    &["report::outputs"],
    &["fuzz", "evals", "load"],
    &["audit"],
    &["cli"],
    &["parser_targets"],
];

/// Folders whose files still import each other in a circle. Each circle counts for the deepest folder that holds it.
const WITH_CIRCLES: &[&str] = &[
    "audit",
    "audit::replay",
    "catalog",
    "catalog::generate",
    "catalog::generate::meaning",
    "checks",
    "checks::conformance",
    "checks::lints",
    "engine",
    "engine::observer",
    "evals",
    "evals::providers",
    "fuzz",
    "load",
    "schema",
    "util::secrets",
    "util::text",
    "util::yaml",
];

/// A path from the crate's root, such as `report::v1::Report`.
type Name = Vec<String>;

static TEST_MODULE: LazyLock<Regex> = pattern!(r"#\[cfg\(test\)\]\s+(?:pub )?mod (\w+);");
static USE: LazyLock<Regex> = pattern!(r"(?m)^ *(pub(?:\([\w: ]+\))? )?use ([\w\s:{},*]+);");

/// The code of each file, by its module, without comments and tests.
struct Crate(BTreeMap<Name, String>);

impl Crate {
    fn read() -> Self {
        let mut files = Self(BTreeMap::new());
        files.read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "");
        let mut tests = Vec::new();
        for (module, source) in &files.0 {
            tests.extend(TEST_MODULE.captures_iter(source).map(|found| [module.clone(), split(&found[1])].concat()));
        }
        files.0.retain(|module, _| !tests.iter().any(|test| module.starts_with(test)));
        files
    }

    fn read_folder(&mut self, folder: &Path, module: &str) {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let inner = if stem == "mod" { module.to_owned() } else { format!("{module}::{stem}") };
            if ["::lib", "::main", "::layers"].contains(&inner.as_str()) {
                continue;
            }
            if path.is_dir() {
                self.read_folder(&path, &inner);
            } else if path.extension().is_some_and(|ending| ending == "rs") {
                self.add(&inner, &std::fs::read_to_string(&path).unwrap());
            }
        }
    }

    fn add(&mut self, module: &str, source: &str) {
        static IGNORED: LazyLock<Regex> = pattern!(r"(?m)^ *//.*|^mod tests \{(?s:.*)|pub\(in [\w:]+\) ");
        self.0.insert(split(module), IGNORED.replace_all(source, "").into_owned());
    }

    /// `None` for a path that does not start in this crate.
    fn absolute(&self, module: &Name, path: &str) -> Option<Name> {
        let (mut name, parts) = (module.clone(), split(path));
        let is_child = self.0.contains_key(&[&module[..], &parts[..1]].concat());
        if !is_child && !["crate", "super", "self"].contains(&parts[0].as_str()) {
            return None;
        }
        for part in parts {
            match part.as_str() {
                "crate" => name.clear(),
                "super" => name.truncate(name.len() - 1),
                "self" => {}
                _ => name.push(part),
            }
        }
        Some(name)
    }

    /// What each `use` names, and whether it is a re-export.
    fn uses(&self, module: &Name) -> Vec<(Name, bool)> {
        let mut uses = Vec::new();
        for found in USE.captures_iter(&self.0[module]) {
            let names = flatten(&found[2]).into_iter().filter_map(|path| self.absolute(module, &path));
            uses.extend(names.map(|name| (name, found.get(1).is_some())));
        }
        uses
    }

    /// Which file each file imports from. A re-export alone is no import, and is followed to its source.
    fn imports(&self) -> BTreeMap<&Name, BTreeSet<Name>> {
        static PATH: LazyLock<Regex> = pattern!(r"[A-Za-z_][A-Za-z0-9_]*(?:::[A-Za-z0-9_]+)+");
        let uses: BTreeMap<_, _> = self.0.keys().map(|module| (module, self.uses(module))).collect();
        let imports = self.0.iter().map(|(module, source)| {
            let body = USE.replace_all(source, "");
            let is_used = |name: &Name| words(&body).any(|word| word == name[name.len() - 1]);
            let named = uses[module].iter().filter(|(name, is_export)| !is_export || is_used(name));
            let inline = PATH.find_iter(&body).filter_map(|path| self.absolute(module, path.as_str()));
            let homes = named.map(|(name, _)| name.clone()).chain(inline).filter_map(|name| self.home(&name, &uses));
            (module, homes.filter(|home| home != module).collect())
        });
        imports.collect()
    }

    /// The file that defines this.
    fn home(&self, name: &[String], uses: &BTreeMap<&Name, Vec<(Name, bool)>>) -> Option<Name> {
        let length = (1..=name.len()).rfind(|length| self.0.contains_key(&name[..*length]))?;
        let module = name[..length].to_vec();
        let Some(item) = name.get(length) else { return Some(module) };
        let exported = uses[&module].iter().filter(|(_, is_export)| *is_export).find_map(|(export, _)| {
            let (last, source) = export.split_last()?;
            if last != item && last != "*" {
                return None;
            }
            let home = self.home(&[source, &name[length..]].concat(), uses)?;
            let kinds = ["struct", "enum", "trait", "type", "fn", "const", "static"];
            let defines = |kind: &&str| {
                self.0[&home].split(&format!("pub {kind} ")).skip(1).any(|rest| words(rest).next() == Some(item))
            };
            (last == item || kinds.iter().any(defines)).then_some(home)
        });
        exported.or(Some(module))
    }

    /// The imports that do not point down the layers.
    fn upward(&self) -> Vec<String> {
        let layer = |module: &Name| {
            let all = LAYERS.iter().enumerate().flat_map(|(rank, row)| row.iter().map(move |layer| (rank, *layer)));
            let own = all.filter(|(_, layer)| module.starts_with(&split(layer))).max_by_key(|(_, layer)| layer.len());
            own.unwrap_or_else(|| panic!("`{}` is in no layer", module.join("::")))
        };
        let mut upward = Vec::new();
        for (module, imports) in self.imports() {
            let own = layer(module);
            let wrong = imports.iter().filter(|import| layer(import) != own && layer(import).0 >= own.0);
            upward.extend(wrong.map(|import| format!("{} imports {}", module.join("::"), import.join("::"))));
        }
        upward
    }

    /// The files that are in a circle, by the deepest folder that holds all of it.
    fn circles(&self) -> BTreeMap<String, Vec<String>> {
        let imports = self.imports();
        let reach = |start: &Name| {
            let (mut seen, mut next) = (BTreeSet::new(), vec![&imports[start]]);
            while let Some(files) = next.pop() {
                let new = files.iter().filter(|file| file[0] == start[0] && seen.insert(*file));
                next.extend(new.map(|file| &imports[file]));
            }
            seen
        };
        let reached: BTreeMap<_, _> = self.0.keys().map(|module| (module, reach(module))).collect();
        let mut circles = BTreeMap::<_, Vec<_>>::new();
        for (module, files) in &reached {
            let circle = files.iter().filter(|file| reached[**file].contains(*module));
            let shared = circle.map(|file| file.iter().zip(*module).take_while(|(one, other)| one == other).count());
            if let Some(depth) = shared.min() {
                circles.entry(module[..depth].join("::")).or_default().push(module.join("::"));
            }
        }
        circles
    }
}

fn split(path: &str) -> Name {
    path.split("::").filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// `a::{b, c as d}` gives `a::b` and `a::c`.
fn flatten(tree: &str) -> Vec<String> {
    static NOISE: LazyLock<Regex> = pattern!(r"\s+as\s+\w+|\s");
    static GROUP: LazyLock<Regex> = pattern!(r"([\w:]*)\{([^{}]*)\}");
    let mut list = NOISE.replace_all(tree, "").into_owned();
    while let Some(group) = GROUP.captures(&list) {
        let items: Vec<_> = group[2].split_terminator(',').map(|item| format!("{}{item}", &group[1])).collect();
        list = list.replacen(&group[0], &items.join(","), 1);
    }
    list.split(',').map(str::to_owned).collect()
}

fn sample(files: &[(&str, &str)]) -> Crate {
    let mut sample = Crate(BTreeMap::new());
    files.iter().for_each(|(module, source)| sample.add(module, source));
    sample
}

#[test]
fn imports_are_read_in_every_form() {
    assert_eq!(
        flatten("a::{b, c::{self, d::{E, F}},\n g as h,\n}"),
        ["a::b", "a::c::self", "a::c::d::E", "a::c::d::F", "a::g"]
    );
}

#[test]
fn an_import_upwards_or_between_drivers_is_seen() {
    let files = sample(&[
        ("fuzz", "use crate::{load::Run, report::outputs};"),
        ("load", "// crate::fuzz::Run"),
        ("report", "fn show() { outputs::show() }"),
        ("report::outputs", "use super::Report;"),
    ]);
    assert_eq!(files.upward(), ["fuzz imports load", "report imports report::outputs"]);
}

#[test]
fn a_circle_is_seen_through_a_re_export_which_is_none_itself() {
    let circles = |second| {
        let first = "use super::B;\npub struct A;";
        sample(&[("cli", "pub use a::A;\npub use b::*;"), ("cli::a", first), ("cli::b", second)]).circles()
    };
    assert!(circles("pub struct B;").is_empty());
    assert_eq!(circles("pub struct B(super::A);")["cli"], ["cli::a", "cli::b"]);
}

#[test]
fn imports_point_down_the_layers() {
    let upward = Crate::read().upward();
    assert!(upward.is_empty(), "these imports do not point down `LAYERS`: {upward:#?}");
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    let mut circles = Crate::read().circles();
    let mended: Vec<_> = WITH_CIRCLES.iter().filter(|folder| circles.remove(**folder).is_none()).collect();
    assert!(
        circles.is_empty() && mended.is_empty(),
        "new circles: {circles:#?}\nto take out of `WITH_CIRCLES`: {mended:?}"
    );
}

#[test]
fn the_published_format_imports_nothing_else() {
    let (files, format) = (Crate::read(), split("report::v1"));
    let inside = files.imports().into_iter().filter(|(module, _)| module.starts_with(&format));
    let imports: Vec<_> = inside.flat_map(|(_, imports)| imports).collect();
    assert!(!imports.is_empty() && imports.iter().all(|import| import.starts_with(&format)), "{imports:?}");
}
