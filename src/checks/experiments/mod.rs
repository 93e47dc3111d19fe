//! The experiments behind the rules that no single reply can show.

mod overlap;
mod purity;
#[cfg(test)]
mod tests;
pub mod wire;

pub use overlap::Overlap;
pub use purity::Purity;

use super::rules::read_only_mutates::steady;
use crate::engine::{Engine, Halt, Step};

/// The part of a successful reply that does not change by itself.
pub async fn read(engine: &mut Engine, step: &Step) -> Result<Option<String>, Halt> {
    Ok(engine.succeed(step).await?.map(|observed| steady(&observed.content())))
}
