//! Findings that the user has set aside.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use crate::report::{Finding, Report, finding_id};

/// `RULE` or `RULE:TOOL`.
#[derive(Debug, Clone)]
pub struct Ignore {
    rule: &'static str,
    tool: Option<GlobMatcher>,
    reason: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum IgnoreError {
    #[error(transparent)]
    Rule(#[from] super::UnknownRule),
    #[error(transparent)]
    Tool(#[from] globset::Error),
}

impl FromStr for Ignore {
    type Err = IgnoreError;

    fn from_str(text: &str) -> Result<Self, IgnoreError> {
        let (rule, tool) = text.split_once(':').map_or((text, None), |(rule, tool)| (rule, Some(tool)));
        Self::new(rule, tool, None)
    }
}

impl Ignore {
    pub fn new(rule: &str, tool: Option<&str>, reason: Option<&str>) -> Result<Self, IgnoreError> {
        Ok(Self {
            rule: super::find(rule)?.id,
            tool: tool.map(Glob::new).transpose()?.map(|glob| glob.compile_matcher()),
            reason: reason.map(str::to_owned),
        })
    }

    fn covers_tool(&self, rule: &str, tool: &str) -> bool {
        rule == self.rule && self.tool.as_ref().is_none_or(|glob| glob.is_match(tool))
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        blamed(finding).into_iter().all(|tool| self.matches(&finding.rule, tool))
    }

    fn matches(&self, rule: &str, tool: Option<&String>) -> bool {
        rule == self.rule && self.tool.as_ref().is_none_or(|glob| tool.is_some_and(|tool| glob.is_match(tool)))
    }
}

/// The finding's tools, or one `None` for the server.
fn blamed(finding: &Finding) -> Vec<Option<&String>> {
    let tools: Vec<_> = finding.tool.iter().chain(&finding.tools).map(Some).collect();
    if tools.is_empty() { vec![None] } else { tools }
}

impl Report {
    /// Adds the finding to `findings`, or to `ignored` with the first reason that was given for it. One that lists
    /// several tools is split, if only some of them are ignored.
    pub fn file(&mut self, finding: Finding, ignores: &[Ignore]) {
        let mut finding = crate::checks::sdk::attribute(finding);
        finding.severity = finding.counts_as();
        let covers_tool = |ignore: &Ignore, tool: &String| ignore.covers_tool(&finding.rule, tool);
        let is_ignored = |tool: &String| ignores.iter().any(|ignore| covers_tool(ignore, tool));
        let named = || finding.tool.iter().chain(&finding.tools);
        let applies = |ignore: &&Ignore| ignore.covers(&finding) || named().any(|tool| covers_tool(ignore, tool));
        let applying: Vec<_> = ignores.iter().filter(applies).collect();
        let ignored_because = applying.iter().find_map(|ignore| ignore.reason.clone());
        if applying.is_empty() {
            self.findings.push(Finding { ignored_because, ..finding });
        } else if named().all(is_ignored) {
            self.ignored.push(Finding { ignored_because, ..finding });
        } else {
            let (ignored, kept) = finding.tools.iter().cloned().partition(is_ignored);
            let id = finding_id(&finding.rule, None, &format!("ignored part of {}", finding.id));
            self.ignored.push(Finding { id, tool: None, tools: ignored, ignored_because, ..finding.clone() });
            self.findings.push(Finding { tools: kept, ..finding });
        }
    }
}
