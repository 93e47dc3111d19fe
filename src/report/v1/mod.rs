//! Version 1 of the published JSON. Fields may be added; none may be removed, renamed or changed in meaning.
//!
//! Only data is here, and it imports nothing from outside this folder, so no change elsewhere can alter the format.
//! The methods of these types are in the parent folder. A new field needs `#[serde(default)]`, for older reports.

mod baseline;
mod conformance;
mod evals;
mod finding;
mod grade;
mod histogram;
mod load;
mod replay;
mod report;

pub use baseline::*;
pub use conformance::*;
pub use evals::*;
pub use finding::*;
pub use grade::*;
pub use histogram::*;
pub use load::*;
pub use replay::*;
pub use report::*;

pub const FORMAT_VERSION: u32 = 1;
