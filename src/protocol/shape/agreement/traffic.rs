//! Messages that real servers sent: our two test servers in each revision, and saved lists of tools.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::Sample;
use crate::catalog::Tool;
use crate::protocol::client::{META_CAPABILITIES, META_VERSION, Revision};
use crate::schema::Fill;
use crate::util::json;

pub fn shared() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared")
}

pub fn recorded() -> Vec<Sample> {
    let mut samples = Vec::new();
    for revision in Revision::ALL {
        samples.extend(Session::record("faulty-server", &["--full", "--protocol", revision.date()], revision));
        samples.extend(Session::record("clean-server", &[], revision));
    }
    for file in std::fs::read_dir(shared().join("field/tools")).unwrap() {
        let list: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        samples.extend(one_by_one(json::items(&list["tools"])));
    }
    let mut seen = HashSet::new();
    samples.retain(|sample| seen.insert(sample.message.to_string()));
    samples
}

/// A page for each tool, since every mutation copies its message.
fn one_by_one(tools: &[Value]) -> impl Iterator<Item = Sample> {
    let page = |tool| json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}});
    tools.iter().map(move |tool| Sample { method: "tools/list".to_owned(), message: page(tool) })
}

struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
    revision: Revision,
    samples: Vec<Sample>,
}

impl Session {
    fn record(example: &str, flags: &[&str], revision: Revision) -> Vec<Sample> {
        let program = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(example);
        let launched = Command::new(program).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = launched.expect("run `cargo build --examples` first");
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut session = Self { child, output, revision, samples: Vec::new() };
        session.tour();
        session.child.kill().unwrap();
        session.child.wait().unwrap();
        session.samples
    }

    fn tour(&mut self) {
        if self.revision.is_modern() {
            self.ask("server/discover", json!({}));
        } else {
            let (version, client) = (self.revision.date(), json!({"name": "test", "version": "1"}));
            self.ask(
                "initialize",
                json!({"protocolVersion": version, "capabilities": capabilities(), "clientInfo": client}),
            );
            self.send(json!({"method": "notifications/initialized"}));
            self.ask("ping", json!({}));
        }
        let listed = self.ask("tools/list", json!({}));
        self.samples.pop();
        self.samples.extend(one_by_one(json::items(&listed["tools"])));
        for tool in json::items(&listed["tools"]).iter().map(|definition| Tool::new(definition.clone())) {
            let (method, params) = tool.request(tool.input().unwrap().example(Fill::Required, &mut |_| Vec::new()));
            self.ask(method, params);
        }
        for prompt in json::items(&self.ask("prompts/list", json!({}))["prompts"]) {
            let names = json::items(&prompt["arguments"]).iter().map(|argument| json::text(&argument["name"]));
            let arguments: Value = names.map(|name| (name, "a")).collect();
            self.ask("prompts/get", json!({"name": prompt["name"], "arguments": arguments}));
            let argument = json!({"name": prompt["arguments"][0]["name"], "value": ""});
            self.ask(
                "completion/complete",
                json!({"ref": {"type": "ref/prompt", "name": prompt["name"]}, "argument": argument}),
            );
        }
        for resource in json::items(&self.ask("resources/list", json!({}))["resources"]) {
            self.ask("resources/read", json!({"uri": resource["uri"]}));
        }
        self.ask("resources/templates/list", json!({}));
        self.ask("resources/read", json!({"uri": "missing:thing"}));
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// The result; null for an error.
    fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["_meta"] = json!({"progressToken": "p"});
        if self.revision.is_modern() {
            params["_meta"][META_VERSION] = self.revision.date().into();
            params["_meta"][META_CAPABILITIES] = capabilities();
        }
        self.send(json!({"id": self.samples.len(), "method": method, "params": params}));
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            let own = message["method"].as_str();
            self.samples.push(Sample { method: own.unwrap_or(method).to_owned(), message: message.clone() });
            match (own, message.get("id")) {
                (None, _) => return message["result"].clone(),
                (Some(_), Some(id)) => self.send(json!({"id": id, "error": {"code": -1, "message": "declined"}})),
                (Some(_), None) => {}
            }
        }
    }
}

fn capabilities() -> Value {
    json!({"roots": {}, "sampling": {}, "elicitation": {}})
}
