//! The `server` block of a test, with no secret in it.

use serde_json::{Map, Value, json};

use crate::sandbox::FIXTURE;
use crate::secrets::{Secrets, looks_secret};
use crate::target::{CommandLine, Endpoint, Target, TransportKind};

#[derive(Default)]
pub struct Server {
    pub block: Value,
    /// The variables that stand for secrets.
    pub variables: Vec<String>,
    /// Why no test can start the server as it is written.
    pub obstacle: Option<&'static str>,
}

impl Server {
    /// `transport` is the one that the audit used.
    pub fn new(target: &Target, transport: TransportKind, secrets: &Secrets) -> Self {
        let mut server = Self::default();
        server.block = match target {
            Target::Command(line) => server.command(line, secrets),
            Target::Remote(endpoint) => server.remote(endpoint, transport, secrets),
        };
        if crate::json::strings(&server.block).into_iter().any(|text| secrets.appear_in(text)) {
            server.obstacle = Some("the server's command or URL held a secret; pass it in env or headers instead");
        }
        server
    }

    /// The format has no working directory, and in `env` it expands `$` but not the fixture. `sh` and `env` make up for that.
    fn command(&mut self, line: &CommandLine, secrets: &Secrets) -> Value {
        let (mut words, mut assignments, mut environment) = (Vec::new(), Vec::new(), Map::new());
        for (name, value) in &line.environment {
            if secrets.appear_in(value) || (looks_secret(name) && !value.contains(FIXTURE)) {
                environment.insert(name.clone(), self.reference(name));
            } else if value.contains(FIXTURE) || value.contains('$') {
                assignments.push(format!("{name}={value}"));
            } else {
                environment.insert(name.clone(), value.as_str().into());
            }
        }
        if let Some(directory) = &line.directory {
            words.extend(["sh", "-c", r#"cd "$0" && exec "$@""#, &directory.to_string_lossy()].map(str::to_owned));
        }
        if !assignments.is_empty() || line.program.contains(FIXTURE) {
            words.push("env".to_owned());
        }
        let mut words = words.iter().chain(&assignments).chain([&line.program]).chain(&line.arguments);
        let mut block = json!({"command": words.next(), "args": words.collect::<Vec<_>>()});
        if !environment.is_empty() {
            block["env"] = environment.into();
        }
        block
    }

    fn remote(&mut self, endpoint: &Endpoint, transport: TransportKind, secrets: &Secrets) -> Value {
        let mut block = json!({"transport": transport, "url": endpoint.url.as_str()});
        for (name, value) in &endpoint.headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            let is_hidden = secrets.appear_in(&value) || looks_secret(name.as_str()) || value.contains('$');
            block["headers"][name.as_str()] = if is_hidden {
                self.reference(&format!("MCP_HEADER_{}", name.as_str().to_uppercase()))
            } else {
                value.into()
            };
        }
        block
    }

    fn reference(&mut self, name: &str) -> Value {
        let variable = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let reference = format!("${{{variable}}}");
        self.variables.push(variable);
        reference.into()
    }
}
