//! The `server` block: how to reach the server, and what to answer when it asks.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use reqwest::header::HeaderName;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::file::Arguments;
use crate::evals::Options;
use crate::protocol::client::Script;
use crate::protocol::target::{CommandLine, Endpoint, Target, TransportKind, web_url};
use crate::util::placeholders::FIXTURE;
use crate::util::secrets::looks_secret;
use crate::util::text::pattern;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ServerBlock {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    transport: String,
    url: String,
    headers: BTreeMap<String, String>,
    docker: String,
    pub client_capabilities: Capabilities,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    roots: Vec<String>,
    pub sampling: Option<MockModel>,
    elicitation: Arguments,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct MockModel {
    pub text: String,
    pub model: String,
    pub stop_reason: String,
}

/// The key at fault, and what is wrong with it.
type Flaw = (&'static str, String);

impl ServerBlock {
    /// Where a variable or a header is given twice, the command line wins.
    pub fn target(&self, options: &Options) -> Result<Target, Flaw> {
        match options.target.clone().map_or_else(|| self.own_target(), Ok)? {
            Target::Command(mut line) => {
                line.environment.splice(..0, self.env.iter().map(|(name, value)| (name.clone(), expand(value))));
                let image = Some(&self.docker).filter(|image| !image.is_empty()).or(options.mcp_assert.docker.as_ref());
                Ok(Target::Command(match image {
                    Some(image) => in_docker(line, image),
                    None => line,
                }))
            }
            Target::Remote(mut endpoint) => {
                for (name, value) in &self.headers {
                    let header = name.parse::<HeaderName>().ok().zip(expand(value).trim().parse().ok());
                    let (name, value) = header.ok_or_else(|| ("headers", format!("`{name}` is not a valid header")))?;
                    endpoint.headers.entry(name).or_insert(value);
                }
                Ok(Target::Remote(endpoint))
            }
        }
    }

    fn own_target(&self) -> Result<Target, Flaw> {
        let transport = match self.transport.to_lowercase().as_str() {
            "" if self.command.is_empty() && !self.url.is_empty() => None,
            "" | "stdio" if self.command.is_empty() => {
                return Err(("command", "there is no server: give `server` a `command`, or pass --server".to_owned()));
            }
            "" | "stdio" => {
                let (program, arguments) = (self.command.clone(), self.args.clone());
                return Ok(Target::Command(CommandLine { program, arguments, ..CommandLine::default() }));
            }
            "http" => Some(TransportKind::Http),
            "sse" => Some(TransportKind::Sse),
            other => return Err(("transport", format!("`{other}` is no transport; write stdio, http or sse"))),
        };
        let url = web_url(&self.url)
            .ok_or_else(|| ("url", "the server needs a `url` that starts with http:// or https://".into()))?;
        Ok(Target::Remote(Endpoint { transport, ..Endpoint::new(url) }))
    }
}

/// As Go's `os.ExpandEnv`, for which a digit or one of a shell's special characters is a whole name.
fn expand(text: &str) -> String {
    static VARIABLE: LazyLock<Regex> = pattern!(r"\$(?:\{([^}]*)\}|([-*#$@!?0-9]|[A-Za-z0-9_]+))");
    let value = |found: &Captures| std::env::var(found.extract::<1>().1[0]).unwrap_or_default();
    VARIABLE.replace_all(text, value).into_owned()
}

fn in_docker(line: CommandLine, image: &str) -> CommandLine {
    let mut arguments = ["run", "--rm", "-i", "-v", &format!("{FIXTURE}:{FIXTURE}")].map(str::to_owned).to_vec();
    // A secret goes by name, so that it is not in the list of processes.
    let (environment, plain): (Vec<_>, Vec<_>) = line.environment.into_iter().partition(|(name, _)| looks_secret(name));
    let names = environment.iter().map(|(name, _)| name.clone());
    for variable in plain.iter().map(|(name, value)| format!("{name}={value}")).chain(names) {
        arguments.extend(["-e".to_owned(), variable]);
    }
    arguments.extend([image.to_owned(), line.program].into_iter().chain(line.arguments));
    CommandLine { program: "docker".to_owned(), arguments, environment, directory: line.directory }
}

impl Capabilities {
    pub fn script(&self, fixture: &str) -> Script {
        let root = |path: &String| {
            let path = path.replace(FIXTURE, fixture);
            let uri = Url::from_file_path(&path).map_or_else(|()| format!("file://{path}"), String::from);
            json!({"uri": uri, "name": Path::new(&path).file_name().unwrap_or_default().to_string_lossy()})
        };
        Script {
            roots: (!self.roots.is_empty()).then(|| json!({"roots": self.roots.iter().map(root).collect::<Value>()})),
            sampling: self.sampling.as_ref().map(MockModel::result),
            elicitation: (!self.elicitation.is_empty()).then(|| self.elicited()),
        }
    }

    fn elicited(&self) -> Value {
        let mut fields = self.elicitation.clone();
        match fields.shift_remove("action") {
            Some(action) if action == "decline" || action == "cancel" => json!({"action": action}),
            _ => json!({"action": "accept", "content": fields.shift_remove("content").unwrap_or(fields.into())}),
        }
    }
}

impl MockModel {
    fn result(&self) -> Value {
        json!({
            "role": "assistant",
            "content": {"type": "text", "text": self.text},
            "model": if self.model.is_empty() { "mock" } else { &self.model },
            "stopReason": if self.stop_reason.is_empty() { "end_turn" } else { &self.stop_reason },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_go() {
        let path = std::env::var("PATH").unwrap();
        assert_eq!(expand("$PATH ${PATH}x"), format!("{path} {path}x"));
        assert_eq!(expand("a${NO_SUCH:-b}$NO_SUCH$1c ${} 5$ $"), "ac  5$ $");
    }

    #[test]
    fn elicitation_accepts_unless_told_otherwise() {
        let answer = |written: Value| {
            Capabilities { elicitation: written.as_object().unwrap().clone(), ..Capabilities::default() }.elicited()
        };
        let accepted = json!({"action": "accept", "content": {"a": 1}});
        assert_eq!(answer(json!({"a": 1, "action": "yes"})), accepted);
        assert_eq!(answer(json!({"content": {"a": 1}, "b": 2})), accepted);
        assert_eq!(answer(json!({"action": "cancel", "a": 1})), json!({"action": "cancel"}));
    }
}
