//! One case: made harmless, sent unless it was before, and learnt from.

use serde_json::Value;

use super::{Fuzzer, Halt, Step, ToolRun, lookups, overlap, reach, record};
use crate::catalog::generate::Rejection;
use crate::checks::rules::{self, Observed, Verdict};
use crate::util::json;

const LEADS_PER_REJECTION: usize = 6;

impl Fuzzer {
    /// Makes the arguments harmless, and sends them unless they were sent before.
    /// Then learns from the reply, and follows up what the rules suspect.
    pub(super) async fn try_case(&mut self, index: usize, arguments: Option<Value>) -> Result<Option<Observed>, Halt> {
        match self.new_step(index, arguments) {
            Some(step) => self.make(index, step).await,
            None => Ok(None),
        }
    }

    pub(super) fn new_step(&mut self, index: usize, arguments: Option<Value>) -> Option<Step> {
        let run = &mut self.runs[index];
        let mut step = self.harness.sanitised(&run.tool, arguments);
        if !run.is_active() || !self.harness.budget.can_spare(&run.tool) || !run.admit(&step) {
            return None;
        }
        step.arguments = step.arguments.map(|arguments| with_unique_name(run, arguments));
        Some(step)
    }

    pub(super) async fn make(&mut self, index: usize, step: Step) -> Result<Option<Observed>, Halt> {
        let run = &self.runs[index];
        let (timeout, was_reached) = (self.harness.limits.timeout, run.base.is_some());
        let limit = run.patience(&step, timeout, self.harness.tally(&run.tool).slowest_success);
        let Some(mut observed) = self.harness.call_live(&step, limit).await? else { return Ok(None) };
        if !was_reached && observed.was_valid && self.is_false_success(index, &step, &observed).await? {
            let Some(again) = self.harness.call_live(&step, limit).await? else { return Ok(None) };
            observed = again;
        }
        if self.runs[index].record(&step, &observed) {
            self.learn(index, &step, &observed, was_reached);
        }
        self.follow_up().await?;
        // An earlier call's late crash cut this one short, so it has not been judged yet.
        if observed.verdict == Verdict::Died && self.store.blames_only_others(&rules::CRASH, &step.tool) {
            self.harness.call_live(&step, timeout).await?;
            self.follow_up().await?;
        }
        if observed.verdict == Verdict::NoReply && limit < timeout {
            self.store.withdraw_unrepeated(&rules::HANG, &step.tool);
        }
        if observed.verdict == Verdict::Success {
            self.replace_deleted(&step).await?;
        }
        Ok(Some(observed))
    }

    /// A new kind of success gives values; a new kind of rejection gives calls to try.
    pub(super) fn learn(&mut self, index: usize, step: &Step, observed: &Observed, was_reached: bool) {
        let (Some(arguments), Ok(schema)) = (&step.arguments, step.tool.input()) else { return };
        if observed.verdict == Verdict::Success && !was_reached {
            self.values.succeeded(&step.tool, arguments, step.yields.get().map_or(&[], Vec::as_slice));
            self.build_on(step);
            let script = record(&[self.harness.setup_before(step), std::slice::from_ref(step)].concat());
            self.runs[index].example = lookups::in_example(&script, &self.runs);
            self.runs[index].found = lookups::found_by(step, &self.runs, &self.harness.sanitiser.places);
        } else if was_reached && reach::is_rejection(observed) {
            let rejection =
                Rejection { tool: &step.tool, schema, arguments, text: &observed.text, message: &observed.message() };
            let repairs = rejection.repairs(&mut self.values).into_iter().take(LEADS_PER_REJECTION);
            self.runs[index].leads.extend(repairs.rev().map(|proposal| proposal.arguments));
            // A failure weighs more if ordinary input shows it too.
            self.runs[index].leads.extend(rules::made_ordinary(&step.tool, arguments));
        }
    }
}

/// Gives a case that leaves the tool's unique argument as it was a value that is not taken.
fn with_unique_name(run: &ToolRun, arguments: Value) -> Value {
    let renamed = || {
        let pointer = run.unique.as_deref()?;
        let taken = arguments
            .pointer(pointer)
            .filter(|value| Some(*value) == run.working_arguments().and_then(|working| working.pointer(pointer)))?;
        json::replaced(&arguments, pointer, overlap::vary(taken, 100 + run.cases)?.0)
    };
    renamed().unwrap_or(arguments)
}
