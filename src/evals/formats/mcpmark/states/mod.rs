//! The start states: each is made afresh for one run of one task, and undone afterwards.

pub mod commands;
mod filesystem;
mod github;
mod notion;
mod playwright;
pub mod postgres;
mod rest;
mod undo;
mod website;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use futures_util::future::LocalBoxFuture;

pub use super::task::Task;
pub use undo::Undo;

use crate::evals::{Context, Options};
use crate::protocol::target::Target;

/// By the name of their folder under `tasks`.
pub const SERVICES: &[(&str, &dyn Service)] = &[
    ("filesystem", &filesystem::Filesystem),
    ("github", &github::GitHub),
    ("notion", &notion::Notion),
    ("playwright", &playwright::Playwright::Pages),
    ("playwright_webarena", &playwright::Playwright::Application),
    ("postgres", &postgres::Postgres),
];

pub trait Service {
    /// What is missing for this task, and how to supply it. Asked before anything is made, launched or sent.
    fn check(&self, task: &Task, options: &Options) -> Result<(), SetUpError>;

    /// The files and folders outside the task's own that make its state: a stored result is stale if they change.
    fn sources(&self, _task: &Task, _options: &Options) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether runs can overlap without seeing each other.
    fn is_isolated(&self) -> bool {
        true
    }

    fn set_up<'a>(&'a self, site: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>>;
}

/// One run of one task.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub task: &'a Task,
    /// Credentials that a state reads go into its `secrets`.
    pub context: &'a Context,
    /// For what the state makes: `mcp_audit_` and 16 random letters.
    pub name: &'a str,
    /// An empty folder that is removed afterwards, and that `{{fixture}}` names.
    pub folder: &'a Path,
    /// Add a step before making the thing that it undoes, or as soon as that can be named.
    pub undo: &'a Undo,
}

#[derive(Default)]
pub struct State {
    /// Used unless the user gave `--server`.
    pub server: Option<Target>,
    /// Added to the environment of the server, ours or the user's.
    pub server_variables: Vec<(String, String)>,
    /// Follows the description in the prompt.
    pub note: String,
    pub verifier_arguments: Vec<String>,
    pub verifier_variables: Vec<(String, String)>,
    /// Names and values of what differs from run to run, apart from the site's name and folder.
    pub varying: Vec<(String, String)>,
}

/// Makes a run `errored`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetUpError(pub String);

pub fn service(name: &str) -> Option<&'static dyn Service> {
    SERVICES.iter().find(|(known, _)| *known == name).map(|(_, service)| *service)
}

pub fn variable(name: &str, value: impl AsRef<OsStr>) -> (String, String) {
    (name.to_owned(), value.as_ref().to_string_lossy().into_owned())
}

impl Site<'_> {
    /// A place for a file of this run, outside the folder that the agent works in.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.folder.with_file_name(name)
    }
}
