//! Findings that the user has set aside.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use crate::scorecard::{Finding, Report};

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
    /// Adds the finding to `findings`, or to `ignored` with the first reason that was given for it.
    pub fn file(&mut self, finding: Finding, ignores: &[Ignore]) {
        let covering = |tool| ignores.iter().filter(|ignore| ignore.matches(&finding.rule, tool)).collect::<Vec<_>>();
        let by_tool: Vec<_> = blamed(&finding).into_iter().map(covering).collect();
        // Several entries may cover the tools of one finding between them.
        let is_ignored = by_tool.iter().all(|covering| !covering.is_empty());
        let ignored_because = by_tool.concat().iter().find_map(|ignore| ignore.reason.clone()).filter(|_| is_ignored);
        let list = if is_ignored { &mut self.ignored } else { &mut self.findings };
        list.push(Finding { ignored_because, ..finding });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::CRASH;

    #[test]
    fn a_finding_is_ignored_once_each_of_its_tools_is() {
        let finding = Finding { tools: vec!["a".into(), "b".into()], ..CRASH.suspect("", "").into_finding(None) };
        for (entries, ignored) in [("crash:a", 0), ("crash:a hang:b", 0), ("crash:a crash:b", 1), ("crash", 1)] {
            let ignores: Vec<Ignore> = entries.split(' ').map(|entry| entry.parse().unwrap()).collect();
            let mut report = Report::default();
            report.file(finding.clone(), &ignores);
            assert_eq!((report.ignored.len(), report.findings.len()), (ignored, 1 - ignored), "{entries}");
        }
    }
}
