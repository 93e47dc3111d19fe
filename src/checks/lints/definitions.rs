//! Lints on definitions that count or compare, and so cannot be stated as data.

use serde_json::Value;

use super::lint::Hit;
use super::subschemas::{Outline, Side, Subschema};
use crate::catalog::Tool;
use crate::util::json;
use crate::util::text::{CHARACTERS_PER_TOKEN, count, excerpt};

const CURSOR_NAME_LIMIT: usize = 60;
/// From here, hardly any name for the server is short enough.
const LONG_BY_ITSELF: usize = 50;
const COPILOT_TOOLS: usize = 128;
const OLD_CURSOR_TOOLS: usize = 40;
const COSTLY_TOKENS: usize = 5000;

pub fn long_name(server_name: &str, tool: &Tool) -> Option<Hit> {
    let own = tool.name.chars().count();
    let total = own + server_name.chars().count();
    (total >= CURSOR_NAME_LIMIT)
        .then(|| Hit { is_note: own < LONG_BY_ITSELF, ..Hit::at("/name", count(total, "character")) })
}

pub fn undeclared(outline: &Outline) -> Vec<Hit> {
    let is_whole = |subschema: &&Subschema| {
        !subschema.refines
            && (subschema.depth == 0 || subschema.has(&["properties"]))
            && !subschema.has(&["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"])
            && !subschema.schema["additionalProperties"].is_object()
    };
    let mut hits = Vec::new();
    for Subschema { pointer, schema, .. } in outline.subschemas(Side::Input).iter().filter(is_whole) {
        let mut names = json::items(&schema["required"]).iter().map(Value::as_str).enumerate();
        hits.extend(names.find_map(|(index, name)| {
            let name = name.filter(|name| schema["properties"].get(name).is_none())?;
            Some(Hit::at(format!("{pointer}/required/{index}"), format!("`{}`", excerpt(name, 60))))
        }));
    }
    hits
}

pub fn too_many(tools: &[&Tool]) -> Option<Hit> {
    let number = tools.len();
    (number > OLD_CURSOR_TOOLS).then(|| Hit {
        pointer: None,
        detail: count(number, "tool"),
        is_note: number <= COPILOT_TOOLS,
    })
}

/// Counts what clients pass on to the model.
pub fn cost(tools: &[&Tool]) -> Option<Hit> {
    let size =
        |tool: &Tool| tool.name.len() + tool.description().len() + tool.definition["inputSchema"].to_string().len();
    let sizes: Vec<_> = tools.iter().map(|tool| (size(tool), &tool.name)).collect();
    let tokens = sizes.iter().map(|(size, _)| size).sum::<usize>() / CHARACTERS_PER_TOKEN;
    if tokens <= COSTLY_TOKENS {
        return None;
    }
    let (largest, name) = sizes.into_iter().max()?;
    let most = count(largest / CHARACTERS_PER_TOKEN, "token");
    let detail = format!("{} (`{}` alone {most})", count(tokens, "token"), excerpt(name, 60));
    Some(Hit { detail, ..Hit::default() })
}
