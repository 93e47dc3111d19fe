//! The load section: finds calls that work, within the call policy, and gives them to a load run.

use std::time::Duration;

use super::{Audit, AuditError, Plan};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::engine::ToolId;
use crate::engine::progress::Progress;
use crate::fuzz;
use crate::load::{self, Offered, Run, Sequences, Settings, Stage};
use crate::protocol::target::{CommandLine, Target, is_loopback};
use crate::protocol::transport::Stop;
use crate::report::{Report, ToolStatus};
use crate::util::text::listed;

const DISCOVERY_LIMIT: Duration = Duration::from_secs(20);
const NAMES_SHOWN: usize = 8;
pub const RATE_LIMITED: &str = "it may cost money, so load leaves it alone; on a throw-away target, include it with --allow-tool \
    or --include-writes";

/// Refuses what would be wrong to load, before any call is made.
pub fn check(audit: &Audit) -> Result<(), AuditError> {
    let Some(settings) = &audit.plan.load else { return Ok(()) };
    let names_a_host = |word: &String| {
        word.parse::<url::Url>().is_ok_and(|url| url.scheme().starts_with("http") && !is_loopback(&url))
    };
    let is_bridge = |line: &CommandLine| line.program == "ssh" || line.arguments.iter().any(names_a_host);
    if matches!(&audit.target, Target::Command(line) if is_bridge(line))
        && !audit.is_contained()
        && !settings.allows_remote
    {
        return Err(AuditError::Bridged);
    }
    Ok(offered(audit).check(&settings.patterns)?)
}

/// Load with no audit before it.
pub async fn alone(audit: &mut Audit) -> Result<(), AuditError> {
    let Some(settings) = &audit.plan.load else { return Ok(()) };
    let needs_discovery = settings.needs_discovery();
    for state in audit.engine.tools.iter_mut().filter(|state| state.policy == CallPolicy::RateLimited) {
        state.policy = CallPolicy::Skipped(RATE_LIMITED.to_owned());
    }
    let all = &audit.engine.tools;
    let tools: Vec<_> = all.ids().filter(|id| all[*id].tool.kind == ItemKind::Tool).collect();
    if needs_discovery {
        // What it has found by then is enough to go on with.
        tokio::time::timeout(DISCOVERY_LIMIT, fuzz::scout(&mut audit.engine, &mut audit.inputs, tools.clone()))
            .await
            .ok();
    }
    audit.ended = Some("no pattern names it".to_owned());
    run(audit, &tools).await
}

/// Loads the server with the working calls of these tools, where and as the fuzzer made them.
pub async fn run(audit: &mut Audit, tools: &[ToolId]) -> Result<(), AuditError> {
    let Some(settings) = audit.plan.load.clone() else { return Ok(()) };
    audit.engine.close(Stop::Now).await;
    let engine = &audit.engine;
    engine.announce(Progress::Step("rehearsing the load".to_owned()));
    engine.server.scratch.reset().ok();
    let mut candidates = Sequences::of(engine, if settings.needs_discovery() { tools } else { &[] });
    let stage = Stage::new(
        engine,
        engine.server.session.connector.clone(),
        candidates.prelude.clone(),
        &settings,
        audit.plan.seed,
    );
    let offered = Offered { working: candidates.rehearse(&stage, engine).await, ..offered(audit) };
    stage.reset().await;
    engine.server.scratch.reset().ok();
    let scripts = load::scripts(&settings.patterns, &offered)?;
    audit.notices.extend(left_out(&candidates.left_out));
    if settings.needs_discovery() && offered.working.is_empty() && !audit.inventory.definitions.is_empty() {
        audit.notices.push(
            "no tool both works and may be loaded, so the load is of requests that call none; give values with \
             --value, allow tools with --allow-tool, or write a pattern"
                .to_owned(),
        );
    }
    let run = audit.load.insert(Run::new(settings, stage, offered, scripts, audit.plan.seed));
    run.drive(&audit.engine.listener).await;
    Ok(())
}

fn offered(audit: &Audit) -> Offered {
    let all = || audit.engine.tools.iter().map(|state| &state.tool);
    let uris = all().filter_map(|tool| match &tool.kind {
        ItemKind::Resource(uri) if !uri.contains('{') => Some(uri.clone()),
        _ => None,
    });
    let tools = all().filter(|tool| tool.kind == ItemKind::Tool);
    let control = audit.engine.server.session.connector.revision.map_or("ping", |revision| revision.control_method());
    Offered {
        tools: tools.map(|tool| (tool.name.clone(), tool.clone())).collect(),
        working: Vec::new(),
        uris: uris.collect(),
        placeholders: audit.placeholders().clone(),
        idle_method: if audit.inventory.definitions.is_empty() { control } else { "tools/list" },
    }
}

/// Adds the section, with its calls, findings and notices.
pub async fn add_to(report: &mut Report, run: Run, plan: &Plan) {
    run.stage.close().await;
    let judge = run.stage.judge.borrow();
    for tool in &mut report.tools {
        let used = judge.used(&tool.name);
        (tool.calls, tool.successes) = (tool.calls + used.calls, tool.successes + used.successes);
        if used.successes > 0 {
            (tool.status, tool.reason) = (ToolStatus::Audited, None);
        } else if used.calls > 0 && tool.status == ToolStatus::Skipped {
            (tool.status, tool.reason) = (ToolStatus::NotReached, Some("check the pattern's arguments".to_owned()));
        }
    }
    for finding in judge.findings() {
        let mut known = report.findings.iter().chain(&report.ignored);
        if !known.any(|known| known.rule == finding.rule && finding.tool.iter().all(|tool| known.concerns(tool))) {
            report.file(finding, &plan.ignores);
        }
    }
    drop(judge);
    report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let (section, ended_early) = run.finish();
    report.notices.extend(ended_early.map(|reason| format!("the load ended early: {reason}")));
    report.tested_nothing = plan.load.as_ref().is_some_and(Settings::is_of_our_choosing);
    report.sections.load = Some(section);
}

/// One notice for each reason.
fn left_out(tools: &[(String, &'static str)]) -> Vec<String> {
    let reasons: std::collections::BTreeSet<_> = tools.iter().map(|(_, reason)| *reason).collect();
    let notice = |reason| {
        let names: Vec<_> = tools.iter().filter(|(_, own)| *own == reason).map(|(name, _)| name).collect();
        format!("load leaves a tool out where {reason}: {}", listed(&names, NAMES_SHOWN))
    };
    reasons.into_iter().map(notice).collect()
}
