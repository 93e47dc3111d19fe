//! What keeps an audit harmless: which tools are called, and with what.

mod claim;
mod guard;
mod lane;
mod names;

pub use guard::Guard;
pub use lane::{Ask, Lane, Policy};
pub use names::{Names, Unmatched};
