//! Turns a JSON Schema into test inputs, and judges values against it.
//!
//! The document is parsed into a [`graph`] of constraints. A [`search`] resolves its choices
//! (`anyOf`, `if`, `not` ...) into a [`shape`], from which [`build`] makes a value. Generation only
//! aims: the `jsonschema` validator has the last word on every value.

mod build;
mod changes;
mod containers;
mod cost;
mod formats;
mod graft;
mod graph;
mod hosts;
mod judge;
mod limits;
mod location;
mod negation;
mod node;
mod number;
mod outline;
mod pairs;
mod pattern;

mod random;
mod reader;
mod sampler;
mod search;
mod shape;
#[cfg(test)]
mod tests;
mod text;
mod validators;
mod violation;
mod walk;

use std::sync::{Arc, OnceLock};

use jsonschema::Draft;

use serde_json::Value;

pub use cost::Cost;
pub use location::Location;
pub use node::Kind;
pub use random::Random;
pub use sampler::Sampler;
pub use violation::{SHOWN_VALUE, Violation, ViolationKind};

use build::Builder;
use graph::Graph;
use location::{LocationIndex, Site};

/// Offers values for a location, best first.
type Choose<'a> = dyn FnMut(&Location) -> Vec<Value> + 'a;

/// Why a schema cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
pub enum SchemaError {
    #[error("the schema is invalid: {0}")]
    Invalid(String),
    #[error("the schema refers to `{0}`, which is outside it and is never fetched")]
    ExternalRef(String),
    #[error("the schema is too large: {0}")]
    TooLarge(String),
    #[error("the schemas of the tools before it take all the memory that is set aside for schemas")]
    NoRoom,
}

/// Which optional properties an example has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Required,
    All,
}

/// Arguments, and how they were made. [`Schema::violation`] says whether they are valid.
#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    pub arguments: Value,
    pub label: String,
}

/// A compiled schema.
pub struct Schema {
    graph: Arc<Graph>,
    locations: OnceLock<Arc<LocationIndex>>,
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Schema").finish_non_exhaustive()
    }
}

impl Schema {
    /// Compiles under the draft that `$schema` names. Without a known one, the newest draft
    /// that accepts the document is used.
    pub fn compile(raw: &Value) -> Result<Schema, SchemaError> {
        limits::check_document(raw)?;
        let mut raw = raw.clone();
        let declared = raw.get("$schema").and_then(Value::as_str);
        let graph = match declared.map(Draft::from_schema_uri) {
            None | Some(Draft::Unknown) => {
                if let Some(keywords) = raw.as_object_mut() {
                    keywords.shift_remove("$schema");
                }
                Graph::compile(&raw, Draft::Draft202012).or_else(|newest| {
                    if !matches!(newest, SchemaError::Invalid(_)) {
                        return Err(newest);
                    }
                    [Draft::Draft7, Draft::Draft4]
                        .into_iter()
                        .find_map(|draft| Graph::compile(&raw, draft).ok())
                        .ok_or(newest)
                })?
            }
            Some(draft) => Graph::compile(&raw, draft)?,
        };
        Ok(Schema { graph: Arc::new(graph), locations: OnceLock::new() })
    }

    /// The hardest way in which `value` breaks the schema. `None` when it is valid, and also when
    /// that cannot be decided within bounds, as with a pattern that backtracks without end.
    pub fn violation(&self, value: &Value) -> Option<Violation> {
        violation::find(self, value)
    }

    /// A small valid value, always the same. At each location below the root it takes the first
    /// valid offer from `choose`, then a default or example, then a plain value.
    pub fn example(&self, fill: Fill, choose: &mut Choose) -> Option<Value> {
        let root = Site::root();
        let plain = |fill, choose: &mut Choose| Builder::plain(&self.graph, fill, choose).checked(&root);
        plain(fill, choose)
            .or_else(|| plain(Fill::Required, choose))
            .or_else(|| plain(Fill::Required, &mut |_| Vec::new()))
            .or_else(|| self.sampler(0).valid())
    }

    /// The locations below the root, shallow first. Recursion is cut after one round.
    pub fn locations(&self) -> &[Location] {
        self.index().all()
    }

    /// The location that describes `pointer`; any array index matches the item's location.
    pub fn location_at(&self, pointer: &str) -> Option<&Location> {
        self.index().location_at(pointer)
    }

    /// `base` with `value` at `pointer`, and any missing parents built. Not validated.
    pub fn with(&self, base: &Value, pointer: &str, value: Value, choose: &mut Choose) -> Option<Value> {
        if graft::has_room(base, pointer) {
            let mut document = base.clone();
            return crate::util::json::pointer::set(&mut document, pointer, value).map(|()| document);
        }
        Builder::plain(&self.graph, Fill::Required, choose).with(base, pointer, value)
    }

    /// Changes `base` one thing at a time, to try every constraint from both sides. Any prefix of
    /// the result is spread over the locations.
    pub fn walk(&self, base: &Value, choose: &mut Choose) -> Vec<Case> {
        walk::cases(&self.graph, base, choose)
    }

    /// At most `limit` valid cases that cover pairs of optional, boolean and enum arguments.
    pub fn pairs(&self, base: &Value, limit: usize, choose: &mut Choose) -> Vec<Case> {
        pairs::cases(self, base, limit, choose)
    }

    /// A repeatable stream of random values.
    pub fn sampler(&self, seed: u64) -> Sampler {
        Sampler::new(Arc::clone(&self.graph), Arc::clone(self.index()), seed)
    }

    fn index(&self) -> &Arc<LocationIndex> {
        self.locations.get_or_init(|| Arc::new(LocationIndex::of(&self.graph)))
    }
}
