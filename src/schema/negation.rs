//! What it takes to break a subschema, for `not`, `else` and `oneOf`.

use super::node::{Choice, Id, Kind, Kinds, Node, Origin, Span};

impl Span {
    fn outside(self) -> impl Iterator<Item = Span> {
        let below = self.min.checked_sub(1).map(|max| Span { min: 0, max });
        let above = self.max.checked_add(1).map(|min| Span { min, ..Span::ANY });
        below.into_iter().chain(above)
    }
}

impl Node {
    /// A choice among the ways to break this node.
    pub fn negation(&self) -> Node {
        let mut ways = Vec::new();
        if let Some(members) = &self.members {
            // Anything else breaks it, so no other way is needed.
            return Node { excluded: members.clone(), inexact: true, ..Node::default() };
        }
        self.break_objects(&mut ways);
        self.break_arrays(&mut ways);
        self.break_scalars(&mut ways);
        ways.extend(self.all.iter().map(|id| Node::all_of([id.negate()])));
        for choice in &self.choices {
            choice.break_it(&mut ways);
        }
        if self.kinds != Kinds::ANY {
            ways.push(Node { kinds: self.kinds.others(), ..Node::default() });
        }
        if self.inexact {
            ways.push(Node::default());
        }
        let mut negation = match <[Node; 1]>::try_from(ways) {
            Ok([only]) => only,
            Err(options) => Node { choices: vec![Choice { origin: Origin::Negation, options }], ..Node::default() },
        };
        negation.inexact = true;
        negation
    }

    fn break_scalars(&self, ways: &mut Vec<Node>) {
        let (number, string) = (|| Node::only(Kind::Number), || Node::only(Kind::String));
        ways.extend(self.minimum.map(|bound| Node { maximum: Some(bound.flip()), ..number() }));
        ways.extend(self.maximum.map(|bound| Node { minimum: Some(bound.flip()), ..number() }));
        ways.extend(self.multiple_of.map(|_| number()));
        ways.extend(self.length.outside().map(|length| Node { length, ..string() }));
        if self.pattern.is_some() || self.format.is_some() {
            ways.push(string());
        }
    }

    fn break_arrays(&self, ways: &mut Vec<Node>) {
        let array = || Node::only(Kind::Array);
        let some = Span { min: 1, ..Span::ANY };
        ways.extend(self.item_count.outside().map(|item_count| Node { item_count, ..array() }));
        ways.extend(self.items.map(|id| Node { contains: Some((id.negate(), some)), ..array() }));
        ways.extend(self.contains.map(|(id, _)| Node { items: Some(id.negate()), ..array() }));
        ways.extend(self.prefix.first().map(|id| Node { prefix: vec![id.negate()], item_count: some, ..array() }));
        if self.unique || self.prefix.len() > 1 {
            ways.push(Node { item_count: Span { min: 2, ..Span::ANY }, ..array() });
        }
    }

    fn break_objects(&self, ways: &mut Vec<Node>) {
        let object = || Node::only(Kind::Object);
        ways.extend(self.required.iter().map(|key| Node { forbidden: vec![key.clone()], ..object() }));
        ways.extend(self.properties.iter().map(|(key, id)| Node {
            required: vec![key.clone()],
            properties: [(key.clone(), id.negate())].into(),
            ..object()
        }));
        ways.extend(self.key_count.outside().map(|key_count| Node { key_count, ..object() }));
        if self.additional.or(self.key_names).is_some() || !self.pattern_properties.is_empty() {
            ways.push(Node { key_count: Span { min: 1, ..Span::ANY }, ..object() });
        }
    }
}

impl Choice {
    fn break_it(&self, ways: &mut Vec<Node>) {
        let branches = || self.options.iter().flat_map(|option| option.all.iter().copied());
        match self.origin {
            Origin::AnyOf => ways.push(Node::all_of(branches().map(Id::negate))),
            Origin::OneOf => {
                ways.push(Node::all_of(branches().map(Id::negate)));
                ways.extend(branches().zip(branches().skip(1)).map(|(a, b)| Node::all_of([a, b])));
            }
            Origin::Condition => {
                for option in &self.options {
                    if let [test, outcome] = option.all[..] {
                        ways.push(Node::all_of([test, outcome.negate()]));
                    }
                }
            }
            Origin::Dependency | Origin::Negation => ways.push(Node::only(Kind::Object)),
        }
    }
}
