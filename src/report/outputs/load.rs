//! The load section in words and rows, which every output shares.

use indicatif::{HumanBytes, HumanCount};

use super::wording::seconds;
use crate::report::{Load, Tally};
use crate::util::text::{clip, count};

pub const HEADER: [&str; 8] = ["Operation", "Requests", "Errors", "p50", "p90", "p95", "p99", "Max"];
const ERRORS_SHOWN: usize = 3;
const SHARES_SHOWN: usize = 8;

pub fn millis(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value @ ..1.0) => format!("{value:.2} ms"),
        Some(value @ ..100.0) => format!("{value:.1} ms"),
        Some(value @ ..1000.0) => format!("{value:.0} ms"),
        Some(value) => format!("{:.2} s", value / 1000.0),
    }
}

pub fn per_second(rate: f64) -> String {
    if rate < 10.0 { format!("{rate:.1}/s") } else { format!("{}/s", HumanCount(rate.round() as u64)) }
}

pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0001 { "under 0.01%".to_owned() } else { format!("{:.2}%", share * 100.0) }
}

pub fn sessions(number: u64) -> String {
    count(number as usize, "session")
}

pub fn headline(load: &Load) -> String {
    let grade = load.grade.map(|grade| format!(" · load grade {grade:?}")).unwrap_or_default();
    let requests = count(load.total.requests as usize, "request");
    format!(
        "{}, {} · {requests} · {} succeeded{grade}",
        load.profile,
        seconds(load.duration_ms),
        per_second(load.throughput)
    )
}

/// Under [`HEADER`].
pub fn rows(load: &Load) -> Vec<Vec<String>> {
    let row = |name: &str, tally: &Tally| {
        let counts = [tally.requests, tally.errors].map(|number| HumanCount(number).to_string());
        let times = [tally.p50_ms, tally.p90_ms, tally.p95_ms, tally.p99_ms, tally.max_ms].map(millis);
        [clip(name, 40)].into_iter().chain(counts).chain(times).collect()
    };
    let each = load.operations.iter().map(|operation| row(operation.name(), &operation.tally));
    each.chain((load.operations.len() != 1).then(|| row("all", &load.total))).collect()
}

/// What the figures come to, each with a label and whether it is bad news.
pub fn remarks(load: &Load) -> Vec<(&'static str, String, bool)> {
    let mut remarks = vec![("capacity", capacity(load), load.breaking_point.is_some())];
    let first = load.breaking_point.as_ref().and_then(|point| point.first_error.clone());
    remarks.extend(first.map(|error| ("first", error, true)));
    if let Some(rate) = load.error_rate().filter(|rate| *rate > 0.0) {
        let kinds = load.total.errors_by_category.iter().map(|(kind, number)| (*number, kind.title()));
        let kinds =
            kinds.chain(Some((load.failed_sessions, "failed to start a session")).filter(|(number, _)| *number > 0));
        let kinds: Vec<_> = kinds.map(|(number, kind)| format!("{} {kind}", HumanCount(number))).collect();
        remarks.push(("errors", format!("{}: {}", percent(rate), kinds.join(", ")), true));
        let examples = load
            .operations
            .iter()
            .filter_map(|own| Some(format!("{}: {}", own.name(), own.tally.first_error.as_ref()?)));
        if load.breaking_point.is_none() || load.total.errors_by_category.len() > 1 {
            remarks.extend(examples.take(ERRORS_SHOWN).map(|example| ("such as", example, false)));
        }
    }
    if let Some(memory) = &load.memory {
        let [start, peak, end] = [memory.start_bytes, memory.peak_bytes, memory.end_bytes].map(HumanBytes);
        remarks.push(("memory", format!("{start} at the start, {peak} at most, {end} at the end"), false));
        remarks.extend(memory.steady_growth_bytes_per_second.map(|growth| {
            let cause = "a leak, unless the calls give it things to keep; a longer --profile soak tells more";
            ("warning", format!("memory grew by {} a second under steady load: {cause}", HumanBytes(growth)), true)
        }));
    }
    remarks.extend(load.generator_limit.clone().map(|limit| ("generator", limit, true)));
    remarks
}

fn capacity(load: &Load) -> String {
    match (&load.breaking_point, &load.saturation) {
        (Some(point), _) => {
            let served = Some(point.served_sessions)
                .filter(|served| (1..point.sessions).contains(served) && load.rate.is_none());
            let served = served.map(|served| format!("served {}, and ", sessions(served))).unwrap_or_default();
            let recovery = point.recovered_at_ms.map_or("it did not recover".to_owned(), |at| {
                format!("it recovered {} later", seconds(at.saturating_sub(point.at_ms)))
            });
            format!(
                "{served}broke with {}, after {}: {}; {recovery}",
                sessions(point.sessions),
                seconds(point.at_ms),
                point.reason
            )
        }
        (None, Some(knee)) => format!(
            "served {} without breaking, but throughput levels off at {} from {}; more only wait longer",
            sessions(load.peak_sessions),
            per_second(knee.throughput),
            sessions(knee.sessions)
        ),
        (None, None) if load.rate.is_some() => "did not break at this rate".to_owned(),
        (None, None) => format!("served {} without breaking", sessions(load.peak_sessions)),
    }
}

/// Each pattern's share of the passes, if there are several.
pub fn shares(load: &Load) -> Option<String> {
    let all: f64 = load.patterns.iter().map(|pattern| pattern.runs as f64).sum();
    let shares =
        load.patterns.iter().map(|pattern| format!("{} {:.0}%", pattern.name, pattern.runs as f64 * 100.0 / all));
    ((2..=SHARES_SHOWN).contains(&load.patterns.len()) && all > 0.0).then(|| shares.collect::<Vec<_>>().join(", "))
}
