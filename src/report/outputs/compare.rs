//! Two reports side by side.

use serde::Serialize;

use super::load::{millis, per_second, percent};
use super::markdown::{code, header, named_row};
use super::{Style, table, wording};
use crate::report::{Finding, Load, Report, Severity};

const HEADER: [&str; 4] = ["Measure", "Before", "After", "Change"];
/// Timings that differ by less than this share are taken for the same.
const NOISE: f64 = 0.05;

#[derive(Serialize)]
pub struct Comparison {
    measures: Vec<Measure>,
    /// Errors and warnings that only one of the two has.
    new_findings: Vec<String>,
    absent_findings: Vec<String>,
}

#[derive(Serialize)]
struct Measure {
    name: String,
    before: Option<f64>,
    after: Option<f64>,
    trend: Option<Trend>,
    #[serde(skip)]
    unit: Unit,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Trend {
    Better,
    Same,
    Worse,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Points,
    /// 0 is A.
    Grade,
    Rate,
    Millis,
    Share,
    Bytes,
}

impl Comparison {
    pub fn of(before: &Report, after: &Report) -> Self {
        let mut measures = Vec::new();
        let mut measure = |name: &str, unit, of: &dyn Fn(&Report) -> Option<f64>| {
            measures.extend(
                Some(Measure::new(name, unit, of(before), of(after))).filter(|own| own.before.or(own.after).is_some()),
            );
        };
        measure("score", Unit::Points, &|report| report.score.map(f64::from));
        measure("tools reached", Unit::Points, &|report| Some(report.reached() as f64));
        let mut of_load = |name: &str, unit, of: &dyn Fn(&Load) -> Option<f64>| {
            measure(name, unit, &|report| of(report.sections.load.as_ref()?))
        };
        of_load("load grade", Unit::Grade, &|load| load.grade.map(|grade| f64::from(grade as u8)));
        of_load("throughput", Unit::Rate, &|load| Some(load.throughput));
        of_load("p50", Unit::Millis, &|load| load.total.p50_ms);
        of_load("p99", Unit::Millis, &|load| load.total.p99_ms);
        of_load("error rate", Unit::Share, &Load::error_rate);
        of_load("sessions at the breaking point", Unit::Points, &|load| {
            Some(load.breaking_point.as_ref()?.sessions as f64)
        });
        of_load("peak memory", Unit::Bytes, &|load| Some(load.memory.as_ref()?.peak_bytes as f64));
        let loads = [before, after].into_iter().flat_map(|report| &report.sections.load);
        let names: std::collections::BTreeSet<_> =
            loads.flat_map(|load| &load.operations).map(|own| own.name()).collect();
        if names.len() > 1 {
            for name in &names {
                of_load(&format!("p99 of {name}"), Unit::Millis, &|load| {
                    load.operations.iter().find(|own| own.name() == *name)?.tally.p99_ms
                });
            }
        }
        Self { measures, new_findings: only_in(after, before), absent_findings: only_in(before, after) }
    }

    fn findings(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let new = self.new_findings.iter().map(|finding| ("new", finding));
        new.chain(self.absent_findings.iter().map(|finding| ("not seen", finding)))
    }

    pub fn terminal(&self, style: &Style) -> String {
        let findings: String = self.findings().map(|(label, finding)| style.field(label, finding)).collect();
        table(&HEADER, &HEADER[1..3], self.measures.iter().map(Measure::cells).collect(), style) + &findings
    }

    pub fn markdown(&self) -> String {
        let rows: String = self.measures.iter().map(Measure::cells).map(named_row).collect();
        let findings: String =
            self.findings().map(|(label, finding)| format!("- {label}: {}\n", code(finding))).collect();
        format!("{}{rows}\n{findings}", header(&HEADER, &HEADER[1..3]))
    }
}

fn only_in(report: &Report, other: &Report) -> Vec<String> {
    let is_own = |finding: &&Finding| {
        finding.severity > Severity::Note && other.findings.iter().all(|known| known.id != finding.id)
    };
    report
        .findings
        .iter()
        .filter(is_own)
        .map(|finding| format!("{} in {}", finding.rule, wording::subject(finding)))
        .collect()
}

impl Measure {
    fn new(name: &str, unit: Unit, before: Option<f64>, after: Option<f64>) -> Self {
        let trend = before.zip(after).map(|(before, after)| {
            let noise = if matches!(unit, Unit::Rate | Unit::Millis | Unit::Bytes) { before * NOISE } else { 0.0 };
            match (after - before).abs() > noise {
                false => Trend::Same,
                true if (after > before) == matches!(unit, Unit::Points | Unit::Rate) => Trend::Better,
                true => Trend::Worse,
            }
        });
        Self { name: name.to_owned(), before, after, trend, unit }
    }

    fn cells(&self) -> Vec<String> {
        let shown = |value: f64| match self.unit {
            Unit::Points => value.to_string(),
            Unit::Grade => ["A", "B", "C", "D"].get(value as usize).unwrap_or(&"F").to_string(),
            Unit::Rate => per_second(value),
            Unit::Millis => millis(Some(value)),
            Unit::Share => percent(value),
            Unit::Bytes => indicatif::HumanBytes(value as u64).to_string(),
        };
        let ratio = self.before.zip(self.after).filter(|(before, _)| *before > 0.0 && self.unit != Unit::Grade);
        let by = ratio.map(|(before, after)| format!(" ({:+.0}%)", (after / before - 1.0) * 100.0)).unwrap_or_default();
        let change = match self.trend {
            Some(Trend::Better) => format!("better{by}"),
            Some(Trend::Worse) => format!("worse{by}"),
            Some(Trend::Same) => "same".to_owned(),
            None => String::new(),
        };
        let [before, after] = [self.before, self.after].map(|value| value.map_or("-".to_owned(), shown));
        vec![self.name.clone(), before, after, change]
    }
}
