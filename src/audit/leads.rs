//! Feeds the evals' calls into the audit: arguments that worked seed the fuzzer, and candidates are confirmed.

use std::sync::Arc;

use super::{Audit, Plan};
use crate::catalog::safety::CallPolicy;
use crate::engine::{Candidate, Engine, Halt, Step, ToolState, confirm};
use crate::evals::Traffic;
use crate::protocol::transport::Stop;
use crate::report::Finding;

/// Confirms what the launch raised, and then what the evals did.
pub async fn follow(Audit { engine, plan, secrets, .. }: &mut Audit, traffic: Option<&Traffic>) -> Result<(), Halt> {
    for state in engine.tools.iter_mut() {
        let uses = traffic.and_then(|traffic| traffic.uses.get(&state.tool.name));
        let worked =
            uses.iter().flat_map(|uses| &uses.worked).filter(|arguments| !secrets.appear_in(&arguments.to_string()));
        state.leads.extend(worked.map(|arguments| engine.sanitiser.placeholders.expand_value(arguments)));
    }
    confirm::pending(engine).await?;
    confirm_all(engine, plan, traffic.map_or(&[], |traffic| &traffic.candidates)).await
}

/// For a server that is not itself audited: only the findings that its evals led to.
pub async fn examine(audit: &mut Audit, traffic: &Traffic) -> Vec<Finding> {
    let opened = audit.open().await;
    let engine = &mut audit.engine;
    // Ignore faults of this launch itself: only those that the evals saw are wanted.
    engine.observer.take();
    if opened.is_err() {
        traffic
            .tools
            .iter()
            .for_each(|tool| engine.tools.add(ToolState::new(tool.clone(), CallPolicy::Skipped(String::new()))));
    }
    if confirm_all(engine, &audit.plan, &traffic.candidates).await.is_ok() {
        confirm::isolate(engine).await.ok();
    }
    engine.close(Stop::Now).await;
    let mut findings = engine.store.findings(&engine.tools);
    findings.iter_mut().for_each(|finding| finding.rewrite_text(&|text| audit.presentable(text)));
    findings
}

/// Only what the call policy allows is repeated; the rest is stored as seen.
async fn confirm_all(engine: &mut Engine, plan: &Plan, candidates: &[Candidate]) -> Result<(), Halt> {
    for mut candidate in candidates.iter().cloned() {
        let occasion = &mut candidate.occasion;
        let step = occasion.step.as_ref().and_then(|call| step_here(engine, call));
        let is_selected = step.as_ref().is_none_or(|(step, _)| plan.scope.selects(&step.tool));
        let may_repeat = step.as_ref().map_or(occasion.step.is_none(), |(_, may_call)| *may_call);
        let earlier = occasion.earlier.iter().filter_map(|call| step_here(engine, call));
        occasion.earlier = earlier.filter_map(|(step, may_call)| may_call.then(|| Arc::new(step))).collect();
        occasion.step = step.map(|(step, _)| step);
        if may_repeat {
            engine.observer.pending.push(candidate);
            confirm::pending(engine).await?;
        } else if is_selected {
            candidate.message += "; an eval showed this, and the call is not safe to repeat";
            engine.store.admit(&candidate);
        }
    }
    Ok(())
}

/// An eval's call for this engine's server, made harmless, and whether we may make it.
fn step_here(engine: &Engine, call: &Step) -> Option<(Step, bool)> {
    let state = engine.tools.named(&call.tool.name)?;
    let arguments = call.arguments.as_ref().map(|arguments| engine.sanitiser.placeholders.expand_value(arguments));
    Some(match state.policy {
        CallPolicy::Skipped(_) => (Step::new(&state.tool, arguments), false),
        _ => (Step::sanitised(&engine.sanitiser, &state.tool, arguments), true),
    })
}
