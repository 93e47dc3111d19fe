//! Hands new suspicions to the confirming step, and files what comes of them.

use super::{Duty, Fuzzer, Halt, ToolRun, confirm};
use crate::checks::rules::{self, Candidate};
use crate::engine::progress::Progress;
use crate::report::Severity;

impl Fuzzer {
    /// Confirms, shrinks and records each suspicion that is new.
    pub async fn follow_up(&mut self) -> Result<(), Halt> {
        let (mut outcome, is_wanted) = (Ok(()), self.duty != Duty::Scout);
        for suspect in self.harness.take_suspects().into_iter().filter(|_| is_wanted) {
            // Once no more calls can be made, the rest are recorded as seen once.
            let Some(entry) = self.store.admit(&suspect).filter(|_| outcome.is_ok()) else { continue };
            if suspect.candidate.severity > Severity::Note {
                if self.duty == Duty::Assist {
                    return Err(Halt::NotAlone);
                }
                self.harness.be_alone().await;
            }
            let run =
                self.runs.iter().find(|run| suspect.step.as_ref().is_some_and(|step| step.tool.name == run.tool.name));
            let working = run.and_then(ToolRun::working_arguments).cloned();
            outcome = confirm::confirm(&mut self.harness, self.store.entry(entry), &suspect, working).await;
            self.announce(entry);
            self.store.settle(entry);
        }
        outcome
    }

    /// Finds out, on fresh instances, which earlier calls each finding needs.
    pub async fn isolate(&mut self) -> Result<(), Halt> {
        for entry in self.store.unisolated() {
            confirm::isolate(&mut self.harness, self.store.entry(entry)).await?;
        }
        Ok(())
    }

    /// Records what was suspected when the run stopped. A server that stayed down has confirmed its crash.
    pub fn record_the_rest(&mut self, is_server_gone: bool) {
        for suspect in self.harness.take_suspects() {
            if let Some(entry) = self.store.admit(&suspect) {
                self.store.entry(entry).repeated = is_server_gone && suspect.candidate.is_fatal();
            }
        }
    }

    fn announce(&mut self, entry: usize) {
        let entry = self.store.entry(entry);
        let (Candidate { rule, severity, .. }, tool) =
            (&entry.candidate, entry.tool.as_ref().map(|tool| tool.name.clone()));
        if *rule == &rules::HANG && entry.repeated {
            self.runs.iter_mut().filter(|run| tool.as_ref() == Some(&run.tool.name)).for_each(|run| run.hangs = true);
        }
        self.harness.announce(Progress::Found { rule: rule.id, severity: *severity, tool });
    }
}
