//! Prompts, resources and resource templates, described as tools so that one fuzzer and one set of rules serve all.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::{ItemKind, Tool};
use crate::report::{PROMPT_PREFIX, RESOURCE_PREFIX};
use crate::util::json;
use crate::util::text::pattern;

static EXPRESSION: LazyLock<Regex> = pattern!(r"\{([+#./;?&]?)([^{}]*)\}");
const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const UNSAFE_IN_URI: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'{').add(b'}').add(b'%');

fn described(
    name: String,
    kind: ItemKind,
    definition: &Value,
    properties: Map<String, Value>,
    required: Vec<String>,
) -> Tool {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let mut tool = Tool::new(
        json!({"name": name, "description": definition["description"], "inputSchema": schema, "annotations": {"readOnlyHint": true}}),
    );
    tool.kind = kind;
    tool
}

pub fn prompt(definition: &Value) -> Option<Tool> {
    let name = definition["name"].as_str()?;
    let arguments = || {
        json::items(&definition["arguments"])
            .iter()
            .filter_map(|argument| Some((argument["name"].as_str()?.to_owned(), argument)))
    };
    let properties = arguments()
        .map(|(name, argument)| (name, json!({"type": "string", "description": json::text(&argument["description"])})))
        .collect();
    let required: std::collections::BTreeSet<_> =
        arguments().filter(|(_, argument)| argument["required"] == true).map(|(name, _)| name).collect();
    Some(described(
        format!("{PROMPT_PREFIX}{name}"),
        ItemKind::Prompt(name.to_owned()),
        definition,
        properties,
        required.into_iter().collect(),
    ))
}

/// A listed resource is a template with no variables.
pub fn resource(definition: &Value) -> Option<Tool> {
    let template = definition["uriTemplate"].as_str().or(definition["uri"].as_str())?;
    let names = EXPRESSION
        .captures_iter(template)
        .flat_map(|expression| variables(&expression[2]).map(str::to_owned).collect::<Vec<_>>());
    let properties: Map<_, _> = names.map(|name| (name, json!({"type": "string"}))).collect();
    let required = properties.keys().cloned().collect();
    Some(described(
        format!("{RESOURCE_PREFIX}{template}"),
        ItemKind::Resource(template.to_owned()),
        definition,
        properties,
        required,
    ))
}

fn variables(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter_map(|variable| variable.split([':', '*']).next())
}

/// Expands an RFC 6570 template with single values.
pub fn expand(template: &str, arguments: &Value) -> String {
    let expand_one = |expression: &Captures| {
        let operator = &expression[1];
        let escaped = if matches!(operator, "+" | "#") { UNSAFE_IN_URI } else { ALL_BUT_UNRESERVED };
        let parts = variables(&expression[2]).filter_map(|name| {
            let value = arguments.get(name).filter(|value| !value.is_null())?;
            let text = utf8_percent_encode(&json::as_text(value), escaped).to_string();
            Some(if matches!(operator, ";" | "?" | "&") { format!("{name}={text}") } else { text })
        });
        let (lead, separator) = match operator {
            "" | "+" => ("", ","),
            "#" => ("#", ","),
            "?" => ("?", "&"),
            other => (other, other),
        };
        parts
            .enumerate()
            .map(|(index, part)| format!("{}{part}", if index == 0 { lead } else { separator }))
            .collect::<String>()
    };
    EXPRESSION.replace_all(template, expand_one).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_expand_by_their_operator() {
        let arguments = json!({"a": "x/y z", "n": 2});
        assert_eq!(expand("r://{a}/{+a}{/n,none}{?n,a}", &arguments), "r://x%2Fy%20z/x/y%20z/2?n=2&a=x%2Fy%20z");
    }
}
