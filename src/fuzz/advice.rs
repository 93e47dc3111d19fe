//! The last way to reach a tool: arguments that a model writes. They are sent like any other case.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::{Fuzzer, Halt};
use crate::catalog::{ItemKind, Tool};
use crate::engine::progress::Progress;

const ROUNDS: usize = 2;
/// Questions in one run, since each is paid for.
const QUESTIONS: usize = 40;
const SUGGESTIONS: usize = 3;
const CLUES: usize = 8;

pub trait Advisor {
    /// `None` if it is no use asking again.
    fn suggest<'a>(&'a self, prompt: &'a Prompt<'a>) -> LocalBoxFuture<'a, Option<Vec<Value>>>;
}

/// What is known of a tool that has not succeeded. Paths are written with `{{fixture}}`.
pub struct Prompt<'a> {
    pub tool: &'a Tool,
    pub round: usize,
    pub files: Vec<String>,
    pub successes: Vec<String>,
    pub rejections: Vec<String>,
}

impl Fuzzer {
    pub(super) async fn take_advice(&mut self, order: &[usize]) -> Result<(), Halt> {
        let mut questions = 0;
        for &index in order {
            let tool = self.runs[index].tool.clone();
            let mut rejections: Vec<_> = self.runs[index].complaint().map(str::to_owned).into_iter().collect();
            for round in 0..ROUNDS {
                let run = &self.runs[index];
                let is_open = run.base.is_none() && run.is_active() && run.may_yield_to_values();
                if !is_open || tool.item_kind != ItemKind::Tool || !self.harness.budget.can_spare(&tool) {
                    break;
                }
                let Some(advisor) = self.advisor.clone().filter(|_| questions < QUESTIONS) else { return Ok(()) };
                questions += 1;
                self.harness.announce(Progress::Step(format!("asking the model about {}", tool.name)));
                let Some(suggestions) = advisor.suggest(&self.prompt(&tool, round, &rejections)).await else {
                    self.advisor = None;
                    return Ok(());
                };
                for suggestion in suggestions.into_iter().take(SUGGESTIONS) {
                    let arguments = self.harness.sanitiser.places.expand_value(&suggestion);
                    let reply = self.try_case(index, Some(arguments)).await?;
                    if self.runs[index].base.is_some() {
                        break;
                    }
                    let answer = reply.map_or("already tried".to_owned(), |reply| reply.message().into_owned());
                    rejections.push(format!("{suggestion} -> {answer}"));
                }
            }
        }
        Ok(())
    }

    fn prompt<'a>(&self, tool: &'a Tool, round: usize, rejections: &[String]) -> Prompt<'a> {
        let places = &self.harness.sanitiser.places;
        let takes_paths = tool.input().is_ok_and(|schema| {
            schema.locations().iter().any(|location| tool.role(&location.pointer) == crate::catalog::Role::Path)
        });
        let given = self.harness.scratch.given().iter().map(|path| path.to_string_lossy().into_owned());
        let files =
            given.take(CLUES * 2).chain(crate::sandbox::samples::files().iter().map(|file| file.name.to_owned()));
        let successes = self.harness.setup.iter().take(CLUES).map(|step| {
            let yields = step.yields.get().into_iter().flatten().take(CLUES).map(|found| found.value.to_string());
            let (arguments, yields) = (step.arguments.clone().unwrap_or_default(), yields.collect::<Vec<_>>());
            places.contract(&format!("{} {arguments} -> {}", step.tool.name, yields.join(", ")))
        });
        Prompt {
            tool,
            round,
            files: files.filter(|_| takes_paths).map(|name| format!("{{{{fixture}}}}/{name}")).collect(),
            successes: successes.collect(),
            rejections: rejections.iter().map(|text| places.contract(text)).collect(),
        }
    }
}
