//! Checks that the wire formats share.

use serde_json::Value;

pub type Checked<T = ()> = Result<T, String>;

pub fn ensure(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("scripted model: {rule}")) }
}

/// An object with no other fields than these.
pub fn only(value: &Value, fields: &str) -> Checked {
    let object = value.as_object().ok_or(format!("scripted model: {value} is not an object"))?;
    object.keys().try_for_each(|key| ensure(fields.split(' ').any(|field| field == key), &format!("no field {key}")))
}

/// A string that is not blank.
pub fn text<'a>(parent: &'a Value, field: &str) -> Checked<&'a str> {
    let text = parent[field].as_str().unwrap_or_default();
    ensure(!text.trim().is_empty(), &format!("{field} must be text that is not blank")).map(|()| text)
}

/// An array that is not empty.
pub fn list<'a>(parent: &'a Value, field: &str) -> Checked<&'a [Value]> {
    let items = parent[field].as_array().map_or(&[][..], Vec::as_slice);
    ensure(!items.is_empty(), &format!("{field} must be a list that is not empty")).map(|()| items)
}

pub fn optional_list<'a>(parent: &'a Value, field: &str) -> Checked<&'a [Value]> {
    if parent.get(field).is_some() { list(parent, field) } else { Ok(&[]) }
}

pub fn is_name(name: &str, punctuation: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || punctuation.contains(each))
}

pub fn name(parent: &Value, field: &str) -> Checked<String> {
    let name = text(parent, field)?;
    ensure(is_name(name, "_-"), &format!("{field} must match ^[a-zA-Z0-9_-]{{1,64}}$")).map(|()| name.to_owned())
}

/// Adds a tool to those offered.
pub fn offer(tools: &mut Vec<String>, tool: &Value, schema: &Value) -> Checked {
    let name = name(tool, "name")?;
    ensure(!tools.contains(&name), "tool names must be unique")?;
    ensure(
        schema["type"] == "object" && schema["properties"].is_object(),
        "the root must be an object with properties",
    )?;
    ensure(["anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(key).is_none()), "no combinator at the root")?;
    tools.push(name);
    Ok(())
}

/// The calls that still need a result: id and tool.
#[derive(Default)]
pub struct Pending(Vec<(String, String)>);

impl Pending {
    pub fn add(&mut self, id: &str, tool: String) {
        self.0.push((id.to_owned(), tool));
    }

    /// The tool that was called.
    pub fn answer(&mut self, id: &str) -> Checked<String> {
        let place = self.0.iter().position(|(known, _)| known == id);
        Ok(self.0.remove(place.ok_or("scripted model: a result must answer a call of the turn before")?).1)
    }

    pub fn settled(&self) -> Checked {
        ensure(self.0.is_empty(), "every call needs its result straight after it")
    }
}
