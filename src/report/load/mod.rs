//! The load section. It keeps counts and histograms; all else is worked out from those, so reports merge exactly.

mod capacity;
mod growth;
mod limits;
mod summary;
mod tally;
#[cfg(test)]
mod tests;

pub use limits::LoadLimits;
pub use summary::OutOfStep;

use super::{Load, Operation, Thresholds, Tick};

impl Default for Thresholds {
    fn default() -> Self {
        Self { error_rate: 0.05, p99_ms: 10_000.0, timeout_rate: 0.1, connection_failures: 10 }
    }
}

impl Operation {
    pub fn name(&self) -> &str {
        self.tool.as_deref().unwrap_or(&self.method)
    }
}

impl Load {
    /// A tick's successes, as a rate.
    pub fn per_second(&self, tick: &Tick) -> f64 {
        tick.answered as f64 * 1000.0 / self.tick_ms.max(1) as f64
    }
}
