//! The first phase: searches for arguments with which each tool succeeds, led by what its rejections say.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use super::{Fuzzer, Halt, Step};
use crate::catalog::generate::{Proposal, Rejection};
use crate::catalog::{ItemKind, Tool, Verb};
use crate::checks::rules::{Observed, Verdict};
use crate::engine::progress::Progress;
use crate::schema::{Fill, Location, Schema};
use crate::util::json;

/// Each round can use what the one before made and learnt.
const ROUNDS: usize = 3;
const ATTEMPTS: usize = 45;
const RATE_LIMITED_ATTEMPTS: usize = 5;

impl Fuzzer {
    pub(super) async fn reach_all(&mut self, order: &[usize]) -> Result<(), Halt> {
        // Deletes wait until everything else has had its rounds.
        let (deletes, others): (Vec<usize>, Vec<usize>) =
            order.iter().partition(|index| self.runs[**index].tool.verb == Verb::Delete);
        for round in 0..ROUNDS {
            let knowledge = (self.values.knowledge(), self.harness.setup.len());
            for &index in &others {
                if round == 0 {
                    self.harness.announce(Progress::Step(format!("reaching {}", self.runs[index].tool.name)));
                }
                // A first look at every tool is short, since it may only lack what a later one makes.
                self.reach(index, if round == 0 { ATTEMPTS / 3 } else { ATTEMPTS }).await?;
            }
            if knowledge.1 != self.harness.setup.len() {
                self.read_again(&others).await?;
            }
            self.renew_state(order).await?;
            if round > 0 && knowledge == (self.values.knowledge(), self.harness.setup.len()) {
                break;
            }
        }
        for index in deletes {
            self.harness.announce(Progress::Step(format!("reaching {}", self.runs[index].tool.name)));
            self.reach(index, ATTEMPTS).await?;
        }
        Ok(())
    }

    /// What was made for the tools not yet reached may have been used up or finished since, so it is made anew.
    async fn renew_state(&mut self, order: &[usize]) -> Result<(), Halt> {
        let was_finished =
            order.iter().any(|index| self.runs[*index].tool.verb == Verb::Finish && self.runs[*index].base.is_some());
        if was_finished && order.iter().any(|index| self.runs[*index].base.is_none()) {
            self.harness.replay_setup().await?;
        }
        self.follow_up().await
    }

    /// Lists may now hold what was made since they were read.
    async fn read_again(&mut self, order: &[usize]) -> Result<(), Halt> {
        for &index in order {
            let run = &self.runs[index];
            let Some(base) = run
                .base
                .as_ref()
                .filter(|_| run.tool.reads_only() && run.tool.item_kind == ItemKind::Tool && run.is_unlimited())
            else {
                continue;
            };
            let again = Step::new(&base.tool, base.arguments.clone());
            if self.harness.read(&again).await?.is_some() {
                self.values.remember(&again.tool, again.yields.get().map_or(&[], Vec::as_slice));
                self.runs[index].base = Some(again);
            }
            self.follow_up().await?;
        }
        Ok(())
    }

    pub(super) async fn reach(&mut self, index: usize, attempts: usize) -> Result<(), Halt> {
        let tool = self.runs[index].tool.clone();
        let (Ok(schema), None) = (tool.input(), &self.runs[index].base) else { return Ok(()) };
        let attempts = if self.runs[index].is_unlimited() { attempts } else { RATE_LIMITED_ATTEMPTS };
        let last_case = (self.runs[index].cases + attempts).min(self.cases.unwrap_or(usize::MAX));
        self.runs[index].allow_retries();
        self.complete(&tool, schema).await;
        let files = tool.reads_only().then(|| self.harness.scratch.snapshot());
        let mut queue: VecDeque<Proposal> = std::mem::take(&mut self.runs[index].leads)
            .into_iter()
            .chain(self.openings(&tool, schema))
            .map(|arguments| Proposal { arguments, changed: String::new() })
            .collect();
        let mut obstacles = HashSet::new();
        while let Some(Proposal { arguments, changed }) =
            queue.pop_front().filter(|_| self.runs[index].cases < last_case && self.runs[index].base.is_none())
        {
            let Some(failure) = self.try_case(index, Some(arguments.clone())).await?.filter(is_rejection) else {
                continue;
            };
            if !obstacles.insert(failure.signature.clone()) {
                continue;
            }
            let rejection = Rejection {
                tool: &tool,
                schema,
                arguments: &arguments,
                text: &failure.text,
                message: &failure.message(),
            };
            let blamed = rejection.blamed().first().map(|location| location.pointer.clone());
            let repairs = rejection.repairs(&mut self.values);
            // A complaint about the argument just changed is a step back; any other is a step further in.
            if blamed.as_ref() == Some(&changed) {
                queue.extend(repairs);
                continue;
            }
            self.runs[index].note_obstacle(&failure, blamed);
            let openings = queue.iter().take_while(|proposal| proposal.changed.is_empty()).count();
            let (mut later, alternatives) = (queue.split_off(openings), rejection.alternatives(&self.values));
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
            self.runs[index].first_changes = self.harness.data_changed_since(&files);
        }
        Ok(())
    }

