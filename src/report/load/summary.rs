//! Works out a load section's totals and grade, for one run or several.

use super::{capacity, growth};
use crate::report::{Grade, Load, Tally, Tick};

/// For A to D: the most that the worst p99 may be, the most errors, and the fewest sessions at the breaking point.
const GRADES: [(Grade, f64, f64, u64); 4] = [
    (Grade::A, 500.0, 0.0, 100),
    (Grade::B, 1000.0, 0.01, 50),
    (Grade::C, 2000.0, 0.05, 25),
    (Grade::D, 5000.0, 0.1, 10),
];

#[derive(Debug, thiserror::Error)]
#[error("its timeline has steps of {theirs} ms and not {ours} ms; give every run the same --duration")]
pub struct OutOfStep {
    ours: u64,
    theirs: u64,
}

impl Load {
    /// Fills in all that follows from the operations and the timeline.
    pub fn summarise(&mut self) {
        self.operations.iter_mut().for_each(|operation| operation.tally.summarise_latency());
        self.timeline.iter_mut().for_each(|tick| tick.tally.summarise_latency());
        self.total = Tally::of(self.operations.iter().map(|operation| &operation.tally));
        self.total.first_error = self.timeline.iter().find_map(|tick| tick.tally.first_error.clone());
        self.throughput = (self.total.successes() as f64 * 10_000.0 / self.duration_ms.max(1) as f64).round() / 10.0;
        self.peak_sessions = self.timeline.iter().map(|tick| tick.sessions).max().unwrap_or_default();
        self.failed_sessions = self.timeline.iter().map(|tick| tick.failed_sessions).fold(0, u64::saturating_add);
        self.breaking_point = capacity::breaking_point(self);
        self.saturation = capacity::saturation(self);
        self.memory = growth::memory(self);
        self.grade = self.error_rate().map(|errors| self.graded(errors));
    }

    /// Of requests and session starts; `None` if there were none.
    pub fn error_rate(&self) -> Option<f64> {
        let [errors, attempts] =
            [self.total.errors, self.total.requests].map(|own| own as f64 + self.failed_sessions as f64);
        (attempts > 0.0).then(|| (errors / attempts).min(1.0))
    }

    fn graded(&self, errors: f64) -> Grade {
        let slowest = self.operations.iter().filter_map(|operation| operation.tally.p99_ms).fold(0.0, f64::max);
        // A server that never broke is not marked down for the few sessions that were asked of it.
        let sessions = self.breaking_point.as_ref().map_or(u64::MAX, |point| point.sessions);
        let earned =
            GRADES.into_iter().find(|(_, p99, rate, fewest)| slowest <= *p99 && errors <= *rate && sessions >= *fewest);
        earned.map_or(Grade::F, |(grade, ..)| grade)
    }

    /// Adds a run that was made at the same time, as from another machine.
    pub fn merge(&mut self, other: &Self) -> Result<(), OutOfStep> {
        if self.tick_ms != other.tick_ms {
            return Err(OutOfStep { ours: self.tick_ms, theirs: other.tick_ms });
        }
        for theirs in &other.operations {
            match self.operations.iter_mut().find(|ours| (&ours.method, &ours.tool) == (&theirs.method, &theirs.tool)) {
                Some(ours) => ours.tally.add(&theirs.tally),
                None => self.operations.push(theirs.clone()),
            }
        }
        for theirs in &other.patterns {
            match self.patterns.iter_mut().find(|ours| ours.name == theirs.name) {
                Some(ours) => ours.runs = ours.runs.saturating_add(theirs.runs),
                None => self.patterns.push(theirs.clone()),
            }
        }
        self.timeline.iter_mut().zip(&other.timeline).for_each(|(ours, theirs)| ours.add(theirs));
        self.timeline.extend(other.timeline.iter().skip(self.timeline.len()).cloned());
        self.rate = self.rate.zip(other.rate).map(|(ours, theirs)| ours + theirs);
        self.duration_ms = self.duration_ms.max(other.duration_ms);
        self.generator_limit = self.generator_limit.take().or_else(|| other.generator_limit.clone());
        self.summarise();
        Ok(())
    }
}

impl Tick {
    fn add(&mut self, other: &Self) {
        self.tally.add(&other.tally);
        self.sessions = self.sessions.saturating_add(other.sessions);
        self.answered = self.answered.saturating_add(other.answered);
        self.failed_sessions = self.failed_sessions.saturating_add(other.failed_sessions);
        self.memory_bytes = self.memory_bytes.max(other.memory_bytes);
        self.warm_up |= other.warm_up;
    }
}
