//! A file's `profile`.

use std::time::Duration;

use serde::Deserialize;

use crate::load::Profile;

const MOST_SPIKES: usize = 1000;
const LONGEST_COOL_DOWN: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Written {
    r#type: Shape,
    warmup_duration_ms: Option<u64>,
    min_concurrency: Option<usize>,
    max_concurrency: Option<usize>,
    ramp_duration_ms: Option<u64>,
    hold_duration_ms: Option<u64>,
    ramp_down_duration_ms: Option<u64>,
    concurrency: Option<usize>,
    duration_ms: Option<u64>,
    /// Accepted and unused, as in mcp-load-test.
    #[serde(rename = "sampleIntervalMs")]
    _sample_interval: Option<u64>,
    spike_count: Option<usize>,
    baseline_concurrency: Option<usize>,
    spike_concurrency: Option<usize>,
    spike_duration_ms: Option<u64>,
    cooldown_ms: Option<u64>,
    concurrency_curve: Option<Vec<Point>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    Ramp,
    Soak,
    Spike,
    Custom,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Point {
    time_ms: u64,
    concurrency: usize,
}

fn need<T>(value: Option<T>, key: &str) -> Result<T, String> {
    value.ok_or_else(|| format!("this type of profile needs `{key}`"))
}

impl Written {
    pub fn profile(self) -> Result<Profile, String> {
        let time = |millis: Option<u64>| Duration::from_millis(millis.unwrap_or_default());
        let needed_time = |millis, key| need(millis, key).map(Duration::from_millis);
        let warm_up = time(self.warmup_duration_ms);
        let profile = match self.r#type {
            Shape::Ramp => {
                let up = needed_time(self.ramp_duration_ms, "rampDurationMs")?;
                let legs = [warm_up, up, time(self.hold_duration_ms), time(self.ramp_down_duration_ms)];
                Profile::ramp(self.min_concurrency.unwrap_or(1), need(self.max_concurrency, "maxConcurrency")?, legs)
            }
            Shape::Soak => {
                let length = needed_time(self.duration_ms, "durationMs")?;
                let length = length.saturating_add(LONGEST_COOL_DOWN.min(length / 20));
                Profile::soak(need(self.concurrency, "concurrency")?, warm_up, length)
            }
            Shape::Spike => Profile::spike(
                need(self.baseline_concurrency, "baselineConcurrency")?,
                need(self.spike_concurrency, "spikeConcurrency")?,
                Some(need(self.spike_count, "spikeCount")?)
                    .filter(|spikes| *spikes <= MOST_SPIKES)
                    .ok_or(format!("`spikeCount` is at most {MOST_SPIKES}"))?,
                needed_time(self.cooldown_ms, "cooldownMs")?,
                needed_time(self.spike_duration_ms, "spikeDurationMs")?,
            ),
            Shape::Custom => {
                let points = need(self.concurrency_curve, "concurrencyCurve")?.into_iter();
                Profile::curve(
                    points.map(|point| (Duration::from_millis(point.time_ms), point.concurrency)).collect(),
                    warm_up,
                )
            }
        };
        profile.checked().map_err(|error| error.to_string())
    }
}
