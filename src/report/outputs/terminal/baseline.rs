//! The comparison with a baseline. What fails the gate is never cut short.

use super::Style;
use crate::report::Report;
use crate::report::outputs::baseline::{Changes, Group, Item, changes};
use crate::report::outputs::wording::Tone;
use crate::util::text::printable;

/// Of each list in a terminal, without `--verbose`.
const ITEMS_SHOWN: usize = 12;

/// The findings that are ignored for a stated reason, and the comparison.
pub fn render(report: &Report, style: &Style) -> String {
    let line = |lead: String, item: &Item| {
        style.wrapped(&lead, 4, &printable(&format!("{} {}: {}", item.kind, item.subject, item.text)))
    };
    let ignored =
        report.ignored.iter().filter_map(|finding| Some(Item::of(finding, finding.ignored_because.as_ref()?)));
    let mut text: String = ignored.map(|item| line(format!("{} ", style.plain("ignored").bold()), &item)).collect();
    let Some(Changes { against, groups }) = changes(report) else { return text };
    let ending = if groups.is_empty() { ": no change" } else { "" };
    text += &format!("{} {}{ending}\n", style.plain("Against the baseline").bold(), printable(&against));
    for Group { title, tone, items } in groups {
        let title = style.by_tone(format!("{title} ({})", items.len()), tone);
        let shown = if style.is_verbose || tone == Tone::Bad { items.len() } else { items.len().min(ITEMS_SHOWN) };
        text += &format!("{title}\n");
        text.extend(items[..shown].iter().map(|item| line("  ".to_owned(), item)));
        text.extend(
            (shown < items.len()).then(|| format!("  and {} more (--verbose shows them)\n", items.len() - shown)),
        );
    }
    text
}
