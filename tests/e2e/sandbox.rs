//! What works in the sandbox, and what the user is told of the rest.

use std::net::TcpListener;
use std::path::Path;

use crate::common::{Folder, Run, faulty, quote, require_sandbox};

const QUICK: &str = "--only robustness --cases 2";

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn effects(folder: &Folder, port: u16, fault: &str) -> Run {
    let flags = format!("--tools effects --target-file {} --target-port {port} {fault}", quote(&folder.path("x.json")));
    Run::audit(&faulty(&flags)).flags(QUICK).flags("--tool send_alert --tool save_report")
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn what_was_refused_is_named_whatever_the_server_says() {
    require_sandbox();
    let (folder, (listener, port)) = (Folder::new(), listener());
    let file = Path::new(folder.root()).canonicalize().unwrap().join("x.json");
    for fault in ["", "--fault effects-vague"] {
        let report = effects(&folder, port, fault).flags("--tool wake_worker").exits(3).report();
        let advice = format!("; it connects to 127.0.0.1:{port}; pass --allow-net 127.0.0.1:{port}");
        report.assert_reason("send_alert", "not-reached", &advice);
        report.assert_reason("save_report", "not-reached", &format!("; it writes {}, outside its", file.display()));
        // It has no target, and its neighbours' refusals are not its own.
        report.assert_reason("wake_worker", "not-reached", "it needs a value");
    }
    assert!(listener.accept().is_err() && !file.exists());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn a_refusal_at_the_start_is_offered_as_the_cause() {
    require_sandbox();
    let (_listener, port) = listener();
    let script = format!("(: >/dev/tcp/127.0.0.1/{port}) 2>/dev/null; exec {}", faulty("--tools effects"));
    let report = Run::audit(&format!("bash -c {}", quote(&script))).flags(QUICK).exits(3).report();
    report.assert_reason("send_alert", "not-reached", &format!("may be the cause: it connects to 127.0.0.1:{port};"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn a_server_that_needs_a_connection_to_start_starts_with_the_advised_flag() {
    require_sandbox();
    let (_listener, port) = listener();
    let script = format!("(: >/dev/tcp/127.0.0.1/{port}) 2>/dev/null && exec {}", faulty("--tools basic"));
    let run = || Run::audit(&format!("bash -c {}", quote(&script))).flags(QUICK);
    run().exits(3).complains("it connects to").complains("--allow-net").complains(&format!("127.0.0.1:{port}"));
    assert!(run().flags(&format!("--allow-net 127.0.0.1:{port}")).exits(0).report().contained);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn allow_net_opens_that_port_and_files_stay_contained() {
    require_sandbox();
    let (folder, (listener, port)) = (Folder::new(), listener());
    let allowing = |host: String, exit| effects(&folder, port, "").flags("--allow-net").arg(&host).exits(exit).report();
    allowing(format!("127.0.0.2:{port}"), 3).assert_reason("send_alert", "not-reached", "it connects to 127.0.0.1");
    assert!(listener.accept().is_err());
    let report = allowing(format!("localhost:{port}"), 0);
    assert_eq!((report.contained, report.tools_that_are("audited")), (true, vec!["send_alert"]));
    assert!(listener.accept().is_ok() && folder.names().is_empty());
}

#[test]
fn a_bad_host_is_a_usage_error() {
    for (host, cause) in [("http://localhost:1", "not a URL"), ("::1", "brackets"), ("localhost:x", "1 to 65535")] {
        Run::audit(&faulty("")).flags("--allow-net").arg(host).exits(2).complains("--allow-net").complains(cause);
    }
}

#[cfg(target_os = "linux")]
fn assert_every_tool_works(program: &str, script: &str, tools: usize) {
    let script = format!("{}/tests/e2e/sandbox/{script}", env!("CARGO_MANIFEST_DIR"));
    for abi in ["4", "8", "9"] {
        let run = Run::audit(&format!("{program} {}", quote(&script))).env("MCP_AUDIT_LANDLOCK_ABI", abi);
        let report = run.flags("--only robustness --cases 1").exits(0).report();
        assert_eq!((report.contained, report.tools_that_are("audited").len()), (true, tools), "{report:#?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs python3"]
fn ordinary_python_works() {
    assert_every_tool_works("python3", "ordinary.py", 6);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs node"]
fn ordinary_node_works() {
    assert_every_tool_works("node", "ordinary.js", 4);
}
