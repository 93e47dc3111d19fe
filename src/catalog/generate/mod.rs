//! Makes arguments. Nothing here talks to a server.

mod advisor;
mod edges;
mod harvest;
mod meaning;
mod mistakes;
mod pool;
mod prose;
mod repair;
mod shrink;
mod values;

pub use advisor::{Advisor, Prompt};
pub use edges::edges;
pub use harvest::{Harvested, harvest, parse_loosely};
pub use meaning::{is_costly, is_long_program};
pub use mistakes::mistakes;
pub use pool::{cast, is_identifier};
pub use repair::{Proposal, Rejection};
pub use shrink::{Depth, minimise, shrink};
pub use values::{Supplied, Values};

/// The items in order, each once.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

/// Takes one item from each list in turn, so that any prefix covers them all.
pub fn interleave<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut sources: Vec<_> = lists.into_iter().map(Vec::into_iter).collect();
    let mut merged = Vec::new();
    while !sources.is_empty() {
        sources.retain_mut(|source| source.next().map(|item| merged.push(item)).is_some());
    }
    merged
}
