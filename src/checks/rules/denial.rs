//! Keeps what our own sandbox caused from being held against the server.

use crate::engine::{Candidate, Circumstances};
use crate::report::Severity;
use crate::sandbox::{Denial, Refusal, denial};

/// A failure that the sandbox caused and the server reported badly is still worth a warning.
pub fn excuse_failure(candidate: &mut Candidate, circumstances: &Circumstances) {
    let words = candidate.evidence.reply.clone().or(candidate.evidence.stdout.clone()).unwrap_or_default();
    excuse(candidate, circumstances, &words, denial, Severity::Warning);
}

/// Lowers the candidate if `kind` finds a refusal in the server's words, and says what was refused.
pub fn excuse(
    candidate: &mut Candidate,
    circumstances: &Circumstances,
    words: &str,
    kind: impl FnOnce(&str) -> Option<Denial>,
    ceiling: Severity,
) {
    let (Some(sandbox), true) = (&circumstances.sandbox, ceiling < candidate.severity) else { return };
    let Some(kind) = kind(words) else { return };
    candidate.severity = ceiling;
    candidate.message += &match (Refusal::blame(&sandbox.refusals, words), kind) {
        (Some(refusal), _) => format!(" (the sandbox stopped it: {refusal})"),
        (None, Denial::Network) => " (the sandbox refused it a connection)".to_owned(),
        (None, Denial::Access) => " (the sandbox refused it a change outside its project)".to_owned(),
    };
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::checks::rules::{CRASH, HANG};
    use crate::sandbox::Interference;

    fn refined(mut candidate: Candidate, refusals: Vec<Refusal>, delay: u64) -> Candidate {
        let sandbox = Some(Interference { refusals, at_start: None, delay: Duration::from_secs(delay) });
        let circumstances = Circumstances { sandbox, limit: Some(Duration::from_secs(10)), ..Circumstances::default() };
        (candidate.rule.refine)(&mut candidate, &circumstances);
        candidate
    }

    #[test]
    fn a_crash_at_a_refusal_is_a_note_that_names_it() {
        let judged = |stderr: &str| {
            let mut crash = CRASH.candidate("", "it exits");
            crash.evidence.stderr = Some(stderr.to_owned());
            let crash = refined(crash, vec![Refusal::Connection("127.0.0.1:6379".parse().unwrap())], 0);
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
            assert_eq!(refined(HANG.candidate("", "no reply"), vec![refusal], 0).severity, severity);
        }
    }

    #[test]
    fn time_that_the_sandbox_took_is_no_hang() {
        for (seconds, severity) in [(1, Severity::Error), (6, Severity::Note)] {
            assert_eq!(refined(HANG.candidate("", "no reply"), Vec::new(), seconds).severity, severity);
        }
    }
}
