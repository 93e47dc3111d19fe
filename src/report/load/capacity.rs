//! Reads off the timeline where the server broke, where it recovered, and where it stopped getting faster.

use crate::report::{BreakingPoint, ErrorCategory, Load, Saturation, Tally, Thresholds, Tick};

/// A window is lengthened until it holds this many requests, so that a share of it means something.
const WINDOW_REQUESTS: u64 = 20;
/// Fewer errors than this are chance.
const FEWEST_ERRORS: u64 = 5;
const RECOVERY_MS: u64 = 5000;
const RECOVERY_REQUESTS: u64 = 10;
/// The share of the throughput at the peak that counts as all of it.
const NEARLY_ALL: f64 = 0.95;

pub fn breaking_point(load: &Load) -> Option<BreakingPoint> {
    let ticks = &load.timeline[load.timeline.iter().take_while(|tick| tick.warm_up).count()..];
    let has_errors = |tick: &Tick| tick.tally.errors > 0 || tick.failed_sessions > 0;
    let is_slow = |tick: &Tick| tick.tally.p99_ms.is_some_and(|p99| p99 > load.thresholds.p99_ms);
    let mut troubled = ticks.iter().enumerate().filter(|(_, tick)| has_errors(tick) || is_slow(tick));
    let (broken, reason) = troubled.find_map(|(at, _)| Some((at, load.thresholds.passed_by(window(&ticks[at..]))?)))?;
    // The first session too many fails at once, but it takes several to move a rate.
    let onset = ticks[..broken].iter().rposition(|tick| !has_errors(tick)).map_or(broken, |healthy| healthy + 1);
    Some(BreakingPoint {
        at_ms: ticks[onset].at_ms,
        sessions: ticks[onset].sessions,
        served_sessions: ticks[..onset].iter().map(|tick| tick.sessions).max().unwrap_or_default(),
        reason,
        first_error: ticks[onset..].iter().find_map(|tick| tick.tally.first_error.clone()),
        recovered_at_ms: recovery(load, &ticks[broken + 1..]),
    })
}

fn window(ticks: &[Tick]) -> &[Tick] {
    let mut attempts = 0_u64;
    let is_full = |tick: &Tick| {
        attempts = attempts.saturating_add(tick.tally.requests).saturating_add(tick.failed_sessions);
        attempts >= WINDOW_REQUESTS
    };
    ticks.iter().position(is_full).map_or(ticks, |last| &ticks[..=last])
}

fn recovery(load: &Load, later: &[Tick]) -> Option<u64> {
    let length = ((RECOVERY_MS / load.tick_ms.max(1)) as usize).min(load.timeline.len() / 15).max(1);
    let is_healthy = |ticks: &&[Tick]| {
        let whole = Tally::of(ticks.iter().map(|tick| &tick.tally));
        whole.requests >= RECOVERY_REQUESTS
            && ticks[0].tally.errors == 0
            && whole.errors as f64 <= whole.requests as f64 * load.thresholds.error_rate
            && load.thresholds.passed_by(ticks).is_none()
    };
    // A ramp comes down only as the run ends, so the last stretches may be shorter.
    let mut stretches = (0..later.len()).map(|from| &later[from..later.len().min(from + length)]);
    Some(stretches.find(is_healthy)?[0].at_ms)
}

impl Thresholds {
    /// Which threshold these ticks pass, in words.
    fn passed_by(&self, ticks: &[Tick]) -> Option<String> {
        let whole = Tally::of(ticks.iter().map(|tick| &tick.tally));
        let failed_starts = ticks.iter().map(|tick| tick.failed_sessions).fold(0, u64::saturating_add);
        let past = |errors: u64, limit: f64| {
            Some(errors as f64 / whole.requests as f64).filter(|share| errors >= FEWEST_ERRORS && *share > limit)
        };
        if let Some(share) = past(whole.count(ErrorCategory::Timeout), self.timeout_rate) {
            return Some(format!("{:.0}% of requests timed out", share * 100.0));
        }
        if let Some(share) = past(whole.errors, self.error_rate) {
            let commonest = whole.errors_by_category.iter().max_by_key(|(_, count)| **count);
            let kind = commonest.map(|(category, _)| format!(" ({})", category.title())).unwrap_or_default();
            return Some(format!("{:.0}% of requests failed{kind}", share * 100.0));
        }
        let failures = whole.count(ErrorCategory::Connection).saturating_add(failed_starts);
        if failures > self.connection_failures {
            return Some(format!("{failures} connections failed"));
        }
        whole.p99_ms.filter(|p99| *p99 > self.p99_ms).map(|p99| format!("p99 reached {p99:.0} ms"))
    }
}

pub fn saturation(load: &Load) -> Option<Saturation> {
    if load.rate.is_some() || load.generator_limit.is_some() || load.breaking_point.is_some() {
        return None;
    }
    let at_peak = load.timeline.iter().filter(|tick| tick.sessions == load.peak_sessions);
    let mut at_peak: Vec<_> = at_peak.collect();
    at_peak.sort_by_key(|tick| tick.answered);
    let usual = at_peak.get(at_peak.len() / 2).filter(|tick| tick.answered >= WINDOW_REQUESTS)?;
    let throughput = load.per_second(usual);
    let is_there = |three: &&[Tick; 3]| {
        three.iter().map(|tick| load.per_second(tick)).sum::<f64>() / 3.0 >= throughput * NEARLY_ALL
    };
    let [_, knee, _] = load.timeline.array_windows().find(is_there)?;
    // Throughput that grows to the end gets there only near the peak.
    (knee.sessions <= load.peak_sessions / 3 * 2).then_some(Saturation { sessions: knee.sessions, throughput })
}
