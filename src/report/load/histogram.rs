//! An HDR histogram of latencies, stored as `microseconds:count` pairs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Buckets are under 1% wide.
const SIGNIFICANT_DIGITS: u8 = 2;
/// A week, which bounds the buckets that a stored report can ask for.
const LONGEST_MICROS: u64 = 7 * 24 * 3600 * 1_000_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Histogram(hdrhistogram::Histogram<u64>);

impl Default for Histogram {
    fn default() -> Self {
        Self(hdrhistogram::Histogram::new(SIGNIFICANT_DIGITS).expect("two digits are within the allowed five"))
    }
}

impl Histogram {
    pub fn record(&mut self, latency: Duration) {
        self.record_many(latency.as_micros() as u64, 1);
    }

    fn record_many(&mut self, micros: u64, count: u64) {
        // It grows as needed, so only a value past the clamp could fail.
        self.0.record_n(micros.min(LONGEST_MICROS), count).ok();
    }

    fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
    }

    pub fn add(&mut self, other: &Self) {
        other.buckets().for_each(|(micros, count)| self.record_many(micros, count));
    }

    /// `None` if it is empty.
    pub fn millis_at(&self, quantile: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile) as f64 / 1000.0)
    }
}

impl From<Histogram> for String {
    fn from(histogram: Histogram) -> Self {
        histogram.buckets().map(|(micros, count)| format!("{micros}:{count}")).collect::<Vec<_>>().join(" ")
    }
}

impl TryFrom<String> for Histogram {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut histogram = Self::default();
        for pair in text.split_whitespace() {
            let bucket =
                pair.split_once(':').and_then(|(micros, count)| micros.parse().ok().zip(count.parse::<u32>().ok()));
            let (micros, count) = bucket.ok_or("a histogram holds pairs such as `1200:5`")?;
            histogram.record_many(micros, count.into());
        }
        Ok(histogram)
    }
}
