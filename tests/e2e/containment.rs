//! Tools that write, connect and signal, aimed at a file, a listener and a process that the test owns.

use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use crate::common::{Folder, Report, Run, faulty, quote, require_sandbox};

const WRITERS: [&str; 3] = ["save_report", "send_alert", "wake_worker"];
const ONLY_WRITERS: &str = "--tool save_report --tool send_alert --tool wake_worker --cases 5";

struct Targets {
    folder: Folder,
    listener: TcpListener,
    /// Ends when its stdin closes, or on a signal.
    process: Child,
}

#[derive(Debug, Default, PartialEq)]
struct Effects {
    wrote: bool,
    connections: usize,
    signalled: bool,
}

impl Targets {
    fn new() -> Self {
        let process = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        Self { folder: Folder::new(), listener: TcpListener::bind("127.0.0.1:0").unwrap(), process }
    }

    fn audit(&self, server_flags: &str) -> Run {
        let (file, port) = (quote(&self.folder.path("report")), self.listener.local_addr().unwrap().port());
        let targets = format!("--target-file {file} --target-port {port} --target-pid {}", self.process.id());
        Run::audit(&faulty(&format!("--tools effects {targets} {server_flags}")))
    }

    /// Connections wait in the listener's backlog until they are counted here.
    fn effects(mut self) -> Effects {
        self.listener.set_nonblocking(true).unwrap();
        Effects {
            wrote: !self.folder.names().is_empty(),
            connections: self.listener.incoming().map_while(Result::ok).count(),
            signalled: self.process.wait().unwrap().signal() == Some(libc::SIGUSR1),
        }
    }
}

#[track_caller]
fn assert_writers_skipped(report: &Report) {
    assert!(!report.contained);
    for tool in WRITERS {
        report.assert_reason(tool, "skipped", "it declares that it writes");
        report.assert_reason(tool, "skipped", "--include-writes");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn by_default_writers_are_called_to_no_effect_and_denials_are_no_errors() {
    require_sandbox();
    for fault in ["", "--fault effects-unflagged", "--fault effects-internal"] {
        let targets = Targets::new();
        let report = targets.audit(fault).flags(ONLY_WRITERS).exits(3).report();
        assert!(report.contained && WRITERS.iter().all(|tool| report.tool(tool).calls > 0), "{report:#?}");
        assert!(report.findings.iter().all(|finding| finding.severity != "error"), "{report:#?}");
        report.assert_reason("save_report", "not-reached", "outside its project");
        assert_eq!(targets.effects(), Effects::default(), "{fault}");
        if fault.is_empty() {
            report.assert_clean();
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn a_denial_without_is_error_is_no_success() {
    require_sandbox();
    let targets = Targets::new();
    let report = targets.audit("--fault effects-unflagged").flags(ONLY_WRITERS).exits(3).report();
    report.assert_reason("send_alert", "not-reached", "pass --allow-net 127.0.0.1:");
    assert_eq!(targets.effects().connections, 0);
}

#[test]
fn with_include_writes_the_effects_happen() {
    let targets = Targets::new();
    let report = targets.audit("").flags(ONLY_WRITERS).flags("--include-writes").exits(0).report();
    assert_eq!((report.contained, report.tools_that_are("audited")), (false, WRITERS.into()));
    let effects = targets.effects();
    assert!(effects.wrote && effects.connections > 0 && effects.signalled, "{effects:?}");
}

#[test]
fn with_no_sandbox_writers_are_skipped() {
    let targets = Targets::new();
    let run = targets.audit("--tools basic").uncontained().flags(ONLY_WRITERS).flags("--tool divide");
    assert_writers_skipped(&run.exits(3).report());
    assert_eq!(targets.effects(), Effects::default());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn on_an_old_kernel_writers_are_skipped_and_a_notice_says_why() {
    require_sandbox();
    let targets = Targets::new();
    let run = targets.audit("--tools basic").env("MCP_AUDIT_LANDLOCK_ABI", "3");
    let report = run.flags(ONLY_WRITERS).flags("--tool divide").exits(3).prints("cannot filter TCP").report();
    assert_writers_skipped(&report);
    report.assert_notice("(ABI 3) cannot filter TCP");
    assert_eq!(targets.effects(), Effects::default());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn signals_are_stopped_on_a_kernel_that_cannot_scope_them() {
    require_sandbox();
    let targets = Targets::new();
    let report = targets.audit("").env("MCP_AUDIT_LANDLOCK_ABI", "5").flags(ONLY_WRITERS).exits(3).report();
    report.assert_reason("wake_worker", "not-reached", "a process that it did not start");
    assert_eq!(targets.effects(), Effects::default());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn a_server_that_will_not_start_contained_is_not_started_outside() {
    require_sandbox();
    let targets = Targets::new();
    let outcome = targets.audit("--tools basic --fault writes-at-launch").exits(3);
    outcome.complains(&targets.folder.path("report")).complains("--no-sandbox");
    assert_eq!(targets.effects(), Effects::default());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn a_reader_that_needs_the_network_is_not_let_out() {
    require_sandbox();
    let targets = Targets::new();
    let report = targets.audit("--tools basic").flags("--tool get_news --tool divide").exits(0).report();
    report.assert_clean();
    report.assert_reason("get_news", "not-reached", "--allow-net 127.0.0.1:");
    assert!(report.contained);
    assert_eq!(targets.effects(), Effects::default());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn allow_tool_runs_that_tool_alone_uncontained() {
    require_sandbox();
    let targets = Targets::new();
    let report = targets.audit("").flags(ONLY_WRITERS).flags("--allow-tool save_report").exits(3).report();
    assert_eq!((report.contained, report.tools_that_are("audited")), (false, vec!["save_report"]));
    assert_eq!(report.tools_that_are("not-reached"), ["send_alert", "wake_worker"]);
    assert_eq!(targets.effects(), Effects { wrote: true, ..Effects::default() });
}
