//! Words for the results of conformance checks.

use super::{CheckResult, CheckStatus};

impl CheckResult {
    pub const NEEDS_CREDENTIALS: &str = "it needs credentials";
}

impl CheckStatus {
    pub fn title(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NotApplicable => "n/a",
        }
    }
}
