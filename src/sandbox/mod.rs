//! The throw-away environment in which a server is audited.

mod disk;
mod fixture;
mod isolation;
mod launch;
mod layout;
mod mock_web;
mod root;
pub mod samples;
mod scratch;
mod snapshot;
pub mod workspace;

pub use disk::remove;
pub use fixture::{copy as copy_fixture, survey as survey_fixture};
pub use isolation::{AllowedHost, Denial, Denials, Interference, Moment, Refusal, denial, hit_memory_cap};
pub use launch::{Containment, InstallError, Isolation, SetupError, anchors, open};
pub use root::Root;
pub use scratch::{Scratch, ScratchError, check_fixture};
pub use snapshot::{Change, ChangeKind, Snapshot};
