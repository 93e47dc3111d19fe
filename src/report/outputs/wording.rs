//! What the outputs say alike. The strings may hold a server's text, which each output escapes in its own way.

use std::cmp::Reverse;
use std::collections::HashSet;

use indicatif::HumanCount;
use serde::Serialize;
use serde_json::Value;

use crate::checks::registry;
use crate::protocol::target::TransportKind;
use crate::report::{
    AgentSummary, BaselineState, EvalTest, Evals, Finding, Grade, Passed, Report, RevisionResult, Sdk, Severity,
    Support, TestStatus, ToolReport, readable_name,
};
use crate::util::text::{clip, count};

const ACCOUNT_LINE_LENGTH: usize = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Mixed,
    Bad,
}

impl From<Grade> for Tone {
    fn from(grade: Grade) -> Self {
        match grade {
            Grade::A | Grade::B => Self::Good,
            Grade::C | Grade::D => Self::Mixed,
            Grade::F => Self::Bad,
        }
    }
}

pub fn title(report: &Report) -> String {
    match format!("{} {}", report.server.name, report.server.version).trim() {
        "" if report.is_of_evals() => "Evals".to_owned(),
        "" => "an unnamed server".to_owned(),
        title => title.to_owned(),
    }
}

/// How the server was run.
pub fn context(report: &Report) -> String {
    let (server, contained) = (&report.server, if report.contained { ", contained" } else { "" });
    match server.protocol_version.as_str() {
        "" if report.is_of_evals() => format!("seed {}", report.seed),
        revision if report.saved_list => format!("a saved list, read as MCP {revision}"),
        revision => format!(
            "{}{contained} · MCP {revision} · seed {}",
            TransportKind::from(server.transport).title(),
            report.seed
        ),
    }
}

/// `None` where a number would mislead.
pub fn score(report: &Report) -> Option<(u8, Grade)> {
    if report.tested_nothing { None } else { report.score.zip(report.grade) }
}

/// The gate's verdict, as a sentence.
pub fn outcome(report: &Report) -> (String, Tone) {
    let mixed = |text: &str| (text.to_owned(), Tone::Mixed);
    match report.verdict() {
        _ if report.is_locked_out() => mixed("Not scored: the audit needs credentials"),
        _ if report.interrupted => mixed("Interrupted: this is what was found so far"),
        Passed::Yes if report.reached() == 0 && report.was_fuzzed() && report.calls() > 0 => {
            mixed("Passed, but no tool was reached, so little was tested")
        }
        Passed::Yes if report.baseline.is_some() => ("Passed: no new errors".to_owned(), Tone::Good),
        Passed::Yes if report.sections.load.as_ref().is_some_and(|load| load.breaking_point.is_some()) => {
            mixed("Passed, though the server broke under load; --max-error-rate can fail that")
        }
        Passed::Yes => ("Passed".to_owned(), Tone::Good),
        Passed::No(reason)
            if let Some(shortfall) = report.shortfall()
                && report.score.is_none() =>
        {
            (format!("Failed: {reason}. Not scored: {shortfall}"), Tone::Bad)
        }
        Passed::No(reason) => (format!("Failed: {reason}"), Tone::Bad),
        Passed::Undecided(reason) if report.tested_nothing => mixed(&format!("Nothing was tested: {reason}")),
        Passed::Undecided(reason) if report.shortfall().is_some() => mixed(&format!("Too little was tested: {reason}")),
        Passed::Undecided(reason) => mixed(&format!("Not all was tested: {reason}")),
    }
}

/// The evals, the findings and the reach, in one line.
pub fn totals(report: &Report) -> String {
    let mut counts: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| count(report.count(severity), severity.title()))
        .into();
    counts.extend((!report.ignored.is_empty()).then(|| format!("{} ignored", report.ignored.len())));
    let (tools, time) = (count(report.tools.len(), "tool"), seconds(report.duration_ms));
    let work = if report.is_of_evals() {
        time
    } else if report.calls() == 0 && !report.tested_nothing {
        tools + ", none called"
    } else {
        format!("reached {} of {tools} with {} in {time}", report.reached(), count(report.calls(), "call"))
    };
    let tests = report.sections.evals.as_ref().map(|evals| tests(evals) + " · ").unwrap_or_default();
    format!("{tests}{} · {work}", counts.join(", "))
}

