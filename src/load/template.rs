//! A step's arguments, with variables that are filled in each time it is sent.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::catalog::generate::parse_loosely;
use crate::util::json;
use crate::util::text::{clip, nearest, pattern};

const KNOWN: [&str; 6] = ["random.string", "random.tool", "random.uri", "previous", "fixture", "decoy"];

#[derive(Debug, Clone, PartialEq)]
pub enum Variable {
    RandomString,
    RandomTool,
    RandomUri,
    /// With the path into the result.
    Previous(Vec<String>),
    Fixture,
    MockWeb,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Template {
    Fixed(Value),
    /// A whole string, which takes its value's type.
    Variable(Variable),
    /// Text with variables in it.
    Text(Vec<Self>),
    List(Vec<Self>),
    Map(Vec<(String, Self)>),
}

#[derive(Debug, thiserror::Error)]
#[error("there is no variable `{{{{{given}}}}}`; the nearest is `{{{{{nearest}}}}}`")]
pub struct UnknownVariable {
    given: String,
    nearest: &'static str,
}

impl Variable {
    fn named(name: &str) -> Result<Self, UnknownVariable> {
        let (first, path) = name.split_once('.').unwrap_or((name, ""));
        Ok(match name.to_lowercase().as_str() {
            "random.string" => Self::RandomString,
            "random.tool" => Self::RandomTool,
            "random.uri" => Self::RandomUri,
            "fixture" => Self::Fixture,
            "decoy" => Self::MockWeb,
            _ if first.eq_ignore_ascii_case("previous") => {
                Self::Previous(path.split(['.', '[', ']']).filter(|key| !key.is_empty()).map(str::to_owned).collect())
            }
            _ => {
                return Err(UnknownVariable {
                    given: clip(name, 60),
                    nearest: nearest(name, KNOWN).unwrap_or_default(),
                });
            }
        })
    }
}

impl Template {
    pub fn of(value: &Value) -> Result<Self, UnknownVariable> {
        Ok(match value {
            Value::String(text) => Self::of_text(text)?,
            Value::Array(items) => Self::List(items.iter().map(Self::of).collect::<Result<_, _>>()?),
            Value::Object(map) => {
                Self::Map(map.iter().map(|(key, value)| Ok((key.clone(), Self::of(value)?))).collect::<Result<_, _>>()?)
            }
            other => Self::Fixed(other.clone()),
        })
    }

    fn of_text(text: &str) -> Result<Self, UnknownVariable> {
        static PLACE: LazyLock<Regex> = pattern!(r"\{\{\s*([^{}]*?)\s*\}\}");
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in PLACE.captures_iter(text) {
            let whole = found.get_match();
            parts.extend((done < whole.start()).then(|| Self::Fixed(text[done..whole.start()].into())));
            parts.push(Self::Variable(Variable::named(&found[1])?));
            done = whole.end();
        }
        parts.extend((done < text.len() || text.is_empty()).then(|| Self::Fixed(text[done..].into())));
        Ok(if parts.len() == 1 { parts.remove(0) } else { Self::Text(parts) })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn uses(&self, variable: &Variable) -> bool {
        match self {
            Self::Fixed(_) => false,
            Self::Variable(own) => own == variable,
            Self::Text(parts) | Self::List(parts) => parts.iter().any(|part| part.uses(variable)),
            Self::Map(entries) => entries.iter().any(|(_, value)| value.uses(variable)),
        }
    }

    /// If a variable has no value, the key, array item or string that holds it is left out.
    pub fn fill(&self, value_of: &mut impl FnMut(&Variable) -> Option<Value>) -> Option<Value> {
        Some(match self {
            Self::Fixed(value) => value.clone(),
            Self::Variable(variable) => value_of(variable)?,
            Self::Text(parts) => {
                parts.iter().map(|part| Some(json::as_text(&part.fill(value_of)?))).collect::<Option<String>>()?.into()
            }
            Self::List(items) => items.iter().filter_map(|item| item.fill(value_of)).collect(),
            Self::Map(entries) => {
                entries.iter().filter_map(|(key, value)| Some((key.clone(), value.fill(value_of)?))).collect()
            }
        })
    }
}

/// The value at this path in a result; or else in what the result carries, which is where a tool puts an id.
pub fn look_up(method: &str, result: &Value, path: &[String]) -> Option<Value> {
    fn child<'a>(value: &'a Value, key: &String) -> Option<&'a Value> {
        if value.is_array() { value.get(key.parse::<usize>().ok()?) } else { value.get(key) }
    }
    let walk = |root: &Value| path.iter().try_fold(root, child).cloned();
    let raw = if method == "tools/list" { &result["tools"] } else { result };
    [raw, &result["structuredContent"], &result["contents"][0]]
        .into_iter()
        .find_map(walk)
        .or_else(|| walk(&parse_loosely(json::text(&result["content"][0]["text"]))?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn variables_are_filled_at_any_depth_and_keep_their_type() {
        let written = json!({"a": [{"id": "{{previous.item.ids.1}}"}], "b": "n-{{ Previous.item.ids[0] }}", "c": "{{previous.no}}"});
        let result = json!({"content": [{"type": "text", "text": r#"{"item": {"ids": [7, 8]}}"#}]});
        let filled = Template::of(&written).unwrap().fill(&mut |variable| match variable {
            Variable::Previous(path) => look_up("tools/call", &result, path),
            _ => None,
        });
        assert_eq!(filled, Some(json!({"a": [{"id": 8}], "b": "n-7"})));
    }

    #[test]
    fn the_previous_list_of_tools_is_its_array() {
        let path = ["0".to_owned(), "name".to_owned()];
        assert_eq!(look_up("tools/list", &json!({"tools": [{"name": "a"}]}), &path), Some(json!("a")));
    }
}
