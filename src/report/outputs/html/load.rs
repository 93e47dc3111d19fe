//! The load section's table and plots.

use indicatif::{HumanBytes, HumanCount};
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::frame::list;
use crate::report::outputs::load::{HEADER, headline, millis, per_second, remarks, rows, shares};
use crate::report::outputs::wording::seconds;
use crate::report::{Load, Tick};

/// A line's name, its tone, and its value in a tick.
type Series<'a> = (&'a str, &'a str, &'a dyn Fn(&Tick) -> Option<f64>);

pub fn view(load: &Load) -> Value {
    let failures = |tick: &Tick| Some(tick.tally.errors as f64 * 1000.0 / load.tick_ms.max(1) as f64);
    let throughput: [Series; 2] =
        [("successes", "note", &|tick| Some(load.per_second(tick))), ("errors", "bad", &failures)];
    let latency: [Series; 2] =
        [("p50", "note", &|tick| tick.tally.p50_ms), ("p99", "mixed", &|tick| tick.tally.p99_ms)];
    let memory: Series = ("resident", "note", &|tick| tick.memory_bytes.map(|bytes| bytes as f64));
    let plots = [
        plot(load, "Throughput", &throughput, per_second),
        plot(load, "Latency", &latency, |top| millis(Some(top))),
        plot(load, "Sessions", &[("open", "note", &|tick| Some(tick.sessions as f64))], |top| {
            HumanCount(top as u64).to_string()
        }),
        plot(load, "Server memory", &[memory], |top| HumanBytes(top as u64).to_string()),
    ];
    context! {
        headline => headline(load),
        remarks => list(remarks(load), |(label, text, is_bad)| context!(label, text, is_bad)),
        shares => shares(load),
        header => Serde(HEADER),
        rows => Serde(rows(load)),
        plots => list(plots.into_iter().flatten(), |plot| plot),
        length => seconds(load.duration_ms),
        broke_at => load.breaking_point.as_ref().map(|point| along(load, point.at_ms)),
    }
}

/// In a box of 100 by 100.
fn along(load: &Load, at_ms: u64) -> String {
    let last = load.timeline.last().map_or(0, |tick| tick.at_ms);
    format!("{:.1}", at_ms as f64 * 100.0 / last.max(1) as f64)
}

/// `None` if there is nothing to draw.
fn plot(load: &Load, title: &str, series: &[Series], label: fn(f64) -> String) -> Option<Value> {
    let highest = |(.., value): &Series| load.timeline.iter().filter_map(value).fold(0.0, f64::max);
    let top = Some(series.iter().map(highest).fold(0.0, f64::max)).filter(|top| *top > 0.0)?;
    let line = |(name, tone, value): &Series| {
        let point =
            |tick: &Tick| Some(format!("{},{:.1}", along(load, tick.at_ms), 100.0 - value(tick)? * 100.0 / top));
        context!(name => *name, tone => *tone, points => load.timeline.iter().filter_map(point).collect::<Vec<_>>().join(" "))
    };
    Some(context!(title, top => label(top), lines => list(series.iter().filter(|own| highest(own) > 0.0), line)))
}
