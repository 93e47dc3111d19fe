//! Where there is no sandbox: offers the tools that are left out, and says what may be called.

use std::collections::HashSet;
use std::sync::Arc;

use super::Audit;
use crate::catalog::{Offering, Tool};
use crate::load::Settings;
use crate::progress::Progress;
use crate::safety::{Lane, Policy};
use crate::scorecard::Area;

impl Audit {
    pub(super) async fn seek_consent(&self, offered: &[Arc<Tool>]) {
        let (policy, harness) = (&self.plan.policy, &self.fuzzer.harness);
        let chooses_calls = self.runs(Area::Robustness)
            || self.probes()
            || self.plan.load.as_ref().is_some_and(Settings::needs_discovery);
        if !harness.guard.exposed || !chooses_calls || policy.agreed.get().is_some() {
            return;
        }
        let (mut tools, mut left_out) = (Vec::new(), Vec::new());
        for tool in offered.iter().filter(|tool| tool.offering == Offering::Tool && policy.selects(tool)) {
            let name = tool.name.clone();
            match policy.lane(tool, false) {
                Lane::Skipped(reason) => left_out.push((name, Policy::risk(tool).unwrap_or(reason))),
                Lane::Metered if self.plan.is_load_alone() => left_out.push((name, "it may cost money".to_owned())),
                _ => tools.push(name),
            }
        }
        let mut agreed = HashSet::new();
        if let Some(ask) = policy.ask.filter(|_| !left_out.is_empty()) {
            harness.announce(Progress::Asking { left_out: left_out.clone() });
            if ask(left_out.len()).await {
                agreed.extend(left_out.iter().map(|(name, _)| name.clone()));
                tools.extend(left_out.drain(..).map(|(name, _)| name));
            }
        }
        policy.agreed.set(agreed).ok();
        harness.announce(Progress::Uncontained { tools, left_out: left_out.len() });
    }
}
