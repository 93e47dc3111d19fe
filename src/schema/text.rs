//! Strings that meet a length, a format and patterns at once.

use super::formats::Format;
use super::hosts;
use super::limits::{Fuel, MAX_VALUE_BYTES};
use super::node::Span;
use super::pattern::{self, Pattern};
use super::random::Random;

const PATTERN_TRIES: usize = 40;
/// No dots or slashes: a random string must not turn out to be a path or a host.
const ASCII: &[u8] = b"abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _";
const WIDE: &[char] = &['é', 'ß', 'İ', 'ж', 'ש', '中', '本', '\u{301}', '😀', '𝒳'];
/// Tried against a pattern before one is spelt out, since they mean more to a server.
const STOCK: &[&str] = &[
    "https://sample.invalid/",
    "http://sample.invalid/",
    "user@sample.invalid",
    "2024-01-15",
    "2024-01-15T10:30:00Z",
    "192.0.2.1",
    "sample.invalid",
];

/// `text` cut to `limit` characters.
pub fn elide(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit).and_then(|(end, _)| text.get(..end)) {
        Some(start) => format!("{start}…"),
        None => text.to_owned(),
    }
}

/// The strings that a shape allows.
#[derive(Clone)]
pub struct Strings<'g> {
    pub length: Span,
    pub patterns: Vec<&'g Pattern>,
    pub format: Option<&'g str>,
}

impl Strings<'_> {
    pub fn known_format(&self) -> Option<&'static Format> {
        Format::named(self.format?)
    }

    pub fn matches(&self, text: &str, fuel: &Fuel) -> bool {
        self.patterns.iter().all(|pattern| pattern.matches_within(text, fuel))
    }

    fn fits(&self, text: &str, fuel: &Fuel) -> bool {
        self.length.has(text.chars().count()) && self.matches(text, fuel)
    }

    fn is_possible(&self) -> bool {
        !self.length.is_empty() && self.length.min <= MAX_VALUE_BYTES
    }

    /// The plainest string; `ordinal` tells the items of a list apart.
    pub fn plain(&self, ordinal: usize, random: &mut Random, fuel: &Fuel) -> Option<String> {
        if !self.is_possible() {
            return None;
        }
        let fits = |text: &String| self.fits(text, fuel);
        if let Some(format) = self.known_format() {
            let listed = format.valid.iter().skip(ordinal).map(|text| (*text).to_owned()).find(fits);
            if let Some(text) = listed.or_else(|| format.of_length(self.length.nearest(24)).filter(fits)) {
                return Some(text);
            }
        }
        let word = if ordinal == 0 { "sample".to_owned() } else { format!("sample{}", ordinal + 1) };
        let fitted = word.chars().cycle().take(self.length.nearest(word.len())).collect();
        let stock = STOCK.iter().map(|text| (*text).to_owned());
        [fitted].into_iter().chain(stock).find(fits).or_else(|| self.spell(random, None, fuel))
    }

    pub fn random(&self, random: &mut Random, size: usize, fuel: &Fuel) -> Option<String> {
        if !self.is_possible() {
            return None;
        }
        if let Some(format) = self.known_format() {
            let drawn = (0..4).filter_map(|_| format.random(random)).find(|text| self.fits(text, fuel));
            return drawn.or_else(|| self.plain(0, random, fuel));
        }
        let spread = if random.one_in(12) { 16 * size } else { 4 + size };
        let extra = random.below(spread + 1);
        if !self.patterns.is_empty() {
            return self.spell(random, Some(extra), fuel).or_else(|| self.plain(0, random, fuel));
        }
        let wide = random.one_in(6);
        let letter = |_| match wide && random.one_in(3) {
            true => random.pick(WIDE).copied(),
            false => random.pick(ASCII).copied().map(char::from),
        };
        (0..self.length.nearest(self.length.min + extra)).map(letter).collect()
    }

    /// Spells out the patterns: plainly, or with random letters and `extra` beyond the fewest.
    fn spell(&self, random: &mut Random, extra: Option<usize>, fuel: &Fuel) -> Option<String> {
        (0..PATTERN_TRIES).take_while(|_| !fuel.is_empty()).find_map(|attempt| {
            let extra = if attempt == 0 { extra } else { Some(random.below(4 + attempt)) };
            let text = pattern::spell(&self.patterns, self.length, extra, random, fuel)?;
            hosts::defuse(text)
                .filter(|text| self.fits(text, fuel) && hosts::is_harmless_value(&text.as_str().into(), self.format))
        })
    }
}

/// The pointer as a label shows it: `` `filter.tags[0]` ``.
pub fn label(pointer: &str) -> String {
    if pointer.is_empty() {
        return "the arguments".into();
    }
    let path = crate::util::json::pointer::segments(pointer).fold(String::new(), |path, segment| {
        match segment.parse::<usize>() {
            Ok(index) => format!("{path}[{index}]"),
            Err(_) if path.is_empty() => segment,
            Err(_) => format!("{path}.{segment}"),
        }
    });
    format!("`{}`", elide(&path, 80))
}
