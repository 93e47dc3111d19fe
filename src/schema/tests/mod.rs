mod cases;
mod hostile;
mod keywords;
mod public;
mod verdicts;

use serde_json::Value;

use super::{Fill, Location, Schema};

const SEARCH: &str = include_str!("../../../corpus/schemas/search.json");
const FILTER_TREE: &str = include_str!("../../../corpus/schemas/filter-tree.json");
const SHIPPING: &str = include_str!("../../../corpus/schemas/shipping.json");

fn no_offers(_: &Location) -> Vec<Value> {
    Vec::new()
}

fn compile(raw: &Value) -> Schema {
    Schema::compile(raw).unwrap_or_else(|error| panic!("{raw}: {error}"))
}

fn corpus(text: &str) -> Schema {
    compile(&serde_json::from_str(text).unwrap())
}

fn example(schema: &Schema, fill: Fill) -> Value {
    schema.example(fill, &mut no_offers).expect("an example")
}

/// A validator that shares no set-up with the one under test.
fn referee(raw: &Value) -> jsonschema::Validator {
    jsonschema::options().offline().should_validate_formats(true).build(raw).unwrap()
}
