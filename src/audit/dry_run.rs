//! `--dry-run`: what an audit would call, and how often.

use super::{Audit, AuditError, load};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::fuzz::{FEWEST_CASES, MOST_CASES, ToolRun};

impl Audit {
    /// A dry run.
    pub async fn rehearse(&mut self) -> Result<(), AuditError> {
        self.ended = Some("this was a dry run".to_owned());
        let offered = self.list_all().await?;
        self.give_policies(&offered);
        self.check_load()
    }

    /// Each tool's name, lane and number of calls.
    pub fn budgets(&self) -> Vec<Vec<String>> {
        let is_load_alone = self.plan.is_load_alone();
        let full = match self.plan.cases {
            _ if is_load_alone => "the load, if a call works".to_owned(),
            Some(cases) => cases.to_string(),
            None => format!("{FEWEST_CASES} to {MOST_CASES}"),
        };
        let row = |run: &ToolRun| {
            let (policy, calls) = match &run.policy {
                CallPolicy::Contained => ("contained", full.clone()),
                CallPolicy::Allowed => ("allowed by you", full.clone()),
                CallPolicy::Open => ("open", full.clone()),
                CallPolicy::RateLimited if is_load_alone => ("skipped", format!("0: {}", load::RATE_LIMITED)),
                CallPolicy::RateLimited => (
                    "open, metered",
                    format!("{}, at most 5 a second", self.plan.cases.unwrap_or(CallPolicy::RATE_LIMITED_CALLS)),
                ),
                CallPolicy::Skipped(reason) => ("skipped", format!("0: {reason}")),
            };
            [&run.tool.name, policy, &calls].map(|cell| self.presentable(cell)).into()
        };
        self.fuzzer.runs.iter().filter(|run| run.tool.item_kind == ItemKind::Tool).map(row).collect()
    }
}
