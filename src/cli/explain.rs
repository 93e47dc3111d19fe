//! `mcp-audit explain`.

use super::console::Stream;
use super::error::{CliError, Exit};
use crate::report;
use crate::rules;

pub fn explain(id: Option<&str>) -> Result<Exit, CliError> {
    let style = Stream::Out.style();
    let text = match id.map(rules::find).transpose()? {
        Some(rule) => {
            let heading = style.by_severity(format!("{}[{}]", rule.severity.title(), rule.id), rule.severity);
            format!(
                "{heading}\n{}{}{}",
                style.field("when", rule.summary),
                style.field("why", rule.harm),
                style.field("fix", rule.fix)
            )
        }
        None => {
            let first_sentence = |text: &str| text.split_inclusive(". ").next().unwrap_or_default().trim().to_owned();
            let rows = rules::all()
                .map(|rule| vec![rule.id.to_owned(), rule.severity.title().to_owned(), first_sentence(rule.summary)]);
            report::table(&["Rule", "Severity", "Fires when"], &[], rows.collect(), &style)
        }
    };
    Stream::Out.print(&text);
    Ok(Exit::Passed)
}
