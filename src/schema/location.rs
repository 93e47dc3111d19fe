//! The locations in a value that a schema describes.

use std::collections::{HashMap, VecDeque};

use foldhash::fast::RandomState;
use serde_json::Value;

use super::graph::Graph;
use super::limits::{Fuel, weight};
use super::node::{Id, Kind, Kinds};
use super::shape::Shape;
use super::{search, text};
use crate::util::json::pointer;

const MAX_LOCATIONS: usize = 300;
const MAX_SITES: usize = 3_000;
const MAX_DEPTH: usize = 16;
const MAX_DESCRIPTION: usize = 4_000;
const MAX_CHOICES: usize = 512;
/// Larger defaults, examples and members are not copied into a location.
const MAX_COPIED_BYTES: usize = 4_096;

/// What the schema says about one property or item, over all its branches.
#[derive(Debug, Clone)]
pub struct Location {
    pub pointer: String,
    /// The nearest property name; an item has its array's.
    pub name: String,
    /// The property name above that.
    pub parent: Option<String>,
    /// Titles and descriptions, also from around a `$ref` or a union, and from an item's array.
    pub description: String,
    /// Null comes last. Empty means any.
    pub types: Vec<Kind>,
    /// In every branch of its parent that has it.
    pub required: bool,
    pub is_item: bool,
    pub format: Option<String>,
    pub has_pattern: bool,
    /// From `enum` or `const`.
    pub choices: Vec<Value>,
    pub default: Option<Value>,
    pub examples: Vec<Value>,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
}

impl Location {
    pub fn accepts(&self, kind: Kind) -> bool {
        self.types.is_empty() || self.types.iter().any(|allowed| Kinds::of(*allowed).has(kind))
    }

    pub(super) fn describe(site: &Site, shapes: &[Shape]) -> Location {
        let parts = || shapes.iter().flat_map(|shape| &shape.parts);
        let small = |value: &&Value| weight(value) <= MAX_COPIED_BYTES;
        let kinds_of = |shape: &Shape| match shape.members() {
            Some(members) => members.map(|member| Kinds::of(Kind::of(member))).fold(Kinds::NONE, Kinds::or),
            None => shape.likely_kinds(),
        };
        let kinds = shapes.iter().map(kinds_of).fold(Kinds::NONE, Kinds::or);
        let listed = |kind: &Kind| kinds != Kinds::ANY && !(*kind == Kind::Integer && kinds.has(Kind::Number));
        Location {
            pointer: site.pointer.clone(),
            name: site.name.clone(),
            parent: site.parent.clone(),
            description: description(site, shapes),
            types: kinds.iter().filter(listed).collect(),
            required: site.required,
            is_item: site.index.is_some(),
            format: shapes.iter().find_map(Shape::format).map(str::to_owned),
            has_pattern: parts().any(|part| part.pattern.is_some()),
            choices: distinct(shapes.iter().filter_map(Shape::members).flatten().take(MAX_CHOICES).filter(small))
                .cloned()
                .collect(),
            default: parts().filter_map(|part| part.default.as_ref()).find(small).cloned(),
            examples: distinct(parts().flat_map(|part| &part.examples).take(MAX_CHOICES).filter(small))
                .cloned()
                .collect(),
            minimum: shapes.iter().find_map(|shape| shape.numbers().minimum).map(|bound| bound.value),
            maximum: shapes.iter().find_map(|shape| shape.numbers().maximum).map(|bound| bound.value),
        }
    }
}

fn distinct<T: Copy + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut seen = std::collections::HashSet::new();
    items.filter(move |item| seen.insert(*item))
}

fn description(site: &Site, shapes: &[Shape]) -> String {
    let own = shapes.iter().flat_map(|shape| &shape.parts).map(|part| part.description.as_str());
    let texts = own.chain([site.inherited.as_str()]).filter(|text| !text.is_empty()).take(32);
    text::elide(&distinct(texts).collect::<Vec<_>>().join(" "), MAX_DESCRIPTION)
}

/// A position in a value, with the subschemas that one branch of its parents puts on it.
#[derive(Clone, Default)]
pub struct Site {
    pub ids: Vec<Id>,
    pub pointer: String,
    pub name: String,
    pub parent: Option<String>,
    /// The array's description, for an item.
    pub inherited: String,
    pub required: bool,
    /// The position of an item.
    pub index: Option<usize>,
}

impl Site {
    pub fn root() -> Site {
        Site { ids: vec![Id::ROOT], required: true, ..Site::default() }
    }

    pub fn property(&self, shape: &Shape, key: &str, required: bool) -> Site {
        Site {
            ids: shape.for_key(key),
            pointer: pointer::child(&self.pointer, key),
            name: key.to_owned(),
            parent: Some(self.name.clone()).filter(|name| !name.is_empty()),
            required,
            ..Site::default()
        }
    }

    pub fn item(&self, shape: &Shape, index: usize) -> Site {
        Site {
            ids: shape.for_index(index),
            pointer: pointer::child(&self.pointer, &index.to_string()),
            name: self.name.clone(),
            parent: self.parent.clone(),
            inherited: description(self, std::slice::from_ref(shape)),
            required: index < shape.item_count().min,
            index: Some(index),
        }
    }

