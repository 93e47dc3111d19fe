//! Reads the list of servers.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::entry::{Entry, Server};
use super::roster::slug;
use crate::protocol::target::{is_url, web_url};
use crate::util::text::{clip, duration};
use crate::util::yaml::{Document, Kind, Located, Problem, ReadError, Room};

const TITLE: &str = "MCP server scorecard";
const SEED: u64 = 1;
const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);
const MOST_SERVERS: usize = 20_000;
const NAME_LENGTH: usize = 200;
/// The scorecard gives these itself, or could score nothing with them.
const RESERVED_FLAGS: &[&str] = &["--", "--server", "--config", "--settings", "--seed", "--json", "--dry-run"];

pub struct List {
    pub title: String,
    pub entries: Vec<Entry>,
}

/// In place of what the top of the file says.
#[derive(Clone, Copy)]
pub struct Overrides {
    pub seed: Option<u64>,
    pub time_limit: Option<Duration>,
    pub min_reach: Option<u8>,
}

#[derive(Default, Deserialize)]
struct WrittenList {
    title: Option<String>,
    seed: Option<u64>,
    time_limit: Option<Located<String>>,
    servers: Vec<Located<WrittenEntry>>,
}

#[derive(Deserialize)]
struct WrittenEntry {
    name: String,
    server: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    url: Option<String>,
    version: Option<String>,
    homepage: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    flags: Vec<String>,
    time_limit: Option<String>,
}

impl List {
    pub fn read(path: &Path, overrides: Overrides, warnings: &mut Vec<Problem>) -> Result<Self, ReadError> {
        let document = Document::parse_within(path, &crate::util::files::read_text(path)?, Room::Double)?;
        let written = match document.root.kind {
            Kind::List(_) => WrittenList { servers: document.decode(warnings)?, ..WrittenList::default() },
            _ => document.decode(warnings)?,
        };
        if !(1..=MOST_SERVERS).contains(&written.servers.len()) {
            let cause = format!("it lists {} servers; give from 1 to {MOST_SERVERS}", written.servers.len());
            return Err(document.problem(None, cause).into());
        }
        let parse = |text: Located<String>| time_limit(&text.value).map_err(|cause| document.problem(text.line, cause));
        let limit = overrides.time_limit.or(written.time_limit.map(parse).transpose()?).unwrap_or(TIME_LIMIT);
        let seed = overrides.seed.or(written.seed).unwrap_or(SEED);

        let (mut entries, mut lines) = (Vec::new(), HashMap::new());
        for Located { line, value } in written.servers {
            let name = clip(value.name.trim(), 60);
            let mut entry =
                value.check(seed, limit).map_err(|cause| document.problem(line, format!("in `{name}`: {cause}")))?;
            if let Some(first) = lines.insert(slug(&entry.name), line) {
                return Err(document.problem(line, format!("the name `{name}` is taken on line {first}")).into());
            }
            let has_own = entry.flags.iter().any(|flag| flag.split('=').next() == Some("--min-reach"));
            if !has_own && let Some(share) = overrides.min_reach {
                entry.flags.push(format!("--min-reach={share}"));
            }
            entries.push(entry);
        }
        Ok(Self { title: given(written.title).unwrap_or(TITLE.to_owned()), entries })
    }
}

impl WrittenEntry {
    fn check(self, seed: u64, limit: Duration) -> Result<Entry, String> {
        let name = self.name.trim().to_owned();
        if !(1..=NAME_LENGTH).contains(&name.chars().count()) {
            return Err(format!("a name has from 1 to {NAME_LENGTH} characters"));
        }
        let server = match (given(self.server), given(self.command), given(self.url)) {
            (None, None, Some(url)) if !is_url(&url) => return Err("`url` starts with http:// or https://".to_owned()),
            (Some(text), None, None) | (None, Some(text), None) | (None, None, Some(text)) => server(text, self.args)?,
            _ => return Err("give exactly one of `server`, `command` and `url`".to_owned()),
        };
        if matches!(server, Server::Url(_)) && !self.env.is_empty() {
            return Err("`env` needs a command; send a header with `flags: [-H, \"Name: value\"]`".to_owned());
        }
        if self.env.keys().any(|name| name.is_empty() || name.contains('=')) {
            return Err("a name in `env` is empty or holds `=`".to_owned());
        }
        let mut flag_names = self.flags.iter().filter_map(|flag| flag.split('=').next());
        if let Some(flag) = flag_names.find(|flag| RESERVED_FLAGS.contains(flag)) {
            return Err(format!("`{flag}` cannot be among the flags of a scorecard's audit"));
        }
        let homepage =
            given(self.homepage).map(|text| web_url(&text).map(String::from).ok_or("`homepage` is not an http(s) URL"));
        Ok(Entry {
            name,
            server,
            version: given(self.version),
            homepage: homepage.transpose()?,
            env: self.env,
            flags: self.flags,
            seed,
            time_limit: self.time_limit.as_deref().map_or(Ok(limit), time_limit)?,
        })
    }
}

fn server(text: String, args: Vec<String>) -> Result<Server, String> {
    if is_url(&text) {
        return if args.is_empty() { Ok(Server::Url(text)) } else { Err("`args` needs a command".to_owned()) };
    }
    // Beside `args`, a client's file has the program's path unquoted.
    let is_program = !args.is_empty() && Path::new(&text).is_file();
    let words = if is_program { Ok(vec![text]) } else { shell_words::split(&text) };
    let words = [words.map_err(|error| format!("the command has a {error}"))?, args].concat();
    if words.is_empty() { Err("the command is empty".to_owned()) } else { Ok(Server::Command(words)) }
}

fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn time_limit(text: &str) -> Result<Duration, String> {
    duration(text.trim()).map_err(|advice| format!("for `time_limit`, {advice}"))
}
