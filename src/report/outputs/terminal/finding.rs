//! One finding, laid out as a compiler lays out a diagnostic.

use serde_json::Value;

use super::Style;
use crate::checks::registry;
use crate::engine::Proof;
use crate::report::outputs::wording;
use crate::report::{Finding, Severity};
use crate::util::text::{clip, listed, printable};

const STDERR_LINES: usize = 6;
const TOOLS_SHOWN: usize = 12;
const SHOWN_LENGTH: usize = 240;
/// Longer arguments are left to the JSON report.
const PASTED_LENGTH: usize = 1500;

impl Style {
    /// `advise` adds why it matters and how to fix it.
    pub fn finding(&self, finding: &Finding, advise: bool) -> String {
        let heading = self.by_severity(format!("{}[{}]", finding.severity.title(), finding.rule), finding.severity);
        let (subject, message) = (printable(&wording::subject(finding)), printable(&wording::message(finding)));
        let mut shown = self.wrapped(&format!("{heading} {}: ", self.plain(clip(&subject, 60)).bold()), 2, &message);
        if finding.severity == Severity::Note && !advise {
            return shown;
        }
        if finding.tools.len() > 1 {
            shown += &self.field("tools", &listed(&finding.tools, TOOLS_SHOWN));
        }
        for call in &finding.before {
            shown += &self.field("after", &describe_call(&call.tool, call.arguments.as_ref()));
        }
        if let Some(tool) = &finding.called {
            shown += &self.field("sent", &describe_call(tool, finding.arguments.as_ref()));
        }
        for (label, text) in [
            ("sent", &finding.evidence.request),
            ("got", &finding.evidence.reply),
            ("signal", &finding.evidence.signal),
            ("stdout", &finding.evidence.stdout),
        ] {
            shown.extend(text.iter().map(|text| self.field(label, &clip(text, SHOWN_LENGTH))));
        }
        shown += &self.stderr(finding.evidence.stderr.as_deref().unwrap_or_default());
        if advise && let Ok(rule) = registry::find(&finding.rule) {
            shown += &(self.field("why", rule.harm) + &self.field("fix", rule.fix));
            shown.extend(rule.sources.first().map(|link| format!("{}{link}\n", self.label("see"))));
        }
        // Never wrapped, so that it can be pasted.
        shown.extend(self.command(finding).map(|command| format!("{}{command}\n", self.label("repeat"))));
        shown
    }

    pub fn stderr(&self, stderr: &str) -> String {
        let lines: Vec<_> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        let cause =
            lines.iter().rposition(|line| line.contains("Error") || line.contains("panic")).unwrap_or(lines.len());
        let start = cause.min(lines.len().saturating_sub(STDERR_LINES));
        let shown = lines.iter().skip(start).take(STDERR_LINES).enumerate();
        shown
            .map(|(index, line)| {
                self.field(
                    if index == 0 { "stderr" } else { "" },
                    &clip(&format!("| {}", line.replace('\t', "  ")), SHOWN_LENGTH),
                )
            })
            .collect()
    }

    fn command(&self, finding: &Finding) -> Option<String> {
        if finding.under_load {
            return None;
        }
        if registry::find(&finding.rule).is_ok_and(|rule| matches!(rule.proof, Proof::Experiment(_))) {
            return Some(
                "one call cannot show it: write the report with --json, and use `mcp-audit replay`".to_owned(),
            );
        }
        let quote = |text: &str| shell_words::quote(&printable(text)).into_owned();
        let mut words = vec![self.call_command.clone()?];
        for call in &finding.before {
            words.extend([
                "--after".to_owned(),
                quote(&call.tool),
                quote(&call.arguments.as_ref().map_or("{}".to_owned(), Value::to_string)),
            ]);
        }
        let tool = finding.called.as_ref()?;
        words.extend(tool.starts_with('-').then(|| "--".to_owned()));
        words.push(quote(tool));
        words.extend(finding.arguments.iter().map(|arguments| quote(&arguments.to_string())));
        let command = words.join(" ");
        Some(if command.len() > words[0].len() + PASTED_LENGTH {
            "too long to show; --json has the whole call".to_owned()
        } else {
            command
        })
    }
}

fn describe_call(tool: &str, arguments: Option<&Value>) -> String {
    clip(&wording::call(tool, arguments), SHOWN_LENGTH)
}