pub fn tests(evals: &Evals) -> String {
    let others = [TestStatus::Failed, TestStatus::Errored, TestStatus::Skipped];
    let others =
        others.map(|status| (evals.count(status), status.title())).into_iter().filter(|(number, _)| *number > 0);
    let others: String = others.map(|(number, status)| format!(", {number} {status}")).collect();
    format!("{} of {} passed{others}", evals.count(TestStatus::Passed), count(evals.tests.len(), "eval"))
}

pub fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", milliseconds as f64 / 1000.0)
}

/// The tool's errors and warnings, with those that it shares with others.
pub fn faults_of<'a>(report: &'a Report, tool: &ToolReport) -> impl Iterator<Item = &'a Finding> {
    report.findings.iter().filter(|finding| finding.is_fault() && finding.concerns(&tool.name))
}

/// Their rules, each once.
pub fn rules_of<'a>(report: &'a Report, tool: &ToolReport) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    faults_of(report, tool).map(|finding| finding.rule.as_str()).filter(|rule| seen.insert(*rule)).collect()
}

/// Errors and warnings by rule, the worst first, then those on ordinary input, then the most widespread.
/// No group is empty.
pub fn priorities(report: &Report) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for finding in report.findings.iter().filter(|finding| finding.is_fault()) {
        match groups.iter_mut().find(|group| (&group[0].rule, group[0].severity) == (&finding.rule, finding.severity)) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    let spread = |group: &[&Finding]| group.iter().map(|finding| finding.tools.len().max(1)).sum::<usize>();
    groups
        .sort_by_key(|group| Reverse((group[0].severity, group.iter().any(|finding| !finding.extreme), spread(group))));
    groups
}

/// What a finding is about.
pub fn subject(finding: &Finding) -> String {
    match (&finding.tool, finding.tools.len()) {
        (Some(tool), _) => tool.clone(),
        (None, 0) => {
            finding.called.as_deref().filter(|name| readable_name(name).is_some()).unwrap_or("server").to_owned()
        }
        (None, 1) => finding.tools[0].clone(),
        (None, several) if finding.tools.iter().all(|name| readable_name(name).is_some()) => {
            format!("{several} prompts or resources")
        }
        (None, tools) => count(tools, "tool"),
    }
}

pub fn message(finding: &Finding) -> String {
    finding.message.clone()
        + if finding.intermittent { " (intermittent: it did not repeat)" } else { "" }
        + if finding.extreme && finding.severity == Severity::Error { " (on extreme input)" } else { "" }
        + &finding.sdk.as_ref().map(blame).unwrap_or_default()
        + &remark(finding)
}

fn blame(Sdk { name, fixed_in }: &Sdk) -> String {
    let fix = fixed_in.as_ref().map(|version| format!("; fixed in {version}")).unwrap_or_default();
    format!(" (from the SDK, {name}{fix})")
}

pub fn call(tool: &str, arguments: Option<&Value>) -> String {
    arguments.map_or(format!("{tool} with no `arguments` key"), |arguments| format!("{tool} {arguments}"))
}

/// What was sent and what came back, each with its label.
pub fn evidence(finding: &Finding) -> Vec<(&'static str, String)> {
    let list = |names: &[String]| Some(names.join(", "));
    let earlier = finding.before.iter().map(|first| ("After", Some(call(&first.tool, first.arguments.as_ref()))));
    let all = earlier.chain([
        ("Request", finding.called.as_ref().map(|tool| call(tool, finding.arguments.as_ref()))),
        ("Request", finding.evidence.request.clone()),
        ("Reply", finding.evidence.reply.clone()),
        ("Judged by", finding.evidence.signal.clone()),
        ("Shown by", finding.witness.as_ref().map(|read| call(&read.tool, read.arguments.as_ref()))),
        ("stdout", finding.evidence.stdout.clone()),
        ("stderr", finding.evidence.stderr.clone()),
        ("At", list(&finding.evidence.pointers)),
        ("Tools", list(&finding.tools)),
    ]);
    all.filter_map(|(label, text)| Some((label, text.filter(|text| !text.trim().is_empty())?))).collect()
}

/// A finding as plain lines that are safe to print: what happened, then the evidence.
pub fn account(finding: &Finding) -> String {
    let evidence = evidence(finding).into_iter().map(|(label, text)| {
        // The cause of a crash comes last.
        let start = if label == "stderr" { text.len().saturating_sub(ACCOUNT_LINE_LENGTH - 20) } else { 0 };
        format!("{label}: {}", text[text.ceil_char_boundary(start)..].trim())
    });
    let lines = std::iter::once(format!("In {}: {}", clip(&subject(finding), 120), message(finding))).chain(evidence);
    lines.map(|line| super::inert(&clip(&line, ACCOUNT_LINE_LENGTH))).collect::<Vec<_>>().join("\n")
}

