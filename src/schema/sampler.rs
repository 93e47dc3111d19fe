//! Random values: the proptest strategy, and a seeded stream drawn from it.

use std::sync::Arc;

use arbitrary::Unstructured;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, TestRunner};
use serde_json::{Map, Value};

use super::build::Builder;
use super::graph::Graph;
use super::hosts;
use super::location::{LocationIndex, Site};
use super::random::Random;

const MAX_SIZE: usize = 12;
const RETRIES: usize = 3;
/// Failures in a row after which a schema is taken to have no value within reach.
const PATIENCE: usize = 4;

/// Values that the validator accepts for `site`. They shrink by being drawn again at a smaller size.
fn values(graph: &Arc<Graph>, site: Site) -> impl Strategy<Value = Option<Value>> + use<> {
    let graph = Arc::clone(graph);
    (0..=MAX_SIZE).prop_perturb(move |size, rng| Builder::random(&graph, Random(rng), size).checked(&site))
}

/// A repeatable stream of values for one schema.
pub struct Sampler {
    graph: Arc<Graph>,
    locations: Arc<LocationIndex>,
    runner: TestRunner,
    random: Random,
    /// `None` once there has been a success.
    patience: Option<usize>,
}

impl Sampler {
    pub(super) fn new(graph: Arc<Graph>, locations: Arc<LocationIndex>, seed: u64) -> Sampler {
        let config = Config { failure_persistence: None, ..Config::default() };
        let runner = TestRunner::new_with_rng(config, Random::seeded(seed).0);
        Sampler { graph, locations, runner, random: Random::seeded(!seed), patience: Some(PATIENCE) }
    }

    /// A value that the validator accepts.
    pub fn valid(&mut self) -> Option<Value> {
        if self.patience == Some(0) {
            return None;
        }
        let value = self.draw(Site::root());
        self.patience = if value.is_none() { self.patience.map(|left| left - 1) } else { None };
        value
    }

    /// A value for one location, valid there in some branch.
    pub fn value_at(&mut self, pointer: &str) -> Option<Value> {
        if pointer.is_empty() {
            return self.valid();
        }
        let site = self.random.pick(self.locations.sites_at(pointer))?.clone();
        self.draw(site)
    }

    /// Small JSON that owes nothing to the schema.
    pub fn unstructured(&mut self) -> Value {
        let bytes: [u8; 128] = self.random.bytes();
        arbitrary_json(&mut Unstructured::new(&bytes), 3).unwrap_or_default()
    }

    /// A number below `bound`; zero when that is zero.
    pub fn below(&mut self, bound: usize) -> usize {
        self.random.below(bound)
    }

    fn draw(&mut self, site: Site) -> Option<Value> {
        let strategy = values(&self.graph, site);
        (0..RETRIES).find_map(|_| strategy.new_tree(&mut self.runner).ok()?.current())
    }
}

fn arbitrary_json(source: &mut Unstructured, depth: usize) -> arbitrary::Result<Value> {
    Ok(match source.int_in_range(0..=if depth == 0 { 5 } else { 7 })? {
        0 => Value::Null,
        1 => source.arbitrary::<bool>()?.into(),
        2 => source.arbitrary::<i8>()?.into(),
        3 => source.arbitrary::<i64>()?.into(),
        4 => source.arbitrary::<f64>()?.into(),
        5 => arbitrary_text(source)?.into(),
        6 => (0..source.int_in_range(0..=3)?)
            .map(|_| arbitrary_json(source, depth - 1))
            .collect::<Result<Vec<_>, _>>()?
            .into(),
        _ => (0..source.int_in_range(0..=3)?)
            .map(|_| Ok((arbitrary_text(source)?, arbitrary_json(source, depth - 1)?)))
            .collect::<arbitrary::Result<Map<_, _>>>()?
            .into(),
    })
}

/// Any characters but those that could spell a path or a wildcard.
fn arbitrary_text(source: &mut Unstructured) -> arbitrary::Result<String> {
    let letters = (0..source.int_in_range(0..=8)?).map(|_| match source.ratio(1, 4)? {
        true => source.arbitrary::<char>(),
        false => source.int_in_range(0..=127u8).map(char::from),
    });
    let mut text = letters.collect::<arbitrary::Result<String>>()?;
    text.retain(|letter| !"/\\.~*".contains(letter));
    Ok(hosts::defuse(text).unwrap_or_default())
}
