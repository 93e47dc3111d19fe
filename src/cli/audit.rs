//! `mcp-audit`, `mcp-audit audit`, `mcp-audit run`, `mcp-audit load` and `mcp-audit demo`: one pass each.

use std::path::PathBuf;

use super::args::{AuditArgs, DemoArgs, ScopeArgs, ServerArgs};
use super::baseline::BaselineFile;
use super::console::{Stream, until_interrupted, warn};
use super::error::{CliError, Exit};
use super::evals::{Extras, RunArgs};
use super::load::{LoadCommand, Prepared};
use super::oauth;
use super::outputs::Outputs;
use super::plan::{plan, server_flags, target};
use crate::audit::recheck::{self, Recheck};
use crate::audit::{Audit, Plan};
use crate::eval::{Evaluation, Options};
use crate::pass::Pass;
use crate::progress::Listener;
use crate::report::suite::{self, Sources, Suite};
use crate::report::{self, Format, ProgressView, Style};
use crate::scorecard::{Gate, Report};
use crate::secrets::Secrets;
use crate::target::Target;
use crate::yaml::Problem;

/// What the flags come to, before anything is read or launched.
pub struct Setup {
    pub target: Option<Target>,
    pub secrets: Secrets,
    pub gate: Gate,
    pub outputs: Outputs,
    baseline: Option<BaselineFile>,
    plan: Plan,
    evals: Options,
    audits: bool,
}

/// Which command the flags came with.
pub enum Mode {
    Audit,
    Evals(Extras),
    Load(Box<Prepared>),
}

impl Setup {
    pub fn new(args: &mut AuditArgs, mode: Mode) -> Result<Self, CliError> {
        args.server.take_words(&args.words);
        let audits = !matches!(mode, Mode::Evals(_));
        let target = (audits || args.server.is_named()).then(|| target(&args.server)).transpose()?;
        if target.is_none() && (!args.server.env.is_empty() || !args.server.header.is_empty()) {
            return Err(CliError::Usage("--env and -H apply to --server, which was not given".to_owned()));
        }
        let mut plan = Plan { ignores: args.output.ignore.clone(), ..plan(&args.server, &args.scope)? };
        let (mut extras, mut inputs) = (Extras::default(), args.shape.files());
        match mode {
            Mode::Audit if args.load => plan.load = Some(args.shape.brief()?),
            _ if args.load => return Err(CliError::Usage("--load goes with an audit of a server".to_owned())),
            Mode::Audit | Mode::Evals(_) if args.shape.are_given() => {
                return Err(CliError::Usage("the flags of load need --load, or `mcp-audit load`".to_owned()));
            }
            Mode::Audit => {}
            Mode::Evals(given) => extras = given,
            Mode::Load(prepared) => {
                plan.sandbox &= !prepared.settings.names_a_tool();
                (plan.sections, plan.load, extras.outputs) = (Vec::new(), Some(prepared.settings), prepared.outputs);
                inputs.extend(prepared.config);
            }
        }
        plan.load.iter().zip(&target).try_for_each(|(settings, target)| super::load::check_target(settings, target))?;
        let mut evals = args.evals.options(target.clone(), &args.server, &plan)?;
        let Extras { mcp_assert, mcpmark, outputs } = extras;
        (evals.mcp_assert, evals.mcpmark) = (mcp_assert, mcpmark);
        inputs.extend(evals.paths.iter().chain(&evals.record).chain(&evals.replay).chain(&args.server.config).cloned());
        let inputs: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
        let outputs = Outputs::prepare([args.output.files(), outputs].concat(), &inputs)?;
        let secrets = target.as_ref().map_or_else(Secrets::inherited, Secrets::of);
        let gate = Gate::new(args.output.threshold, args.shape.limits.limits());
        let baseline = args.against.baseline.as_deref().map(|path| BaselineFile::read(path, &secrets)).transpose()?;
        plan.held_back.extend(baseline.iter().flat_map(|baseline| recheck::reserve(&baseline.report)));
        let clash = baseline.as_ref().and_then(|baseline| outputs.aimed_at(&baseline.path));
        if let Some(format) = clash.filter(|format| *format != Format::Json) {
            return Err(CliError::Usage(format!("{format} would overwrite the baseline")));
        }
        Ok(Self { target, secrets, gate, outputs, baseline, plan, evals, audits })
    }

    /// Reads the evals. A warning is worth showing beside an error too: a misspelt key may be its cause.
    pub fn pass(&self, listener: Listener, warnings: &mut Vec<Problem>) -> Result<Pass, CliError> {
        let evals = Evaluation::load(self.evals.clone(), self.secrets.clone(), listener.clone(), warnings)
            .map_err(|error| CliError::Usage(self.secrets.redact(&error.to_string())))?;
        Pass::new(self.target.clone().filter(|_| self.audits), self.plan.clone(), evals, listener)
            .map_err(|error| CliError::audit(error, &self.secrets))
    }

