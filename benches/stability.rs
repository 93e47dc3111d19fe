//! Whether verdicts hold over many seeds on a busy machine: no error for a healthy server, and each known fault found.

#[expect(dead_code, reason = "only the load benchmark serves HTTP")]
mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use common::field::RealServer;
use common::{Audited, BINARY, fixture_command, is_chosen};

const SEEDS: u64 = 20;

/// The flags of `faulty-server`, and the rule that they must trip.
const FIXTURE_FAULTS: [(&str, &str); 14] = [
    ("--fault internal-error", "internal-error"),
    ("--fault missing-is-error", "missing-is-error"),
    ("--fault stdout-noise", "stdout-corruption"),
    ("--fault crash", "crash"),
    ("--fault crash-after-reply", "crash"),
    ("--fault hang", "hang"),
    ("--fault malformed-response", "malformed-response"),
    ("--fault output-schema", "output-schema"),
    ("--fault accepts-invalid", "accepts-invalid"),
    ("--fault stack-trace", "stack-trace"),
    ("--fault oversized", "oversized-response"),
    ("--fault read-marks --tools readers --data {{fixture}}", "read-only-mutates"),
    ("--fault overlap-loses --tools races", "concurrency"),
    ("--fault use-after-delete --tools tickets", "internal-error"),
];
const HEALTHY_TWIN: &str = "--full --tools basic --tools tickets --tools races --tools readers --data {{fixture}}";

/// Audits with each seed, on more threads than there are cores, and says how many runs showed each finding.
fn measure(name: &str, known: &[&str], audit: impl Fn(u64) -> Audited + Sync) {
    let next = AtomicU64::new(1);
    let seeds = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed <= SEEDS);
    let runs: Vec<(u64, Audited)> = std::thread::scope(|scope| {
        let threads = 0..=std::thread::available_parallelism().map_or(1, usize::from);
        let work = || seeds().map(|seed| (seed, audit(seed))).collect::<Vec<_>>();
        let workers: Vec<_> = threads.map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    let mut seen = BTreeMap::<_, BTreeSet<u64>>::new();
    for (seed, run) in &runs {
        for finding in run.list("findings").iter().filter(|finding| finding["severity"] != "note") {
            let [rule, severity] = ["rule", "severity"].map(|field| finding[field].as_str().unwrap_or_default());
            seen.entry((rule, if known.contains(&rule) { "known" } else { severity })).or_default().insert(*seed);
        }
    }
    for rule in known {
        seen.entry((rule, "known")).or_default();
    }
    let reach: BTreeSet<_> = runs.iter().map(|(_, run)| run.reached()).collect();
    println!("{name}: reached {reach:?}");
    for ((rule, kind), seeds) in seen {
        let lacking: BTreeSet<_> = (1..=SEEDS).filter(|seed| !seeds.contains(seed)).collect();
        let odd = if seeds.len() < lacking.len() { format!("only {seeds:?}") } else { format!("not {lacking:?}") };
        println!("  {kind} {rule} in {} of {SEEDS} ({odd})", seeds.len());
    }
}

fn measure_fixture(name: &str, flags: &str, known: &[&str]) {
    let server = fixture_command(name, flags);
    let audit = |seed| Audited::by(Command::new(BINARY).args(["--timeout", "2s", "--server", &server]), seed);
    measure(&format!("{name} {flags}"), known, audit);
}

/// Name `fixtures` or real servers to run only those.
fn main() {
    if is_chosen("fixtures") {
        measure_fixture("clean-server", "", &[]);
        measure_fixture("faulty-server", HEALTHY_TWIN, &[]);
        FIXTURE_FAULTS.into_iter().for_each(|(flags, rule)| measure_fixture("faulty-server", flags, &[rule]));
    }
    for server in RealServer::all().iter().filter(|server| is_chosen(&server.name)) {
        let known: Vec<_> = server.faults.iter().map(|fault| fault.rule.as_str()).collect();
        measure(&server.name, &known, |seed| server.audit(seed));
    }
}
