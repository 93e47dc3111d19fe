//! What real models and clients send in place of what the schema asks for.

use serde_json::{Value, json};

use super::interleave;
use crate::json;
use crate::schema::{Fill, Kind, Place, Schema};

/// `None` stands for a call with no `arguments` key.
pub fn habits(schema: &Schema, base: &Value, choose: &mut dyn FnMut(&Place) -> Vec<Value>) -> Vec<Option<Value>> {
    let full = schema.example(Fill::All, choose).unwrap_or_else(|| base.clone());
    let properties = || schema.places().iter().filter(|place| !place.is_item);
    let optional = || properties().filter(|place| !place.required);
    let mut put = |base: &Value, place: &Place, value: Value| schema.with(base, &place.pointer, value, choose);

    let nulls = optional().filter_map(|place| put(base, place, Value::Null)).collect();
    let blanks = optional()
        .filter(|place| !place.accepts(Kind::String) || !place.choices.is_empty())
        .filter_map(|place| put(base, place, json!("")))
        .collect();
    let stringified = properties().filter_map(|place| {
        let value = base.pointer(&place.pointer).or(full.pointer(&place.pointer)).filter(|value| !value.is_string())?;
        put(base, place, value.to_string().into())
    });
    let stringified = stringified.collect();
    let top_level = optional().filter(|place| place.pointer.rfind('/') == Some(0));
    let all_null = top_level.fold(base.clone(), |case, place| put(&case, place, Value::Null).unwrap_or(case));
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
        let made = habits(&schema, &json!({"ids": [1]}), &mut |_| Vec::new());
        for expected in
            [None, Some(json!({"ids": [1], "limit": null})), Some(json!({"ids": "[1]"})), Some(json!({"ids": 1}))]
        {
            assert!(made.contains(&expected), "{expected:?}");
        }
    }
}
