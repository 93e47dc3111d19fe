//! An HDR histogram of latencies, stored as `microseconds:count` pairs.

use serde::{Deserialize, Serialize};

/// Buckets are under 1% wide.
const SIGNIFICANT_DIGITS: u8 = 2;
/// A week, which bounds the buckets that a stored report can ask for.
const LONGEST_MICROS: u64 = 7 * 24 * 3600 * 1_000_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Histogram(pub(in crate::report) hdrhistogram::Histogram<u64>);

impl Default for Histogram {
    fn default() -> Self {
        Self(hdrhistogram::Histogram::new(SIGNIFICANT_DIGITS).expect("two digits are within the allowed five"))
    }
}

impl Histogram {
    pub(in crate::report) fn record_many(&mut self, micros: u64, count: u64) {
        // It grows as needed, so only a value past the clamp could fail.
        self.0.record_n(micros.min(LONGEST_MICROS), count).ok();
    }

    pub(in crate::report) fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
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
