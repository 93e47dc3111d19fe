//! The GitHub and Notion start states, against stand-ins that refuse what the documented APIs would.

mod github;
mod notion;

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::common::{Folder, Outcome, Run, ScriptedModel, faulty, serve};

struct Request {
    /// The method and the path, with its query.
    line: String,
    headers: HeaderMap,
    bytes: Bytes,
    body: Value,
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

struct StandIn {
    url: String,
    log: Arc<Mutex<Vec<(String, Value)>>>,
    _runtime: Runtime,
}

impl StandIn {
    /// Rate-limits its first request. `answer` also gets the number of the request; a panic drops the connection.
    fn start(answer: impl Fn(&Request, usize) -> Response + Clone + Send + Sync + 'static) -> Self {
        let log = Arc::new(Mutex::new(Vec::new()));
        let shared = log.clone();
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, bytes: Bytes| async move {
            let body = serde_json::from_slice(&bytes).unwrap_or_default();
            let request = Request { line: format!("{method} {uri}"), headers, bytes, body };
            shared.lock().unwrap().push((request.line.clone(), request.body.clone()));
            let number = shared.lock().unwrap().len();
            if number == 1 {
                return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response();
            }
            assert!(request.body.is_null() || request.header("content-type") == "application/json");
            answer(&request, number)
        };
        let (url, runtime) = serve(axum::Router::new().fallback(handle));
        Self { url, log, _runtime: runtime }
    }

    fn lines(&self) -> Vec<String> {
        self.log.lock().unwrap().iter().map(|(line, _)| line.clone()).collect()
    }

    fn bodies(&self, start: &str) -> Vec<Value> {
        let log = self.log.lock().unwrap();
        log.iter().filter(|(line, _)| line.starts_with(start)).map(|(_, body)| body.clone()).collect()
    }
}

fn reply(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

/// A run of one task in the category `team_plans`, whose verifier asserts this Python expression.
fn task(folder: &Folder, service: &str, condition: &str, model: &ScriptedModel) -> Run {
    let task = format!("tasks/{service}/easy/team_plans/tidy");
    folder.write(&format!("{task}/description.md"), "Tidy up.");
    folder.write(
        &format!("{task}/verify.py"),
        format!("from os import environ\nfrom sys import argv\nassert {condition}"),
    );
    let run = Run::bare("run --trials 1 --model openai/x --base-url").arg(model.url());
    run.arg("--suite").arg(&folder.path("tasks")).arg("--server").arg(&faulty("")).reported()
}

#[track_caller]
fn assert_ended(outcome: &Outcome, status: &str, reason: &str) {
    let report: Value = serde_json::from_str(&outcome.json).unwrap_or_default();
    let test = &report["sections"]["evals"]["tests"][0];
    assert!(test["status"] == status && test["reason"].as_str().unwrap_or_default().contains(reason), "{outcome}");
    assert!(!outcome.mentions("s3cret"), "{outcome}");
}
