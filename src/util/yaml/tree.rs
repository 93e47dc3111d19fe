//! YAML as a tree that keeps lines and the spelling of scalars.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Number, Value};

use super::Flaw;
use crate::util::json::{PER_CONTAINER, PER_VALUE};
use crate::util::text::{clip, count, pattern};

const DEPTH_LIMIT: usize = 64;
/// Of memory as JSON, with every alias written out. Readers make a few copies of that.
pub const WEIGHT_LIMIT: usize = 32 << 20;
/// The parser holds every token of a `{…}` or `[…]` that could yet turn out to be a key, before it gives any event.
const TOKEN_LIMIT: usize = 500_000;

/// How many times the limits on size a kind of file may take.
#[derive(Clone, Copy)]
pub enum Room {
    Usual = 1,
    /// For a list of many thousands of entries.
    Double = 2,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    /// Unquoted, so it may mean a number, a boolean or null.
    Plain(Arc<str>),
    Quoted(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[(Node, Node)]>),
}

impl Node {
    /// A scalar as it was written.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Some(text),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Plain(text) if ["", "~", "null", "Null", "NULL"].contains(&&**text))
    }

    /// A map's value under this key, in any letter case.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Kind::Map(entries) = &self.kind else { return None };
        let is_it = |name: &Self| name.text().is_some_and(|name| name.eq_ignore_ascii_case(key));
        entries.iter().find(|(name, _)| is_it(name)).map(|(_, value)| value)
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            _ if self.is_null() => Value::Null,
            Kind::Plain(text) => match &**text {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                text => number(text).map_or_else(|| text.into(), Value::Number),
            },
            Kind::Quoted(text) => (**text).into(),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value.to_json())).collect()
            }
        }
    }
}

pub(super) fn number(text: &str) -> Option<Number> {
    let digits = text.trim_start_matches(['+', '-']);
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let text = text.replace('_', "");
    // As Go reads them, so a file mode of 0644 is octal.
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)].into_iter().find_map(|(prefix, radix)| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with(['+', '-']))?;
        i64::from_str_radix(digits, radix).ok()
    });
    prefixed
        .or_else(|| text.parse().ok())
        .map(Number::from)
        .or_else(|| text.parse::<u64>().ok().map(Number::from))
        .or_else(|| Number::from_f64(text.parse().ok()?))
}

/// A node, with its weight and height once aliases are written out.
#[derive(Clone)]
struct Measured {
    node: Node,
    weight: usize,
    height: usize,
}

struct Open {
    line: usize,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
    weight: usize,
    height: usize,
}

/// Respells the two things that JSON has and the YAML parser refuses: tabs between tokens, and surrogate pairs.
fn as_yaml(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = pattern!(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\\\|\t");
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return text.into();
    }
    TOKEN.replace_all(text, |found: &Captures| match &found[0] {
        "\t" => " ".to_owned(),
        escape => serde_json::from_str::<char>(&format!("\"{escape}\""))
            .map_or_else(|_| escape.to_owned(), |character| format!("\\U{:08x}", u32::from(character))),
    })
}

