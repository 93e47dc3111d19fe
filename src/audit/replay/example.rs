//! Whether a call that once succeeded still does.

use super::script::Script;
use super::{Attempt, Obstacle, Replayer};
use crate::checks::rules::broken_tool;
use crate::engine::{Observed, Verdict};
use crate::report::{Finding, RecordedCall, ToolStatus};
use crate::sandbox::{Refusal, denial};

impl Replayer<'_> {
    /// It is blamed only if it fails twice, the second time on a fresh instance.
    pub(super) async fn example(&mut self, finding: &Finding, call: &RecordedCall) -> Attempt {
        let mut tools = self.audited.iter().flat_map(|report| &report.tools);
        let reached = tools.find(|tool| tool.name == call.tool && tool.status == ToolStatus::Audited);
        let keeps_state = !self.is_inside() || !self.audit.plan.allowed_net.is_empty();
        if reached.is_some() && keeps_state && !self.tool(&call.tool)?.reads_only() {
            // The baseline's own run may have taken the name that its example asks for.
            return Ok(None);
        }
        if self.succeeds(&finding.before, call, false).await {
            return Ok(None);
        }
        let mut script = self.begin(&finding.before, &[call]).await?;
        let observed = self.finish_with(call, &mut script).await?;
        if observed.verdict == Verdict::Success {
            return Ok(None);
        }
        script.obstacle.or_else(|| self.excuse(&observed)).map_or(Ok(()), Err)?;
        // A tool may need state that no example records. Then the one that has just worked fails here too.
        if let Some((last, before)) = reached.and_then(|tool| tool.example.split_last())
            && !self.succeeds(before, last, true).await
        {
            return Ok(None);
        }
        Ok(Some(broken_tool::failed(&observed)))
    }

    async fn succeeds(&mut self, before: &[RecordedCall], last: &RecordedCall, is_fresh: bool) -> bool {
        let begun = if is_fresh { self.begin(before, &[last]).await } else { self.proceed(before).await };
        let Ok(mut script) = begun else { return false };
        self.finish_with(last, &mut script).await.is_ok_and(|observed| observed.verdict == Verdict::Success)
    }

    async fn finish_with(&mut self, call: &RecordedCall, script: &mut Script) -> Result<Observed, Obstacle> {
        let step = self.step(call, script)?;
        self.observe(&step).await
    }

    /// Why this failure may not be the tool's own.
    fn excuse(&self, failure: &Observed) -> Option<Obstacle> {
        let denied = if self.is_inside() { denial(&failure.text) } else { None };
        // A refusal at launch may make a later call fail, with any message.
        let may_be_from_launch = denied.is_some() || !self.report.contained;
        let at_start = if may_be_from_launch { failure.effects.sandbox.at_start.as_ref() } else { None };
        if let Some(refusal) = Refusal::blame(&failure.effects.sandbox.refusals, &failure.text).or(at_start) {
            return Some(Obstacle::Refused(refusal.advice()));
        }
        denied.map(Obstacle::from).or_else(|| {
            let is_unjudged = match failure.verdict {
                Verdict::RateLimited | Verdict::Unavailable | Verdict::Unfinished => true,
                Verdict::Unflagged(_) => !failure.verdict.is_failure(),
                _ => false,
            };
            is_unjudged.then(|| Obstacle::Unjudged(failure.verdict.title()))
        })
    }
}
