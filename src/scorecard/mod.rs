//! The report that every output is drawn from, its score, and the gate.

mod gate;
mod model;
mod score;

pub use gate::{Gate, Ignore, Passed};
pub use model::*;
