//! Finds the eval files under the user's paths, and tells their formats apart by content.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::formats::{agent_benchmark, mcp_assert, mcpmark, qa_pairs};
use super::{Batch, Options};
use crate::util::files::{self, FileError};
use crate::util::text::pattern;
use crate::util::yaml::{Document, Kind, Problem, ReadError};

const DEPTH_LIMIT: usize = 12;
const ENTRY_LIMIT: usize = 100_000;
/// Files below this depth may be a test's data, so one that does not parse is only a warning.
const STRICT_DEPTH: usize = 2;
/// Nor is one this large, which may pass the limits on a test, unless it has the words of one.
const STRICT_BYTES: u64 = 64 << 10;
const NOT_TESTS: [&str; 4] = ["node_modules", "target", "test_results", "__pycache__"];
const BLOCKS: [&str; 8] = [
    "assert",
    "trajectory",
    "assert_resources",
    "assert_prompts",
    "assert_completion",
    "assert_sampling",
    "assert_logging",
    "assert_notifications",
];

pub fn load(options: &Options, warnings: &mut Vec<Problem>) -> Result<Vec<Box<dyn Batch>>, ReadError> {
    let (mut batches, mut seen) = (Vec::new(), HashSet::new());
    for path in &options.paths {
        let mut search = Search { options, warnings, seen: &mut seen, found: Found::default() };
        search.visit(path, 0)?;
        let Found { assertions, benchmarks, questions, tasks } = search.found;
        if !assertions.is_empty() {
            batches.push(mcp_assert::load(path, &assertions, options, warnings)?);
        }
        let members: HashSet<_> =
            benchmarks.iter().flat_map(agent_benchmark::members).filter_map(|file| file.canonicalize().ok()).collect();
        for document in &benchmarks {
            if !document.path.canonicalize().is_ok_and(|file| members.contains(&file)) || document.has("test_files") {
                batches.push(agent_benchmark::load(document, options, warnings)?);
            }
        }
        batches.extend(questions);
        if !tasks.is_empty() {
            batches.push(mcpmark::load(&tasks, options, warnings)?);
        }
    }
    Ok(batches)
}

#[derive(Default)]
struct Found {
    assertions: Vec<Document>,
    benchmarks: Vec<Document>,
    questions: Vec<Box<dyn Batch>>,
    tasks: Vec<PathBuf>,
}

struct Search<'a> {
    options: &'a Options,
    warnings: &'a mut Vec<Problem>,
    /// Real paths, so that a link or a repeated flag runs nothing twice.
    seen: &'a mut HashSet<PathBuf>,
    found: Found,
}

