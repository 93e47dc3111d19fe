//! Makes arguments. Nothing here talks to a server.

mod edges;
mod habits;
mod meaning;
pub mod schema;
mod shrink;
mod values;

pub use edges::edges;
pub use habits::habits;
pub use shrink::{Depth, minimise, shrink};
pub use values::Values;

/// Takes one item from each list in turn, so that any prefix covers them all.
pub fn interleave<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut sources: Vec<_> = lists.into_iter().map(Vec::into_iter).collect();
    let mut merged = Vec::new();
    while !sources.is_empty() {
        sources.retain_mut(|source| source.next().map(|item| merged.push(item)).is_some());
    }
    merged
}
