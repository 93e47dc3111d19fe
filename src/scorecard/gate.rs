//! Whether a report passes, and which findings the user has set aside.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use super::{Finding, Report, Severity};
use crate::rules;
use crate::text::count;

#[derive(Debug, Clone, Copy, Default)]
pub struct Gate {
    pub threshold: Option<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Passed {
    Yes,
    /// With the reason.
    No(String),
    /// Tools were listed, none was called, and nothing was found.
    NothingTested,
}

impl Gate {
    pub fn judge(self, report: &Report) -> Passed {
        let errors = report.count(Severity::Error);
        match self.threshold {
            _ if report.is_locked_out() => Passed::NothingTested,
            Some(threshold) if report.score < Some(threshold) => Passed::No(format!("the score is below {threshold}")),
            None if errors > 0 => Passed::No(count(errors, "error")),
            _ if report.tested_nothing => Passed::NothingTested,
            _ => Passed::Yes,
        }
    }
}

/// `RULE` or `RULE:TOOL`.
#[derive(Debug, Clone)]
pub struct Ignore {
    rule: &'static str,
    tool: Option<GlobMatcher>,
}

#[derive(Debug, thiserror::Error)]
pub enum IgnoreError {
    #[error(transparent)]
    Rule(#[from] rules::UnknownRule),
    #[error(transparent)]
    Tool(#[from] globset::Error),
}

impl FromStr for Ignore {
    type Err = IgnoreError;

    fn from_str(text: &str) -> Result<Self, IgnoreError> {
        let (rule, tool) = text.split_once(':').map_or((text, None), |(rule, tool)| (rule, Some(tool)));
        Ok(Self {
            rule: rules::find(rule)?.id,
            tool: tool.map(Glob::new).transpose()?.map(|glob| glob.compile_matcher()),
        })
    }
}

impl Ignore {
    pub fn covers(&self, finding: &Finding) -> bool {
        let mut tools = finding.tool.iter().chain(&finding.tools).peekable();
        finding.rule == self.rule
            && self.tool.as_ref().is_none_or(|glob| tools.peek().is_some() && tools.all(|tool| glob.is_match(tool)))
    }
}
