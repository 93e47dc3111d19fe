//! Resolves the choices of a schema, backing out of contradictions.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::graph::Graph;
use super::limits::Fuel;
use super::node::{Choice, Id, Kind, Kinds, Node, Origin};
use super::random::Random;
use super::shape::Shape;

const MAX_BRANCHES: usize = 48;

/// A shape with choices still open.
#[derive(Clone, Default)]
struct Partial<'g> {
    shape: Shape<'g>,
    open: VecDeque<&'g Choice>,
}

impl<'g> Partial<'g> {
    fn of(graph: &'g Graph, ids: &[Id], fuel: &Fuel) -> Option<Self> {
        let mut partial = Partial::default();
        ids.iter().try_for_each(|id| partial.add_id(graph, *id, fuel))?;
        Some(partial)
    }

    /// `None` on a contradiction.
    fn add_id(&mut self, graph: &'g Graph, id: Id, fuel: &Fuel) -> Option<()> {
        fuel.spend(1 + self.shape.ids.len() / 32)?;
        if self.shape.ids.contains(&id.negate()) {
            return None;
        }
        if self.shape.ids.contains(&id) {
            return Some(());
        }
        self.shape.ids.push(id);
        self.add(graph, graph.node(id), fuel)
    }

    fn add(&mut self, graph: &'g Graph, node: &'g Node, fuel: &Fuel) -> Option<()> {
        let listed = node.members.as_ref().map_or(0, Vec::len) + node.excluded.len();
        fuel.spend((listed + node.declared.len() + node.required.len()) / 16)?;
        self.shape.kinds = self.shape.kinds.and(node.kinds);
        self.shape.parts.push(node);
        self.open.extend(&node.choices);
        node.all.iter().try_for_each(|id| self.add_id(graph, *id, fuel))
    }

    fn has_values(&self) -> bool {
        self.shape.kinds != Kinds::NONE
            && self.open.iter().all(|choice| !choice.options.is_empty())
            && self.shape.members().is_none_or(|mut members| members.next().is_some())
    }

    /// Looks one level down too, which is where the tags of a union clash.
    fn is_possible(&mut self, graph: &'g Graph, fuel: &Fuel) -> bool {
        let shape = &self.shape;
        let can_hold = |key| {
            !shape.forbids(key) && Partial::of(graph, &shape.for_key(key), fuel).is_some_and(|child| child.has_values())
        };
        if !shape.taken.is_empty() && shape.kinds.has(Kind::Object) && !shape.required().all(can_hold) {
            self.shape.kinds = shape.kinds.and(Kinds::of(Kind::Object).others());
        }
        self.has_values()
    }
}

/// A depth-first search for the shapes of one value.
pub struct Search<'g> {
    graph: &'g Graph,
    start: Option<Partial<'g>>,
    untried: Vec<(Rc<Partial<'g>>, &'g Choice, usize)>,
    /// Options to try first.
    preferred: Vec<(&'g Choice, usize)>,
    exclusive: bool,
}

impl<'g> Search<'g> {
    pub fn new(graph: &'g Graph, ids: &[Id], fuel: &Fuel) -> Self {
        Search {
            graph,
            start: Partial::of(graph, ids, fuel),
            untried: Vec::new(),
            preferred: Vec::new(),
            exclusive: false,
        }
    }

    /// Also steers away from the other branches of a `oneOf`. Most are disjoint as they stand,
    /// and steering costs time and variety.
    pub fn exclusive(self, exclusive: bool) -> Self {
        Search { exclusive, ..self }
    }

    /// The next shape: in the document's order, or a random one.
    pub fn next(&mut self, fuel: &Fuel, mut random: Option<&mut Random>) -> Option<Shape<'g>> {
        loop {
            let partial = match self.start.take() {
                Some(start) => Some(start),
                None => {
                    let (parent, choice, option) = self.untried.pop()?;
                    fuel.spend(1 + (parent.shape.parts.len() + parent.open.len()) / 4)?;
                    self.take(Rc::unwrap_or_clone(parent), choice, option, fuel)
                }
            };
            let Some(mut partial) = partial else { continue };
            if !partial.is_possible(self.graph, fuel) {
                continue;
            }
            let Some(choice) = partial.open.pop_front() else {
                return Some(partial.shape);
            };
            fuel.spend(choice.options.len() / 8)?;
            let mut order: Vec<_> = (0..choice.options.len()).collect();
            if let Some(random) = random.as_deref_mut() {
                random.shuffle(&mut order);
            }
            if let Some((_, first)) = self.preferred.iter().find(|(other, _)| std::ptr::eq(*other, choice)) {
                order.sort_by_key(|option| option != first);
            }
            let partial = Rc::new(partial);
            self.untried.extend(order.into_iter().rev().map(|option| (Rc::clone(&partial), choice, option)));
        }
    }

    fn take(&self, mut partial: Partial<'g>, choice: &'g Choice, option: usize, fuel: &Fuel) -> Option<Partial<'g>> {
        partial.shape.taken.push((choice, option));
        partial.add(self.graph, choice.options.get(option)?, fuel)?;
        if self.exclusive && choice.origin == Origin::OneOf {
            let others = choice.options.iter().enumerate().filter(|(index, _)| *index != option);
            for id in others.flat_map(|(_, other)| &other.all) {
                partial.add_id(self.graph, id.negate(), fuel)?;
            }
        }
        Some(partial)
    }
}

/// Shapes that between them take every option of every choice; null comes last.
pub fn branches<'g>(graph: &'g Graph, ids: &[Id], fuel: &Fuel) -> Vec<Shape<'g>> {
    let key = |choice: &Choice, option: usize| (std::ptr::from_ref(choice), option);
    let mut shapes: Vec<_> = Search::new(graph, ids, fuel).next(fuel, None).into_iter().collect();
    let mut tried = BTreeSet::new();
    let mut expanded = 0;
    while let Some(taken) = shapes.get(expanded).map(|shape| shape.taken.clone()) {
        expanded += 1;
        tried.extend(taken.iter().map(|(choice, option)| key(choice, *option)));
        for (choice, _) in taken.iter().filter(|(choice, _)| choice.origin != Origin::Negation) {
            for option in 0..choice.options.len() {
                if shapes.len() >= MAX_BRANCHES || fuel.is_empty() || !tried.insert(key(choice, option)) {
                    continue;
                }
                // The wanted option is chosen first, so that the others give way to it.
                let mut search = Search::new(graph, ids, fuel);
                if let Some(start) = &mut search.start {
                    start.open.make_contiguous().sort_by_key(|open| !std::ptr::eq(*open, *choice));
                }
                search.preferred = [(*choice, option)].into_iter().chain(taken.iter().copied()).collect();
                let took_it = |shape: &Shape| shape.taken.iter().any(|(c, o)| key(c, *o) == key(choice, option));
                shapes.extend(search.next(fuel, None).filter(took_it));
            }
        }
    }
    shapes.sort_by_key(Shape::is_null);
    shapes
}
