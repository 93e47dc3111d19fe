//! The flags that name the server, set the seed and decide the gate.

use crate::common::{Folder, Listening, Run, faulty, faulty_path, quote};

#[test]
fn the_server_can_follow_two_dashes_or_the_audit_command() {
    let folder = Folder::new();
    let server = folder.path("my server's $name");
    std::os::unix::fs::symlink(faulty_path(), &server).unwrap();
    for prefix in ["", "audit"] {
        let run = Run::bare(prefix).flags("--tool divide --json - --").arg(&server).flags("--fault internal-error");
        assert_eq!(run.exits(1).report().faults(), [("internal-error", Some("divide"))]);
    }
    Run::audit(&quote(&server)).flags("--cases 1").exits(0);
}

#[test]
fn threshold_gates_on_the_score_alone() {
    let audit = |fault: &str, flags: &str| {
        Run::audit(&faulty(fault)).flags("--tool divide --tool get_weather --cases 40").flags(flags)
    };
    let score = audit("--fault internal-error", "").exits(1).report().score;
    audit("--fault internal-error", &format!("--threshold {score}")).exits(0);
    audit("--fault internal-error", &format!("--threshold {}", score + 1)).exits(1).prints("below");
    audit("--fault accepts-invalid", "--threshold 100").exits(1);
}

#[test]
fn ignored_findings_leave_the_gate_but_are_counted() {
    let audit = |rule| Run::audit(&faulty("--fault internal-error")).flags("--tool divide --ignore").arg(rule);
    for rule in ["internal-error", "internal-error:div*"] {
        let report = audit(rule).exits(0).prints("1 ignored").report();
        report.assert_clean();
        assert_eq!((report.score, &*report.ignored[0].rule), (100, "internal-error"));
    }
    for rule in ["crash", "internal-error:get_user"] {
        assert!(audit(rule).exits(1).report().ignored.is_empty());
    }
}

#[test]
fn cwd_is_where_the_server_runs() {
    let folder = Folder::new();
    folder.write("start", format!("exec {}", faulty("")));
    Run::audit("sh start").flags("--cases 1 --cwd").arg(folder.root()).exits(0);
    Run::audit("sh start").flags("--cases 1").exits(3);
}

#[test]
fn the_server_inherits_the_environment_plus_env() {
    let run = Run::audit(&faulty("--tools secrets")).env("INHERITED", "kept").env("REPLACED", "old");
    let outcome = run.flags("--env REPLACED=new --env 'SUM=a=b c' --env DATA={{fixture}}/db").exits(1);
    for setting in ["INHERITED=kept", "REPLACED=new", "SUM=a=b c", "DATA={{fixture}}/db"] {
        assert!(outcome.json.contains(setting), "{setting}: {}", outcome.json);
    }
}

#[test]
fn the_server_works_on_a_copy_of_the_fixture() {
    let fixture = Folder::new();
    fixture.write("data/word", "original");
    let script = r#"printf +changed >>"$DATA/word"; touch "$DATA/../new"; WORD=$(cat "$DATA/word") exec "$@""#;
    fixture.write("serve.sh", script);
    let server = format!("sh {{{{fixture}}}}/serve.sh {}", faulty("--tools secrets"));
    let outcome = Run::audit(&server).flags("--env DATA={{fixture}}/data --fixture").arg(fixture.root()).exits(1);
    assert!(outcome.json.contains("WORD=original+changed"), "{}", outcome.json);
    assert_eq!(fixture.read("data/word"), "original");
    assert_eq!(fixture.names(), ["data", "serve.sh"]);
}

#[test]
fn headers_go_with_every_request() {
    for transport in ["http", "sse"] {
        let server = Listening::start(&faulty(&format!("--transport {transport} --token open-sesame")));
        let run = Run::audit(&server.url).flags("--cases 2 -H 'Authorization: Bearer open-sesame' -H 'X-Team: a'");
        assert_eq!(run.exits(0).report().tools_that_are("audited").len(), 6);
    }
}

/// Tools may be fuzzed side by side, so order is compared within each tool.
fn calls_with_seed(seed: u64) -> Vec<String> {
    let run = Run::logged("--tools basic --tools policies --fault internal-error");
    let outcome = run.flags(&format!("--tool divide --tool write_file --include-writes --seed {seed}")).exits(1);
    assert_eq!(outcome.report().seed, seed);
    let calls = ["divide", "write_file"].into_iter().flat_map(|tool| outcome.calls_to(tool));
    calls.map(|arguments| arguments.to_string().replace(&outcome.temporary, "")).collect()
}

#[test]
fn the_same_seed_gives_the_same_calls_and_another_does_not() {
    let (first, again, other) = (calls_with_seed(7), calls_with_seed(7), calls_with_seed(8));
    assert!(first.len() >= 200);
    assert_eq!(first, again);
    // The first hundred go to `divide`, so no scratch path makes the difference.
    assert_ne!(first[..100], other[..100]);
}

#[test]
fn a_seed_that_was_not_given_is_printed() {
    let outcome = Run::bare("--cases 1 --json report.json --server").arg(&faulty("")).exits(0);
    outcome.prints(&format!("seed {}", outcome.report().seed));
}
