//! The audit's conformance and compatibility sections.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Audit;
use super::inventory::CALLED_TOOLS;
use crate::catalog::safety::CallPolicy;
use crate::catalog::{ItemKind, Tool};
use crate::checks::conformance::{self, Bench, Summary};
use crate::checks::rules::Observer;
use crate::engine::progress::Progress;
use crate::fuzz::ToolRun;
use crate::protocol::client::{Connector, Revision};
use crate::protocol::target::TransportKind;
use crate::protocol::transport::Stop;
use crate::report::{Area, Conformance, Finding, Support};
use crate::sandbox::Scratch;
use crate::schema::Fill;

/// A probe asks for little, so a server that we launched has this long, and a remote one the whole timeout.
const PROBE_LIMIT: Duration = Duration::from_secs(3);
const WORKING_CALLS: usize = 8;
const QUICK: Duration = Duration::from_millis(250);

impl Audit {
    pub(super) fn runs(&self, section: Area) -> bool {
        self.plan.sections.contains(&section) && !(self.plan.lint_only && section == Area::Robustness)
    }

    pub(super) fn probes(&self) -> bool {
        self.runs(Area::Conformance) && !self.plan.lint_only
    }

    fn scored(&self) -> Option<Revision> {
        self.support.iter().find(|(_, support)| **support == Support::Scored).map(|(revision, _)| *revision)
    }

    /// All that can be told from the definitions alone.
    pub(super) fn review(&mut self, tools: &[Arc<Tool>]) {
        for tool in tools.iter().take(CALLED_TOOLS) {
            for candidate in Observer::review(tool) {
                self.fuzzer.store.record(candidate, Some(tool.clone()), Vec::new());
            }
        }
        if let Some(revision) = self.fuzzer.harness.connector.revision.filter(|_| self.runs(Area::Conformance)) {
            self.support.insert(revision, Support::Scored);
            let selected: std::collections::HashSet<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
            self.fuzzer.harness.monitor.review(&self.definitions, revision, |name| selected.contains(name));
        }
        let server = self.greeting.as_ref().map_or("", |greeting| greeting.name.as_str());
        self.lints = self.runs(Area::Compatibility).then(|| crate::checks::lints::review(server, tools));
    }

    /// Runs the probes by themselves, unless they have run beside the fuzzer.
    pub(super) async fn probe_conformance(&mut self) {
        let harness = &self.fuzzer.harness;
        let Some(mut bench) = self.bench(harness.connector.clone(), &harness.scratch) else { return };
        let (harness, tries_others) = (&mut self.fuzzer.harness, self.plan.revision.is_none());
        harness.announce(Progress::Step("checking the protocol".to_owned()));
        harness.close(Stop::Now).await;
        harness.scratch.reset().ok();
        let capabilities = self.greeting.as_ref().map_or(&Value::Null, |greeting| &greeting.capabilities);
        conformance::run(&mut bench, &mut harness.monitor, capabilities, tries_others, &mut self.support).await;
        bench.calls.iter().for_each(|(tool, calls)| harness.budget.add(tool, *calls));
    }

    pub(super) fn wants_probes(&self) -> bool {
        self.scored().is_some() && self.probes() && !self.was_probed_early
    }

    /// For probes of the server that `connector` launches on `scratch`; `None` if none are due.
    pub(super) fn bench(&self, connector: Connector, scratch: &Scratch) -> Option<Bench> {
        let (harness, moved) = (&self.fuzzer.harness, |value| scratch.arguments_here(Cow::Owned(value)).into_owned());
        let may_call =
            |run: &ToolRun| run.tool.item_kind == ItemKind::Tool && !matches!(run.policy, CallPolicy::Skipped(_));
        Some(Bench {
            connector,
            scored: self.scored().filter(|_| self.wants_probes())?,
            definitions: self.definitions.clone(),
            working: self.working_calls().into_iter().map(|(tool, arguments)| (tool, moved(arguments))).collect(),
            task_call: self.task_call().map(moved),
            is_alone: true,
            speaks_legacy: false,
            allows_calls: self.is_contained() || self.definitions.is_empty() || self.fuzzer.runs.iter().any(may_call),
            allows_damage: harness.sanitiser.allows_costly,
            limit: if harness.is_remote() { harness.limits.timeout } else { harness.limits.timeout.min(PROBE_LIMIT) },
            seed: self.plan.seed,
            calls_left: harness.budget.calls_left(),
            calls: Default::default(),
            signs: None,
        })
    }

    /// Quick reads that are free to make again, those that need no earlier call first.
    fn working_calls(&self) -> Vec<(Arc<Tool>, Value)> {
        let harness = &self.fuzzer.harness;
        let is_safe = |run: &&ToolRun| {
            run.tool.item_kind == ItemKind::Tool
                && run.tool.reads_only()
                && run.is_unlimited()
                && harness.tally(&run.tool).usual_success() < QUICK
        };
        let mut runs: Vec<_> =
            self.fuzzer.runs.iter().filter(is_safe).filter(|run| !run.has_brought_server_down()).collect();
        runs.sort_by_key(|run| {
            run.base.as_ref().is_some_and(|base| harness.setup.iter().any(|made| base.depends_on(made)))
        });
        runs.into_iter()
            .filter_map(|run| Some((run.tool.clone(), run.working_arguments()?.clone())))
            .take(WORKING_CALLS)
            .collect()
    }

    /// If the server fails to refuse it, the tool runs; so it must be one that may be called.
    fn task_call(&self) -> Option<Value> {
        let may_run = |tool: &&Arc<Tool>| {
            tool.requires_task() && !matches!(self.plan.scope.policy(tool, self.is_contained()), CallPolicy::Skipped(_))
        };
        let tool = self.fuzzer.runs.iter().map(|run| &run.tool).find(may_run)?;
        let arguments =
            tool.input().ok()?.example(Fill::Required, &mut |location| self.fuzzer.values.plausible(tool, location));
        Some(tool.request(self.fuzzer.harness.sanitised(tool, arguments).arguments).1)
    }

    /// The findings of the sections that ran, the worst first, and the conformance section.
    pub(super) fn findings(
        &self,
        fuzzed: Vec<Finding>,
        transport: TransportKind,
        capabilities: &Value,
    ) -> (Vec<Finding>, Option<Conformance>) {
        if let Some((section, findings)) = self.outside.clone() {
            return (findings, Some(section));
        }
        let mut findings: Vec<Finding> = fuzzed.iter().filter(|finding| self.runs(finding.section)).cloned().collect();
        let called: Vec<&Tool> = self
            .fuzzer
            .runs
            .iter()
            .filter(|run| run.base.is_some() && run.tool.item_kind == ItemKind::Tool)
            .map(|run| &*run.tool)
            .collect();
        let written = self.scored().map(|scored| {
            let (monitor, support) = (&self.fuzzer.harness.monitor, &self.support);
            Summary {
                monitor,
                scored,
                transport,
                support,
                capabilities,
                was_probed: self.probes(),
                fuzzed: &fuzzed,
                reported: &findings,
                called: &called,
            }
            .write()
        });
        let (section, checked) = written.unzip();
        findings.extend(checked.into_iter().flatten().chain(self.lints.iter().flatten().cloned()));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        (findings, section)
    }
}
