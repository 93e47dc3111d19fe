//! What real models and clients send in place of what the schema asks for.

use serde_json::{Value, json};

use super::interleave;
use crate::schema::{Fill, Kind, Location, Schema};
use crate::util::json;

/// `None` stands for a call with no `arguments` key.
pub fn mistakes(schema: &Schema, base: &Value, choose: &mut dyn FnMut(&Location) -> Vec<Value>) -> Vec<Option<Value>> {
    let full = schema.example(Fill::All, choose).unwrap_or_else(|| base.clone());
    let properties = || schema.locations().iter().filter(|location| !location.is_item);
    let optional = || properties().filter(|location| !location.required);
    let mut put = |base: &Value, location: &Location, value: Value| schema.with(base, &location.pointer, value, choose);

    let nulls = optional().filter_map(|location| put(base, location, Value::Null)).collect();
    let blanks = optional()
        .filter(|location| !location.accepts(Kind::String) || !location.choices.is_empty())
        .filter_map(|location| put(base, location, json!("")))
        .collect();
    let stringified = properties().filter_map(|location| {
        let value =
            base.pointer(&location.pointer).or(full.pointer(&location.pointer)).filter(|value| !value.is_string())?;
        put(base, location, value.to_string().into())
    });
    let stringified = stringified.collect();
    let top_level = optional().filter(|location| location.pointer.rfind('/') == Some(0));
    let all_null = top_level.fold(base.clone(), |case, location| put(&case, location, Value::Null).unwrap_or(case));
    let mut undeclared = base.as_object().cloned().unwrap_or_default();
    undeclared.insert("toolCallId".to_owned(), json!("call_1"));
    let lone_items = json::nodes(base)
        .into_iter()
        .filter_map(|(pointer, value)| json::replaced(base, &pointer, value.get(0)?.clone()))
        .collect();

    let cases = interleave(vec![vec![json!({}), all_null, undeclared.into()], nulls, stringified, blanks, lone_items]);
    std::iter::once(None).chain(cases.into_iter().map(Some)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_send_nulls_strings_and_nothing() {
        let properties = json!({"ids": {"type": "array", "items": {"type": "integer"}}, "limit": {"type": "integer"}});
        let schema =
            Schema::compile(&json!({"type": "object", "properties": properties, "required": ["ids"]})).unwrap();
        let made = mistakes(&schema, &json!({"ids": [1]}), &mut |_| Vec::new());
        for expected in
            [None, Some(json!({"ids": [1], "limit": null})), Some(json!({"ids": "[1]"})), Some(json!({"ids": 1}))]
        {
            assert!(made.contains(&expected), "{expected:?}");
        }
    }
}
