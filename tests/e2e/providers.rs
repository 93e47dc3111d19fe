//! Each provider, against the scripted model.

use serde_json::json;

use crate::common::{Folder, Run, Say, ScriptedModel, Website, clean};

const KEY: &str = "made-up-key-0123";
const ANSWER: &str = "<response>7</response>";

fn ask(folder: &Folder, model: &str, url: &str) -> Run {
    let suite = folder
        .write("q.xml", "<evaluation><qa_pair><question>Sum?</question><answer>7</answer></qa_pair></evaluation>");
    Run::bare(&format!("run --json - --suite {suite} --model {model} --base-url {url} --server")).arg(&clean(""))
}

#[test]
fn every_provider_carries_parallel_and_malformed_calls() {
    let vertex = "GOOGLE_CLOUD_PROJECT GOOGLE_OAUTH_ACCESS_TOKEN";
    for (name, variables, header, path) in [
        ("openai/m", "OPENAI_API_KEY", "authorization", "/v1/chat/completions"),
        ("groq/m", "GROQ_API_KEY", "authorization", "/openai/v1/chat/completions"),
        ("anthropic/m", "ANTHROPIC_API_KEY", "x-api-key", "/v1/messages"),
        ("gemini/m", "GEMINI_API_KEY", "x-goog-api-key", "/v1beta/models/m:generateContent"),
        ("azure/m", "AZURE_OPENAI_API_KEY", "api-key", "/openai/v1/chat/completions"),
        ("vertex/m", vertex, "authorization", "/google/models/m:generateContent"),
        ("vertex/claude@1", vertex, "authorization", "/anthropic/models/claude@1:rawPredict"),
        ("bedrock/claude:0", "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY", "authorization", "/claude%3A0/converse"),
    ] {
        let calls = Say::calls([("echo", json!({"message": "hello"})), ("echo", json!("{broken"))]);
        let (folder, model) = (Folder::new(), ScriptedModel::in_order([Say::status(429), calls, Say::text(ANSWER)]));
        let run = variables.split(' ').fold(ask(&folder, name, model.url()), |run, variable| run.env(variable, KEY));
        assert!(!run.exits(0).mentions(KEY));
        let heard = model.requests().pop().unwrap();
        assert!(heard.path.ends_with(path) && heard.header(header).contains(KEY), "{heard:?}");
        assert_eq!(Vec::from_iter(heard.results.iter().map(|result| result.is_error)), [false, true], "{name}");
    }
}

#[test]
fn entra_trades_client_credentials_for_a_token() {
    let login = Website::serving(r#"{"access_token": "issued-token"}"#);
    let (folder, model) = (Folder::new(), ScriptedModel::in_order([Say::status(529), Say::text(ANSWER)]));
    let run = ask(&folder, "azure/m", model.url()).env("AZURE_AUTHORITY_HOST", &login.url);
    run.env("AZURE_TENANT_ID", "t").env("AZURE_CLIENT_ID", "c").env("AZURE_CLIENT_SECRET", KEY).exits(0);
    assert_eq!((model.requests()[1].header("authorization"), login.requests()), ("Bearer issued-token", 1));
}

#[test]
fn a_refused_field_is_swapped_and_a_redirect_is_not_followed() {
    let refusal = Say::error(400, "Use 'max_completion_tokens' instead.");
    let (folder, model) = (
        Folder::new(),
        ScriptedModel::in_order([refusal, Say::status(307).header("location", "/v2/chat/completions")]),
    );
    assert!(ask(&folder, "openai/m", model.url()).exits(3).mentions("never followed"));
    let limits = Vec::from_iter(model.requests().iter().map(|heard| heard.body["max_completion_tokens"].is_u64()));
    assert_eq!(limits, [false, true]);
}
