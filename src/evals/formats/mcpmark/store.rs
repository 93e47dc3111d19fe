//! Keeps each run's result on disk, so that a stopped experiment resumes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::attempt::Attempt;
use crate::evals::{Context, Options};
use crate::protocol::target::Target;
use crate::report::{EvalTest, TestStatus};
use crate::sandbox::survey_fixture;
use crate::util::files::{self, FileError};
use crate::util::secrets::looks_secret;
use crate::util::text::stable_hash;

/// Marks an experiment's folder, so that it is not searched for tests.
pub const MARKER: &str = ".mcp-audit-results";
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Store {
    folder: PathBuf,
    /// Many runs share one start state, which is read once.
    digests: RefCell<HashMap<PathBuf, String>>,
}

/// Where one run is kept.
pub struct Slot<'a> {
    store: &'a Store,
    context: &'a Context,
    folder: PathBuf,
    basis: Basis,
}

/// Digests of what a result depends on.
#[derive(Clone, Serialize, Deserialize)]
struct Basis {
    task: String,
    server: String,
    model: String,
    limits: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    basis: Basis,
    test: EvalTest,
}

impl Store {
    pub fn of(options: &Options) -> Option<Self> {
        let (name, folder) = (options.mcpmark.exp_name.as_deref(), options.mcpmark.output_dir.as_deref());
        let folder = folder.or(name.map(|_| Path::new("results")))?.join(below(name.unwrap_or("default")));
        Some(Self { folder, digests: RefCell::default() })
    }

    /// Fails now if the result could not be kept later.
    pub fn slot<'a>(&'a self, attempt: &Attempt<'a>, test: &EvalTest) -> Result<Slot<'a>, FileError> {
        let folder = self.folder.join(below(&format!("{}/run-{}/{}", attempt.model.title(), test.trial, test.name)));
        files::check_writable(&folder.join("result.json"))?;
        let marker = self.folder.join(MARKER);
        File::create(&marker).map_err(|source| FileError::Write { path: marker, source })?;
        Ok(Slot { store: self, context: attempt.context, folder, basis: self.basis(attempt)? })
    }

    fn basis(&self, attempt: &Attempt) -> Result<Basis, FileError> {
        let Attempt { task, model, context, .. } = attempt;
        let options = &context.options;
        let sources = [task.folder.clone()].into_iter().chain(attempt.service().sources(task, options));
        let contents = sources.map(|path| self.digest(path)).collect::<Result<Vec<_>, _>>()?;
        // Credentials are left out: they change while the server stays the same.
        let server = match &options.target {
            Some(Target::Command(line)) => {
                let environment: Vec<_> = line.environment.iter().filter(|(name, _)| !looks_secret(name)).collect();
                format!("{:?}", (&line.program, &line.arguments, environment, &line.directory))
            }
            Some(Target::Remote(endpoint)) => endpoint.url.to_string(),
            None => String::new(),
        };
        let limits = (options.max_turns, options.max_tokens, options.timeout, options.mcpmark.task_timeout);
        let hash = |text: String| format!("{:016x}", stable_hash(&[&text]));
        Ok(Basis {
            task: hash(contents.join(" ")),
            server: hash(format!("{} {:?}", context.secrets.redact(&server), options.revision)),
            model: hash(format!("{} {:?}", model.title(), model.base_url)),
            limits: hash(format!("{limits:?}")),
        })
    }

    fn digest(&self, path: PathBuf) -> Result<String, FileError> {
        if let Some(known) = self.digests.borrow().get(&path) {
            return Ok(known.clone());
        }
        let digest = self.read_digest(&path).map_err(|source| FileError::Read { path: path.clone(), source })?;
        self.digests.borrow_mut().insert(path, digest.clone());
        Ok(digest)
    }

    fn read_digest(&self, path: &Path) -> io::Result<String> {
        let mut hasher = Sha256::new();
        if path.is_dir() {
            // The results may be kept inside the task.
            let (path, results) = (path.canonicalize()?, self.folder.canonicalize()?);
            for entry in survey_fixture(&path)? {
                let whole = path.join(&entry.path);
                if whole.starts_with(&results) || entry.path.iter().any(|part| part == "__pycache__") {
                    continue;
                }
                hasher.update([entry.path.as_os_str().as_encoded_bytes(), b"\0"].concat());
                if entry.metadata.is_file() {
                    hasher.update(self.read_digest(&whole)?);
                }
            }
        } else {
            io::copy(&mut File::open(path)?, &mut hasher)?;
        }
        Ok(format!("{:x}", hasher.finalize()))
    }
}

impl Slot<'_> {
    /// The verdict of an earlier run, if it still holds. A notice says what was taken and what was not.
    pub fn earlier(&self) -> Option<EvalTest> {
        let Stored { basis, test } =
            serde_json::from_str(&files::read_text(&self.folder.join("result.json")).ok()?).ok()?;
        if !matches!(test.status, TestStatus::Passed | TestStatus::Failed) {
            return None;
        }
        let (options, place) = (&self.context.options, self.store.folder.display());
        let objections = [
            (basis.task != self.basis.task, "their task or its start state has changed"),
            (basis.server != self.basis.server, "they came from another server"),
            (basis.model != self.basis.model, "they came from another model"),
            (basis.limits != self.basis.limits, "they had other limits"),
            (options.record.is_some() || options.replay.is_some(), "a recording needs every run"),
        ];
        if let Some((_, why)) = objections.iter().find(|(holds, _)| *holds) {
            self.context.notice(format!("Results in {place} were run again and replaced: {why}."));
            return None;
        }
        self.context.notice(format!(
            "Results in {place} were reused, so their calls did not go through the rules. Another --exp-name starts \
             afresh."
        ));
        Some(test)
    }

    pub fn keep(&self, test: &EvalTest, messages: &str) -> Result<(), FileError> {
        let write = |name, text: &str| files::write_whole(&self.folder.join(name), &self.context.secrets.redact(text));
        write("messages.json", messages)?;
        let stored = serde_json::json!(Stored { basis: self.basis.clone(), test: test.clone() });
        write("result.json", &format!("{stored:#}\n"))
    }
}

/// A relative path that cannot lead upwards, and that every system can spell.
fn below(name: &str) -> PathBuf {
    let encode = |part| utf8_percent_encode(part, UNSAFE).to_string();
    name.split('/')
        .map(|part| if part.starts_with('.') { encode(part).replace('.', "%2E") } else { encode(part) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_below_its_folder() {
        assert_eq!(below("/../ollama/qwen2.5:7b"), Path::new("%2E%2E/ollama/qwen2.5%3A7b"));
    }
}