    /// The required arguments with any optional ones that we know a value for; the required alone; and all.
    fn openings(&self, tool: &Tool, schema: &Schema) -> Vec<Value> {
        let choose = &mut |location: &Location| self.values.plausible(tool, location);
        let Some(required) = schema.example(Fill::Required, choose) else { return Vec::new() };
        let mut informed = required.clone();
        for location in schema.locations() {
            let refers =
                !location.required && location.pointer.rfind('/') == Some(0) && self.values.is_known(tool, location);
            let value = self
                .values
                .supplied(tool, location)
                .or_else(|| refers.then(|| choose(location).into_iter().next()).flatten());
            informed =
                value.and_then(|value| schema.with(&informed, &location.pointer, value, choose)).unwrap_or(informed);
        }
        [Some(informed), Some(required), schema.example(Fill::All, choose)].into_iter().flatten().collect()
    }

    /// Asks the server which values a prompt's or a template's arguments take.
    async fn complete(&mut self, tool: &Tool, schema: &Schema) {
        let reference = match &tool.item_kind {
            ItemKind::Prompt(name) => json!({"type": "ref/prompt", "name": name}),
            ItemKind::Resource(template) => json!({"type": "ref/resource", "uri": template}),
            ItemKind::Tool => return,
        };
        for location in schema.locations().iter().take(8) {
            let params = json!({"ref": reference, "argument": {"name": location.name, "value": ""}});
            let Some(client) = self.harness.client().filter(|_| self.completes) else { return };
            let exchange = client.request("completion/complete", params, self.harness.limits.timeout).await;
            let Some(result) = exchange.result() else {
                self.completes = exchange.reply().is_some();
                return;
            };
            let values = json::items(&result["completion"]["values"]);
            self.values.learn(tool, location, values);
            self.values.remember(
                tool,
                &crate::catalog::generate::harvest(&json!({&location.name: values}).to_string(), &Value::Null),
            );
        }
    }

    /// Keeps a tool's first success, with the calls that it took its ids from, as the state that others build on.
    pub(super) fn build_on(&mut self, step: &Step) {
        let sources = self
            .in_play
            .iter()
            .filter_map(|index| self.runs[*index].base.as_ref())
            .filter(|source| !source.is_same(step) && step.depends_on(source));
        let mut needed: Vec<Step> =
            sources.take(1).filter(|_| !self.harness.setup.iter().any(|made| step.depends_on(made))).cloned().collect();
        let tool = &step.tool;
        let makes_state = !tool.reads_only()
            && (tool.verb == Verb::Create
                || (tool.verb != Verb::Delete
                    && tool
                        .title
                        .split(' ')
                        .any(|word| ["set", "write", "save", "switch", "select", "use", "login"].contains(&word))));
        needed.extend(makes_state.then(|| step.clone()));
        needed.retain(|step| {
            !self.harness.setup.iter().any(|made| made.is_same(step))
                && self.runs.iter().any(|run| run.tool.name == step.tool.name && run.is_unlimited())
        });
        self.harness.setup.extend(needed);
    }
}

pub(super) fn is_rejection(observed: &Observed) -> bool {
    observed.verdict.is_failure() || matches!(observed.verdict, Verdict::Unflagged(_))
}
