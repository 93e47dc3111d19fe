//! A copied folder.

use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;

use super::super::task::find;
use super::super::variables;
use super::{Service, SetUpError, Site, State, Task, variable};
use crate::evals::Options;
use crate::protocol::target::{CommandLine, Target};
use crate::sandbox::copy_fixture;
use crate::util::placeholders::FIXTURE;

const SERVER: &str = "@modelcontextprotocol/server-filesystem@2025.12.18";

pub struct Filesystem;

fn test_root() -> PathBuf {
    variables::setting("FILESYSTEM_TEST_ROOT").unwrap_or_else(|| "test_environments".to_owned()).into()
}

fn original(task: &Task, options: &Options) -> Option<PathBuf> {
    let given =
        |fixture: &PathBuf| find(fixture, &task.category).filter(|path| path.is_dir()).unwrap_or(fixture.clone());
    task.own_or_shared("state")
        .or_else(|| options.fixture.as_ref().map(given))
        .or_else(|| find(&test_root(), &task.category))
}

impl Service for Filesystem {
    fn check(&self, task: &Task, options: &Options) -> Result<(), SetUpError> {
        if original(task, options).is_some() || task.set_up.is_some() {
            return Ok(());
        }
        Err(SetUpError(format!(
            "it has no start state: put the files in a folder named state in the task or its category, or in {}, \
             or give --fixture",
            test_root().join(&task.category).display()
        )))
    }

    fn sources(&self, task: &Task, options: &Options) -> Vec<PathBuf> {
        original(task, options).into_iter().collect()
    }

    fn set_up<'a>(&'a self, site: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>> {
        Box::pin(async move {
            if let Some(original) = original(site.task, &site.context.options) {
                copy_fixture(&original, site.folder)
                    .map_err(|error| SetUpError(format!("could not copy {}: {error}", original.display())))?;
            }
            let variables = vec![variable("FILESYSTEM_TEST_DIR", site.folder)];
            Ok(State {
                server: Some(Target::Command(CommandLine::new("npx", &["-y", SERVER, FIXTURE]))),
                server_variables: variables.clone(),
                note: format!("The files are in the folder {}", site.folder.display()),
                verifier_variables: variables,
                ..State::default()
            })
        })
    }
}
