//! At a terminal, the tools that are left out are offered.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use crate::common::Run;

/// The user's end of a terminal, and an audit at its other end.
fn at_terminal(flags: &str) -> (File, Run) {
    let (mut user, mut program) = (0, 0);
    // SAFETY: both integers outlive the call, and then are descriptors that nothing else owns.
    let (user, program) = unsafe {
        assert_eq!(libc::openpty(&mut user, &mut program, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(user), File::from_raw_fd(program))
    };
    let run = Run::logged("--tools policies").flags("--only robustness --cases 2 --skip-tool write_file").flags(flags);
    (user, run.env("TERM", "xterm").at(program))
}

fn read_until(terminal: &mut File, end: &str) -> String {
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while !shown.ends_with(end.as_bytes()) {
        terminal.read_exact(&mut byte).unwrap();
        shown.extend(byte);
    }
    String::from_utf8_lossy(&shown).into_owned()
}

#[test]
fn only_a_yes_includes_them() {
    for (answer, announced, is_included) in [("y\n", "6 tools", true), ("\n", "2 tools", false)] {
        let (mut terminal, run) = at_terminal("");
        let running = run.start();
        let offer = read_until(&mut terminal, "[y/N] ");
        assert!(offer.contains("delete_note: it declares that it writes") && !offer.contains("write_file"), "{offer}");
        assert_eq!(running.calls(), []);
        terminal.write_all(answer.as_bytes()).unwrap();
        assert!(read_until(&mut terminal, " may be called").contains(announced));
        // The progress bar would fill the terminal.
        std::thread::spawn(move || std::io::copy(&mut terminal, &mut std::io::sink()));
        let outcome = running.exits(if is_included { 0 } else { 3 });
        assert_eq!(!outcome.calls_to("delete_note").is_empty(), is_included);
        assert!(outcome.calls_to("write_file").is_empty() && !outcome.calls_to("fetch_page").is_empty());
    }
}

#[test]
fn ctrl_c_ends_the_question() {
    let (mut terminal, run) = at_terminal("");
    let running = run.start();
    read_until(&mut terminal, "[y/N] ");
    running.signal(libc::SIGINT);
    assert_eq!(running.exits(130).calls(), []);
}

#[test]
fn a_dry_run_does_not_ask() {
    let (mut terminal, run) = at_terminal("--dry-run");
    terminal.write_all(b"y\n").unwrap();
    run.exits(0).prints("delete_note skipped");
}
