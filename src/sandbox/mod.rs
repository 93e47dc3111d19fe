//! The throw-away surroundings in which a server is audited.

pub mod containment;
mod disk;
mod fixture;
mod layout;
mod mock_web;
mod root;
pub mod samples;
mod scratch;
mod snapshot;
pub mod workspace;

pub use disk::remove;
pub use fixture::{copy as copy_fixture, survey as survey_fixture};
pub use root::Root;
pub use scratch::{Scratch, ScratchError, check_fixture};
pub use snapshot::{Change, ChangeKind, Snapshot};
