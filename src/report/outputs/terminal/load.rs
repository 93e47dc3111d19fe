//! A load run, while it lasts and when it is over.

use super::{Style, table};
use crate::engine::progress::Pulse;
use crate::report::outputs::load::{HEADER, headline, millis, per_second, percent, remarks, rows, sessions, shares};
use crate::report::{Load, Tick};
use crate::util::text::count;

const SPARK_WIDTH: usize = 60;

pub fn render(load: &Load, style: &Style) -> String {
    let mut shown = style.remark("load", &headline(load));
    shown += &table(&HEADER, &HEADER[1..], rows(load), style);
    let parts = || load.timeline.chunks(load.timeline.len().div_ceil(SPARK_WIDTH.min(style.width / 2)).max(1));
    let mut plot = |label: &str, of: &dyn Fn(&Tick) -> f64, unit: &dyn Fn(f64) -> String| {
        let values: Vec<f64> = parts().map(|ticks| ticks.iter().map(of).fold(0.0, f64::max)).collect();
        let most = values.iter().copied().fold(0.0, f64::max);
        if most > 0.0 {
            shown += &style.field(label, &format!("{} up to {}", sparkline(values.into_iter()), unit(most)));
        }
    };
    plot("sessions", &|tick| tick.sessions as f64, &|most| most.to_string());
    plot("successes", &|tick| load.per_second(tick), &per_second);
    plot("p99", &|tick| tick.tally.p99_ms.unwrap_or_default(), &|most| millis(Some(most)));
    plot("failing", &|tick| tick.tally.errors as f64 / tick.tally.requests.max(1) as f64, &percent);
    shown.extend(shares(load).map(|shares| style.field("patterns", &shares)));
    shown.extend(remarks(load).iter().map(|(label, text, _)| style.field(label, text)));
    shown
}

pub fn sparkline(values: impl Iterator<Item = f64> + Clone) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let most = values.clone().fold(f64::MIN_POSITIVE, f64::max);
    values.map(|value| if value > 0.0 { BARS[((value / most * 7.0).round() as usize).min(7)] } else { '·' }).collect()
}

pub fn live(pulse: &Pulse) -> String {
    format!(
        "{} · {} · p50 {} · p99 {} · {}",
        sessions(pulse.sessions),
        per_second(pulse.per_second),
        millis(pulse.recent.p50_ms),
        millis(pulse.recent.p99_ms),
        count(pulse.errors as usize, "error")
    )
}