    /// The named properties, each position of a tuple, and the first item after those.
    pub fn children(&self, shape: &Shape, fuel: &Fuel) -> Vec<Site> {
        let kinds = shape.likely_kinds();
        if kinds == Kinds::ANY || shape.members().is_some() {
            return Vec::new();
        }
        let keys = if kinds.has(Kind::Object) { shape.keys() } else { Vec::new() };
        let tuple = shape.tuple_length();
        let positions = tuple + usize::from(tuple == 0 || !shape.for_index(tuple).is_empty());
        let items = if kinds.has(Kind::Array) { positions.min(shape.item_count().max) } else { 0 };
        (keys.into_iter().map(|(key, required)| self.property(shape, key, required)))
            .chain((0..items).map(|index| self.item(shape, index)))
            .take(MAX_LOCATIONS)
            .take_while(|site| fuel.spend(1 + (site.pointer.len() + site.inherited.len()) / 64).is_some())
            .collect()
    }
}

/// The subschemas met on the way down to a site, to notice recursion.
#[derive(Clone, Default)]
pub struct Lineage {
    ids: Vec<Id>,
    depth: usize,
}

impl Lineage {
    /// How many ancestors had a subschema of `shape`.
    pub fn rounds(&self, shape: &Shape) -> usize {
        let times = |id: &Id| self.ids.iter().filter(|met| *met == id).count();
        shape.ids.iter().take(MAX_DEPTH).map(times).max().unwrap_or(0)
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn through(&self, shape: &Shape) -> Lineage {
        let ids = self.ids.iter().chain(shape.ids.iter().take(MAX_DEPTH)).copied().collect();
        Lineage { ids, depth: self.depth + 1 }
    }

    /// The lineage of the children of `shape`, unless recursion has had its one round.
    pub fn descend(&self, shape: &Shape) -> Option<Lineage> {
        (self.rounds(shape) < 2 && self.depth < MAX_DEPTH).then(|| self.through(shape))
    }
}

/// The locations of a schema.
#[derive(Default)]
pub struct LocationIndex {
    locations: Vec<Location>,
    /// For each location, its site in each branch.
    sites: Vec<Vec<Site>>,
    by_pointer: HashMap<String, usize, RandomState>,
}

impl LocationIndex {
    pub fn of(graph: &Graph) -> LocationIndex {
        let fuel = Fuel::new(300_000);
        let mut index = LocationIndex::default();
        let mut shapes_at: Vec<Vec<Shape>> = Vec::new();
        let mut queue = VecDeque::from([(Site::root(), Lineage::default())]);
        let mut queued = 0;
        while let Some((site, lineage)) = queue.pop_front() {
            let shapes = search::branches(graph, &site.ids, &fuel);
            if shapes.is_empty() {
                continue;
            }
            if !site.pointer.is_empty() {
                let Some(at) = index.add(&site) else { continue };
                shapes_at.resize_with(index.sites.len(), Vec::new);
                shapes_at[at].extend(shapes.iter().cloned());
            }
            for shape in &shapes {
                if let Some(lineage) = lineage.descend(shape)
                    && queued < MAX_SITES
                {
                    let children = site.children(shape, &fuel);
                    queued += children.len();
                    queue.extend(children.into_iter().map(|child| (child, lineage.clone())));
                }
            }
        }
        index.locations = (index.sites.iter().zip(&shapes_at))
            .filter_map(|(sites, shapes)| {
                Some(Location {
                    required: sites.iter().all(|site| site.required),
                    ..Location::describe(sites.first()?, shapes)
                })
            })
            .collect();
        index
    }

    /// Files `site` under its pointer. `None` when there is no room or nothing new to learn.
    fn add(&mut self, site: &Site) -> Option<usize> {
        if !self.by_pointer.contains_key(&site.pointer) && self.sites.len() < MAX_LOCATIONS {
            self.by_pointer.insert(site.pointer.clone(), self.sites.len());
            self.sites.push(Vec::new());
        }
        let at = *self.by_pointer.get(&site.pointer)?;
        let sites = self.sites.get_mut(at)?;
        if let Some(known) = sites.iter_mut().find(|known| known.ids == site.ids) {
            known.required &= site.required;
            return None;
        }
        sites.push(site.clone());
        Some(at)
    }

    pub fn all(&self) -> &[Location] {
        &self.locations
    }

    pub fn location_at(&self, pointer: &str) -> Option<&Location> {
        self.locations.get(self.find(pointer)?)
    }

    pub fn sites_at(&self, pointer: &str) -> &[Site] {
        self.find(pointer).and_then(|at| self.sites.get(at)).map_or(&[], Vec::as_slice)
    }

    fn find(&self, pointer: &str) -> Option<usize> {
        if let Some(exact) = self.by_pointer.get(pointer) {
            return Some(*exact);
        }
        let (mut found, mut known) = (None, String::with_capacity(pointer.len()));
        for segment in pointer.split('/').skip(1) {
            let parent = known.len();
            let mut child = |segment: &str| {
                known.truncate(parent);
                known.extend(["/", segment]);
                self.by_pointer.get(&known).copied()
            };
            // An index past the known positions is described by the last of them.
            let at = child(segment).or_else(|| {
                segment.parse::<usize>().ok()?;
                let items = (0usize..).map_while(|index| child(&index.to_string()));
                items.last().filter(|at| self.locations.get(*at).is_some_and(|location| location.is_item))
            })?;
            known.clone_from(&self.locations.get(at)?.pointer);
            found = Some(at);
        }
        found
    }
}
