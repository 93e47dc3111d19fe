//! The deterministic walk: one change at a time from a valid value, at every depth.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use serde_json::Value;

use super::build::Builder;
use super::changes::{self, Change, Changes, Rank};
use super::graph::Graph;
use super::limits::{Fuel, MAX_VALUE_BYTES, weight};
use super::location::{Lineage, Site};
use super::node::{Id, Origin};
use super::shape::Shape;
use super::{Case, Choose, Fill, search};
use crate::util::json::pointer;

const MAX_SITES: usize = 400;
const MAX_CASES: usize = 5_000;
/// For the changes in hand, and again for the cases made of them.
const MAX_TOTAL_BYTES: usize = 8 << 20;
const STEPS: usize = 500_000;
/// The most that one site may take of those.
const STEPS_PER_SITE: usize = 100_000;

/// The changes at one site, each with the document that it applies to.
struct Stop {
    pointer: String,
    changes: VecDeque<(Rc<Value>, Change)>,
}

struct Walker<'g, 'c> {
    builder: Builder<'g, 'c>,
    /// Sites to visit, each with a document that holds its parent.
    queue: VecDeque<(Site, Lineage, Rc<Value>)>,
    seen: BTreeSet<(String, Vec<Id>, bool)>,
    bytes: Fuel,
}

pub fn cases(graph: &Graph, base: &Value, choose: &mut Choose) -> Vec<Case> {
    if !graph.judge.can_judge(base) {
        return Vec::new();
    }
    let mut walker = Walker {
        builder: Builder::plain(graph, Fill::Required, choose),
        queue: VecDeque::from([(Site::root(), Lineage::default(), Rc::new(base.clone()))]),
        seen: BTreeSet::new(),
        bytes: Fuel::new(MAX_TOTAL_BYTES),
    };
    let steps = Fuel::new(STEPS);
    let mut stops = Vec::new();
    while let Some((site, lineage, document)) = walker.queue.pop_front()
        && !steps.is_empty()
        && !walker.bytes.is_empty()
    {
        walker.builder.fuel = Rc::new(Fuel::new(STEPS_PER_SITE));
        stops.push(walker.visit(&site, &lineage, &document));
        steps.spend(STEPS_PER_SITE - walker.builder.fuel.left());
    }
    // The root's own changes say the least, so they close each round.
    stops.rotate_left(1);
    interleave(stops, base)
}

