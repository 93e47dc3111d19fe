//! The one confirming step: repeats a suspicion, finds the calls that it needs, and shrinks its input.

mod play;
mod script;

use std::time::Duration;

use serde_json::Value;

use super::Step;
use super::harness::{Halt, Harness, Suspect};
use super::store::Entry;
use crate::catalog::generate::{Depth, shrink};
use crate::checks::rules::{CRASH, Candidate, HANG, SLOW, STDOUT_CORRUPTION};
use crate::report::Severity;
use crate::util::json;

/// How long a call's after-effects are waited for: briefly at first, longer once they prove to be late.
const LINGER: Duration = Duration::from_millis(150);
pub const LONG_LINGER: Duration = Duration::from_millis(1200);
/// How long a call is waited for when its crash shows only as silence.
const DYING: Duration = Duration::from_secs(2);
/// Calls and launches that shrinking one finding may use.
const SHRINK_CALLS: usize = 120;
const SHRINK_LAUNCHES: usize = 14;
const HANG_LAUNCHES: usize = 3;
/// Once a run has launched this often, only crashes and hangs get a fresh process.
const RUN_LAUNCHES: usize = 80;
/// How many times its usual time a call can take on a busy machine, and beside our other instances.
const SLOWDOWN: u32 = 2;
const SLOWDOWN_IN_COMPANY: u32 = 8;

/// Fills in the entry as it learns, so that an interrupted run keeps what is known.
/// `working` is a call of the same tool that succeeds.
pub async fn confirm(
    harness: &mut Harness,
    entry: &mut Entry,
    suspect: &Suspect,
    working: Option<Value>,
) -> Result<(), Halt> {
    let mut trial = Trial::new(harness, &suspect.candidate);
    if !trial.in_place(entry, suspect).await && trial.may_launch() {
        trial.afresh(entry, suspect, working.as_ref()).await;
    }
    // A long wait that is no fault is not worth another.
    entry.repeated |= trial.wanted.was_asked_for && trial.wanted.severity == Severity::Note;
    // A server that stays down or stuck has confirmed it.
    if matches!(trial.halt, Some(Halt::ServerGone(_))) && trial.wanted.is_fatal() {
        entry.repeated = true;
        if let Some(previous) = suspect.earlier.last().filter(|_| suspect.candidate.cause == "unreachable") {
            entry.blame(std::slice::from_ref(previous));
        }
    }
    trial.halt.map_or(Ok(()), Err)
}

/// A fault that was repeated in place may lean on state that earlier calls built. This finds the calls that it needs.
pub async fn isolate(harness: &mut Harness, entry: &mut Entry) -> Result<(), Halt> {
    let (Some(earlier), Some(step)) = (entry.unisolated.take(), entry.script.last().cloned()) else { return Ok(()) };
    let suspect = Suspect { candidate: entry.candidate.clone(), step: Some(step.clone()), earlier, had_company: false };
    let mut trial = Trial::new(harness, &suspect.candidate);
    if trial.harness.is_remote() {
        entry.blame(&trial.harness.script_for(&step, None, Step::is_related));
        return Ok(());
    }
    if trial.harness.launches >= RUN_LAUNCHES {
        // A shrunk call may name nothing that was made, and still need some of it to be there.
        entry.blame(&[trial.harness.setup_before(&step), std::slice::from_ref(&step)].concat());
        return Ok(());
    }
    // An instance on which nothing has succeeded in writing serves for the next entry too.
    let is_alone = if trial.harness.is_untouched() {
        trial.send(&step).await.is_some()
    } else {
        trial.play(std::slice::from_ref(&step)).await.is_some()
    };
    if !is_alone && let Some((script, _)) = trial.find_script(&suspect, true).await {
        entry.blame(&script);
        trial.first_launch = trial.harness.launches;
        entry.blame(&trial.shorten(script).await);
    }
    trial.harness.take_suspects();
    trial.halt.map_or(Ok(()), Err)
}

struct Trial<'a> {
    harness: &'a mut Harness,
    wanted: &'a Candidate,
    limit: Duration,
    linger: Duration,
    first_launch: usize,
    halt: Option<Halt>,
    latest_reply: Duration,
    /// The cause that a crash had on a fresh process. From then on, a crash with another is another fault.
    cause: Option<String>,
}

impl<'a> Trial<'a> {
    fn new(harness: &'a mut Harness, wanted: &'a Candidate) -> Self {
        let (first_launch, limit) = (harness.launches, harness.limits.timeout);
        let limit = if wanted.lingers() { limit.min(DYING) } else { limit };
        Self {
            harness,
            wanted,
            limit,
            linger: Duration::ZERO,
            first_launch,
            halt: None,
            latest_reply: Duration::ZERO,
            cause: None,
        }
    }

