//! The one confirming step: repeats a suspicion, finds the calls that it needs, and shrinks its input.

use std::time::Duration;

use serde_json::Value;

use super::Step;
use super::harness::{Halt, Harness, Suspect};
use super::ledger::Entry;
use crate::generate::{Depth, minimise, shrink};
use crate::json;
use crate::rules::{CRASH, Causes, HANG, SLOW, STDOUT_CORRUPTION, Suspicion, Verdict};
use crate::scorecard::Severity;
use crate::transport::Stop;

/// How long a call's after-effects are waited for: briefly at first, longer once they prove to be late.
const LINGER: Duration = Duration::from_millis(150);
pub const LONG_LINGER: Duration = Duration::from_millis(1200);
/// Calls and launches that shrinking one finding may use.
const SHRINK_CALLS: usize = 120;
const SHRINK_LAUNCHES: usize = 14;
const HANG_LAUNCHES: usize = 3;
/// Once a run has launched this often, only crashes and hangs get a fresh process.
const RUN_LAUNCHES: usize = 80;

/// Fills in the entry as it learns, so that an interrupted run keeps what is known.
/// `working` is a call of the same tool that succeeds.
pub async fn confirm(
    harness: &mut Harness,
    entry: &mut Entry,
    suspect: &Suspect,
    working: Option<Value>,
) -> Result<(), Halt> {
    let mut trial = Trial::new(harness, &suspect.suspicion);
    if !trial.in_place(entry, suspect).await && trial.may_launch() {
        trial.afresh(entry, suspect, working.as_ref()).await;
    }
    // A server that stays down or stuck has confirmed it.
    if matches!(trial.halt, Some(Halt::ServerGone(_))) && trial.wanted.is_fatal() {
        entry.repeated = true;
        if let Some(previous) = suspect.earlier.last().filter(|_| suspect.suspicion.cause == "unreachable") {
            entry.blame(std::slice::from_ref(previous));
        }
    }
    trial.halt.map_or(Ok(()), Err)
}

/// A fault that was repeated in place may lean on state that earlier calls built. This finds the calls that it needs.
pub async fn isolate(harness: &mut Harness, entry: &mut Entry) -> Result<(), Halt> {
    let (Some(earlier), Some(step)) = (entry.unisolated.take(), entry.script.last().cloned()) else { return Ok(()) };
    let suspect = Suspect { suspicion: entry.suspicion.clone(), step: Some(step.clone()), earlier };
    let mut trial = Trial::new(harness, &suspect.suspicion);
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
    wanted: &'a Suspicion,
    limit: Duration,
    linger: Duration,
    first_launch: usize,
    halt: Option<Halt>,
    latest_reply: Duration,
}

