//! What keeps an audit harmless: which tools are called, and with what.

mod claim;
mod names;
mod policy;
mod sanitiser;

pub use names::{Names, Unmatched};
pub use policy::{Ask, CallPolicy, Scope};
pub use sanitiser::Sanitiser;