    /// Whether the fault may show after the reply.
    fn may_come_late(&self) -> bool {
        [&CRASH, &STDOUT_CORRUPTION].contains(&self.wanted.rule)
    }

    fn may_launch(&self) -> bool {
        self.halt.is_none()
            && self.wanted.severity != Severity::Note
            && (self.wanted.is_fatal() || self.harness.launches < RUN_LAUNCHES)
    }

    fn may_shrink(&self) -> bool {
        let allowed = if self.wanted.rule == &HANG { HANG_LAUNCHES } else { SHRINK_LAUNCHES };
        self.halt.is_none() && self.harness.launches - self.first_launch < allowed
    }

    async fn in_place(&mut self, entry: &mut Entry, suspect: &Suspect) -> bool {
        let Some(step) = suspect.step.as_ref().filter(|_| !self.wanted.is_fatal()) else { return false };
        // Noise that came by itself could coincide with one repeat.
        for _ in 0..if self.may_come_late() { 2 } else { 1 } {
            let Some(seen) = self.send(step).await else { return false };
            entry.candidate = seen;
        }
        entry.repeated = true;
        entry.unisolated = Some(suspect.earlier.clone()).filter(|_| entry.candidate.severity > Severity::Note);
        if let Some((smaller, seen)) = self.shrink(&[], step, None).await {
            entry.candidate = seen;
            entry.blame(&[smaller]);
        }
        true
    }

    async fn afresh(&mut self, entry: &mut Entry, suspect: &Suspect, working: Option<&Value>) {
        let is_hang = self.wanted.rule == &HANG;
        if is_hang {
            self.limit *= 2;
        }
        let Some((mut script, seen)) = self.find_script(suspect, false).await else {
            let slowdown = if suspect.had_company { SLOWDOWN_IN_COMPANY } else { SLOWDOWN };
            if is_hang && self.latest_reply * slowdown > self.harness.limits.timeout {
                entry.candidate = SLOW.suspect("", format!("the reply takes {:.1} s", self.latest_reply.as_secs_f64()));
                entry.repeated = true;
            }
            return;
        };
        self.cause = Some(seen.cause.clone());
        (entry.candidate, entry.repeated) = (seen, true);
        entry.blame(&script);
        // A smaller program would no longer be the long one that was asked for.
        if entry.candidate.was_asked_for && script.len() == 1 {
            return;
        }
        if let Some(last) = script.last().filter(|_| is_hang) {
            // The hang is established; far less time now tells it from the tool's usual speed.
            self.limit =
                (self.harness.tally(&last.tool).slowest_success * 20).max(Duration::from_secs(1)).min(self.limit);
        }
        self.first_launch = self.harness.launches;
        if script.len() > 1 {
            script = self.shorten(script).await;
            entry.blame(&script);
        }
        let Some((last, before)) = script.split_last() else { return };
        self.first_launch = self.harness.launches;
        let Some((smaller, seen)) = self.shrink(before, last, working).await else { return };
        let script = [before, &[smaller]].concat();
        // Shrinking reuses a process while it lives, so its result is checked on a clean one.
        if is_hang {
            entry.blame(&script);
        } else if self.play(&script).await.is_some() {
            entry.candidate = seen;
            entry.blame(&script);
        }
    }

    /// A smaller call with the same fault, if there is one.
    async fn shrink(&mut self, before: &[Step], step: &Step, working: Option<&Value>) -> Option<(Step, Candidate)> {
        let (tool, arguments) = (&step.tool, step.arguments.clone()?);
        let depth = if self.wanted.rule == &HANG { Depth::Coarse } else { Depth::Fine };
        let was_valid = tool.violation(Some(&arguments)).is_none();
        let places = self.harness.sanitiser.places.clone();
        let is_fixed = |pointer: &str, value: &Value| {
            let is_innocent =
                depth == Depth::Coarse && working.is_some_and(|working| working.pointer(pointer) == Some(value));
            is_innocent
                || before
                    .iter()
                    .any(|earlier| Step::new(tool, Some(serde_json::json!({"id": value}))).is_related(earlier))
                || places.contract(json::text(value)) != json::text(value)
        };
        let (mut calls, mut best) = (0, None);
        let fails = async |attempt: &Value| {
            let smaller = self.harness.sanitised(tool, Some(attempt.clone()));
            let stays_itself =
                smaller.arguments.as_ref() == Some(attempt) && (!was_valid || tool.violation(Some(attempt)).is_none());
            if !stays_itself || calls == SHRINK_CALLS || !self.may_shrink() || !self.harness.budget.can_spare(tool) {
                return false;
            }
            calls += 1;
            let seen = if self.harness.client().is_some() {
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
