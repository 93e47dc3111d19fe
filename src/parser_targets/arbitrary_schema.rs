//! Reads any bytes as a well-formed schema. A change to JSON text mostly just breaks the JSON.

use arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

const DEPTH: usize = 4;
const NAMES: &str = "a b c ~/ 0 é";
const TYPES: &str = "object array string integer number boolean null";
const FORMATS: &str = "date date-time time duration email hostname ipv4 ipv6 uri uuid regex json-pointer byte";
const REFERENCES: &str = "# #/$defs/0 #/$defs/1 #/$defs/2";
const DRAFTS: &str = "https://json-schema.org/draft/2020-12/schema https://json-schema.org/draft/2019-09/schema \
    http://json-schema.org/draft-07/schema# http://json-schema.org/draft-04/schema#";
const PATTERN_PARTS: &str =
    r"a b . ^ $ | * + ? {2} {3,40} {999} \d \S \b [^a] [a-é] \p{Lu} (a|bc) (a*) () (?=a) (?!b) (?<=a) \1 \u0000 😀";
const NUMBERS: &str = "0 1 -1 2 3 10 0.1 0.5 -0.0 1e-7 5e-324 9007199254740993 9223372036854775807 \
    -9223372036854775808 18446744073709551615 1e19 1e38 1.7976931348623157e308 -1e308";
const COUNTS: &str = "0 1 2 3 4 5 17 300 1000000000 18446744073709551615";

type Make = fn(&mut Unstructured, usize) -> Result<Value>;

/// Keywords, and how to make their value.
const KEYWORDS: [(&str, Make); 16] = [
    ("type", |bytes, _| Ok(word(bytes, TYPES)?.into())),
    ("type", |bytes, _| words(bytes, TYPES)),
    ("properties", members),
    ("properties dependentSchemas dependencies", members),
    ("patternProperties", |bytes, depth| Ok(json!({pattern(bytes)?: subschema(bytes, depth)?}))),
    ("required", |bytes, _| words(bytes, NAMES)),
    ("dependentRequired", |bytes, _| Ok(json!({word(bytes, NAMES)?: words(bytes, NAMES)?}))),
    ("allOf anyOf oneOf prefixItems items", |bytes, depth| some(bytes, |bytes| subschema(bytes, depth))),
    (
        "items additionalItems contains not if then else additionalProperties propertyNames unevaluatedItems \
         unevaluatedProperties",
        subschema,
    ),
    ("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf", |bytes, _| number(bytes, NUMBERS)),
    ("minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains", |bytes, _| {
        number(bytes, COUNTS)
    }),
    ("pattern", |bytes, _| Ok(pattern(bytes)?.into())),
    ("format", |bytes, _| Ok(word(bytes, FORMATS)?.into())),
    ("enum examples const default", |bytes, _| some(bytes, constant)),
    ("uniqueItems", |_, _| Ok(true.into())),
    ("$ref", |bytes, _| Ok(word(bytes, REFERENCES)?.into())),
];

pub fn schema(data: &[u8]) -> Option<Value> {
    let bytes = &mut Unstructured::new(data);
    let draft = word(bytes, DRAFTS).ok()?;
    let mut root = keywords(bytes, DEPTH).ok()?;
    let definitions = (0..3).map(|number| Ok((number.to_string(), subschema(bytes, DEPTH)?)));
    root.insert("$defs".to_owned(), definitions.collect::<Result<Map<_, _>>>().ok()?.into());
    root.insert("$schema".to_owned(), draft.into());
    Some(root.into())
}

fn subschema(bytes: &mut Unstructured, depth: usize) -> Result<Value> {
    if depth == 0 || bytes.int_in_range(0..=15)? == 15 {
        return Ok(bytes.arbitrary::<bool>()?.into());
    }
    Ok(keywords(bytes, depth - 1)?.into())
}

fn keywords(bytes: &mut Unstructured, depth: usize) -> Result<Map<String, Value>> {
    let keyword = |bytes: &mut Unstructured| {
        let (names, make) = bytes.choose(&KEYWORDS)?;
        Ok((word(bytes, names)?.to_owned(), make(bytes, depth)?))
    };
    (0..bytes.int_in_range(0..=5)?).map(|_| keyword(bytes)).collect()
}

fn members(bytes: &mut Unstructured, depth: usize) -> Result<Value> {
    (0..bytes.int_in_range(1..=3)?).map(|_| Ok((word(bytes, NAMES)?, subschema(bytes, depth)?))).collect()
}

fn constant(bytes: &mut Unstructured) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=4)? {
        0 => number(bytes, NUMBERS)?,
        1 => word(bytes, NAMES)?.into(),
        2 => json!(bytes.arbitrary::<Option<bool>>()?),
        3 => words(bytes, NAMES)?,
        _ => json!({word(bytes, NAMES)?: number(bytes, NUMBERS)?}),
    })
}

fn pattern(bytes: &mut Unstructured) -> Result<String> {
    (0..bytes.int_in_range(1..=6)?).map(|_| word(bytes, PATTERN_PARTS)).collect()
}

fn some(bytes: &mut Unstructured, make: impl Fn(&mut Unstructured) -> Result<Value>) -> Result<Value> {
    (0..bytes.int_in_range(1..=3)?).map(|_| make(bytes)).collect()
}

fn number(bytes: &mut Unstructured, list: &'static str) -> Result<Value> {
    Ok(word(bytes, list)?.parse().expect("the lists hold numbers"))
}

/// One or two different ones.
fn words(bytes: &mut Unstructured, list: &'static str) -> Result<Value> {
    let mut chosen = vec![word(bytes, list)?, word(bytes, list)?];
    chosen.dedup();
    Ok(chosen.into())
}

fn word(bytes: &mut Unstructured, list: &'static str) -> Result<&'static str> {
    bytes.choose(&list.split_whitespace().collect::<Vec<_>>()).copied()
}
