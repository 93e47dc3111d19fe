//! Edge values, put into otherwise working arguments.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Values, interleave};
use crate::catalog::{Role, Tool};
use crate::schema::{Kind, Location, Schema};
use crate::util::json;
use crate::util::text::words;

/// How many edges a constrained string gets that its pattern or format will refuse anyway.
const DOOMED_EDGES: usize = 3;
const LONG_LIST: usize = 60;
const RANGE_ENDS: [(&str, &str); 9] = [
    ("start", "end"),
    ("start", "stop"),
    ("begin", "end"),
    ("from", "to"),
    ("min", "max"),
    ("since", "until"),
    ("after", "before"),
    ("low", "high"),
    ("lower", "upper"),
];

#[derive(Deserialize)]
struct Edge {
    value: Value,
    times: Option<usize>,
    #[serde(default)]
    costly: bool,
}

static EDGES: LazyLock<Vec<Edge>> = LazyLock::new(|| {
    let mut edges: Vec<Edge> =
        serde_json::from_str(include_str!("../../../corpus/edges.json")).expect("the corpus is tested");
    for edge in &mut edges {
        if let (Some(times), Some(text)) = (edge.times, edge.value.as_str()) {
            edge.value = text.repeat(times).into();
        }
    }
    edges
});

/// Cases for one tool, ordered so that any prefix touches every argument.
pub fn edges(tool: &Tool, schema: &Schema, base: &Value, values: &Values, costly: bool) -> Vec<Value> {
    let put = |base: &Value, location: &Location, value: Value| {
        schema.with(base, &location.pointer, value, &mut |location| values.plausible(tool, location))
    };
    let mut lists = vec![reversed_ranges(schema, base, &put), all_at_once(tool, base)];
    for location in schema.locations().iter().filter(|location| location.choices.is_empty()) {
        let general = EDGES
            .iter()
            .filter(|edge| (costly || !edge.costly) && suits(location, &edge.value))
            .map(|edge| edge.value.clone());
        let meant = values.awkward(tool, location, costly).into_iter().filter(|value| suits(location, value)).collect();
        let mut own = interleave(vec![general.collect(), meant]);
        // A size that nothing bounds is the commonest way to bring a server down, so even a small budget tries it.
        if costly && location.required && location.maximum.is_none() && tool.role(&location.pointer) == Role::Size {
            own.insert(0, i32::MAX.into());
        }
        own.splice(0..0, containers(schema, base, location, &mut |location| values.plausible(tool, location)));
        let is_constrained = location.has_pattern
            || location.format.is_some()
            || location.minimum.is_some()
            || location.maximum.is_some();
        let mut doomed = 0;
        let cases = own.into_iter().filter_map(|value| put(base, location, value)).filter(|case| {
            let is_doomed = is_constrained && schema.violation(case).is_some();
            doomed += usize::from(is_doomed);
            !is_doomed || doomed <= DOOMED_EDGES
        });
        lists.push(cases.collect());
    }
    interleave(lists)
}

fn suits(location: &Location, value: &Value) -> bool {
    match value {
        Value::String(_) => location.accepts(Kind::String),
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() != 0.0) => {
            location.accepts(Kind::Number)
        }
        Value::Number(_) => location.accepts(Kind::Integer),
        Value::Array(_) => location.accepts(Kind::Array),
        Value::Object(_) => location.accepts(Kind::Object),
        _ => false,
    }
}

/// Empty containers, duplicates and a long list.
fn containers(
    schema: &Schema,
    base: &Value,
    location: &Location,
    choose: &mut dyn FnMut(&Location) -> Vec<Value>,
) -> Vec<Value> {
    let mut made = Vec::new();
    if location.accepts(Kind::Array) {
        made.push(json!([]));
        let first = format!("{}/0", location.pointer);
        let item = base
            .pointer(&first)
            .cloned()
            .or_else(|| schema.example(crate::schema::Fill::All, choose)?.pointer(&first).cloned());
        made.extend(item.iter().flat_map(|item| [2, LONG_LIST].map(|length| Value::from(vec![item.clone(); length]))));
    }
    if location.accepts(Kind::Object) {
        made.push(json!({}));
    }
    made
}

