//! The comparison with a baseline. What fails the gate is open, and the rest folded.

use super::escape::{code, prose};
use super::part::Part;
use crate::report::Report;
use crate::report::outputs::baseline::{Changes, Group, changes};
use crate::report::outputs::wording::Tone;

pub fn parts(report: &Report) -> Vec<Part> {
    let Some(Changes { against, groups }) = changes(report) else { return Vec::new() };
    let ending = if groups.is_empty() { ": no change." } else { "." };
    let lead =
        Part::new("### Against the baseline\n\n", "line", [format!("Compared with {}{ending}\n", prose(&against))]);
    let list = |Group { title, tone, items }| {
        let title = format!("{title} ({})", items.len());
        let lines =
            items.iter().map(|item| format!("- {} {}: {}\n", code(&item.kind), code(&item.subject), prose(&item.text)));
        match tone {
            Tone::Bad => Part::new(format!("**{title}**\n\n"), "change", lines),
            Tone::Good | Tone::Mixed => Part::new("", "change", lines).folded(&title),
        }
    };
    std::iter::once(lead).chain(groups.into_iter().map(list)).collect()
}
