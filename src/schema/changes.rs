//! The values worth trying in place of a valid one, constraint by constraint.

use serde_json::{Map, Value, json};

use super::build::Builder;
use super::location::Site;
use super::node::{Kind, Span};
use super::number::Edge;
use super::shape::{self, Shape};
use super::text::{self, Strings};

const MAX_MEMBERS: usize = 64;
const UNDECLARED: &str = "undeclared_key";

/// How much a change tends to reveal, most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Added,
    Broken,
    Dropped,
    WrongType,
    Edge,
    Variant,
    Minor,
}

/// A replacement for the value at one site; `None` removes it.
pub struct Change {
    pub rank: Rank,
    pub value: Option<Value>,
    pub label: String,
}

/// Collects the changes for one shape of a site.
pub struct Changes<'a, 'g, 'c> {
    pub builder: &'a mut Builder<'g, 'c>,
    pub site: &'a Site,
    pub shape: &'a Shape<'g>,
    pub list: Vec<Change>,
}

pub fn show(value: &Value) -> String {
    text::elide(&value.to_string(), 40)
}

/// A value of each type that none of `shapes` allows. Those that no parser would coerce come first.
pub fn wrong_types(shapes: &[Shape], current: &Value) -> Vec<Change> {
    let samples = [
        ("an object", json!({ UNDECLARED: 1 })),
        ("a string", json!("sample")),
        ("null", Value::Null),
        ("an array", json!([current])),
        ("a number", json!(7)),
        ("a boolean", json!(true)),
    ];
    let quoted = (!current.is_string() && !current.is_null()).then(|| ("JSON in a string", json!(current.to_string())));
    (samples.into_iter().chain(quoted))
        .filter(|(_, sample)| !shapes.iter().any(|shape| shape.kinds.has(Kind::of(sample))))
        .enumerate()
        .map(|(index, (name, sample))| Change {
            rank: match index {
                0 => Rank::WrongType,
                _ if sample.is_null() => Rank::Variant,
                _ => Rank::Minor,
            },
            value: Some(sample),
            label: format!("as {name}"),
        })
        .collect()
}

