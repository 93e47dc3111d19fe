//! The audit's conformance section: the passive checks on all traffic, and the probes.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Audit, AuditError, Inventory, Live, Plan};
use crate::catalog::safety::CallPolicy;
use crate::catalog::{ItemKind, Tool};
use crate::checks::conformance::{self, Bench, Line, Monitor, Summary};
use crate::engine::progress::Progress;
use crate::engine::{Connection, Engine, Server, Step, Tap, ToolState};
use crate::protocol::client::{Client, ConnectError, Event, Greeting, Revision};
use crate::protocol::target::{Target, TransportKind};
use crate::protocol::transport::Stop;
use crate::report::{self, Finding, Support};
use crate::schema::Fill;

/// The timeout of a probe on a server that we launched. A remote server gets the full `--timeout`.
const PROBE_LIMIT: Duration = Duration::from_secs(3);
const WORKING_CALLS: usize = 8;
const QUICK: Duration = Duration::from_millis(250);

/// The passive checks, which see all that the engine sends and gets.
#[derive(Default)]
pub struct Passive {
    pub monitor: Monitor,
    line: Option<Line>,
}

impl Tap for Passive {
    fn connected(&mut self, client: &Client, greeting: &Greeting) {
        self.line = Some(Line::new(client, &greeting.capabilities));
    }

    fn observe(&mut self, event: &Event) {
        self.line.iter_mut().for_each(|line| self.monitor.observe(line, event));
    }
}

#[derive(Default)]
pub struct Conformance {
    /// The revision in use, and which others are spoken.
    pub support: BTreeMap<Revision, Support>,
    pub was_probed: bool,
    /// Set if the server asked for credentials that we lack.
    outside: Option<(report::Conformance, Vec<Finding>)>,
}

impl Conformance {
    pub fn is_locked_out(&self) -> bool {
        self.outside.is_some()
    }

    fn scored(&self) -> Option<Revision> {
        self.support.iter().find(|(_, support)| **support == Support::Scored).map(|(revision, _)| *revision)
    }

    pub fn review(&mut self, engine: &mut Live, inventory: &Inventory, selected: &[Arc<Tool>]) {
        let session = &mut engine.server.session;
        if let Some(revision) = session.connector.revision {
            self.support.insert(revision, Support::Scored);
            let names: HashSet<&str> = selected.iter().map(|tool| tool.name.as_str()).collect();
            session.tap.monitor.review(&inventory.definitions, revision, |name| names.contains(name));
        }
    }

    /// The engine's findings in the sections that ran and those of this one, which does not repeat them.
    pub fn findings(
        &self,
        engine: &Live,
        plan: &Plan,
        greeting: &Greeting,
    ) -> (Vec<Finding>, Option<report::Conformance>) {
        if let Some((section, findings)) = self.outside.clone() {
            return (findings, Some(section));
        }
        let fuzzed = engine.store.findings(&engine.tools);
        let mut findings: Vec<Finding> = fuzzed.iter().filter(|finding| plan.runs(finding.section)).cloned().collect();
        let Some(scored) = self.scored() else { return (findings, None) };
        let reached = engine.tools.iter().filter(|state| state.base.is_some() && state.tool.kind == ItemKind::Tool);
        let summary = Summary {
            monitor: &engine.server.session.tap.monitor,
            scored,
            transport: greeting.transport,
            support: &self.support,
            capabilities: &greeting.capabilities,
            was_probed: plan.probes(),
            fuzzed: &fuzzed,
            reported: &findings,
            called: &reached.map(|state| &*state.tool).collect::<Vec<_>>(),
        };
        let (section, own) = summary.write();
        findings.extend(own);
        (findings, Some(section))
    }
}

/// Runs the probes by themselves, unless they have run beside the fuzzer.
pub async fn probe(audit: &mut Audit) {
    let Some(mut bench) = bench(audit, &audit.engine.server) else { return };
    let Audit { engine, conformance: own, inventory, plan, .. } = audit;
    engine.announce(Progress::Step("checking the protocol".to_owned()));
    engine.close(Stop::Now).await;
    engine.server.scratch.reset().ok();
    let monitor = &mut engine.server.session.tap.monitor;
    conformance::run(&mut bench, monitor, inventory.capabilities(), plan.revision.is_none(), &mut own.support).await;
    bench.calls.iter().for_each(|(tool, calls)| engine.budget.add(tool, *calls));
}

