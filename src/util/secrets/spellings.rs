//! The forms that a secret takes on its way through a server.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::SHORTEST_CREDENTIAL;
use super::names::{is_stock_word, random_parts};
use crate::util::text::hex;

/// A shorter run of letters alone, or of digits alone, may be part of an ordinary word or number.
const UNMISTAKABLE: usize = 12;
const SHORTEST_LINE: usize = 8;
const SHORTEST_PART: usize = 16;
const SHORTEST_BASE64: usize = 5;
/// What the percent-encoders of JavaScript, Python and Go leave as it is.
const UNRESERVED: [&str; 6] = ["", "-_.~", "-_.~/", "-_.~!*'()", "-_.*", "-_.~!*'()$&+,;="];

/// Where a spelling counts as the secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Anywhere,
    /// Not inside a longer word or number.
    Word,
    /// Only as a URL's password, or after a secret name.
    Labelled,
    /// With the rest of the Base64 around it.
    Base64,
}

pub fn of(secret: &str) -> Vec<(String, Scope)> {
    if secret.chars().count() < SHORTEST_CREDENTIAL || is_stock_word(secret) {
        return vec![(secret.to_owned(), Scope::Labelled)];
    }
    let is_uniform = secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric);
    let scope = if is_uniform && secret.len() < UNMISTAKABLE { Scope::Word } else { Scope::Anywhere };
    // An excerpt puts its text on one line.
    let joined = secret.split_whitespace().collect::<Vec<_>>().join(" ");
    let written = [secret.to_owned(), joined].into_iter().chain(escaped(secret)).chain(percent_encoded(secret));
    let others = pieces(secret).chain([hex(secret.as_bytes())]);
    let spellings = written.map(|text| (text, scope)).chain(others.map(|text| (text, Scope::Anywhere)));
    spellings.chain(base64(secret).map(|text| (text, Scope::Base64))).collect()
}

/// Inside JSON, once or twice over, as several languages write it; inside Python's quotes; and inside HTML.
fn escaped(secret: &str) -> impl Iterator<Item = String> {
    fn json(text: &str) -> String {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    }
    let plain = json(secret);
    let numbered = |is_escaped: fn(char) -> bool| {
        let units = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        plain.chars().map(|c| if is_escaped(c) { units(c) } else { c.to_string() }).collect::<String>()
    };
    let once = [
        numbered(|c| !c.is_ascii()),
        numbered(|c| "<>&".contains(c)),
        plain.replace('/', "\\/"),
        secret.replace('\\', "\\\\").replace('\'', "\\'"),
        secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        plain.clone(),
    ];
    once.into_iter().flat_map(|text| [json(&text), text])
}

fn percent_encoded(secret: &str) -> impl Iterator<Item = String> {
    UNRESERVED.into_iter().flat_map(move |unreserved| {
        let encode = |text: &str| match text {
            kept if unreserved.contains(kept) => kept.to_owned(),
            other => utf8_percent_encode(other, NON_ALPHANUMERIC).to_string(),
        };
        let encoded: String = secret.split_inclusive(|_| true).map(encode).collect();
        [encoded.replace("%20", "+"), encoded]
    })
}

/// At each of the three alignments, the characters that depend on the secret alone.
fn base64(secret: &str) -> impl Iterator<Item = String> {
    let cores = (0..3).flat_map(move |offset: usize| {
        let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
        let core = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
        [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|engine| engine.encode(&bytes)[core.clone()].to_owned())
    });
    cores.filter(|core| core.len() >= SHORTEST_BASE64)
}

/// What is worth hiding even where the rest has been cut off or masked.
fn pieces(secret: &str) -> impl Iterator<Item = String> {
    let lines = secret.lines().map(str::trim).filter(move |line| line.len() >= SHORTEST_LINE && *line != secret);
    let parts = secret.split(|c: char| !c.is_alphanumeric()).filter(|part| part.len() >= SHORTEST_PART);
    let windows = random_parts(secret)
        .flat_map(|part| (UNMISTAKABLE..=part.len()).map(move |end| &part[end - UNMISTAKABLE..end]));
    lines.chain(parts).chain(windows).map(str::to_owned)
}
