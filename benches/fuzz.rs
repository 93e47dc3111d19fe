//! What a fuzzed call costs beside a bare round trip, how an audit grows, and how long real servers take.
//! Peers are measured too, if on PATH.

#[expect(dead_code, reason = "only the load benchmark serves HTTP")]
mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use common::field::RealServer;
use common::rounds::Rounds;
use common::{Audited, BINARY, Finished, fixture, fixture_command, is_chosen};

const CALLS: usize = 200_000;
/// Enough for their start-up not to count.
const PEER_CALLS: usize = 30_000;
const ROUNDS: usize = 5;
const PINNED: &str = "--pinned";

fn idle(tools: usize) -> String {
    fixture_command("idle-server", &tools.to_string())
}

/// One request at a time, with nothing generated, parsed or judged.
fn bare() -> f64 {
    let mut server = Command::new(fixture("idle-server")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let request =
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search_0","arguments":{"query":"a"}}}"#;
    let (request, mut reply, began) = (format!("{request}\n"), String::new(), Instant::now());
    for _ in 0..CALLS {
        input.write_all(request.as_bytes()).unwrap();
        reply.clear();
        output.read_line(&mut reply).unwrap();
    }
    let rate = CALLS as f64 / began.elapsed().as_secs_f64();
    drop(input);
    server.wait().unwrap();
    rate
}

fn audit(tools: usize, flags: &str) -> Audited {
    Audited::by(Command::new(BINARY).args(["--server", &idle(tools)]).args(flags.split_whitespace()), 1)
}

/// `None` unless the peer ran and found nothing, which would have cut its calls short.
fn peer(command: &mut Command) -> Option<f64> {
    let began = Instant::now();
    let has_run = Finished::of(command)?.status.success();
    has_run.then(|| PEER_CALLS as f64 / began.elapsed().as_secs_f64())
}

fn ours() -> Option<f64> {
    let run = audit(1, &format!("--only robustness --cases {CALLS}"));
    Some(run.calls() / run.seconds)
}

fn mcp_assert() -> Option<f64> {
    let calls = PEER_CALLS.to_string();
    peer(Command::new("mcp-assert").args(["fuzz", "--seed", "1", "--runs", &calls, "--server", &idle(1)]))
}

fn wallfacer() -> Option<f64> {
    let (folder, calls) = (tempfile::tempdir().unwrap(), PEER_CALLS.to_string());
    let target =
        format!("[target]\nkind = \"stdio\"\ncommand = {:?}\nargs = []\ntimeout_ms = 5000\n", fixture("idle-server"));
    std::fs::write(folder.path().join("wallfacer.toml"), target).unwrap();
    // Its fastest mode. The default one sends values of megabytes.
    let flags = ["fuzz", "--mode", "conform", "--seed", "1", "--iterations", &calls];
    peer(Command::new("wallfacer").args(flags).current_dir(folder.path()))
}

/// Each tool's whole run is timed, start-up included.
fn rates() {
    let rounds = Rounds::run(ROUNDS, || [Some(bare()), ours(), mcp_assert(), wallfacer()]);
    for (place, name) in ["bare round trips", "mcp-audit", "mcp-assert", "mcp-wallfacer"].into_iter().enumerate() {
        let Some(rate) = rounds.median(place) else {
            println!("  {name}: not measured");
            continue;
        };
        println!(
            "  {name}: {rate:.0} a second, {} of bare; mcp-audit makes {} times that",
            rounds.ratio(place, 0).unwrap(),
            rounds.ratio(1, place).unwrap()
        );
    }
}

fn growth() {
    let usual = audit(20, "");
    println!("20 tools: {} calls in {:.1} s and {:.0} MB", usual.calls(), usual.seconds, usual.megabytes);
    for (what, [small, large]) in [("tools", [(20, 200), (200, 200)]), ("cases", [(1, 30_000), (1, 300_000)])] {
        let [small, large] =
            [small, large].map(|(tools, cases)| audit(tools, &format!("--only robustness --cases {cases}")));
        let [calls, time, memory] =
            [large.calls() / small.calls(), large.seconds / small.seconds, large.megabytes / small.megabytes];
        println!(
            "ten times the {what}: {calls:.1} times the calls, {time:.1} times the time, {memory:.2} times the memory"
        );
    }
}

fn speed() {
    println!("on one core:");
    Command::new("taskset").args(["-c", "0"]).arg(std::env::current_exe().unwrap()).arg(PINNED).status().ok();
    println!("on all cores:");
    rates();
}

fn real() {
    for server in RealServer::all() {
        let run = server.audit(1);
        let (reached, tools) = (run.reached(), run.list("tools").len());
        println!(
            "{:20} {:5.1} s {:6} calls, {reached} of {tools} tools reached",
            server.name,
            run.seconds,
            run.calls()
        );
    }
}

fn main() {
    if std::env::args().any(|word| word == PINNED) {
        return rates();
    }
    let parts: [(&str, fn()); 3] = [("speed", speed), ("growth", growth), ("real", real)];
    parts.into_iter().filter(|(name, _)| is_chosen(name)).for_each(|(_, part)| part());
}
