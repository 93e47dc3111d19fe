//! Makes the calls of one attempt to reproduce a fault, and says whether it appeared.

use super::trial::Trial;
use crate::engine::candidate::Candidate;
use crate::engine::observer::Verdict;
use crate::engine::rule::{Causes, Proof};
use crate::engine::step::Step;
use crate::protocol::transport::Stop;

impl Trial<'_> {
    /// Plays a script on a fresh instance. Returns how many calls it took to show the fault.
    pub(super) async fn play(&mut self, script: &[Step]) -> Option<(usize, Candidate)> {
        if self.halt.is_some() {
            return None;
        }
        self.engine.close(Stop::Now).await;
        self.engine.observer.take();
        self.halt = self.engine.restart().await.err();
        if script.is_empty() {
            self.engine.list("tools/list", "tools", self.limit).await;
        }
        for (index, step) in script.iter().enumerate() {
            // A different call may break the same rule for an unrelated reason.
            let is_the_call = self.proof.may_come_late() || script.last().is_some_and(|last| last.is_same(step));
            if let Some(seen) = self.call(step).await
                && is_the_call
            {
                return Some((index + 1, seen));
            }
            if !self.engine.server.is_up() {
                return None;
            }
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
        let observed = self.engine.call(step, self.limit).await.map_err(|halt| self.halt = Some(halt)).ok()??;
        match observed.verdict {
            Verdict::NoReply if self.limit > self.engine.limits.timeout || self.proof.is_exit() => {
                self.engine.recover_from_silence().await
            }
            Verdict::NoReply => self.engine.close(Stop::Now).await,
            _ => self.latest_reply = observed.exchange.elapsed,
        }
        self.seen_again()
    }

    async fn after_effects(&mut self) -> Option<Candidate> {
        if self.proof.may_come_late() {
            self.engine.control().await;
            self.engine.server.linger(self.linger).await;
            if self.proof.is_output() && !self.linger.is_zero() {
                // Buffered output only shows at exit.
                self.engine.close(Stop::Gently).await;
            }
            if self.engine.server.is_remote() {
                self.engine.control().await;
            }
            self.engine.look();
        }
        let seen = self.seen_again();
        if !self.engine.server.is_up() || (seen.is_some() && self.proof.is_fatal()) {
            self.engine.close(Stop::Now).await;
        }
        seen
    }

    fn seen_again(&mut self) -> Option<Candidate> {
        let wanted = self.wanted;
        let cause = match self.proof {
            // The stderr of the first crash may include output from earlier calls.
            Proof::Exit => self.cause.as_ref(),
            // Non-protocol output is identified by its first word.
            Proof::Output => Some(&wanted.cause),
            _ => (wanted.rule.causes == Causes::Several).then_some(&wanted.cause),
        };
        let mut raised = self.engine.observer.take().into_iter().map(Candidate::without_history);
        raised.find(|seen| {
            seen.rule == wanted.rule
                && seen.severity == wanted.severity
                && cause.is_none_or(|cause| seen.cause == *cause)
        })
    }
}