impl<'g> Walker<'g, '_> {
    fn visit(&mut self, site: &Site, lineage: &Lineage, document: &Rc<Value>) -> Stop {
        let graph = self.builder.graph;
        let present = document.pointer(&site.pointer);
        let mut shapes = search::branches(graph, &site.ids, &self.builder.fuel);
        // The branch in use goes first, so that what the branches share is changed in `base` itself.
        shapes.sort_by_cached_key(|shape| !present.is_some_and(|value| !value.is_null() && shape.admits(graph, value)));
        self.builder.lineage = lineage.clone();

        let mut changes = Vec::new();
        for shape in &shapes {
            self.builder.keep = Some(Rc::clone(document));
            let Some((holder, current)) = self.enter(site, shape, document) else {
                continue;
            };
            let first = changes.is_empty();
            let (rank, label) = match present {
                None if first => (Rank::Added, "added".to_owned()),
                _ => (Rank::Edge, branch_label(shape)),
            };
            let mut list = vec![Change { rank, value: Some(current.clone()), label }];
            if first && !site.pointer.is_empty() {
                list.extend(changes::wrong_types(&shapes, &current));
                if site.index.is_none() {
                    let (rank, label) = if site.required {
                        (Rank::Dropped, "missing though required")
                    } else {
                        (Rank::Variant, "left out")
                    };
                    list.push(Change { rank, value: None, label: label.into() });
                }
            }
            let list = Changes { builder: &mut self.builder, site, shape, list }.of(&current);
            let bytes: usize = list.iter().filter_map(|change| change.value.as_ref()).map(weight).sum();
            changes.extend(list.into_iter().map(|change| (Rc::clone(&holder), change)));
            if self.bytes.spend(bytes + weight(&holder)).is_none() {
                break;
            }
            if let Some(lineage) = lineage.descend(shape) {
                self.enqueue_children(site, shape, &lineage, &holder);
            }
        }
        changes.sort_by_key(|(_, change)| change.rank);
        Stop { pointer: site.pointer.clone(), changes: changes.into() }
    }

    /// A document with a value of `shape` at `site`, and that value.
    fn enter(&mut self, site: &Site, shape: &Shape<'g>, document: &Rc<Value>) -> Option<(Rc<Value>, Value)> {
        let present = document.pointer(&site.pointer);
        if let Some(value) = present.filter(|value| shape.admits(self.builder.graph, value)) {
            return Some((Rc::clone(document), value.clone()));
        }
        let value = self.builder.checked_as(site, shape)?;
        let holder = self.builder.with(document, &site.pointer, value.clone())?;
        Some((Rc::new(holder), value))
    }

    fn enqueue_children(&mut self, site: &Site, shape: &Shape<'g>, lineage: &Lineage, holder: &Rc<Value>) {
        let mut children = site.children(shape, &self.builder.fuel);
        // The entries of a map have no name in the schema, so one is made up.
        let is_map = |part: &&super::node::Node| part.additional.is_some() || !part.pattern_properties.is_empty();
        if shape.parts.iter().any(is_map) && holder.pointer(&site.pointer).is_some_and(Value::is_object) {
            let entry = self.builder.new_key(shape, 0, false).map(|key| site.property(shape, &key, false));
            children.extend(entry);
        }
        for child in children {
            if self.seen.len() < MAX_SITES
                && self.seen.insert((child.pointer.clone(), child.ids.clone(), child.required))
            {
                self.queue.push_back((child, lineage.clone(), Rc::clone(holder)));
            }
        }
    }
}

fn branch_label(shape: &Shape) -> String {
    let named = shape.taken.iter().filter_map(|(choice, option)| match choice.origin {
        Origin::AnyOf => Some(format!("`anyOf` branch {}", option + 1)),
        Origin::OneOf => Some(format!("`oneOf` branch {}", option + 1)),
        Origin::Condition => Some(if *option == 0 { "`then`" } else { "`else`" }.to_owned()),
        Origin::Dependency if *option > 0 => Some("a dependency".to_owned()),
        Origin::Dependency | Origin::Negation => None,
    });
    match named.take(3).collect::<Vec<_>>().join(" and ") {
        names if names.is_empty() => "with a plain value".to_owned(),
        names => format!("following {names}"),
    }
}

/// Takes one new case from each stop in turn.
fn interleave(mut stops: Vec<Stop>, base: &Value) -> Vec<Case> {
    let fingerprint = |value: &Value| BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
    let mut seen = HashSet::from([fingerprint(base)]);
    let bytes = Fuel::new(MAX_TOTAL_BYTES);
    let mut cases = Vec::new();
    while !stops.is_empty() {
        stops.retain_mut(|stop| {
            while let Some((holder, change)) = stop.changes.pop_front()
                && cases.len() < MAX_CASES
                && !bytes.is_empty()
            {
                let mut arguments = Value::clone(&holder);
                let applied = match change.value {
                    Some(value) => pointer::set(&mut arguments, &stop.pointer, value),
                    None => pointer::remove(&mut arguments, &stop.pointer).map(drop),
                };
                let size = weight(&arguments);
                bytes.spend(size);
                let keeps_root = arguments.is_object() || !base.is_object();
                if applied.is_some() && keeps_root && size <= MAX_VALUE_BYTES && seen.insert(fingerprint(&arguments)) {
                    cases.push(Case {
                        arguments,
                        label: format!("{} {}", super::text::label(&stop.pointer), change.label),
                    });
                    return true;
                }
            }
            false
        });
    }
    cases
}
