//! Whether enough of a server was reached for a score and a pass.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Reach, Report, ToolReport, ToolStatus};
use crate::util::text::{clip, count};

impl Reach {
    pub const DEFAULT_MINIMUM: u8 = 50;

    pub(super) fn is_met(&self, reached: usize, selected: usize) -> bool {
        selected > 0 && reached * 100 >= selected * usize::from(self.minimum)
    }
}

impl Report {
    /// The selected tools; if there is none, the selected prompts and resources.
    pub(super) fn selected<'a>(&'a self, reach: &Reach) -> Vec<&'a ToolReport> {
        let left_out: HashSet<_> = reach.left_out.iter().collect();
        let is_selected = |tool: &&ToolReport| !left_out.contains(&tool.name);
        let tools: Vec<_> = self.tools.iter().filter(is_selected).collect();
        if tools.is_empty() { self.items().filter(is_selected).collect() } else { tools }
    }

    /// Why too little was reached for a pass, and what would help.
    pub fn shortfall(&self) -> Option<String> {
        let reach = self.reach.as_ref()?;
        let selected = self.selected(reach);
        let missed: Vec<_> = selected.iter().copied().filter(|tool| tool.status != ToolStatus::Audited).collect();
        let (reached, all) = (selected.len() - missed.len(), selected.len());
        if reach.is_met(reached, all) {
            return None;
        }
        let Some(first) = selected.first() else {
            let is_empty = reach.left_out.is_empty();
            let why = if is_empty { "the server offers no tool, prompt or resource" } else { "no tool is selected" };
            return Some(why.to_owned());
        };
        let are_tools = self.tools.iter().any(|tool| tool.name == first.name);
        let whole = if are_tools { count(all, "tool") } else { format!("{all} prompts and resources") };
        let extent =
            if self.tested_nothing { "no tool was called".to_owned() } else { format!("reached {reached} of {whole}") };
        let help = commonest_reason(&missed).unwrap_or_default();
        Some(format!("{extent}, and --min-reach asks for {}%{help}", reach.minimum))
    }
}

/// The reason of one tool, whose advice helps the most others too.
fn commonest_reason(missed: &[&ToolReport]) -> Option<String> {
    let reasons: Vec<_> = missed.iter().filter_map(|tool| Some((&tool.name, tool.reason.as_deref()?))).collect();
    let advice = |reason: &str| reason.rsplit("; ").next().unwrap_or_default().to_owned();
    let mut shared = HashMap::new();
    reasons.iter().for_each(|(_, reason)| *shared.entry(advice(reason)).or_insert(0) += 1);
    let (name, reason) = reasons.iter().min_by_key(|(_, reason)| Reverse(shared[&advice(reason)]))?;
    Some(format!(". For `{}`: {reason}", clip(name, 60)))
}
