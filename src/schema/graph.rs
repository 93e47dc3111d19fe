//! Parses a schema document into nodes, with references resolved.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{LazyLock, OnceLock};

use jsonschema::{Draft, Registry};
use serde_json::Value;

use super::judge::{self, Judge};
use super::node::{Id, Kinds, Node};
use super::reader::{Link, Reader};
use super::validators::Validators;
use super::{SchemaError, limits};
use crate::util::json::pointer;

static ANYTHING: LazyLock<Node> = LazyLock::new(Node::default);

struct Entry {
    node: Node,
    negation: OnceLock<Box<Node>>,
    /// An index into `Graph::locations`; none for a meta-schema.
    location: Option<usize>,
}

/// A value's parent in the document, and the key or index that leads from there to it.
type Location = (usize, String);

/// Every reachable subschema of one document.
pub struct Graph {
    entries: Vec<Entry>,
    locations: Vec<Location>,
    validators: Validators,
    pub judge: Judge,
}

impl Graph {
    pub fn compile(raw: &Value, draft: Draft) -> Result<Graph, SchemaError> {
        let registry = judge::registry(raw, draft)?;
        let (nodes, locations) = parse(&registry, draft)?;
        let (nodes, homes): (Vec<_>, Vec<_>) = nodes.into_iter().unzip();
        let chain = limits::check_references(&nodes)?;
        let validators = Validators::new(limits::affordable_validators(&nodes));
        let entries = (nodes.into_iter().zip(homes))
            .map(|(node, location)| Entry { node, negation: OnceLock::new(), location })
            .collect();
        let judge = Judge::new(raw, draft, registry, chain)?;
        Ok(Graph { entries, locations, validators, judge })
    }

    pub fn node(&self, id: Id) -> &Node {
        match self.entries.get(id.index) {
            Some(entry) if id.negated => entry.negation.get_or_init(|| Box::new(entry.node.negation())),
            Some(entry) => &entry.node,
            None => &ANYTHING,
        }
    }

    /// Whether `value` satisfies all of `ids`. A subschema without a validator is given the
    /// benefit of the doubt; the root always has one.
    pub fn accepts(&self, ids: &[Id], value: &Value) -> bool {
        self.judge.can_judge(value) && ids.iter().all(|id| self.is_valid(id.index, value) != Some(id.negated))
    }

    fn is_valid(&self, index: usize, value: &Value) -> Option<bool> {
        if index == Id::ROOT.index {
            return Some(self.judge.strict.is_valid(value));
        }
        let entry = self.entries.get(index)?;
        let build = || self.judge.subschema(&self.pointer_to(entry.location?));
        Option::as_ref(&*self.validators.get(index, build)?).map(|validator| validator.is_valid(value))
    }

    fn pointer_to(&self, mut location: usize) -> String {
        let mut segments = Vec::new();
        while let Some((parent, segment)) = self.locations.get(location)
            && location > 0
        {
            segments.push(segment);
            location = *parent;
        }
        segments.iter().rev().fold(String::new(), |path, segment| pointer::child(&path, segment))
    }
}

/// Numbers every value of the document, by address: the resolver gives values, not pointers.
fn locate(root: &Value) -> (HashMap<*const Value, usize>, Vec<Location>) {
    let (mut by_address, mut locations) = (HashMap::new(), Vec::new());
    let mut stack = vec![(root, 0, String::new())];
    while let Some((value, parent, segment)) = stack.pop() {
        let here = locations.len();
        by_address.insert(std::ptr::from_ref(value), here);
        locations.push((parent, segment));
        match value {
            Value::Object(map) => stack.extend(map.iter().map(|(key, v)| (v, here, key.clone()))),
            Value::Array(items) => stack.extend(items.iter().enumerate().map(|(i, v)| (v, here, i.to_string()))),
            _ => {}
        }
    }
    (by_address, locations)
}

type Parsed = (Vec<(Node, Option<usize>)>, Vec<Location>);

fn parse(registry: &Registry<'static>, draft: Draft) -> Result<Parsed, SchemaError> {
    let outer = registry.resolver(jsonschema::uri::from_str(judge::BASE)?);
    let root = outer.lookup("#")?.contents();
    let (by_address, locations) = locate(root);
    let mut indexes = HashMap::from([(std::ptr::from_ref(root), 0)]);
    let mut queue = VecDeque::from([(root, outer.in_subresource(draft.create_resource_ref(root))?, draft)]);
    let mut patterns = BTreeMap::new();
    let mut nodes = Vec::new();
    while let Some((value, resolver, draft)) = queue.pop_front() {
        let home = by_address.get(&std::ptr::from_ref(value)).copied();
        let node = match value {
            // A meta-schema, which the validator has built in.
            _ if home.is_none() => Node { inexact: true, ..Node::default() },
            Value::Bool(false) => Node { kinds: Kinds::NONE, ..Node::default() },
            Value::Object(keywords) => {
                let link = &mut |link| {
                    let (target, resolver, draft) = match link {
                        Link::Reference(reference) => resolver.lookup(reference)?.into_inner(),
                        Link::Inline(child) => {
                            let draft = draft.detect(child);
                            (child, resolver.in_subresource(draft.create_resource_ref(child))?, draft)
                        }
                    };
                    let next = indexes.len();
                    let index = *indexes.entry(std::ptr::from_ref(target)).or_insert_with(|| {
                        queue.push_back((target, resolver, draft));
                        next
                    });
                    Ok(Id { index, negated: false })
                };
                Reader { keywords, draft, link, patterns: &mut patterns }.node()?
            }
            _ => Node::default(),
        };
        nodes.push((node, home));
        limits::check_counts(indexes.len(), patterns.len())?;
    }
    Ok((nodes, locations))
}
