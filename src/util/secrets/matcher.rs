//! Finds every spelling of every secret in one pass over a text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;

use super::names::is_plainly_secret;
use super::spellings::{self, Scope};
use super::{MASK, SHORTEST_CREDENTIAL};
use crate::util::text::pattern;

/// How far before a value its name is looked for.
const LONGEST_LABEL: usize = 48;

type Opening = [u8; SHORTEST_CREDENTIAL];

pub struct Matcher {
    spellings: Vec<(String, Scope)>,
    /// It ignores case, in which hex, percent-encoding and host names vary. `None` if there is too much to look for.
    searcher: Option<AhoCorasick>,
    /// Indexes into `spellings`, to recognise one that was cut short.
    by_opening: HashMap<Opening, Vec<usize>>,
}

impl Matcher {
    pub fn new(secrets: &BTreeSet<String>) -> Self {
        let distinct: BTreeSet<_> = secrets.iter().flat_map(|secret| spellings::of(secret)).collect();
        // A text is masked more than once.
        let spellings: Vec<_> = distinct.into_iter().filter(|(text, _)| !MASK.contains(text.as_str())).collect();
        let texts = spellings.iter().map(|(text, _)| text);
        // Building a DFA takes quadratic time on a long secret that repeats itself.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        let searcher = AhoCorasick::builder().kind(kind).ascii_case_insensitive(true).build(texts).ok();
        let mut by_opening: HashMap<_, Vec<_>> = HashMap::new();
        for (index, (text, scope)) in spellings.iter().enumerate() {
            if let Some(opening) = opening(text.as_bytes())
                && *scope != Scope::Labelled
            {
                by_opening.entry(opening).or_default().push(index);
            }
        }
        Self { spellings, searcher, by_opening }
    }

    /// In order, with those that touch joined.
    pub fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let Some(searcher) = &self.searcher else { return Vec::from_iter(Some(0..text.len())) };
        if self.spellings.is_empty() {
            return Vec::new();
        }
        let mut spans: Vec<_> = self.cut_short(text).collect();
        for found in searcher.find_overlapping_iter(text) {
            let ((spelling, scope), span) = (&self.spellings[found.pattern()], found.range());
            if spans.last().is_some_and(|last| last.start <= span.start && span.end <= last.end) {
                continue;
            }
            let (before, after) = (&text[..span.start], &text[span.end..]);
            spans.extend(match scope {
                Scope::Anywhere => Some(span),
                Scope::Word => stands_alone(before, after).then_some(span),
                Scope::Labelled => (stands_alone(before, after) && is_labelled(before, after)).then_some(span),
                Scope::Base64 => (text[span.clone()] == *spelling).then(|| {
                    let is_digit = |c: char| c.is_ascii_alphanumeric() || c == '+';
                    let rest = after.trim_start_matches(is_digit).trim_start_matches('=');
                    before.trim_end_matches(is_digit).len()..text.len() - rest.len()
                }),
            });
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        spans
    }

    /// The starts of secrets that end at an ellipsis, ours or the server's.
    fn cut_short(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        static ELLIPSIS: LazyLock<Regex> = pattern!(r"…|\.\.\.");
        let mut from = 0;
        ELLIPSIS.find_iter(text).filter_map(move |ellipsis| {
            let end = ellipsis.start();
            let mut starts = std::mem::replace(&mut from, ellipsis.end())..end;
            starts.find(|start| self.begins_a_secret(&text.as_bytes()[*start..end])).map(|start| start..end)
        })
    }

    fn begins_a_secret(&self, bytes: &[u8]) -> bool {
        let candidates = opening(bytes).and_then(|opening| self.by_opening.get(&opening));
        let mut starts = candidates.into_iter().flatten().map(|index| self.spellings[*index].0.as_bytes());
        starts.any(|secret| secret.get(..bytes.len()).is_some_and(|start| start.eq_ignore_ascii_case(bytes)))
    }
}

fn opening(bytes: &[u8]) -> Option<Opening> {
    bytes.first_chunk().map(|opening: &Opening| opening.map(|byte| byte.to_ascii_lowercase()))
}

fn ending(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_LABEL))..]
}

fn stands_alone(before: &str, after: &str) -> bool {
    static ESCAPE: LazyLock<Regex> = pattern!(r"(\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|\x1b\[[0-9;]*m)$");
    let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '_';
    !after.starts_with(is_inner) && (!before.ends_with(is_inner) || ESCAPE.is_match(ending(before)))
}

fn is_labelled(before: &str, after: &str) -> bool {
    static LABEL: LazyLock<Regex> = pattern!(r#"(?-u)(?:([\w-]+)\\?["']? ?[:=] ?\\?["']?|(--[\w-]+) )$"#);
    let is_secret = |name: &str| is_plainly_secret(name) || name.eq_ignore_ascii_case("pwd");
    (before.ends_with(':') && after.starts_with('@'))
        || before.ends_with("Bearer ")
        || LABEL.captures(ending(before)).is_some_and(|label| is_secret(label.extract::<1>().1[0]))
}
