//! `mcp-audit lint`: the checks that need no call, on a server or a saved list.

mod saved;

use std::path::PathBuf;

use clap::Args;
use globset::{Glob, GlobSet};

use super::args::{OutputArgs, ScopeArgs, ServerArgs};
use super::console::{self, Stream, until_interrupted};
use super::error::{CliError, Exit};
use super::oauth;
use super::plan::plan;
use crate::audit::{Audit, Plan};
use crate::files;
use crate::report::{self, ProgressView, Style};
use crate::safety::{Policy, Secrets};
use crate::scorecard::{Area, Gate, Passed, Report};

#[derive(Args)]
pub struct LintArgs {
    /// A saved list: a `tools/list` result, a whole reply, or an array of tools
    #[arg(conflicts_with_all = ["server", "config", "words", "transport", "env", "header", "cwd", "fixture"])]
    file: Option<PathBuf>,
    /// The server's command, in place of --server
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["server", "config"])]
    words: Vec<String>,
    /// Check only matching tools
    #[arg(long, value_name = "GLOB")]
    tool: Vec<Glob>,
    /// Leave matching tools out
    #[arg(long, value_name = "GLOB")]
    skip_tool: Vec<Glob>,
    /// Run the server uncontained
    #[arg(long)]
    no_sandbox: bool,
    /// Recorded in the report; nothing here is random
    #[arg(long, value_name = "N", default_value_t = 0, hide = true)]
    seed: u64,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn lint(args: LintArgs) -> Result<Exit, CliError> {
    let LintArgs { file, words, tool, skip_tool, no_sandbox, seed, mut server, output } = args;
    if !words.is_empty() {
        server.server = Some(shell_words::join(&words));
    }
    let scope = ScopeArgs { tool, skip_tool, no_sandbox, seed: Some(seed), ..ScopeArgs::default() };
    if let Some(path) = output.json.as_deref().filter(|path| !console::is_stdout(path)) {
        let input = file.as_ref().and_then(|file| file.canonicalize().ok());
        if input.is_some() && input == path.canonicalize().ok() {
            return Err(CliError::Usage("--json would overwrite the list that is being checked".to_owned()));
        }
        files::check_writable(path)?;
    }
    let report = match file {
        Some(path) => {
            let set = |globs: &[Glob]| GlobSet::new(globs).map_err(|error| CliError::Usage(error.to_string()));
            let policy = Policy { only: set(&scope.tool)?, skipped: set(&scope.skip_tool)?, ..Policy::default() };
            Some(Report { seed, ..saved::report(&path, server.protocol, &policy, &output.ignore)? })
        }
        None if server.server.is_none() && server.config.is_none() => {
            return Err(CliError::Usage("name a saved list, or a server as in --server \"npx my-server\"".to_owned()));
        }
        None => of_server(Plan { ignores: output.ignore, ..plan(&server, &scope)? }).await?,
    };
    let Some(report) = report else { return Ok(Exit::Interrupted) };

    let passed = Gate { threshold: output.threshold }.judge(&report);
    let stream = if output.json.as_deref().is_some_and(console::is_stdout) { Stream::Err } else { Stream::Out };
    stream.print(&report::terminal(&report, &passed, &Style { is_verbose: output.verbose, ..stream.style() }));
    output.json.iter().try_for_each(|path| console::deliver(path, &report::json(&report)))?;
    Ok(match passed {
        _ if report.interrupted => Exit::Interrupted,
        Passed::No(_) => Exit::Failed,
        _ => Exit::Passed,
    })
}

/// `None` if it was interrupted before the server answered.
async fn of_server(plan: Plan) -> Result<Option<Report>, CliError> {
    let plan = Plan { sections: vec![Area::Conformance, Area::Compatibility], lint_only: true, ..plan };
    let secrets = Secrets::of(&plan.target);
    oauth::log_in(&plan.target, &secrets).await?;
    let progress = ProgressView::start();
    let mut audit =
        Audit::new(plan, progress.listener(secrets.clone())).map_err(|error| CliError::audit(error, &secrets))?;
    let ran = until_interrupted(audit.run()).await;
    let report = audit.finish(ran.is_none()).await;
    ran.transpose().map_err(|error| CliError::audit(error, &secrets))?;
    Ok(report)
}
