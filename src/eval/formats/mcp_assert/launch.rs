//! The `server` block, and a running instance of it with its own copy of the fixture.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use reqwest::header::HeaderName;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use url::Url;

use super::file::Arguments;
use super::test::Live;

use crate::client::{Answers, Script};
use crate::eval::{Context, Options, Server, ServerSpec};
use crate::sandbox::{self, FIXTURE};
use crate::secrets::looks_secret;
use crate::target::{CommandLine, Endpoint, Target, TransportKind, web_url};
use crate::text::{clip, pattern};

/// Finding out a server's revision can take a few seconds, which a short `timeout` does not allow for.
const SHORTEST_STARTUP: Duration = Duration::from_secs(5);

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
    fn script(&self, fixture: &str) -> Script {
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

pub struct Instance {
    /// Before the folder, so that it is dropped first.
    pub server: Server,
    pub fixture: String,
    _folder: TempDir,
}

impl Instance {
    /// The error is a reason for the report.
    pub async fn start(live: &Live, context: &Context) -> Result<Self, String> {
        let (folder, fixture) = copy_fixture(context.options.fixture.as_deref())
            .map_err(|error| format!("could not copy the fixture: {error}"))?;
        let spec = ServerSpec {
            target: live.target.clone(),
            answers: Answers { script: Some(live.server.client_capabilities.script(&fixture)), ..Answers::default() },
            fixture: Some(fixture.clone()),
            startup: live.timeout.max(SHORTEST_STARTUP),
        };
        let server = context.connect(spec).await.map_err(|error| with_stderr(error.to_string(), error.stderr()))?;
        Ok(Self { server, fixture, _folder: folder })
    }

    pub async fn close(self) {
        self.server.close().await;
    }
}

/// The copy has the original's name, which a test may expect in a path. With no original it is empty.
fn copy_fixture(original: Option<&Path>) -> io::Result<(TempDir, String)> {
    let folder = tempfile::Builder::new().prefix("mcp-audit-").tempdir()?;
    let top = if cfg!(unix) { folder.path().canonicalize()? } else { folder.path().to_owned() };
    let copy = top.join(original.and_then(Path::file_name).unwrap_or("fixture".as_ref()));
    original.map_or_else(|| std::fs::create_dir(&copy), |original| sandbox::copy_fixture(original, &copy))?;
    Ok((folder, copy.to_string_lossy().into_owned()))
}

pub fn with_stderr(reason: String, stderr: &str) -> String {
    let mut last: Vec<_> = stderr.lines().rev().map(str::trim).filter(|line| !line.is_empty()).take(3).collect();
    last.reverse();
    if last.is_empty() { reason } else { format!("{reason}; its stderr ends: {}", clip(&last.join(" | "), 400)) }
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
