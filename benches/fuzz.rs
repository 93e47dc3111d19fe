//! What a fuzzed call costs beside a bare round trip, how an audit grows, and how long real servers take.
//! Peers are measured too, if on PATH.

#[expect(dead_code, reason = "only the load benchmark serves HTTP")]
mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use common::field::RealServer;
use common::{Audited, BINARY, Finished, fixture, fixture_command, is_chosen};

const CALLS: usize = 200_000;
/// Enough for their start-up not to count.
const PEER_CALLS: usize = 40_000;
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

/// `None` unless the peer ran and said that it made the calls.
fn peer(command: &mut Command) -> Option<f64> {
    let began = Instant::now();
    let has_run = Finished::of(command)?.stdout.contains(&PEER_CALLS.to_string());
    has_run.then(|| PEER_CALLS as f64 / began.elapsed().as_secs_f64())
}

fn peers() -> [(&'static str, Option<f64>); 2] {
    let (folder, calls) = (tempfile::tempdir().unwrap(), PEER_CALLS.to_string());
    let target =
        format!("[target]\nkind = \"stdio\"\ncommand = {:?}\nargs = []\ntimeout_ms = 5000\n", fixture("idle-server"));
    std::fs::write(folder.path().join("wallfacer.toml"), target).unwrap();
    let (mut assert, mut wallfacer) = (Command::new("mcp-assert"), Command::new("wallfacer"));
    assert.args(["fuzz", "--seed", "1", "--runs", &calls, "--server", &idle(1)]);
    wallfacer.args(["fuzz", "--seed", "1", "--iterations", &calls]).current_dir(folder.path());
    [("mcp-assert", peer(&mut assert)), ("mcp-wallfacer", peer(&mut wallfacer))]
}

/// Each tool's whole run is timed, start-up included.
fn rates() {
    let (limit, ours) = (bare(), audit(1, &format!("--only robustness --cases {CALLS}")));
    let ours = ours.calls() / ours.seconds;
    println!(
        "  bare round trips: {limit:.0} a second\n  mcp-audit: {ours:.0} a second, {:.0}% of that",
        ours / limit * 100.0
    );
    for (name, rate) in peers() {
        match rate {
            Some(rate) => println!(
                "  {name}: {rate:.0} a second, {:.0}%; mcp-audit makes {:.1} times that",
                rate / limit * 100.0,
                ours / rate
            ),
            None => println!("  {name}: not measured"),
        }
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
