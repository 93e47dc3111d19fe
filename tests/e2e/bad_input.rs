//! A server that cannot be audited gives exit 3, and bad flags or files exit 2: advice, never a finding.

use axum::http::StatusCode;
use axum::response::{Html, Redirect};

use crate::common::{Folder, Listening, Run, Website, faulty, quote};

#[track_caller]
fn assert_cannot_audit(run: Run, advice: &[&str]) {
    let outcome = run.exits(3);
    assert!(outcome.stdout.is_empty() && outcome.json.is_empty() && !outcome.mentions("error["), "{outcome}");
    for text in advice.iter().chain(&["help"]) {
        outcome.complains(text);
    }
}

#[test]
fn a_command_that_cannot_be_run() {
    assert_cannot_audit(Run::audit("no-such-server --stdio"), &["no-such-server", "PATH"]);
    let folder = Folder::new();
    assert_cannot_audit(Run::audit(&quote(&folder.write("server.py", "print()"))), &["server.py", "interpreter"]);
}

#[test]
fn a_server_that_exits_at_launch() {
    assert_cannot_audit(Run::audit(&faulty("--fault exit-at-launch")), &["code 2", "DATABASE_URL is not set"]);
}

#[test]
fn a_command_that_never_answers() {
    assert_cannot_audit(Run::audit("sleep 600").flags("--startup-timeout 200ms"), &["--startup-timeout"]);
}

#[test]
fn a_refused_connection() {
    // Bound, so that nothing else can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    assert_cannot_audit(Run::audit(&url), &["could not connect", "running"]);
}

#[test]
fn missing_or_wrong_credentials() {
    for transport in ["http", "sse"] {
        let server = Listening::start(&faulty(&format!("--transport {transport} --token open-sesame")));
        for flags in ["", "-H 'Authorization: Bearer guess'"] {
            let outcome = Run::audit(&server.url).flags(flags).exits(3);
            outcome.prints("Not scored").complains("401").complains("Authorization");
            assert!(!outcome.mentions("error[") && !outcome.mentions("warning["), "{outcome}");
        }
    }
}

#[test]
fn a_url_that_is_no_mcp_server() {
    let server = Listening::start(&faulty("--transport http"));
    let page = Website::serving(Html("<h1>Welcome</h1>"));
    let api = Website::serving(([("content-type", "application/json")], r#"{"status": "ok"}"#));
    for url in [&server.url.replace("/mcp", "/elsewhere"), &page.url, &api.url] {
        assert_cannot_audit(Run::audit(url), &["no MCP server", "/mcp"]);
    }
}

#[test]
fn a_server_that_is_down_behind_its_proxy() {
    let proxy = Website::serving(StatusCode::SERVICE_UNAVAILABLE);
    assert_cannot_audit(Run::audit(&proxy.url), &["503"]);
}

#[test]
fn another_origin_is_never_followed() {
    let other = Website::serving(StatusCode::OK);
    let redirect = Website::serving(Redirect::temporary(&other.url));
    assert_cannot_audit(Run::audit(&redirect.url), &[&other.url]);
    let event = format!("event: endpoint\ndata: {}\n\n", other.url);
    let stream = Website::serving(([("content-type", "text/event-stream")], event));
    assert_cannot_audit(Run::audit(&stream.url).flags("--transport sse"), &["origin"]);
    assert_eq!(other.requests(), 0);
}

#[test]
fn a_revision_that_the_server_does_not_speak() {
    assert_cannot_audit(Run::audit(&faulty("")).flags("--protocol 2026-07-28"), &["--protocol"]);
}

#[test]
fn bad_flags_and_files_are_refused_before_the_server_starts() {
    let cases = [
        ("--frobnicate", "--frobnicate"),
        ("--cases 0", "--cases"),
        ("--timeout soon", "2s"),
        ("--timeout 0", "above zero"),
        ("--threshold 101", "--threshold"),
        ("--seed x", "--seed"),
        ("--protocol 1999-01-01", "2025-11-25"),
        ("--ignore crsh", "crash"),
        ("--tool [", "--tool"),
        ("--env NAME", "NAME=VALUE"),
        ("-H 'X: y'", "URL"),
        ("--transport http", "URL"),
        ("--cwd absent", "absent"),
        ("--fixture absent", "absent"),
        ("--json .", "could not write"),
        ("--config mcp.json", "--config"),
    ];
    let folder = Folder::new();
    let server = faulty(&format!("--pid-file {}", quote(&folder.path("pids"))));
    for (flags, advice) in cases {
        let outcome = Run::audit(&server).uncontained().flags(flags).exits(2);
        assert!(outcome.complains(advice).stdout.is_empty() && folder.names().is_empty(), "{outcome}");
    }
}

#[test]
fn a_badly_named_server_is_refused() {
    let site = Website::serving(StatusCode::OK);
    let cases = [
        ("", "Usage"),
        ("--seed 1", "--server"),
        ("--server ''", "empty"),
        (r#"--server "node 'server.js""#, "quote"),
        ("--server http://", "URL"),
        ("--config absent.json", "absent.json"),
        (&format!("--server {} -H no-colon", site.url), "Name: value"),
        (&format!("--server {} --env A=b", site.url), "--env"),
    ];
    for (flags, advice) in cases {
        Run::bare(flags).exits(2).complains(advice);
    }
    assert_eq!(site.requests(), 0);
}
