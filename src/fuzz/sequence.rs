//! Calls in order: keeps each tool's working call working, then uses what was deleted, and repeats.

use std::time::{Duration, Instant};

use super::overlap::vary;
use super::{Fuzzer, Halt, Harness, Step};
use crate::catalog::{Role, Verb};
use crate::checks::rules::Verdict;
use crate::protocol::transport::Stop;
use crate::util::json;

/// Successes after which a leak of one handle or connection per call has usually shown.
const LEAK_CALLS: usize = 70;
const LEAK_TIME: Duration = Duration::from_secs(2);
const WITNESSES: usize = 6;
const USES_AFTER_DELETE: usize = 16;

impl Harness {
    /// The step after only the calls whose ids it or its witness uses, if both work that way on a fresh instance.
    pub(super) async fn with_needed_calls(&mut self, step: &Step, witness: Option<&Step>) -> Result<Vec<Step>, Halt> {
        let [full, short] = [Step::is_related, Step::depends_on].map(|needs| self.script_for(step, witness, needs));
        if short.len() == full.len() || !self.may_restart_for_state() {
            return Ok(full);
        }
        self.restart().await?;
        let mut works = true;
        for call in short.iter().chain(witness) {
            works = works
                && self.call(call, self.limits.timeout).await?.is_some_and(|reply| reply.verdict == Verdict::Success);
        }
        self.close(Stop::Now).await;
        Ok(if works { short } else { full })
    }
}

impl Fuzzer {
    /// Other tools may have undone what this one needs. Rebuilds it, by ever stronger means.
    pub(super) async fn prepare(&mut self, index: usize) -> Result<(), Halt> {
        let Some(base) =
            self.runs[index].base.clone().filter(|_| self.harness.has_written() && self.is_worth_experiments(index))
        else {
            return Ok(());
        };
        if self.works(&base).await? {
            return Ok(());
        }
        if base.tool.verb == Verb::Create {
            return self.find_unique_argument(index, &base).await;
        }
        self.harness.replay_setup().await?;
        if !self.works(&base).await? && self.harness.may_restart_for_state() {
            self.harness.restart().await?;
        }
        Ok(())
    }

    async fn works(&mut self, step: &Step) -> Result<bool, Halt> {
        let works = self.harness.read(step).await?.is_some();

        self.follow_up().await?;
        if works {
            self.replace_deleted(step).await?;
        }
        Ok(works)
    }

    /// A tool that refuses to make the same thing twice needs a new name for each case.
    async fn find_unique_argument(&mut self, index: usize, base: &Step) -> Result<(), Halt> {
        let Some(arguments) = &base.arguments else { return Ok(()) };
        let names = json::nodes(arguments).into_iter().filter(|(pointer, value)| {
            value.is_string() && matches!(base.tool.role(pointer), Role::Plain | Role::Path)
        });
        for (pointer, value) in names.take(3) {
            let renamed = vary(value, 0).and_then(|(value, _)| json::replaced(arguments, &pointer, value));
            if self.works(&self.harness.sanitised(&base.tool, renamed)).await? {
                self.runs[index].unique = Some(pointer);
                break;
            }
        }
        Ok(())
    }

    /// After a delete has succeeded, makes the thing again so that the next case has something to delete.
    pub(super) async fn replace_deleted(&mut self, step: &Step) -> Result<(), Halt> {
        if step.tool.verb == Verb::Delete && !step.tool.reads_only() {
            let makers: Vec<Step> = self
                .harness
                .setup
                .iter()
                .filter(|maker| !maker.tool.reads_only() && step.is_related(maker))
                .take(2)
                .cloned()
                .collect();
            for maker in makers {
                self.harness.read(&maker).await?;
            }
        }
        Ok(())
    }

    /// What a writer has stored may break the tools that read it.
    pub(super) async fn read_back(&mut self, index: usize) -> Result<(), Halt> {
        let run = &self.runs[index];
        for witness in if run.tool.reads_only() || run.base.is_none() || !self.is_worth_experiments(index) {
            Vec::new()
        } else {
            self.witnesses()
        } {
            self.harness.read(&witness).await?;
            self.follow_up().await?;
        }
        Ok(())
    }

    /// What this instance's tools have stored may break those that were fuzzed on another.
    pub(super) async fn try_others(&mut self, own: &[usize]) -> Result<(), Halt> {
        for index in self.in_play.clone().into_iter().filter(|index| !own.contains(index)) {
            let run = &self.runs[index];
            let is_due =
                self.harness.has_written() && self.is_worth_experiments(index) && !run.has_brought_server_down();
            if let Some(base) = run.base.clone().filter(|_| is_due) {
                self.works(&base).await?;
            }
        }
        Ok(())
    }

    /// The working reads that are likeliest to show what others wrote.
    pub(super) fn witnesses(&self) -> Vec<Step> {
        let readers = (0..self.runs.len())
            .filter(|index| self.is_worth_experiments(*index) && self.runs[*index].tool.reads_only());
        let mut witnesses: Vec<Step> = readers.filter_map(|index| self.runs[index].base.clone()).collect();
        witnesses.sort_by_key(|step| {
            (
                step.arguments.as_ref().map_or(0, |arguments| json::nodes(arguments).len()),
                !step.tool.title.contains("list"),
            )
        });
        witnesses.truncate(WITNESSES);
        witnesses
    }

    /// Create, delete, then every call that names the deleted thing, the delete included.
    pub(super) async fn use_after_delete(&mut self, index: usize) -> Result<(), Halt> {
        let Some(delete) = self.runs[index]
            .base
            .clone()
            .filter(|base| base.tool.verb == Verb::Delete && self.is_worth_experiments(index))
        else {
            return Ok(());
        };
        let others = (0..self.runs.len())
            .filter(|other| self.is_worth_experiments(*other))
            .filter_map(|other| self.runs[other].base.clone());
        let mut uses: Vec<Step> = others.filter(|other| !other.is_same(&delete)).collect();
        // A create may bring the thing back, so those come last.
        uses.sort_by_key(|other| (!delete.is_related(other), other.tool.verb == Verb::Create));
        uses.truncate(USES_AFTER_DELETE);
        self.harness.resume().await?;
        self.replace_deleted(&delete).await?;
        let mut launches = self.harness.launches;
        for step in [&delete, &delete].into_iter().chain(&uses) {
            // A restart has undone the delete.
            if launches != self.harness.launches {
                launches = self.harness.launches;
                self.harness.read(&delete).await?;
            }
            self.harness.read(step).await?;
            self.follow_up().await?;
        }
        self.replace_deleted(&delete).await
    }

    /// Repeats the working call of a tool that has had few successes.
    pub(super) async fn look_for_leaks(&mut self, index: usize) -> Result<(), Halt> {
        let Some(base) =
            self.runs[index].base.clone().filter(|_| self.cases.is_none() && self.is_worth_experiments(index))
        else {
            return Ok(());
        };
        let began = Instant::now();
        while self.harness.successes_since_launch(&base.tool.name) < LEAK_CALLS
            && began.elapsed() < LEAK_TIME
            && self.works(&base).await?
        {}
        Ok(())
    }
}
