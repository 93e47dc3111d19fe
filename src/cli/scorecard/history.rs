//! Each result carries a summary of the one before it, so change survives resuming, sharding and copying.

use std::collections::HashSet;

use serde::Serialize;

use super::record::{Fault, Record, Snapshot};
use crate::report::Severity;

/// Points and faults are compared only between two audits that were both scored.
#[derive(Debug, Serialize)]
pub struct Change<'a> {
    pub before: &'a Snapshot,
    pub points: Option<i16>,
    pub appeared: Vec<Fault>,
    pub gone: Vec<Fault>,
}

impl Record {
    /// Makes `earlier` the audit that this one is compared with.
    pub(super) fn follow(&mut self, earlier: &Self) {
        self.previous = match &earlier.previous {
            previous if earlier.id() == self.id() => previous.clone().or(self.previous.take()),
            // One failed launch must not cost a server its history.
            Some(previous) if earlier.score().is_none() && previous.score.is_some() => Some(previous.clone()),
            _ => Some(earlier.snapshot()),
        };
    }

    pub fn change(&self) -> Option<Change<'_>> {
        let (before, now) = (self.previous.as_ref()?, self.snapshot());
        let points = now.score.zip(before.score).map(|(now, before)| i16::from(now) - i16::from(before));
        let only_in = |these: &Snapshot, those: &Snapshot| -> Vec<Fault> {
            let shared: HashSet<_> = those.faults.iter().map(|fault| &fault.id).collect();
            these.faults.iter().filter(|fault| points.is_some() && !shared.contains(&fault.id)).cloned().collect()
        };
        Some(Change { before, points, appeared: only_in(&now, before), gone: only_in(before, &now) })
    }

    fn snapshot(&self) -> Snapshot {
        let findings = self.scored().into_iter().flat_map(|report| &report.findings);
        let faults = findings.filter(|finding| finding.severity > Severity::Note).map(|finding| Fault {
            id: finding.id.clone(),
            rule: finding.rule.clone(),
            severity: finding.severity,
            tool: finding.tool.clone(),
        });
        Snapshot {
            finished: self.finished.clone(),
            version: self.version.clone(),
            score: self.score(),
            faults: faults.collect(),
        }
    }
}
