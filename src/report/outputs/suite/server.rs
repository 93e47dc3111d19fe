//! The `server` block of a test, with no secret in it.

use serde_json::{Map, Value, json};

use crate::protocol::target::{CommandLine, Endpoint, Target, with_flags};
use crate::report::Transport;
use crate::util::placeholders::FIXTURE;
use crate::util::secrets::{Piece, Secrets, Variables};

pub struct Server {
    pub block: Value,
    /// The variables that stand for secrets.
    pub variables: Vec<String>,
    /// Why no test can start the server as it is written.
    pub obstacle: Option<&'static str>,
}

impl Server {
    /// `transport` is the one that the audit used.
    pub fn new(target: &Target, transport: Transport, secrets: &Secrets) -> Self {
        let mut variables = Variables::new(secrets);
        let (block, obstacle) = match target {
            Target::Command(line) => (command(line, &mut variables), None),
            Target::Remote(endpoint) => remote(endpoint, transport, &mut variables),
        };
        Self { block, variables: variables.names().map(str::to_owned).collect(), obstacle }
    }
}

/// The format has no working directory, and it expands `$` only in `env`, but the fixture only outside it.
/// `sh` and `env` make up for that.
fn command(line: &CommandLine, variables: &mut Variables) -> Value {
    let literal = |word: &str| vec![Piece::Text(word.to_owned())];
    let (mut words, mut assignments, mut environment) = (Vec::new(), Vec::new(), Map::new());
    for (name, value) in &line.environment {
        match variables.of_variable(name, value).as_slice() {
            pieces @ [Piece::Variable { .. }] => drop(environment.insert(name.clone(), Piece::join(pieces).into())),
            _ if !value.contains(FIXTURE) && !value.contains('$') => {
                environment.insert(name.clone(), value.as_str().into());
            }
            pieces => assignments.push([&literal(&format!("{name}=")), pieces].concat()),
        }
    }
    if let Some(directory) = &line.directory {
        words.extend(["sh", "-c", r#"cd "$0" && exec "$@""#, &directory.to_string_lossy()].map(literal));
    }
    if !assignments.is_empty() || line.program.contains(FIXTURE) {
        words.push(literal("env"));
    }
    words.extend(assignments.into_iter().chain([literal(&line.program)]));
    words.extend(with_flags(&line.arguments).map(|(flag, word)| variables.split_after(flag, word)));
    let mut block = if words.iter().flatten().any(Piece::is_variable) {
        json!({"command": "sh", "args": ["-c", script(&words)]})
    } else {
        let mut words = words.iter().map(|word| Piece::join(word));
        json!({"command": words.next(), "args": words.collect::<Vec<_>>()})
    };
    if !environment.is_empty() {
        block["env"] = environment.into();
    }
    block
}

/// Starts the words as a command, with their variables filled in.
fn script(words: &[Vec<Piece>]) -> String {
    let written = |piece: &Piece| match piece {
        Piece::Text(text) => Piece::in_double_quotes(text),
        Piece::Variable { name, .. } => format!("${{{name}}}"),
    };
    let words = words.iter().map(|word| format!(" \"{}\"", word.iter().map(written).collect::<String>()));
    format!("exec{}", words.collect::<String>())
}

fn remote(endpoint: &Endpoint, transport: Transport, variables: &mut Variables) -> (Value, Option<&'static str>) {
    let url = variables.split(endpoint.url.as_str());
    let mut block = json!({"transport": transport, "url": Piece::join(&url)});
    for (name, value) in &endpoint.headers {
        let value = variables.of_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        block["headers"][name.as_str()] = Piece::join(&value).into();
    }
    let obstacle = "the format fills in no variable in a URL; pass the secret in a header instead";
    (block, url.iter().any(Piece::is_variable).then_some(obstacle))
}
