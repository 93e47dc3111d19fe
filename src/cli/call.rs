//! `mcp-audit call`: one call and its verdict.

use std::sync::Arc;

use clap::Args;
use serde_json::Value;

use super::console::{Stream, until_interrupted};
use super::error::{CliError, Exit, usage};
use super::oauth;
use super::plan::{ConsentArgs, ScopeArgs, plan};
use super::server::{ServerArgs, target};
use crate::audit::Audit;
use crate::catalog::Tool;
use crate::engine::Verdict;
use crate::engine::{Step, perform};
use crate::report::Severity;
use crate::sandbox::{AllowedHost, Isolation};
use crate::util::secrets::Secrets;
use crate::util::text::{clip, nearest};

const SHOWN_REPLY: usize = 4000;

#[derive(Args)]
pub struct CallArgs {
    tool: String,
    /// The arguments as JSON, in which {{fixture}} stands for the scratch folder; without it the call has no `arguments` key
    arguments: Option<String>,
    /// Make this call first; repeatable
    #[arg(long, num_args = 2, value_names = ["TOOL", "JSON"])]
    after: Vec<String>,
    /// Make the call in the sandbox and on a copy, as the audit does
    #[arg(long)]
    sandbox: bool,
    /// Let the sandboxed server connect there
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_net: Vec<AllowedHost>,
    #[command(flatten)]
    server: ServerArgs,
}

pub async fn call(args: CallArgs) -> Result<Exit, CliError> {
    let earlier = args.after.chunks_exact(2).map(|pair| (&pair[0], Some(&pair[1])));
    let calls: Vec<_> = earlier
        .chain([(&args.tool, args.arguments.as_ref())])
        .map(|(tool, text)| Ok((tool, parse(tool, text)?)))
        .collect::<Result<_, CliError>>()?;
    let consent =
        ConsentArgs { include_writes: !args.sandbox, allow_net: args.allow_net.clone(), ..ConsentArgs::default() };
    let mut plan = plan(&args.server, &ScopeArgs { consent, ..ScopeArgs::default() })?;
    if !args.sandbox {
        plan.isolation = Isolation::None;
    }
    let target = target(&args.server)?;
    let secrets = Secrets::of(&target);
    oauth::log_in(&target, &secrets).await?;
    let mut audit =
        Audit::new(target.clone(), plan, Arc::new(|_| {})).map_err(|error| CliError::audit(error, &secrets))?;
    if args.sandbox && !audit.is_contained() {
        return Err(usage("--sandbox was given, but the server cannot be contained here"));
    }
    let called = until_interrupted(async {
        let tools = audit.open().await.map_err(|error| CliError::audit(error, &secrets))?;
        let step = |(name, arguments): &(&String, Option<Value>)| {
            let arguments = arguments.as_ref().map(|arguments| audit.placeholders().expand_value(arguments));
            Ok(Step::new(&find(&tools, name, &secrets)?, arguments))
        };
        let script: Vec<Step> = calls.iter().map(step).collect::<Result<_, CliError>>()?;
        let engine = &mut audit.engine;
        for candidate in engine.observer.take() {
            engine.store.record(candidate, None, Vec::new());
        }
        let Some((last, before)) = script.split_last() else { return Ok(None) };
        let made = perform::all(engine, before).await?;
        let (observed, candidates) = perform::last(engine, last, &made).await?;
        for candidate in candidates {
            engine.store.record(candidate, Some(last.tool.clone()), Vec::new());
        }
        Ok::<_, CliError>(observed.map(|observed| (observed.verdict, audit.presentable(&observed.exchange.describe()))))
    });
    let called = called.await;
    let report = audit.finish(called.is_none()).await;
    let (Some(answer), Some(report)) = (called.transpose()?, report) else { return Ok(Exit::Interrupted) };

    let style = Stream::Out.style();
    let mut shown = answer
        .as_ref()
        .map(|(verdict, reply)| {
            style.field("got", &clip(reply, SHOWN_REPLY)) + &style.field("verdict", verdict.title())
        })
        .unwrap_or_default();
    for mut finding in report.findings.iter().cloned() {
        // The reply stands just above.
        finding.evidence.reply = None;
        shown += &format!("\n{}", style.finding(&finding, true));
    }
    Stream::Out.print(&shown);
    oauth::check_lapse(&target, &secrets)?;
    Ok(match answer {
        _ if report.count(Severity::Error) > 0 => Exit::Failed,
        None | Some((Verdict::Unavailable, _)) => Exit::CouldNotAudit,
        Some(_) => Exit::Passed,
    })
}

fn parse(tool: &str, text: Option<&String>) -> Result<Option<Value>, CliError> {
    text.map(|text| serde_json::from_str(text))
        .transpose()
        .map_err(|error| usage(format!("the arguments for `{tool}` are not JSON: {error}")))
}

fn find(tools: &[Arc<Tool>], name: &str, secrets: &Secrets) -> Result<Arc<Tool>, CliError> {
    tools.iter().find(|tool| tool.name == name).cloned().ok_or_else(|| {
        usage(match nearest(name, tools.iter().map(|tool| &tool.name)) {
            Some(nearest) => secrets.redact(&format!("the server has no tool `{name}`; the nearest is `{nearest}`")),
            None => "the server lists no tools".to_owned(),
        })
    })
}
