//! The `jsonschema` validators of one document: offline, with bounded regexes.

use std::fmt::Write;
use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{
    Draft, PatternCache, PatternOptions, ReferencingError, Registry, ValidationError, ValidationOptions, Validator,
};
use serde_json::{Value, json};

use super::{SchemaError, limits, text};

/// The address that the document is filed under, so that its parts can be referred to.
pub const BASE: &str = "https://schema.invalid/input";

const BACKTRACK_LIMIT: usize = 20_000;
const REGEX_BYTES: usize = limits::MAX_PATTERN_BYTES;

/// Subschemas that the validator may have open at once, each a few stack frames.
const MAX_OPEN_SUBSCHEMAS: usize = 400;

pub struct Judge {
    /// Asserts formats.
    pub strict: Validator,
    lenient: OnceLock<Option<Validator>>,
    raw: Value,
    draft: Draft,
    registry: Registry<'static>,
    patterns: PatternCache,
    max_depth: usize,
}

pub fn options<'a>() -> ValidationOptions<'a> {
    let regexes = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT).size_limit(REGEX_BYTES);
    jsonschema::options().offline().with_pattern_options(regexes)
}

/// A registry of `raw` alone. Its default retriever fetches nothing.
pub fn registry(raw: &Value, draft: Draft) -> Result<Registry<'static>, SchemaError> {
    Ok(Registry::new().draft(draft).add(BASE, draft.create_resource(raw.clone()))?.prepare()?)
}

impl Judge {
    /// `chain` is the longest run of subschemas that apply to one value.
    pub fn new(raw: &Value, draft: Draft, registry: Registry<'static>, chain: usize) -> Result<Judge, SchemaError> {
        let patterns = PatternCache::new();
        let strict = Self::options(draft, &patterns).with_base_uri(BASE).build(raw)?;
        let max_depth = MAX_OPEN_SUBSCHEMAS / chain.max(1);
        Ok(Judge { strict, lenient: OnceLock::new(), raw: raw.clone(), draft, registry, patterns, max_depth })
    }

    fn options<'a>(draft: Draft, patterns: &PatternCache) -> ValidationOptions<'a> {
        options().with_draft(draft).with_pattern_cache(patterns.clone()).should_validate_formats(true)
    }

    /// The validator that ignores formats.
    pub fn lenient(&self) -> &Validator {
        let build = || {
            let options = Self::options(self.draft, &self.patterns).with_base_uri(BASE);
            options.should_validate_formats(false).build(&self.raw).ok()
        };
        self.lenient.get_or_init(build).as_ref().unwrap_or(&self.strict)
    }

    /// A validator for the subschema at `pointer`.
    pub fn subschema(&self, pointer: &str) -> Option<Validator> {
        let mut reference = format!("{BASE}#");
        for byte in pointer.bytes() {
            if byte.is_ascii_alphanumeric() || b"/~$_-".contains(&byte) {
                reference.push(char::from(byte));
            } else {
                write!(reference, "%{byte:02X}").ok()?;
            }
        }
        let options = Self::options(self.draft, &self.patterns).with_registry(&self.registry);
        options.build(&json!({ "$ref": reference })).ok()
    }

    /// Whether validating `value` fits on the stack.
    pub fn can_judge(&self, value: &Value) -> bool {
        !limits::deeper_than(value, self.max_depth)
    }
}

impl From<ReferencingError> for SchemaError {
    fn from(error: ReferencingError) -> Self {
        from_reference(&error)
    }
}

impl From<ValidationError<'_>> for SchemaError {
    fn from(error: ValidationError<'_>) -> Self {
        if let ValidationErrorKind::Referencing(error) = error.kind() {
            return from_reference(error);
        }
        let message = super::violation::describe(&error);
        SchemaError::Invalid(match error.instance_path().as_str() {
            "" => message,
            path => format!("at `{}`, {message}", text::elide(path, 120)),
        })
    }
}

fn from_reference(error: &ReferencingError) -> SchemaError {
    match error {
        ReferencingError::Unretrievable { uri, .. } => {
            let folder = BASE.trim_end_matches(char::is_alphabetic);
            SchemaError::ExternalRef(text::elide(uri.trim_start_matches(folder), 200))
        }
        other => SchemaError::Invalid(text::elide(&other.to_string(), 200)),
    }
}
