//! Runs a task's own verifier.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::states::{SetUpError, State, variable};
use super::task::{Task, find};
use super::variables;
use crate::evals::command;
use crate::protocol::target::CommandLine;
use crate::report::EvalCheck;

const LIMIT: Duration = Duration::from_secs(300);

pub struct Verifier(CommandLine);

pub fn script(folder: &Path) -> Option<PathBuf> {
    ["verify.py", "verify.sh"].into_iter().find_map(|name| find(folder, name))
}

/// The command that runs a task's Python or shell script.
pub fn interpreted(script: &Path, task: &Task) -> CommandLine {
    let arguments = vec![script.to_string_lossy().into_owned()];
    if script.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sh")) {
        return CommandLine { program: "sh".to_owned(), arguments, ..CommandLine::default() };
    }
    let python = if cfg!(windows) || which::which("python3").is_err() { "python" } else { "python3" };
    let mut environment = vec![variable("PYTHONDONTWRITEBYTECODE", "1"), variable("PYTHONUTF8", "1")];
    // Some scripts import `tasks.utils`.
    if let Some(root) = task.folder.ancestors().find(|folder| folder.join("tasks/utils").is_dir()) {
        let inherited = variables::setting("PYTHONPATH");
        let paths = inherited.iter().flat_map(std::env::split_paths).chain([root.to_owned()]);
        environment.extend(std::env::join_paths(paths).map(|paths| variable("PYTHONPATH", paths)));
    }
    CommandLine { program: python.to_owned(), arguments, environment, directory: None }
}

impl Verifier {
    pub fn of(task: &Task) -> Result<Self, SetUpError> {
        let missing = || SetUpError("it has no verifier: add verify.py or verify.sh".to_owned());
        let mut line = interpreted(&script(&task.folder).ok_or_else(missing)?, task);
        which::which(&line.program).map_err(|_| SetUpError(format!("its verifier needs {} on PATH", line.program)))?;
        line.environment.splice(..0, variables::fallbacks().iter().cloned());
        Ok(Self(line))
    }

    /// An error means that the verifier could not judge.
    pub async fn judge(self, state: &State, messages: &Path) -> Result<EvalCheck, SetUpError> {
        let Self(mut line) = self;
        line.arguments.extend(state.verifier_arguments.iter().cloned());
        line.environment.extend(state.verifier_variables.iter().cloned().chain([variable("MCP_MESSAGES", messages)]));
        let finished = command::run(&line, LIMIT).await.map_err(|error| SetUpError(error.to_string()))?;
        let detail = finished.failure();
        let last_words = finished.stderr.lines().last().unwrap_or_default();
        if detail.is_some() && last_words.starts_with("ModuleNotFoundError:") {
            return Err(SetUpError(format!("its verifier needs a Python package that is not installed: {last_words}")));
        }
        Ok(EvalCheck { name: "verifier".to_owned(), passed: detail.is_none(), detail })
    }
}
