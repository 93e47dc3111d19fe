//! Finds the fewest earlier calls that a fault needs.

use std::time::Duration;

use super::trial::{LINGER, LONG_LINGER, Trial};
use crate::catalog::generate::minimise;
use crate::engine::candidate::Candidate;
use crate::engine::step::Step;

impl Trial<'_> {
    /// Tries longer and longer call sequences on a fresh instance, and returns the first that reproduces the fault.
    pub(super) async fn find_script(&mut self, needs_state: bool) -> Option<(Vec<Step>, Candidate)> {
        let alone: Vec<Step> = self.wanted.occasion.step.iter().cloned().collect();
        let earlier: Vec<Step> = self.wanted.occasion.earlier.iter().map(|step| Step::clone(step)).collect();
        let previous = &earlier[earlier.len().saturating_sub(1)..];
        let mut scripts = Vec::new();
        if !needs_state && (self.proof.is_output() || alone.is_empty()) {
            scripts.push((Vec::new(), LINGER));
        }
        let uses_ids = alone.iter().any(|step| self.engine.prelude.provides_for(step));
        let needs_state = needs_state || (uses_ids && self.proof.is_silence());
        scripts.extend((!needs_state && !alone.is_empty()).then(|| (alone.clone(), LINGER)));
        scripts.extend(
            (!needs_state && self.proof.may_come_late() && !previous.is_empty()).then(|| (previous.to_vec(), LINGER)),
        );
        scripts.extend(
            (!self.engine.prelude.steps.is_empty() && !alone.is_empty())
                .then(|| ([&self.engine.prelude.steps[..], &alone].concat(), LINGER)),
        );
        scripts.extend((!earlier.is_empty()).then(|| ([earlier, alone].concat(), LONG_LINGER)));
        for (script, linger) in scripts {
            self.linger = linger;
            if let Some((length, seen)) = self.play(&script).await {
                return Some((script[..length].to_vec(), seen));
            }
            // The call was slow but did answer, so adding earlier calls would not make it a hang.
            if self.proof.is_silence() && self.latest_reply > Duration::from_secs(1).min(self.engine.limits.timeout / 2)
            {
                break;
            }
        }
        None
    }

    pub(super) async fn shorten(&mut self, mut script: Vec<Step>) -> Vec<Step> {
        let Some(mut last) = script.pop() else { return script };
        // Usually the fault needs only the writes that share an id or a name with the last call.
        let related: Vec<Step> =
            script.iter().filter(|step| !step.tool.reads_only() && last.is_related(step)).cloned().collect();
        // A leak needs only the calls of the same tool.
        let own: Vec<Step> = script.iter().filter(|step| step.tool.name == last.tool.name).cloned().collect();
        let is_shorter = |part: &[Step]| !part.is_empty() && part.len() < script.len();
        let is_late = self.proof.may_come_late() && self.linger == LONG_LINGER;
        if is_late && let Some(culprit) = self.lone_culprit(&[&script[..], std::slice::from_ref(&last)].concat()).await
        {
            return vec![culprit];
        }
        if is_shorter(&related) && self.shows(&related, &last).await {
            script = related;
        } else if is_shorter(&own) && self.shows(&own, &last).await {
            script = own;
        } else if !self.proof.may_come_late() {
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

    /// Bisects the script, assuming that a single call is to blame. Each step costs one launch.
    async fn lone_culprit(&mut self, mut script: &[Step]) -> Option<Step> {
        while script.len() > 1 {
            let (first, second) = script.split_at(script.len() / 2);
            script = if self.play(second).await.is_some() { second } else { first };
        }
        let shows = self.play(script).await.is_some();
        self.first_launch = self.engine.server.launches;
        if shows { script.first().cloned() } else { None }
    }

    async fn shows(&mut self, before: &[Step], last: &Step) -> bool {
        self.may_shrink() && self.play(&[before, std::slice::from_ref(last)].concat()).await.is_some()
    }

    /// Finds how many earlier calls are needed by repeating the last call after each of them, in one launch.
    async fn shortest_prefix(&mut self, before: &[Step], last: &Step) -> Option<usize> {
        let woven: Vec<Step> = before.iter().flat_map(|step| [step, last]).cloned().collect();
        let needed = if before.len() > 2 { self.play(&woven).await?.0.div_ceil(2) } else { return None };
        // Check again without the repeats, which may themselves have built the state.
        (needed < before.len() && self.shows(&before[..needed], last).await).then_some(needed)
    }
}
