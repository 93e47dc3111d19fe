//! Tools under names that every provider takes, and the way back to the server's names.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::schema;
use crate::evals::model::{Message, ToolCall, Turn};
use crate::util::json::{items, text};
use crate::util::text::{head, stable_hash};

const LONGEST_NAME: usize = 64;

pub struct Toolbox {
    pub tools: Vec<Offered>,
    names: Aliases,
}

pub struct Offered {
    pub name: String,
    /// Never empty.
    pub description: String,
    pub schema: Value,
    keys: Aliases,
}

impl Toolbox {
    pub fn new(tools: &[Value], plain_schemas: bool) -> Self {
        let names = Aliases::new(tools.iter().map(|tool| text(&tool["name"])), is_tool_name);
        let mut seen = HashSet::new();
        let distinct = tools.iter().filter(|tool| seen.insert(text(&tool["name"])));
        let tools = distinct.map(|tool| Offered::new(tool, names.alias(text(&tool["name"])), plain_schemas)).collect();
        Self { tools, names }
    }

    pub fn alias(&self, name: &str) -> String {
        self.names.alias(name)
    }

    /// An earlier call as the provider takes it back. Most take only an object, so malformed arguments become an
    /// empty one; the call's result says what was wrong.
    pub fn bend(&self, call: &ToolCall) -> ToolCall {
        let name = self.alias(&call.name);
        let arguments = call.arguments.as_object().cloned().unwrap_or_default();
        let arguments = match self.keys(&name) {
            Some(keys) => rename(arguments, |key| keys.known_alias(key).unwrap_or(key).to_owned()),
            None => arguments,
        };
        ToolCall { id: call.id.clone(), name, arguments: arguments.into() }
    }

    /// The turn in the server's names. A call gets an id if it has none of its own.
    pub fn restore(&self, mut turn: Turn, history: &[Message]) -> Turn {
        let earlier = history.iter().flat_map(|message| match message {
            Message::Assistant(turn) => turn.calls.as_slice(),
            _ => &[],
        });
        let mut ids: HashSet<String> = earlier.map(|call| call.id.clone()).collect();
        for call in &mut turn.calls {
            let mut number = ids.len();
            while call.id.is_empty() || !ids.insert(call.id.clone()) {
                number += 1;
                call.id = format!("call{number:05}");
            }
            if let (Some(keys), Value::Object(arguments)) = (self.keys(&call.name), &mut call.arguments) {
                *arguments = rename(std::mem::take(arguments), |key| keys.original(key));
            }
            call.name = self.names.original(&call.name);
        }
        turn
    }

    fn keys(&self, alias: &str) -> Option<&Aliases> {
        self.tools.iter().find(|tool| tool.name == alias).map(|tool| &tool.keys)
    }
}

impl Offered {
    fn new(tool: &Value, name: String, plain_schema: bool) -> Self {
        let mut schema = schema::bend(&tool["inputSchema"], plain_schema);
        let properties = schema["properties"].as_object().cloned().unwrap_or_default();
        let keys = Aliases::new(properties.keys().map(String::as_str), is_property_key);
        schema["properties"] = rename(properties, |key| keys.alias(key)).into();
        if let Some(required) = schema.get_mut("required") {
            *required = items(required).iter().map(|key| keys.alias(text(key))).collect();
        }
        let mut said = ["description", "title", "name"].iter().map(|field| text(&tool[field]));
        let description = said.find(|said| !said.trim().is_empty()).unwrap_or(&name).to_owned();
        Self { name, description, schema, keys }
    }
}

