//! What keeps an audit harmless: which tools are called, and with what.

mod guard;
mod lane;
mod neighbours;

pub use guard::Guard;
pub use lane::{Lane, Policy};
pub use neighbours::Neighbours;
