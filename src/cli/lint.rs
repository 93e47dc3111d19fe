//! `mcp-audit lint`: the checks that need no call, on a server or a saved list.

mod saved;

use std::path::PathBuf;

use clap::Args;
use globset::Glob;

use super::console::until_interrupted;
use super::error::{CliError, Exit, usage};
use super::oauth;
use super::outputs::{OutputArgs, Outputs};
use super::plan::{ConsentArgs, ScopeArgs, plan};
use super::server::{ServerArgs, target};
use crate::audit::{Audit, Plan};
use crate::protocol::target::Target;
use crate::report::outputs::{self, ProgressView, Style};
use crate::report::{Area, Gate, Passed, Report};
use crate::sandbox::AllowedHost;
use crate::util::secrets::Secrets;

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
    /// Let the sandboxed server connect there
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_net: Vec<AllowedHost>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub async fn lint(args: LintArgs) -> Result<Exit, CliError> {
    let LintArgs { file, words, tool, skip_tool, no_sandbox, allow_net, mut server, output } = args;
    server.take_words(&words);
    let consent = ConsentArgs { no_sandbox, allow_net, ..ConsentArgs::default() };
    let scope = ScopeArgs { tool, skip_tool, consent, seed: Some(0), ..ScopeArgs::default() };
    let outputs = Outputs::prepare(output.files(), file.as_deref().or(server.config.as_deref()).as_slice())?;
    let report = match file {
        Some(path) => Some(saved::report(&path, server.protocol, &scope.policy()?, &output.ignore)?),
        None if !server.is_named() => {
            return Err(usage("name a saved list, or a server as in --server \"npx my-server\""));
        }
        None => of_server(target(&server)?, Plan { ignores: output.ignore.clone(), ..plan(&server, &scope)? }).await?,
    };
    let Some(mut report) = report else { return Ok(Exit::Interrupted) };

    Gate::new(output.threshold, Default::default()).decide(&mut report, false);
    let stream = outputs.stream();
    stream.print(&outputs::terminal(&report, &Style { is_verbose: output.verbose, ..stream.style() }));
    outputs.write(&report)?;
    Ok(match report.verdict() {
        _ if report.interrupted => Exit::Interrupted,
        Passed::No(_) => Exit::Failed,
        _ => Exit::Passed,
    })
}

/// `None` if it was interrupted before the server answered.
async fn of_server(target: Target, plan: Plan) -> Result<Option<Report>, CliError> {
    let plan = Plan { sections: vec![Area::Conformance, Area::Compatibility], lint_only: true, ..plan };
    let secrets = Secrets::of(&target);
    oauth::log_in(&target, &secrets).await?;
    let progress = ProgressView::start();
    let mut audit = Audit::new(target, plan, progress.listener(secrets.clone()))
        .map_err(|error| CliError::audit(error, &secrets))?;
    let ran = until_interrupted(audit.run(None)).await;
    let report = audit.finish(ran.is_none()).await;
    ran.transpose().map_err(|error| CliError::audit(error, &secrets))?;
    Ok(report)
}
