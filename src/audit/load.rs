//! The load section: finds calls that work, within the lanes, and gives them to a load run.

use std::time::Duration;

use super::{Audit, AuditError};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::engine::progress::Progress;
use crate::load::{self, Offered, Run, Sequences, Settings, Stage};
use crate::protocol::target::is_loopback;
use crate::protocol::transport::Stop;
use crate::report::{Report, ToolStatus};
use crate::util::text::listed;

const DISCOVERY_LIMIT: Duration = Duration::from_secs(20);
const NAMES_SHOWN: usize = 8;
pub const RATE_LIMITED: &str = "it may cost money, so load leaves it alone; on a throw-away target, include it with --allow-tool \
    or --include-writes";

impl Audit {
    /// Refuses what would be wrong to load, before any call is made.
    pub(super) fn check_load(&self) -> Result<(), AuditError> {
        let Some(settings) = &self.plan.load else { return Ok(()) };
        let names_a_host = |word: &String| {
            word.parse::<url::Url>().is_ok_and(|url| url.scheme().starts_with("http") && !is_loopback(&url))
        };
        let mut commands = self.command.iter().filter(|_| !self.is_contained() && !settings.allows_remote);
        if commands.any(|line| line.program == "ssh" || line.arguments.iter().any(names_a_host)) {
            return Err(AuditError::Bridged);
        }
        Ok(self.offered().check(&settings.patterns)?)
    }

    /// Load with no audit before it.
    pub(super) async fn load_alone(&mut self) -> Result<(), AuditError> {
        let Some(settings) = &self.plan.load else { return Ok(()) };
        let needs_discovery = settings.needs_discovery();
        for run in self.fuzzer.runs.iter_mut().filter(|run| run.policy == CallPolicy::RateLimited) {
            run.policy = CallPolicy::Skipped(RATE_LIMITED.to_owned());
        }
        let runs = 0..self.fuzzer.runs.len();
        let tools: Vec<_> = runs.filter(|index| self.fuzzer.runs[*index].tool.item_kind == ItemKind::Tool).collect();
        if needs_discovery {
            // What it has found by then is enough to go on with.
            tokio::time::timeout(DISCOVERY_LIMIT, self.fuzzer.scout(tools.clone())).await.ok();
        }
        self.ended = Some("no pattern names it".to_owned());
        self.load(&tools).await
    }

    /// Loads the server with the working calls of these runs, where and as the fuzzer made them.
    pub(super) async fn load(&mut self, runs: &[usize]) -> Result<(), AuditError> {
        let Some(settings) = self.plan.load.clone() else { return Ok(()) };
        self.fuzzer.harness.close(Stop::Now).await;
        let harness = &self.fuzzer.harness;
        harness.announce(Progress::Step("rehearsing the load".to_owned()));
        harness.scratch.reset().ok();
        let mut candidates = Sequences::of(&self.fuzzer, if settings.needs_discovery() { runs } else { &[] });
        let stage = Stage::new(harness, self.tools(), candidates.prelude.clone(), &settings, self.plan.seed);
        let offered = Offered { working: candidates.rehearse(&stage, harness).await, ..self.offered() };
        stage.reset().await;
        harness.scratch.reset().ok();
        let scripts = load::scripts(&settings.patterns, &offered)?;
        self.notices.extend(left_out(&candidates.left_out));
        if settings.needs_discovery() && offered.working.is_empty() && !self.definitions.is_empty() {
            self.notices.push(
                "no tool both works and may be loaded, so the load is of requests that call none; give values with \
                 --value, allow tools with --allow-tool, or write a pattern"
                    .to_owned(),
            );
        }
        let run = self.loaded.insert(Run::new(settings, stage, offered, scripts, self.plan.seed));
        run.drive(&self.fuzzer.harness.listener).await;
        Ok(())
    }

    fn offered(&self) -> Offered {
        let all = || self.fuzzer.runs.iter().map(|run| &run.tool);
        let uris = all().filter_map(|tool| match &tool.item_kind {
            ItemKind::Resource(uri) if !uri.contains('{') => Some(uri.clone()),
            _ => None,
        });
        let tools = all().filter(|tool| tool.item_kind == ItemKind::Tool);
        let control = self.fuzzer.harness.connector.revision.map_or("ping", |revision| revision.control_method());
        Offered {
            tools: tools.map(|tool| (tool.name.clone(), tool.clone())).collect(),
            working: Vec::new(),
            uris: uris.collect(),
            places: self.placeholders().clone(),
            idle_method: if self.definitions.is_empty() { control } else { "tools/list" },
        }
    }

    /// Adds the section, with its calls, findings and notices.
    pub(super) async fn report_load(&mut self, report: &mut Report) {
        let Some(run) = self.loaded.take() else { return };
        run.stage().close().await;
        let judge = run.stage().judge.take();
        for tool in &mut report.tools {
            let used = judge.used(&tool.name);
            (tool.calls, tool.successes) = (tool.calls + used.calls, tool.successes + used.successes);
            if used.successes > 0 {
                (tool.status, tool.reason) = (ToolStatus::Audited, None);
            } else if used.calls > 0 && tool.status == ToolStatus::Skipped {
                (tool.status, tool.reason) = (ToolStatus::NotReached, Some("check the pattern's arguments".to_owned()));
            }
        }
        for finding in judge.findings(self.is_contained()) {
            let mut known = report.findings.iter().chain(&report.ignored);
            if !known.any(|known| known.rule == finding.rule && finding.tool.iter().all(|tool| known.concerns(tool))) {
                report.file(finding, &self.plan.ignores);
            }
        }
        report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let (section, ended_early) = run.finish();
        report.notices.extend(ended_early.map(|reason| format!("the load ended early: {reason}")));
        report.tested_nothing = self.plan.load.as_ref().is_some_and(Settings::is_of_our_choosing);
        report.sections.load = Some(section);
    }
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
