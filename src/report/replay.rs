//! Words for what `replay` found.

use super::Status;

impl Status {
    pub fn title(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::StillFailing => "still failing",
            Self::CouldNotRun => "could not run",
        }
    }
}
