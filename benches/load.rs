//! How exact, fast and small the load generator is. `wrk` and `mcp-load-test` are measured too, if on PATH.

#[expect(dead_code, reason = "it audits no server")]
mod common;

use std::io::Write;
use std::process::Command;

use common::rounds::Rounds;
use common::{BINARY, Finished, Listening, fixture, is_chosen};
use serde_json::{Value, json};

const SESSIONS: &str = "64";
const SECONDS: u32 = 5;
const ROUNDS: usize = 15;

fn server(flags: &str) -> Listening {
    Listening::start(Command::new(fixture("load-server")).arg("--http").args(flags.split_whitespace()))
}

/// The section, and the peak memory.
fn load(server: &Listening, flags: &str) -> (Value, f64) {
    let mut command = Command::new(BINARY);
    command.args(["load", "--json", "-", "--server", &server.url]).args(flags.split_whitespace());
    let run = Finished::of(&mut command).unwrap();
    (run.json()["sections"]["load"].take(), run.peak_megabytes)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn exactness() {
    for flags in ["--profile soak --max-concurrency 20", "--rate 400"] {
        let (section, _) = load(&server("--delay 50"), &format!("--duration 3s {flags}"));
        let [p50, p99] = ["p50_ms", "p99_ms"].map(|key| number(&section[key]) / 50.0);
        println!("a delay of 50 ms, {flags}: p50 is {p50:.3} of it, p99 {p99:.3}");
    }
    for flags in ["--profile soak --max-concurrency 4 --think-time 20", "--rate 200 --max-concurrency 4"] {
        let (section, _) = load(&server("--stall-at 200"), &format!("--duration 4s {flags}"));
        println!("a stall of 1 s, {flags}: p99 is {:.3} of it", number(&section["p99_ms"]) / 1000.0);
    }
    let (section, _) = load(&server("--capacity 20 --delay 20"), "--duration 8s --max-concurrency 40");
    println!("a capacity of 20: broke with {} sessions", section["breaking_point"]["sessions"]);
}

fn speed() {
    let server = server("");
    let rounds = Rounds::run(ROUNDS, || [ours(&server), wrk(&server), original(&server)]);
    for (place, name) in ["mcp-audit", "wrk", "mcp-load-test"].into_iter().enumerate() {
        match rounds.median(place).zip(rounds.ratio(0, place)) {
            Some((rate, ratio)) => println!("{name}: {rate:.0} requests a second; mcp-audit makes {ratio} times that"),
            None => println!("{name}: not measured"),
        }
    }
}

fn ours(server: &Listening) -> Option<f64> {
    let (section, _) = load(server, &format!("--profile soak --max-concurrency {SESSIONS} --duration {SECONDS}"));
    assert_eq!(section["errors"], 0, "failed requests would count towards the rate");
    section["throughput"].as_f64()
}

fn temporary(suffix: &str, content: &str) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::with_suffix(suffix).unwrap();
    file.write_all(content.as_bytes()).unwrap();
    file
}

fn wrk(server: &Listening) -> Option<f64> {
    let params = json!({"name": "work", "arguments": {}, "_meta": {"progressToken": 1000}});
    let body = json!({"jsonrpc": "2.0", "id": 1000, "method": "tools/call", "params": params});
    let script = temporary(".lua", &format!("wrk.method = 'POST'\nwrk.body = '{body}'"));
    let mut command = Command::new("wrk");
    command.args(["-t1", "-c", SESSIONS, "-d", &SECONDS.to_string(), "-s"]).arg(script.path());
    for header in [
        "content-type: application/json",
        "accept: application/json, text/event-stream",
        "mcp-protocol-version: 2025-11-25",
    ] {
        command.args(["-H", header]);
    }
    Finished::of(command.arg(&server.url))?
        .stdout
        .split_once("Requests/sec:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

fn original(server: &Listening) -> Option<f64> {
    let step = json!({"tool": "tools/call", "args": {"name": "work", "arguments": {}}});
    let config = json!({
        "profile": {"type": "soak", "concurrency": SESSIONS.parse::<u32>().ok(), "durationMs": SECONDS * 1000, "sampleIntervalMs": 1000},
        "patterns": [{"name": "work", "weight": 1, "thinkTimeMs": 0, "onStepError": "continue", "steps": [step]}],
    });
    let (config, report) = (temporary(".json", &config.to_string()), temporary(".json", ""));
    let mut command = Command::new("mcp-load-test");
    command.args(["load", "--format", "json", "--endpoint", &server.url, "--config"]).arg(config.path());
    Finished::of(command.arg("--output").arg(report.path()))?;
    serde_json::from_reader::<_, Value>(report.reopen().ok()?).ok()?["throughput"]["averageRps"].as_f64()
}

fn size() {
    let server = server("--delay 10");
    let [short, long] = [3, 30].map(|seconds| {
        let (section, megabytes) =
            load(&server, &format!("--profile soak --max-concurrency 1000 --duration {seconds}"));
        println!(
            "1,000 sessions for {seconds} s: {megabytes:.0} MB, {} requests, {} errors",
            section["requests"], section["errors"]
        );
        megabytes
    });
    println!("ten times as long takes {:.2} times the memory", long / short);
}

fn main() {
    let parts: [(&str, fn()); 3] = [("exactness", exactness), ("speed", speed), ("size", size)];
    parts.into_iter().filter(|(name, _)| is_chosen(name)).for_each(|(_, part)| part());
}
