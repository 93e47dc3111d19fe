//! The comparison with a baseline, as lists that each output lays out in its own way.

use serde::Serialize;

use super::wording::{self, Tone};
use crate::report::{Baseline, EvalState, Finding, Report, Severity};
use crate::util::text::clip;

const SUBJECT_LENGTH: usize = 120;
const TEXT_LENGTH: usize = 400;

#[derive(Serialize)]
pub struct Changes {
    /// Such as `base.json, which scored 70`.
    pub against: String,
    /// None is empty.
    pub groups: Vec<Group>,
}

#[derive(Serialize)]
pub struct Group {
    pub title: &'static str,
    pub tone: Tone,
    pub items: Vec<Item>,
}

#[derive(Serialize)]
pub struct Item {
    /// Such as `error[crash]`, `eval` or `tool`.
    pub kind: String,
    pub subject: String,
    pub text: String,
}

impl Item {
    fn new(kind: &str, subject: &str, text: &str) -> Self {
        let (kind, subject) = (clip(kind, SUBJECT_LENGTH), clip(subject, SUBJECT_LENGTH));
        Self { kind, subject, text: clip(text, TEXT_LENGTH) }
    }

    pub fn of(finding: &Finding, text: &str) -> Self {
        Self::new(&format!("{}[{}]", finding.severity.title(), finding.rule), &wording::subject(finding), text)
    }
}

pub fn changes(report: &Report) -> Option<Changes> {
    let baseline = report.baseline.as_ref()?;
    let own = |is_known: bool| {
        let findings = report.findings.iter();
        let findings =
            findings.filter(move |finding| finding.severity > Severity::Note && finding.is_known() == is_known);
        findings.map(|finding| Item::of(finding, &finding.message))
    };
    let breaking = baseline.breaking_changes.iter().map(|change| Item::new("tool", &change.tool, &change.message));
    let fixed = baseline.fixed.iter().map(|finding| Item::of(finding, &finding.message));
    let unchecked = baseline.unchecked.iter().map(|entry| Item::of(&entry.finding, &entry.reason));
    let groups: [(_, _, Vec<_>); 5] = [
        ("New", Tone::Bad, own(false).chain(evals(baseline, EvalState::New, "fails")).collect()),
        ("Breaks callers", Tone::Bad, breaking.collect()),
        ("Fixed", Tone::Good, fixed.chain(evals(baseline, EvalState::Fixed, "passes")).collect()),
        ("Still there", Tone::Mixed, own(true).chain(evals(baseline, EvalState::Known, "fails")).collect()),
        (
            "Not checked",
            Tone::Mixed,
            unchecked.chain(evals(baseline, EvalState::Unchecked, "came to no verdict")).collect(),
        ),
    ];
    let groups = groups.into_iter().filter(|(.., items)| !items.is_empty());
    let score = baseline.score.map(|score| format!(", which scored {score}")).unwrap_or_default();
    Some(Changes {
        against: clip(&baseline.file, SUBJECT_LENGTH) + &score,
        groups: groups.map(|(title, tone, items)| Group { title, tone, items }).collect(),
    })
}

fn evals(baseline: &Baseline, state: EvalState, text: &str) -> Vec<Item> {
    let items = baseline.evals_that_are(state).map(|eval| {
        let agent = eval.agent.as_ref().map(|agent| format!(" ({agent})")).unwrap_or_default();
        Item::new("eval", &format!("{}{agent}", eval.name), text)
    });
    items.collect()
}
