//! Audits a list of servers, and keeps the results that a scorecard site is built from.

mod child;
pub mod command;
mod entry;
mod environment;
mod history;
mod list;
mod merge;
mod paths;
mod record;
mod roster;
mod run;
mod site;
mod store;
mod variables;

pub use history::Change;
pub use list::{List, Overrides};
pub use merge::merge;
pub use record::Record;
pub use roster::{Listing, Shard, slug};
pub use run::{Redo, Run};
pub use store::{Store, StoreError};
