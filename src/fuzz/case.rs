//! Runs one case: sanitises it, skips it if it was sent before, and learns from the reply.

use serde_json::Value;

use super::{Inputs, invented, sequence};
use crate::catalog::generate::Rejection;
use crate::engine::{
    Engine, Halt, Observed, Step, ToolId, ToolState, Verdict, confirm, lookups, made_ordinary, record, vary,
};
use crate::util::json;

const LEADS_PER_REJECTION: usize = 6;

/// Makes the arguments harmless, and sends them unless they were sent before.
/// Then learns from the reply, and follows up what the rules raise.
pub async fn try_case(
    engine: &mut Engine,
    inputs: &mut Inputs,
    id: ToolId,
    arguments: Option<Value>,
) -> Result<Option<Observed>, Halt> {
    match new_step(engine, id, arguments) {
        Some(step) => make(engine, inputs, id, step).await,
        None => Ok(None),
    }
}

pub fn new_step(engine: &mut Engine, id: ToolId, arguments: Option<Value>) -> Option<Step> {
    let state = &mut engine.tools[id];
    let mut step = Step::sanitised(&engine.sanitiser, &state.tool, arguments);
    if !state.is_active() || !engine.budget.can_spare(&state.tool) || !state.admit(&step) {
        return None;
    }
    step.arguments = step.arguments.map(|arguments| with_unique_name(state, arguments));
    Some(step)
}

pub async fn make(engine: &mut Engine, inputs: &mut Inputs, id: ToolId, step: Step) -> Result<Option<Observed>, Halt> {
    let state = &engine.tools[id];
    let (timeout, was_reached) = (engine.limits.timeout, state.base.is_some());
    let limit = state.patience(&step, timeout, engine.budget.tally(&state.tool).slowest_success);
    let Some(mut observed) = engine.call_live(&step, limit).await? else { return Ok(None) };
    if !was_reached && observed.was_valid && invented::is_false_success(engine, id, &step, &observed).await? {
        let Some(again) = engine.call_live(&step, limit).await? else { return Ok(None) };
        observed = again;
    }
    if engine.tools[id].record(&step, &observed) {
        learn(engine, inputs, id, &step, &observed, was_reached);
    }
    confirm::pending(engine).await?;
    // An earlier call's late crash cut this one short, so it has not been judged yet.
    if observed.verdict == Verdict::Died && engine.store.blames_exits_on_others(&step.tool) {
        engine.call_live(&step, timeout).await?;
        confirm::pending(engine).await?;
    }
    if observed.verdict == Verdict::NoReply && limit < timeout {
        engine.store.withdraw_silence(&step.tool);
    }
    if observed.verdict == Verdict::Success {
        sequence::replace_deleted(engine, &step).await?;
    }
    Ok(Some(observed))
}

/// Harvests values from a new kind of success, and derives repaired calls from a new kind of rejection.
pub fn learn(
    engine: &mut Engine,
    inputs: &mut Inputs,
    id: ToolId,
    step: &Step,
    observed: &Observed,
    was_reached: bool,
) {
    let (Some(arguments), Ok(schema)) = (&step.arguments, step.tool.input()) else { return };
    if observed.verdict == Verdict::Success && !was_reached {
        inputs.values.succeeded(&step.tool, arguments, step.yields.get().map_or(&[], Vec::as_slice));
        build_on(engine, step);
        let script = record(&engine.prelude.up_to(step));
        engine.tools[id].example = lookups::in_example(&script, &engine.tools);
        engine.tools[id].found = lookups::found_by(step, &engine.tools, &engine.sanitiser.placeholders);
    } else if was_reached && is_rejection(observed) {
        let rejection =
            Rejection { tool: &step.tool, schema, arguments, text: &observed.text, message: &observed.message() };
        let repairs = rejection.repairs(&mut inputs.values).into_iter().take(LEADS_PER_REJECTION);
        engine.tools[id].leads.extend(repairs.rev().map(|proposal| proposal.arguments));
        // A failure is more severe if ordinary input triggers it too.
        engine.tools[id].leads.extend(made_ordinary(&step.tool, arguments));
    }
}

/// Adds a tool's first success, and the calls that supplied its ids, to the state that other tools build on.
fn build_on(engine: &mut Engine, step: &Step) {
    let sources = engine
        .tools
        .in_play
        .iter()
        .filter_map(|id| engine.tools[*id].base.as_ref())
        .filter(|source| !source.is_same(step) && step.depends_on(source));
    let mut needed: Vec<Step> =
        if engine.prelude.provides_for(step) { Vec::new() } else { sources.take(1).cloned().collect() };
    needed.extend(step.tool.purpose().makes_state.then(|| step.clone()));
    needed.retain(|step| {
        !engine.prelude.holds(step) && engine.tools.named(&step.tool.name).is_some_and(ToolState::is_unlimited)
    });
    engine.prelude.steps.extend(needed);
}

pub fn is_rejection(observed: &Observed) -> bool {
    observed.verdict.is_failure() || matches!(observed.verdict, Verdict::Unflagged(_))
}

/// If the tool needs a unique argument and the case did not change it, gives it an unused value.
fn with_unique_name(state: &ToolState, arguments: Value) -> Value {
    let renamed = || {
        let pointer = state.unique.as_deref()?;
        let taken = arguments
            .pointer(pointer)
            .filter(|value| Some(*value) == state.working_arguments().and_then(|working| working.pointer(pointer)))?;
        json::replaced(&arguments, pointer, vary(taken, 100 + state.cases)?.0)
    };
    renamed().unwrap_or(arguments)
}
