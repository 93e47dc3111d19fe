//! Tells a server whose memory keeps growing from one that warms up or collects garbage.

use crate::report::{Load, Memory};

const PARTS: usize = 5;
const SHORTEST_STRETCH_MS: u64 = 1000;
const LEAST_GROWTH: u64 = 16 << 20;

pub fn memory(load: &Load) -> Option<Memory> {
    let mut samples = load.timeline.iter().filter_map(|tick| tick.memory_bytes);
    Some(Memory {
        start_bytes: samples.clone().next()?,
        peak_bytes: samples.clone().max()?,
        end_bytes: samples.next_back()?,
        steady_growth_bytes_per_second: steady_growth(load),
    })
}

/// Looks at the longest stretch with the same sessions. Its low points must rise throughout, and by much.
fn steady_growth(load: &Load) -> Option<u64> {
    let stretch = load.timeline.chunk_by(|one, next| one.sessions == next.sessions).max_by_key(|ticks| ticks.len())?;
    let length = Some(stretch.len() / PARTS).filter(|length| *length >= 2)?;
    let parts = stretch.rchunks_exact(length).take(PARTS).rev();
    let lows: Vec<u64> =
        parts.map(|part| part.iter().filter_map(|tick| tick.memory_bytes).min()).collect::<Option<_>>()?;
    let (growth, steps) = (lows.last()?.checked_sub(lows[0])?, PARTS as u64 - 1);
    let elapsed_ms = load.tick_ms.saturating_mul(length as u64 * steps);
    let keeps_rising = lows.array_windows().all(|[low, next]| next.saturating_sub(*low) >= growth / steps / 2);
    (keeps_rising && growth >= LEAST_GROWTH.max(lows[0] / 10) && elapsed_ms >= SHORTEST_STRETCH_MS)
        .then(|| growth.saturating_mul(1000) / elapsed_ms)
}
