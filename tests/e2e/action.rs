//! The GitHub Action: its real steps, on a stand-in for the runner and for GitHub.

mod comment;
mod github;
mod install;
mod runner;
mod workflow;

use std::fs::read_to_string;

use serde_json::{Value, json};

use crate::common::{clean, faulty, words};
use github::TOKEN;
use runner::Job;

const QUICK: &str = "--tool divide --cases 5 --only robustness";
const REPORTS: [&str; 7] = ["json", "html", "markdown", "junit", "sarif", "badge", "shields"];

/// The words that these inputs give to the binary, after `audit` and `--json`.
fn words_given(inputs: &[(&str, &str)]) -> Vec<String> {
    let job = Job::new();
    job.script("bin/mcp-audit", r#"shift 2; printf '%s\0' "$@" >"$HOME/words""#);
    job.uses(inputs).passes();
    job.machine.read("words").split_terminator('\0').map(str::to_owned).collect()
}

#[test]
fn a_clean_server_passes_threshold_95() {
    let (job, args) = (Job::new(), "--tool echo --cases 5 --only robustness");
    let run = job.uses(&[("server", &clean("")), ("threshold", "95"), ("args", args)]).passes();
    assert_eq!(["score", "grade", "exit-code"].map(|name| run.outputs[name].as_str()), ["100", "A", "0"]);
    let report: Value = serde_json::from_str(&read_to_string(&run.outputs["json"]).unwrap()).unwrap();
    assert_eq!((&report["seed"], &report["server"]["name"]), (&json!(1), &json!("clean-server")));
    assert!(run.summary.contains("100/100 (A)") && run.summary.contains("Passed"), "{}", run.summary);
    assert!(run.commands().is_empty() && run.used.is_empty(), "{run:?}");
}

#[test]
fn a_faulty_server_fails_threshold_95_and_still_gets_its_reports() {
    let job = Job::new();
    job.machine.write("workspace/the app/server.py", "\n@mcp.tool()\ndef divide(a, b): ...\n");
    job.machine.write("workspace/.git/HEAD", "");
    let run = job.uses(&[
        ("server", &faulty("--fault terminal-escapes")),
        ("threshold", "95"),
        ("args", "--tool divide --cases 40 --only robustness"),
        ("working-directory", "the app"),
        ("output-directory", "the reports"),
        ("name", "app"),
        ("upload-sarif", "true"),
        ("upload-artifact", "True"),
    ]);
    let run = run.fails("The gate failed");
    assert_eq!(["score", "grade", "exit-code"].map(|name| run.outputs[name].as_str()), ["0", "F", "1"]);
    assert_eq!(run.summary, read_to_string(&run.outputs["markdown"]).unwrap());
    assert!(run.summary.contains("the score is below 95") && run.summary.contains("internal-error"), "{}", run.summary);
    run.annotates("error", "file=the app/server.py,line=3,title=mcp-audit internal-error");
    assert_eq!(run.commands().len(), 2, "{}", run.log);

    let artifact = run.used["actions/upload-artifact"]["path"].as_str().unwrap();
    for name in REPORTS {
        let file = run.outputs[name].strip_prefix(&job.machine.path("workspace/the app/the reports")).unwrap();
        assert_eq!(read_to_string(&run.outputs[name]).unwrap(), read_to_string(format!("{artifact}{file}")).unwrap());
    }
    let upload = &run.used["github/codeql-action/upload-sarif"];
    assert_eq!(upload, &json!({"sarif_file": run.outputs["sarif"], "category": "app"}));
}

#[test]
fn an_earlier_steps_reports_are_never_shown() {
    let job = Job::new();
    let audit = |server: &str| {
        let uploads = [("upload-sarif", "true"), ("upload-artifact", "true"), ("output-directory", ".")];
        job.uses(&[&[("server", server), ("args", QUICK)], &uploads[..]].concat())
    };
    let earlier = audit(&faulty("")).passes();
    let run = audit(&faulty("--fault exit-at-launch")).fails("could not be audited");
    assert_eq!(["score", "grade", "exit-code"].map(|name| run.outputs[name].as_str()), ["", "", "3"]);
    assert!(run.summary.contains("no report") && run.used.is_empty(), "{run:?}");
    for name in REPORTS {
        assert!(run.outputs[name].is_empty() && read_to_string(&earlier.outputs[name]).is_err(), "{name}");
    }
}

#[test]
fn each_input_is_one_word_whatever_it_holds() {
    let text = "-x $(echo a) `echo b` $HOME; * 'c' \"d\" \\";
    let suites = format!("{text}\r\n\n  two words\n");
    let inputs = [("server", text), ("threshold", text), ("baseline", text), ("suite", &suites), ("model", text)];
    let word = |flag: &str| format!("--{flag}={text}");
    let expected = [word("server"), word("threshold"), word("baseline"), word("suite")];
    let expected = [&expected[..], &["--suite=two words".into(), word("model"), "--seed=1".into()]].concat();
    assert_eq!(words_given(&inputs), expected);
}

#[test]
fn args_are_split_as_a_shell_would_and_never_expanded() {
    let args = r#"--seed 5 -H "A: \"b\" \$c \d \\" --value 't.a={"x": "\n"}' '' a\ b x'y'"z" é#1 \
        $(echo a) `echo b` $HOME ~ * {a,b} ; | >out # it's a comment
        "two
        lines" -- server --json"#;
    assert_eq!(words_given(&[("args", args)]), words(args));
}

#[test]
fn a_bad_input_is_named_and_never_obeyed() {
    let job = Job::new();
    let baseline = job.machine.write("workspace/mcp-audit.json", "kept");
    for (name, value, error) in [
        ("threshold", "9\n::add-mask::a", "An input or a file is wrong"),
        ("comment", "yes\n::add-mask::a", "comment must be true or false: yes%0A::add-mask"),
        ("name", "a --> b", "The input name takes"),
        ("args", "--tool 'a", "never closed"),
        ("args", "--json=a", "cannot hold --json"),
        ("working-directory", "absent", "not a folder: absent"),
        ("output-directory", "a\npassed=true", "one line"),
        ("output-directory", "README.md", "not a folder"),
        ("output-directory", ".", "would overwrite the baseline"),
    ] {
        let run = job.uses(&[("server", "unused"), (name, value), ("baseline", &baseline)]).fails(error);
        assert_eq!((run.outputs["exit-code"].as_str(), run.commands().len()), ("2", 1), "{}", run.log);
    }
    assert_eq!(read_to_string(baseline).unwrap(), "kept");
}

#[test]
fn the_server_gets_no_token_and_none_of_the_runners_files() {
    let job = Job::new();
    job.script("bin/server", &format!("env >\"$HOME/seen\"; exec {}", faulty("")));
    let args = format!("{QUICK} --include-writes");
    job.uses(&[("server", "server"), ("args", &args), ("comment", "true")]).passes();
    let seen = job.machine.read("seen");
    assert!(seen.contains("GITHUB_RUN_ID=42"), "{seen}");
    assert!([TOKEN, "INPUT_", "GITHUB_OUTPUT", "GITHUB_PATH"].iter().all(|text| !seen.contains(text)), "{seen}");
}

#[test]
fn too_little_reach_is_undecided_and_the_summary_says_what_would_help() {
    let (server, args) = (faulty("--tools picky"), "--tool get_quote --cases 5 --only robustness");
    let job = Job::new();
    let run = job.uses(&[("server", &server), ("min-reach", "75"), ("args", args)]).fails("The gate is undecided");
    assert_eq!(["score", "grade", "exit-code"].map(|name| run.outputs[name].as_str()), ["", "", "3"]);
    assert!(run.summary.contains("75%") && run.summary.contains("needs a credential"), "{}", run.summary);
}
