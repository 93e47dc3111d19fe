//! Draws from proptest's generator that cannot panic on an empty range.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use sha2::{Digest, Sha256};

pub struct Random(pub TestRng);

impl Random {
    pub fn seeded(seed: u64) -> Random {
        // XorShift starts poorly from a seed that is mostly zeros.
        let digest = Sha256::digest(seed.to_le_bytes());
        Random(TestRng::from_seed(RngAlgorithm::XorShift, &digest[..16]))
    }

    /// Zero when `bound` is zero.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..u32::try_from(bound.max(1)).unwrap_or(u32::MAX)) as usize
    }

    /// Both ends included; `low` when there is nothing between them.
    pub fn between(&mut self, low: i128, high: i128) -> i128 {
        self.0.random_range(low..=high.max(low))
    }

    pub fn bytes<const COUNT: usize>(&mut self) -> [u8; COUNT] {
        let mut bytes = [0; COUNT];
        self.0.fill(&mut bytes);
        bytes
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// From zero up to one.
    pub fn fraction(&mut self) -> f64 {
        self.0.random()
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
