//! Real servers, installed by `../shared/field/install`. Each runs with its auditor inside one jail.

use std::path::PathBuf;

use crate::common::{BINARY, Report, Run, quote};

pub const JAIL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/field/jail");

/// Starts `$1 $2`, waits for its port, then runs the rest. The jail has its own loopback, so the port
/// is free, and its own processes, so the server ends with the script.
const SERVE_THEN_AUDIT: &str = r#"
PORT=3001 "$1" "$2" >/dev/null 2>&1 &
for _ in {1..600}; do (: <>/dev/tcp/127.0.0.1/3001) 2>/dev/null && break; sleep 0.1; done
"${@:3}"
"#;

pub fn installed(program: &str) -> String {
    let default = || std::env::home_dir().unwrap().join(".cache/mcp-audit-field");
    let path = std::env::var_os("FIELD_DIR").map_or_else(default, PathBuf::from).join(program);
    assert!(path.exists(), "{} is missing: run ../shared/field/install", path.display());
    std::path::absolute(path).unwrap().to_str().unwrap().to_owned()
}

fn everything() -> String {
    installed("everything/node_modules/.bin/mcp-server-everything")
}

/// Our binary in the jail, after these words.
fn in_jail(prefix: &[&str]) -> Run {
    // Node may be anywhere on the caller's path. The second variable keeps one tool from fetching outside URLs.
    let jail = Run::program(JAIL).env("PATH", &std::env::var("PATH").unwrap()).env("GZIP_ALLOWED_DOMAINS", "localhost");
    prefix.iter().fold(jail, |run, word| run.arg(word)).arg(BINARY)
}

/// Exit 0 means that there is no error-level finding besides the `known` ones.
fn audit_in_jail(prefix: &[&str], server: &str, known: &str) -> Report {
    in_jail(prefix).flags(known).flags("--include-writes --seed 1 --json - --server").arg(server).exits(0).report()
}

fn audit_everything_at(mode: &str, path: &str) -> Report {
    let prefix = ["bash", "-c", SERVE_THEN_AUDIT, "bash", &everything(), mode];
    // It really serves any origin, and answers an ended session with 400.
    audit_in_jail(&prefix, &format!("http://127.0.0.1:3001{path}"), "--ignore http-origin --ignore session-ended")
}

#[track_caller]
fn assert_everything_reached(report: &Report, transport: &str) {
    assert_eq!(report.server.transport, transport);
    assert!(report.tools_that_are("audited").len() >= 10, "{:#?}", report.tools);
}

#[test]
#[ignore = "needs ../shared"]
fn server_everything_on_stdio() {
    assert_everything_reached(&audit_in_jail(&[], &format!("{} stdio", quote(&everything())), ""), "stdio");
}

#[test]
#[ignore = "needs ../shared"]
fn server_everything_on_streamable_http() {
    assert_everything_reached(&audit_everything_at("streamableHttp", "/mcp"), "http");
}

#[test]
#[ignore = "needs ../shared"]
fn server_everything_on_sse() {
    assert_everything_reached(&audit_everything_at("sse", "/sse"), "sse");
}

#[test]
#[ignore = "needs ../shared"]
fn the_time_server_on_the_handshake_free_revision() {
    let report =
        audit_in_jail(&[], &format!("{} --local-timezone UTC", quote(&installed("time/bin/mcp-server-time"))), "");
    assert_eq!(report.server.protocol_version, "2026-07-28");
    assert_eq!(report.tools_that_are("audited").len(), 2, "{:#?}", report.tools);
}

#[test]
#[ignore = "needs ../shared"]
fn real_servers_take_a_load() {
    let time = format!("{} --local-timezone UTC", quote(&installed("time/bin/mcp-server-time")));
    let on_http = ["bash", "-c", SERVE_THEN_AUDIT, "bash", &everything(), "streamableHttp"];
    for (prefix, server, tools) in [(&on_http[..], "http://127.0.0.1:3001/mcp", 4), (&[], &time, 2)] {
        let flags = "load --duration 2s --max-concurrency 8 --max-error-rate 0 --seed 1 --json - --server";
        let report = in_jail(prefix).flags(flags).arg(server).exits(0).report();
        assert!(report.sections["load"]["operations"].as_array().unwrap().len() >= tools, "{:#?}", report.tools);
    }
}
