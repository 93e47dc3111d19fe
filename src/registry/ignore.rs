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
        let mut tools = finding.tool.iter().chain(&finding.tools).peekable();
        finding.rule == self.rule
            && self.tool.as_ref().is_none_or(|glob| tools.peek().is_some() && tools.all(|tool| glob.is_match(tool)))
    }
}

impl Report {
    /// Adds the finding to `findings`, or to `ignored` with the first reason that was given for it.
    pub fn file(&mut self, finding: Finding, ignores: &[Ignore]) {
        let covering: Vec<_> = ignores.iter().filter(|ignore| ignore.covers(&finding)).collect();
        let ignored_because = covering.iter().find_map(|ignore| ignore.reason.clone());
        let list = if covering.is_empty() { &mut self.findings } else { &mut self.ignored };
        list.push(Finding { ignored_because, ..finding });
    }
}
