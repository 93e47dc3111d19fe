//! Builds one value for a site: a plain one, or a random one.

use std::rc::Rc;

use serde_json::Value;

use super::graph::Graph;
use super::limits::{Fuel, MAX_VALUE_BYTES, weight};
use super::location::{Lineage, Location, Site};
use super::node::{Id, Kind, Kinds};
use super::random::Random;
use super::search::{self, Search};
use super::shape::Shape;
use super::{Choose, Fill, hosts};

const STEPS: usize = 120_000;
const MAX_DEPTH: usize = 48;
/// How often a recursive schema may be entered where it insists.
const MAX_ROUNDS: usize = 4;
/// Tries at a value that the validator keeps refusing.
const ATTEMPTS: usize = 24;
const SHAPES_PER_ATTEMPT: usize = 32;
/// A plain value takes nothing optional once it has this many parts.
const PLAIN_PARTS: usize = 2_000;

/// How freely values are picked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mood {
    /// The first choice everywhere.
    Plain,
    /// First choices clashed, so some give way to random ones.
    Varied,
    Random,
}

pub struct Builder<'g, 'c> {
    pub graph: &'g Graph,
    pub fuel: Rc<Fuel>,
    pub random: Random,
    pub mood: Mood,
    pub fill: Fill,
    /// Scales random lengths, counts and depth.
    pub size: usize,
    /// A whole value whose parts are kept wherever they still fit.
    pub keep: Option<Rc<Value>>,
    pub lineage: Lineage,
    choose: Option<&'c mut Choose<'c>>,
    parts: usize,
}

impl<'g, 'c> Builder<'g, 'c> {
    pub fn random(graph: &'g Graph, random: Random, size: usize) -> Self {
        Builder {
            graph,
            fuel: Rc::new(Fuel::new(STEPS)),
            random,
            mood: Mood::Random,
            fill: Fill::Required,
            size,
            keep: None,
            lineage: Lineage::default(),
            choose: None,
            parts: 0,
        }
    }

    pub fn plain(graph: &'g Graph, fill: Fill, choose: &'c mut Choose<'c>) -> Self {
        Builder { mood: Mood::Plain, fill, choose: Some(choose), ..Builder::random(graph, Random::seeded(0), 4) }
    }

    /// A value that the validator accepts for `site`.
    pub fn checked(&mut self, site: &Site) -> Option<Value> {
        self.parts = 0;
        self.search(site, true)
    }

    /// A value for `site`, put to the validator only where the constraints are not fully known.
    pub fn value(&mut self, site: &Site) -> Option<Value> {
        self.search(site, false)
    }

    /// A value of one particular shape.
    pub fn checked_as(&mut self, site: &Site, shape: &Shape<'g>) -> Option<Value> {
        self.parts = 0;
        let (graph, mood) = (self.graph, self.mood);
        let mut found =
            self.offered(site, std::slice::from_ref(shape), &shape.ids).filter(|value| shape.admits(graph, value));
        for _ in 0..ATTEMPTS / 3 {
            if found.is_none() {
                found = self.of_shape(site, shape).filter(|value| shape.admits(graph, value));
                self.mood = Mood::Varied;
            }
        }
        self.mood = mood;
        found
    }

    pub fn accepts(&self, ids: &[Id], value: &Value) -> bool {
        self.fuel.spend(2 + weight(value) / 64).is_some() && self.graph.accepts(ids, value)
    }

    /// Whether this pick is left to chance.
    pub fn gambles(&mut self) -> bool {
        self.mood == Mood::Random || (self.mood == Mood::Varied && self.random.one_in(2))
    }

    /// Whether to leave out all that is optional in `shape`, so that the value stays finite.
    pub fn is_frugal(&self, shape: &Shape) -> bool {
        match self.mood {
            Mood::Random => {
                self.parts > 16 + 8 * self.size || self.lineage.rounds(shape) > 1 || self.lineage.depth() > 8
            }
            Mood::Plain | Mood::Varied => self.parts > PLAIN_PARTS || self.lineage.rounds(shape) > 0,
        }
    }

    fn search(&mut self, site: &Site, always_check: bool) -> Option<Value> {
        self.parts += 1;
        self.fuel.spend(4 + site.pointer.len() / 8).filter(|()| self.lineage.depth() < MAX_DEPTH)?;
        if self.choose.is_some() && !site.pointer.is_empty() && !self.gambles() {
            let shapes = search::branches(self.graph, &site.ids, &self.fuel);
            if let Some(offer) = self.offered(site, &shapes, &site.ids) {
                return Some(offer);
            }
        }
        let mood = self.mood;
        let found = self.attempts(site, always_check);
        self.mood = mood;
        found
    }

    fn attempts(&mut self, site: &Site, always_check: bool) -> Option<Value> {
        for attempt in 0..ATTEMPTS {
            if attempt == 2 && self.mood == Mood::Plain {
                self.mood = Mood::Varied;
            }
            let mut search = Search::new(self.graph, &site.ids, &self.fuel).exclusive(attempt % 2 == 1);
            let mut refused = false;
            let mut shapes = Vec::new();
            for _ in 0..SHAPES_PER_ATTEMPT {
                if shapes.is_empty() {
                    shapes = self.next_shapes(&mut search);
                }
                let Some(shape) = shapes.pop() else { break };
                let Some(value) = self.of_shape(site, &shape) else {
                    continue;
                };
                if !(always_check || shape.is_inexact()) || self.accepts(&site.ids, &value) {
                    return Some(value);
                }
                refused = true;
                // Steering away from the other branches beats giving up this one.
                if attempt == 0 {
                    break;
                }
            }
            if !refused || self.fuel.is_empty() {
                break;
            }
        }
        None
    }

