//! What keeps an audit harmless: which tools are called, with what, and what may be shown.

mod guard;
mod lane;
mod neighbours;
mod secrets;

pub use guard::Guard;
pub use lane::{Lane, Policy};
pub use neighbours::Neighbours;
pub use secrets::{MASK, Secrets, looks_secret};
