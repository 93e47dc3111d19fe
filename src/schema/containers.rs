//! Builds arrays and objects.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Fill;
use super::build::{Builder, Mood};
use super::limits::{MAX_VALUE_BYTES, weight};
use super::location::Site;
use super::node::{Id, Span};
use super::shape::Shape;
use super::text::Strings;

/// Tries at an item or a key unlike those before it.
const FRESH_TRIES: usize = 48;
const MAX_COUNT: usize = 20_000;

impl<'g> Builder<'g, '_> {
    /// Runs `build` one level down, inside `shape`.
    fn inside<T>(&mut self, shape: &Shape, build: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.lineage.through(shape);
        let outer = std::mem::replace(&mut self.lineage, inner);
        let built = build(self);
        self.lineage = outer;
        built
    }

    /// An array of `shape`. With `count` it has that many items, whatever the bounds say.
    pub fn array(&mut self, site: &Site, shape: &Shape<'g>, count: Option<usize>) -> Option<Vec<Value>> {
        let contains: Vec<_> = shape.parts.iter().filter_map(|part| part.contains).collect();
        let needed = contains.iter().map(|(_, times)| times.min).max().unwrap_or(0);
        let bounds = count.map_or_else(|| shape.item_count().and(Span { min: needed, ..Span::ANY }), Span::exactly);
        if bounds.is_empty() || bounds.min > MAX_COUNT {
            return None;
        }
        let wanted = bounds.nearest(match () {
            () if self.is_frugal(shape) => 0,
            () if self.gambles() => bounds.min + self.random.below(shape.tuple_length() + 3 + self.size / 4),
            () => shape.tuple_length().max(1),
        });
        self.inside(shape, |builder| {
            builder.items(site, shape, contains, Span { min: bounds.min, max: wanted }, bounds.max)
        })
    }

    /// Aims for `count.max` items, and goes on up to `limit` while `contains` is unmet.
    fn items(
        &mut self,
        site: &Site,
        shape: &Shape<'g>,
        contains: Vec<(Id, Span)>,
        count: Span,
        limit: usize,
    ) -> Option<Vec<Value>> {
        let (mut items, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let mut matched = vec![0; contains.len()];
        let unmet = |matched: &[usize]| contains.iter().zip(matched).any(|((_, times), found)| *found < times.min);
        let limit = limit.min(count.max + shape.tuple_length() + contains.len());
        while items.len() < count.max || (unmet(&matched) && items.len() < limit) {
            let free = site.item(shape, items.len());
            let mut steered = free.clone();
            let mut short = contains.iter().zip(&matched).filter(|((_, times), found)| **found < times.min);
            steered.ids.extend(short.next().map(|((id, _), _)| *id));
            let full = contains.iter().zip(&matched).filter(|((_, times), found)| **found >= times.max);
            steered.ids.extend(full.map(|((id, _), _)| id.negate()));

            let mut item = self.fresh_item(&steered, &seen);
            if item.is_none() && steered.ids != free.ids {
                item = self.fresh_item(&free, &seen);
            }
            let Some(item) = item else { break };
            bytes += weight(&item);
            if bytes > MAX_VALUE_BYTES {
                break;
            }
            for ((id, _), found) in contains.iter().zip(&mut matched) {
                *found += usize::from(self.accepts(&[*id], &item));
            }
            if shape.is_unique() {
                seen.insert(item.clone());
            }
            items.push(item);
        }
        (items.len() >= count.min && !unmet(&matched)).then_some(items)
    }

    fn fresh_item(&mut self, site: &Site, seen: &HashSet<Value>) -> Option<Value> {
        let first = self.value(site)?;
        if !seen.contains(&first) {
            return Some(first);
        }
        let (mood, size) = (self.mood, self.size);
        (self.mood, self.size) = (Mood::Random, size + seen.len());
        let fresh =
            (0..FRESH_TRIES + 4 * seen.len().min(64)).map_while(|_| self.value(site)).find(|item| !seen.contains(item));
        (self.mood, self.size) = (mood, size);
        fresh
    }

    /// An object of `shape`. With `count` it has that many keys, whatever the bounds say.
    pub fn object(&mut self, site: &Site, shape: &Shape<'g>, count: Option<usize>) -> Option<Map<String, Value>> {
        let bounds = count.map_or_else(|| shape.key_count(), Span::exactly);
        if bounds.is_empty() || bounds.min > MAX_COUNT || shape.required().any(|key| shape.forbids(key)) {
            return None;
        }
        let frugal = self.is_frugal(shape);
        let map = self.inside(shape, |builder| builder.properties(site, shape, bounds, frugal))?;
        bounds.has(map.len()).then_some(map)
    }

    fn properties(&mut self, site: &Site, shape: &Shape<'g>, bounds: Span, frugal: bool) -> Option<Map<String, Value>> {
        let keys = shape.keys();
        let mut room = bounds.max.checked_sub(keys.iter().filter(|(_, required)| *required).count())?;
        let gamble = self.gambles();
        // Sparse and full objects both matter, so the share of optional keys is drawn first.
        let share = self.random.below(5);
        let keep = self.keep.clone();
        let kept = keep.as_ref().and_then(|keep| keep.pointer(&site.pointer));
        let (mut map, mut bytes, mut spare) = (Map::with_capacity(keys.len().min(7)), 0, Vec::new());
        for (key, required) in keys {
            let wanted = match gamble {
                true => !frugal && self.random.below(4) < share,
                false => (!frugal && self.fill == Fill::All) || kept.is_some_and(|kept| kept.get(key).is_some()),
            };
            if required {
                self.insert(&mut map, &mut bytes, &site.property(shape, key, true), shape)?;
            } else if wanted && room > 0 {
                room -=
                    usize::from(self.insert(&mut map, &mut bytes, &site.property(shape, key, false), shape).is_some());
            } else {
                spare.push(key);
            }
        }
        for key in spare {
            if map.len() < bounds.min {
                self.insert(&mut map, &mut bytes, &site.property(shape, key, false), shape);
            }
        }

        // Undeclared keys go only where they are called for: in a map, not in a record.
        let is_map = shape.parts.iter().any(|part| !part.pattern_properties.is_empty())
            || (!site.pointer.is_empty() && shape.parts.iter().all(|part| part.declared.is_empty()));
        let extra = if gamble && is_map && !frugal { self.random.below(4) } else { 0 };
        let wanted = bounds.nearest(map.len() + extra);
        let mut misses = 0;
        while map.len() < wanted && misses < FRESH_TRIES && !self.fuel.is_empty() {
            let key =
                self.new_key(shape, map.len() + misses, gamble || misses > 2).filter(|key| !map.contains_key(key));
            if key
                .and_then(|key| self.insert(&mut map, &mut bytes, &site.property(shape, &key, false), shape))
                .is_none()
            {
                misses += if map.len() < bounds.min { 1 } else { FRESH_TRIES / 3 };
            }
        }
        Some(map)
    }

    fn insert(&mut self, map: &mut Map<String, Value>, bytes: &mut usize, site: &Site, shape: &Shape) -> Option<()> {
        let mut rules = shape.parts.iter().filter_map(|part| part.key_names);
        if shape.forbids(&site.name) || !rules.all(|id| self.accepts(&[id], &site.name.as_str().into())) {
            return None;
        }
        let value = self.value(site)?;
        *bytes = Some(*bytes + site.name.len() + weight(&value)).filter(|total| *total <= MAX_VALUE_BYTES + 1024)?;
        map.insert(site.name.clone(), value);
        Some(())
    }

    /// A key that the schema does not name, from `patternProperties` or `propertyNames`.
    pub fn new_key(&mut self, shape: &Shape<'g>, ordinal: usize, gamble: bool) -> Option<String> {
        let patterns: Vec<_> = shape.parts.iter().flat_map(|part| &part.pattern_properties).collect();
        let rules: Vec<_> = shape.parts.iter().filter_map(|part| part.key_names).collect();
        let mut strings = Strings { length: Span { min: 1, ..Span::ANY }, patterns: Vec::new(), format: None };
        let by_pattern = !patterns.is_empty() && (!gamble || self.random.below(4) > 0);
        if !rules.is_empty() {
            let search =
                super::search::Search::new(self.graph, &rules, &self.fuel).next(&self.fuel, Some(&mut self.random))?;
            if let Some(members) = search.members() {
                let names: Vec<_> = members.filter_map(Value::as_str).collect();
                let at = if gamble { self.random.below(names.len()) } else { ordinal.checked_rem(names.len())? };
                return names.get(at).map(|name| (*name).to_owned());
            }
            strings = search.strings();
        }
        if by_pattern {
            strings.patterns.insert(0, &self.random.pick(&patterns)?.0);
        }
        match gamble {
            true => strings.random(&mut self.random, self.size, &self.fuel),
            false => strings.plain(ordinal, &mut self.random, &self.fuel),
        }
    }
}
