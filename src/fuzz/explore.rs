//! The phases that follow the first success: the walk, pairs, models' common mistakes, edges, then random cases.

use std::time::Duration;

use serde_json::Value;

use super::{Inputs, batch, case, known_crash};
use crate::catalog::generate::{edges, interleave, mistakes};
use crate::catalog::safety::CallPolicy;
use crate::catalog::{ItemKind, Tool};
use crate::engine::{Engine, Halt, ToolId};
use crate::schema::{Fill, Location, Sampler, Schema};
use crate::util::json;
use crate::util::text::stable_hash;

pub const FEWEST_CASES: usize = 100;
pub const MOST_CASES: usize = 400;
/// Shared among the tools of a large server, down to [`FEWEST_CASES`] each.
const CASES_PER_RUN: usize = 3600;
const RANDOM_CASES: usize = 30;
/// A tool that gave a new kind of reply this recently is worth more calls.
const STILL_NEW: usize = 12;
const PAIR_CASES: usize = 40;
const CHOICES_PER_ARGUMENT: usize = 6;
/// For a prompt or a resource template, whose arguments are a few strings.
const READ_CASES: usize = 40;
/// A slow tool gets fewer calls, unless `--cases` says otherwise.
const TIME_PER_TOOL: Duration = Duration::from_secs(20);
/// After this many repeats in a row the schema has no more variety.
const DRY_DRAWS: usize = 60;

type Cases = Vec<Option<Value>>;

/// `tools` is how many are fuzzed in all, and `waiting` how many have not had their turn.
pub async fn explore(
    engine: &mut Engine,
    inputs: &mut Inputs,
    id: ToolId,
    tools: usize,
    waiting: usize,
) -> Result<(), Halt> {
    let tool = engine.tools[id].tool.clone();
    let Ok(schema) = tool.input() else { return Ok(()) };
    let phases = plan(engine, inputs, id, &tool, schema);
    let (budget, ceiling) = allot(engine, id, phases.iter().map(Vec::len).sum(), tools, waiting);
    let room = budget.saturating_sub(engine.tools[id].cases + RANDOM_CASES.min(budget / 6));
    let (first, rest) = share_out(phases, room);
    let mut put_off = Vec::new();
    for case in first {
        if may_repeat_crash(engine, id, case.as_ref()) {
            put_off.push(case);
        } else if wants_more(engine, id, budget, budget) {
            case::try_case(engine, inputs, id, case).await?;
        }
    }
    let mut sampler = schema.sampler(stable_hash(&[&inputs.seed.to_string(), &tool.name, "random"]));
    let (mut rest, mut dry) = (rest.into_iter(), 0);
    while dry < DRY_DRAWS
        && wants_more(engine, id, budget.saturating_sub(put_off.len()), ceiling.saturating_sub(put_off.len()))
    {
        if let Some(size) = batch::size(engine, id, budget)
            && rest.len() == 0
        {
            let cases = (0..size).map(|_| random_case(engine, inputs, id, schema, &mut sampler)).collect();
            dry = if batch::try_batch(engine, inputs, id, cases).await? { 0 } else { dry + size };
            continue;
        }
        let state = &mut engine.tools[id];
        let planned =
            state.cases.is_multiple_of(2).then(|| state.leads.pop().map(Some).or_else(|| rest.next())).flatten();
        let case = planned.unwrap_or_else(|| random_case(engine, inputs, id, schema, &mut sampler));
        dry = if is_sendable(&tool, case.as_ref())
            && !may_repeat_crash(engine, id, case.as_ref())
            && case::try_case(engine, inputs, id, case).await?.is_some()
        {
            0
        } else {
            dry + 1
        };
    }
    for case in put_off {
        if wants_more(engine, id, ceiling, ceiling) {
            case::try_case(engine, inputs, id, case).await?;
        }
    }
    Ok(())
}

fn may_repeat_crash(engine: &Engine, id: ToolId, case: Option<&Value>) -> bool {
    let state = &engine.tools[id];
    let Some((case, working)) = case.zip(state.working_arguments()) else { return false };
    state.has_brought_server_down()
        && engine.store.crashes(&state.tool).any(|crash| known_crash::is_like(case, crash, working))
}

