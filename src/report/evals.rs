//! The verdict of one eval.

use super::{EvalCheck, EvalTest, TestStatus};

impl EvalTest {
    pub fn ended(self, status: TestStatus, reason: impl Into<String>) -> Self {
        Self { status, reason: Some(reason.into()), ..self }
    }

    /// Passed if every check did, and else failed for the reason of the first that did not.
    pub fn judged(self, checks: Vec<EvalCheck>) -> Self {
        let reason = checks.iter().find(|check| !check.passed).map(|check| match &check.detail {
            Some(detail) => format!("{}: {detail}", check.name),
            None => check.name.clone(),
        });
        let status = if reason.is_some() { TestStatus::Failed } else { TestStatus::Passed };
        Self { status, reason, checks, ..self }
    }
}

impl TestStatus {
    pub fn title(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Errored => "errored",
            Self::Skipped => "skipped",
        }
    }
}
