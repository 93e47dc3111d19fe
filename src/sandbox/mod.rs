//! The throw-away surroundings in which a server is audited.

mod decoy;
mod disk;
mod fixture;
mod layout;
mod placeholders;
mod root;
mod scratch;
mod snapshot;
pub mod workspace;
pub mod world;

pub use disk::remove;
pub use fixture::{copy as copy_fixture, survey as survey_fixture};
pub use placeholders::{COPY, DECOY, FIXTURE, Placeholders};
pub use root::Root;
pub use scratch::{Scratch, ScratchError, check_fixture};
pub use snapshot::{Change, ChangeKind, Snapshot};