pub fn account_with_fix(finding: &Finding) -> String {
    account(finding) + &registry::find(&finding.rule).map(|rule| format!("\nFix: {}", rule.fix)).unwrap_or_default()
}

/// The checks that a revision fails, with the SDK's apart from the author's.
pub fn failed_checks(result: &RevisionResult, list: fn(&[String]) -> String) -> String {
    let own: Vec<_> = result.failed.iter().filter(|id| !result.failed_by_sdk.contains(id)).cloned().collect();
    match (&own[..], &result.failed_by_sdk[..]) {
        ([], []) => "none".to_owned(),
        (own, []) => list(own),
        ([], sdks) => format!("none of yours (the SDK's: {})", list(sdks)),
        (own, sdks) => format!("{} (and the SDK's: {})", list(own), list(sdks)),
    }
}

/// What follows a revision's date; `None` if it is not spoken, and so has no row.
pub fn standing(result: &RevisionResult) -> Option<&'static str> {
    match result.support {
        Support::Scored => Some(" (scored)"),
        Support::Spoken => Some(""),
        Support::NotSpoken | Support::NotTried => None,
    }
}

pub fn has_trials(evals: &Evals) -> bool {
    evals.agents.iter().any(|agent| agent.k > 1)
}

/// What follows a test's name to tell its runs apart, such as ` (small, trial 2)`.
pub fn attempt(test: &EvalTest, has_trials: bool) -> String {
    let about: Vec<_> = test.agent.iter().cloned().chain(has_trials.then(|| format!("trial {}", test.trial))).collect();
    if about.is_empty() { String::new() } else { format!(" ({})", about.join(", ")) }
}

/// The agents side by side, as a header and rows; `None` if there is nothing to compare.
pub fn agents(evals: &Evals) -> Option<(&'static [&'static str], Vec<Vec<String>>)> {
    static HEADER: [&str; 10] =
        ["Agent", "Passed", "Errored", "Time", "Turns", "Calls", "Tokens", "pass@1", "pass@k", "pass^k"];
    let has_trials = has_trials(evals);
    let percent = |rate: Option<f64>| rate.map_or("-".to_owned(), |rate| format!("{:.0}%", rate * 100.0));
    let row = |agent: &AgentSummary| {
        let mut row = vec![
            agent.agent.clone().unwrap_or("(no model)".to_owned()),
            format!("{}/{}", agent.passed, agent.passed.saturating_add(agent.failed)),
            agent.errored.to_string(),
            seconds(agent.duration_ms),
            agent.turns.to_string(),
            agent.tool_calls.to_string(),
            HumanCount(agent.input_tokens.saturating_add(agent.output_tokens)).to_string(),
        ];
        let rates = [agent.pass_at_1, agent.pass_at_k, agent.pass_all_k];
        if has_trials {
            row.extend(rates.map(percent));
        }
        row
    };
    (has_trials || evals.agents.iter().any(|agent| agent.agent.is_some()))
        .then(|| (&HEADER[..if has_trials { 10 } else { 7 }], evals.agents.iter().map(row).collect()))
}

/// What follows a finding's message: why it is ignored, or how it stands to the baseline.
fn remark(finding: &Finding) -> String {
    let remark = match (&finding.ignored_because, finding.baseline_state) {
        (Some(reason), _) => return format!(" (ignored: {reason})"),
        _ if finding.severity == Severity::Note => return String::new(),
        (None, None) => return String::new(),
        (None, Some(BaselineState::New)) => "new",
        (None, Some(BaselineState::Worse)) => "worse than in the baseline",
        (None, Some(BaselineState::Known)) => "known",
        (None, Some(BaselineState::Replayed)) => "known, and shown by replaying the baseline",
    };
    format!(" ({remark})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colon_does_not_make_a_tool_a_prompt() {
        let about = |called: &str, tools: &[&str]| {
            let stored = serde_json::json!({
                "id": "", "rule": "", "severity": "note", "message": "", "evidence": {}, "called": called, "tools": tools,
            });
            let finding = Finding::sample(stored);
            (subject(&finding), finding.subjects().count())
        };
        assert_eq!(about("git:log", &["git:log", "git:diff"]), ("2 tools".to_owned(), 2));
        assert_eq!(about("git:log", &[]), ("server".to_owned(), 0));
        assert_eq!(about("prompt:greet", &[]), ("prompt:greet".to_owned(), 1));
    }
}
