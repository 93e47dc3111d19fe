//! An audit's successes and findings as tests in the YAML format of mcp-assert.

mod calls;
mod expect;
mod folder;
mod server;
mod yaml;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

pub use folder::{prepare, write};

use crate::catalog::Tool;
use crate::protocol::target::Target;
use crate::report::{CRASH_ID, Finding, RecordedCall, Report};
use crate::util::placeholders::FIXTURE;
use crate::util::secrets::Secrets;
use crate::util::text::{clip, head, stable_hash};
use server::Server;

/// A test's one time limit covers the server's start too.
const STARTUP: Duration = Duration::from_secs(20);

/// What a suite is drawn from.
pub struct Sources<'a> {
    pub report: &'a Report,
    pub target: &'a Target,
    pub secrets: &'a Secrets,
    /// The definitions say which arguments can take a captured value, which is always text.
    pub tools: &'a [Arc<Tool>],
    pub timeout: Duration,
}

pub struct Suite {
    tests: Vec<Test>,
    /// What must be set for the secrets that the files leave out.
    variables: Vec<String>,
    was_contained: bool,
}

struct Test {
    file: String,
    comments: Vec<String>,
    document: Value,
}

/// A test before it is put in the format's terms.
struct Draft {
    name: String,
    file: String,
    comment: String,
    before: Vec<RecordedCall>,
    call: RecordedCall,
    /// What to expect, or why the format cannot say it.
    expect: Result<Value, &'static str>,
}

impl Suite {
    pub fn new(sources: &Sources) -> Self {
        let (report, server) =
            (sources.report, Server::new(sources.target, sources.report.server.transport, sources.secrets));
        let successes = report.items().filter_map(|item| Draft::of_success(&item.example));
        let drafts = successes.chain(report.findings.iter().filter_map(Draft::of_finding));
        let tests = drafts.map(|draft| draft.finish(&server, sources)).collect();
        Self { tests, variables: server.variables, was_contained: report.contained }
    }
}

impl Draft {
    fn of_success(example: &[RecordedCall]) -> Option<Self> {
        let (call, before) = example.split_last()?;
        Some(Self {
            name: format!("{} succeeds", clip(&call.tool, 100)),
            file: file_name("success", &call.tool, &call.tool),
            comment: "This call succeeded in the audit.".to_owned(),
            before: before.to_vec(),
            call: call.clone(),
            expect: Ok(json!({"not_error": true})),
        })
    }

    fn of_finding(finding: &Finding) -> Option<Self> {
        let (call, mut before) = (finding.call()?, finding.before.clone());
        // A crash just after the reply only shows in the next call.
        before.extend((finding.rule == CRASH_ID).then(|| call.clone()));
        Some(Self {
            name: format!("{} is free of {} ({})", clip(&call.tool, 100), finding.rule, finding.id),
            file: file_name(&format!("finding-{}", finding.rule), &call.tool, &finding.id),
            comment: format!("{}[{}]: {}", finding.severity.title(), finding.rule, finding.message),
            expect: expect::once_fixed(finding),
            before,
            call,
        })
    }

    fn finish(self, server: &Server, sources: &Sources) -> Test {
        let mut calls = calls::translate(&self.before, &self.call, sources.tools);
        let obstacle = server.obstacle.or(self.expect.clone().err()).or(calls.obstacle);
        calls.block["expect"] = self.expect.unwrap_or(json!({}));
        let mut document = json!({"name": self.name, "server": server.block});
        let names_fixture = json!([calls.setup, calls.block]).to_string().contains(FIXTURE);
        if names_fixture && matches!(sources.target, Target::Command(_)) {
            // The audit offered the same folder as its root.
            document["server"]["client_capabilities"] = json!({"roots": [FIXTURE]});
        }
        if !calls.setup.is_empty() {
            document["setup"] = calls.setup.into();
        }
        document[calls.key] = calls.block;
        document["timeout"] = format!("{}s", (sources.timeout + STARTUP).as_secs()).into();
        let mut comments = vec![self.comment];
        if let Some(obstacle) = obstacle {
            document["skip"] = true.into();
            comments.push(format!("Skipped: {obstacle}."));
        }
        Test { file: self.file, comments, document }
    }
}

/// The hash keeps apart names that differ only in case or in what is dropped from them.
fn file_name(kind: &str, subject: &str, identity: &str) -> String {
    let words: Vec<_> = subject.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{kind}-{}-{:08x}.yaml", head(&words.join("-").to_lowercase(), 48), stable_hash(&[identity]) >> 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_are_safe_and_distinct() {
        let names =
            ["../a/b", "A b", "a_b", "\u{1b}", "é", &"x".repeat(999)].map(|tool| file_name("success", tool, tool));
        for name in &names {
            assert!(name.len() < 80 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)), "{name}");
            assert_eq!(names.iter().filter(|other| other.eq_ignore_ascii_case(name)).count(), 1);
        }
    }
}
