//! A task's own set-up and tear-down commands, which work alone or on top of another state.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use parking_lot::Mutex;

use super::super::variables;
use super::{Service, SetUpError, Site, State, Task, variable};
use crate::evals::Options;
use crate::evals::command::{self, Finished, LaunchError};
use crate::protocol::target::CommandLine;

/// For each command that makes or undoes a state.
const LIMIT: Duration = Duration::from_secs(300);

/// A service that we do not know: its tasks bring everything.
pub struct Custom;

impl Service for Custom {
    fn check(&self, task: &Task, _: &Options) -> Result<(), SetUpError> {
        require_set_up(task)
    }

    fn set_up<'a>(&'a self, _: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>> {
        Box::pin(async { Ok(State::default()) })
    }
}

pub fn require_set_up(task: &Task) -> Result<(), SetUpError> {
    let advice = || format!("no start state is built in for {}: give the task a set_up in its meta.json", task.service);
    task.set_up.as_ref().map(drop).ok_or_else(|| SetUpError(advice()))
}

/// Runs `set_up`, and adds the variables that it writes down to the state.
pub async fn extend(state: &mut State, site: Site<'_>) -> Result<(), SetUpError> {
    let exports = site.aside("variables");
    let own = [
        variable("MCP_TASK_DIR", &site.task.folder),
        variable("MCP_STATE_DIR", site.folder),
        variable("MCP_STATE_NAME", site.name),
    ];
    state.server_variables.extend(own.clone());
    state.verifier_variables.extend(own);
    let line = |script: &str| CommandLine {
        environment: [variables::fallbacks(), &state.verifier_variables, &[variable("MCP_STATE_ENV", &exports)]]
            .concat(),
        directory: Some(site.task.folder.clone()),
        ..command::shell(script)
    };
    let (set_up, tear_down) = (site.task.set_up.as_deref().map(line), site.task.tear_down.as_deref().map(line));

    // Kept before the tear-down is added, so that what `set_up` left running is still there for it.
    let background = Arc::new(Mutex::new(None));
    site.undo.keep(background.clone());
    if let Some(tear_down) = tear_down {
        let exports = exports.clone();
        site.undo.add(move || {
            let mut line = tear_down.clone();
            line.environment.extend(variables::read(&exports).unwrap_or_default());
            async move { output("tear_down", &line).await.map(drop).map_err(|error| error.0) }
        });
    }
    let Some(set_up) = set_up else { return Ok(()) };
    let mut process = None;
    let finished = command::run_keeping(&set_up, LIMIT, Some(&mut process)).await;
    *background.lock() = process;
    let exported = if exports.exists() { variables::read(&exports) } else { Ok(Vec::new()) };
    // First, since a failing command may have printed one.
    exported.iter().flatten().for_each(|(name, value)| site.context.secrets.add_variable(name, value));
    succeeded("set_up", finished)?;
    let exported = exported.map_err(|error| SetUpError(format!("set_up wrote a broken MCP_STATE_ENV: {error}")))?;
    let is_distinctive = |(_, value): &&(String, String)| value.len() >= 8 && !site.context.secrets.appear_in(value);
    state.varying.extend(exported.iter().filter(is_distinctive).cloned());
    state.server_variables.extend(exported.clone());
    state.verifier_variables.extend(exported);
    Ok(())
}

/// The stdout of a command that has to succeed.
pub async fn output(title: &str, line: &CommandLine) -> Result<String, SetUpError> {
    succeeded(title, command::run(line, LIMIT).await)
}

fn succeeded(title: &str, finished: Result<Finished, LaunchError>) -> Result<String, SetUpError> {
    let finished = finished.map_err(|error| SetUpError(error.to_string()))?;
    finished.failure().map_or(Ok(finished.stdout), |failure| Err(SetUpError(format!("{title} {failure}"))))
}
