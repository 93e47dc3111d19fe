//! Under `--baseline`, a tool whose stored example no longer succeeds fails the gate.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::common::{Folder, Run, faulty, require_sandbox};

const DIVIDE: &str = "--only robustness --cases 10 --tool divide";
const IN_PLACE: &str = "--baseline base.json --json base.json";

fn run(folder: &Folder, server: &str, flags: &str) -> Run {
    Run::bare("--server").arg(&faulty(server)).within(folder).flags(flags)
}

fn accepted(server: &str, flags: &str) -> Folder {
    let folder = Folder::new();
    run(&folder, server, flags).flags("--json base.json").exits(0);
    folder
}

fn read(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

#[test]
fn a_tool_that_stopped_working_is_named_in_every_output() {
    let (folder, broken) = (accepted("", DIVIDE), "--fault internal-error-always");
    let before = folder.read("base.json");
    let outcome = run(&folder, broken, DIVIDE).flags(IN_PLACE).exits(1);
    outcome.prints("1 broken tool (divide)").prints("now fails: API key is not configured");
    assert_eq!(folder.read("base.json"), before);

    run(&folder, broken, DIVIDE).flags("--baseline base.json --json now.json").exits(1);
    for format in ["--text", "--markdown", "--html", "--sarif", "--junit", "--annotations"] {
        let shown = Run::bare("report now.json").within(&folder).flags(format).arg("-").exits(0);
        shown.prints("broken-tool").prints("divide");
    }
    for (server, code) in [(broken, 1), ("", 0)] {
        Run::bare("replay now.json --server").arg(&faulty(server)).within(&folder).exits(code);
    }
}

#[test]
fn the_example_is_run_though_other_calls_succeed() {
    let folder = accepted("", DIVIDE);
    for (divisor, code) in [(7, 0), (0, 1)] {
        let mut report = read(&folder, "base.json");
        report["tools"][0]["example"] = json!([{"tool": "divide", "arguments": {"a": 1, "b": divisor}}]);
        folder.write("base.json", report.to_string());
        let outcome = run(&folder, "", DIVIDE).flags("--baseline base.json").exits(code);
        assert_eq!(outcome.mentions("now fails: Cannot divide by zero"), code == 1, "{outcome}");
    }
}

#[test]
fn a_tool_that_was_left_out_is_unchecked_and_its_example_is_kept() {
    let folder = accepted("", DIVIDE);
    let other = "--only robustness --cases 3 --tool get_user --baseline base.json --json next.json";
    run(&folder, "", other).exits(0).prints("Not checked (1) note[broken-tool] divide: this run left the tool out");
    run(&folder, "--fault internal-error-always", DIVIDE).flags("--baseline next.json").exits(1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn a_tool_that_is_refused_a_connection_or_may_not_be_called_is_unchecked() {
    require_sandbox();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let server = format!("--tools effects --tools basic --fault effects-vague --target-port {port}");
    let flags = "--only robustness --cases 3 --tool send_alert --tool divide --tool get_user";
    let folder = accepted(&server, &format!("{flags} --allow-net 127.0.0.1:{port}"));
    let before = folder.read("base.json");
    for (more, reason) in [("", "the sandbox may be the cause"), ("--no-sandbox", "`send_alert` is not called")] {
        let outcome = run(&folder, &server, flags).flags(more).flags(IN_PLACE).exits(0);
        outcome.prints("Not checked (1)").prints(reason).complains("tested less");
        assert_eq!(folder.read("base.json"), before);
    }
}

#[test]
fn the_seed_is_the_baselines_unless_one_is_given() {
    let folder = accepted("", &format!("{DIVIDE} --seed 4242"));
    for (flags, seed) in [("", 4242), ("--seed 5", 5)] {
        run(&folder, "", DIVIDE).flags(flags).flags("--baseline base.json --json now.json").exits(0);
        assert_eq!(read(&folder, "now.json")["seed"], seed);
    }
}

#[test]
fn a_second_crash_of_the_same_tool_is_new() {
    let (folder, flags) = (Folder::new(), "--only robustness --cases 60 --tool format_text");
    run(&folder, "--fault crash", flags).flags("--seed 1 --json base.json").exits(1);
    run(&folder, "--fault crash", flags).flags("--baseline base.json").exits(0);
    let both = run(&folder, "--fault crash --fault crash-after-reply", flags).flags("--baseline base.json").exits(1);
    both.prints("New (1) error[crash] format_text").prints("Still there (1)");
}
