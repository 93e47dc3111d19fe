//! What one audit is given: little of our environment, and folders of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use tokio::process::Command;

use super::entry::{Entry, Server};
use super::variables;
use crate::protocol::target::CommandLine;
use crate::sandbox::anchors;
use crate::util::placeholders::FIXTURE;
use crate::util::secrets::looks_secret;
use crate::util::text::pattern;

/// Locale, proxies, certificates, registries, version managers, and what Windows needs to start a program.
static CARRIED: LazyLock<Regex> = pattern!(
    r"(?ix)^( lang | language | lc_\w+ | tz | (https?|all|no)_proxy
    | ssl_cert_(file|dir) | node_extra_ca_certs | (requests|curl)_ca_bundle | git_ssl_cainfo
    | (npm_config|uv|pip|corepack)_.+ | (pyenv|nodenv|rbenv)_version | virtual_env | goproxy
    | systemroot | windir | comspec | pathext )$"
);
static USER_IN_URL: LazyLock<Regex> = pattern!(r"://[^/\s]*@");
/// The audit's flags whose value is a path to read.
const PATH_FLAGS: &[&str] = &["--cwd", "--fixture", "--evals", "--suite", "-s", "--replay-model", "--baseline"];

/// The values of the variables that the entry names, or the first name that has none.
pub fn passed_on(entry: &Entry) -> Result<BTreeMap<String, String>, String> {
    let texts = entry.server.words().iter().chain(entry.env.values()).chain(&entry.flags);
    let look_up = |name: &str| match std::env::var(name) {
        // A CI secret that was never set arrives empty.
        Ok(value) if !value.is_empty() => Ok((name.to_owned(), value)),
        _ => Err(name.to_owned()),
    };
    texts.flat_map(|text| variables::names(text)).map(look_up).collect()
}

/// This program, set to audit the entry inside `folder`.
pub fn command(entry: &Entry, passed: &BTreeMap<String, String>, folder: &Path) -> io::Result<Command> {
    let [home, work, temp] = ["home", "work", "tmp"].map(|name| folder.join(name));
    [&home, &work, &temp].into_iter().try_for_each(std::fs::create_dir)?;
    let mut resolved = resolve(entry, passed);
    let mut command = Command::new(std::env::current_exe()?);
    command.env_clear().current_dir(work).envs(carried()).envs(search_path().map(|path| ("PATH", path)));
    if let Server::Command(words) = &resolved.server
        && let Some(line) = CommandLine::of_words(words.clone())
    {
        command.envs(anchors(&line));
    }
    command.env("HOME", &home).env("TMPDIR", &temp);
    if cfg!(windows) {
        command.envs(["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, &home)));
        command.envs(["TMP", "TEMP"].map(|name| (name, &temp)));
    }
    // Under such a name the audit masks a value, whatever the server's own name for it.
    command.envs(passed.values().enumerate().map(|(index, value)| (format!("MCP_AUDIT_SECRET_{index}"), value)));
    // Any process can read a command line, so these are inherited instead.
    let is_private = |name: &String, value: &mut String| {
        variables::names(&entry.env[name]).next().is_some() && !value.contains(FIXTURE)
    };
    command.envs(resolved.env.extract_if(.., is_private));
    command.args(resolved.arguments());
    Ok(command)
}

fn carried() -> impl Iterator<Item = (String, String)> {
    let ours = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    ours.filter(|(name, _)| CARRIED.is_match(name) && !looks_secret(name))
        .map(|(name, value)| (name, USER_IN_URL.replace_all(&value, "://").into_owned()))
}

fn search_path() -> Option<OsString> {
    let path = std::env::var_os("PATH")?;
    std::env::join_paths(std::env::split_paths(&path).filter_map(|folder| std::path::absolute(folder).ok())).ok()
}

/// The entry with its variables filled in, and with paths that hold from any folder.
fn resolve(entry: &Entry, passed: &BTreeMap<String, String>) -> Entry {
    let expand = |text: &String| variables::expand(text, |name| passed.get(name).cloned().unwrap_or_default());
    let has_own_folder = entry.flags.iter().any(|flag| flag.split('=').next() == Some("--cwd"));
    let place = |text: &String| match expand(text) {
        text if has_own_folder => text,
        text => match text.split_once('=') {
            Some((flag, value)) if flag.starts_with('-') && is_ours(value) => format!("{flag}={}", absolute(value)),
            _ if is_ours(&text) => absolute(&text),
            _ => text,
        },
    };
    let mut flags: Vec<_> = entry.flags.iter().map(expand).collect();
    let mut is_path = false;
    for flag in &mut flags {
        match flag.split_once('=') {
            _ if is_path => *flag = absolute(flag),
            Some((name, value)) if PATH_FLAGS.contains(&name) => *flag = format!("{name}={}", absolute(value)),
            _ => {}
        }
        is_path = PATH_FLAGS.contains(&flag.as_str());
    }
    Entry {
        server: match &entry.server {
            Server::Command(words) => Server::Command(words.iter().map(place).collect()),
            Server::Url(url) => Server::Url(expand(url)),
        },
        env: entry.env.iter().map(|(name, value)| (name.clone(), place(value))).collect(),
        flags,
        ..entry.clone()
    }
}

/// Whether the word is a path to something in our folder. A bare name is more likely a package or a subcommand.
fn is_ours(word: &str) -> bool {
    word.contains(['/', '\\', '.']) && Path::new(word).exists()
}

fn absolute(path: &str) -> String {
    let found = if path.starts_with(FIXTURE) { None } else { std::path::absolute(path).ok() };
    found.unwrap_or_else(|| PathBuf::from(path)).to_string_lossy().into_owned()
}
