//! Counts and latencies of some requests.

use std::time::Duration;

use crate::report::{ErrorCategory, Histogram, Tally};

impl ErrorCategory {
    pub fn title(self) -> &'static str {
        match self {
            Self::Timeout => "timeout",
            Self::Connection => "connection",
            Self::Backpressure => "backpressure",
            Self::Server => "server",
            Self::Protocol => "protocol",
            Self::Client => "client",
            Self::ToolError => "tool error",
        }
    }
}

impl Tally {
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.add(part));
        whole.summarise_latency();
        whole
    }

    pub fn record(&mut self, latency: Duration, error: Option<ErrorCategory>, describe: impl FnOnce() -> String) {
        self.requests += 1;
        if let Some(category) = error {
            self.errors += 1;
            *self.errors_by_category.entry(category).or_default() += 1;
            self.first_error.get_or_insert_with(describe);
        }
        if matches!(error, None | Some(ErrorCategory::Timeout)) {
            self.histogram.record(latency);
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.errors = self.errors.saturating_add(other.errors);
        for (category, count) in &other.errors_by_category {
            let own = self.errors_by_category.entry(*category).or_default();
            *own = own.saturating_add(*count);
        }
        self.first_error = self.first_error.take().or_else(|| other.first_error.clone());
        self.histogram.add(&other.histogram);
    }

    /// Reads the percentiles off the histogram.
    pub(super) fn summarise_latency(&mut self) {
        [self.p50_ms, self.p90_ms, self.p95_ms, self.p99_ms, self.max_ms] =
            [0.5, 0.9, 0.95, 0.99, 1.0].map(|quantile| self.histogram.millis_at(quantile));
    }

    pub fn successes(&self) -> u64 {
        self.requests.saturating_sub(self.errors)
    }

    pub fn count(&self, category: ErrorCategory) -> u64 {
        self.errors_by_category.get(&category).copied().unwrap_or_default()
    }
}

impl Histogram {
    fn record(&mut self, latency: Duration) {
        self.record_many(latency.as_micros() as u64, 1);
    }

    fn add(&mut self, other: &Self) {
        other.buckets().for_each(|(micros, count)| self.record_many(micros, count));
    }

    /// `None` if it is empty.
    fn millis_at(&self, quantile: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile) as f64 / 1000.0)
    }
}
