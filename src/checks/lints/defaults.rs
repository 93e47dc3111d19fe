//! Defaults and examples that break the schema that they are in.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::lint::Hit;
use super::subschemas::{Outline, Side, Subschema};
use crate::schema::{Schema, ViolationKind};
use crate::util::json;

const VALUES_PER_TOOL: usize = 200;
const FRAGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'~');
/// Where the tool's schema is in the document that [`with_probes`] makes.
const HOME: &str = "#/definitions/inputSchema";

struct Sample<'a> {
    owner: &'a Subschema<'a>,
    pointer: String,
    value: &'a Value,
}

pub fn invalid(outline: &Outline) -> Vec<Hit> {
    let subschemas = outline.subschemas(Side::Input);
    let samples: Vec<_> = subschemas.iter().flat_map(samples).take(VALUES_PER_TOOL).collect();
    // A nested `$id` changes what references mean.
    if samples.is_empty() || subschemas.iter().skip(1).any(|subschema| subschema.has(&["$id"])) {
        return Vec::new();
    }
    let Ok(schema) = Schema::compile(&with_probes(outline, &samples)) else { return Vec::new() };
    let judge = |(index, sample): (usize, Sample)| {
        let violation = schema.violation(&json!({index.to_string(): sample.value}))?;
        (violation.kind != ViolationKind::Format).then(|| Hit::at(sample.pointer, violation.message))
    };
    samples.into_iter().enumerate().filter_map(judge).collect()
}

fn samples<'a>(owner: &'a Subschema<'a>) -> impl Iterator<Item = Sample<'a>> {
    // Pydantic writes a null default for any argument that defaults to `None`, whatever its type.
    let default =
        owner.schema.get("default").filter(|value| !value.is_null()).map(|value| ("default".to_owned(), value));
    let examples = json::items(&owner.schema["examples"]).iter().enumerate();
    let all = default.into_iter().chain(examples.map(|(index, value)| (format!("examples/{index}"), value)));
    all.map(move |(location, value)| Sample { owner, pointer: format!("{}/{location}", owner.pointer), value })
}

/// A schema whose property `N` is the owner of sample `N`, so that one bounded compilation judges them all.
fn with_probes(outline: &Outline, samples: &[Sample]) -> Value {
    let mut moved = json!({"inputSchema": outline.definition["inputSchema"]});
    for subschema in outline.subschemas(Side::Input) {
        let local = subschema.schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        if let Some(path) = local.filter(|path| path.is_empty() || path.starts_with('/')) {
            json::pointer::set(&mut moved, &format!("{}/$ref", subschema.pointer), format!("{HOME}{path}").into());
        }
    }
    json::pointer::remove(&mut moved, "/inputSchema/$id");
    let dialect = json::pointer::remove(&mut moved, "/inputSchema/$schema");
    let probe = |(index, sample): (usize, &Sample)| {
        let target = format!("#/definitions{}", utf8_percent_encode(&sample.owner.pointer, FRAGMENT));
        (index.to_string(), json!({"$ref": target}))
    };
    let probes: Map<_, _> = samples.iter().enumerate().map(probe).collect();
    json!({"$schema": dialect, "properties": probes, "definitions": moved})
}
