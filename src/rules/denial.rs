//! Keeps what our own sandbox caused from being held against the server.

use super::{CRASH, HANG, Suspicion, crash};
use crate::containment::{Denial, denial};
use crate::scorecard::Severity;

impl Suspicion {
    /// Lowers a suspicion that a denial by the sandbox explains.
    /// A failure that is reported badly is still worth a warning.
    pub fn excuse_denial(&mut self) {
        let stderr = self.evidence.stderr.as_deref().unwrap_or_default();
        let ceiling = if self.rule == &CRASH {
            denial(crash::last_words(stderr)).map(|_| Severity::Note)
        } else if self.rule == &HANG {
            matches!(stderr.lines().last().and_then(denial), Some(Denial::Network)).then_some(Severity::Note)
        } else {
            self.evidence
                .reply
                .as_deref()
                .or(self.evidence.stdout.as_deref())
                .and_then(denial)
                .map(|_| Severity::Warning)
        };
        if let Some(ceiling) = ceiling.filter(|ceiling| *ceiling < self.severity) {
            self.severity = ceiling;
            self.message.push_str(" (after the sandbox denied it something)");
        }
    }
}
