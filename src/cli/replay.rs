//! `mcp-audit replay`: each finding of a report again.

use super::args::{ReplayArgs, ScopeArgs};
use super::console::{self, Stream, until_interrupted};
use super::error::{CliError, Exit};
use super::oauth;
use super::plan::{plan, target};
use crate::audit::replay::Status;
use crate::audit::{Audit, Plan};
use crate::files;
use crate::report::{self, ProgressView};
use crate::scorecard::{Report, Severity};
use crate::secrets::Secrets;

pub async fn replay(args: ReplayArgs) -> Result<Exit, CliError> {
    let ReplayArgs { report: path, words, mut server, include_writes, no_sandbox, allow_tool, value, json } = args;
    server.take_words(&words);
    let plan = plan(&server, &ScopeArgs { include_writes, no_sandbox, allow_tool, value, ..ScopeArgs::default() })?;
    let target = target(&server)?;
    let secrets = Secrets::of(&target);
    let stored = Report::read(&path).map_err(|error| CliError::Usage(secrets.redact(&error.to_string())))?;
    if let Some(output) = json.as_deref().filter(|output| !console::is_stdout(output)) {
        if output.canonicalize().is_ok_and(|output| path.canonicalize().is_ok_and(|input| input == output)) {
            return Err(CliError::Usage("--json would overwrite the report that is being replayed".to_owned()));
        }
        files::check_writable(output)?;
    }
    oauth::log_in(&target, &secrets).await?;
    let progress = ProgressView::start();
    let mut audit = Audit::new(target.clone(), Plan { seed: stored.seed, ..plan }, progress.listener(secrets.clone()))
        .map_err(|error| CliError::audit(error, &secrets))?;
    let replay = until_interrupted(audit.replay(&stored)).await;
    audit.finish(replay.is_none()).await;
    drop(progress);
    let Some(replay) = replay.transpose().map_err(|error| CliError::audit(error, &secrets))? else {
        return Ok(Exit::Interrupted);
    };

    let stream = if json.as_deref().is_some_and(console::is_stdout) { Stream::Err } else { Stream::Out };
    stream.print(&report::replay(&replay, &stream.style()));
    json.iter().try_for_each(|path| console::deliver(path, &report::json(&replay)))?;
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
