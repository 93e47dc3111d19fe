//! Measures the generator on real tools and on the JSON Schema Test Suite.

use std::path::Path;

use jsonschema::Validator;
use serde_json::json;

use super::super::{SchemaError, ViolationKind};
use super::*;

fn documents(folder: &str) -> Vec<(String, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(folder);
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &Path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    paths.iter().map(|path| (path.file_stem().unwrap().to_string_lossy().into_owned(), read(path))).collect()
}

/// How many of `values` are valid and invalid. Panics where the referee disagrees.
fn tally<'v>(
    name: &str,
    schema: &Schema,
    referee: &Validator,
    values: impl IntoIterator<Item = &'v Value>,
) -> (usize, usize) {
    values.into_iter().fold((0, 0), |(valid, invalid), value| {
        let is_valid = schema.violation(value).is_none();
        assert_eq!(is_valid, referee.is_valid(value), "{name}: {value} is mislabelled");
        (valid + usize::from(is_valid), invalid + usize::from(!is_valid))
    })
}

#[test]
#[ignore = "needs ../shared"]
fn real_tools() {
    let (mut tools, mut walked, mut broken, mut paired, mut sampled) = (0, 0, 0, 0, 0);
    let mut gaps = Vec::new();
    for (server, listing) in documents("field/tools") {
        for tool in listing["tools"].as_array().into_iter().flatten() {
            let (name, raw) = (format!("{server}/{}", tool["name"]), &tool["inputSchema"]);
            let (schema, referee) = (compile(raw), referee(raw));
            let examples = [Fill::Required, Fill::All].map(|fill| example(&schema, fill));
            let walk = schema.walk(&examples[0], &mut no_offers);
            let pairs = schema.pairs(&examples[0], 50, &mut no_offers);
            let mut sampler = schema.sampler(1);
            let samples: Vec<_> = (0..100).filter_map(|_| sampler.valid()).collect();

            let meant_valid = examples.iter().chain(&samples).chain(pairs.iter().map(|case| &case.arguments));
            let (_, wrong) = tally(&name, &schema, &referee, meant_valid);
            let (valid, invalid) = tally(&name, &schema, &referee, walk.iter().map(|case| &case.arguments));
            let declared = raw["properties"].as_object().map_or(0, |properties| properties.len());
            let filled = examples[1].as_object().unwrap().len();
            if wrong > 0 || samples.len() < 100 || filled < declared || (declared > 0 && (valid == 0 || invalid == 0)) {
                gaps.push(name);
            }
            (tools, walked, broken) = (tools + 1, walked + valid, broken + invalid);
            (paired, sampled) = (paired + pairs.len(), sampled + samples.len());
        }
    }
    println!(
        "{tools} tools: walk {walked} valid and {broken} invalid, {paired} pair cases, {sampled} samples; \
        gaps: {gaps:?}"
    );
    assert!(tools > 0 && gaps.is_empty());
}

#[test]
#[ignore = "needs ../shared"]
fn json_schema_test_suite() {
    let drafts = [
        ("draft7", "http://json-schema.org/draft-07/schema#"),
        ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
    ];
    for (draft, uri) in drafts {
        let (mut groups, mut outside, mut labels, mut checked) = (0, 0, 0, 0);
        let (mut gaps, mut disagreements) = (Vec::new(), Vec::new());
        for (file, listing) in documents(&format!("spec/json-schema-test-suite/{draft}")) {
            for group in listing.as_array().unwrap() {
                let name = format!("{file}: {}", group["description"].as_str().unwrap());
                let mut raw = group["schema"].clone();
                if let Some(keywords) = raw.as_object_mut() {
                    keywords.entry("$schema").or_insert(json!(uri));
                }
                let own_meta_schema = raw["$schema"].as_str().is_some_and(|uri| !uri.contains("json-schema.org"));
                let schema = match Schema::compile(&raw) {
                    Ok(schema) if !own_meta_schema => schema,
                    Ok(_) | Err(SchemaError::ExternalRef(_)) => {
                        outside += 1;
                        continue;
                    }
                    Err(error) => {
                        groups += 1;
                        gaps.push(format!("{name} ({error})"));
                        continue;
                    }
                };
                let tests = group["tests"].as_array().unwrap();
                for test in tests {
                    let found = schema.violation(&test["data"]).filter(|found| found.kind != ViolationKind::Format);
                    labels += 1;
                    if test["valid"] != found.is_none() {
                        disagreements.push(format!("{name}: {}", test["description"]));
                    }
                }
                if tests.iter().any(|test| test["valid"] == true) {
                    groups += 1;
                    match generate(&name, &schema, &referee(&raw)) {
                        Some(count) => checked += count,
                        None => gaps.push(name),
                    }
                }
            }
        }
        println!(
            "{draft}: values for {} of {groups} groups ({outside} more refer outside); gaps: {gaps:#?}",
            groups - gaps.len()
        );
        println!("{draft}: {checked} cases cross-checked; {labels} labels, disagreeing: {disagreements:#?}");
        assert!(groups > 0 && gaps.len() * 100 <= groups && disagreements.is_empty());
    }
}

/// The number of cases checked; `None` unless the example and all of 20 samples are valid.
fn generate(name: &str, schema: &Schema, referee: &Validator) -> Option<usize> {
    let base = schema.example(Fill::All, &mut no_offers)?;
    let mut sampler = schema.sampler(1);
    let samples: Vec<_> = (0..20).map(|_| sampler.valid()).collect::<Option<_>>()?;
    let (valid, wrong) = tally(name, schema, referee, samples.iter().chain([&base]));
    let walk = schema.walk(&base, &mut no_offers);
    tally(name, schema, referee, walk.iter().map(|case| &case.arguments));
    (wrong == 0).then_some(valid + walk.len())
}
