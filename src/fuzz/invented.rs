//! Checks a lookup's first success, in any language: if invented ids get the same reply, it found nothing.

use serde_json::Value;

use crate::catalog::{ItemKind, Role, Tool, Verb};
use crate::engine::observer::bare_words;
use crate::engine::{Engine, Halt, Observed, Step, ToolId, Verdict};
use crate::util::json;

/// Whether the tool's apparent first success is the same phrase that it gives for invented ids.
/// If so, the observer learns the phrase, and every tool whose success was that phrase loses it.
pub async fn is_false_success(engine: &mut Engine, id: ToolId, step: &Step, first: &Observed) -> Result<bool, Halt> {
    let (tool, Some(arguments)) = (&step.tool, &step.arguments) else { return Ok(false) };
    let Some(words) = words_of(tool, arguments, first) else { return Ok(false) };
    engine.tools[id].first_words = Some(words.clone());
    let others = with_invented(tool, arguments);
    let has_calls = engine.effort.cases.is_none_or(|cases| engine.tools[id].cases + others.len() + 1 < cases);
    if others.is_empty() || !has_calls || !engine.tools[id].is_unlimited() {
        return Ok(false);
    }
    for other in others {
        let control = Step::sanitised(&engine.sanitiser, tool, Some(other.clone()));
        let reply = engine.call_live(&control, engine.limits.timeout).await?;
        engine.tools[id].cases += 1;
        if reply.and_then(|reply| words_of(tool, &other, &reply)).as_ref() != Some(&words) {
            return Ok(false);
        }
    }
    engine.tools[id].cases += 1;
    engine.observer.learn_miss(tool, words);
    for state in engine.tools.iter_mut() {
        if state.first_words.take_if(|words| engine.observer.is_miss(&state.tool, words)).is_some() {
            engine.budget.forget_successes(&state.tool);
            engine.prelude.steps.retain(|step| step.tool.name != state.tool.name);
            state.forget_success();
        }
    }
    Ok(true)
}

fn words_of(tool: &Tool, arguments: &Value, reply: &Observed) -> Option<String> {
    let blocks = json::items(&reply.exchange.result()?["content"]);
    let is_text = reply.verdict == Verdict::Success && blocks.iter().all(|block| block["type"] == "text");
    let id = tool.identifier().and_then(|location| arguments.pointer(&location.pointer));
    if is_text { bare_words(&reply.text, id) } else { None }
}

/// Two calls that ask a lookup for things that do not exist. None for other tools: one that writes, searches or
/// judges may fairly say the same every time.
fn with_invented(tool: &Tool, arguments: &Value) -> Vec<Value> {
    let purpose = tool.purpose();
    if tool.kind != ItemKind::Tool || !tool.reads_only() || purpose.lists || purpose.answers_yes_or_no {
        return Vec::new();
    }
    let mut locations = tool.input().map(|schema| schema.locations()).unwrap_or_default().iter();
    let name = locations.find(|location| {
        let is_text = arguments.pointer(&location.pointer).is_some_and(Value::is_string);
        tool.verb == Verb::Read && location.required && is_text && tool.role(&location.pointer) == Role::Plain
    });
    let Some(location) = tool.identifier().or(name) else { return Vec::new() };
    let invent = |serial: u32| {
        let number = 987_650 + serial;
        let candidates: Vec<Value> = match arguments.pointer(&location.pointer)? {
            // The same form with other digits, for an id that has a pattern.
            Value::String(real) => vec![
                format!("no-such-{number}").into(),
                real.replace(|letter: char| letter.is_ascii_digit(), &(7 + serial).to_string()).into(),
            ],
            _ => vec![number.into()],
        };
        let mut cases = candidates.into_iter().filter_map(|value| json::replaced(arguments, &location.pointer, value));
        cases.find(|case| case != arguments && tool.violation(Some(case)).is_none())
    };
    (1..=2).map(invent).collect::<Option<_>>().unwrap_or_default()
}
