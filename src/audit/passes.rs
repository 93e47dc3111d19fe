//! The order of an audit: the tools in the sandbox, the probes and the load, then the tools that the user allowed outside it.

use std::time::Duration;

use super::{Audit, AuditError};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::evals::{Doubt, Sighting};
use crate::fuzz::Halt;
use crate::report::Area;

/// How long the last calls' after-effects are waited for; a run that the user cut short waits less.
const LINGER: Duration = Duration::from_millis(750);

impl Audit {
    /// The whole audit. It may be dropped at any point; [`Self::finish`] still reports.
    pub async fn run(&mut self, sighting: Option<&Sighting>) -> Result<(), AuditError> {
        let opened = self.open().await;
        if let Err(error) = &opened {
            self.check_from_outside(error).await;
        }
        let mut tools = opened?;
        tools.retain(|tool| tool.item_kind == ItemKind::Tool && self.plan.scope.selects(tool));
        self.check_load()?;
        self.review(&tools);
        if !self.runs(Area::Robustness) && !self.probes() {
            self.ended = Some("only the definitions were checked".to_owned());
            return self.load_alone().await;
        }
        sighting.iter().for_each(|sighting| self.take_seeds(sighting));
        if let Err(halt) = self.drive(sighting.map_or(&[], |sighting| &sighting.doubts)).await {
            self.fuzzer.record_the_rest(matches!(halt, Halt::ServerGone(_)));
            self.notices.push(format!("the run ended early: {halt}"));
            self.ended = Some(halt.to_string());
        }
        Ok(())
    }

    async fn drive(&mut self, doubts: &[Doubt]) -> Result<(), Halt> {
        self.fuzzer.follow_up().await?;
        self.confirm_doubts(doubts).await?;
        let all = 0..self.fuzzer.runs.len();
        let (mut outside, mut inside): (Vec<_>, Vec<_>) =
            all.partition(|index| self.is_contained() && self.fuzzer.runs[*index].policy == CallPolicy::Allowed);
        if !outside.is_empty() && !inside.iter().any(|index| self.fuzzer.runs[*index].is_active()) {
            // The user has vouched for every tool, so there is nothing for the sandbox to do.
            self.leave_sandbox().await;
            inside.append(&mut outside);
        }
        let passed = self.pass(inside.clone()).await;
        self.probe_conformance().await;
        passed?;
        if let Err(problem) = self.load(&inside).await {
            self.notices.push(format!("the load did not run: {problem}"));
        }
        if !outside.is_empty() {
            self.leave_sandbox().await;
            self.pass(outside).await?;
        }
        Ok(())
    }

    async fn pass(&mut self, runs: Vec<usize>) -> Result<(), Halt> {
        let order = self.fuzzer.survey(runs).await?;
        let linger = if self.plan.cases.is_none() && self.runs(Area::Robustness) { LINGER } else { LINGER / 3 };
        self.fuzz(order, linger).await?;
        self.fuzzer.isolate().await
    }
}
