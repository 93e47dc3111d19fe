//! Drives the fuzzing of a server's tools, and turns suspicions into findings.

mod confirm;
mod harness;
mod ledger;
mod pace;
mod perform;
mod phases;
mod reach;
mod run;
mod wire;

use std::sync::Arc;

pub use harness::{Halt, Harness, Limits, Step};
pub use ledger::Ledger;
pub use phases::{FEWEST_CASES, MOST_CASES};
pub use run::ToolRun;

use crate::audit::Progress;
use crate::catalog::Tool;
use crate::generate::Values;
use crate::rules::{self, Observed, Suspicion, Verdict};
use crate::safety::Lane;

pub struct Fuzzer {
    pub harness: Harness,
    pub ledger: Ledger,
    pub runs: Vec<ToolRun>,
    values: Values,
    seed: u64,
    /// Calls per tool, if the user chose.
    cases: Option<usize>,
}

impl Fuzzer {
    pub fn new(harness: Harness, seed: u64, cases: Option<usize>) -> Self {
        let values = Values::new(harness.guard.places.clone());
        Self { harness, ledger: Ledger::default(), runs: Vec::new(), values, seed, cases }
    }

    pub fn enlist(&mut self, tool: Arc<Tool>, lane: Lane) {
        if lane == Lane::Metered {
            self.harness.meter(&tool, self.cases.is_none().then_some(Lane::METERED_CALLS));
        }
        self.runs.push(ToolRun::new(tool, lane));
    }

    /// Looks for a working call of every tool, then fuzzes each from there.
    pub async fn fuzz(&mut self) -> Result<(), Halt> {
        let mut order: Vec<usize> = (0..self.runs.len()).filter(|index| self.runs[*index].is_active()).collect();
        order.sort_by_key(|index| self.runs[*index].tool.verb);
        self.harness.announce(Progress::Planned { steps: order.len() * 2 });
        for &index in &order {
            self.harness.announce(Progress::Step(format!("reaching {}", self.runs[index].tool.name)));
            self.reach(index).await?;
        }
        for (done, &index) in order.iter().enumerate() {
            self.harness.announce(Progress::Step(format!("fuzzing {}", self.runs[index].tool.name)));
            self.explore(index, order.len(), order.len() - done).await?;
        }
        self.probe_wire(&order).await
    }

    /// Makes the arguments harmless, sends them unless they were sent before, and follows up what the rules suspect.
    async fn try_case(&mut self, index: usize, arguments: Option<serde_json::Value>) -> Result<Option<Observed>, Halt> {
        let run = &mut self.runs[index];
        let step = self.harness.guarded(&run.tool, arguments);
        if !run.is_active() || !self.harness.can_spare(&run.tool) || !run.admit(&step) {
            return Ok(None);
        }
        let limit = run.patience(self.harness.limits.timeout);
        let seen = self.call(&step, limit).await?;
        if let Some(observed) = &seen {
            self.runs[index].record(&step, observed);
        }
        self.follow_up().await?;
        Ok(seen)
    }

    /// One call on a live server. `None` when the tool's budget is spent.
    async fn call(&mut self, step: &Step, limit: std::time::Duration) -> Result<Option<Observed>, Halt> {
        self.harness.resume().await?;
        let observed = self.harness.call(step, limit).await?;
        if observed.as_ref().is_some_and(|observed| observed.verdict == Verdict::NoReply) {
            self.harness.recover_from_hang().await;
        }
        Ok(observed)
    }

    /// Confirms, shrinks and records each suspicion that is new.
    pub async fn follow_up(&mut self) -> Result<(), Halt> {
        for suspect in self.harness.take_suspects() {
            let Some(entry) = self.ledger.admit(&suspect) else { continue };
            let working =
                suspect.step.as_ref().and_then(|step| self.run_of(&step.tool)).and_then(|run| run.base.clone());
            let confirmed = confirm::confirm(&mut self.harness, self.ledger.entry(entry), &suspect, working).await;
            self.announce(entry);
            self.ledger.settle(entry);
            confirmed?;
        }
        Ok(())
    }

    fn announce(&mut self, entry: usize) {
        let entry = self.ledger.entry(entry);
        let (Suspicion { rule, severity, .. }, tool) = (&entry.suspicion, entry.tool.clone());
        self.harness.announce(Progress::Found {
            rule: rule.id,
            severity: *severity,
            tool: tool.as_ref().map(|tool| tool.name.clone()),
        });
        if *rule == &rules::HANG && entry.repeated {
            self.runs
                .iter_mut()
                .filter(|run| tool.as_ref().is_some_and(|tool| tool.name == run.tool.name))
                .for_each(|run| run.hangs = true);
        }
    }

    fn run_of(&self, tool: &Tool) -> Option<&ToolRun> {
        self.runs.iter().find(|run| run.tool.name == tool.name)
    }
}
