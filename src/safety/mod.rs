//! What keeps an audit harmless: which tools are called, and with what.

mod guard;
mod lane;

pub use guard::Guard;
pub use lane::{Lane, Policy};
