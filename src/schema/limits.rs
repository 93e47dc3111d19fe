//! Bounds that keep a hostile schema from using up time, memory or the stack.

use std::cell::Cell;

use serde_json::Value;

use super::graph::Graph;
use super::node::{Id, Node};
use super::{Cost, SchemaError};

/// The most that a generated value may weigh.
pub const MAX_VALUE_BYTES: usize = 1 << 20;

const MAX_DOCUMENT_BYTES: usize = 2 << 20;
const MAX_DOCUMENT_DEPTH: usize = 100;
const MAX_SUBSCHEMAS: usize = 20_000;
const MAX_PATTERNS: usize = 256;
/// Enough for `.{1,10000}` or `\p{L}{1,255}`.
pub const MAX_PATTERN_BYTES: usize = 48 << 20;
/// Subschemas that apply to one value: in a row, and in all.
const MAX_CHAIN: usize = 48;
const MAX_EXPANSION: usize = 10_000;
/// Subschemas compiled over all the validators of a document's parts.
pub const MAX_COMPILED: usize = 40_000;

/// An allowance of work, counted in steps so that results do not depend on the clock.
pub struct Fuel(Cell<usize>);

impl Fuel {
    pub fn new(steps: usize) -> Fuel {
        Fuel(Cell::new(steps))
    }

    /// `None` once the allowance is used up.
    pub fn spend(&self, steps: usize) -> Option<()> {
        self.0.set(self.0.get().saturating_sub(steps));
        (!self.is_empty()).then_some(())
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }

    pub fn is_empty(&self) -> bool {
        self.0.get() == 0
    }
}

pub fn deeper_than(value: &Value, depth: usize) -> bool {
    let too_deep = |child| depth == 0 || deeper_than(child, depth - 1);
    match value {
        Value::Array(items) => items.iter().any(too_deep),
        Value::Object(map) => map.values().any(too_deep),
        _ => false,
    }
}

/// About the size of `value` as JSON.
pub fn weight(value: &Value) -> usize {
    4 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(map) => map.iter().map(|(key, value)| key.len() + weight(value)).sum(),
        _ => 0,
    }
}

fn within(count: usize, limit: usize, what: &str) -> Result<(), SchemaError> {
    if count > limit {
        return Err(SchemaError::TooLarge(format!("it has more than {limit} {what}")));
    }
    Ok(())
}

pub fn check_document(raw: &Value) -> Result<(), SchemaError> {
    if deeper_than(raw, MAX_DOCUMENT_DEPTH) {
        return within(usize::MAX, MAX_DOCUMENT_DEPTH, "levels of nesting");
    }
    within(weight(raw), MAX_DOCUMENT_BYTES, "bytes")?;
    within(Cost::of(raw).patterns.div_ceil(1 << 20), MAX_PATTERN_BYTES >> 20, "MiB of compiled patterns")
}

pub fn check_counts(subschemas: usize, patterns: usize) -> Result<(), SchemaError> {
    within(subschemas, MAX_SUBSCHEMAS, "subschemas")?;
    within(patterns, MAX_PATTERNS, "patterns")
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    Open,
    Done { chain: usize, expansion: usize },
}

/// Refuses references that loop on one value or multiply. Gives the longest chain.
pub fn check_references(nodes: &[Node]) -> Result<usize, SchemaError> {
    let mut visits = vec![Visit::New; nodes.len()];
    (0..nodes.len()).try_fold(1, |longest, index| Ok(measure(nodes, &mut visits, index, 0)?.0.max(longest)))
}

fn measure(nodes: &[Node], visits: &mut [Visit], index: usize, depth: usize) -> Result<(usize, usize), SchemaError> {
    within(depth, MAX_CHAIN, "references in a row")?;
    match visits[index] {
        Visit::Done { chain, expansion } => return Ok((chain, expansion)),
        Visit::Open => {
            return Err(SchemaError::Invalid(
                "a `$ref` leads back to itself without entering a property or an item".into(),
            ));
        }
        Visit::New => visits[index] = Visit::Open,
    }
    let (mut chain, mut expansion) = (1, 1);
    for id in nodes[index].in_place() {
        let (inner_chain, inner_expansion) = measure(nodes, visits, id.index, depth + 1)?;
        chain = chain.max(inner_chain + 1);
        expansion += inner_expansion;
    }
    within(chain, MAX_CHAIN, "references in a row")?;
    within(expansion, MAX_EXPANSION, "subschemas for one value")?;
    visits[index] = Visit::Done { chain, expansion };
    Ok((chain, expansion))
}

/// The sizes of the validators of as many of the first nodes as may have one. Each compiles all
/// that it reaches, which is quadratic where everything refers to everything.
pub fn affordable_validators(nodes: &[Node]) -> Vec<usize> {
    let fuel = Fuel::new(MAX_COMPILED);
    let mut seen_from = vec![usize::MAX; nodes.len()];
    let reach = |start: usize| {
        let (mut stack, before) = (vec![start], fuel.left());
        while let Some(index) = stack.pop() {
            if std::mem::replace(&mut seen_from[index], start) != start {
                let node = &nodes[index];
                fuel.spend(1 + node.members.as_ref().map_or(0, Vec::len) / 8)?;
                stack.extend(node.in_place().chain(node.below()).map(|id| id.index));
            }
        }
        Some(before - fuel.left())
    };
    (0..nodes.len()).map_while(reach).collect()
}

/// Whether listing the errors of `value` is affordable. Unlike a yes or no, that follows every
/// branch at every level, and keeps a copy of the value for each.
pub fn can_explain(graph: &Graph, value: &Value) -> bool {
    fn visit(graph: &Graph, id: Id, value: &Value, fuel: &Fuel) -> Option<()> {
        let node = graph.node(Id { negated: false, ..id });
        let options: usize = node.choices.iter().map(|choice| choice.options.len()).sum();
        fuel.spend(1 + if options == 0 { 0 } else { options * weight(value) / 128 })?;
        node.in_place().try_for_each(|id| visit(graph, id, value, fuel))?;
        match value {
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                let mut ids =
                    node.for_index(index).or(node.unevaluated_items).into_iter().chain(node.contains.map(|(id, _)| id));
                ids.try_for_each(|id| visit(graph, id, item, fuel))
            }),
            Value::Object(map) => map.iter().try_for_each(|(key, item)| {
                let mut ids = node.for_key(key).into_iter().chain(node.unevaluated_properties);
                ids.try_for_each(|id| visit(graph, id, item, fuel))
            }),
            _ => Some(()),
        }
    }
    visit(graph, Id::ROOT, value, &Fuel::new(50_000 + weight(value))).is_some()
}
