//! `mcp-audit replay`: each finding of a report again.

use std::path::PathBuf;

use clap::Args;

use super::console::{self, Stream, until_interrupted};
use super::error::{CliError, Exit, usage};
use super::plan::{ConsentArgs, ScopeArgs, plan};
use super::server::{ServerArgs, target};
use super::{oauth, outputs};
use crate::audit::{Audit, Plan};
use crate::catalog::generate::Supplied;
use crate::report::Status;
use crate::report::outputs::ProgressView;
use crate::report::{Report, Severity};
use crate::util::secrets::Secrets;

const AFTER_HELP: &str = "\
Exit codes: 1 a warning or error is still failing, else 3 if one could not run, else 0; 2 bad flags or files.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ReplayArgs {
    /// A report that an audit wrote with --json
    #[arg(value_name = "REPORT.json")]
    report: PathBuf,
    /// The server's command, in place of --server
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["server", "config"])]
    words: Vec<String>,
    #[command(flatten)]
    consent: ConsentArgs,
    /// A value that the audit was given; allows it to be sent unchanged
    #[arg(long, value_name = "TOOL.ARG=JSON")]
    value: Vec<Supplied>,
    /// Write the outcome as JSON; - is stdout
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn replay(args: ReplayArgs) -> Result<Exit, CliError> {
    let ReplayArgs { report: path, words, mut server, consent, value, json } = args;
    server.take_words(&words);
    let mut plan = plan(&server, &ScopeArgs { consent, value, ..ScopeArgs::default() })?;
    plan.scope.ask = super::consent::at_terminal();
    let target = target(&server)?;
    let secrets = Secrets::of(&target);
    let stored = Report::read(&path).map_err(|error| usage(secrets.redact(&error.to_string())))?;
    let inputs: Vec<_> = [path.as_path()].into_iter().chain(server.config.as_deref()).collect();
    json.iter().try_for_each(|output| outputs::check("--json", output, &inputs))?;
    oauth::log_in(&target, &secrets).await?;
    let progress = ProgressView::start();
    let mut audit = Audit::new(target.clone(), Plan { seed: stored.seed, ..plan }, progress.listener(secrets.clone()))
        .map_err(|error| CliError::audit(error, &secrets))?;
    let replay = until_interrupted(crate::audit::replay::replay(&mut audit, &stored, None)).await;
    audit.finish(replay.is_none()).await;
    drop(progress);
    let Some(replay) = replay.transpose().map_err(|error| CliError::audit(error, &secrets))? else {
        return Ok(Exit::Interrupted);
    };

    let stream = if json.as_deref().is_some_and(console::is_stdout) { Stream::Err } else { Stream::Out };
    stream.print(&crate::report::outputs::replay(&replay, &stream.style()));
    json.iter().try_for_each(|path| console::deliver(path, &crate::report::outputs::json(&replay)))?;
    oauth::check_lapse(&target, &secrets)?;
    let any = |status| replay.findings.iter().any(|found| found.status == status && found.severity > Severity::Note);
    Ok(if any(Status::StillFailing) {
        Exit::Failed
    } else if any(Status::CouldNotRun) {
        Exit::CouldNotAudit
    } else {
        Exit::Passed
    })
}
