use super::{Causes, Observation, Proof, Rule, Suspicion};
use crate::scorecard::{Area, STDOUT_CORRUPTION_ID, Severity};
use crate::text::{excerpt, signature};
use crate::transport::StrayKind;

pub static RULE: Rule = Rule {
    id: STDOUT_CORRUPTION_ID,
    section: Area::Robustness,
    severity: Severity::Error,
    summary: "Something on stdout (or in an event stream), from launch to exit, is not one JSON-RPC message per line.",
    harm: "Stdout is the protocol. Clients log parse errors, lose the reply that the noise touches, or drop the \
        connection.",
    fix: "Write logs to stderr (`console.error`, `print(..., file=sys.stderr)`, `eprintln!`), also in libraries and \
        child processes, and serialise each message as strict JSON on one line.",
    sources: &[],
    causes: Causes::One,
    proof: Proof::CallOrLaunch,
    watch,
};

fn watch(observation: &Observation) -> Option<Suspicion> {
    let Observation::Stray(stray) = observation else { return None };
    let shown = super::quote_stray(stray);
    let message = match stray.kind {
        StrayKind::Noise if stray.text.trim().is_empty() => "stdout has a blank line".to_owned(),
        StrayKind::Noise => format!("stdout has text that is no message: {}", excerpt(&shown, 100)),
        StrayKind::BrokenJson => {
            "a message on stdout is not JSON: it holds NaN, Infinity or a raw control character".to_owned()
        }
        StrayKind::InvalidUtf8 => "a message on stdout is not UTF-8".to_owned(),
    };
    let mut suspicion = RULE.suspect(signature(&stray.text, &[]).split(' ').next().unwrap_or_default(), message);
    suspicion.evidence.stdout = Some(shown);
    Some(suspicion)
}
