//! One server as the site shows it, and its place in the ranking.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::cli::scorecard::{Change, Listing, Record, Store, slug};
use crate::report::outputs::wording::Tone;
use crate::report::{Report, Severity};
use crate::util::text::{clip, head};

const VERSION_LENGTH: usize = 40;
const HEADLINE_LENGTH: usize = 160;

pub struct Row<'a> {
    pub listing: &'a Listing,
    pub record: Option<&'a Record>,
    pub slug: String,
    pub view: Value,
}

impl<'a> Row<'a> {
    /// By score, reach and the number of sections; equals share a rank. The unscored come last, with none.
    pub fn ranked(store: &'a Store) -> Vec<Self> {
        let standing = |record: Option<&Record>| {
            record?.scored().map(|report| (report.score, reach(report), report.sections.scores().len()))
        };
        let mut rows: Vec<_> = store.rows().collect();
        rows.sort_by_cached_key(|(listing, record)| {
            (Reverse(standing(*record)), record.is_none(), listing.name.to_lowercase(), listing.name.clone())
        });
        let (mut rank, mut above) = (0, None);
        let place = |(index, (listing, record)): (usize, (&'a Listing, Option<&'a Record>))| {
            if std::mem::replace(&mut above, standing(record)) != above {
                rank = index + 1;
            }
            Self { listing, record, slug: slug(&listing.name), view: view(listing, record, above.map(|_| rank)) }
        };
        rows.into_iter().enumerate().map(place).collect()
    }

    pub fn scored(&self) -> Option<&'a Report> {
        self.record?.scored()
    }
}

/// The share of tools that were reached, in thousandths.
fn reach(report: &Report) -> usize {
    (report.reached() * 1000).checked_div(report.tools.len()).unwrap_or(0)
}

/// The day of a stored time.
pub fn day(time: &str) -> &str {
    head(time, "2026-01-31".len())
}

fn view(listing: &Listing, record: Option<&Record>, rank: Option<usize>) -> Value {
    let version = record.map(|record| record.version.as_str()).or(listing.version.as_deref()).unwrap_or_default();
    let unscored = match record.and_then(|record| record.unscored.as_ref()) {
        Some(unscored) => context! {
            title => unscored.cause.title(),
            headline => clip(unscored.headline(), HEADLINE_LENGTH),
            detail => unscored.detail.as_str(),
        },
        None => context!(title => "Not audited yet", headline => "", detail => ""),
    };
    context! {
        name => listing.name.as_str(),
        slug => slug(&listing.name),
        homepage => listing.homepage.as_deref(),
        seed => listing.seed,
        command => listing.command.as_str(),
        version => clip(version, VERSION_LENGTH),
        is_pinned => listing.version.is_some(),
        rank => rank,
        day => record.map(|record| day(&record.finished)),
        has_report => record.is_some_and(|record| record.report.is_some()),
        scored => record.and_then(Record::scored).map(scored),
        unscored => unscored,
        change => record.and_then(|record| Some(change(record, &record.change()?))),
    }
}

fn scored(report: &Report) -> Value {
    let faults = report.findings.iter().filter(|finding| finding.severity > Severity::Note);
    context! {
        points => report.score,
        grade => Serde(report.grade),
        tone => Serde(report.grade.map(Tone::from)),
        reached => report.reached(),
        tools => report.tools.len(),
        reach => reach(report),
        errors => report.count(Severity::Error),
        warnings => report.count(Severity::Warning),
        sections => Serde(report.sections.scores().into_iter().collect::<BTreeMap<_, _>>()),
        rules => Serde(faults.map(|finding| &finding.rule).collect::<BTreeSet<_>>()),
    }
}

fn change(record: &Record, change: &Change) -> Value {
    let Change { before, points, appeared, gone } = change;
    let is_notable = before.score != record.score() || !appeared.is_empty() || !gone.is_empty();
    context! {
        day => day(&before.finished),
        score => before.score,
        version => (before.version != record.version).then(|| clip(&before.version, VERSION_LENGTH)),
        points => *points,
        appeared => Serde(appeared),
        gone => Serde(gone),
        is_notable => is_notable,
    }
}
