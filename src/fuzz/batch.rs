//! Long runs: once a reading tool has stood up to its first cases, its random ones go out many at once.

use std::sync::Arc;

use serde_json::Value;

use super::{Fuzzer, Halt, MOST_CASES};
use crate::catalog::ItemKind;
use crate::checks::rules::{CRASH, Observed, STDOUT_CORRUPTION, Verdict, concurrency};

const IN_FLIGHT: usize = 64;
/// Successes of one batch that the next is partly made from.
const PARENTS: usize = 12;
const BYTES_IN_FLIGHT: usize = 16 << 20;

impl Fuzzer {
    /// How many of the tool's next cases may overlap. No clock is asked, so a seed still gives the same calls.
    pub(super) fn batch_size(&self, index: usize, budget: usize) -> Option<usize> {
        let run = &self.runs[index];
        let is_safe = run.tool.reads_only()
            && run.tool.item_kind == ItemKind::Tool
            && run.is_unlimited()
            && self.harness.sanitiser.allows_costly;
        let is_proven =
            run.cases >= MOST_CASES && !run.goes_alone && !run.has_brought_server_down() && run.leads.is_empty();
        let room = budget.saturating_sub(run.cases).min(self.harness.budget.calls_left().unwrap_or(usize::MAX));
        let replies = BYTES_IN_FLIGHT / self.harness.tally(&run.tool).largest_success.max(1);
        Some(room.min(replies).min(IN_FLIGHT)).filter(|size| *size > 1 && is_safe && is_proven)
    }

    /// Returns whether any case was new. If anything new goes wrong, each is made again alone, which keeps blame exact.
    pub(super) async fn try_batch(&mut self, index: usize, cases: Vec<Option<Value>>) -> Result<bool, Halt> {
        let steps: Vec<_> = cases.into_iter().filter_map(|case| self.new_step(index, case)).map(Arc::new).collect();
        let (replies, suspects) = self.harness.call_at_once(&steps).await?;
        let is_strained = replies.len() < steps.len() || replies.iter().any(shows_strain);
        if !is_strained && !suspects.iter().any(|suspect| self.store.is_new(suspect)) {
            for (step, observed) in steps.iter().zip(&replies) {
                let was_reached = self.runs[index].base.is_some();
                if self.runs[index].record(step, observed) {
                    self.learn(index, step, observed, was_reached);
                }
            }
            let successes =
                steps.iter().zip(&replies).filter(|(_, reply)| reply.was_valid && reply.verdict == Verdict::Success);
            self.runs[index].lately = successes.filter_map(|(step, _)| step.arguments.clone()).take(PARENTS).collect();
            return Ok(!steps.is_empty());
        }
        for step in steps {
            self.make(index, Arc::unwrap_or_clone(step)).await?;
        }
        let unrepeated: Vec<_> = suspects.into_iter().filter(|suspect| self.store.is_new(suspect)).collect();
        self.runs[index].goes_alone = is_strained || !unrepeated.is_empty();
        // These were plainly seen, though no one call is known to be their cause.
        for mut suspect in
            unrepeated.into_iter().filter(|seen| [&CRASH, &STDOUT_CORRUPTION].contains(&seen.candidate.rule))
        {
            suspect.step = None;
            self.store.admit(&suspect);
        }
        Ok(true)
    }
}

fn shows_strain(reply: &Observed) -> bool {
    matches!(reply.verdict, Verdict::NoReply | Verdict::Died | Verdict::RateLimited | Verdict::Unavailable)
        || (reply.verdict.is_failure() && concurrency::turns_away(&reply.text))
}
