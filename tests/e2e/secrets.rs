//! No credential leaves a run, even when the server echoes it.

use crate::common::{Folder, Listening, Outcome, Run, faulty, faulty_path};

const SECRET: &str = "s3cr3t-Zq81xw";

/// `label` precedes the secret in the reply, which proves that the server did leak it.
#[track_caller]
fn assert_masked(outcome: &Outcome, label: &str) {
    assert!(outcome.mentions(&format!("{label}[redacted]")), "{outcome}\n{}", outcome.json);
    assert!(!outcome.mentions(&SECRET[..6]), "{outcome}\n{}", outcome.json);
}

#[test]
fn a_given_variable_is_masked() {
    let run = Run::audit(&faulty("--tools secrets")).flags(&format!("--env API_KEY={SECRET}"));
    assert_masked(&run.exits(1), "API_KEY=");
}

#[test]
fn an_inherited_variable_is_masked() {
    assert_masked(&Run::audit(&faulty("--tools secrets")).env("DB_PASSWORD", SECRET).exits(1), "DB_PASSWORD=");
}

#[test]
fn a_variable_from_a_config_file_is_masked() {
    let server = serde_json::json!({"command": faulty_path(), "args": ["--tools=secrets"], "env": {"API_KEY": SECRET}});
    let folder = Folder::new();
    let file = folder.write("mcp.json", format!(r#"{{"mcpServers": {{"mine": {server}}}}}"#));
    assert_masked(&Run::bare("--config").arg(&file).reported().exits(1), "API_KEY=");
}

#[test]
fn a_header_is_masked() {
    let server = Listening::start(&faulty("--tools secrets --transport http"));
    let run = Run::audit(&server.url).flags(&format!("-H 'Authorization: Bearer {SECRET}'"));
    assert_masked(&run.exits(1), "Bearer ");
}

#[test]
fn credentials_in_a_url_are_masked() {
    let server = Listening::start(&faulty("--tools secrets --transport http"));
    let outcome = Run::audit(&format!("{}?api_key={SECRET}", server.url)).exits(1);
    assert!(outcome.mentions("api_key=${MCP_SECRET_1:?}") && !outcome.mentions(SECRET), "{outcome}");
    assert_masked(&Run::audit(&server.url.replace("//", &format!("//me:{SECRET}@"))).exits(1), "Basic ");
}

#[test]
fn call_masks_the_reply() {
    let run = Run::bare("call show_env {} --server").arg(&faulty("--tools secrets")).env("API_KEY", SECRET);
    assert_masked(&run.exits(1), "API_KEY=");
}

#[test]
fn the_stderr_of_a_failed_launch_is_masked() {
    let run = Run::audit("sh -c 'echo rejected $API_KEY >&2; exit 1'").env("API_KEY", SECRET);
    assert_masked(&run.exits(3), "rejected ");
}

#[test]
fn a_secret_that_the_excerpt_cuts_short_is_masked() {
    let long = SECRET.repeat(200);
    assert_masked(&Run::audit(&faulty("--tools secrets")).env("API_KEY", &long).exits(1), "API_KEY=");
}

#[test]
fn an_echoed_secret_is_not_sent_to_other_tools() {
    let run = Run::logged("--tools secrets --tools basic").env("API_KEY", SECRET).flags("--cases 60");
    // With --include-writes the calls are not paced.
    let calls = run.flags("--include-writes").exits(1).calls();
    assert!(calls.len() >= 300 && !format!("{calls:?}").contains(SECRET));
}

const FORMATS: [&str; 8] = ["html", "markdown", "text", "junit", "sarif", "annotations", "badge", "shields"];

/// Audits in the folder, and returns the outcome with all that it printed or wrote, in every format and as a suite.
fn everything_from(run: Run, folder: &Folder) -> (Outcome, String) {
    let outputs = Folder::new();
    let run = FORMATS.iter().fold(run, |run, format| run.arg(&format!("--{format}={}", outputs.path(format))));
    let outcome = run.flags("--cases 10 --verbose --emit-suite").arg(outputs.root()).within(folder).exits(1);
    assert!(outputs.names().len() > FORMATS.len());
    let files: String = outputs.names().iter().map(|name| outputs.read(name)).collect();
    let all = format!("{files}{}{}{}", outcome.stdout, outcome.stderr, outcome.json);
    (outcome, all)
}

#[test]
fn no_output_holds_a_secret_and_the_printed_command_works() {
    let project = Folder::new();
    project.write(".env", "BILLING_TOKEN=Zq81-file\n");
    let script = r#"export $(cat .env) URL=$1 LOGIN=$(printf me:$API_KEY | base64); shift; exec "$@""#;
    let script = project.write("serve.sh", script);
    let server = format!("sh {script} 'mongodb://u:Zq81#a b@a:1,b:2/db' {}", faulty("--tools secrets"));
    let variables = [
        ("API_KEY", "Zq81-ab"),
        ("HEADERS", r#"{"Authorization":"Bearer Zq81-json"}"#),
        ("SQL", "Server=x;Password=Zq81-ado;"),
        ("JDBC", "jdbc:mysql://db/shop?password=Zq81-jdbc"),
    ];
    let run = Run::audit(&server).flags("--env PORT=3000");
    let run = variables.iter().fold(run, |run, (name, value)| run.arg(&format!("--env={name}={value}")));
    let (outcome, all) = everything_from(run, &project);
    assert!(!all.contains("Zq81") && !all.contains("WnE4"), "{all}");
    for shown in ["BILLING_TOKEN=[redacted]", "LOGIN=[redacted]", "u:[redacted]@a:1", "PORT=3000"] {
        assert!(outcome.json.contains(shown), "{shown}: {}", outcome.json);
    }

    let paste = || Run::program("bash").arg("-c").arg(outcome.repeat_commands()[0]).within(&project);
    paste().exits(127).complains("MCP_SECRET_1");
    let pasted = variables.iter().fold(paste(), |run, (name, value)| run.env(name, value));
    pasted.env("MCP_SECRET_1", "Zq81#a b").exits(1).prints("error[missing-is-error]").prints("u:[redacted]@a:1");
}

#[test]
fn a_suite_and_init_take_a_secret_argument_from_a_variable() {
    let server = format!("sh -c 'test ${{#2}} = 13 && exec $0' {} --token {SECRET}", faulty_path());
    let folder = Folder::new();
    Run::bare("init --server").arg(&server).within(&folder).exits(0).prints("Set MCP_SECRET_1");
    let run = || Run::bare("--tool divide --cases 2 --emit-suite suite").within(&folder);
    run().exits(2).complains("MCP_SECRET_1");
    run().env("MCP_SECRET_1", SECRET).exits(0).prints("(0 skipped)");
    Run::bare("run --no-settings --suite suite").within(&folder).env("MCP_SECRET_1", SECRET).exits(0);
    Run::program("grep").flags("-r").arg(SECRET).arg(folder.root()).exits(1);
}

#[test]
fn no_output_holds_a_stored_record_and_the_findings_still_repeat() {
    let (outcome, all) = everything_from(Run::audit(&faulty("--tools records")), &Folder::new());
    assert!(!all.contains("Quill") && !all.contains("hiccups"), "{all}");
    let report = outcome.report();
    for rule in ["oversized-response", "output-schema", "malformed-response"] {
        assert!(report.findings.iter().any(|finding| finding.rule == rule), "no {rule}: {outcome}");
    }
    outcome.assert_repeatable(report.serious().len());
}
