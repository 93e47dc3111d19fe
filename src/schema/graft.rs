//! Puts a value at a pointer whose parents may not exist yet.

use serde_json::Value;

use super::build::Builder;
use super::location::Site;
use super::node::Kind;
use super::search;
use super::shape::Shape;
use crate::util::json::pointer;

/// Whether a value can go at `pointer` with nothing else built.
pub fn has_room(base: &Value, pointer: &str) -> bool {
    let holds = |parent: &Value| parent.is_object() || (parent.is_array() && pointer::get(base, pointer).is_some());
    pointer.rsplit_once('/').is_none_or(|(parent, _)| pointer::get(base, parent).is_some_and(holds))
}

impl Builder<'_, '_> {
    /// `base` with `value` at `pointer`, building the parents that are missing.
    pub fn with(&mut self, base: &Value, pointer: &str, value: Value) -> Option<Value> {
        let mut document = base.clone();
        if !has_room(base, pointer) {
            let mut site = Site::root();
            for segment in pointer::segments(pointer) {
                site = self.make_room(&mut document, &site, &segment)?;
            }
        }
        pointer::set(&mut document, pointer, value)?;
        Some(document)
    }

    /// Makes the value at `site` a container that can take `segment`, and gives that child's site.
    fn make_room(&mut self, document: &mut Value, site: &Site, segment: &str) -> Option<Site> {
        let current = document.pointer(&site.pointer);
        let index = if current.is_some_and(Value::is_object) { None } else { segment.parse::<usize>().ok() };
        let mut shapes = search::branches(self.graph, &site.ids, &self.fuel);
        shapes.sort_by_cached_key(|shape| {
            let names_it = shape.parts.iter().any(|part| {
                part.properties.contains_key(segment) || index.is_some_and(|index| part.for_index(index).is_some())
            });
            (!names_it, !current.is_some_and(|value| shape.admits(self.graph, value)))
        });
        let as_array = |shape: &Shape| if shape.kinds.has(Kind::Array) { index } else { None };
        let shape = shapes.iter().find(|shape| as_array(shape).is_some() || shape.kinds.has(Kind::Object))?;
        let Some(index) = as_array(shape) else {
            if !current.is_some_and(Value::is_object) {
                pointer::set(document, &site.pointer, self.object(site, shape, None)?.into())?;
            }
            return Some(site.property(shape, segment, false));
        };
        let mut items = current.and_then(Value::as_array).cloned().unwrap_or_default();
        if items.len() <= index {
            let count = index.saturating_add(1).max(shape.item_count().min);
            items.extend(self.array(site, shape, Some(count))?.into_iter().skip(items.len()));
            pointer::set(document, &site.pointer, items.into())?;
        }
        Some(site.item(shape, index))
    }
}
