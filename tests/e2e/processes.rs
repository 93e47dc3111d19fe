//! However a run ends, it leaves no process behind.

use crate::common::{Call, Folder, Run, eventually, faulty, quote};

/// A server that outlives its stdin and has a child that ignores SIGTERM.
pub struct Stubborn(pub Folder);

impl Stubborn {
    pub fn new() -> Self {
        Self(Folder::new())
    }

    pub fn flags(&self, more: &str) -> String {
        format!("--fault stubborn-child --pid-file {} {more}", quote(&self.0.path("pids")))
    }

    #[track_caller]
    pub fn assert_gone(&self, at_least: usize) {
        let ids: Vec<libc::pid_t> = self.0.read("pids").lines().map(|line| line.parse().unwrap()).collect();
        assert!(ids.len() >= at_least, "{ids:?}");
        assert!(eventually(|| !ids.iter().copied().any(is_running)), "some of {ids:?} still run");
    }
}

fn is_running(id: libc::pid_t) -> bool {
    // In a container, nothing may be there to reap an orphan.
    let is_zombie = std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    // SAFETY: signal 0 only asks whether the process exists.
    !is_zombie && unsafe { libc::kill(id, 0) } == 0
}

#[test]
fn after_an_audit_through_a_launcher() {
    let server = Stubborn::new();
    // The trailing command keeps the shell there as a parent, as `npx` stays.
    let launcher = format!(r#"sh -c '"$@"; exit' sh {}"#, faulty(&server.flags("")));
    let report = Run::audit(&launcher).uncontained().flags("--cases 2").exits(0).report();
    assert_eq!(report.faults(), [("exit-on-eof", None)]);
    server.assert_gone(2);
}

#[test]
fn after_crashes_and_restarts() {
    let server = Stubborn::new();
    let report = Run::logged(&server.flags("--fault crash")).flags("--tool format_text").exits(1).report();
    assert_eq!(report.faults(), [("crash", Some("format_text")), ("exit-on-eof", None)]);
    server.assert_gone(4);
}

#[test]
fn after_a_failed_launch() {
    let server = Stubborn::new();
    Run::logged(&server.flags("--fault exit-at-launch")).exits(3).complains("DATABASE_URL");
    server.assert_gone(2);
}

#[test]
fn after_a_signal_which_still_prints_what_was_found() {
    let is_stuck = |call: &Call| call.arguments["limit"].as_i64().is_some_and(|limit| limit < 0);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let server = Stubborn::new();
        let run = Run::logged(&server.flags("--fault banner --fault wedge"));
        let running = run.flags("--tool count_items --timeout 10m").start();
        assert!(eventually(|| running.calls().iter().any(is_stuck)));
        running.signal(signal);
        let report = running.exits(130).prints("error[stdout-corruption]").prints("Interrupted").report();
        assert!(report.interrupted && report.tool("count_items").successes > 0, "{report:#?}");
        assert_eq!(report.faults(), [("stdout-corruption", None)]);
        server.assert_gone(2);
    }
}

#[test]
fn after_a_kill_and_the_next_run_removes_its_scratch() {
    // Linux alone has the program `setsid`.
    let detach = if cfg!(target_os = "linux") { "env -i setsid" } else { "perl -e 'setpgrp; exec @ARGV'" };
    for signal in [libc::SIGKILL, libc::SIGQUIT] {
        let (server, temporary) = (Stubborn::new(), Folder::new());
        let script = format!(r#"{detach} sleep 600 & echo $! >> {}; exec "$@""#, quote(&server.0.path("pids")));
        let launcher = format!("sh -c {} sh {}", quote(&script), faulty(&server.flags("--fault ignores-discover")));
        let run = Run::audit(&launcher).uncontained().flags("--protocol 2026-07-28").env("TMPDIR", temporary.root());
        let running = run.in_own_group().start();
        assert!(eventually(|| server.0.read("pids").lines().count() >= 3));
        let next = || Run::audit(&faulty("")).flags("--dry-run").env("TMPDIR", temporary.root()).exits(0);
        let live = temporary.names();
        next();
        assert!(!live.is_empty() && temporary.names() == live);
        running.signal_group(signal);
        server.assert_gone(3);
        drop(running);
        next();
        assert_eq!(temporary.names(), [""; 0]);
    }
}

#[test]
fn after_a_signal_during_start_up() {
    let server = Stubborn::new();
    let running = Run::logged(&server.flags("--fault ignores-discover")).flags("--protocol 2026-07-28").start();
    assert!(eventually(|| !server.0.read("pids").is_empty()));
    running.signal(libc::SIGINT);
    running.exits(130);
    server.assert_gone(2);
}
