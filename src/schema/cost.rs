//! About how much memory a schema takes once compiled, told beforehand: `\p{L}{200}` takes over 30 MB.

use std::collections::HashSet;
use std::sync::LazyLock;

use fancy_regex::Expr;
use regex::Regex;
use serde_json::Value;

use crate::util::text::pattern;

// Measured over whole audits, in which a pattern is compiled twice.
const PER_SUBSCHEMA: usize = 4 << 10;
const PER_PATTERN: usize = 16 << 10;
const PER_CHARACTER: usize = 256;
/// A class that goes beyond ASCII needs states for each length of UTF-8.
const PER_WIDE_CLASS: usize = 4 << 10;
const PER_UNICODE_PROPERTY: usize = 170 << 10;

#[derive(Default)]
pub struct Cost {
    pub subschemas: usize,
    pub patterns: usize,
}

impl Cost {
    /// Of every schema in the value.
    pub fn of(value: &Value) -> Self {
        let (mut cost, mut sources, mut stack) = (Self::default(), HashSet::new(), vec![value]);
        while let Some(value) = stack.pop() {
            stack.extend(value.as_array().into_iter().flatten());
            let Value::Object(keywords) = value else { continue };
            cost.subschemas += PER_SUBSCHEMA;
            sources.extend(keywords.get("pattern").and_then(Value::as_str));
            let keyed = keywords.get("patternProperties").and_then(Value::as_object);
            sources.extend(keyed.into_iter().flatten().map(|(source, _)| source.as_str()));
            stack.extend(keywords.values());
        }
        Self { patterns: sources.into_iter().map(of_pattern).fold(0, usize::saturating_add), ..cost }
    }

    /// Nothing for patterns that are refused, since they are never compiled.
    pub fn total(&self) -> usize {
        self.subschemas + if self.patterns > super::limits::MAX_PATTERN_BYTES { 0 } else { self.patterns }
    }
}

fn of_pattern(source: &str) -> usize {
    static COUNT: LazyLock<Regex> = pattern!(r"[{,]([0-9]+),?\}");
    let body = match Expr::parse_tree(source) {
        Ok(tree) => of_expression(&tree.expr),
        // The validator rewrites some that this parser refuses, so the worst is assumed.
        Err(_) => (COUNT.captures_iter(source).map(|count| count[1].parse().unwrap_or(usize::MAX).max(1)))
            .fold(of_class(source), usize::saturating_mul),
    };
    body.saturating_add(PER_PATTERN)
}

/// The parser bounds the depth.
fn of_expression(expression: &Expr) -> usize {
    match expression {
        Expr::Any { .. } => PER_WIDE_CLASS,
        Expr::Literal { val, .. } => val.len() * PER_CHARACTER,
        Expr::Delegate { inner, .. } => of_class(inner),
        Expr::Repeat { child, lo, hi, .. } => {
            of_expression(child).max(PER_CHARACTER).saturating_mul(if *hi == usize::MAX { *lo } else { *hi }.max(1))
        }
        other => other.children_iter().map(of_expression).fold(0, usize::saturating_add),
    }
}

fn of_class(source: &str) -> usize {
    static WIDE: LazyLock<Regex> = pattern!(r"\[\^|\\[sSDWux]|[^\x00-\x7f]");
    let kind = if source.contains(r"\p") || source.contains(r"\P") {
        PER_UNICODE_PROPERTY
    } else if WIDE.is_match(source) {
        PER_WIDE_CLASS
    } else {
        0
    };
    kind + PER_CHARACTER * (1 + source.len() / 16)
}
