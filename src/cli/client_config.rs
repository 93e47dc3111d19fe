//! Reads one server out of an MCP client's configuration file.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::protocol::target::{CommandLine, TransportKind};
use crate::util::files::{self, FileError};
use crate::util::json;
use crate::util::text::{expand_variables, pattern};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{}: {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
}

pub enum Configured {
    Command(CommandLine),
    Remote { url: String, headers: Vec<(String, String)>, transport: Option<TransportKind> },
}

/// Whether the text looks like a client's file, which may not be YAML because of its comments.
pub fn is_one(text: &str) -> bool {
    static SERVERS: LazyLock<Regex> = pattern!(r#"(?i)"(mcpServers|servers)"\s*:\s*\{"#);
    SERVERS.is_match(text)
}

pub fn read(path: &Path, name: Option<&str>) -> Result<Configured, ConfigError> {
    let text = files::read_text(path)?;
    let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned())).unwrap_or_default();
    // Editors keep the file in a dot folder of the workspace.
    let in_dot_folder = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
    let workspace = if in_dot_folder { folder.parent().unwrap_or(&folder) } else { &folder };
    let workspace = workspace.to_string_lossy().into_owned();
    let lookup = |variable: &str| match variable {
        "workspaceFolder" => Some(workspace.clone()),
        "userHome" => std::env::home_dir().map(|home| home.to_string_lossy().into_owned()),
        _ => std::env::var(variable.strip_prefix("env:").unwrap_or(variable)).ok(),
    };
    parse(&text, name, &lookup).map_err(|problem| ConfigError::Invalid { path: path.to_owned(), problem })
}

fn member<'a>(object: &'a Value, names: &[&str]) -> &'a Value {
    let mut members = object.as_object().into_iter().flatten();
    members
        .find(|(key, _)| names.iter().any(|name| key.trim().eq_ignore_ascii_case(name)))
        .map_or(&Value::Null, |(_, value)| value)
}

fn parse(text: &str, name: Option<&str>, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Configured, String> {
    let file: Value =
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| format!("not JSON: {error}"))?;
    let lists =
        [member(&file, &["mcpServers"]), member(&file, &["servers"]), member(member(&file, &["mcp"]), &["servers"])];
    let servers: Map<String, Value> = lists
        .into_iter()
        .filter_map(Value::as_object)
        .flatten()
        .map(|(name, server)| (name.clone(), server.clone()))
        .collect();
    let names = servers.keys().cloned().collect::<Vec<_>>().join(", ");
    let (name, server) = match (name, servers.iter().next()) {
        (_, None) => return Err("it has no server under `mcpServers` or `servers`".to_owned()),
        (None, Some(only)) if servers.len() == 1 => only,
        (None, _) => return Err(format!("it has several servers; choose one with --name: {names}")),
        (Some(name), _) => {
            let found =
                servers.get_key_value(name).or(servers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)));
            found.ok_or(format!("it has no server `{name}`; it has: {names}"))?
        }
    };
    Entry { server, lookup }.read().map_err(|problem| format!("server `{name}`: {problem}"))
}

struct Entry<'a> {
    server: &'a Value,
    lookup: &'a dyn Fn(&str) -> Option<String>,
}

impl Entry<'_> {
    fn read(&self) -> Result<Configured, String> {
        if let Some(url) = self.optional(&["url", "serverUrl", "httpUrl"])? {
            let is_legacy = json::text(member(self.server, &["type", "transport"])).eq_ignore_ascii_case("sse");
            return Ok(Configured::Remote {
                url,
                headers: self.pairs("headers")?,
                transport: is_legacy.then_some(TransportKind::Sse),
            });
        }
        let program = self.optional(&["command"])?.ok_or("it has neither `command` nor `url`")?;
        let arguments = match member(self.server, &["args"]) {
            Value::Null => Vec::new(),
            Value::Array(words) => words.iter().map(|word| self.text("args", word)).collect::<Result<_, _>>()?,
            _ => return Err("`args` must be a list".to_owned()),
        };
        Ok(Configured::Command(CommandLine {
            program,
            arguments,
            environment: self.pairs("env")?,
            directory: self.optional(&["cwd"])?.map(PathBuf::from),
        }))
    }

    fn optional(&self, names: &[&str]) -> Result<Option<String>, String> {
        Some(member(self.server, names))
            .filter(|value| !value.is_null())
            .map(|value| self.text(names[0], value))
            .transpose()
    }

    fn pairs(&self, key: &str) -> Result<Vec<(String, String)>, String> {
        match member(self.server, &[key]) {
            Value::Null => Ok(Vec::new()),
            Value::Object(map) => map
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| Ok((name.clone(), self.text(key, value)?)))
                .collect(),
            _ => Err(format!("`{key}` must be an object")),
        }
    }

    /// A scalar as text, with `${VAR}`, `${env:VAR}` and `${VAR:-default}` filled in.
    fn text(&self, key: &str, value: &Value) -> Result<String, String> {
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => return Ok(value.to_string()),
            _ => return Err(format!("`{key}` must hold text")),
        };
        expand_variables(text, &|name| (self.lookup)(&name.replace("input:", "")))
            .map_err(|name| format!("`{key}` uses ${{{name}}}; set that variable in the environment"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, name: Option<&str>) -> Result<Configured, String> {
        parse(text, name, &|variable| (variable == "env:SET").then(|| "yes".to_owned()))
    }

    #[test]
    fn comments_letter_case_and_variables_are_understood() {
        let text = r#"{ // ours
            "MCPServers": {"a": {"Command": "node", "args": ["${env:SET}", 8, "${UNSET:-x}",], "env": {"N": 1}}}}"#;
        let Ok(Configured::Command(command)) = parsed(text, None) else { panic!() };
        assert_eq!((command.program.as_str(), command.arguments.join(" ")), ("node", "yes 8 x".to_owned()));
        assert_eq!(command.environment, [("N".to_owned(), "1".to_owned())]);
    }

    #[test]
    fn problems_name_their_cause() {
        let two = r#"{"servers": {"a": {"url": "${TOKEN}"}, "b": {}}}"#;
        for (text, name, cause) in [
            (two, None, "--name: a, b"),
            (two, Some("c"), "no server `c`"),
            (two, Some("a"), "${TOKEN}"),
            (two, Some("b"), "neither"),
            ("{", None, "line 1"),
        ] {
            assert!(parsed(text, name).err().unwrap().contains(cause), "{cause}");
        }
    }
}