impl Changes<'_, '_, '_> {
    /// The changes to `current`, a value of the shape.
    pub fn of(mut self, current: &Value) -> Vec<Change> {
        if self.shape.members().is_some() {
            self.members(current);
            return self.list;
        }
        match current {
            Value::Bool(flag) => self.add(Rank::Edge, Some(!flag), format!("set to {}", !flag)),
            Value::Number(_) => self.numbers(),
            Value::String(text) => self.strings(text),
            Value::Array(items) => self.arrays(items),
            Value::Object(map) => self.objects(map),
            Value::Null => {}
        }
        for excluded in self.shape.parts.iter().flat_map(|part| &part.excluded).take(MAX_MEMBERS) {
            self.add(Rank::Broken, Some(excluded.clone()), format!("set to the excluded {}", show(excluded)));
        }
        self.list
    }

    fn add(&mut self, rank: Rank, value: Option<impl Into<Value>>, label: impl Into<String>) {
        self.list.extend(value.map(|value| Change { rank, value: Some(value.into()), label: label.into() }));
    }

    fn members(&mut self, current: &Value) {
        let members: Vec<Value> = self.shape.members().into_iter().flatten().cloned().collect();
        let outsiders = match current {
            Value::Number(_) => (1..=members.len() + 1).map(|n| json!(n)).collect(),
            Value::Bool(flag) => vec![json!(!flag)],
            _ => vec![json!("not_a_member"), json!("not_a_member_either")],
        };
        let is_outside = |value: &Value| !shape::has(&members, value);
        self.add(Rank::Broken, outsiders.into_iter().find(is_outside), "outside its enum");
        for member in members.iter().take(MAX_MEMBERS) {
            self.add(Rank::Variant, Some(member.clone()), format!("set to {}", show(member)));
        }
        let recased =
            current.as_str().into_iter().flat_map(|text| [json!(text.to_uppercase()), json!(text.to_lowercase())]);
        self.add(Rank::Minor, { recased }.find(is_outside), "in the wrong case");
    }

    fn numbers(&mut self) {
        let numbers = self.shape.numbers();
        let edges =
            [(numbers.upper_edge(), "maximum", "above", "below"), (numbers.lower_edge(), "minimum", "below", "above")];
        for (edge, bound, outward, inward) in edges {
            if let Some(Edge { past, at, inside }) = edge {
                self.add(Rank::Broken, past, format!("just {outward} its {bound}"));
                self.add(Rank::Edge, at, format!("at its {bound}"));
                self.add(Rank::Minor, inside, format!("just {inward} its {bound}"));
            }
        }
        self.add(Rank::Broken, numbers.off_grid(), "not a multiple of its step");
        self.add(Rank::Edge, Some(0), "set to 0");
        self.add(Rank::Edge, Some(-1), "set to -1");
        self.add(Rank::Variant, numbers.fraction(), "as a fraction");
    }

    /// Tries the sizes around `bounds`, with `make` building a value of each.
    fn sizes(&mut self, bounds: Span, what: &str, mut make: impl FnMut(&mut Self, usize) -> Option<Value>) {
        let max = Some(bounds.max).filter(|max| *max < usize::MAX);
        let min = Some(bounds.min).filter(|min| *min > 0);
        let sizes = [
            (Rank::Broken, max.map(|max| max + 1), "just above its maximum"),
            (Rank::Broken, min.map(|min| min - 1), "just below its minimum"),
            (Rank::Edge, max, "at its maximum"),
            (Rank::Edge, min, "at its minimum"),
            (
                Rank::Minor,
                max.and_then(|max| max.checked_sub(1)).filter(|size| bounds.has(*size)),
                "just below its maximum",
            ),
            (
                Rank::Minor,
                min.and_then(|min| min.checked_add(1)).filter(|size| bounds.has(*size)),
                "just above its minimum",
            ),
        ];
        for (rank, size, position) in sizes {
            let value = size.and_then(|size| make(self, size));
            self.add(rank, value, format!("{position} {what}"));
        }
    }

    fn strings(&mut self, current: &str) {
        let strings = self.shape.strings();
        self.sizes(strings.length, "length", |this, length| {
            let sized = Strings { length: Span::exactly(length), ..strings.clone() };
            let (random, fuel) = (&mut this.builder.random, &this.builder.fuel);
            fuel.spend(length.min(super::limits::MAX_VALUE_BYTES) / 256)?;
            // Where the pattern leaves no string of that length, both are broken.
            let bare = Strings { patterns: Vec::new(), format: None, ..sized.clone() };
            let text = sized.plain(0, random, fuel).or_else(|| {
                let text = bare.plain(0, random, fuel);
                if strings.length.has(length) { None } else { text }
            });
            text.map(Value::String)
        });
        if strings.length.max < 4_096 && strings.patterns.is_empty() && strings.format.is_none() {
            self.add(Rank::Minor, Some("😀".repeat(strings.length.max)), "at its maximum length in wide characters");
        }
        if !strings.patterns.is_empty() {
            self.pattern_misses(&strings, current);
        }
        if let Some(format) = strings.known_format() {
            for (index, miss) in format.near_misses.iter().enumerate() {
                self.add(
                    if index == 0 { Rank::Broken } else { Rank::Variant },
                    Some(*miss),
                    format!("nearly in its format: {miss:?}"),
                );
            }
            self.add(Rank::Variant, Some("not in format"), "not in its format");
            for valid in format.valid {
                self.add(Rank::Variant, Some(*valid), format!("set to {valid:?}"));
            }
        }
        self.add(Rank::Edge, Some(""), "empty");
    }

    fn pattern_misses(&mut self, strings: &Strings, current: &str) {
        let fuel = &self.builder.fuel;
        let misses = |text: &String| !strings.matches(text, fuel) && super::hosts::is_harmless_text(text);
        let filler = |letter: &str| letter.repeat(strings.length.nearest(3).min(4_096));
        let far = ["%", "a", "0", " "].into_iter().map(filler).find(misses);
        let mut stem = current.to_owned();
        stem.pop();
        let near = [format!("{stem}%"), format!("{current}%"), format!("%{current}"), stem].into_iter().find(misses);
        self.add(Rank::Broken, far, "not matching its pattern");
        self.add(Rank::Variant, near, "nearly matching its pattern");
    }

    fn arrays(&mut self, current: &[Value]) {
        let (site, shape) = (self.site, self.shape);
        let mut resize = |this: &mut Self, count: usize| match current.get(..count) {
            Some(start) => Some(start.to_vec().into()),
            None => this.builder.array(site, shape, Some(count)).map(Value::Array),
        };
        self.sizes(shape.item_count(), "number of items", &mut resize);
        self.add(Rank::Edge, Some(json!([])), "empty");
        let longer = resize(self, current.len() + 1)
            .unwrap_or_else(|| current.iter().cloned().chain([json!("sample")]).collect());
        self.add(Rank::Variant, Some(longer), "with one more item");
        if let Some(first) = current.first() {
            let mut repeated = current.to_vec();
            repeated.truncate(shape.item_count().max.saturating_sub(1).max(1));
            repeated.push(first.clone());
            self.add(
                if shape.is_unique() { Rank::Broken } else { Rank::Minor },
                Some(repeated),
                "with a duplicate item",
            );
        }
        for (id, times) in shape.parts.iter().filter_map(|part| part.contains) {
            let mut item = site.item(shape, shape.tuple_length());
            item.ids.push(id.negate());
            let other = self.builder.value(&item);
            let (matching, mut others): (Vec<_>, Vec<_>) =
                current.iter().cloned().partition(|item| self.builder.accepts(&[id], item));
            others.extend(other);
            self.add(Rank::Broken, Some(others), "without the item it must contain");
            let too_many = matching.first().filter(|item| times.max < 64 && super::limits::weight(item) < 4_096);
            self.add(
                Rank::Broken,
                too_many.map(|item| vec![item.clone(); times.max + 1]),
                "with too many matching items",
            );
        }
    }

    fn objects(&mut self, current: &Map<String, Value>) {
        let (site, shape) = (self.site, self.shape);
        let plus = |key: &str, value: Value| {
            current.clone().into_iter().chain([(key.to_owned(), value)]).collect::<Map<_, _>>()
        };
        self.sizes(shape.key_count(), "number of properties", |this, count| {
            this.builder.object(site, shape, Some(count)).map(Value::Object)
        });
        let closed = !self.builder.accepts(&shape.for_key(UNDECLARED), &json!("sample"));
        self.add(
            if closed { Rank::Broken } else { Rank::Variant },
            Some(plus(UNDECLARED, json!("sample"))),
            "with an undeclared key",
        );
        self.add(Rank::Minor, Some(Map::new()), "empty");
        for rule in shape.parts.iter().filter_map(|part| part.key_names) {
            let key = ["% %".to_owned(), String::new(), "k".repeat(300)]
                .into_iter()
                .find(|key| !self.builder.accepts(&[rule], &json!(key)));
            let entry = key.and_then(|key| Some(plus(&key, self.builder.value(&site.property(shape, &key, false))?)));
            self.add(Rank::Broken, entry, "with a key that breaks `propertyNames`");
        }
        for key in shape.parts.iter().flat_map(|part| &part.forbidden).take(MAX_MEMBERS) {
            let value = self.builder.value(&site.property(shape, key, false));
            self.add(
                Rank::Broken,
                value.map(|value| plus(key, value)),
                format!("with `{}` but not what goes with it", text::elide(key, 40)),
            );
        }
    }
}
