//! Reads the exceptions out of what a server logged.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::text::pattern;

/// What a server's stderr held when a reply came.
#[derive(Default, Clone, Copy)]
pub struct Stderr<'a> {
    pub text: &'a str,
    /// It was written during this call, while no other call was in flight.
    pub is_fresh: bool,
}

pub struct Thrown {
    /// Such as `KeyError: 'tea'`.
    pub line: String,
    /// Whether the line of source is a `raise`, where the trace shows it.
    pub was_raised: Option<bool>,
}

impl<'a> Stderr<'a> {
    /// From the end of stderr before and after a call. The same trace over and over leaves the end as it was, so
    /// an unchanged end is kept, as not fresh.
    pub fn between(before: &str, after: &'a str) -> Self {
        if before == after {
            return Self { text: after, is_fresh: false };
        }
        let starts = [0].into_iter().chain(before.match_indices('\n').map(|(newline, _)| newline + 1));
        let added = starts.into_iter().find_map(|start| after.strip_prefix(before[start..].trim_start()));
        Self { text: added.unwrap_or(after), is_fresh: true }
    }

    /// In the order in which they were logged.
    pub fn exceptions(&self) -> Vec<Thrown> {
        static HEADLINE: LazyLock<Regex> =
            pattern!(r"(?:^|\s)((?:\w+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?:: .*|$)|(?:panic|runtime error): .*)");
        static FRAME: LazyLock<Regex> = pattern!(r#"^File ".*", line \d+"#);
        static RAISE: LazyLock<Regex> = pattern!(r"\b(raise|assert)\b");
        let (mut thrown, mut was_raised) = (Vec::new(), None);
        let mut lines = self.text.lines().map(str::trim).peekable();
        while let Some(line) = lines.next() {
            if line.starts_with('│') {
                // The rich library draws a box, and marks the line that failed.
                was_raised = if line.contains('❱') { Some(RAISE.is_match(line)) } else { was_raised };
            } else if line.starts_with('╰') {
                let is_wrapped = |next: &&str| !next.is_empty() && !next.starts_with(['[', '╭']) && !is_log(next);
                let whole: Vec<_> = std::iter::from_fn(|| lines.next_if(is_wrapped)).collect();
                thrown.push(Thrown { line: whole.join(" "), was_raised: was_raised.take() });
            } else if FRAME.is_match(line) {
                let source = lines.next_if(|next| !FRAME.is_match(next) && !is_headline(&HEADLINE, next));
                was_raised = source.map(|source| RAISE.is_match(source));
            } else if line.contains("panicked at ") {
                thrown.extend(lines.next().map(|message| Thrown { line: message.to_owned(), was_raised: None }));
            } else if let Some(found) = HEADLINE.captures(line)
                && !line.starts_with("at ")
            {
                thrown.push(Thrown { line: found[1].to_owned(), was_raised: was_raised.take() });
            }
        }
        thrown
    }
}

fn is_headline(headline: &Regex, line: &str) -> bool {
    headline.find(line).is_some_and(|found| found.start() == 0)
}

fn is_log(line: &str) -> bool {
    ["INFO", "DEBUG", "WARNING", "ERROR", "Error calling "].iter().any(|level| line.starts_with(level))
}

impl Thrown {
    /// The exception's message, without its class name.
    pub fn message(&self) -> &str {
        self.line.split_once(": ").map_or(&self.line, |(_, message)| message)
    }
}
