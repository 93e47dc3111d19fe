//! Plausible values for an argument, the likeliest first.

use serde_json::Value;

use super::meaning;
use super::schema::Place;
use crate::catalog::{Role, Tool};
use crate::sandbox::Placeholders;

pub struct Values {
    places: Placeholders,
}

impl Values {
    pub fn new(places: Placeholders) -> Self {
        Self { places }
    }

    pub fn plausible(&self, tool: &Tool, place: &Place) -> Vec<Value> {
        let declared = place.examples.iter().chain(&place.default).filter(|value| !value.is_null()).cloned();
        if !place.choices.is_empty() {
            return distinct(declared.chain(place.choices.iter().cloned()));
        }
        let meant = meaning::of(tool, place)
            .into_iter()
            .flat_map(|meaning| &meaning.valid)
            .map(|value| self.places.expand_value(value));
        match tool.role(&place.pointer) {
            // The author's example names something that does not exist here.
            Role::Path | Role::Url => distinct(meant.chain(declared)),
            _ => distinct(declared.chain(meant)),
        }
    }

    /// Values that are nearly right for what the argument means, and costly ones if those are allowed.
    pub fn awkward(&self, tool: &Tool, place: &Place, costly: bool) -> Vec<Value> {
        let meanings = meaning::of(tool, place).into_iter().take(2);
        let values =
            meanings.flat_map(|meaning| meaning.near.iter().chain(meaning.costly.iter().filter(move |_| costly)));
        distinct(values.map(|value| self.places.expand_value(value)))
    }
}

fn distinct(values: impl Iterator<Item = Value>) -> Vec<Value> {
    values.fold(Vec::new(), |mut kept, value| {
        if !kept.contains(&value) {
            kept.push(value);
        }
        kept
    })
}
