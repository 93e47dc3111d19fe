//! `mcp-audit`, `mcp-audit audit` and `mcp-audit demo`.

use super::args::{AuditArgs, DemoArgs, ScopeArgs, ServerArgs};
use super::console::{self, Stream, until_interrupted};
use super::error::{CliError, Exit};
use super::oauth;
use super::plan::{plan, server_flags};
use crate::audit::{Audit, Plan};
use crate::files;
use crate::report::suite::{self, Sources, Suite};
use crate::report::{self, ProgressView, Style};
use crate::safety::Secrets;
use crate::scorecard::{Gate, Passed};

pub async fn audit(mut args: AuditArgs) -> Result<Exit, CliError> {
    if !args.words.is_empty() {
        args.server.server = Some(shell_words::join(&args.words));
    }
    let AuditArgs { server, scope, output, emit_suite, .. } = args;
    let plan = Plan { ignores: output.ignore, ..plan(&server, &scope)? };
    output.json.iter().filter(|path| !console::is_stdout(path)).try_for_each(|path| files::check_writable(path))?;
    emit_suite.iter().try_for_each(|folder| suite::prepare(folder))?;
    let (secrets, target, timeout) = (Secrets::of(&plan.target), plan.target.clone(), plan.limits.timeout);
    oauth::log_in(&target, &secrets).await?;
    let progress = ProgressView::start();
    let mut audit =
        Audit::new(plan, progress.listener(secrets.clone())).map_err(|error| CliError::audit(error, &secrets))?;
    let ran = until_interrupted(async { if scope.dry_run { audit.rehearse().await } else { audit.run().await } }).await;
    let budgets = audit.budgets();
    let scratch = audit.fuzzer.harness.scratch.clone();
    let tools: Vec<_> = audit.fuzzer.runs.iter().map(|run| run.tool.clone()).collect();
    let report = audit.finish(ran.is_none()).await;
    drop(progress);
    let ran = ran.transpose().map_err(|error| CliError::audit(error, &secrets));
    // A server that turns us away still gets the checks that need no credentials.
    let Some(report) = report.filter(|report| ran.is_ok() || report.is_locked_out()) else {
        return ran.map(|_| Exit::Interrupted);
    };

    let stream = if output.json.as_deref().is_some_and(console::is_stdout) { Stream::Err } else { Stream::Out };
    let style = Style {
        call_command: format!(
            "{} call {}{}",
            own_name(),
            server_flags(&server, &secrets),
            if report.contained { " --sandbox" } else { "" }
        ),
        is_verbose: output.verbose,
        ..stream.style()
    };
    let passed = Gate { threshold: output.threshold }.judge(&report);
    stream.print(&if scope.dry_run {
        report::table(&["Tool", "Lane", "Calls"], &[], budgets, &style)
    } else {
        report::terminal(&report, &passed, &style)
    });
    output.json.iter().try_for_each(|path| console::deliver(path, &report::json(&report)))?;
    ran.or_else(|error| oauth::check_lapse(&target, &secrets).and(Err(error)))?;
    if let Some(folder) = emit_suite {
        let tests =
            Suite::new(&Sources { report: &report, target: &target, secrets: &secrets, tools: &tools, timeout });
        stream.print(&format!("\n{}", suite::write(&tests, &folder, &scratch, &secrets)?));
    }
    oauth::check_lapse(&target, &secrets)?;
    Ok(match passed {
        _ if report.interrupted => Exit::Interrupted,
        _ if scope.dry_run => Exit::Passed,
        Passed::Yes => Exit::Passed,
        Passed::No(_) => Exit::Failed,
        Passed::NothingTested => Exit::CouldNotAudit,
    })
}

pub async fn demo(args: DemoArgs) -> Result<Exit, CliError> {
    let server = ServerArgs { server: Some(format!("{} demo-server", own_name())), ..ServerArgs::default() };
    let scope = ScopeArgs { seed: Some(args.seed), ..ScopeArgs::default() };
    let exit = audit(AuditArgs { words: Vec::new(), server, scope, output: args.output, emit_suite: None }).await?;
    if exit != Exit::Failed {
        return Ok(exit);
    }
    Stream::Err.print("\nThe demo's server has bugs on purpose. Now try yours: mcp-audit --server \"npx my-server\"\n");
    Ok(Exit::Passed)
}

/// This program as the user ran it, so that a pasted command works before it is installed.
fn own_name() -> String {
    let invoked = std::env::args_os().next().map_or("mcp-audit".to_owned(), |name| name.to_string_lossy().into_owned());
    shell_words::quote(&invoked).into_owned()
}
