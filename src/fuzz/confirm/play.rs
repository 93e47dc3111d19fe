//! Makes the calls of one try, and says whether the fault showed.

use super::Trial;
use crate::checks::rules::{CRASH, Candidate, Causes, STDOUT_CORRUPTION, Verdict};
use crate::fuzz::Step;
use crate::protocol::transport::Stop;

impl Trial<'_> {
    /// Plays a script on a fresh instance. Returns how many calls it took to show the fault.
    pub(super) async fn play(&mut self, script: &[Step]) -> Option<(usize, Candidate)> {
        if self.halt.is_some() {
            return None;
        }
        self.harness.close(Stop::Now).await;
        self.harness.take_suspects();
        self.halt = self.harness.restart().await.err();
        if script.is_empty() {
            self.harness.list("tools/list", "tools", self.limit).await;
        }
        for (index, step) in script.iter().enumerate() {
            // Another call may break the same rule in its own right.
            let is_the_call = self.may_come_late() || script.last().is_some_and(|last| last.is_same(step));
            if let Some(seen) = self.call(step).await.filter(|_| is_the_call) {
                return Some((index + 1, seen));
            }
            self.harness.client()?;
        }
        self.after_effects().await.map(|seen| (script.len(), seen))
    }

    /// One call on the current instance, with its after-effects.
    pub(super) async fn send(&mut self, step: &Step) -> Option<Candidate> {
        match self.call(step).await {
            Some(seen) => Some(seen),
            None => self.after_effects().await,
        }
    }

    async fn call(&mut self, step: &Step) -> Option<Candidate> {
        if self.halt.is_some() {
            return None;
        }
        let observed = self.harness.call(step, self.limit).await.map_err(|halt| self.halt = Some(halt)).ok()??;
        match observed.verdict {
            Verdict::NoReply if self.limit > self.harness.limits.timeout || self.wanted.rule == &CRASH => {
                self.harness.recover_from_hang().await
            }
            Verdict::NoReply => self.harness.close(Stop::Now).await,
            _ => self.latest_reply = observed.exchange.elapsed,
        }
        self.sighting()
    }

    async fn after_effects(&mut self) -> Option<Candidate> {
        if self.may_come_late() {
            self.harness.control().await;
            self.harness.linger(self.linger).await;
            if self.wanted.rule == &STDOUT_CORRUPTION && !self.linger.is_zero() {
                // Buffered output only shows at exit.
                self.harness.close(Stop::Gently).await;
            }
            if self.harness.is_remote() {
                self.harness.control().await;
            }
            self.harness.look();
        }
        let seen = self.sighting();
        if self.harness.client().is_none() || (seen.is_some() && self.wanted.is_fatal()) {
            self.harness.close(Stop::Now).await;
        }
        seen
    }

    fn sighting(&mut self) -> Option<Candidate> {
        let wanted = self.wanted;
        let cause = match wanted.rule {
            // The first last words may hold what earlier calls left on stderr.
            rule if rule == &CRASH => self.cause.as_ref(),
            // Noise is told apart by its first word.
            rule if rule.causes == Causes::One && rule != &STDOUT_CORRUPTION => None,
            _ => Some(&wanted.cause),
        };
        let mut raised = self.harness.take_suspects().into_iter().map(|suspect| suspect.candidate);
        raised.find(|seen| {
            seen.rule == wanted.rule
                && seen.severity == wanted.severity
                && cause.is_none_or(|cause| seen.cause == *cause)
        })
    }
}
