//! A greedy covering array: few cases in which every two settings meet.

use std::collections::BTreeSet;

use serde_json::Value;

use super::build::Builder;
use super::changes::show;
use super::limits::{Fuel, MAX_VALUE_BYTES, weight};
use super::node::Id;
use super::{Case, Choose, Fill, Kind, Schema};
use crate::util::json::pointer;

const MAX_FACTORS: usize = 40;
const MAX_LEVELS: usize = 12;
/// Bytes put to the validator.
const MAX_VALIDATED: usize = 32 << 20;

/// An argument with a few settings; `None` leaves it out.
struct Factor<'s> {
    pointer: &'s str,
    levels: Vec<Option<Value>>,
}

/// A factor's index and one of its levels.
type Setting = (usize, usize);

fn pair(a: Setting, b: Setting) -> (Setting, Setting) {
    (a.min(b), a.max(b))
}

pub fn cases(schema: &Schema, base: &Value, limit: usize, choose: &mut Choose) -> Vec<Case> {
    let factors = factors(schema, base, choose);
    let settings: Vec<Setting> = (factors.iter().enumerate())
        .flat_map(|(index, factor)| (0..factor.levels.len()).map(move |level| (index, level)))
        .collect();
    let uncovered = (settings.iter()).flat_map(|a| settings.iter().filter(|b| a.0 < b.0).map(|b| (*a, *b))).collect();
    let mut cover = Cover { schema, factors, uncovered, fuel: Fuel::new(MAX_VALIDATED) };
    let mut cases: Vec<Case> = Vec::new();
    while cases.len() < limit && !cover.fuel.is_empty() {
        let Some(seed) = cover.uncovered.pop_first() else {
            break;
        };
        let Some((arguments, row)) = cover.row(base, seed) else {
            continue;
        };
        for (index, a) in row.iter().enumerate() {
            for b in row.iter().take(index) {
                cover.uncovered.remove(&pair(*a, *b));
            }
        }
        if arguments != *base && cases.iter().all(|case| case.arguments != arguments) {
            let label = format!("{} together with {}", cover.describe(seed.0), cover.describe(seed.1));
            cases.push(Case { arguments, label });
        }
    }
    cases
}

/// The arguments whose parent is in `base` and is not itself varied.
fn factors<'s>(schema: &'s Schema, base: &Value, choose: &mut Choose) -> Vec<Factor<'s>> {
    let mut builder = Builder::plain(&schema.graph, Fill::Required, choose);
    let mut factors: Vec<Factor> = Vec::new();
    for location in schema.locations() {
        let in_object = pointer::split(&location.pointer)
            .and_then(|(parent, _)| base.pointer(parent))
            .is_some_and(Value::is_object);
        let in_factor = factors
            .iter()
            .any(|factor| location.pointer.strip_prefix(factor.pointer).is_some_and(|rest| rest.starts_with('/')));
        if !in_object || in_factor || factors.len() == MAX_FACTORS {
            continue;
        }
        let mut values: Vec<Value> = location.choices.iter().take(MAX_LEVELS).cloned().collect();
        if values.is_empty() && location.types.first() == Some(&Kind::Boolean) {
            values = vec![true.into(), false.into()];
        } else if values.is_empty() && !location.required {
            let sites = schema.index().sites_at(&location.pointer);
            values.extend(
                base.pointer(&location.pointer)
                    .cloned()
                    .or_else(|| sites.iter().find_map(|site| builder.checked(site))),
            );
        }
        let levels: Vec<_> = values.into_iter().map(Some).chain((!location.required).then_some(None)).collect();
        if levels.len() > 1 {
            factors.push(Factor { pointer: &location.pointer, levels });
        }
    }
    factors
}

struct Cover<'s> {
    schema: &'s Schema,
    factors: Vec<Factor<'s>>,
    uncovered: BTreeSet<(Setting, Setting)>,
    fuel: Fuel,
}

impl Cover<'_> {
    /// Valid arguments with both settings of `seed`, and as many uncovered pairs as come easily.
    fn row(&self, base: &Value, seed: (Setting, Setting)) -> Option<(Value, Vec<Setting>)> {
        let mut arguments = base.clone();
        let mut row = vec![seed.0, seed.1];
        row.iter().for_each(|setting| self.apply(&mut arguments, *setting));
        for (index, factor) in
            self.factors.iter().enumerate().filter(|(index, _)| ![seed.0.0, seed.1.0].contains(index))
        {
            let mut settings: Vec<Setting> = (0..factor.levels.len()).map(|level| (index, level)).collect();
            settings.sort_by_cached_key(|setting| {
                let gained = row.iter().filter(|other| self.uncovered.contains(&pair(*setting, **other))).count();
                let waiting = self.uncovered.range((*setting, (0, 0))..=(*setting, (usize::MAX, 0))).count();
                std::cmp::Reverse((gained, waiting))
            });
            let before = arguments.clone();
            let valid = settings.into_iter().find(|setting| {
                self.apply(&mut arguments, *setting);
                self.is_valid(&arguments)
            });
            match valid {
                Some(setting) => row.push(setting),
                None => arguments = before,
            }
        }
        self.is_valid(&arguments).then_some((arguments, row))
    }

    fn is_valid(&self, arguments: &Value) -> bool {
        let size = weight(arguments);
        self.fuel.spend(256 + size).is_some()
            && size <= MAX_VALUE_BYTES
            && self.schema.graph.accepts(&[Id::ROOT], arguments)
    }

    fn apply(&self, arguments: &mut Value, (factor, level): Setting) {
        let factor = &self.factors[factor];
        match &factor.levels[level] {
            Some(value) => drop(pointer::set(arguments, factor.pointer, value.clone())),
            None => drop(pointer::remove(arguments, factor.pointer)),
        }
    }

    fn describe(&self, (factor, level): Setting) -> String {
        let factor = &self.factors[factor];
        let name = super::text::label(factor.pointer);
        match &factor.levels[level] {
            Some(value) => format!("{name} set to {}", show(value)),
            None => format!("{name} left out"),
        }
    }
}
