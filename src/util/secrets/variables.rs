//! Names the variables that stand for secrets in a printed command or a written file.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::names::{is_no_value, is_plainly_secret, is_stock_word, names_setting};
use super::{Secrets, looks_secret};
use crate::util::placeholders::FIXTURE;
use crate::util::text::pattern;

/// With a number, the name of a secret that has none of its own.
pub const NUMBERED: &str = "MCP_SECRET_";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Variable { name: String, value: String },
}

pub struct Variables<'a> {
    secrets: &'a Secrets,
    /// What the user's shell has set.
    exported: Vec<(String, String)>,
    /// The variables that were named, with their values.
    named: Vec<(String, String)>,
}

impl<'a> Variables<'a> {
    /// For a file, which should not depend on one shell's variables.
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, exported: Vec::new(), named: Vec::new() }
    }

    /// A secret that is in one of the `exported` variables goes by that name.
    pub fn in_shell(secrets: &'a Secrets, exported: impl IntoIterator<Item = (String, String)>) -> Self {
        let exported = exported.into_iter().filter(|(name, _)| *name == identifier(name)).collect();
        Self { exported, ..Self::new(secrets) }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|(name, _)| name.as_str())
    }

    pub fn is_exported(&self, name: &str, value: &str) -> bool {
        self.exported.iter().any(|(own_name, own_value)| own_name == name && own_value == value)
    }

    /// The text, with a variable for each secret in it.
    pub fn split(&mut self, text: &str) -> Vec<Piece> {
        self.split_after("", text)
    }

    /// The same for the word after a flag, by which a short password is known.
    pub fn split_after(&mut self, flag: &str, text: &str) -> Vec<Piece> {
        let spans = self.secrets.spans(text);
        let is_whole = match spans.as_slice() {
            [] => {
                flag.starts_with('-')
                    && self.secrets.spans(&format!("{flag} {text}")).iter().any(|span| span.start > flag.len())
            }
            _ => self.exported.iter().any(|(_, value)| value == text),
        };
        if is_whole {
            return vec![self.variable(None, text)];
        }
        let (mut pieces, mut done) = (Vec::new(), 0);
        for span in spans {
            pieces.extend([Piece::Text(text[done..span.start].to_owned()), self.variable(None, &text[span.clone()])]);
            done = span.end;
        }
        pieces.push(Piece::Text(text[done..].to_owned()));
        pieces
    }

    /// The value of one of the server's variables.
    pub fn of_variable(&mut self, name: &str, value: &str) -> Vec<Piece> {
        match value {
            _ if value.contains(FIXTURE) => self.split(value),
            _ if self.is_harmless(name, value) => vec![Piece::Text(value.to_owned())],
            _ => vec![self.variable(Some(identifier(name)), value)],
        }
    }

    pub fn of_header(&mut self, name: &str, value: &str) -> Vec<Piece> {
        if !looks_secret(name) && !self.secrets.appear_in(value) && !value.contains('$') {
            return vec![Piece::Text(value.to_owned())];
        }
        let exported = self.exported.iter().find(|(_, own)| value.split_once(' ').is_some_and(|(_, rest)| rest == own));
        match exported.map(|(_, credential)| credential.clone()) {
            Some(credential) if let Some(scheme @ ("Bearer " | "Basic ")) = value.strip_suffix(&credential) => {
                vec![Piece::Text(scheme.to_owned()), self.variable(None, &credential)]
            }
            _ => vec![self.variable(Some(identifier(&format!("MCP_HEADER_{}", name.to_uppercase()))), value)],
        }
    }

    /// Whether the value can be no secret: a switch, a small number, a path, a bare address or a setting's word.
    fn is_harmless(&self, name: &str, value: &str) -> bool {
        static PLAIN: LazyLock<Regex> = pattern!(
            r"(?-u)^([0-9]{1,5}|https?://[\w.-]+(:[0-9]+)?(/(api|mcp|v[0-9]))*/?|\.{0,2}(/[\w.-]+)+\.[a-z]+[0-9]?)$"
        );
        static WORD: LazyLock<Regex> = pattern!(r"(?-u)^[\w./-]{1,40}$");
        let is_plain = PLAIN.is_match(value)
            || is_stock_word(value)
            || Path::new(value).exists()
            || (names_setting(name) && WORD.is_match(value));
        is_no_value(value) || (is_plain && !is_plainly_secret(name) && !self.secrets.appear_in(value))
    }

    fn variable(&mut self, wanted: Option<String>, value: &str) -> Piece {
        let mut known = self.named.iter().chain(&self.exported);
        let is_free = |name: &String| known.clone().all(|(own, held)| own != name || held == value);
        let numbered = (1..).map(|number| format!("{NUMBERED}{number}")).find(is_free).unwrap_or_default();
        let wanted = wanted.filter(is_free);
        let holder = known.find(|(_, held)| held == value).map(|(name, _)| name.clone());
        let name = match wanted {
            Some(name) if self.exported.is_empty() || self.is_exported(&name, value) => name,
            wanted => holder.or(wanted).unwrap_or(numbered),
        };
        if self.names().all(|own| own != name) {
            self.named.push((name.clone(), value.to_owned()));
        }
        Piece::Variable { name, value: value.to_owned() }
    }
}

impl Piece {
    /// The pieces as one text, with `${NAME}` for each variable.
    pub fn join(pieces: &[Self]) -> String {
        let written = |piece: &Self| match piece {
            Self::Text(text) => text.clone(),
            Self::Variable { name, .. } => format!("${{{name}}}"),
        };
        pieces.iter().map(written).collect()
    }

    /// The text as a shell needs it between double quotes.
    pub fn in_double_quotes(text: &str) -> String {
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('`', "\\`")
    }

    pub fn is_variable(&self) -> bool {
        matches!(self, Self::Variable { .. })
    }
}

/// The nearest name that a shell allows.
fn identifier(name: &str) -> String {
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    lead.to_owned() + &name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
