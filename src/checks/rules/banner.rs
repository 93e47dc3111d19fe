//! Tells what a package manager prints around a script from what the server prints.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::{Candidate, Rule};
use crate::report::Severity;
use crate::util::text::{excerpt, pattern};

/// The line that names the script, from npm and pnpm, or that Yarn opens with.
static OPENING: LazyLock<Regex> = pattern!(r"^(> (\S+@\S* [\w:.-]+( .+)?|(pre|post)?start)|yarn (run|node) v\d\S*)$");
static ECHO: LazyLock<Regex> = pattern!(r"^([>$] .*|\s*)$");
static CLOSING: LazyLock<Regex> = pattern!(r"^(Done in [\d.]+m?s\b.*|info Visit \S+yarnpkg.*|\s*ELIFECYCLE\s.*)$");

/// Puts one candidate of the launcher in place of those that its lines raised.
pub fn attribute(rule: &'static Rule, raised: &mut Vec<Candidate>, mut was_seen: bool) -> bool {
    let is = |pattern: &Regex, candidate: &Candidate| noise(rule, candidate).is_some_and(|line| pattern.is_match(line));
    if let Some(opening) = raised.iter().position(|candidate| is(&OPENING, candidate)) {
        was_seen = true;
        let mut lines = Vec::new();
        // Scripts that run first, such as a build, have banners of their own.
        raised.retain(|candidate| {
            let is_banner = is(&OPENING, candidate) || is(&ECHO, candidate);
            lines.extend(noise(rule, candidate).filter(|line| is_banner && !line.trim().is_empty()).map(str::to_owned));
            !is_banner
        });
        raised.insert(opening.min(raised.len()), of_launcher(rule, &lines));
    }
    if was_seen {
        raised.retain(|candidate| !is(&CLOSING, candidate));
    }
    was_seen
}

fn noise<'a>(rule: &Rule, candidate: &'a Candidate) -> Option<&'a str> {
    if candidate.rule == rule { candidate.evidence.stdout.as_deref().map(str::trim_end) } else { None }
}

fn of_launcher(rule: &'static Rule, lines: &[String]) -> Candidate {
    let first = lines.first().map_or("", String::as_str);
    // Only pnpm adds the folder.
    let launcher = match first.split(' ').count() {
        _ if first.starts_with("yarn") => "yarn",
        4.. => "pnpm",
        _ => "npm",
    };
    let message = format!(
        "{launcher} prints its own banner on stdout (`{}`); start the server with `{launcher} --silent`, or directly",
        excerpt(first, 60)
    );
    let mut candidate = Candidate { severity: Severity::Warning, ..rule.candidate("launcher", message) };
    candidate.evidence.stdout = Some(lines.join("\n"));
    candidate
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::rules::stdout_corruption::RULE as STDOUT_CORRUPTION;
    use crate::engine::Observation;
    use crate::protocol::transport::{NonProtocolKind, NonProtocolOutput};

    fn messages(stdout: &str) -> Vec<String> {
        let output = |line: &str| NonProtocolOutput { kind: NonProtocolKind::Noise, text: line.to_owned() };
        let mut raised = stdout
            .lines()
            .filter_map(|line| (STDOUT_CORRUPTION.observe)(&Observation::NonProtocolOutput(&output(line))))
            .collect();
        attribute(&STDOUT_CORRUPTION, &mut raised, false);
        raised.into_iter().map(|candidate| candidate.message).collect()
    }

    #[test]
    fn a_banner_is_the_launchers() {
        for (stdout, advice) in [
            ("\n> notes@1.0.0 start\n> node index.js\n\n", "`npm --silent`"),
            ("\n> start\n> node index.js\n\n", "`npm --silent`"),
            ("\n> @acme/notes@1.0.0 dev /app\n> node index.js\n\n", "`pnpm --silent`"),
            ("yarn run v1.22.22\n$ node index.js\nDone in 0.52s.", "`yarn --silent`"),
        ] {
            assert!(matches!(&messages(stdout)[..], [only] if only.contains(advice)), "{stdout}");
        }
    }

    #[test]
    fn the_servers_own_lines_stay_its_own() {
        assert!(
            messages("\n> notes@1.0.0 start\n> node index.js\n\nListening").iter().any(|it| it.ends_with("Listening"))
        );
        assert!(messages("> ready\nDone in 0.52s.").iter().map(|it| it.contains("no message")).eq([true, true]));
    }
}
