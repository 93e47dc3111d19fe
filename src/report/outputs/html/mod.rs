//! The report as a web page. It has no script: what opens and closes is a `<details>`.

mod frame;
mod load;

use std::collections::HashMap;

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::wording::{self, Tone};
use crate::checks::registry;
use crate::protocol::client::Revision;
use crate::report::{Conformance, Evals, Finding, Report, Severity, ToolReport};
use crate::util::text::clip;
use frame::list;
pub use frame::{Frame, STYLESHEET, templates_with};

const TITLE_LENGTH: usize = 120;
const EVIDENCE_LENGTH: usize = 4000;

pub fn render(report: &Report) -> String {
    Frame::default().render("report.html", content(report))
}

/// What `report.html` shows, also for a template that extends it.
pub fn content(report: &Report) -> Value {
    context! {
        report => Serde(report),
        title => clip(&wording::title(report), TITLE_LENGTH),
        summary => summary(report),
        priorities => list(wording::priorities(report), |group| list(group, finding)),
        baseline => Serde(super::baseline::changes(report)),
        findings => list(&report.findings, finding),
        ignored => list(&report.ignored, finding),
        tools => list(&report.tools, |offered| tool(report, offered)),
        readables => list(report.prompts.iter().chain(&report.resources), |offered| tool(report, offered)),
        conformance => report.sections.conformance.as_ref().map(conformance),
        evals => report.sections.evals.as_ref().map(evals),
        load => report.sections.load.as_ref().map(load::view),
    }
}

fn summary(report: &Report) -> Value {
    let (outcome, tone) = wording::outcome(report);
    let score = wording::score(report);
    context! {
        outcome => outcome,
        tone => Serde(tone),
        score => score.map(|(points, grade)| context!(points, grade => Serde(grade), tone => Serde(Tone::from(grade)))),
        setting => wording::context(report),
        sections => Serde(report.sections.scores()),
        reached => report.reached(),
        calls => report.calls(),
        errors => report.count(Severity::Error),
        warnings => report.count(Severity::Warning),
    }
}

fn finding(finding: &Finding) -> Value {
    let rule = registry::find(&finding.rule).ok();
    context! {
        id => finding.id.as_str(),
        rule => finding.rule.as_str(),
        severity => finding.severity.title(),
        subject => clip(&wording::subject(finding), TITLE_LENGTH),
        message => wording::message(finding),
        evidence => list(wording::evidence(finding), |(label, text)| context!(label, text => clip(&text, EVIDENCE_LENGTH))),
        advice => rule.map(|rule| context!(harm => rule.harm, fix => rule.fix, sources => Serde(rule.sources))),
    }
}

fn tool(report: &Report, tool: &ToolReport) -> Value {
    let link = |finding: &Finding| context!(id => finding.id.as_str(), rule => finding.rule.as_str(), severity => finding.severity.title());
    context!(findings => list(wording::faults_of(report, tool), link), ..Serde(tool))
}

fn conformance(section: &Conformance) -> Value {
    let checks = list(
        &section.checks,
        |check| context!(requirement => registry::find(&check.id).ok().map(|rule| rule.summary), ..Serde(check)),
    );
    context!(checks, newest => Revision::NEWEST.to_string())
}

fn evals(evals: &Evals) -> Value {
    let agents = wording::agents(evals).map(|(header, rows)| context!(header => Serde(header), rows => Serde(rows)));
    let has_trials = wording::has_trials(evals);
    context! {
        totals => wording::tests(evals),
        agents => agents,
        grid => grid(evals),
        attempts => list(&evals.tests, |test| Value::from(wording::attempt(test, has_trials))),
    }
}

/// A row for each test and a cell for each agent, which holds the positions of its trials in `tests`.
fn grid(evals: &Evals) -> Value {
    let (mut rows, mut row_of) = (Vec::new(), HashMap::new());
    for (position, test) in evals.tests.iter().enumerate().filter(|(_, test)| test.agent.is_some()) {
        let row = *row_of.entry((&test.file, &test.session, &test.name)).or_insert_with(|| {
            rows.push((test.name.as_str(), vec![Vec::new(); evals.agents.len()]));
            rows.len() - 1
        });
        if let Some(column) = evals.agents.iter().position(|summary| summary.agent == test.agent) {
            rows[row].1[column].push(position);
        }
    }
    list(rows, |(name, cells)| context!(name, cells => Serde(cells)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_of_a_site_links_the_stylesheet() {
        let page = Frame { stylesheet: Some("site.css"), home: Some("index.html") }
            .render("report.html", content(&Report::default()));
        assert!(page.contains("style-src 'self';") && !page.contains("<style"));
        assert!(page.contains(r#"href="site.css""#) && page.contains(r#"href="index.html""#));
    }
}
