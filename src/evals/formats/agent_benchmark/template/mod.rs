//! Handlebars, with the variables that a field can see.

mod clock;
mod faker;
mod helpers;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use handlebars::{Handlebars, Template};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;

use super::written::Pairs;
use crate::util::secrets::Secrets;
use crate::util::text::{excerpt, pattern};
use helpers::{Draws, SIZE_LIMIT};

/// The parser and the renderer both recurse.
const NESTING_LIMIT: usize = 32;
/// A quotation or an escape can hide nesting, so these are also counted wherever they stand. The parser's time grows
/// with the square of the tags.
const OPENER_LIMITS: [(&str, usize); 2] = [("{{", 1000), ("(", 400)];

static TAG: LazyLock<Regex> = pattern!(r"(?s)\{\{[{~\s]*(.*?)(?:\}\}|\z)");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escaping {
    Html,
    None,
}

pub struct Scope {
    engine: Handlebars<'static>,
    values: handlebars::Context,
    draws: Arc<Mutex<Draws>>,
    secrets: Secrets,
}

impl Scope {
    /// The environment, `RUN_ID`, `TEMP_DIR` and `TEST_DIR`.
    pub fn new(seed: u64, folder: &Path, escaping: Escaping, secrets: &Secrets) -> Self {
        let draws = Arc::new(Mutex::new(Draws::seeded(seed)));
        let mut engine = Handlebars::new();
        helpers::register(&mut engine, &draws);
        let known = secrets.clone();
        // An escaped secret would no longer be recognised, and so not masked.
        engine.register_escape_fn(move |text| {
            if escaping == Escaping::None || known.appear_in(text) { text.to_owned() } else { escape(text) }
        });
        let run_id = faker::uuid(&mut draws.lock().random);
        let values = Value::Object(Default::default()).into();
        let mut scope = Self { engine, values, draws, secrets: secrets.clone() };
        for (name, value) in std::env::vars_os() {
            scope.set(&name.to_string_lossy(), &value.to_string_lossy());
        }
        scope.set_varying("RUN_ID", &run_id);
        scope.set_varying("TEMP_DIR", &std::env::temp_dir().to_string_lossy());
        scope.set_varying("TEST_DIR", &folder.to_string_lossy());
        scope
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.values.data_mut()[name] = value.into();
    }

    /// For a value that another run will not share.
    pub fn set_varying(&mut self, name: &str, value: &str) {
        self.set(name, value);
        self.draws.lock().note(name, value);
    }

    /// Renders each variable after those that it names, and else in the file's order.
    pub fn define(&mut self, variables: &Pairs) {
        let mut waiting: Vec<_> = variables.0.iter().map(|(name, text)| (name, text, names_in(&text.value))).collect();
        let mut undefined: HashSet<&str> = variables.0.iter().map(|(name, _)| name.as_str()).collect();
        while !waiting.is_empty() {
            let is_ready =
                |name: &str, needs: &[&str]| needs.iter().all(|need| *need == name || !undefined.contains(need));
            let next = waiting.iter().position(|(name, _, needs)| is_ready(name, needs)).unwrap_or(0);
            let (name, text, _) = waiting.remove(next);
            let value = self.render(&text.value);
            self.secrets.add_variable(name, &value);
            self.set(name, &value);
            undefined.remove(name.as_str());
        }
    }

    /// A template that is broken, or that grows too large, stays as it is.
    pub fn render(&self, template: &str) -> String {
        if !template.contains("{{") || self.draws.lock().is_spent() || excess(template).is_some() {
            return template.to_owned();
        }
        let mut output = Bounded(Vec::new());
        let rendered = self.engine.render_template_with_context_to_write(template, &self.values, &mut output);
        match rendered.and(self.draws.lock().spend(output.0.len())) {
            Ok(()) => String::from_utf8_lossy(&output.0).into_owned(),
            Err(_) => template.to_owned(),
        }
    }

    /// What was drawn or set so far that differs between runs, under names that do not.
    pub fn varying(&self) -> Vec<(String, String)> {
        self.draws.lock().varying.clone()
    }
}

/// Why the template cannot be rendered.
pub fn flaw(template: &str) -> Option<String> {
    excess(template)
        .or_else(|| Template::compile(template).err().map(|error| excerpt(&error.reason().to_string(), 120)))
}

fn excess(template: &str) -> Option<String> {
    static PARTIAL: LazyLock<Regex> = pattern!(r"\{\{[~#\s]*[>*]");
    static PLAIN_NAME: LazyLock<Regex> = pattern!(r"\{\{ *[A-Za-z0-9_.-]+ *\}\}");
    if PARTIAL.is_match(template) {
        return Some("there are no partials".to_owned());
    }
    // Parentheses nest only inside a tag that is more than a name.
    let has_calls = PLAIN_NAME.replace_all(template, "").contains("{{");
    let is_passed =
        |(opener, limit): &(&str, usize)| (has_calls || *opener == "{{") && template.matches(opener).count() > *limit;
    if let Some((opener, limit)) = OPENER_LIMITS.into_iter().find(is_passed) {
        return Some(format!("it has `{opener}` more than {limit} times"));
    }
    let (mut blocks, mut chained) = (0_usize, 0);
    for tag in tags(template) {
        blocks = (blocks + usize::from(tag.starts_with(['#', '^']))).saturating_sub(usize::from(tag.starts_with('/')));
        chained = if blocks == 0 { 0 } else { chained + usize::from(tag.starts_with("else ")) };
        if blocks + chained + tag.matches(['(', '[', '{']).count() > NESTING_LIMIT {
            return Some(format!("it is nested more than {NESTING_LIMIT} deep"));
        }
    }
    None
}

fn tags(template: &str) -> impl Iterator<Item = &str> {
    TAG.captures_iter(template).map(|found| found.extract::<1>().1[0])
}

fn names_in(template: &str) -> Vec<&str> {
    tags(template).flat_map(|tag| tag.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')).collect()
}

fn escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")];
    entities.into_iter().fold(text.to_owned(), |text, (character, entity)| text.replace(character, entity))
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > SIZE_LIMIT {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
