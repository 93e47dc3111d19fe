//! Values that the server has given out or accepted, matched to the arguments that may want them.

use serde_json::Value;

use super::harvest::Harvested;
use crate::catalog::Tool;
use crate::schema::{Kind, Location};
use crate::util::text::nouns;

const MOST_ENTRIES: usize = 4000;
const VALUES_PER_KEY: usize = 4;
const MOST_OFFERS: usize = 6;
/// From this fit on, a pooled value is likelier than anything in the schema.
pub const GOOD_FIT: u8 = 4;
const IDENTIFIERS: [&str; 12] =
    ["id", "name", "key", "uri", "slug", "handle", "token", "uuid", "number", "code", "cursor", "hash"];

#[derive(Clone)]
struct Entry {
    key: Vec<String>,
    /// The key above, and the name of the tool that gave it.
    owner: Vec<String>,
    value: Value,
    source: String,
}

#[derive(Default, Clone)]
pub struct Pool {
    entries: Vec<Entry>,
}

/// Whether a key with these words names something, rather than describing it.
pub fn is_identifier(words: &[String]) -> bool {
    words.last().is_some_and(|last| IDENTIFIERS.contains(&last.as_str()))
}

impl Pool {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The first values under each key are kept: they come from the plainest calls.
    pub fn add(&mut self, source: &Tool, item: &Harvested) {
        let is_useful =
            item.value.is_string() || is_identifier(&item.key) || item.key.last().is_some_and(|last| last == "index");
        let alike: Vec<_> =
            self.entries.iter().filter(|entry| entry.key == item.key && entry.source == source.name).collect();
        if is_useful
            && self.entries.len() < MOST_ENTRIES
            && alike.len() < VALUES_PER_KEY
            && alike.iter().all(|entry| entry.value != item.value)
        {
            let owner = [item.owner.clone(), nouns(&source.title)].concat();
            self.entries.push(Entry {
                key: item.key.clone(),
                owner,
                value: item.value.clone(),
                source: source.name.clone(),
            });
        }
    }

    /// Values for the argument with their fit, the best first.
    pub fn offers(&self, tool: &Tool, location: &Location) -> Vec<(u8, Value)> {
        let name = nouns(&location.name);
        let subject = [nouns(&tool.title), nouns(location.parent.as_deref().unwrap_or_default())].concat();
        let described = nouns(crate::util::text::head(&location.description, 120));
        let mut offers: Vec<_> = self
            .entries
            .iter()
            .filter_map(|entry| Some((entry.fit(&name, &subject, &described)?, cast(&entry.value, location)?)))
            .collect();
        offers.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
        let mut seen = Vec::new();
        offers.retain(|(_, value)| {
            !seen.contains(value) && {
                seen.push(value.clone());
                true
            }
        });
        offers.truncate(MOST_OFFERS);
        offers
    }
}

impl Entry {
    fn fit(&self, name: &[String], subject: &[String], described: &[String]) -> Option<u8> {
        let ((last, qualifiers), (key_last, key_qualifiers)) = (name.split_last()?, self.key.split_last()?);
        let is_about =
            |words: &[String]| words.iter().any(|word| self.owner.contains(word) || key_qualifiers.contains(word));
        let names_a_thing = is_identifier(&self.key);
        Some(match last == key_last {
            true if name == self.key && !qualifiers.is_empty() => 7,
            // `order_id` from the `id` of an order.
            true if names_a_thing && is_about(qualifiers) => 6,
            true if qualifiers.is_empty() && names_a_thing && is_about(subject) => 5,
            true if name == self.key => 3,
            true if names_a_thing => 2,
            // `order` from the `id` or `name` of an order.
            false if names_a_thing && is_about(std::slice::from_ref(last)) => 4,
            // `table_name` from a list of `tables`.
            false if is_identifier(name) && qualifiers.last() == Some(key_last) => 5,
            false if names_a_thing && is_identifier(name) && (is_about(qualifiers) || is_about(subject)) => 2,
            false if names_a_thing && described.contains(key_last) && is_about(described) => 2,
            _ => return None,
        })
    }
}

/// The value in the type that the argument takes.
pub fn cast(value: &Value, location: &Location) -> Option<Value> {
    match value {
        _ if location.accepts(Kind::of(value)) => Some(value.clone()),
        Value::Number(number) if location.accepts(Kind::String) => Some(number.to_string().into()),
        Value::String(text) => serde_json::from_str(text).ok().filter(|parsed| location.accepts(Kind::of(parsed))),
        Value::Array(_) | Value::Object(_) if location.accepts(Kind::String) => Some(value.to_string().into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::generate::harvest::harvest;
    use serde_json::json;

    #[test]
    fn an_id_goes_to_the_argument_about_the_same_thing() {
        let mut pool = Pool::default();
        for (tool, reply) in [("create_user", r#"{"id": "u1"}"#), ("create_order", r#"{"id": 52}"#)] {
            harvest(reply, &Value::Null).iter().for_each(|item| pool.add(&Tool::new(json!({"name": tool})), item));
        }
        let best = |tool: &str, argument: &str| {
            let tool = Tool::new(json!({"name": tool, "inputSchema": {"properties": {argument: {"type": "string"}}}}));
            pool.offers(&tool, &tool.input().unwrap().locations()[0]).first().map(|(_, value)| value.clone())
        };
        assert_eq!(best("refund", "orderId"), Some(json!("52")));
        assert_eq!(best("get_order", "id"), Some(json!("52")));
        assert_eq!(best("get_order", "user"), Some(json!("u1")));
        assert_eq!(best("get_order", "colour"), None);
    }
}
