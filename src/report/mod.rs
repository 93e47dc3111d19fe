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
mod v1;

pub use baseline::*;
pub use finding::*;
pub use gate::Gate;
pub use load::*;
pub use merge::MergeError;
pub use model::*;
pub use stored::StoredError;
pub use v1::*;
