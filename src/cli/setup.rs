//! The flags that the audit, `run` and `load` share, checked against each other and made ready for a pass.

use std::path::PathBuf;

use clap::Args;

use super::baseline::{BaselineArgs, BaselineFile};
use super::error::{CliError, usage};
use super::evals::{EvalArgs, Extras};
use super::load::{LoadArgs, Prepared, check_target};
use super::outputs::{OutputArgs, Outputs, percent};
use super::plan::{ScopeArgs, plan};
use super::server::{ServerArgs, target};
use crate::audit::Plan;
use crate::audit::recheck::{self, Recheck};
use crate::audit::with_evals::Pass;
use crate::engine::progress::Listener;
use crate::evals::{Evaluation, Options};
use crate::protocol::target::Target;
use crate::report::outputs::Format;
use crate::report::{Gate, Report};
use crate::sandbox;
use crate::sandbox::Isolation;
use crate::util::secrets::Secrets;
use crate::util::yaml::Problem;

#[derive(Args, Default)]
pub struct AuditArgs {
    /// The server's command, in place of --server
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["server", "config"])]
    pub words: Vec<String>,
    #[command(flatten)]
    pub server: ServerArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub evals: EvalArgs,
    /// Add a brief load run to the audit
    #[arg(long, help_heading = "Load")]
    pub load: bool,
    #[command(flatten)]
    pub shape: LoadArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// The share of the selected tools that an audit must reach for a score and a pass [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = percent, help_heading = "Gate and output")]
    pub min_reach: Option<u8>,
    #[command(flatten)]
    pub against: BaselineArgs,
    /// Write the successes and findings into this folder as YAML tests for mcp-assert
    #[arg(long, value_name = "DIR", conflicts_with = "dry_run", help_heading = "Gate and output")]
    pub emit_suite: Option<PathBuf>,
}

/// What the flags come to, before anything is read or launched.
pub struct Setup {
    pub target: Option<Target>,
    pub secrets: Secrets,
    pub gate: Gate,
    pub outputs: Outputs,
    baseline: Option<BaselineFile>,
    pub plan: Plan,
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
            return Err(usage("--env and -H apply to --server, which was not given"));
        }
        let mut plan = Plan { ignores: args.output.ignore.clone(), ..plan(&args.server, &args.scope)? };
        plan.min_reach = args.min_reach.unwrap_or(plan.min_reach);
        let secrets = target.as_ref().map_or_else(Secrets::inherited, Secrets::of);
        let baseline = args.against.baseline.as_deref().map(|path| BaselineFile::read(path, &secrets)).transpose()?;
        // The same seed makes the same calls, so what differs is the server's doing.
        plan.seed = args.scope.seed.or(baseline.as_ref().map(|baseline| baseline.report.seed)).unwrap_or(plan.seed);
        let (mut extras, mut inputs) = (Extras::default(), args.shape.files());
        match mode {
            Mode::Audit if args.load => plan.load = Some(args.shape.brief()?),
            _ if args.load => return Err(usage("--load goes with an audit of a server")),
            Mode::Audit | Mode::Evals(_) if args.shape.are_given() => {
                return Err(usage("the flags of load need --load, or `mcp-audit load`"));
            }
            Mode::Audit => {}
            Mode::Evals(given) => {
                // Only a test that is run copies it, so each would fail alike, and late.
                if !args.scope.dry_run
                    && let Some(fixture) = &plan.fixture
                {
                    sandbox::check_fixture(fixture).map_err(usage)?;
                }
                extras = given;
            }
            Mode::Load(prepared) => {
                if prepared.settings.names_a_tool() {
                    plan.isolation = Isolation::Trusted;
                }
                (plan.sections, plan.load, extras.outputs) = (Vec::new(), Some(prepared.settings), prepared.outputs);
                inputs.extend(prepared.config);
            }
        }
        plan.load.iter().zip(&target).try_for_each(|(settings, target)| check_target(settings, target))?;
        let mut evals = args.evals.options(target.clone(), &args.server, &plan)?;
        let Extras { mcp_assert, mcpmark, outputs } = extras;
        (evals.mcp_assert, evals.mcpmark) = (mcp_assert, mcpmark);
        inputs.extend(evals.paths.iter().chain(&evals.record).chain(&evals.replay).chain(&args.server.config).cloned());
        let inputs: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
        let outputs = Outputs::prepare([args.output.files(), outputs].concat(), &inputs)?;
        let gate = Gate::new(args.output.threshold, args.shape.limits.limits());
        plan.held_back.extend(baseline.iter().flat_map(|baseline| recheck::reserve(&baseline.report)));
        let clash = baseline.as_ref().and_then(|baseline| outputs.aimed_at(&baseline.path));
        if let Some(format) = clash.filter(|format| *format != Format::Json) {
            return Err(usage(format!("{format} would overwrite the baseline")));
        }
        Ok(Self { target, secrets, gate, outputs, baseline, plan, evals, audits })
    }

    /// Reads the evals. A warning is worth showing beside an error too: a misspelt key may be its cause.
    pub fn pass(&self, listener: Listener, warnings: &mut Vec<Problem>) -> Result<Pass, CliError> {
        let evals = Evaluation::load(self.evals.clone(), self.secrets.clone(), listener.clone(), warnings)
            .map_err(|error| usage(self.secrets.redact(&error.to_string())))?;
        let target = if self.audits { self.target.clone() } else { None };
        Pass::new(target, self.plan.clone(), evals, listener).map_err(|error| CliError::audit(error, &self.secrets))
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