    /// Compares with the baseline, if there is one. `listed` is [`Pass::listed`], or `None` if the audit failed.
    pub async fn compare(
        &self,
        report: &mut Report,
        listed: Option<bool>,
        listener: Listener,
        stop: impl Future<Output = ()>,
    ) {
        let Some(baseline) = &self.baseline else { return };
        let recheck = Recheck {
            earlier: &baseline.report,
            file: baseline.path.to_string_lossy().into_owned(),
            plan: &self.plan,
            audited: listed.and(self.target.as_ref()),
            is_listed: listed == Some(true),
        };
        recheck.run(report, listener, stop).await;
        report.rewrite_text(&|text| self.secrets.redact(text));
    }

    /// Writes the outputs, and says why if the one that would replace the baseline was held back.
    pub fn write(&self, report: &Report) -> Result<Option<String>, CliError> {
        let replaced = self.baseline.as_ref().filter(|baseline| self.outputs.aimed_at(&baseline.path).is_some());
        let Some((path, objection)) = replaced.and_then(|old| Some((&old.path, old.objection(report)?))) else {
            return self.outputs.write(report).map(|()| None);
        };
        self.outputs.without(path).write(report)?;
        Ok(Some(format!("the baseline {} is left as it was, since {objection}", path.display())))
    }
}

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
    let setup = Setup::new(&mut args, mode)?;
    let (Setup { target, secrets, gate, outputs, plan, .. }, is_dry_run) = (&setup, args.scope.dry_run);
    args.emit_suite.iter().try_for_each(|folder| suite::prepare(folder))?;
    let (progress, mut warnings) = (ProgressView::new(), Vec::new());
    let pass = setup.pass(progress.listener(secrets.clone()), &mut warnings);
    warnings.iter().for_each(|warning| warn(&secrets.redact(&warning.to_string())));
    let mut pass = pass?;
    if let Some(target) = target {
        oauth::log_in(target, secrets).await?;
    }
    progress.show();
    let ran = until_interrupted(async { if is_dry_run { pass.rehearse().await } else { pass.run().await } }).await;
    let budgets = pass.audit.as_ref().map(Audit::budgets);
    let audited = pass.audit.as_ref().map(|audit| (audit.fuzzer.harness.scratch.clone(), audit.tools()));
    let listed = pass.listed().filter(|_| matches!(ran, Some(Ok(()))));
    let mut report = pass.finish(ran.is_none()).await;
    if let Some(report) = report.as_mut().filter(|_| !is_dry_run) {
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
    let sandbox = if report.contained { " --sandbox" } else { "" };
    let call_command =
        target.as_ref().map(|_| format!("{} call {}{sandbox}", own_name(), server_flags(&args.server, secrets)));
    let style = Style { call_command, is_verbose: args.output.verbose, ..stream.style() };
    gate.decide(&mut report, ran.is_err());
    if is_dry_run {
        let lanes = budgets.map(|rows| report::table(&["Tool", "Lane", "Calls"], &[], rows, &style));
        let tests = report.sections.evals.as_ref().map(|evals| report::planned_evals(evals, &style));
        stream.print(&lanes.into_iter().chain(tests).collect::<Vec<_>>().join("\n"));
    } else {
        stream.print(&report::terminal(&report, &style));
    }
    setup.write(&report)?.iter().for_each(|kept| warn(kept));
    let check_lapse = || target.iter().try_for_each(|target| oauth::check_lapse(target, secrets));
    ran.or_else(|error| check_lapse().and(Err(error)))?;
    if let (Some(folder), Some(target), Some((scratch, tools))) = (&args.emit_suite, target, &audited) {
        let tests = Suite::new(&Sources { report: &report, target, secrets, tools, timeout: plan.limits.timeout });
        stream.print(&format!("\n{}", suite::write(&tests, folder, scratch, secrets)?));
    }
    check_lapse()?;
    Ok(if is_dry_run && !report.interrupted { Exit::Passed } else { Exit::of(&report) })
}

pub async fn demo(args: DemoArgs) -> Result<Exit, CliError> {
    let server = ServerArgs { server: Some(format!("{} demo-server", own_name())), ..ServerArgs::default() };
    let scope = ScopeArgs { seed: Some(args.seed), ..ScopeArgs::default() };
    let exit = audit(AuditArgs { server, scope, output: args.output, ..AuditArgs::default() }).await?;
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
