//! The first phase: searches for arguments with which each tool succeeds, led by what its rejections say.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use super::Inputs;
use super::case::{self, is_rejection};
use crate::catalog::generate::{Proposal, Rejection, Values};
use crate::catalog::{ItemKind, Tool, Verb};
use crate::engine::progress::Progress;
use crate::engine::{Engine, Halt, Request, Step, ToolId, confirm};
use crate::schema::{Fill, Location, Schema};
use crate::util::json;

/// Each round can use what the one before made and learnt.
const ROUNDS: usize = 3;
const ATTEMPTS: usize = 45;
const RATE_LIMITED_ATTEMPTS: usize = 5;

pub async fn all(engine: &mut Engine, inputs: &mut Inputs, order: &[ToolId]) -> Result<(), Halt> {
    // Deletes wait until everything else has had its rounds.
    let (deletes, others): (Vec<ToolId>, Vec<ToolId>) =
        order.iter().partition(|id| engine.tools[**id].tool.verb == Verb::Delete);
    for round in 0..ROUNDS {
        let knowledge = (inputs.values.knowledge(), engine.prelude.steps.len());
        for &id in &others {
            if round == 0 {
                engine.announce(Progress::Step(format!("reaching {}", engine.tools[id].tool.name)));
            }
            // The first round gives each tool few tries, since it may only lack something that a later tool creates.
            one(engine, inputs, id, if round == 0 { ATTEMPTS / 3 } else { ATTEMPTS }).await?;
        }
        if knowledge.1 != engine.prelude.steps.len() {
            read_again(engine, inputs, &others).await?;
        }
        renew_state(engine, order).await?;
        if round > 0 && knowledge == (inputs.values.knowledge(), engine.prelude.steps.len()) {
            break;
        }
    }
    for id in deletes {
        engine.announce(Progress::Step(format!("reaching {}", engine.tools[id].tool.name)));
        one(engine, inputs, id, ATTEMPTS).await?;
    }
    Ok(())
}

/// Creates the state again for tools not yet reached, since other calls may have used it up.
async fn renew_state(engine: &mut Engine, order: &[ToolId]) -> Result<(), Halt> {
    let was_finished =
        order.iter().any(|id| engine.tools[*id].tool.verb == Verb::Finish && engine.tools[*id].base.is_some());
    if was_finished && order.iter().any(|id| engine.tools[*id].base.is_none()) {
        engine.replay_prelude().await?;
    }
    confirm::pending(engine).await
}

/// Lists may now hold what was made since they were read.
async fn read_again(engine: &mut Engine, inputs: &mut Inputs, order: &[ToolId]) -> Result<(), Halt> {
    for &id in order {
        let state = &engine.tools[id];
        let is_free_read = state.tool.reads_only() && state.tool.kind == ItemKind::Tool && state.is_unlimited();
        let (Some(base), true) = (&state.base, is_free_read) else { continue };
        let again = Step::new(&base.tool, base.arguments.clone());
        if engine.succeed(&again).await?.is_some() {
            inputs.values.remember(&again.tool, again.yields.get().map_or(&[], Vec::as_slice));
            engine.tools[id].base = Some(again);
        }
        confirm::pending(engine).await?;
    }
    Ok(())
}

