//! Where Node packages are installed: in a project's `node_modules`, and in launchers' caches.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::runner::package_name;
use crate::util::files;
use crate::util::text::{hex, pattern};

/// The folder of the installed package that holds the file.
pub fn package_of(file: &Path) -> Option<&Path> {
    let is_package = |folder: &&Path| {
        let above = folder.parent().unwrap_or(folder);
        let is_scope = |folder: &Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('@'));
        let holder = if is_scope(above) { above.parent().unwrap_or(above) } else { above };
        holder.ends_with("node_modules") && !is_scope(folder) && !folder.ends_with(".bin")
    };
    file.ancestors().find(is_package)
}

/// The file that a program in `.bin` runs: a link's target, or what a script of pnpm's or for Windows names.
pub fn behind(program: &Path) -> Option<PathBuf> {
    static NAMED: LazyLock<Regex> = pattern!(r#"(?:\$basedir/|%dp0%\\)(\.\.[^"]+)""#);
    if program.is_symlink() || !program.parent()?.ends_with(".bin") {
        return program.canonicalize().ok();
    }
    program.with_file_name(&NAMED.captures(&files::read_lossy(program).ok()?)?[1]).canonicalize().ok()
}

/// The package that the word names, or whose program it names, as Node would find it from `folder`.
pub fn installed(folder: &Path, word: &str) -> Option<PathBuf> {
    let name = package_name(word);
    if name.is_empty() || name.starts_with(['.', '/', '-']) {
        return None;
    }
    folder.ancestors().map(|above| above.join("node_modules")).find_map(|modules| {
        let found = behind(&modules.join(".bin").join(name)).or_else(|| modules.join(name).canonicalize().ok())?;
        // A package of the workspace is not under `node_modules`.
        Some(package_of(&found).unwrap_or(&found).to_owned())
    })
}

/// Whether npx would run the word from the project, its dependencies or `PATH`, and so install nothing.
pub fn is_local(folder: &Path, word: &str) -> bool {
    let is_own_program = || {
        let manifest = folder.ancestors().find_map(|above| read_json(&above.join("package.json"))).unwrap_or_default();
        manifest["bin"].get(word).is_some() || manifest["bin"].is_string() && manifest["name"] == word
    };
    package_name(word) == word
        && (installed(folder, word).is_some() || is_own_program() || !word.contains('/') && which::which(word).is_ok())
}

/// The program that npx has installed for these packages. `command` is `None` for the only package's own.
pub fn in_npx_cache(cache: &Path, folder: &Path, packages: &[&str], command: Option<&str>) -> Option<PathBuf> {
    let key = |package: &&str| {
        let source =
            folder.join(package).canonicalize().ok().filter(|path| package.starts_with(['.', '/']) && path.is_dir());
        source.map_or((*package).to_owned(), |path| path.to_string_lossy().into_owned())
    };
    let mut keys: Vec<_> = packages.iter().map(key).collect();
    keys.sort();
    let entry = cache.join("_npx").join(hex(&Sha512::digest(keys.join("\n"))[..8]));
    program_in(&entry, command)
}

/// A program of a folder into which a launcher installed. `command` is `None` for its only package's own.
pub fn program_in(folder: &Path, command: Option<&str>) -> Option<PathBuf> {
    let command = match command {
        Some(command) => command.to_owned(),
        None => {
            let name = read_json(&folder.join("package.json"))?["dependencies"].as_object()?.keys().next()?.clone();
            main_program(&read_json(&folder.join("node_modules").join(name).join("package.json"))?)?
        }
    };
    let program = folder.join("node_modules/.bin").join(command + if cfg!(windows) { ".cmd" } else { "" });
    program.exists().then_some(program)
}

/// The program of a package that is named by its folder, as in `npx .`.
pub fn in_source(folder: &Path, packages: &[&str], command: Option<&str>) -> Option<PathBuf> {
    let [package] = packages else { return None };
    let package = package.strip_prefix("file:").or(package.starts_with(['.', '/']).then_some(package))?;
    let source = folder.join(package);
    let manifest = read_json(&source.join("package.json"))?;
    let command = command.map(str::to_owned).or_else(|| main_program(&manifest))?;
    source.join(manifest["bin"].as_str().or(manifest["bin"][command].as_str())?).canonicalize().ok()
}

/// The versions in Deno's cache of the package in `npm:NAME@VERSION/PROGRAM`.
pub fn in_deno_cache(cache: &Path, specifier: &str) -> Vec<PathBuf> {
    let Some(name) = specifier.strip_prefix("npm:").map(package_name) else { return Vec::new() };
    let name: PathBuf = name.split('/').take(if name.starts_with('@') { 2 } else { 1 }).collect();
    let registries = files::children(&cache.join("npm"));
    registries.iter().flat_map(|registry| files::children(&registry.join(&name))).filter(|path| path.is_dir()).collect()
}

/// Makes an empty project, with those settings of the user's `project` that say which Yarn and which registry to use.
pub fn start_project(folder: &Path, project: &Path) -> std::io::Result<()> {
    static TOOL: LazyLock<Regex> = pattern!(r"(?:\./)?(\.yarn/(?:releases|plugins)/)");
    std::fs::create_dir_all(folder)?;
    let manager =
        project.ancestors().find_map(|above| read_json(&above.join("package.json"))?.get("packageManager").cloned());
    let manifest = manager.map_or(json!({}), |manager| json!({ "packageManager": manager }));
    std::fs::write(folder.join("package.json"), manifest.to_string())?;
    let settings =
        project.ancestors().find_map(|above| Some((above, files::read_lossy(&above.join(".yarnrc.yml")).ok()?)));
    if let Some((above, text)) = settings {
        let text = TOOL.replace_all(&text, |found: &Captures| format!("{}/{}", above.display(), &found[1]));
        std::fs::write(folder.join(".yarnrc.yml"), &*text)?;
    }
    // Yarn takes a folder without this file for part of a project above it.
    std::fs::write(folder.join("yarn.lock"), "")
}

/// npm's rule: the only program, or else the one with the package's name.
fn main_program(manifest: &Value) -> Option<String> {
    let mut programs = manifest["bin"].as_object().into_iter().flatten();
    match programs.next() {
        Some((name, file)) if programs.all(|(_, other)| other == file) => Some(name.clone()),
        _ => Some(manifest["name"].as_str()?.rsplit('/').next()?.to_owned()),
    }
}

fn read_json(file: &Path) -> Option<Value> {
    serde_json::from_str(&files::read_lossy(file).ok()?).ok()
}