pub fn are_probes_due(audit: &Audit) -> bool {
    audit.conformance.scored().is_some() && audit.plan.probes() && !audit.conformance.was_probed
}

/// For probes that launch the server as this instance does; `None` if none are due.
pub fn bench(audit: &Audit, server: &Server<Connection<Passive>>) -> Option<Bench> {
    let (Some(scored), true) = (audit.conformance.scored(), are_probes_due(audit)) else { return None };
    let (engine, definitions) = (&audit.engine, audit.inventory.definitions.clone());
    let moved = |value| server.scratch.arguments_here(Cow::Owned(value)).into_owned();
    let may_call =
        |state: &ToolState| state.tool.kind == ItemKind::Tool && !matches!(state.policy, CallPolicy::Skipped(_));
    Some(Bench {
        connector: server.session.connector.clone(),
        scored,
        allows_calls: audit.is_contained() || definitions.is_empty() || engine.tools.iter().any(may_call),
        definitions,
        working: working_calls(engine).into_iter().map(|(tool, arguments)| (tool, moved(arguments))).collect(),
        task_call: task_call(audit).map(moved),
        is_alone: true,
        speaks_legacy: false,
        allows_damage: engine.sanitiser.allows_costly,
        limit: if server.is_remote() { engine.limits.timeout } else { engine.limits.timeout.min(PROBE_LIMIT) },
        seed: audit.plan.seed,
        calls_left: engine.budget.calls_left(),
        calls: Default::default(),
        signs: None,
    })
}

/// Quick read-only calls that cost nothing to repeat, starting with those that need no earlier call.
fn working_calls(engine: &Engine) -> Vec<(Arc<Tool>, Value)> {
    let is_safe = |state: &&ToolState| {
        state.tool.kind == ItemKind::Tool
            && state.tool.reads_only()
            && state.is_unlimited()
            && !state.has_brought_server_down()
            && engine.budget.tally(&state.tool).usual_success() < QUICK
    };
    let mut calls: Vec<_> = engine.tools.iter().filter(is_safe).filter_map(|state| state.base.as_ref()).collect();
    calls.sort_by_key(|call| engine.prelude.provides_for(call));
    calls
        .into_iter()
        .filter_map(|call| Some((call.tool.clone(), call.arguments.clone()?)))
        .take(WORKING_CALLS)
        .collect()
}

/// A plain call of a tool that requires a task. It runs if the server does not refuse, so its policy must allow it.
fn task_call(audit: &Audit) -> Option<Value> {
    let may_run = |tool: &&Arc<Tool>| {
        tool.requires_task() && !matches!(audit.plan.scope.policy(tool, audit.is_contained()), CallPolicy::Skipped(_))
    };
    let tool = audit.engine.tools.iter().map(|state| &state.tool).find(may_run)?;
    let arguments =
        tool.input().ok()?.example(Fill::Required, &mut |location| audit.inputs.values.plausible(tool, location));
    Some(tool.request(Step::sanitised(&audit.engine.sanitiser, tool, arguments).arguments).1)
}

/// If the error is a refusal to let us in, runs the checks that need no token, so that there is still a report.
pub async fn check_from_outside(audit: &mut Audit, error: &AuditError) {
    let (AuditError::Connect(ConnectError::Unauthorized { .. }), Target::Remote(endpoint), true) =
        (error, &audit.target, audit.plan.probes())
    else {
        return;
    };
    // Known already if the server asks for a token only once it is connected.
    let revision = audit.engine.server.session.connector.revision;
    audit.conformance.outside = Some(conformance::from_outside(endpoint, revision, audit.plan.limits.timeout).await);
    audit.notices.push(format!("{error}, so only the checks that need none were run"));
    audit.inventory.greeting.get_or_insert_with(|| Greeting {
        name: endpoint.url.origin().ascii_serialization(),
        version: String::new(),
        protocol_version: "unknown".to_owned(),
        transport: endpoint.transport.unwrap_or(TransportKind::Http),
        capabilities: Value::Null,
    });
}