    /// Shapes to try, the best last. Where the first would be null or prolong a recursion, the
    /// others are looked at too.
    fn next_shapes(&mut self, search: &mut Search<'g>) -> Vec<Shape<'g>> {
        let shuffled = self.mood != Mood::Plain;
        let Some(first) = search.next(&self.fuel, shuffled.then_some(&mut self.random)) else {
            return Vec::new();
        };
        let frugal = self.is_frugal(&first);
        let avoid_null =
            first.is_null() && !first.taken.is_empty() && (self.mood != Mood::Random || self.random.one_in(2));
        let mut shapes = vec![first];
        if frugal || avoid_null {
            shapes.extend(
                std::iter::from_fn(|| search.next(&self.fuel, shuffled.then_some(&mut self.random)))
                    .take(SHAPES_PER_ATTEMPT / 2),
            );
            shapes.sort_by_cached_key(|shape| (if frugal { self.nested_children(shape) } else { 0 }, shape.is_null()));
            shapes.reverse();
        }
        shapes
    }

    /// How many children `shape` demands that lead on to other subschemas.
    fn nested_children(&self, shape: &Shape) -> usize {
        let leads_on = |ids: &Vec<Id>| {
            ids.iter().map(|id| self.graph.node(*id)).any(|node| node.in_place().chain(node.below()).next().is_some())
        };
        let items = (shape.item_count().min > 0).then(|| shape.for_index(0));
        shape.required().map(|key| shape.for_key(key)).chain(items).filter(leads_on).count()
    }

    /// What is kept or chosen for `site`, if it satisfies `ids`.
    fn offered(&mut self, site: &Site, shapes: &[Shape], ids: &[Id]) -> Option<Value> {
        if site.pointer.is_empty() || shapes.is_empty() {
            return None;
        }
        let kept = self.keep.as_ref().and_then(|keep| keep.pointer(&site.pointer));
        if let Some(kept) = kept.filter(|kept| self.accepts(ids, kept)) {
            return Some(kept.clone());
        }
        let location = Location::describe(site, shapes);
        self.fuel.spend(4 + location.choices.len() / 4 + location.description.len() / 256)?;
        let offers = self.choose.as_mut()?(&location);
        offers.into_iter().find(|offer| self.accepts(ids, offer))
    }

    fn of_shape(&mut self, site: &Site, shape: &Shape<'g>) -> Option<Value> {
        if self.lineage.rounds(shape) >= MAX_ROUNDS {
            return None;
        }
        let gamble = self.gambles();
        if !site.pointer.is_empty() && (!gamble || self.random.one_in(8)) {
            let usable = |value: &&Value| {
                !value.is_null() && hosts::is_harmless_value(value, shape.format()) && self.accepts(&shape.ids, value)
            };
            if let Some(suggested) = shape.suggestions().find(usable) {
                return Some(suggested.clone());
            }
        }
        if let Some(members) = shape.members() {
            return self.member(members.collect(), shape, gamble);
        }
        let likely = shape.likely_kinds();
        let mut kinds: Vec<_> = likely.iter().collect();
        if gamble && kinds.len() > 1 {
            self.random.shuffle(&mut kinds);
        }
        // Objects first at the root: arguments are one, whatever the schema leaves open.
        if site.pointer.is_empty() && self.mood == Mood::Plain {
            kinds.sort_by_key(|kind| *kind != Kind::Object);
        }
        let unlikely = shape.kinds.and(likely.others());
        if self.mood == Mood::Varied && unlikely != Kinds::NONE && self.random.one_in(4) {
            kinds.clear();
        }
        let mut kinds = kinds.into_iter().chain(unlikely.iter());
        kinds.find_map(|kind| self.of_kind(site, shape, kind, gamble).filter(|value| !shape.excludes(value)))
    }

    fn member(&mut self, mut members: Vec<&Value>, shape: &Shape, gamble: bool) -> Option<Value> {
        if gamble {
            let first = self.random.below(members.len());
            members.rotate_left(first);
        } else {
            members.sort_by_key(|member| member.is_null());
        }
        members.into_iter().find(|member| self.accepts(&shape.ids, member)).cloned()
    }

    fn of_kind(&mut self, site: &Site, shape: &Shape<'g>, kind: Kind, gamble: bool) -> Option<Value> {
        let ordinal = site.index.unwrap_or(0);
        match kind {
            Kind::Null => Some(Value::Null),
            Kind::Boolean => {
                Some(Value::Bool(if gamble { self.random.one_in(2) } else { shape.excludes(&Value::Bool(false)) }))
            }
            Kind::Integer | Kind::Number if gamble => shape.numbers().random(&mut self.random, self.size),
            Kind::Integer | Kind::Number => {
                (ordinal..ordinal + 8).filter_map(|offset| shape.numbers().plain(offset)).find(|n| !shape.excludes(n))
            }
            Kind::String => {
                let strings = shape.strings();
                let text = match gamble {
                    true => strings.random(&mut self.random, self.size, &self.fuel),
                    false => (ordinal..ordinal + 8)
                        .map_while(|n| strings.plain(n, &mut self.random, &self.fuel))
                        .find(|text| !shape.excludes(&text.as_str().into())),
                }?;
                self.fuel.spend(text.len() / 32).filter(|()| text.len() <= MAX_VALUE_BYTES)?;
                Some(text.into())
            }
            Kind::Array => self.array(site, shape, None).map(Value::Array),
            Kind::Object => self.object(site, shape, None).map(Value::Object),
        }
    }
}
