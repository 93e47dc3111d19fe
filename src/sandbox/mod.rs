//! The throw-away surroundings in which a server is audited.

mod placeholders;
mod scratch;

pub use placeholders::Placeholders;
pub use scratch::{Scratch, ScratchError};
