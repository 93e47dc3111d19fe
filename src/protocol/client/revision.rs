//! The revisions of the protocol.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    Nov2025,
    Jul2026,
}

#[derive(Debug, thiserror::Error)]
#[error("not a known revision; use one of {}", Revision::ALL.map(Revision::date).join(", "))]
pub struct UnknownRevision;

impl Revision {
    pub const ALL: [Self; 5] = [Self::Nov2024, Self::Mar2025, Self::Jun2025, Self::Nov2025, Self::Jul2026];
    pub const NEWEST_LEGACY: Self = Self::Nov2025;
    pub const NEWEST: Self = Self::Jul2026;

    pub fn date(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }

    /// A request that needs nothing and does nothing.
    pub fn control_method(self) -> &'static str {
        if self.is_modern() { "server/discover" } else { "ping" }
    }

    /// Modern revisions have no handshake and no session: each request carries its own context.
    pub fn is_modern(self) -> bool {
        self > Self::NEWEST_LEGACY
    }
}

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(date: &str) -> Result<Self, UnknownRevision> {
        Self::ALL.into_iter().find(|revision| revision.date() == date).ok_or(UnknownRevision)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.date())
    }
}
