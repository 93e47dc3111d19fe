//! `--dry-run`: what an audit would call, and how often.

use super::{Audit, AuditError, load};
use crate::catalog::Offering;
use crate::fuzz::{FEWEST_CASES, MOST_CASES, ToolRun};
use crate::safety::Lane;

impl Audit {
    /// A dry run.
    pub async fn rehearse(&mut self) -> Result<(), AuditError> {
        self.ended = Some("this was a dry run".to_owned());
        let offered = self.list_all().await?;
        self.give_lanes(&offered);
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
            let (lane, calls) = match &run.lane {
                Lane::Contained => ("contained", full.clone()),
                Lane::Vouched => ("allowed by you", full.clone()),
                Lane::Open => ("open", full.clone()),
                Lane::Metered if is_load_alone => ("skipped", format!("0: {}", load::METERED)),
                Lane::Metered => {
                    ("open, metered", format!("{}, at most 5 a second", self.plan.cases.unwrap_or(Lane::METERED_CALLS)))
                }
                Lane::Skipped(reason) => ("skipped", format!("0: {reason}")),
            };
            [&run.tool.name, lane, &calls].map(|cell| self.presentable(cell)).into()
        };
        self.fuzzer.runs.iter().filter(|run| run.tool.offering == Offering::Tool).map(row).collect()
    }
}
