//! The constraints on one value once every choice is resolved.

use std::collections::HashSet;

use foldhash::fast::RandomState;
use serde_json::Value;

use super::graph::Graph;
use super::node::{Choice, Id, Kind, Kinds, Node, Origin, Span};
use super::number::{Bound, Numbers};
use super::text::Strings;

/// Members of one `enum` that are looked at.
const MAX_MEMBERS: usize = 512;

/// Nodes that all apply.
#[derive(Clone, Default)]
pub struct Shape<'g> {
    pub parts: Vec<&'g Node>,
    /// The subschemas among the parts.
    pub ids: Vec<Id>,
    pub kinds: Kinds,
    /// Each choice that was resolved, with its option.
    pub taken: Vec<(&'g Choice, usize)>,
}

impl<'g> Shape<'g> {
    fn span(&self, of: impl Fn(&Node) -> Span) -> Span {
        self.parts.iter().map(|part| of(part)).fold(Span::ANY, Span::and)
    }

    /// The allowed values, where they are listed.
    pub fn members(&self) -> Option<impl Iterator<Item = &'g Value>> {
        let lists = || self.parts.iter().filter_map(|part| part.members.as_ref());
        let shortest = lists().min_by_key(|list| list.len())?;
        Some(shortest.iter().take(MAX_MEMBERS).filter(move |member| {
            self.kinds.has(Kind::of(member))
                && lists().all(|list| std::ptr::eq(list, shortest) || has(list, member))
                && !self.excludes(member)
        }))
    }

    pub fn excludes(&self, value: &Value) -> bool {
        self.parts.iter().any(|part| has(&part.excluded, value))
    }

    pub fn numbers(&self) -> Numbers {
        Numbers {
            minimum: self.parts.iter().filter_map(|part| part.minimum).reduce(Bound::higher),
            maximum: self.parts.iter().filter_map(|part| part.maximum).reduce(Bound::lower),
            multiples: self.parts.iter().filter_map(|part| part.multiple_of).collect(),
            integers: self.kinds.has(Kind::Integer),
            fractions: self.kinds.has(Kind::Number),
        }
    }

    pub fn strings(&self) -> Strings<'g> {
        Strings {
            length: self.span(|part| part.length),
            patterns: self.parts.iter().filter_map(|part| part.pattern.as_deref()).collect(),
            format: self.format(),
        }
    }

    pub fn format(&self) -> Option<&'g str> {
        self.parts.iter().find_map(|part| part.format.as_deref())
    }

    pub fn item_count(&self) -> Span {
        self.span(|part| part.item_count)
    }

    pub fn tuple_length(&self) -> usize {
        self.parts.iter().map(|part| part.prefix.len()).max().unwrap_or(0)
    }

    pub fn is_unique(&self) -> bool {
        self.parts.iter().any(|part| part.unique)
    }

    pub fn for_index(&self, index: usize) -> Vec<Id> {
        let mut ids: Vec<_> = self.parts.iter().filter_map(|part| part.for_index(index)).collect();
        if ids.is_empty() && self.parts.iter().all(|part| part.contains.is_none()) {
            ids.extend(self.parts.iter().filter_map(|part| part.unevaluated_items));
        }
        ids
    }

    pub fn key_count(&self) -> Span {
        self.span(|part| part.key_count)
    }

    pub fn for_key(&self, key: &str) -> Vec<Id> {
        let mut ids: Vec<_> = self.parts.iter().flat_map(|part| part.for_key(key)).collect();
        if ids.is_empty() {
            ids.extend(self.parts.iter().filter_map(|part| part.unevaluated_properties));
        }
        ids
    }

    pub fn required(&self) -> impl Iterator<Item = &'g str> {
        self.parts.iter().flat_map(|part| &part.required).map(String::as_str)
    }

    pub fn forbids(&self, key: &str) -> bool {
        self.parts.iter().flat_map(|part| &part.forbidden).any(|forbidden| forbidden == key)
    }

    /// The named keys that may be present, each with whether it must be.
    pub fn keys(&self) -> Vec<(&'g str, bool)> {
        let required: HashSet<_, RandomState> = self.required().collect();
        let declared = self.parts.iter().flat_map(|part| &part.declared).map(String::as_str);
        let mut seen =
            HashSet::with_capacity_and_hasher(declared.clone().count() + required.len(), RandomState::default());
        (declared.chain(self.required()))
            .filter(|key| seen.insert(*key) && !self.forbids(key))
            .map(|key| (key, required.contains(key)))
            .collect()
    }

    /// Defaults, then examples.
    pub fn suggestions(&self) -> impl Iterator<Item = &'g Value> {
        let defaults = self.parts.iter().filter_map(|part| part.default.as_ref());
        defaults.chain(self.parts.iter().flat_map(|part| &part.examples))
    }

    /// The allowed kinds that the keywords speak of; all allowed kinds where they speak of none.
    pub fn likely_kinds(&self) -> Kinds {
        if self.kinds != Kinds::ANY {
            return self.kinds;
        }
        let spoken = self.parts.iter().flat_map(|part| {
            let keyed = !part.properties.is_empty() || !part.required.is_empty() || !part.pattern_properties.is_empty();
            [
                (Kind::Object, keyed || part.additional.or(part.key_names).is_some() || part.key_count != Span::ANY),
                (
                    Kind::Array,
                    part.for_index(0).is_some()
                        || part.contains.is_some()
                        || part.unique
                        || part.item_count != Span::ANY,
                ),
                (Kind::Number, part.minimum.or(part.maximum).is_some() || part.multiple_of.is_some()),
                (Kind::String, part.pattern.is_some() || part.format.is_some() || part.length != Span::ANY),
            ]
        });
        spoken.filter(|(_, spoken)| *spoken).map(|(kind, _)| Kinds::of(kind)).reduce(Kinds::or).unwrap_or(self.kinds)
    }

    pub fn is_null(&self) -> bool {
        self.kinds == Kinds::of(Kind::Null) || self.members().is_some_and(|mut members| members.all(Value::is_null))
    }

    /// Whether a value built from this shape may still be invalid.
    pub fn is_inexact(&self) -> bool {
        self.taken.iter().any(|(choice, _)| choice.origin == Origin::OneOf)
            || self.parts.iter().any(|part| part.inexact || part.multiple_of.is_some() || part.format.is_some())
    }

    /// Whether `value` is valid by way of these very options.
    pub fn admits(&self, graph: &Graph, value: &Value) -> bool {
        let has_keys = |map: &serde_json::Map<_, _>| {
            self.required().all(|key| map.contains_key(key)) && !map.keys().any(|key: &String| self.forbids(key))
        };
        self.kinds.has(Kind::of(value)) && value.as_object().is_none_or(has_keys) && graph.accepts(&self.ids, value)
    }
}

/// Membership as JSON Schema sees it, where `1` equals `1.0`.
pub fn has(list: &[Value], value: &Value) -> bool {
    list.iter().any(|member| match (member, value) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => member == value,
    })
}
