//! Keeps what our own sandbox caused from being held against the server.

use std::time::Duration;

use super::{CRASH, Candidate, HANG, last_words};
use crate::report::Severity;
use crate::sandbox::containment::{Denial, Interference, Refusal, denial};

impl Candidate {
    /// Lowers a suspicion that a denial by the sandbox explains, and says what was denied.
    /// A failure that is reported badly is still worth a warning.
    pub fn excuse_denial(&mut self, refusals: &[Refusal]) {
        let stderr = self.evidence.stderr.as_deref().unwrap_or_default();
        let (words, ceiling) = if self.rule == &CRASH {
            (last_words(stderr), Severity::Note)
        } else if self.rule == &HANG {
            (stderr.lines().last().unwrap_or_default(), Severity::Note)
        } else {
            (self.evidence.reply.as_deref().or(self.evidence.stdout.as_deref()).unwrap_or_default(), Severity::Warning)
        };
        // A call may retry in silence.
        let is_refused = |refusal: &Refusal| refusal.kind() == Denial::Network && !refusal.is_incidental();
        let kind = match denial(words) {
            said if self.rule != &HANG => said,
            said => (said == Some(Denial::Network) || refusals.iter().any(is_refused)).then_some(Denial::Network),
        };
        let Some(kind) = kind else { return };
        if ceiling < self.severity {
            let denied = match (Refusal::blame(refusals, words), kind) {
                (Some(refusal), _) => format!(" (the sandbox stopped it: {refusal})"),
                (None, Denial::Network) => " (the sandbox refused it a connection)".to_owned(),
                (None, Denial::Access) => " (the sandbox refused it a change outside its project)".to_owned(),
            };
            self.severity = ceiling;
            self.message.push_str(&denied);
        }
    }

    /// A hang is repeated with twice the time, which makes up for a sandbox that took less than half of it.
    pub fn excuse_delay(&mut self, sandbox: &Interference, limit: Duration) {
        if self.rule == &HANG && sandbox.delay > limit / 2 {
            self.severity = Severity::Note;
            self.message.push_str(" (the sandbox's checks took most of the time)");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_at_a_refusal_is_a_note_that_names_it() {
        let refusals = [Refusal::Connection("127.0.0.1:6379".parse().unwrap())];
        let judged = |stderr: &str| {
            let mut crash = CRASH.suspect("", "it exits");
            crash.evidence.stderr = Some(stderr.to_owned());
            crash.excuse_denial(&refusals);
            (crash.severity, crash.message)
        };
        let named = "it exits (the sandbox stopped it: it connects to 127.0.0.1:6379)";
        assert_eq!(judged("Error: connect EACCES"), (Severity::Note, named.into()));
        assert_eq!(judged("TypeError: x is undefined"), (Severity::Error, "it exits".into()));
    }

    #[test]
    fn a_silent_wait_is_excused_only_by_a_refused_connection() {
        for (refusal, severity) in [
            (Refusal::Connection("127.0.0.1:6379".parse().unwrap()), Severity::Note),
            (Refusal::Socket("/run/nscd/socket".into()), Severity::Error),
            (Refusal::Write("/etc/notes".into()), Severity::Error),
        ] {
            let mut hang = HANG.suspect("", "no reply");
            hang.excuse_denial(&[refusal]);
            assert_eq!(hang.severity, severity);
        }
    }

    #[test]
    fn time_that_the_sandbox_took_is_no_hang() {
        for (seconds, severity) in [(1, Severity::Error), (6, Severity::Note)] {
            let mut hang = HANG.suspect("", "no reply");
            let sandbox = Interference { delay: Duration::from_secs(seconds), ..Interference::default() };
            hang.excuse_delay(&sandbox, Duration::from_secs(10));
            assert_eq!(hang.severity, severity);
        }
    }
}
