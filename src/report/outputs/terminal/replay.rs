//! The outcome of a replay, for a terminal.

use super::Style;
use crate::report::{Replay, Status};
use crate::util::text::{clip, count, listed, printable};

const SHOWN_LENGTH: usize = 300;
const NAMES_SHOWN: usize = 3;

pub fn render(replay: &Replay, style: &Style) -> String {
    let mut shown = String::new();
    for finding in &replay.findings {
        let status = style.plain(format!("{:>13}", finding.status.title())).bold();
        let status = match finding.status {
            Status::Fixed => status.green(),
            Status::StillFailing => status.red(),
            Status::CouldNotRun => status.yellow(),
        };
        let shared = (!finding.tools.is_empty()).then(|| listed(&finding.tools, NAMES_SHOWN));
        let subject = finding.tool.as_deref().or(shared.as_deref()).or(finding.called.as_deref()).unwrap_or("server");
        let heading = format!("{}[{}] {}", finding.severity.title(), clip(&finding.rule, 60), clip(subject, 60));
        let text = clip(finding.reason.as_ref().unwrap_or(&finding.message), SHOWN_LENGTH);
        let was = if finding.reason.is_none() { "was: " } else { "" };
        shown += &style.wrapped(&format!("{status} "), 14, &printable(&format!("{heading}: {was}{text}")));
    }
    shown.extend(replay.notices.iter().map(|notice| style.field("notice", notice)));
    let tally = [Status::Fixed, Status::StillFailing, Status::CouldNotRun].map(|status| {
        format!("{} {}", replay.findings.iter().filter(|finding| finding.status == status).count(), status.title())
    });
    shown + &format!("\n{}: {}\n", count(replay.findings.len(), "finding"), tally.join(", "))
}
