//! The score and the reach as a badge: an SVG of our own, or the JSON that shields.io draws one from.

use serde_json::json;

use super::wording::{self, Tone};
use crate::report::Report;

const LABEL: &str = "mcp-audit";
const PADDING: usize = 6;

/// What the badge says, which is never a server's text, and its colour.
fn message(report: &Report) -> (String, &'static str) {
    let scored = if report.interrupted { None } else { wording::score(report) };
    let Some((score, grade)) = scored else {
        let is_short = !report.interrupted && report.shortfall().is_some();
        return (if is_short { format!("not scored · {}", reach(report)) } else { "not scored".to_owned() }, "6b7280");
    };
    let extent = if report.is_of_evals() {
        "evals only".to_owned()
    } else if report.is_of_load() {
        "load only".to_owned()
    } else if !report.was_fuzzed() {
        "not fuzzed".to_owned()
    } else {
        reach(report)
    };
    let colour = match Tone::from(grade) {
        Tone::Good => "1a7f45",
        Tone::Mixed => "a36200",
        Tone::Bad => "c62836",
    };
    (format!("{grade:?} {score} · {extent}"), colour)
}

fn reach(report: &Report) -> String {
    match report.tools.len() {
        0 => "no tools".to_owned(),
        all => format!("{}/{all} tools", report.reached()),
    }
}

pub fn shields(report: &Report) -> String {
    let (message, colour) = message(report);
    super::json(&json!({"schemaVersion": 1, "label": LABEL, "message": message, "color": colour}))
}

pub fn svg(report: &Report) -> String {
    let (message, colour) = message(report);
    let sections: String = report.sections.scores().iter().map(|(name, score)| format!(", {name} {score}")).collect();
    let (label_width, message_width) = (width(LABEL), width(&message));
    let (left, right) = (label_width + 2 * PADDING, message_width + 2 * PADDING);
    let (whole, message_start) = (left + right, left + PADDING);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{whole}" height="20" role="img" aria-label="{LABEL}: {message}">
<title>{LABEL}: {message}{sections}</title>
<clipPath id="round"><rect width="{whole}" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)"><rect width="{left}" height="20" fill="#3b4250"/><rect x="{left}" width="{right}" height="20" fill="#{colour}"/></g>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="{PADDING}" y="14" textLength="{label_width}">{LABEL}</text>
<text x="{message_start}" y="14" textLength="{message_width}">{message}</text>
</g>
</svg>
"##
    )
}

/// Roughly, in Verdana at 11 pixels; `textLength` takes up the difference.
fn width(text: &str) -> usize {
    let of = |character| match character {
        'i' | 'l' => 3,
        ' ' | '·' | 'f' | 't' => 4,
        '/' | '-' | 'r' => 5,
        'c' | 's' | 'z' => 6,
        'm' => 11,
        _ => 7,
    };
    text.chars().map(of).sum()
}
