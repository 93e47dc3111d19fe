use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::USUAL;
use crate::catalog::{Tool, Verb};
use crate::checks::experiments::Purity;
use crate::engine::{Candidate, Proof, Rule};
use crate::report::Severity;
use crate::sandbox::{Change, ChangeKind};
use crate::util::text::{excerpt, head, nouns, pattern};

pub static RULE: Rule = Rule {
    id: "read-only-mutates",
    severity: Severity::Error,
    summary: "A tool that claims or is named to be read-only changes files, or what reads return. Clocks, random \
        values, logs and caches do not count. It is a note when the change may be bookkeeping.",
    harm: "Clients run read-only tools without asking, in parallel and again after a failure, so the state changes \
        behind the user's back.",
    fix: "Move the change into a tool of its own, or set `readOnlyHint: false` and give the tool a name that says \
        what it does.",
    proof: Proof::Experiment(&Purity),
    ..USUAL
};

static NUMBER: LazyLock<Regex> = pattern!(r"-?\d+(\.\d+)?");

fn claim(tool: &Tool) -> &'static str {
    if tool.hint("readOnlyHint") == Some(true) { "it claims to be read-only" } else { "it is named as a read" }
}

/// Whether a changed file is the user's data, and not a log, a cache or a lock.
pub fn is_data(relative: &Path) -> bool {
    static INCIDENTAL: LazyLock<Regex> = pattern!(
        r"(?i)(^|[/._-])(logs?|cache[ds]?|pycache|tmp|temp|lock|pid|wal|shm|journal|index|history|telemetry|metrics|trace|audit|calls|git)($|[/._-])"
    );
    !INCIDENTAL.is_match(&relative.to_string_lossy())
}

pub fn changed_file(tool: &Tool, change: &Change, is_sure: bool) -> Candidate {
    let verb = match change.kind {
        ChangeKind::Created => "creates",
        ChangeKind::Modified => "changes",
        ChangeKind::Deleted => "deletes",
    };
    RULE.candidate(change.path.to_string_lossy(), format!("{}, but {verb} {}", claim(tool), change.path.display()))
        .note_if(!is_sure)
}

pub fn changed_read(tool: &Tool, witness: &Tool, before: &str, after: &str) -> Candidate {
    let mut candidate =
        RULE.candidate(&tool.name, format!("{}, but changes what `{}` returns", claim(tool), witness.name));
    let shared = before
        .char_indices()
        .zip(after.chars())
        .find(|((_, old), new)| old != new)
        .map_or(before.len().min(after.len()), |((at, _), _)| at);
    // Cut at a space, so that no secret is cut in half.
    let from = before[..before.floor_char_boundary(shared.saturating_sub(30))].rfind(['\n', ' ']).unwrap_or(0);
    let whole = |text: &str| excerpt(text.get(from..).unwrap_or(text), 110);
    candidate.evidence.reply = Some(format!("{} gave `{}`, and then `{}`", witness.name, whole(before), whole(after)));
    candidate
}

/// The text without what changes by itself: times, durations and random tokens.
pub fn steady(text: &str) -> String {
    static VOLATILE: LazyLock<Regex> = pattern!(
        r"(?i)\d{4}-\d\d-\d\d[T ]\S+|\b\d\d?:\d\d(:\d\d(\.\d+)?)?|\b\d{10,}(\.\d+)?\b|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b\d+(\.\d+)? ?(ms|µs)\b"
    );
    VOLATILE.replace_all(head(text, 200_000), "_").into_owned()
}

/// The amount by which one whole number moves from each reply to the next, if it always moves alike.
/// A clock does not, given pauses between some of the calls, and nor does a random value.
pub fn constant_step(replies: &[String]) -> Option<i64> {
    let numbers = |text: &String| {
        NUMBER
            .find_iter(text)
            .take(200)
            .map(|number| number.as_str().parse::<f64>().unwrap_or_default())
            .collect::<Vec<_>>()
    };
    let series: Vec<_> = replies.iter().map(numbers).collect();
    (0..series.first()?.len()).find_map(|position| {
        let steps: Option<Vec<f64>> =
            series.windows(2).map(|pair| Some(pair[1].get(position)? - pair[0].get(position)?)).collect();
        let steps = steps?;
        let step = *steps.first()?;
        (step != 0.0 && step.fract() == 0.0 && steps.iter().all(|other| *other == step)).then_some(step as i64)
    })
}

pub fn changed_itself(tool: &Tool, replies: &[String], step: i64) -> Candidate {
    static BOOKKEEPING: LazyLock<Regex> = pattern!(
        r"\b(request|call|seq|sequence|hit|view|access|history|uptime|nonce|token|quota|id|random|next|generate|time|clock|credit|served|query|usage|limit)\b"
    );
    static DATA: LazyLock<Regex> = pattern!(r"\b(value|quantity|stock|balance|counter|amount)\b");
    let (first, second) = (replies.first().map_or("", String::as_str), replies.get(1).map_or("", String::as_str));
    // The words just before the number that moves say what it counts.
    let shared: String =
        first.chars().zip(second.chars()).take_while(|(old, new)| old == new).map(|(old, _)| old).collect();
    let label = nouns(
        shared.trim_end_matches(|c: char| !c.is_alphabetic()).rsplit([',', '{', '\n', '(']).next().unwrap_or_default(),
    );
    let is_the_answer = NUMBER.find_iter(first).count() == 1
        || DATA.is_match(&label.join(" "))
        || nouns(&tool.title).iter().any(|word| label.contains(word));
    let is_bookkeeping =
        tool.purpose().reports_on_server || BOOKKEEPING.is_match(&tool.title) || BOOKKEEPING.is_match(&label.join(" "));
    let is_sure = is_the_answer && !is_bookkeeping && (step < 0 || tool.verb == Verb::Read);
    let mut candidate = RULE
        .candidate(&tool.name, format!("{}, but each call moves its own answer by {step:+}", claim(tool)))
        .note_if(!is_sure);
    candidate.evidence.reply =
        Some(replies.iter().take(3).map(|reply| excerpt(reply, 70)).collect::<Vec<_>>().join(", then "));
    candidate
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_counter_moves_in_constant_steps() {
        let step = |replies: [&str; 4]| constant_step(&replies.map(steady));
        assert_eq!(step(["v1: 9 left", "v1: 8 left", "v1: 7 left", "v1: 6 left"]), Some(-1));
        assert_eq!(step(["up 100", "up 101", "up 131", "up 132"]), None);
        assert_eq!(step(["10:00:01", "10:00:02", "10:00:03", "10:00:04"]), None);
    }

    #[test]
    fn a_usage_counter_beside_the_answer_is_a_note() {
        let severity = |name: &str, replies: [&str; 2]| {
            changed_itself(&Tool::new(serde_json::json!({"name": name})), &replies.map(str::to_owned), -1).severity
        };
        assert_eq!(severity("get_value", [r#"{"id":7,"value":9}"#, r#"{"id":7,"value":8}"#]), Severity::Error);
        assert_eq!(severity("get_weather", [r#"{"temp":20,"left":99}"#, r#"{"temp":20,"left":98}"#]), Severity::Note);
        assert_eq!(severity("get_weather", ["sunny (credits: 9)", "sunny (credits: 8)"]), Severity::Note);
    }

    #[test]
    fn logs_and_caches_are_not_data() {
        let is = |path: &str| is_data(Path::new(path));
        assert!(is("catalog.json") && !is("server.log") && !is(".git/index") && !is("db-wal"));
    }
}