fn plan(engine: &Engine, inputs: &Inputs, id: ToolId, tool: &Tool, schema: &Schema) -> Vec<Cases> {
    let choose = &mut |location: &Location| inputs.values.plausible(tool, location);
    let state = &engine.tools[id];
    let Some(base) =
        state.working_arguments().or(state.kept.last()).cloned().or_else(|| schema.example(Fill::Required, choose))
    else {
        return Vec::new();
    };
    let walk = schema.walk(&base, choose).into_iter().map(|case| Some(case.arguments)).collect();
    let pairs = schema.pairs(&base, PAIR_CASES, choose).into_iter().map(|case| Some(case.arguments)).collect();
    let edges = edges(
        tool,
        schema,
        &base,
        &inputs.values,
        engine.sanitiser.allows_costly && state.policy != CallPolicy::RateLimited,
    );
    let others = |location: &Location| {
        let values = inputs.values.plausible(tool, location).into_iter().take(CHOICES_PER_ARGUMENT);
        values
            .map(|value| {
                schema.with(&base, &location.pointer, value, &mut |location| inputs.values.plausible(tool, location))
            })
            .filter(Option::is_some)
            .collect()
    };
    let choices = interleave(schema.locations().iter().map(others).collect());
    let mut phases = vec![walk, pairs, mistakes(schema, &base, choose), choices, edges.into_iter().map(Some).collect()];
    phases.iter_mut().for_each(|phase: &mut Cases| phase.retain(|case| is_sendable(tool, case.as_ref())));
    phases
}

/// The tool's usual number of calls, and the most that it may get while it still gives new kinds of reply.
fn allot(engine: &Engine, id: ToolId, planned: usize, tools: usize, waiting: usize) -> (usize, usize) {
    let state = &engine.tools[id];
    // On a large server, the calls that the experiments made count too.
    let spent = engine.budget.tally(&state.tool).calls.saturating_sub(state.cases).min(FEWEST_CASES / 3);
    let fair = (CASES_PER_RUN / tools.max(1)).clamp(FEWEST_CASES, MOST_CASES + spent) - spent;
    let fewest = FEWEST_CASES.min(fair);
    let (budget, ceiling) = match (engine.effort.cases, &state.policy) {
        (Some(cases), _) => (cases, cases),
        (None, _) if state.tool.kind != ItemKind::Tool => (READ_CASES, READ_CASES),
        (None, CallPolicy::RateLimited) => (CallPolicy::RATE_LIMITED_CALLS, CallPolicy::RATE_LIMITED_CALLS),
        (None, _) if state.base.is_none() => (fewest, fair),
        (None, _) => ((state.cases + planned + RANDOM_CASES).clamp(fewest, fair), (fair + fair / 4).min(MOST_CASES)),
    };
    let share = engine.budget.calls_left().map_or(usize::MAX, |left| state.cases + left.div_ceil(waiting.max(1)));
    (budget.min(share), ceiling.min(share))
}

fn wants_more(engine: &Engine, id: ToolId, budget: usize, ceiling: usize) -> bool {
    let state = &engine.tools[id];
    let has_calls = state.cases < budget || (state.cases < ceiling && state.cases_since_news < STILL_NEW);
    has_calls && state.is_active() && (engine.effort.cases.is_some() || state.time_answering < TIME_PER_TOOL)
}

/// Mostly mutates arguments that got a new kind of reply, since wholly random ones rarely pass validation.
fn random_case(engine: &Engine, inputs: &Inputs, id: ToolId, schema: &Schema, sampler: &mut Sampler) -> Option<Value> {
    let state = &engine.tools[id];
    let choice = sampler.below(10);
    let parent = sampler.below(state.kept.len() + state.lately.len());
    let parent = state.kept.iter().chain(&state.lately).nth(parent);
    let (Some(parent), Some(location), 3..) =
        (parent, schema.locations().get(sampler.below(schema.locations().len())), choice)
    else {
        return Some(sampler.valid().unwrap_or_else(|| serde_json::json!({})));
    };
    let known = matches!(choice, 5 | 6).then(|| inputs.values.offers(&state.tool, location)).unwrap_or_default();
    let value = match choice {
        3 => Some(sampler.unstructured()),
        4 => return json::without(parent, &location.pointer).or_else(|| Some(parent.clone())),
        _ if !known.is_empty() => known.get(sampler.below(known.len())).cloned(),
        _ => sampler.value_at(&location.pointer),
    };
    let mutant = value.and_then(|value| {
        schema.with(parent, &location.pointer, value, &mut |location| inputs.values.plausible(&state.tool, location))
    });
    mutant.or_else(|| Some(parent.clone()))
}

/// A prompt's or a template's arguments can only be strings; anything else would test the SDK alone.
fn is_sendable(tool: &Tool, arguments: Option<&Value>) -> bool {
    tool.kind == ItemKind::Tool
        || arguments.and_then(Value::as_object).is_some_and(|map| map.values().all(Value::is_string))
}

/// Trims the phases in proportion, to `room` cases in all. Also returns the cases that were trimmed.
fn share_out(phases: Vec<Cases>, room: usize) -> (Cases, Cases) {
    let planned: usize = phases.iter().map(Vec::len).sum();
    let (mut first, mut rest) = (Vec::new(), Vec::new());
    for mut phase in phases {
        let share = (phase.len() * room).div_ceil(planned.max(1)).min(phase.len());
        rest.push(phase.split_off(share));
        first.append(&mut phase);
    }
    (first, interleave(rest))
}
