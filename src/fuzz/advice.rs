//! The last way to reach a tool: arguments that a model writes. They are sent like any other case.

use super::{Inputs, case};
use crate::catalog::generate::Prompt;
use crate::catalog::{ItemKind, Tool};
use crate::engine::progress::Progress;
use crate::engine::{Engine, Halt, ToolId};

const ROUNDS: usize = 2;
/// Questions in one run, since each is paid for.
const QUESTIONS: usize = 40;
const SUGGESTIONS: usize = 3;
const CLUES: usize = 8;

pub async fn take(engine: &mut Engine, inputs: &mut Inputs, order: &[ToolId]) -> Result<(), Halt> {
    let mut questions = 0;
    for &id in order {
        let tool = engine.tools[id].tool.clone();
        let mut rejections: Vec<_> = engine.tools[id].complaint().map(str::to_owned).into_iter().collect();
        for round in 0..ROUNDS {
            let state = &engine.tools[id];
            let is_open = state.base.is_none() && state.is_active() && state.may_yield_to_values();
            if !is_open || tool.kind != ItemKind::Tool || !engine.budget.can_spare(&tool) {
                break;
            }
            let (Some(advisor), true) = (inputs.advisor.clone(), questions < QUESTIONS) else { return Ok(()) };
            questions += 1;
            engine.announce(Progress::Step(format!("asking the model about {}", tool.name)));
            let Some(suggestions) = advisor.suggest(&prompt(engine, &tool, round, &rejections)).await else {
                inputs.advisor = None;
                return Ok(());
            };
            for suggestion in suggestions.into_iter().take(SUGGESTIONS) {
                let arguments = engine.sanitiser.placeholders.expand_value(&suggestion);
                let reply = case::try_case(engine, inputs, id, Some(arguments)).await?;
                if engine.tools[id].base.is_some() {
                    break;
                }
                let answer = reply.map_or("already tried".to_owned(), |reply| reply.message().into_owned());
                rejections.push(format!("{suggestion} -> {answer}"));
            }
        }
    }
    Ok(())
}

fn prompt<'a>(engine: &Engine, tool: &'a Tool, round: usize, rejections: &[String]) -> Prompt<'a> {
    let placeholders = &engine.sanitiser.placeholders;
    let takes_paths = tool.input().is_ok_and(|schema| {
        schema.locations().iter().any(|location| tool.role(&location.pointer) == crate::catalog::Role::Path)
    });
    let given = engine.server.scratch.given().iter().map(|path| path.to_string_lossy().into_owned());
    let files = given.take(CLUES * 2).chain(crate::sandbox::samples::files().iter().map(|file| file.name.to_owned()));
    let successes = engine.prelude.steps.iter().take(CLUES).map(|step| {
        let yields = step.yields.get().into_iter().flatten().take(CLUES).map(|found| found.value.to_string());
        let (arguments, yields) = (step.arguments.clone().unwrap_or_default(), yields.collect::<Vec<_>>());
        placeholders.contract(&format!("{} {arguments} -> {}", step.tool.name, yields.join(", ")))
    });
    Prompt {
        tool,
        round,
        files: files
            .take(if takes_paths { usize::MAX } else { 0 })
            .map(|name| format!("{{{{fixture}}}}/{name}"))
            .collect(),
        successes: successes.collect(),
        rejections: rejections.iter().map(|text| placeholders.contract(text)).collect(),
    }
}
