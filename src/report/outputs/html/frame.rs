//! What all pages share: the templates, their escaping, the stylesheet and the Content-Security-Policy.

use std::sync::LazyLock;

use base64::Engine;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, HtmlEscape, UndefinedBehavior, Value, context, escape_formatter};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::report::outputs::wording;
use crate::util::text::{count, printable};

/// With line feeds alone, whatever the checkout has: a browser hashes it so.
pub static STYLESHEET: LazyLock<String> = LazyLock::new(|| include_str!("style.css").replace('\r', ""));

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("the default delimiters are valid"));
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => Ok(out.write_str(&escape(text))?),
        _ => escape_formatter(out, state, value),
    });
    templates.add_filter("prose", prose);
    templates.add_filter("seconds", wording::seconds);
    templates.add_filter("grouped", |number: u64| indicatif::HumanCount(number).to_string());
    templates.add_filter("counted", |number: usize, noun: String| count(number, &noun));
    templates.add_filter("json", |value: Serde<serde_json::Value>| value.0.to_string());
    let hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(STYLESHEET.as_bytes()));
    templates.add_global("style_hash", Value::from_safe_string(hash));
    templates.add_global("style", Value::from_safe_string(STYLESHEET.clone()));
    for (name, source) in templates![
        "frame.html",
        "report.html",
        "summary.html",
        "baseline.html",
        "findings.html",
        "tools.html",
        "conformance.html",
        "evals.html",
        "load.html"
    ] {
        templates.add_template(name, source).expect("a bundled template compiles");
    }
    templates
});

/// The shared templates and some more, each given as its name and source.
pub fn templates_with(more: &[(&'static str, &'static str)]) -> Environment<'static> {
    let mut templates = TEMPLATES.clone();
    for (name, source) in more {
        templates.add_template(name, source).expect("a bundled template compiles");
    }
    templates
}

/// Where a page stands. The default is a file on its own.
#[derive(Debug, Default, Serialize)]
pub struct Frame<'a> {
    /// The relative URL of a copy of [`STYLESHEET`], which the page then does not embed.
    pub stylesheet: Option<&'a str>,
    /// The relative URL that the name in the page's header leads to.
    pub home: Option<&'a str>,
}

impl Frame<'_> {
    /// Renders a template that extends `frame.html`.
    pub fn render(&self, template: &str, content: Value) -> String {
        self.render_from(&TEMPLATES, template, content)
    }

    pub fn render_from(&self, templates: &Environment, template: &str, content: Value) -> String {
        let page =
            templates.get_template(template).and_then(|page| page.render(context!(frame => Serde(self), ..content)));
        page.expect("a bundled template fits its content")
    }
}

/// Also for a page that is printed to a terminal or a CI log.
fn escape(text: &str) -> String {
    let lines: Vec<_> =
        text.split('\n').map(|line| printable(&line.trim_end_matches('\r').replace('\t', "    "))).collect();
    HtmlEscape(&lines.join("\n")).to_string().replace("::", "&#58;:").replace("##[", "##&#91;")
}

/// Sets what is in backticks as code.
fn prose(text: String) -> Value {
    let pieces: Vec<_> = text.split('`').collect();
    if pieces.len().is_multiple_of(2) || text.contains("``") {
        return Value::from(text.as_str());
    }
    let set = |(index, piece): (usize, &str)| match index % 2 {
        0 => escape(piece),
        _ => format!("<code>{}</code>", escape(piece)),
    };
    Value::from_safe_string(pieces.into_iter().enumerate().map(set).collect())
}

pub fn list<T>(items: impl IntoIterator<Item = T>, view: impl FnMut(T) -> Value) -> Value {
    Value::from(items.into_iter().map(view).collect::<Vec<_>>())
}
