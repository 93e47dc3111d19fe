//! The operating system's sandbox: what a server may do, and what it was refused.

mod denials;
pub(super) mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod policy;
mod refusal;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;
pub(super) mod self_check;
mod symptoms;

pub use denials::{Denials, Interference, Moment};
#[cfg(target_os = "linux")]
pub(super) use linux::Platform;
pub use network::AllowedHost;
pub(super) use policy::Policy;
pub use policy::Unavailable;
pub use refusal::Refusal;
#[cfg(not(target_os = "linux"))]
pub(super) use seatbelt::Platform;
pub use symptoms::{Denial, denial, hit_memory_cap};
