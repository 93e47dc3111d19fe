//! Reads the keywords of one subschema into a node.

use std::collections::BTreeMap;
use std::sync::Arc;

use jsonschema::Draft;
use serde_json::{Map, Value};

use super::SchemaError;
use super::node::{Choice, Id, Kind, Kinds, Node, Origin, Span};
use super::number::Bound;
use super::pattern::Pattern;

/// A way to another subschema.
pub enum Link<'a> {
    Inline(&'a Value),
    Reference(&'a str),
}

pub struct Reader<'a, 'r> {
    pub keywords: &'a Map<String, Value>,
    pub draft: Draft,
    pub link: &'r mut dyn FnMut(Link<'a>) -> Result<Id, SchemaError>,
    pub patterns: &'r mut BTreeMap<&'a str, Arc<Pattern>>,
}

impl<'a> Reader<'a, '_> {
    pub fn node(mut self) -> Result<Node, SchemaError> {
        let mut node = self.annotations();
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            if let Some(reference) = self.get(keyword).and_then(Value::as_str) {
                node.all.push((self.link)(Link::Reference(reference))?);
                node.inexact |= keyword != "$ref";
            }
        }
        // Older drafts ignore whatever stands beside `$ref`.
        if node.all.is_empty() || self.draft >= Draft::Draft201909 {
            self.scalars(&mut node);
            self.arrays(&mut node)?;
            self.objects(&mut node)?;
            self.combinators(&mut node)?;
            self.dependencies(&mut node)?;
        }
        Ok(node)
    }

    fn get(&self, keyword: &str) -> Option<&'a Value> {
        let value = self.keywords.get(keyword)?;
        self.draft.is_known_keyword(keyword).then_some(value)
    }

    fn text(&self, keyword: &str) -> Option<&'a str> {
        self.keywords.get(keyword)?.as_str()
    }

    fn entries(&self, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.get(keyword).and_then(Value::as_object).into_iter().flatten()
    }

    fn one(&mut self, keyword: &str) -> Result<Option<Id>, SchemaError> {
        let schema = self.get(keyword).filter(|value| !value.is_array());
        schema.map(|schema| (self.link)(Link::Inline(schema))).transpose()
    }

    fn many(&mut self, keyword: &str) -> Result<Vec<Id>, SchemaError> {
        let schemas = self.get(keyword).and_then(Value::as_array).into_iter().flatten();
        schemas.map(|schema| (self.link)(Link::Inline(schema))).collect()
    }

    fn count(&self, keyword: &str) -> Option<usize> {
        self.get(keyword)?.as_f64().map(|count| count as usize)
    }

    fn span(&self, min: &str, max: &str) -> Span {
        Span { min: self.count(min).unwrap_or(0), max: self.count(max).unwrap_or(usize::MAX) }
    }

    fn pattern(&mut self, source: &'a str) -> Arc<Pattern> {
        Arc::clone(self.patterns.entry(source).or_insert_with(|| Arc::new(Pattern::new(source))))
    }

    fn annotations(&self) -> Node {
        let texts: Vec<_> = ["title", "description"].iter().filter_map(|key| self.text(key)).collect();
        let examples = self.keywords.get("examples").and_then(Value::as_array).into_iter().flatten();
        Node {
            description: texts.join(" "),
            default: self.keywords.get("default").cloned(),
            examples: examples.chain(self.keywords.get("example")).take(16).cloned().collect(),
            ..Node::default()
        }
    }

    fn bounds(&self, inclusive: &'a str, exclusive: &'a str) -> impl Iterator<Item = Bound> + use<'a> {
        let keywords = self.keywords;
        // In draft 4 the exclusive keyword is a flag on the other.
        let flagged = self.keywords.get(exclusive) == Some(&Value::Bool(true));
        [(inclusive, flagged), (exclusive, true)]
            .into_iter()
            .filter_map(move |(keyword, exclusive)| Bound::new(keywords.get(keyword)?, exclusive))
    }

    fn scalars(&mut self, node: &mut Node) {
        if let Some(names) = self.get("type") {
            let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
            let named = Kind::ALL.into_iter().filter(|kind| names.iter().any(|name| name == kind.name()));
            node.kinds = named.map(Kinds::of).fold(Kinds::NONE, Kinds::or);
        }
        let listed = self.get("enum").and_then(Value::as_array);
        node.members = self.get("const").map(|only| vec![only.clone()]).or_else(|| listed.cloned());
        node.minimum = self.bounds("minimum", "exclusiveMinimum").reduce(Bound::higher);
        node.maximum = self.bounds("maximum", "exclusiveMaximum").reduce(Bound::lower);
        node.multiple_of = self.get("multipleOf").and_then(Value::as_f64);
        node.length = self.span("minLength", "maxLength");
        node.pattern = self.text("pattern").map(|source| self.pattern(source));
        let json = (self.text("contentMediaType") == Some("application/json")).then_some("json");
        node.format = self.text("format").or(self.text("contentEncoding")).or(json).map(str::to_owned);
    }

    fn arrays(&mut self, node: &mut Node) -> Result<(), SchemaError> {
        node.item_count = self.span("minItems", "maxItems");
        node.unique = self.get("uniqueItems") == Some(&Value::Bool(true));
        (node.prefix, node.items) = if self.get("items").is_some_and(Value::is_array) {
            (self.many("items")?, self.one("additionalItems")?)
        } else {
            (self.many("prefixItems")?, self.one("items")?)
        };
        let matches = Span { min: self.count("minContains").unwrap_or(1), ..self.span("minContains", "maxContains") };
        node.contains = self.one("contains")?.map(|id| (id, matches));
        node.unevaluated_items = self.one("unevaluatedItems")?;
        node.inexact |= node.unevaluated_items.is_some() || node.contains.is_some();
        Ok(())
    }

    fn objects(&mut self, node: &mut Node) -> Result<(), SchemaError> {
        node.key_count = self.span("minProperties", "maxProperties");
        node.required = self.get("required").map(names).unwrap_or_default();
        for (key, schema) in self.entries("properties") {
            node.declared.push(key.clone());
            node.properties.insert(key.clone(), (self.link)(Link::Inline(schema))?);
        }
        for (source, schema) in self.entries("patternProperties") {
            node.pattern_properties.push((self.pattern(source), (self.link)(Link::Inline(schema))?));
        }
        node.additional = self.one("additionalProperties")?;
        node.key_names = self.one("propertyNames")?;
        node.unevaluated_properties = self.one("unevaluatedProperties")?;
        node.inexact |= node.unevaluated_properties.is_some();
        Ok(())
    }

    fn combinators(&mut self, node: &mut Node) -> Result<(), SchemaError> {
        node.all.extend(self.many("allOf")?);
        node.all.extend(self.one("not")?.map(Id::negate));
        for (keyword, origin) in [("anyOf", Origin::AnyOf), ("oneOf", Origin::OneOf)] {
            let options: Vec<_> = self.many(keyword)?.into_iter().map(|id| Node::all_of([id])).collect();
            if !options.is_empty() {
                node.choices.push(Choice { origin, options });
            }
        }
        if let Some(test) = self.one("if")? {
            let options = vec![
                Node::all_of([test].into_iter().chain(self.one("then")?)),
                Node::all_of([test.negate()].into_iter().chain(self.one("else")?)),
            ];
            node.choices.push(Choice { origin: Origin::Condition, options });
        }
        Ok(())
    }

    fn dependencies(&mut self, node: &mut Node) -> Result<(), SchemaError> {
        // The validator honours `dependencies` under every draft.
        let legacy = self.keywords.get("dependencies").and_then(Value::as_object).into_iter().flatten();
        for (key, needs) in legacy.chain(self.entries("dependentRequired")).chain(self.entries("dependentSchemas")) {
            let absent = Node { forbidden: vec![key.clone()], ..Node::default() };
            let mut present = Node { required: vec![key.clone()], ..Node::only(Kind::Object) };
            if needs.is_array() {
                present.required.extend(names(needs));
            } else {
                present.all.push((self.link)(Link::Inline(needs))?);
            }
            node.choices.push(Choice { origin: Origin::Dependency, options: vec![absent, present] });
        }
        Ok(())
    }
}

fn names(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