/// Counts words and punctuation, of which there are no fewer than tokens.
fn check_length(text: &str, limit: usize) -> Result<(), Flaw> {
    static TOKEN: LazyLock<Regex> = pattern!(r#"[^ \t\r\n,:\[\]{}"']+|[,:\[\]{}"']"#);
    if text.len() > limit && TOKEN.find_iter(text).nth(limit).is_some() {
        return Err(Flaw { line: None, cause: format!("it has over {} and marks", count(limit, "word")) });
    }
    Ok(())
}

/// The root, and its weight.
pub(super) fn parse(text: &str, room: Room) -> Result<(Node, usize), Flaw> {
    let most_weight = WEIGHT_LIMIT * room as usize;
    check_length(text, TOKEN_LIMIT * room as usize)?;
    let text = &*as_yaml(text);
    let (mut open, mut anchors, mut root) = (Vec::<Open>::new(), HashMap::<usize, Measured>::new(), None);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax(text, error.marker().line(), error.info()))?;
        let line = span.start.line();
        let (anchor, done) = match event {
            Event::Scalar(value, style, anchor, tag) => {
                let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                let weight = PER_VALUE + value.len();
                let kind = if is_plain { Kind::Plain(value.into()) } else { Kind::Quoted(value.into()) };
                (anchor, Measured { node: Node { line, kind }, weight, height: 0 })
            }
            Event::Alias(anchor) => {
                (0, anchors.get(&anchor).cloned().ok_or_else(|| Flaw::at(line, "an alias refers to its own parent"))?)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let is_map = matches!(event, Event::MappingStart(..));
                let weight = PER_VALUE + PER_CONTAINER;
                open.push(Open { line, anchor, is_map, children: Vec::new(), weight, height: 0 });
                check_depth(open.len(), line)?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { line, anchor, is_map, children, weight, height }) = open.pop() else { continue };
                let kind = if is_map { map(&children)? } else { Kind::List(children.into()) };
                (anchor, Measured { node: Node { line, kind }, weight, height: height + 1 })
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, done.clone());
        }
        check_depth(open.len() + done.height, line)?;
        match open.last_mut() {
            Some(parent) => {
                (parent.weight, parent.height) = (parent.weight + done.weight, parent.height.max(done.height));
                if parent.weight > most_weight {
                    let limit = most_weight >> 20;
                    return Err(Flaw::at(
                        line,
                        format!("with its aliases written out, this takes over {limit} MiB of memory"),
                    ));
                }
                parent.children.push(done.node);
            }
            None if done.node.is_null() => {}
            None if root.is_some() => {
                return Err(Flaw::at(done.node.line, "a second document starts here; give each its own file"));
            }
            None => root = Some((done.node, done.weight)),
        }
    }
    Ok(root.unwrap_or((Node { line: 1, kind: Kind::Plain("".into()) }, 0)))
}

fn check_depth(depth: usize, line: usize) -> Result<(), Flaw> {
    if depth > DEPTH_LIMIT {
        Err(Flaw::at(line, format!("this is nested more than {DEPTH_LIMIT} deep")))
    } else {
        Ok(())
    }
}

fn syntax(text: &str, line: usize, cause: &str) -> Flaw {
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    // The parser takes these two for text, and stumbles only later.
    let earlier = |is_it: fn(&str) -> bool| text.lines().take(line).position(is_it).map(|index| index + 1);
    let hint = if written.starts_with('\t') {
        "; indent with spaces, not tabs".to_owned()
    } else if written.starts_with("```") {
        "; remove the Markdown fence".to_owned()
    } else if written.contains(": {{") || written.contains("- {{") {
        "; put quotes around a value that starts with {{".to_owned()
    } else if let Some(line) = earlier(|text| text.contains(":\u{a0}") || text.starts_with('\u{a0}')) {
        format!("; line {line} has a no-break space in place of a plain one")
    } else if let Some(line) = earlier(|text| text.trim_start().starts_with("//")) {
        format!("; line {line} has a // comment, but a comment starts with #")
    } else {
        String::new()
    };
    Flaw::at(line, format!("not valid YAML: {cause}{hint}"))
}

fn map(children: &[Node]) -> Result<Kind, Flaw> {
    if let Some(template) = unquoted_template(children) {
        return Ok(Kind::Quoted(template.into()));
    }
    let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        match (key.text(), &key.kind, &value.kind) {
            (None, ..) => {
                return Err(Flaw::at(key.line, "a key must be text; put quotes around a value with {{ in it"));
            }
            (Some("<<"), Kind::Plain(_), Kind::Map(_)) => merged.push(value),
            (Some("<<"), Kind::Plain(_), Kind::List(sources)) => merged.extend(sources.iter()),
            (Some(name), ..) if !keys.insert(name) => {
                return Err(Flaw::at(key.line, format!("the key `{}` is given twice", clip(name, 60))));
            }
            _ => entries.push((key.clone(), value.clone())),
        }
    }
    for source in merged {
        let Kind::Map(inherited) = &source.kind else { return Err(Flaw::at(source.line, "`<<` takes maps")) };
        entries.extend(inherited.iter().filter(|(key, _)| key.text().is_some_and(|name| keys.insert(name))).cloned());
    }
    Ok(Kind::Map(entries.into()))
}

/// YAML reads an unquoted `{{NAME}}` as a map whose one key is a map, but its author meant the text.
fn unquoted_template(children: &[Node]) -> Option<String> {
    let [key, value] = children else { return None };
    let inner = match &key.kind {
        Kind::Map(inner) if matches!(&inner[..], [(_, value)] if value.is_null()) => inner[0].0.text()?,
        Kind::Quoted(text) if text.starts_with("{{") => text.strip_prefix('{')?.strip_suffix('}')?,
        _ => return None,
    };
    value.is_null().then(|| ["{{", inner, "}}"].concat())
}
