//! The report that every output is drawn from, its score, and the gate.

mod baseline;
mod conformance;
mod eval_summary;
mod evals;
mod finding;
mod gate;
mod load;
mod merge;
mod model;
pub mod outputs;
mod reach;
mod released;
mod replay;
mod rewrite;
mod score;
mod stored;

pub use baseline::*;
pub use conformance::*;
pub use evals::*;
pub use finding::*;
pub use gate::{Gate, Passed};
pub use load::*;
pub use merge::MergeError;
pub use model::*;
pub use reach::Reach;
pub use replay::{Replay, Replayed, Status};
pub use stored::StoredError;
