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
    /// Puts beside each ignored finding the reason that was given for it.
    pub fn explain_ignored(&mut self, ignores: &[Ignore]) {
        for finding in &mut self.ignored {
            let reason =
                ignores.iter().filter(|ignore| ignore.covers(finding)).find_map(|ignore| ignore.reason.clone());
            finding.ignored_because = reason;
        }
    }
}
