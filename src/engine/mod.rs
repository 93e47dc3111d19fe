//! Runs a server, observes it, and confirms what the rules raise. It names no rule and chooses no call.

mod budget;
mod calls;
mod candidate;
pub mod confirm;
mod connection;
pub mod experiment;
#[cfg(test)]
pub mod fake;
mod input;
pub mod observer;
mod pace;
pub mod perform;
mod prelude;
pub mod progress;
mod rule;
mod server;
mod session;
mod step;
mod store;
mod tools;

pub use budget::{Effort, Halt, Limits};
pub use calls::{Duty, Engine};
pub use candidate::{Candidate, Occasion, Timing};
pub use connection::{Connection, Tap};
pub use input::{is_extreme, made_ordinary};
pub use observer::{Call, Observed, Observer, Verdict};
pub use rule::{Blamed, Causes, Circumstances, Control, Observation, Proof, Rule};
pub use server::Server;
pub use session::{Request, Session};
pub use step::{Step, record, resolve, vary};
pub use store::FindingStore;
pub use tools::{ToolId, ToolState, Tools, lookups};
