//! What the site says of all servers together. Only scored audits count.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::row::{Row, day};
use crate::checks::registry;
use crate::cli::scorecard::Store;
use crate::report::outputs::wording::{self, Tone};
use crate::report::{Grade, Report, Severity};

const MOST_FAULTS: usize = 12;

/// What every page needs.
pub fn site(store: &Store, rows: &[Row]) -> Value {
    let days = || rows.iter().filter_map(|row| Some(day(&row.record?.finished)));
    context! {
        title => store.roster.title.as_str(),
        auditor_version => store.roster.auditor_version.as_str(),
        scored => rows.iter().filter_map(Row::scored).count(),
        first_day => days().min(),
        last_day => days().max(),
    }
}

/// For the index and the method. The rows are in the order of the ranking.
pub fn content(rows: &[Row]) -> Value {
    let reports: Vec<_> = rows.iter().filter_map(Row::scored).collect();
    let mut sections = Vec::new();
    for (name, _) in reports.iter().flat_map(|report| report.sections.scores()) {
        if !sections.contains(&name) {
            sections.push(name);
        }
    }
    context! {
        rows => rows.iter().map(|row| row.view.clone()).collect::<Vec<_>>(),
        sections => Serde(sections),
        pending => rows.iter().filter(|row| row.record.is_none()).count(),
        median => median(&reports),
        reached => reports.iter().map(|report| report.reached()).sum::<usize>(),
        tools => reports.iter().map(|report| report.tools.len()).sum::<usize>(),
        with_errors => reports.iter().filter(|report| report.count(Severity::Error) > 0).count(),
        grades => grades(&reports),
        faults => common_faults(rows),
        has_history => rows.iter().any(|row| row.record.is_some_and(|record| record.previous.is_some())),
    }
}

/// Rounded down, as scores are.
fn median(ranked: &[&Report]) -> Option<u8> {
    let score = |position: usize| ranked.get(position)?.score;
    Some(score(ranked.len().checked_sub(1)? / 2)?.midpoint(score(ranked.len() / 2)?))
}

fn grades(reports: &[&Report]) -> Vec<Value> {
    let bar = |grade| {
        let servers = reports.iter().filter(|report| report.grade == Some(grade)).count();
        context!(grade => Serde(grade), tone => Serde(Tone::from(grade)), servers)
    };
    [Grade::A, Grade::B, Grade::C, Grade::D, Grade::F].map(bar).into()
}

/// Rules by how many servers break them. A rule that is an error here and a warning there stands once for each.
fn common_faults(rows: &[Row]) -> Vec<Value> {
    let mut breakers = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        for group in row.scored().map(wording::priorities).unwrap_or_default() {
            let first = group[0];
            let link =
                context!(name => row.listing.name.as_str(), slug => row.slug.as_str(), finding => first.id.as_str());
            breakers.entry((first.rule.as_str(), first.severity)).or_default().push(link);
        }
    }
    let mut faults: Vec<_> = breakers.into_iter().collect();
    faults.sort_by_key(|((_, severity), servers)| Reverse((servers.len(), *severity)));
    let view = |((rule, severity), servers): ((&str, Severity), Vec<Value>)| {
        let advice =
            registry::find(rule).ok().map(|rule| context!(summary => rule.summary, harm => rule.harm, fix => rule.fix));
        context!(rule => rule, severity => severity.title(), servers => servers, advice => advice)
    };
    faults.into_iter().take(MOST_FAULTS).map(view).collect()
}