impl<'a> Trial<'a> {
    fn new(harness: &'a mut Harness, wanted: &'a Suspicion) -> Self {
        let (first_launch, limit) = (harness.launches, harness.limits.timeout);
        Self { harness, wanted, limit, linger: Duration::ZERO, first_launch, halt: None, latest_reply: Duration::ZERO }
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
            entry.suspicion = seen;
        }
        entry.repeated = true;
        entry.unisolated = Some(suspect.earlier.clone()).filter(|_| entry.suspicion.severity > Severity::Note);
        if let Some((smaller, seen)) = self.shrink(&[], step, None).await {
            entry.suspicion = seen;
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
            if is_hang && self.latest_reply > self.harness.limits.timeout / 2 {
                entry.suspicion = SLOW.suspect("", format!("the reply takes {:.1} s", self.latest_reply.as_secs_f64()));
                entry.repeated = true;
            }
            return;
        };
        (entry.suspicion, entry.repeated) = (seen, true);
        entry.blame(&script);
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
            entry.suspicion = seen;
            entry.blame(&script);
        }
    }

    /// The first of several ever longer scripts that brings the fault back on a fresh instance.
    async fn find_script(&mut self, suspect: &Suspect, needs_state: bool) -> Option<(Vec<Step>, Suspicion)> {
        let alone: Vec<Step> = suspect.step.iter().cloned().collect();
        let earlier: Vec<Step> = suspect.earlier.iter().map(|step| Step::clone(step)).collect();
        let previous = &earlier[earlier.len().saturating_sub(1)..];
        let mut scripts = Vec::new();
        if !needs_state && (self.wanted.rule == &STDOUT_CORRUPTION || alone.is_empty()) {
            scripts.push((Vec::new(), LINGER));
        }
        let uses_ids = alone.iter().any(|step| self.harness.setup.iter().any(|made| step.depends_on(made)));
        let needs_state = needs_state || (uses_ids && self.wanted.rule == &HANG);
        scripts.extend((!needs_state && !alone.is_empty()).then(|| (alone.clone(), LINGER)));
        scripts.extend(
            (!needs_state && self.may_come_late() && !previous.is_empty()).then(|| (previous.to_vec(), LINGER)),
        );
        scripts.extend(
            (!self.harness.setup.is_empty() && !alone.is_empty())
                .then(|| ([&self.harness.setup[..], &alone].concat(), LINGER)),
        );
        scripts.extend((!earlier.is_empty()).then(|| ([earlier, alone].concat(), LONG_LINGER)));
        for (script, linger) in scripts {
            self.linger = linger;
            if let Some((length, seen)) = self.play(&script).await {
                return Some((script[..length].to_vec(), seen));
            }
            // It ran long and then answered: more state would not make it a hang.
            if self.wanted.rule == &HANG
                && self.latest_reply > Duration::from_secs(1).min(self.harness.limits.timeout / 2)
            {
                break;
            }
        }
        None
    }

    async fn shorten(&mut self, mut script: Vec<Step>) -> Vec<Step> {
        let Some(mut last) = script.pop() else { return script };
        // Most often it needs only the calls about the same thing.
        let related: Vec<Step> =
            script.iter().filter(|step| !step.tool.reads_only() && last.is_related(step)).cloned().collect();
        // A leak needs only the calls of the same tool.
        let own: Vec<Step> = script.iter().filter(|step| step.tool.name == last.tool.name).cloned().collect();
        let is_shorter = |part: &[Step]| !part.is_empty() && part.len() < script.len();
        let is_late = self.may_come_late() && self.linger == LONG_LINGER;
        if is_late && let Some(culprit) = self.lone_culprit(&[&script[..], std::slice::from_ref(&last)].concat()).await
        {
            return vec![culprit];
        }
        if is_shorter(&related) && self.shows(&related, &last).await {
            script = related;
        } else if is_shorter(&own) && self.shows(&own, &last).await {
            script = own;
        } else if !self.may_come_late() {
            script.truncate(self.shortest_prefix(&script, &last).await.unwrap_or(script.len()));
        } else if is_late {
            // A late effect may belong to any call, not only the last.
            script.push(last);

            script = minimise(script, async |kept| self.may_shrink() && self.play(kept).await.is_some()).await;
            let Some(blamed) = script.pop() else { return script };
            last = blamed;
        }
        let mut script = minimise(script, async |kept| !kept.is_empty() && self.shows(kept, &last).await).await;
        script.push(last);
        script
    }

    /// Halves the script on the guess that one call is to blame, at one launch for each halving.
    async fn lone_culprit(&mut self, mut script: &[Step]) -> Option<Step> {
        while script.len() > 1 {
            let (first, second) = script.split_at(script.len() / 2);
            script = if self.play(second).await.is_some() { second } else { first };
        }
        let shows = self.play(script).await.is_some();
        self.first_launch = self.harness.launches;
        script.first().filter(|_| shows).cloned()
    }

    async fn shows(&mut self, before: &[Step], last: &Step) -> bool {
        self.may_shrink() && self.play(&[before, std::slice::from_ref(last)].concat()).await.is_some()
    }

    /// Tries the last call after each earlier one, which takes a single launch.
    async fn shortest_prefix(&mut self, before: &[Step], last: &Step) -> Option<usize> {
        let woven: Vec<Step> = before.iter().flat_map(|step| [step, last]).cloned().collect();
        let needed = if before.len() > 2 { self.play(&woven).await?.0.div_ceil(2) } else { return None };
        // The extra tries may themselves have built the state.
        (needed < before.len() && self.shows(&before[..needed], last).await).then_some(needed)
    }

    /// A smaller call with the same fault, if there is one.
    async fn shrink(&mut self, before: &[Step], step: &Step, working: Option<&Value>) -> Option<(Step, Suspicion)> {
        let (tool, arguments) = (&step.tool, step.arguments.clone()?);
        let depth = if self.wanted.rule == &HANG { Depth::Coarse } else { Depth::Fine };
        let was_valid = tool.violation(Some(&arguments)).is_none();
        let places = self.harness.guard.places.clone();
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
        let fails = async |candidate: &Value| {
            let smaller = self.harness.guarded(tool, Some(candidate.clone()));
            let stays_itself = smaller.arguments.as_ref() == Some(candidate)
                && (!was_valid || tool.violation(Some(candidate)).is_none());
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

    /// Plays a script on a fresh instance. Returns how many calls it took to show the fault.
    async fn play(&mut self, script: &[Step]) -> Option<(usize, Suspicion)> {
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
    async fn send(&mut self, step: &Step) -> Option<Suspicion> {
        match self.call(step).await {
            Some(seen) => Some(seen),
            None => self.after_effects().await,
        }
    }

    async fn call(&mut self, step: &Step) -> Option<Suspicion> {
        if self.halt.is_some() {
            return None;
        }
        let observed = self.harness.call(step, self.limit).await.map_err(|halt| self.halt = Some(halt)).ok()??;
        match observed.verdict {
            Verdict::NoReply if self.limit > self.harness.limits.timeout => self.harness.recover_from_hang().await,
            Verdict::NoReply => self.harness.close(Stop::Now).await,
            _ => self.latest_reply = observed.exchange.elapsed,
        }
        self.sighting()
    }

    async fn after_effects(&mut self) -> Option<Suspicion> {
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

    fn sighting(&mut self) -> Option<Suspicion> {
        let wanted = self.wanted;
        // A crash's last words vary with what else is on stderr; noise is told apart by its first word.
        let any_cause =
            wanted.rule == &CRASH || (wanted.rule.causes == Causes::One && wanted.rule != &STDOUT_CORRUPTION);
        let mut raised = self.harness.take_suspects().into_iter().map(|suspect| suspect.suspicion);
        raised.find(|seen| {
            seen.rule == wanted.rule && seen.severity == wanted.severity && (any_cause || seen.cause == wanted.cause)
        })
    }
}
