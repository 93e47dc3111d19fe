//! Says how a value breaks a schema, and how much that matters.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Error};
use serde_json::{Value, json};

use super::{Kind, Schema, limits, text};
use crate::util::json::pointer;

/// How many characters of the value a message quotes.
pub const SHOWN_VALUE: usize = 60;

/// How far a value is from valid, mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViolationKind {
    /// Only a `format` is missed.
    Format,
    /// Lenient parsers forgive it: `"5"` for `5`, a lone item for a list, null for an option.
    Coercible,
    /// There are keys that the schema forbids.
    UndeclaredKey,
    Hard,
}

/// One broken constraint.
#[derive(Debug, Clone)]
pub struct Violation {
    pub keyword: String,
    /// Where in the value.
    pub pointer: String,
    pub schema_path: String,
    pub message: String,
    pub kind: ViolationKind,
}

pub fn find(schema: &Schema, value: &Value) -> Option<Violation> {
    let judge = &schema.graph.judge;
    if !judge.can_judge(value) || judge.strict.is_valid(value) {
        return None;
    }
    let only_formats = judge.lenient().is_valid(value);
    let ceiling = if only_formats { ViolationKind::Format } else { ViolationKind::Hard };
    if !limits::can_explain(&schema.graph, value) {
        return Some(Violation {
            keyword: "schema".into(),
            pointer: String::new(),
            schema_path: String::new(),
            message: "the value does not match the schema".into(),
            kind: ceiling,
        });
    }
    let errors: Vec<_> = judge.strict.iter_errors(value).collect();
    let (kind, error) = Grader { schema, value, only_formats }.hardest(&errors)?;
    Some(Violation {
        keyword: error.kind().keyword().to_owned(),
        pointer: error.instance_path().to_string(),
        schema_path: error.schema_path().to_string(),
        message: describe(error),
        kind: kind.min(ceiling),
    })
}

/// The validator's message, with a long value cut short.
pub fn describe(error: &ValidationError) -> String {
    let shown = text::elide(&error.instance().to_string(), SHOWN_VALUE);
    text::elide(&error.masked_with(shown).to_string(), 200)
}

type Graded<'e> = (ViolationKind, &'e ValidationError<'e>);

struct Grader<'a> {
    schema: &'a Schema,
    value: &'a Value,
    only_formats: bool,
}

impl Grader<'_> {
    /// The first of the hardest.
    fn hardest<'e>(&self, errors: &'e [ValidationError<'e>]) -> Option<Graded<'e>> {
        errors.iter().rev().filter_map(|error| self.grade(error)).max_by_key(|(kind, _)| *kind)
    }

    /// `None` when the error proves nothing.
    fn grade<'e>(&self, error: &'e ValidationError<'e>) -> Option<Graded<'e>> {
        let kind = match error.kind() {
            Error::BacktrackLimitExceeded { .. } => return None,
            Error::AnyOf { context } | Error::OneOfNotValid { context } if !context.is_empty() => {
                return self.closest_branch(error, context);
            }
            Error::Format { .. }
            | Error::ContentEncoding { .. }
            | Error::ContentMediaType { .. }
            | Error::FromUtf8 { .. } => ViolationKind::Format,
            Error::AdditionalProperties { .. } | Error::UnevaluatedProperties { .. } => ViolationKind::UndeclaredKey,
            Error::FalseSchema if error.schema_path().as_str().ends_with("/additionalProperties") => {
                ViolationKind::UndeclaredKey
            }
            _ if !self.only_formats && self.is_coercible(error) => ViolationKind::Coercible,
            _ => ViolationKind::Hard,
        };
        Some((kind, error))
    }

    /// A value is as far from a union as from its nearest branch.
    fn closest_branch<'e>(
        &self,
        union: &ValidationError,
        branches: &'e [Vec<ValidationError<'static>>],
    ) -> Option<Graded<'e>> {
        let here = union.instance_path().as_str();
        let mut ranked = Vec::new();
        for errors in branches {
            let graded = self.hardest(errors)?;
            let other_type =
                errors.iter().any(|e| matches!(e.kind(), Error::Type { .. }) && e.instance_path().as_str() == here);
            let other_tag = errors.iter().any(|e| matches!(e.kind(), Error::Constant { .. }));
            ranked.push(((graded.0, other_type, other_tag, errors.len()), graded));
        }
        ranked.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, graded)| graded)
    }

    fn is_coercible(&self, error: &ValidationError) -> bool {
        let (found, at) = (error.instance().as_ref(), error.instance_path().as_str());
        if found.is_null() {
            let in_object =
                pointer::split(at).and_then(|(parent, _)| self.value.pointer(parent)).is_some_and(Value::is_object);
            return in_object && self.schema.location_at(at).is_none_or(|location| !location.required);
        }
        let readings = readings(found);
        match error.kind() {
            Error::Constant { expected_value } => readings.contains(expected_value),
            Error::Enum { options } => {
                options.as_array().is_some_and(|options| readings.iter().any(|reading| options.contains(reading)))
            }
            Error::Type { kind } => {
                let wants = |name: &str| match kind {
                    TypeKind::Single(only) => only.to_string() == name,
                    TypeKind::Multiple(set) => set.iter().any(|one| one.to_string() == name),
                };
                let fits = |kind: Kind| wants(kind.name()) || (kind == Kind::Integer && wants("number"));
                readings.iter().map(Kind::of).any(fits) || (wants("array") && self.is_lone_item(found, at))
            }
            _ => false,
        }
    }

    fn is_lone_item(&self, found: &Value, at: &str) -> bool {
        self.schema.location_at(&pointer::child(at, "0")).is_none_or(|item| item.accepts(Kind::of(found)))
    }
}

/// What else a lenient parser could take `value` for.
fn readings(value: &Value) -> Vec<Value> {
    let flag = |number: Option<f64>| number.filter(|n| *n == 0.0 || *n == 1.0).map(|n| json!(n == 1.0));
    match value {
        Value::Bool(flag) => vec![json!(u8::from(*flag)), json!(flag.to_string())],
        Value::Number(number) => [json!(number.to_string())].into_iter().chain(flag(number.as_f64())).collect(),
        Value::String(text) => {
            let word = text.to_ascii_lowercase().parse::<bool>().ok().map(Value::Bool);
            let parsed = serde_json::from_str::<Value>(text).ok().filter(|parsed| !parsed.is_null());
            [word, flag(text.parse().ok()), parsed].into_iter().flatten().collect()
        }
        _ => Vec::new(),
    }
}
