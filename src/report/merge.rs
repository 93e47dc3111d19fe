//! Joins the reports of load runs that were made side by side.

use super::{OutOfStep, Report};

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("it is not a report of `mcp-audit load`")]
    NotOfLoad,
    #[error("it is of another server, `{0}`")]
    OtherServer(String),
    #[error(transparent)]
    OutOfStep(#[from] OutOfStep),
}

impl Report {
    pub fn merge_load(&mut self, other: Self) -> Result<(), MergeError> {
        let theirs = if other.is_of_load() { other.sections.load.as_ref() } else { None };
        let (ours, theirs) = self.sections.load.as_mut().zip(theirs).ok_or(MergeError::NotOfLoad)?;
        if self.server.name != other.server.name {
            return Err(MergeError::OtherServer(other.server.name));
        }
        ours.merge(theirs)?;
        for tool in other.tools {
            match self.tools.iter_mut().find(|known| known.name == tool.name) {
                Some(known) => {
                    let calls = known.calls.saturating_add(tool.calls);
                    let successes = known.successes.saturating_add(tool.successes);
                    if known.successes == 0 && tool.calls > 0 {
                        *known = tool;
                    }
                    (known.calls, known.successes) = (calls, successes);
                }
                None => self.tools.push(tool),
            }
        }
        for (ours, theirs) in [(&mut self.findings, other.findings), (&mut self.ignored, other.ignored)] {
            ours.extend(theirs);
            ours.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            let mut ids = std::collections::HashSet::new();
            ours.retain(|finding| ids.insert(finding.id.clone()));
        }
        for notice in other.notices {
            self.notices.extend((!self.notices.contains(&notice)).then_some(notice));
        }
        self.duration_ms = self.duration_ms.max(other.duration_ms);
        self.interrupted |= other.interrupted;
        self.tally();
        Ok(())
    }
}
