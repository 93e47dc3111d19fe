//! Audits each mode of `hostile-server` under a cap on memory, and prints a row of `docs/benchmarks.md` for it.

#[expect(dead_code, reason = "it audits no real server")]
mod common;
#[path = "../fixtures/hostile/modes.rs"]
mod modes;

use std::process::Command;
use std::time::Instant;

use common::{BINARY, Finished, Listening, fixture, fixture_command, is_chosen};

/// An allocation past 256 MB aborts the run.
const CAPPED: &str = r#"ulimit -d 250000 && exec "$@""#;
const FLAGS: &str = "--json - --seed 1 --timeout 1s --cases 25";
/// Every process of a run inherits it.
const MARK: &str = "HOSTILE_BENCHMARK_RUN";

fn processes_marked(mark: &str) -> usize {
    let environments = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let environments = environments.filter_map(|process| std::fs::read(process.path().join("environ")).ok());
    let wanted = format!("{MARK}={mark}");
    environments.filter(|all| all.split(|byte| *byte == 0).any(|pair| pair == wanted.as_bytes())).count()
}

/// Whether the run ended with a report and left no process.
fn measure(mode: &str, effect: &str, server: &str) -> bool {
    let (mark, mut command) = (format!("{} {mode}", std::process::id()), Command::new("sh"));
    command.args(["-c", CAPPED, "sh", BINARY, "--server", server]).args(FLAGS.split(' ')).env(MARK, &mark);
    let began = Instant::now();
    let run = Finished::of(&mut command).unwrap();
    let (seconds, left) = (began.elapsed().as_secs_f64(), processes_marked(&mark));
    let exit = run.status.code().map_or_else(|| run.status.to_string(), |code| code.to_string());
    println!("| `{mode}` | {effect} | {seconds:.1} | {:.0} | {exit} |", run.peak_megabytes);
    let has_report = run.json()["findings"].is_array();
    if !has_report || left > 0 {
        println!("  FAILED: {} report, {left} processes left", if has_report { "a" } else { "no" });
    }
    has_report && left == 0
}

/// Name modes to run only those.
fn main() {
    println!("| Mode | What it does | Seconds | Peak MB | Exit |\n|-|-|-:|-:|-:|");
    let mut all_held = true;
    for (mode, effect) in modes::ON_STDIO.iter().filter(|(mode, _)| is_chosen(mode)) {
        all_held &= measure(mode, effect, &fixture_command("hostile-server", mode));
    }
    for (mode, effect) in modes::ON_HTTP.iter().filter(|(mode, _)| is_chosen(mode)) {
        let server = Listening::start(Command::new(fixture("hostile-server")).arg(mode));
        all_held &= measure(mode, &format!("HTTP: {}{}", effect[..1].to_lowercase(), &effect[1..]), &server.url);
    }
    assert!(all_held);
}
