//! `.snapshots.json`: the replies that `assert` blocks got when someone last accepted them.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::checks::{Checks, require};
use super::expect::Reply;
use super::test::Test;
use super::values::shown;
use crate::report::{EvalTest, TestStatus};
use crate::util::files::{self, FileError};
use crate::util::yaml::{Problem, ReadError};

const FILE_NAME: &str = ".snapshots.json";

pub struct Snapshots {
    path: PathBuf,
    is_update: bool,
    saved: RefCell<Vec<Snapshot>>,
}

#[derive(Default, Deserialize)]
struct Stored {
    /// Go writes an empty list as null.
    snapshots: Option<Vec<Snapshot>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Snapshot {
    name: String,
    tool: String,
    text: String,
    is_error: bool,
    checksum: String,
}

impl Snapshots {
    pub fn load(suite: &Path, tests: &[Test], is_update: bool) -> Result<Self, ReadError> {
        let mut names = HashSet::new();
        if let Some(namesake) = tests.iter().find(|test| !names.insert(&test.name)) {
            let cause = format!("another test is also named `{}`, and snapshots go by name", namesake.name);
            return Err(Problem::new(namesake.file.as_ref(), None, cause).into());
        }
        let path = if suite.is_dir() { suite.join(FILE_NAME) } else { suite.with_file_name(FILE_NAME) };
        let stored: Stored = match path.exists() {
            true => serde_json::from_str(&files::read_text(&path)?)
                .map_err(|error| Problem::new(&path, error.line(), format!("not a file of snapshots: {error}")))?,
            false => Stored::default(),
        };
        let mut saved = stored.snapshots.unwrap_or_default();
        // One file of a suite says nothing of which other tests are gone.
        if is_update && suite.is_dir() {
            saved.retain(|snapshot| names.contains(&snapshot.name));
        }
        Ok(Self { path, is_update, saved: saved.into() })
    }

    pub fn judge(&self, entry: EvalTest, tool: &str, reply: Reply) -> EvalTest {
        let mut checks = Checks::default();
        if !self.is_update {
            checks.add("snapshot", self.compare(&entry.name, &reply));
        } else if let Err(error) = self.update(&entry.name, tool, reply) {
            return entry.ended(TestStatus::Errored, error.to_string());
        }
        entry.judged(checks.0)
    }

    fn compare(&self, name: &str, reply: &Reply) -> Result<(), String> {
        let saved = self.saved.borrow();
        let saved = saved.iter().find(|saved| saved.name == name).ok_or("there is none yet; --update saves one")?;
        require(saved.is_error == reply.is_error, || {
            format!("isError was {} and is now {}: {}", saved.is_error, reply.is_error, shown(&reply.text))
        })?;
        require(saved.checksum == checksum(&reply.text), || {
            let same = saved.text.split('\n').zip(reply.text.split('\n')).take_while(|(old, new)| old == new).count();
            let line = |text: &str| text.split('\n').nth(same).map_or("nothing".to_owned(), shown);
            format!("line {} was {} and is now {}; --update accepts it", same + 1, line(&saved.text), line(&reply.text))
        })
    }

    /// Writes the file at once, so that a stopped run keeps what it had.
    fn update(&self, name: &str, tool: &str, Reply { text, is_error }: Reply) -> Result<(), FileError> {
        let new = Snapshot { name: name.to_owned(), tool: tool.to_owned(), checksum: checksum(&text), text, is_error };
        let mut saved = self.saved.borrow_mut();
        match saved.iter_mut().find(|saved| saved.name == name) {
            Some(old) => *old = new,
            None => saved.push(new),
        }
        files::write_whole(&self.path, &format!("{:#}\n", serde_json::json!({"snapshots": *saved})))
    }
}

fn checksum(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))[..16].to_owned()
}
