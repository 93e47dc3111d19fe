//! What the sandbox refused a server, and when.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::{Denial, Refusal, denial};

/// Distinct refusals that are remembered.
const KEPT: usize = 128;

/// Shared by the launches of one instance.
#[derive(Debug, Clone, Default)]
pub struct Denials(Arc<Mutex<Record>>);

#[derive(Debug, Default)]
struct Record {
    now: Moment,
    /// Each with the count at its last time, the latest last.
    refusals: Vec<(Refusal, u64)>,
}

/// A point in the record.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moment {
    count: u64,
    delay: Duration,
}

/// What the sandbox did to a server during one call, or during calls that were made together.
#[derive(Debug, Clone, Default)]
pub struct Interference {
    /// Without repeats, the latest last.
    pub refusals: Vec<Refusal>,
    /// What it refused before the first call, which a server may only complain of later.
    pub at_start: Option<Refusal>,
    /// How long the server waited for the sandbox's decisions.
    pub delay: Duration,
}

impl Denials {
    /// What kept a server from starting and the flag to use, if the record or its stderr shows a refusal.
    pub fn explain_start(&self, stderr: &str) -> Option<String> {
        let refusals = self.since(Moment::default()).refusals;
        let kind = denial(stderr);
        let incidental = || refusals.iter().rfind(|refusal| Some(refusal.kind()) == kind);
        let named = Refusal::blame(&refusals, stderr).or_else(incidental).map(Refusal::advice);
        named.or_else(|| kind.map(|kind| Denial::advice(kind).to_owned()))
    }

    pub fn clear(&self) {
        self.0.lock().refusals.clear();
    }

    pub fn now(&self) -> Moment {
        self.0.lock().now
    }

    pub fn since(&self, moment: Moment) -> Interference {
        let record = self.0.lock();
        let later = &record.refusals[record.refusals.partition_point(|(_, count)| *count <= moment.count)..];
        Interference {
            refusals: later.iter().map(|(refusal, _)| refusal.clone()).collect(),
            at_start: None,
            delay: record.now.delay.saturating_sub(moment.delay),
        }
    }
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells what it refused"))]
impl Denials {
    pub(super) fn record(&self, refusal: Refusal) {
        let Record { now, refusals } = &mut *self.0.lock();
        now.count += 1;
        refusals.retain(|(known, _)| *known != refusal);
        if refusals.len() == KEPT {
            refusals.remove(refusals.iter().position(|(known, _)| known.is_incidental()).unwrap_or(0));
        }
        refusals.push((refusal, now.count));
    }

    pub(super) fn add_delay(&self, delay: Duration) {
        self.0.lock().now.delay += delay;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_refusal_counts_for_each_call_that_met_it() {
        let denials = Denials::default();
        [Refusal::Process, Refusal::SystemV].into_iter().for_each(|refusal| denials.record(refusal));
        let before = denials.now();
        assert_eq!(denials.since(before).refusals, []);
        (0..3).for_each(|_| denials.record(Refusal::Process));
        assert_eq!(denials.since(before).refusals, [Refusal::Process]);
    }

    #[test]
    fn a_flood_of_compiled_files_does_not_hide_why_a_start_failed() {
        let denials = Denials::default();
        denials.record(Refusal::Write("/srv/x.json".into()));
        (0..KEPT * 2).for_each(|number| denials.record(Refusal::Write(format!("/lib/{number}.pyc").into())));
        assert!(denials.explain_start("sorry").unwrap().starts_with("it writes /srv/x.json, outside its project; "));
        denials.clear();
        denials.record(Refusal::Write("/lib/a.pyc".into()));
        assert_eq!(denials.explain_start("SyntaxError"), None);
        assert!(denials.explain_start("fetch failed").unwrap().contains("--allow-net"));
    }
}
