//! Puts a suite on disk, beside whatever the user keeps there.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::{Suite, Test, yaml};
use crate::sandbox::Scratch;
use crate::util::files::{self, FileError};
use crate::util::json;
use crate::util::placeholders::FIXTURE;
use crate::util::secrets::Secrets;
use crate::util::text::{count, printable, stable_hash};

/// Two levels down, since a runner reads the YAML files of direct subfolders as tests.
const SAMPLES: &str = "fixtures/world";

/// Refuses a folder that cannot be written before the audit, and not after.
pub fn prepare(folder: &Path) -> Result<(), FileError> {
    files::check_writable(&folder.join("test.yaml"))
}

/// Returns what to tell the user. No server may be running in `scratch`.
pub fn write(suite: &Suite, folder: &Path, scratch: &Scratch, secrets: &Secrets) -> Result<String, FileError> {
    let (mut written, mut remarks) = (Vec::new(), Vec::new());
    for test in &suite.tests {
        let path = folder.join(&test.file);
        if is_replaceable(&path) {
            files::write_whole(&path, &signed(&text_of(test, scratch, secrets)))?;
            written.push(test);
        } else {
            remarks.push(format!("Kept {}, which was edited or is not ours.", path.display()));
        }
    }
    let quoted = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
    let mut command = format!("mcp-audit run --suite {}", quoted(folder));
    let (source, samples) = (Path::new(&scratch.placeholders.fixture), folder.join(SAMPLES));
    let failed = |source| FileError::Write { path: samples.clone(), source };
    scratch.reset().map_err(failed)?;
    let named = named_paths(suite, source);
    if !named.is_empty() || suite.tests.iter().any(|test| test.document.to_string().contains(FIXTURE)) {
        copy(named, source, &samples, secrets, &mut remarks).map_err(failed)?;
        command += &format!(" --fixture {}", quoted(&samples));
    }
    if suite.was_contained {
        remarks.push("The tests run outside the sandbox, so tools that write will write: read them first.".to_owned());
    }
    if !suite.variables.is_empty() {
        remarks.push(format!("Secrets were left out. Set {} first.", suite.variables.join(", ")));
    }
    let skipped = written.iter().filter(|test| test.document["skip"] == true).count();
    remarks.push(format!("Wrote {} ({skipped} skipped). Run: {command}", count(written.len(), "test")));
    Ok(remarks.iter().map(|remark| printable(&secrets.redact(remark)) + "\n").collect())
}

fn text_of(test: &Test, scratch: &Scratch, secrets: &Secrets) -> String {
    let presentable = |text: &str| secrets.redact(&scratch.placeholders.contract(text));
    yaml::document(&test.comments, &json::map_text(&test.document, &presentable))
}

/// The first line holds a hash of the rest, which tells our own untouched file from any other.
fn signed(body: &str) -> String {
    format!(
        "# Written by mcp-audit ({:016x}). Once you edit it, it is never overwritten.\n{body}",
        stable_hash(&[body])
    )
}

fn is_replaceable(path: &Path) -> bool {
    let is_ours = |text: String| text.split_once('\n').is_some_and(|(_, body)| signed(body) == text);
    match path.symlink_metadata() {
        Ok(existing) => existing.is_file() && files::read_text(path).is_ok_and(is_ours),
        Err(_) => true,
    }
}

/// What the tests name in the fixture, relative to it, and whether a folder's contents are needed too.
fn named_paths(suite: &Suite, fixture: &Path) -> BTreeSet<(PathBuf, bool)> {
    let mut named = BTreeSet::new();
    for test in &suite.tests {
        let mut document = test.document.clone();
        // The root is only offered; it asks for no file.
        json::pointer::set(&mut document, "/server/client_capabilities", ().into());
        for text in json::strings(&document) {
            let absolute = text.split(FIXTURE).skip(1).map(|rest| rest.trim_start_matches('/'));
            let embedded = absolute.clone().filter_map(|rest| rest.split([' ', '"', '\'', ',', '?', '\n']).next());
            let relative = Some(text).filter(|text| text.contains(['.', '/']) && fixture.join(text).is_file());
            for path in absolute.chain(embedded).chain(relative).map(Path::new) {
                if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                    // A file that is yet to be made still needs its folder.
                    let existing = path.ancestors().find(|path| fixture.join(path).exists());
                    named.extend(existing.map(|existing| (existing.to_owned(), existing == path)));
                }
            }
        }
    }
    named
}

/// Leaves out links and files with a secret, and replaces nothing.
fn copy(
    mut named: BTreeSet<(PathBuf, bool)>,
    source: &Path,
    samples: &Path,
    secrets: &Secrets,
    remarks: &mut Vec<String>,
) -> io::Result<()> {
    std::fs::create_dir_all(samples)?;
    while let Some((path, is_whole)) = named.pop_first() {
        let (from, to) = (source.join(&path), samples.join(&path));
        let kind = from.symlink_metadata()?.file_type();
        if kind.is_dir() {
            std::fs::create_dir_all(&to)?;
            let entries = std::fs::read_dir(&from)?;
            if is_whole {
                for entry in entries {
                    named.insert((path.join(entry?.file_name()), true));
                }
            }
        } else if kind.is_file() && to.symlink_metadata().is_err() {
            let is_env_file = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".env"));
            if is_env_file || secrets.appear_in(&String::from_utf8_lossy(&std::fs::read(&from)?)) {
                remarks.push(format!("Left out {}, which holds a secret.", to.display()));
            } else {
                to.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                std::fs::copy(&from, &to)?;
            }
        }
    }
    Ok(())
}