/// Faults such as a division by a sum need every number to be zero together.
fn all_at_once(tool: &Tool, base: &Value) -> Vec<Value> {
    let rewritten = |edge: Value| {
        let nodes = json::nodes(base);
        let alike = nodes.iter().filter(|(pointer, value)| {
            ((value.is_number() && edge.is_number()) || (value.is_string() && edge.is_string()))
                && tool.role(pointer) != Role::Path
        });
        alike.fold(base.clone(), |case, (pointer, _)| json::replaced(&case, pointer, edge.clone()).unwrap_or(case))
    };
    [json!(0), json!(""), json!(-1)].map(rewritten).into()
}

/// For each pair such as `start_date` and `end_date`: in order, reversed, and equal.
fn reversed_ranges(
    schema: &Schema,
    base: &Value,
    put: &impl Fn(&Value, &Location, Value) -> Option<Value>,
) -> Vec<Value> {
    let mut cases = Vec::new();
    for (low, high) in schema.locations().iter().filter_map(|low| Some((low, upper_end(schema, low)?))) {
        let known = base.pointer(&low.pointer).filter(|value| !value.is_number());
        let samples = [
            (json!(2), json!(5)),
            (json!("2024-03-01"), json!("2024-03-20")),
            (json!("2024-03-01T09:00:00Z"), json!("2024-03-20T17:00:00Z")),
            (json!("09:00"), json!("17:00")),
        ];
        let given = known.cloned().zip(base.pointer(&high.pointer).cloned()).filter(|(small, large)| small != large);
        let both = |small: &Value, large: &Value| put(&put(base, low, small.clone())?, high, large.clone());
        let same_form = |sample: &Value| known.is_none_or(|known| json::text(known).len() == json::text(sample).len());
        let mut pairs = given.into_iter().chain(samples.into_iter().filter(|(small, _)| same_form(small)));
        if let Some((small, large)) =
            pairs.find(|(small, large)| both(small, large).is_some_and(|case| schema.violation(&case).is_none()))
        {
            cases.extend([both(&large, &small), both(&small, &large), both(&small, &small)].into_iter().flatten());
        }
    }
    cases
}

fn upper_end<'a>(schema: &'a Schema, low: &Location) -> Option<&'a Location> {
    let name = words(&low.name);
    let parent = |location: &Location| location.pointer.rsplit_once('/').map(|(parent, _)| parent.to_owned());
    RANGE_ENDS.iter().filter(|(start, _)| !low.is_item && name.iter().any(|word| word == start)).find_map(
        |(start, end)| {
            let wanted: Vec<_> = name.iter().map(|word| if word == start { end } else { word.as_str() }).collect();
            schema.locations().iter().find(|high| parent(high) == parent(low) && words(&high.name) == wanted)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::placeholders::Placeholders;

    fn cases(properties: Value, base: Value, costly: bool) -> Vec<Value> {
        let tool = Tool::new(json!({"name": "t", "inputSchema": {"type": "object", "properties": properties}}));
        let placeholders =
            Placeholders { fixture: "/f".to_owned(), copy: "/c".to_owned(), mock_web: "http://d.invalid".to_owned() };
        let values = Values::new(placeholders, Default::default(), Vec::new(), Vec::new());
        edges(&tool, tool.input().unwrap(), &base, &values, costly)
    }

    #[test]
    fn ranges_are_reversed_and_dates_leap() {
        let date = json!({"type": "string", "format": "date"});
        let made = cases(
            json!({"start_date": date, "end_date": date}),
            json!({"start_date": "2024-03-15", "end_date": "2024-03-15"}),
            false,
        );
        assert!(made.contains(&json!({"start_date": "2024-03-20", "end_date": "2024-03-01"})));
        assert!(made.contains(&json!({"start_date": "2024-02-29", "end_date": "2024-03-15"})));
    }

    #[test]
    fn lists_are_emptied_and_doubled() {
        let made =
            cases(json!({"tags": {"type": "array", "items": {"type": "string"}}}), json!({"tags": ["x"]}), false);
        for tags in [json!([]), json!(["x", "x"]), json!([""])] {
            assert!(made.contains(&json!({"tags": tags})));
        }
    }

    #[test]
    fn costly_numbers_need_permission() {
        let has_huge = |costly| {
            cases(json!({"n": {"type": "integer"}}), json!({"n": 1}), costly)
                .contains(&json!({"n": 9007199254740993_u64}))
        };
        assert!(has_huge(true) && !has_huge(false));
    }
}
