//! Lets serde read the tree.

use std::cell::RefCell;
use std::fmt::Display;

use serde::Deserialize;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::Flaw;
use super::tree::{self, Kind, Node};
use crate::util::text::{clip, nearest};

thread_local! {
    /// Serde has no way to pass a type of ours through a deserializer, so a [`Node`] goes round it.
    static PASSED: RefCell<Option<Node>> = const { RefCell::new(None) };
}

/// Also gives the first `most_unknown` unknown keys.
pub(super) fn decode<T: DeserializeOwned>(node: &Node, most_unknown: usize) -> (Result<T, Flaw>, Vec<Flaw>) {
    let unknown = RefCell::default();
    let decoded = Reader { node, key: "", unknown: &unknown, most_unknown }.read(std::marker::PhantomData);
    (decoded, unknown.into_inner())
}

impl de::Error for Flaw {
    fn custom<T: Display>(cause: T) -> Self {
        Self { line: None, cause: cause.to_string() }
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format!("the key `{field}` is missing"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::custom(format!("the key `{field}` is given twice, in two spellings"))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_unit_struct("$node", de::IgnoredAny)?;
        PASSED.take().ok_or_else(|| de::Error::custom("a YAML node cannot be read here"))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    /// The nearest key above, for messages.
    key: &'a str,
    unknown: &'a RefCell<Vec<Flaw>>,
    most_unknown: usize,
}

impl<'a> Reader<'a> {
    fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Flaw> {
        seed.deserialize(self).map_err(|flaw| self.place(flaw))
    }

    fn place(self, flaw: Flaw) -> Flaw {
        match flaw.line {
            Some(_) => flaw,
            None if self.key.is_empty() => Flaw::at(self.node.line, flaw.cause),
            None => Flaw::at(self.node.line, format!("in `{}`: {}", self.key, flaw.cause)),
        }
    }

    fn expected(self, wanted: &str) -> Flaw {
        let found = match &self.node.kind {
            _ if self.node.is_null() => "nothing".to_owned(),
            Kind::Plain(text) | Kind::Quoted(text) => format!("`{}`", clip(text, 60)),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a map".to_owned(),
        };
        self.place(de::Error::custom(format!("expected {wanted}, found {found}")))
    }

    fn entries(self) -> Result<impl Iterator<Item = (&'a Node, Self)>, Flaw> {
        let entries = match &self.node.kind {
            Kind::Map(entries) => &entries[..],
            _ if self.node.is_null() => &[],
            _ => return Err(self.expected("keys with values")),
        };
        Ok(entries.iter().map(move |(key, node)| (key, Self { node, key: key.text().unwrap_or_default(), ..self })))
    }

    fn number<'de, V: Visitor<'de>>(self, is_whole: bool, visitor: V) -> Result<V::Value, Flaw> {
        let wanted = if is_whole { "a whole number" } else { "a number" };
        let number =
            self.node.text().and_then(|text| tree::number(text.trim())).ok_or_else(|| self.expected(wanted))?;
        let number = match number.as_f64() {
            Some(float) if is_whole && number.is_f64() && float == float as i64 as f64 => (float as i64).into(),
            _ => number,
        };
        number.deserialize_any(visitor).map_err(|_| self.expected(&format!("{wanted} within range")))
    }
}

/// The known name that differs only in letter case, `_` or `-`.
fn spelt(given: &str, known: &'static [&'static str]) -> Option<&'static str> {
    let bare = |name: &str| name.trim().replace(['_', '-'], "").to_lowercase();
    let alike = || {
        let given = bare(given);
        known.iter().find(|name| bare(name) == given)
    };
    known.iter().find(|name| **name == given).or_else(alike).copied()
}

macro_rules! numbers {
    ($is_whole:literal: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
            self.number($is_whole, visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Flaw;

    numbers!(true: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    numbers!(true: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    numbers!(false: deserialize_f32 deserialize_f64);
    serde::forward_to_deserialize_any!(char bytes byte_buf unit tuple tuple_struct identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        self.node.to_json().deserialize_any(visitor).map_err(de::Error::custom)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self.node.text().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "on" | "y") => visitor.visit_bool(true),
            Some("false" | "no" | "off" | "n") => visitor.visit_bool(false),
            _ => Err(self.expected("true or false")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let text = self.node.text().ok_or_else(|| self.expected("text"))?;
        visitor.visit_str(if self.node.is_null() { "" } else { text })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Flaw> {
        PASSED.set(Some(self.node.clone()));
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let items = match &self.node.kind {
            Kind::List(items) => &items[..],
            _ if self.node.is_null() => &[],
            _ => return Err(self.expected("a list")),
        };
        visitor.visit_seq(Items(items.iter().map(|node| Self { node, ..self })))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_map(Entries { rest: self.entries()?.map(|(_, value)| (value.key, value)), value: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        if name == "$located" {
            let line = Node { line: self.node.line, kind: Kind::Plain(self.node.line.to_string().into()) };
            return visitor.visit_seq(Items([Reader { node: &line, ..self }, self].into_iter()));
        }
        let known = self.entries()?.filter_map(|(key, value)| {
            let field = spelt(value.key, fields);
            if field.is_none() && self.unknown.borrow().len() < self.most_unknown {
                let hint = nearest(value.key, fields.iter().copied()).map(|name| format!("; the nearest is `{name}`"));
                let cause = format!("the unknown key `{}` is ignored{}", clip(value.key, 60), hint.unwrap_or_default());
                self.unknown.borrow_mut().push(Flaw::at(key.line, cause));
            }
            if value.node.is_null() { None } else { Some((field?, value)) }
        });
        // Collected first, so that a misspelt key is named even when its absence is an error.
        visitor.visit_map(Entries { rest: known.collect::<Vec<_>>().into_iter(), value: None })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        let variant = self.node.text().and_then(|text| spelt(text, variants));
        visitor.visit_enum(
            variant.ok_or_else(|| self.expected(&format!("one of {}", variants.join(", "))))?.into_deserializer(),
        )
    }
}

struct Items<I>(I);

impl<'de, 'a, I: Iterator<Item = Reader<'a>>> de::SeqAccess<'de> for Items<I> {
    type Error = Flaw;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Flaw> {
        self.0.next().map(|item| item.read(seed)).transpose()
    }
}

struct Entries<'a, I> {
    rest: I,
    value: Option<Reader<'a>>,
}

impl<'de, 'a, I: Iterator<Item = (&'a str, Reader<'a>)>> MapAccess<'de> for Entries<'a, I> {
    type Error = Flaw;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Flaw> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = Some(value);
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Flaw> {
        self.value.take().ok_or_else(|| <Flaw as de::Error>::custom("a value has no key"))?.read(seed)
    }
}
