//! `mcp-audit`, `mcp-audit audit`, `mcp-audit run` and `mcp-audit load`: one pass each.

use super::console::{own_name, until_interrupted, warn};
use super::error::{CliError, Exit};
use super::evals::Extras;
use super::load::LoadCommand;
use super::run::RunArgs;
use super::server_flags::server_flags;
use super::setup::{AuditArgs, Mode, Setup};
use super::{consent, oauth};
use crate::audit::dry_run;
use crate::report::Report;
use crate::report::outputs::suite::{self, Sources, Suite};
use crate::report::outputs::{self, ProgressView, Style};

pub async fn audit(args: AuditArgs) -> Result<Exit, CliError> {
    let only_evals = !args.evals.evals.is_empty() && !args.server.is_named() && args.words.is_empty();
    pass(args, if only_evals { Mode::Evals(Extras::default()) } else { Mode::Audit }).await
}

pub async fn run(args: RunArgs) -> Result<Exit, CliError> {
    let (args, extras) = args.resolve()?;
    pass(args, Mode::Evals(extras)).await
}

pub async fn load(command: LoadCommand) -> Result<Exit, CliError> {
    let (args, prepared) = command.resolve()?;
    pass(args, Mode::Load(Box::new(prepared))).await
}

async fn pass(mut args: AuditArgs, mode: Mode) -> Result<Exit, CliError> {
    let mut setup = Setup::new(&mut args, mode)?;
    setup.plan.scope.ask = consent::at_terminal();
    let (Setup { target, secrets, gate, outputs, plan, .. }, is_dry_run) = (&setup, args.scope.dry_run);
    args.emit_suite.iter().try_for_each(|folder| suite::prepare(folder))?;
    let (progress, mut warnings) = (ProgressView::new(), Vec::new());
    let pass = setup.pass(progress.listener(secrets.clone()), &mut warnings);
    warnings.iter().for_each(|warning| warn(secrets.redact(&warning.to_string())));
    let mut pass = pass?;
    if let Some(target) = target {
        oauth::log_in(target, secrets).await?;
    }
    progress.show();
    let ran = until_interrupted(async { if is_dry_run { pass.rehearse().await } else { pass.run().await } }).await;
    let budgets = pass.audit.as_ref().map(|audit| (dry_run::budgets(audit), dry_run::phases(audit)));
    let audited = pass.audit.as_ref().map(|audit| (audit.engine.server.scratch.clone(), audit.engine.tools.all()));
    let was_sandboxed = pass.audit.as_ref().is_some_and(|audit| audit.launch.began_contained());
    let listed = if matches!(ran, Some(Ok(()))) { pass.listed() } else { None };
    let evals = pass.evals.context.clone();
    let mut report = pass.finish(ran.is_none()).await;
    if let Some(report) = report.as_mut()
        && !is_dry_run
    {
        let stop = async {
            until_interrupted(std::future::pending::<()>()).await;
        };
        setup.compare(report, listed, progress.listener(secrets.clone()), stop).await;
    }
    drop(progress);
    let ran = ran.transpose().map_err(|error| CliError::audit(error, secrets));
    // A server that turns us away still gets the checks that need no credentials, and evals that were paid for are kept.
    let has_results = |report: &Report| report.is_locked_out() || report.has_judged_evals();
    let Some(mut report) = report.filter(|report| ran.is_ok() || has_results(report)) else {
        return ran.map(|_| Exit::Interrupted);
    };

    let stream = outputs.stream();
    let hosts = plan.allowed_net.iter().map(|host| format!(" --allow-net {}", shell_words::quote(&host.to_string())));
    let sandbox = if was_sandboxed { format!(" --sandbox{}", hosts.collect::<String>()) } else { String::new() };
    let call_command =
        target.as_ref().map(|_| format!("{} call {}{sandbox}", own_name(), server_flags(&args.server, secrets)));
    let style = Style { call_command, is_verbose: args.output.verbose, ..stream.style() };
    gate.decide(&mut report, ran.is_err());
    if is_dry_run {
        let plan = budgets.into_iter().flat_map(|(tools, phases)| {
            [
                outputs::table(&["Tool", "Call policy", "Calls"], &[], tools, &style),
                outputs::table(&["Phase", "Runs"], &[], phases, &style),
            ]
        });
        let tests = report.sections.evals.as_ref().map(|evals| outputs::planned_evals(evals, &style));
        stream.print(&plan.chain(tests).collect::<Vec<_>>().join("\n"));
    } else {
        stream.print(&outputs::terminal(&report, &style));
    }
    setup.write(&report)?.iter().for_each(warn);
    let check_lapse = || target.iter().try_for_each(|target| oauth::check_lapse(target, secrets));
    ran.or_else(|error| check_lapse().and(Err(error)))?;
    if let (Some(folder), Some(target), Some((scratch, tools))) = (&args.emit_suite, target, &audited) {
        let tests = Suite::new(&Sources { report: &report, target, secrets, tools, timeout: plan.limits.timeout });
        stream.print(&format!("\n{}", suite::write(&tests, folder, scratch, secrets)?));
    }
    check_lapse()?;
    match Exit::of(&report) {
        _ if is_dry_run && !report.interrupted => Ok(Exit::Passed),
        Exit::Passed => Ok(evals.check_kept().map(|()| Exit::Passed)?),
        exit => Ok(exit),
    }
}
