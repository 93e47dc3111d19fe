//! Launches a server so that our calls cannot harm anything outside scratch.

mod denials;
mod environment;
mod install;
mod invocation;
mod launch;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod node;
mod originals;
mod packages;
mod policy;
mod python;
mod refusal;
mod runner;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;
mod self_check;
mod shortcut;
mod symptoms;

pub use denials::{Denials, Interference, Moment};
pub use environment::anchors::anchors;
pub use install::InstallError;
pub use launch::{Containment, Isolation, SetupError, open};
#[cfg(target_os = "linux")]
use linux::Platform;
pub use network::AllowedHost;
use policy::Policy;
pub use policy::Unavailable;
pub use refusal::Refusal;
#[cfg(not(target_os = "linux"))]
use seatbelt::Platform;
pub use symptoms::{Denial, denial, hit_memory_cap};
