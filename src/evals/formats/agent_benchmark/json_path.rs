//! JSONPath into a tool's reply, and the normal form in which values are compared.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::source::Source;
use super::written::Text;
use crate::evals::agent::MadeCall;
use crate::evals::formats::go;
use crate::util::text::{clip, excerpt, pattern};
use crate::util::yaml::Problem;

/// The parser's time doubles with each level of filters.
const NESTING_LIMIT: usize = 8;

pub struct JsonPath {
    written: String,
    compiled: serde_json_path::JsonPath,
    gives_list: bool,
}

impl JsonPath {
    pub fn compile(text: &Text, source: &Source) -> Result<Self, Problem> {
        static QUOTED: LazyLock<Regex> = pattern!(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'"#);
        let written = text.value.trim();
        let bad =
            |cause: String| source.problem(text.line, format!("`{}` is not a JSONPath: {cause}", clip(written, 80)));
        let syntax = QUOTED.replace_all(written, "");
        if syntax.matches(['?', '(']).count() > NESTING_LIMIT {
            return Err(bad(format!("it has more than {NESTING_LIMIT} filters and parentheses")));
        }
        let compiled = serde_json_path::JsonPath::parse(written).map_err(|error| {
            bad(if written.starts_with('$') { error.to_string() } else { "it must start with `$`".to_owned() })
        })?;
        let gives_list = syntax.contains(['*', ':', ',', '?']) || syntax.contains("..");
        Ok(Self { written: written.to_owned(), compiled, gives_list })
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    /// The normal form of what the path names in the reply, or why there is none.
    pub fn read(&self, call: &MadeCall) -> Result<String, String> {
        let text = first_text(call)?;
        let mut reply: Value =
            serde_json::from_str(text).map_err(|_| format!("the reply is not JSON: {}", excerpt(text, 120)))?;
        reply.sort_all_objects();
        let found = self.compiled.query(&reply);
        if self.gives_list {
            return Ok(normal_form(&found.into_iter().cloned().collect()));
        }
        found.first().map(normal_form).ok_or_else(|| format!("the reply has nothing at {}", self.written))
    }
}

/// The text of the reply's first content item.
pub fn first_text(call: &MadeCall) -> Result<&str, String> {
    let result = call.result.as_ref().map_err(Clone::clone)?;
    result["content"][0]["text"].as_str().ok_or_else(|| "the reply does not start with text".to_owned())
}

pub fn normal_form(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Array(items) => format!("[{}]", items.iter().map(normal_form).collect::<Vec<_>>().join(", ")),
        Value::Number(number) if !number.is_f64() => number.to_string(),
        Value::Number(number) => match number.as_f64() {
            Some(float) if float == float as i64 as f64 => (float as i64).to_string(),
            _ => go::text(value),
        },
        _ => go::text(value),
    }
}
