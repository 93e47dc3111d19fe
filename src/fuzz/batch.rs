//! For long runs: once a read-only tool has passed its first cases, its random cases are sent concurrently.

use std::sync::Arc;

use serde_json::Value;

use super::{Inputs, case};
use crate::catalog::ItemKind;
use crate::checks::rules::concurrency;
use crate::engine::{Engine, Halt, Observed, ToolId, Verdict};

/// Cases that a tool gets before batching begins. A default audit never reaches this.
const FROM_CASE: usize = 400;
const IN_FLIGHT: usize = 64;
/// How many successful inputs of one batch are kept as seeds for the next.
const PARENTS: usize = 12;
const BYTES_IN_FLIGHT: usize = 16 << 20;

/// How many of the tool's next cases may overlap. It does not depend on timing, so a seed still gives the same calls.
pub fn size(engine: &Engine, id: ToolId, budget: usize) -> Option<usize> {
    let state = &engine.tools[id];
    let is_safe = state.tool.reads_only()
        && state.tool.kind == ItemKind::Tool
        && state.is_unlimited()
        && engine.sanitiser.allows_costly;
    let is_proven =
        state.cases >= FROM_CASE && !state.goes_alone && !state.has_brought_server_down() && state.leads.is_empty();
    let room = budget.saturating_sub(state.cases).min(engine.budget.calls_left().unwrap_or(usize::MAX));
    let replies = BYTES_IN_FLIGHT / engine.budget.tally(&state.tool).largest_success.max(1);
    Some(room.min(replies).min(IN_FLIGHT)).filter(|size| *size > 1 && is_safe && is_proven)
}

/// Returns whether any case was new. If anything new goes wrong, each is made again alone, which keeps blame exact.
pub async fn try_batch(
    engine: &mut Engine,
    inputs: &mut Inputs,
    id: ToolId,
    cases: Vec<Option<Value>>,
) -> Result<bool, Halt> {
    let steps: Vec<_> = cases.into_iter().filter_map(|case| case::new_step(engine, id, case)).map(Arc::new).collect();
    let (replies, candidates) = engine.call_at_once(&steps).await?;
    let is_strained = replies.len() < steps.len() || replies.iter().any(shows_strain);
    if !is_strained && !candidates.iter().any(|candidate| engine.store.is_new(candidate)) {
        for (step, observed) in steps.iter().zip(&replies) {
            let was_reached = engine.tools[id].base.is_some();
            if engine.tools[id].record(step, observed) {
                case::learn(engine, inputs, id, step, observed, was_reached);
            }
        }
        let successes =
            steps.iter().zip(&replies).filter(|(_, reply)| reply.was_valid && reply.verdict == Verdict::Success);
        engine.tools[id].lately = successes.filter_map(|(step, _)| step.arguments.clone()).take(PARENTS).collect();
        return Ok(!steps.is_empty());
    }
    for step in steps {
        case::make(engine, inputs, id, Arc::unwrap_or_clone(step)).await?;
    }
    let unrepeated: Vec<_> = candidates.into_iter().filter(|candidate| engine.store.is_new(candidate)).collect();
    engine.tools[id].goes_alone = is_strained || !unrepeated.is_empty();
    // Keep these: they did happen in the batch, though no single call reproduced them.
    for mut candidate in unrepeated.into_iter().filter(|seen| seen.rule.proof.may_come_late()) {
        candidate.occasion.step = None;
        engine.store.admit(&candidate);
    }
    Ok(true)
}

fn shows_strain(reply: &Observed) -> bool {
    matches!(reply.verdict, Verdict::NoReply | Verdict::Died | Verdict::RateLimited | Verdict::Unavailable)
        || (reply.verdict.is_failure() && concurrency::turns_away(&reply.text))
}
