//! An audit is a list of phases, which the flags decide.

use super::{Audit, AuditError, Plan, conformance, leads, load, parallel};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::checks::lints;
use crate::engine::{Halt, Observation, ToolId, confirm};
use crate::evals::Traffic;
use crate::fuzz;
use crate::report::Area;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// All that can be told from the list of tools.
    Definitions,
    /// Confirms what the launch and the evals raised.
    Leads,
    Calls,
    Probes,
    /// Loads the server with the calls that have worked.
    Load,
    /// Loads the server with no audit before it, so it first looks for working calls.
    LoadAlone,
    /// The tools that the user allowed outside the sandbox. It comes last, since there is no way back in.
    CallsOutside,
}

impl Plan {
    pub fn phases(&self) -> Vec<Phase> {
        let makes_calls = self.runs(Area::Robustness) || self.probes();
        let phases = [
            (Phase::Definitions, true),
            (Phase::Leads, makes_calls),
            (Phase::Calls, makes_calls),
            (Phase::Probes, self.probes()),
            (Phase::Load, makes_calls && self.load.is_some()),
            (Phase::LoadAlone, !makes_calls && self.load.is_some()),
            (Phase::CallsOutside, makes_calls),
        ];
        phases.into_iter().filter_map(|(phase, is_due)| is_due.then_some(phase)).collect()
    }
}

/// Runs the phases. Once calls can no longer be made, only the probes are left, since they launch the server anew.
pub async fn run(audit: &mut Audit, traffic: Option<&Traffic>) -> Result<(), AuditError> {
    let mut halt = None;
    for phase in audit.plan.phases() {
        match phase {
            Phase::Probes => conformance::probe(audit).await,
            _ if halt.is_some() => {}
            Phase::Definitions => review(audit),
            Phase::Leads => halt = leads::follow(audit, traffic).await.err(),
            Phase::Calls => halt = call(audit).await.err(),
            Phase::Load => {
                if let Err(problem) = load::run(audit, &by_containment(audit).0).await {
                    audit.notices.push(format!("the load did not run: {problem}"));
                }
            }
            Phase::LoadAlone => load::alone(audit).await?,
            Phase::CallsOutside => halt = call_outside(audit).await.err(),
        }
    }
    if audit.plan.runs(Area::Robustness)
        && let Some(reason) = audit.plan.against_experiments(audit.engine.budget.calls_left())
    {
        audit.notices.push(format!("races and reads that write are not looked for when {reason}"));
    }
    if let Some(halt) = halt {
        confirm::store_the_rest(&mut audit.engine, matches!(halt, Halt::ServerGone(_)));
        audit.notices.push(format!("the run ended early: {halt}"));
        audit.ended = Some(halt.to_string());
    }
    Ok(())
}

fn review(Audit { engine, inventory, plan, conformance, lints: found, ended, .. }: &mut Audit) {
    let mut tools = engine.tools.all();
    tools.retain(|tool| tool.kind == ItemKind::Tool && plan.scope.selects(tool));
    for tool in tools.iter().take(super::inventory::CALLED_TOOLS) {
        for candidate in engine.observer.judge(&Observation::Listed(tool)) {
            engine.store.record(candidate, Some(tool.clone()), Vec::new());
        }
    }
    if plan.runs(Area::Conformance) {
        conformance.review(engine, inventory, &tools);
    }
    *found = plan.runs(Area::Compatibility).then(|| lints::review(inventory.server_name(), &tools));
    if !plan.phases().contains(&Phase::Calls) {
        *ended = Some("only the definitions were checked".to_owned());
    }
}

/// The tools to call where the server runs now, and those that wait until it has left the sandbox.
fn by_containment(audit: &Audit) -> (Vec<ToolId>, Vec<ToolId>) {
    let tools = &audit.engine.tools;
    tools.ids().partition(|id| !audit.is_contained() || tools[*id].policy != CallPolicy::Allowed)
}

async fn call(audit: &mut Audit) -> Result<(), Halt> {
    let (mut here, outside) = by_containment(audit);
    if !outside.is_empty() && !here.iter().any(|id| audit.engine.tools[*id].is_active()) {
        // The user has allowed every tool, so there is nothing for the sandbox to do.
        audit.launch.leave_sandbox(&mut audit.engine).await;
        here.extend(outside);
    }
    fuzz_tools(audit, here).await
}

async fn call_outside(audit: &mut Audit) -> Result<(), Halt> {
    let outside = by_containment(audit).1;
    if outside.is_empty() {
        return Ok(());
    }
    audit.launch.leave_sandbox(&mut audit.engine).await;
    fuzz_tools(audit, outside).await
}

async fn fuzz_tools(audit: &mut Audit, tools: Vec<ToolId>) -> Result<(), Halt> {
    let order = fuzz::survey(&mut audit.engine, &mut audit.inputs, tools).await?;
    parallel::fuzz(audit, order).await?;
    confirm::isolate(&mut audit.engine).await
}