pub async fn one(engine: &mut Engine, inputs: &mut Inputs, id: ToolId, attempts: usize) -> Result<(), Halt> {
    let tool = engine.tools[id].tool.clone();
    let (Ok(schema), None) = (tool.input(), &engine.tools[id].base) else { return Ok(()) };
    let attempts = if engine.tools[id].is_unlimited() { attempts } else { RATE_LIMITED_ATTEMPTS };
    let last_case = (engine.tools[id].cases + attempts).min(engine.effort.cases.unwrap_or(usize::MAX));
    engine.tools[id].allow_retries();
    complete(engine, inputs, &tool, schema).await;
    let files = tool.reads_only().then(|| engine.server.scratch.snapshot());
    let mut queue: VecDeque<Proposal> = std::mem::take(&mut engine.tools[id].leads)
        .into_iter()
        .chain(openings(&inputs.values, &tool, schema))
        .map(|arguments| Proposal { arguments, changed: String::new() })
        .collect();
    let mut obstacles = HashSet::new();
    while engine.tools[id].cases < last_case
        && engine.tools[id].base.is_none()
        && let Some(Proposal { arguments, changed }) = queue.pop_front()
    {
        let Some(failure) = case::try_case(engine, inputs, id, Some(arguments.clone())).await?.filter(is_rejection)
        else {
            continue;
        };
        if !obstacles.insert(failure.signature.clone()) {
            continue;
        }
        let rejection =
            Rejection { tool: &tool, schema, arguments: &arguments, text: &failure.text, message: &failure.message() };
        let blamed = rejection.blamed().first().map(|location| location.pointer.clone());
        let repairs = rejection.repairs(&mut inputs.values);
        // A rejection that blames the argument just changed means that the change was bad; any other is progress.
        if blamed.as_ref() == Some(&changed) {
            queue.extend(repairs);
            continue;
        }
        engine.tools[id].note_obstacle(&failure, blamed);
        let openings = queue.iter().take_while(|proposal| proposal.changed.is_empty()).count();
        let (mut later, alternatives) = (queue.split_off(openings), rejection.alternatives(&inputs.values));
        let at = repairs.len().min(3);
        let mut next: VecDeque<Proposal> = repairs.into();
        let rest = next.split_off(at);
        queue = next
            .into_iter()
            .chain(queue)
            .chain(crate::catalog::generate::interleave(vec![rest.into(), alternatives, later.drain(..).collect()]))
            .collect();
    }
    if let Some(files) = files {
        engine.tools[id].first_changes = engine.server.scratch.changes_since(&files);
        engine.server.repair();
    }
    Ok(())
}

/// The required arguments with any optional ones that we know a value for; the required alone; and all.
fn openings(values: &Values, tool: &Tool, schema: &Schema) -> Vec<Value> {
    let choose = &mut |location: &Location| values.plausible(tool, location);
    let Some(required) = schema.example(Fill::Required, choose) else { return Vec::new() };
    let mut informed = required.clone();
    for location in schema.locations() {
        let refers = !location.required && location.pointer.rfind('/') == Some(0) && values.is_known(tool, location);
        let value =
            values.supplied(tool, location).or_else(|| refers.then(|| choose(location).into_iter().next()).flatten());
        informed = value.and_then(|value| schema.with(&informed, &location.pointer, value, choose)).unwrap_or(informed);
    }
    [Some(informed), Some(required), schema.example(Fill::All, choose)].into_iter().flatten().collect()
}

/// Asks the server which values a prompt's or a template's arguments take.
async fn complete(engine: &mut Engine, inputs: &mut Inputs, tool: &Tool, schema: &Schema) {
    let reference = match &tool.kind {
        ItemKind::Prompt(name) => json!({"type": "ref/prompt", "name": name}),
        ItemKind::Resource(template) => json!({"type": "ref/resource", "uri": template}),
        ItemKind::Tool => return,
    };
    for location in schema.locations().iter().take(8) {
        let params = json!({"ref": reference, "argument": {"name": location.name, "value": ""}});
        if !inputs.completes || !engine.server.is_up() {
            return;
        }
        let request = Request::Plain("completion/complete", params);
        let Some(exchange) = engine.server.session.send(request, engine.limits.timeout).await else { return };
        let Some(result) = exchange.result() else {
            inputs.completes = exchange.reply().is_some();
            return;
        };
        let values = json::items(&result["completion"]["values"]);
        inputs.values.learn(tool, location, values);
        inputs.values.remember(
            tool,
            &crate::catalog::generate::harvest(&json!({&location.name: values}).to_string(), &Value::Null),
        );
    }
}