impl Search<'_> {
    fn visit(&mut self, path: &Path, depth: usize) -> Result<(), ReadError> {
        let unreadable = |source| FileError::Read { path: path.to_owned(), source };
        let real = match path.canonicalize() {
            Ok(real) => real,
            Err(_) if depth > 0 && kind_of(path).is_none() => return Ok(()),
            Err(source) => return Err(unreadable(source).into()),
        };
        if !self.seen.insert(real) {
            return Ok(());
        }
        if self.seen.len() > ENTRY_LIMIT {
            return Err(Problem::new(path, None, "there are over 100,000 files here; name a smaller folder").into());
        }
        if !path.is_dir() {
            return self.file(path, depth);
        }
        if mcpmark::is_task(path) {
            self.found.tasks.push(path.to_owned());
        } else if depth == 0 || (depth < DEPTH_LIMIT && !mcpmark::is_data(path)) {
            let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
            let mut names: Vec<std::ffi::OsString> = entries.map_err(unreadable)?;
            names.retain(|name| !name.as_encoded_bytes().starts_with(b".") && !NOT_TESTS.iter().any(|not| name == not));
            names.sort();
            names.iter().try_for_each(|name| self.visit(&path.join(name), depth + 1))?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, depth: usize) -> Result<(), ReadError> {
        let kind = kind_of(path);
        if depth > 0 && (kind.is_none() || !path.is_file()) {
            return Ok(());
        }
        // JSON in a folder is most often a fixture, a recording or a report.
        let may_be_data = depth > 0 && kind == Some("json");
        let is_large = || path.metadata().is_ok_and(|file| file.len() > STRICT_BYTES);
        let is_lenient = || depth > STRICT_DEPTH || (depth > 0 && is_large());
        let cause = match self.read(path) {
            Ok(None) => return Ok(()),
            Ok(Some(_)) if may_be_data => return Ok(()),
            Err(_) if may_be_data && !may_be_test(path) => return Ok(()),
            Ok(Some(cause)) => cause,
            Err(ReadError::Content(problem)) if is_lenient() && !may_be_test(path) => {
                self.warnings.push(Problem { cause: format!("left out: {}", problem.cause), ..problem });
                return Ok(());
            }
            Err(ReadError::File(FileError::NotText { .. })) if is_lenient() && !may_be_test(path) => "it is not UTF-8",
            Err(error) => return Err(error),
        };
        if depth == 0 {
            return Err(Problem::new(path, None, format!("no tests found: {cause}")).into());
        }
        self.warnings.push(Problem::new(path, None, format!("left out: {cause}")));
        Ok(())
    }

    /// Keeps the file's tests, or says why it has none.
    fn read(&mut self, path: &Path) -> Result<Option<&'static str>, ReadError> {
        let text = files::read_text(path)?;
        if text.trim_start().starts_with('<') && !text.trim_start().starts_with("<<") {
            let batch = qa_pairs::load(path, &text, self.options, self.warnings)?;
            let cause = batch.is_none().then_some("this XML has no whole `qa_pair`");
            self.found.questions.extend(batch);
            return Ok(cause);
        }
        let document = Document::parse(path, &text)?;
        let has = |keys: &[&str]| keys.iter().any(|key| document.has(key));
        let names_server = document.root.get("server").is_some_and(|server| {
            server.get("command").is_some() || server.get("transport").is_some() || server.get("docker").is_some()
        });
        let has_expectations = matches!(&document.root.kind, Kind::Map(entries)
            if entries.iter().any(|(_, block)| block.get("expect").is_some()));
        if has(&["sessions", "test_files"]) {
            self.found.benchmarks.push(document);
        } else if has(&["generator", "explorer"]) {
            return Ok(Some("this configures agent-benchmark's generator or explorer"));
        } else if has(&["providers"]) && has(&["agents"]) {
            self.found.benchmarks.push(document);
        } else if has(&BLOCKS) || names_server || has_expectations {
            self.found.assertions.push(document);
        } else {
            return Ok(Some("it has no `assert`, `trajectory`, `sessions` or `test_files`"));
        }
        Ok(None)
    }
}

static MARK: LazyLock<Regex> = pattern!(r#"(?im)(^|")(assert(_[a-z]+)?|trajectory|sessions|test_files)"?:|<qa_pair"#);

/// All that is kept of a key, since a file may have millions.
#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
struct IsMark(bool);

impl From<String> for IsMark {
    fn from(key: String) -> Self {
        Self(MARK.is_match(&format!("{key}:")))
    }
}

/// Whether a file that we cannot read has the words of a test in it: if it is JSON, at its top level.
fn may_be_test(path: &Path) -> bool {
    let Ok(text) = files::read_lossy(path) else { return false };
    match serde_json::from_str::<HashMap<IsMark, IgnoredAny>>(&text) {
        Ok(keys) => keys.contains_key(&IsMark(true)),
        Err(_) => serde_json::from_str::<IgnoredAny>(&text).is_err() && MARK.is_match(&text),
    }
}

fn kind_of(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    ["yaml", "yml", "xml", "json"].into_iter().find(|known| extension.eq_ignore_ascii_case(known))
}