fn rename(object: Map<String, Value>, new_key: impl Fn(&str) -> String) -> Map<String, Value> {
    object.into_iter().map(|(key, value)| (new_key(&key), value)).collect()
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

/// Gemini adds the rule on the first character.
fn is_tool_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.chars().all(is_name_character)
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// Anthropic's rule for the arguments at the top.
fn is_property_key(key: &str) -> bool {
    (1..=LONGEST_NAME).contains(&key.len()) && key.chars().all(|each| is_name_character(each) || each == '.')
}

/// Stand-ins for the names that break a rule. No two are alike, and none is another's real name.
struct Aliases {
    is_valid: fn(&str) -> bool,
    taken: HashSet<String>,
    /// The original, then its alias.
    pairs: Vec<(String, String)>,
}

impl Aliases {
    fn new<'a>(names: impl Iterator<Item = &'a str>, is_valid: fn(&str) -> bool) -> Self {
        let (valid, invalid): (Vec<_>, Vec<_>) = names.map(str::to_owned).partition(|name| is_valid(name));
        let mut aliases = Self { is_valid, taken: valid.into_iter().collect(), pairs: Vec::new() };
        for name in invalid {
            let alias = aliases.alias(&name);
            aliases.taken.insert(alias.clone());
            aliases.pairs.push((name, alias));
        }
        aliases
    }

    fn known_alias(&self, name: &str) -> Option<&str> {
        self.pairs.iter().find(|(original, _)| original == name).map(|(_, alias)| alias.as_str())
    }

    /// Also for a name that is not in the list, such as one that the model made up.
    fn alias(&self, name: &str) -> String {
        if let Some(alias) = self.known_alias(name).or((self.is_valid)(name).then_some(name)) {
            return alias.to_owned();
        }
        let mut stem = name.replace(|character| !is_name_character(character), "_");
        if !(self.is_valid)(head(&stem, 1)) {
            stem.insert(0, '_');
        }
        let mut alias = stem.clone();
        while alias.len() > LONGEST_NAME || self.taken.contains(&alias) {
            alias = format!("{}_{:08x}", head(&stem, LONGEST_NAME - 9), stable_hash(&[name, &alias]) >> 32);
        }
        alias
    }

    fn original(&self, alias: &str) -> String {
        self.pairs.iter().find(|(_, known)| known == alias).map_or(alias, |(original, _)| original).to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn call(id: &str, name: &str, arguments: Value) -> ToolCall {
        ToolCall { id: id.into(), name: name.into(), arguments }
    }

    #[test]
    fn bent_names_are_valid_distinct_and_reversible() {
        let (long, longer) = ("x".repeat(70), "x".repeat(71));
        let names = ["a.b", "a/b", "a_b", "3d", "_3d", "", "天气", "时间", &long, &longer];
        let toolbox = Toolbox::new(&names.map(|name| json!({"name": name})), false);
        for (name, tool) in names.iter().zip(&toolbox.tools) {
            assert!(is_tool_name(&tool.name), "{}", tool.name);
            assert_eq!(toolbox.names.original(&tool.name), *name);
        }
        assert_eq!(toolbox.alias("a_b"), "a_b");
    }

    #[test]
    fn argument_names_are_bent_there_and_back() {
        let schema = json!({"properties": {"$top": {"type": "integer"}}, "required": ["$top"]});
        let toolbox = Toolbox::new(&[json!({"name": "list.all", "inputSchema": schema})], false);
        assert_eq!(toolbox.tools[0].schema["required"], json!(["_top"]));
        let bent = toolbox.bend(&call("1", "list.all", json!({"$top": 1})));
        assert_eq!((bent.name.as_str(), &bent.arguments), ("list_all", &json!({"_top": 1})));
        let turn = toolbox.restore(Turn { calls: vec![bent], ..Turn::default() }, &[]);
        assert_eq!((turn.calls[0].name.as_str(), &turn.calls[0].arguments), ("list.all", &json!({"$top": 1})));
    }

    #[test]
    fn missing_and_repeated_ids_are_replaced() {
        let turn =
            |ids: &[&str]| Turn { calls: ids.iter().map(|id| call(id, "t", json!({}))).collect(), ..Turn::default() };
        let restored = Toolbox::new(&[], false).restore(turn(&["", "a", "b"]), &[Message::Assistant(turn(&["a"]))]);
        let ids: Vec<_> = restored.calls.iter().map(|call| call.id.as_str()).collect();
        assert_eq!(ids, ["call00002", "call00003", "b"]);
    }
}
