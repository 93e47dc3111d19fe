//! Takes up what the evals saw: arguments that worked seed the fuzzer, and suspicions are confirmed like its own.

use std::sync::Arc;

use super::Audit;
use crate::catalog::Tool;
use crate::catalog::safety::CallPolicy;
use crate::evals::{Doubt, Sighting};
use crate::fuzz::{Halt, Step, Suspect, ToolRun};
use crate::protocol::transport::Stop;
use crate::report::{Finding, RecordedCall};

impl Audit {
    pub(super) fn take_seeds(&mut self, sighting: &Sighting) {
        let places = &self.fuzzer.harness.sanitiser.places;
        for run in &mut self.fuzzer.runs {
            let worked = sighting.uses.get(&run.tool.name).into_iter().flat_map(|uses| &uses.worked);
            let worked = worked.filter(|arguments| !self.secrets.appear_in(&arguments.to_string()));
            run.leads.extend(worked.map(|arguments| places.expand_value(arguments)));
        }
    }

    /// Only what the lanes allow is repeated; the rest is recorded as seen.
    pub(super) async fn confirm_doubts(&mut self, doubts: &[Doubt]) -> Result<(), Halt> {
        for Doubt { candidate, call, earlier } in doubts {
            let step = call.as_ref().and_then(|call| self.step_of(call));
            let is_selected = step.as_ref().is_none_or(|(step, _)| self.plan.scope.selects(&step.tool));
            let may_repeat = step.as_ref().map_or(call.is_none(), |(_, may_call)| *may_call);
            let earlier = earlier.iter().filter_map(|call| self.step_of(call)).filter(|(_, may_call)| *may_call);
            let earlier = earlier.map(|(step, _)| Arc::new(step)).collect();
            let mut suspect =
                Suspect { candidate: candidate.clone(), step: step.map(|(step, _)| step), earlier, had_company: false };
            if may_repeat {
                self.fuzzer.harness.suspect(suspect);
                self.fuzzer.follow_up().await?;
            } else if is_selected {
                suspect.candidate.message += "; an eval showed this, and the call is not safe to repeat";
                self.fuzzer.store.admit(&suspect);
            }
        }
        Ok(())
    }

    /// The call made harmless, and whether we may make it.
    fn step_of(&self, call: &RecordedCall) -> Option<(Step, bool)> {
        let run = self.fuzzer.runs.iter().find(|run| run.tool.name == call.tool)?;
        let arguments = call.arguments.as_ref().map(|arguments| self.placeholders().expand_value(arguments));
        Some(match run.policy {
            CallPolicy::Skipped(_) => (Step::new(&run.tool, arguments), false),
            _ => (self.fuzzer.harness.sanitised(&run.tool, arguments), true),
        })
    }

    /// For a server that is not itself audited: only the findings that its evals led to.
    pub async fn examine(&mut self, sighting: &Sighting) -> Vec<Finding> {
        let opened = self.open().await;
        // What shows only on this launch is not what the evals saw.
        self.fuzzer.harness.take_suspects();
        if opened.is_err() {
            let run = |tool: &Arc<Tool>| ToolRun::new(tool.clone(), CallPolicy::Skipped(String::new()));
            self.fuzzer.runs = sighting.tools.iter().map(run).collect();
        }
        if self.confirm_doubts(&sighting.doubts).await.is_ok() {
            self.fuzzer.isolate().await.ok();
        }
        self.fuzzer.harness.close(Stop::Now).await;
        let mut findings = self.fuzzer.store.findings(&self.fuzzer.runs);
        findings.iter_mut().for_each(|finding| finding.rewrite_text(&|text| self.presentable(text)));
        findings
    }
}
