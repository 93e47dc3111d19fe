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
    assert_masked(&Run::audit(&format!("{}?api_key={SECRET}", server.url)).exits(1), "api_key=");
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
    let calls = run.exits(1).calls();
    assert!(calls.len() >= 300 && !format!("{calls:?}").contains(SECRET));
}
