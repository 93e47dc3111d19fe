//! Repeats one candidate and shrinks its call. Its entry is updated at each step, so an interrupted run loses nothing.

use std::time::Duration;

use serde_json::Value;

use crate::catalog::generate::{Depth, shrink};
use crate::engine::budget::Halt;
use crate::engine::calls::Engine;
use crate::engine::candidate::{Candidate, Timing};
use crate::engine::rule::Proof;
use crate::engine::step::Step;
use crate::engine::store::Entry;
use crate::report::Severity;
use crate::util::json;

/// How long a call's after-effects are waited for: briefly at first, longer once they prove to be late.
pub const LINGER: Duration = Duration::from_millis(150);
pub const LONG_LINGER: Duration = Duration::from_millis(1200);
/// The timeout for a call whose crash shows only as a missing reply.
const DYING: Duration = Duration::from_secs(2);
/// Calls and launches that shrinking one finding may use.
const SHRINK_CALLS: usize = 120;
const SHRINK_LAUNCHES: usize = 14;
const HANG_LAUNCHES: usize = 3;
/// After this many launches in a run, only a crash or a hang is confirmed on a fresh process.
pub const RUN_LAUNCHES: usize = 80;
/// How many times slower a call may be on a busy machine, and while parallel instances run.
const SLOWDOWN: u32 = 2;
const SLOWDOWN_IN_PARALLEL: u32 = 8;

pub(super) struct Trial<'a> {
    pub index: usize,
    pub proof: Proof,
    pub engine: &'a mut Engine,
    pub wanted: &'a Candidate,
    pub limit: Duration,
    pub linger: Duration,
    pub first_launch: usize,
    pub halt: Option<Halt>,
    pub latest_reply: Duration,
    /// The crash's cause on a fresh process. Once it is set, a crash with a different cause does not count as a repeat.
    pub cause: Option<String>,
}

impl<'a> Trial<'a> {
    pub fn new(engine: &'a mut Engine, index: usize, wanted: &'a Candidate) -> Self {
        let (first_launch, limit) = (engine.server.launches, engine.limits.timeout);
        let limit = if wanted.timing == Timing::AsSilence { limit.min(DYING) } else { limit };
        Self {
            index,
            proof: wanted.rule.proof,
            engine,
            wanted,
            limit,
            linger: Duration::ZERO,
            first_launch,
            halt: None,
            latest_reply: Duration::ZERO,
            cause: None,
        }
    }

    pub fn entry(&mut self) -> &mut Entry {
        self.engine.store.entry(self.index)
    }

    pub fn may_launch(&self) -> bool {
        self.halt.is_none()
            && self.wanted.severity != Severity::Note
            && (self.proof.is_fatal() || self.engine.server.launches < RUN_LAUNCHES)
    }

    pub fn may_shrink(&self) -> bool {
        let allowed = if self.proof.is_silence() { HANG_LAUNCHES } else { SHRINK_LAUNCHES };
        self.halt.is_none() && self.engine.server.launches - self.first_launch < allowed
    }

    pub async fn in_place(&mut self) -> bool {
        let (Some(step), false) = (&self.wanted.occasion.step, self.proof.is_fatal()) else { return false };
        // Repeat twice if the fault can be delayed: background output could coincide with a single repeat.
        for _ in 0..if self.proof.may_come_late() { 2 } else { 1 } {
            let Some(seen) = self.send(step).await else { return false };
            self.entry().candidate = seen;
        }
        self.entry().repeated = true;
        if self.wanted.severity > Severity::Note {
            self.entry().unisolated = Some(self.wanted.occasion.earlier.clone());
        }
        if let Some((smaller, seen)) = self.shrink(&[], step, None).await {
            self.entry().candidate = seen;
            self.entry().blame(&[smaller]);
        }
        true
    }

    pub async fn afresh(&mut self, working: Option<&Value>) {
        let is_hang = self.proof.is_silence();
        if is_hang {
            self.limit *= 2;
        }
        let Some((mut script, seen)) = self.find_script(false).await else {
            let slowdown = if self.wanted.occasion.in_parallel { SLOWDOWN_IN_PARALLEL } else { SLOWDOWN };
            if let Proof::Silence { late } = self.proof
                && self.latest_reply * slowdown > self.engine.limits.timeout
            {
                let mut candidate =
                    late.candidate("", format!("the reply takes {:.1} s", self.latest_reply.as_secs_f64()));
                candidate.evidence.duration_ms = Some(self.latest_reply.as_millis() as u64);
                self.entry().candidate = candidate;
                self.entry().repeated = true;
            }
            return;
        };
        self.cause = Some(seen.cause.clone());
        (self.entry().candidate, self.entry().repeated) = (seen, true);
        self.entry().blame(&script);
        // Do not shrink a program that was written to run long: the result would be a different test.
        if self.entry().candidate.was_asked_for && script.len() == 1 {
            return;
        }
        if let Some(last) = script.last()
            && is_hang
        {
            // The hang is confirmed, so shrinking can use a short timeout based on the tool's usual speed.
            self.limit =
                (self.engine.budget.tally(&last.tool).slowest_success * 20).max(Duration::from_secs(1)).min(self.limit);
        }
        self.first_launch = self.engine.server.launches;
        if script.len() > 1 {
            script = self.shorten(script).await;
            self.entry().blame(&script);
        }
        let Some((last, before)) = script.split_last() else { return };
        self.first_launch = self.engine.server.launches;
        let Some((smaller, seen)) = self.shrink(before, last, working).await else { return };
        let script = [before, &[smaller]].concat();
        // Shrinking reuses a process while it lives, so its result is checked on a clean one.
        if is_hang {
            self.entry().blame(&script);
        } else if self.play(&script).await.is_some() {
            self.entry().candidate = seen;
            self.entry().blame(&script);
        }
    }

    /// A smaller call with the same fault, if there is one.
    async fn shrink(&mut self, before: &[Step], step: &Step, working: Option<&Value>) -> Option<(Step, Candidate)> {
        let (tool, arguments) = (&step.tool, step.arguments.clone()?);
        let depth = if self.proof.is_silence() { Depth::Coarse } else { Depth::Fine };
        let was_valid = tool.violation(Some(&arguments)).is_none();
        let placeholders = self.engine.sanitiser.placeholders.clone();
        let is_fixed = |pointer: &str, value: &Value| {
            let is_innocent =
                depth == Depth::Coarse && working.is_some_and(|working| working.pointer(pointer) == Some(value));
            is_innocent
                || before
                    .iter()
                    .any(|earlier| Step::new(tool, Some(serde_json::json!({"id": value}))).is_related(earlier))
                || placeholders.contract(json::text(value)) != json::text(value)
        };
        let (mut calls, mut best) = (0, None);
        let fails = async |attempt: &Value| {
            let smaller = Step::sanitised(&self.engine.sanitiser, tool, Some(attempt.clone()));
            let stays_itself =
                smaller.arguments.as_ref() == Some(attempt) && (!was_valid || tool.violation(Some(attempt)).is_none());
            if !stays_itself || calls == SHRINK_CALLS || !self.may_shrink() || !self.engine.budget.can_spare(tool) {
                return false;
            }
            calls += 1;
            let seen = if self.engine.server.is_up() {
                self.send(&smaller).await
            } else {
                self.play(&[before, std::slice::from_ref(&smaller)].concat()).await.map(|(_, seen)| seen)
            };
            seen.map(|seen| best = Some((smaller, seen))).is_some()
        };
        shrink(arguments, depth, is_fixed, fails).await;
        best
    }
}
