//! One subschema as typed constraints.

use std::sync::Arc;

use serde_json::Value;

use super::number::Bound;
use super::pattern::Pattern;

/// A JSON type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    /// In order of preference for a plain value.
    pub(super) const ALL: [Kind; 7] =
        [Kind::String, Kind::Integer, Kind::Number, Kind::Boolean, Kind::Object, Kind::Array, Kind::Null];

    /// The narrowest kind of `value`: `1.0` is an integer.
    pub fn of(value: &Value) -> Kind {
        match value {
            Value::Null => Kind::Null,
            Value::Bool(_) => Kind::Boolean,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() == 0.0) => Kind::Integer,
            Value::Number(_) => Kind::Number,
            Value::String(_) => Kind::String,
            Value::Array(_) => Kind::Array,
            Value::Object(_) => Kind::Object,
        }
    }

    /// Its name in the `type` keyword.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Null => "null",
            Kind::Boolean => "boolean",
            Kind::Integer => "integer",
            Kind::Number => "number",
            Kind::String => "string",
            Kind::Array => "array",
            Kind::Object => "object",
        }
    }
}

/// A set of kinds. Within it `Number` stands for fractions alone, so that sets can be negated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kinds(u8);

impl Default for Kinds {
    fn default() -> Self {
        Kinds::ANY
    }
}

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const ANY: Kinds = Kinds(0x7f);

    /// What `"type": kind` allows.
    pub fn of(kind: Kind) -> Kinds {
        let integers = u8::from(kind == Kind::Number) << Kind::Integer as u8;
        Kinds(1 << kind as u8 | integers)
    }

    pub fn has(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }

    pub fn and(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }

    pub fn or(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn others(self) -> Kinds {
        Kinds(Kinds::ANY.0 & !self.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |kind| self.has(*kind))
    }
}

/// A subschema of the graph, or its negation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub index: usize,
    pub negated: bool,
}

impl Id {
    pub const ROOT: Id = Id { index: 0, negated: false };

    pub fn negate(self) -> Id {
        Id { negated: !self.negated, ..self }
    }
}

/// Inclusive limits on a length or a count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub min: usize,
    pub max: usize,
}

impl Default for Span {
    fn default() -> Self {
        Span::ANY
    }
}

impl Span {
    pub const ANY: Span = Span { min: 0, max: usize::MAX };

    pub fn exactly(count: usize) -> Span {
        Span { min: count, max: count }
    }

    pub fn and(self, other: Span) -> Span {
        Span { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub fn has(self, count: usize) -> bool {
        (self.min..=self.max).contains(&count)
    }

    pub fn is_empty(self) -> bool {
        self.min > self.max
    }

    pub fn nearest(self, count: usize) -> usize {
        count.min(self.max).max(self.min)
    }
}

/// The keyword that a choice comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    AnyOf,
    OneOf,
    /// The options are `then` and `else`.
    Condition,
    /// The options are the key's absence and its presence.
    Dependency,
    Negation,
}

/// Options of which one must hold.
pub struct Choice {
    pub origin: Origin,
    pub options: Vec<Node>,
}

/// Constraints that all hold. The default allows anything.
#[derive(Default)]
pub struct Node {
    pub kinds: Kinds,
    pub members: Option<Vec<Value>>,
    pub excluded: Vec<Value>,

    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,

    pub length: Span,
    pub pattern: Option<Arc<Pattern>>,
    pub format: Option<String>,

    pub item_count: Span,
    pub prefix: Vec<Id>,
    pub items: Option<Id>,
    pub unevaluated_items: Option<Id>,
    pub contains: Option<(Id, Span)>,
    pub unique: bool,

    pub key_count: Span,
    pub properties: std::collections::BTreeMap<String, Id>,
    /// The keys of `properties`, as the document orders them.
    pub declared: Vec<String>,
    pub pattern_properties: Vec<(Arc<Pattern>, Id)>,
    pub additional: Option<Id>,
    pub unevaluated_properties: Option<Id>,
    pub key_names: Option<Id>,
    pub required: Vec<String>,
    pub forbidden: Vec<String>,

    /// `allOf`, `$ref` and `not`.
    pub all: Vec<Id>,
    pub choices: Vec<Choice>,
    /// There is more to it than these fields say, so values must be put to the validator.
    pub inexact: bool,

    pub description: String,
    pub default: Option<Value>,
    pub examples: Vec<Value>,
}

impl Node {
    pub fn all_of(ids: impl IntoIterator<Item = Id>) -> Node {
        Node { all: ids.into_iter().collect(), ..Node::default() }
    }

    pub fn only(kind: Kind) -> Node {
        Node { kinds: Kinds::of(kind), ..Node::default() }
    }

    /// The subschemas that apply to the same value.
    pub fn in_place(&self) -> impl Iterator<Item = Id> {
        let options = self.choices.iter().flat_map(|choice| &choice.options);
        self.all.iter().chain(options.flat_map(|option| &option.all)).copied()
    }

    /// The subschemas that apply to parts of the value.
    pub fn below(&self) -> impl Iterator<Item = Id> {
        let single = [
            self.items,
            self.unevaluated_items,
            self.contains.map(|(id, _)| id),
            self.additional,
            self.unevaluated_properties,
            self.key_names,
        ];
        (self.prefix.iter().chain(self.properties.values()).copied())
            .chain(self.pattern_properties.iter().map(|(_, id)| *id))
            .chain(single.into_iter().flatten())
    }

    /// The subschemas that this node itself puts on the property `key`.
    pub fn for_key(&self, key: &str) -> Vec<Id> {
        let matching = self.pattern_properties.iter().filter(|(pattern, _)| pattern.matches(key));
        let mut ids: Vec<Id> = self.properties.get(key).copied().into_iter().collect();
        ids.extend(matching.map(|(_, id)| *id));
        if ids.is_empty() {
            ids.extend(self.additional);
        }
        ids
    }

    pub fn for_index(&self, index: usize) -> Option<Id> {
        self.prefix.get(index).copied().or(self.items)
    }
}
