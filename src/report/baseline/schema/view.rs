//! A schema as its alternatives, with references and `allOf` followed. What cannot be read for sure gives `None`.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::schema::Kind;
use crate::util::json;

const MOST_PARTS: usize = 200;
const MOST_BRANCHES: usize = 200;
/// Keywords that narrow a schema in ways that are not followed here.
const OPAQUE: [&str; 6] = ["not", "if", "$dynamicRef", "$recursiveRef", "dependentSchemas", "dependencies"];
/// Keywords that parts may give differently.
const MERGEABLE: [&str; 11] = [
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "properties",
    "required",
    "title",
    "description",
    "default",
    "examples",
    "$defs",
];
const ANY_TYPE: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

/// Schemas that all hold at once.
#[derive(Clone, Default)]
pub struct Branch<'a>(Vec<&'a Map<String, Value>>);

pub fn branches<'a>(root: &'a Value, schema: &'a Value) -> Option<Vec<Branch<'a>>> {
    let mut parts_left = MOST_PARTS;
    expand(root, schema, &mut parts_left).filter(|branches| branches.iter().all(Branch::is_consistent))
}

fn expand<'a>(root: &'a Value, schema: &'a Value, parts_left: &mut usize) -> Option<Vec<Branch<'a>>> {
    *parts_left = parts_left.checked_sub(1)?;
    let own = match schema {
        Value::Bool(allows) => return Some(allows.then(Branch::default).into_iter().collect()),
        _ => schema.as_object().filter(|own| !OPAQUE.iter().any(|keyword| own.contains_key(*keyword)))?,
    };
    let mut factors = Vec::new();
    if let Some(reference) = own.get("$ref") {
        let pointer = percent_decode_str(reference.as_str()?.strip_prefix('#')?).decode_utf8().ok()?;
        factors.push(expand(root, root.pointer(&pointer)?, parts_left)?);
    }
    for part in json::items(&schema["allOf"]) {
        factors.push(expand(root, part, parts_left)?);
    }
    for choices in ["anyOf", "oneOf"].iter().filter_map(|keyword| own.get(*keyword)) {
        let expanded = choices.as_array()?.iter().map(|choice| expand(root, choice, parts_left));
        factors.push(expanded.collect::<Option<Vec<_>>>()?.concat());
    }
    factors.into_iter().try_fold(vec![Branch(vec![own])], |product, factor| {
        let join = |left: &Branch<'a>| {
            factor.iter().map(|right| Branch([&left.0[..], &right.0[..]].concat())).collect::<Vec<_>>()
        };
        (product.len() * factor.len() <= MOST_BRANCHES).then(|| product.iter().flat_map(join).collect())
    })
}

impl<'a> Branch<'a> {
    /// Whether no two parts say different things with one keyword, or of one property.
    fn is_consistent(&self) -> bool {
        let keywords = self.0.iter().flat_map(|part| part.iter());
        let mut keywords = keywords.filter(|(keyword, _)| !MERGEABLE.contains(&keyword.as_str()));
        self.0.len() < 2
            || (keywords.all(|(keyword, value)| self.get(keyword) == Some(value))
                && self.properties().all(|(name, schema)| self.property(name) == Some(schema)))
    }

    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.0.iter().find_map(|part| part.get(keyword))
    }

    pub fn number(&self, keyword: &str) -> Option<f64> {
        self.get(keyword)?.as_f64()
    }

    pub fn properties(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.0.iter().filter_map(|part| part.get("properties")?.as_object()).flatten()
    }

    pub fn property(&self, name: &str) -> Option<&'a Value> {
        self.0.iter().find_map(|part| part.get("properties")?.get(name))
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|part| part.get("required")).flat_map(json::items).filter_map(Value::as_str)
    }

    pub fn forbids_extras(&self) -> bool {
        let closes = |keyword: &&str| self.get(keyword) == Some(&Value::Bool(false));
        ["additionalProperties", "unevaluatedProperties"].iter().any(closes) && self.get("patternProperties").is_none()
    }

    /// The values of `const` or `enum`.
    pub fn values(&self) -> Option<&'a [Value]> {
        self.get("const").map(std::slice::from_ref).or_else(|| Some(self.get("enum")?.as_array()?.as_slice()))
    }

    /// The types that it names, or else those that its keywords are about.
    pub fn types(&self) -> Vec<&'a str> {
        let mut types = match (self.get("type"), self.values()) {
            (Some(named), _) => json::strings(named),
            (None, Some(values)) => values.iter().map(|value| Kind::of(value).name()).collect(),
            (None, None) if self.get("properties").or(self.get("required")).is_some() => vec!["object"],
            (None, None) if self.get("items").is_some() => vec!["array"],
            (None, None) => ANY_TYPE.to_vec(),
        };
        types.extend((self.get("nullable") == Some(&Value::Bool(true))).then_some("null"));
        types
    }

    pub fn allows(&self, kind: &str) -> bool {
        let is_open = self.get("type").is_none() && self.values().is_none();
        is_open || self.types().iter().any(|own| *own == kind || (*own == "number" && kind == "integer"))
    }
}
