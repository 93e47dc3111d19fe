//! Every transport and revision is found without flags, and carries a whole audit.

use crate::common::{Folder, Listening, Report, Run, faulty, quote, side_by_side};

const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

/// The server's flags, and the transport that the report must name.
#[derive(Clone, Copy)]
struct Wire(&'static str, &'static str);

const STDIO: Wire = Wire("", "stdio");
const JSON: Wire = Wire("--transport http", "http");
const STREAM: Wire = Wire("--transport http --stream", "http");
const SSE: Wire = Wire("--transport sse", "sse");

impl Wire {
    fn audit(self, server_flags: &str, flags: &str, exit: i32) -> Report {
        let command = faulty(&format!("{} {server_flags}", self.0));
        let listening = (self.1 != "stdio").then(|| Listening::start(&command));
        let server = listening.as_ref().map_or(&command, |server| &server.url);
        let report = Run::audit(server).flags(flags).exits(exit).report();
        assert_eq!(report.server.transport, self.1);
        report
    }

    /// `get_weather` has an output schema and, on the newest revision, an argument that travels in a header.
    fn detects(self, revisions: &[&str]) {
        for revision in revisions {
            let report = self.audit(&format!("--protocol {revision}"), "--tool get_weather --cases 60", 0);
            report.assert_clean();
            assert_eq!((&*report.server.name, &*report.server.protocol_version), ("faulty-server", *revision));
            assert_eq!(report.tools_that_are("audited"), ["get_weather"], "{revision}");
        }
    }

    fn answers_questions(self, revisions: &[&str]) {
        for revision in revisions {
            let report = self.audit(&format!("--tools asking --protocol {revision}"), "--cases 20", 0);
            report.assert_clean();
            assert_eq!(report.tools_that_are("audited"), ["ask"], "{revision}: {:?}", report.tools);
        }
    }
}

#[test]
fn every_revision_is_detected_on_stdio() {
    STDIO.detects(&REVISIONS);
}

#[test]
fn every_revision_is_detected_on_http_with_json_replies() {
    JSON.detects(&REVISIONS);
}

#[test]
fn every_revision_is_detected_on_http_with_event_streams() {
    STREAM.detects(&REVISIONS);
}

#[test]
fn the_older_sse_transport_is_detected() {
    SSE.detects(&["2024-11-05", "2025-11-25"]);
}

#[test]
fn the_newest_revision_on_offer_is_used_unless_one_is_named() {
    for wire in [STDIO, JSON] {
        for (flag, expected) in [("", "2026-07-28"), ("--protocol 2025-06-18", "2025-06-18")] {
            let report = wire.audit("--protocol 2025-06-18 --protocol 2026-07-28", &format!("--cases 2 {flag}"), 0);
            assert_eq!(report.server.protocol_version, expected);
        }
    }
}

#[test]
fn the_servers_own_requests_are_answered() {
    side_by_side([STDIO, JSON, STREAM], |wire| wire.answers_questions(&["2025-03-26", "2025-11-25", "2026-07-28"]));
    SSE.answers_questions(&["2024-11-05", "2025-11-25"]);
}

#[test]
fn every_page_of_tools_is_read() {
    for (wire, revision) in [(STDIO, "2025-11-25"), (STDIO, "2026-07-28"), (JSON, "2025-11-25"), (SSE, "2024-11-05")] {
        let report = wire.audit(&format!("--page-size 2 --protocol {revision}"), "--cases 2", 0);
        assert_eq!(report.tools_that_are("audited").len(), 6);
    }
}

#[test]
fn faults_are_found_and_shrunk_on_every_http_transport() {
    for (wire, revision) in [(JSON, "2025-11-25"), (STREAM, "2025-11-25"), (JSON, "2026-07-28"), (SSE, "2024-11-05")] {
        let report = wire.audit(&format!("--fault internal-error --protocol {revision}"), "--tool divide", 1);
        assert_eq!(report.faults(), [("internal-error", Some("divide"))]);
        assert_eq!(report.serious()[0].arguments, serde_json::json!({"a": 0, "b": 0}));
    }
}

#[test]
fn a_remote_server_that_dies_still_gets_a_report() {
    for wire in [JSON, SSE] {
        let report = wire.audit("--fault crash", "--tool format_text", 1);
        assert_eq!(report.faults(), [("crash", Some("format_text"))]);
    }
}

/// The server refuses a request without its session, and forgets a session once it is closed.
#[test]
fn each_audit_has_a_session_of_its_own() {
    let server = Listening::start(&faulty("--transport http"));
    let audit = || Run::audit(&server.url).flags("--cases 5").start();
    for running in [audit(), audit()] {
        let report = running.exits(0).report();
        report.assert_clean();
        assert_eq!(report.tools_that_are("audited").len(), 6);
    }
}

#[test]
fn https_needs_a_trusted_certificate() {
    let folder = Folder::new();
    let start = |name| Listening::start(&faulty(&format!("--transport http --tls {}", quote(&folder.path(name)))));
    let (server, _stranger) = (start("ca.pem"), start("other.pem"));
    let trusting = |name| Run::audit(&server.url).flags("--cases 2").env("SSL_CERT_FILE", &folder.path(name));
    assert!(server.url.starts_with("https://"));
    assert_eq!(trusting("ca.pem").exits(0).report().tools_that_are("audited").len(), 6);
    trusting("other.pem").exits(3).complains("SSL_CERT_FILE");
    Run::audit(&server.url).exits(3).complains("SSL_CERT_FILE");
}

#[test]
fn a_server_that_dies_on_the_probe_is_not_blamed() {
    let report = STDIO.audit("--fault dies-on-discover", "--cases 2", 0);
    report.assert_clean();
    assert_eq!((&*report.server.protocol_version, report.tools_that_are("audited").len()), ("2025-11-25", 6));
}

#[test]
fn a_server_that_ignores_the_probe_is_not_blamed() {
    let report = STDIO.audit("--fault ignores-discover", "--cases 2", 0);
    report.assert_clean();
    assert_eq!((&*report.server.protocol_version, report.tools_that_are("audited").len()), ("2025-11-25", 6));
}
