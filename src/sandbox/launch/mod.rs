//! Finds a server's code, has it installed, and launches it on a copy.

mod containment;
mod environment;
mod install;
mod invocation;
mod node;
mod originals;
mod packages;
mod python;
mod runner;
mod shortcut;

pub use containment::{Containment, Isolation, SetupError, open};
pub use environment::anchors::anchors;
pub use install::InstallError;
