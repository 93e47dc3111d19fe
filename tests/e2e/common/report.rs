//! The JSON report as an outside reader sees it: declared apart from the crate's types, so a rename fails here.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Debug, Deserialize)]
pub struct Report {
    pub format_version: u32,
    pub server: Server,
    pub seed: u64,
    #[serde(deserialize_with = "or_default")]
    pub score: u8,
    /// Empty if there is no score.
    #[serde(deserialize_with = "or_default")]
    pub grade: String,
    pub contained: bool,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Tool>,
    pub resources: Vec<Tool>,
    pub notices: Vec<String>,
    pub findings: Vec<Finding>,
    pub ignored: Vec<Finding>,
    pub sections: Value,
    pub interrupted: bool,
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Debug, Deserialize)]
pub struct Server {
    pub name: String,
    pub protocol_version: String,
    pub transport: String,
}

#[derive(Debug, Deserialize)]
pub struct Tool {
    pub name: String,
    pub calls: usize,
    pub successes: usize,
    pub status: String,
    pub reason: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub id: String,
    pub rule: String,
    pub severity: String,
    pub tool: Option<String>,
    pub message: String,
    pub tools: Vec<String>,
    pub called: Option<String>,
    pub arguments: Value,
    pub before: Vec<StoredCall>,
    pub witness: Option<StoredCall>,
    pub evidence: Value,
    pub intermittent: bool,
}

#[derive(Debug, Deserialize)]
pub struct StoredCall {
    pub tool: String,
    pub arguments: Value,
}

impl Finding {
    /// The tools that must be called first, in order.
    pub fn earlier_tools(&self) -> Vec<&str> {
        self.before.iter().map(|call| &*call.tool).collect()
    }

    pub fn witness_tool(&self) -> Option<&str> {
        self.witness.as_ref().map(|call| &*call.tool)
    }
}

impl Report {
    /// Asserts that the tool has this status, for a reason that holds the text.
    #[track_caller]
    pub fn assert_reason(&self, name: &str, status: &str, text: &str) {
        let tool = self.tool(name);
        assert!(tool.status == status && tool.reason.as_ref().is_some_and(|reason| reason.contains(text)), "{tool:#?}");
    }

    #[track_caller]
    pub fn assert_notice(&self, text: &str) {
        assert!(self.notices.iter().any(|notice| notice.contains(text)), "no {text:?} in {:#?}", self.notices);
    }

    pub fn tool(&self, name: &str) -> &Tool {
        self.tools.iter().find(|tool| tool.name == name).unwrap_or_else(|| panic!("no tool {name}: {self:#?}"))
    }

    /// The tools with this status, sorted.
    pub fn tools_that_are(&self, status: &str) -> Vec<&str> {
        let mut names: Vec<_> =
            self.tools.iter().filter(|tool| tool.status == status).map(|tool| &*tool.name).collect();
        names.sort_unstable();
        names
    }

    pub fn calls(&self) -> usize {
        self.tools.iter().map(|tool| tool.calls).sum()
    }

    /// Errors and warnings. Any run may have notes besides.
    pub fn serious(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.severity != "note").collect()
    }

    /// The rule and tool of each error and warning, sorted.
    pub fn faults(&self) -> Vec<(&str, Option<&str>)> {
        let mut faults: Vec<_> =
            self.serious().into_iter().map(|finding| (&*finding.rule, finding.tool.as_deref())).collect();
        faults.sort_unstable();
        faults
    }

    /// The one finding of this rule and severity.
    #[track_caller]
    pub fn only(&self, rule: &str, severity: &str) -> &Finding {
        let mut found = self.findings.iter().filter(|finding| finding.rule == rule && finding.severity == severity);
        match (found.next(), found.next()) {
            (Some(finding), None) => finding,
            _ => panic!("expected exactly one {severity}[{rule}]: {:#?}", self.findings),
        }
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.serious().is_empty(), "false alarms: {:#?}", self.serious());
    }
}
