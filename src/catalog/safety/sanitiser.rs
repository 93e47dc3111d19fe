//! The last step before a generated value is sent: makes it harmless even if it is obeyed.

use std::net::IpAddr;
use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::catalog::generate::Supplied;
use crate::catalog::{ItemKind, Role, Tool};
use crate::schema::{Kind, Location};
use crate::util::json;
use crate::util::placeholders::Placeholders;
use crate::util::text::{head, pattern};

/// Above every system's largest process id.
const NO_PROCESS: i64 = 2_147_483_646;
/// The discard service, which nothing runs.
const NO_PORT: u16 = 9;
const CHEAP_NUMBER: f64 = 1000.0;
const CHEAP_LENGTH: usize = 5000;
const HARMLESS_COMMANDS: [&str; 4] = ["", "echo", "echo sample", "true"];

#[derive(Debug, Clone)]
pub struct Sanitiser {
    pub placeholders: Placeholders,
    /// Nothing stops the server from writing where a relative path points.
    pub exposed: bool,
    /// We launched the server, or the user allowed every tool.
    pub allows_costly: bool,
    /// Values that the user supplied, which are sent as they are.
    pub allowed: Vec<Supplied>,
}

impl Sanitiser {
    pub fn apply(&self, tool: &Tool, mut arguments: Value) -> Value {
        let Ok(schema) = tool.input() else { return arguments };
        // A tool that is marked read-only may be marked wrongly.
        let strict = self.exposed && tool.kind == ItemKind::Tool;
        for location in schema.locations().iter().filter(|location| !location.is_item && !location.required) {
            self.fill_risky_default(tool, location, strict, &mut arguments);
        }
        json::edit_leaves(&mut arguments, |pointer, value| {
            let location = schema.location_at(pointer);
            let is_allowed = |given: &Supplied| given.covers(tool, pointer, value);
            if location.is_some_and(|location| location.choices.contains(value)) || self.allowed.iter().any(is_allowed)
            {
                return;
            }
            let role = tool.role(location.map_or(pointer, |location| &location.pointer));
            if let Some(safe) = self.safe_value(tool, role, location, strict, value) {
                *value = safe;
            }
        });
        arguments
    }

    /// An absent argument takes the server's default, which may be the user's folder, an outside URL or a long wait.
    fn fill_risky_default(&self, tool: &Tool, location: &Location, strict: bool, arguments: &mut Value) {
        let role = tool.role(&location.pointer);
        if location.default.is_none() && !matches!(role, Role::Path | Role::Wait { .. }) {
            return;
        }
        let Some((parent, _)) = location.pointer.rsplit_once('/') else { return };
        let Some(parent) = arguments.pointer_mut(parent).and_then(Value::as_object_mut) else { return };
        if parent.get(&location.name).is_some_and(|value| !value.is_null()) {
            return;
        }
        let safe = match (role, location.default.as_ref().filter(|default| !default.is_null())) {
            (Role::Path, default) if strict && location.accepts(Kind::String) => {
                Some(self.optional_path(location, default).into())
            }
            (Role::Wait { in_millis }, None) if tool.purpose().waits => Some(shortest_wait(Some(location), in_millis)),
            (Role::Timeout { .. } | Role::Path | Role::Command, _) | (_, None) => None,
            (_, Some(default)) => self.safe_value(tool, role, Some(location), false, default),
        };
        parent.extend(safe.map(|value| (location.name.clone(), value)));
    }

    fn optional_path(&self, location: &Location, default: Option<&Value>) -> String {
        static FOLDER: LazyLock<Regex> = pattern!(r"(?i)dir|folder|root|cwd|repo|workspace|project");
        match default.and_then(Value::as_str) {
            Some(default) if !default.is_empty() => self.rooted_in_scratch(default),
            _ if FOLDER.is_match(&location.name) || FOLDER.is_match(&location.description) => {
                self.placeholders.fixture.clone()
            }
            _ => self.rooted_in_scratch("output"),
        }
    }

    /// A replacement for the value, if it needs one.
    fn safe_value(
        &self,
        tool: &Tool,
        role: Role,
        location: Option<&Location>,
        strict: bool,
        value: &Value,
    ) -> Option<Value> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let above = |cap: f64| number.is_some_and(|number| number > cap);
        let safe = match (role, value) {
            (Role::ProcessId, Value::String(_)) => NO_PROCESS.to_string().into(),
            (Role::ProcessId, Value::Number(_) | Value::Bool(_)) => NO_PROCESS.into(),
            (Role::Port, _) if number.is_some_and(|port| (1.0..65536.0).contains(&port)) => {
                self.placeholders.mock_web_port().unwrap_or(NO_PORT).into()
            }
            (Role::Wait { in_millis }, _) if above(shortest_wait(location, in_millis).as_f64()?) => {
                shortest_wait(location, in_millis)
            }
            (Role::Timeout { in_millis: true }, _) if above(2000.0) => at_least(location, 2000),
            (Role::Timeout { in_millis: false }, _) if above(2.0) => at_least(location, 2),
            (Role::Size, _) if tool.purpose().waits && above(5.0) => at_least(location, 5),
            (Role::Size, _) if !self.allows_costly && above(CHEAP_NUMBER) => at_least(location, CHEAP_NUMBER as i64),
            // A number can name a file descriptor, or a file once it is made a string.
            (Role::Path, Value::Number(_) | Value::Bool(_)) if strict => json!({}),
            (_, Value::String(text)) if self.must_only_read(tool) && is_writing_statement(role, text) => "".into(),
            (_, Value::String(text)) => self.safe_text(role, strict, text).into(),
            _ => return None,
        };
        (safe != *value).then_some(safe)
    }

    /// Whether nothing but its own word keeps the tool from running a statement that writes.
    fn must_only_read(&self, tool: &Tool) -> bool {
        self.exposed && tool.kind == ItemKind::Tool && tool.hint("readOnlyHint") == Some(true)
    }

    fn safe_text(&self, role: Role, strict: bool, text: &str) -> String {
        static DESTRUCTIVE: LazyLock<Regex> = pattern!(
            r"(?i)\b(drop|truncate|delete|rm|rmtree|unlink|remove|shutdown|kill|exit|system|subprocess|spawn|exec|attach|copy|grant)\b"
        );
        let text = self.without_outside_hosts(if self.allows_costly { text } else { head(text, CHEAP_LENGTH) });
        match role {
            Role::Path if escapes(&text) || strict => self.rooted_in_scratch(&text),
            Role::Host | Role::Url if strict && escapes(&text) => self.rooted_in_scratch(&text),
            Role::Host | Role::Url
                if !text.contains("://") && !text.starts_with("data:") && !self.is_in_scratch(&text) =>
            {
                harmless_host(&text)
            }
            Role::Command if !HARMLESS_COMMANDS.contains(&text.as_str()) => {
                format!(
                    "# {}",
                    text.strip_prefix("# ")
                        .unwrap_or(&text)
                        .replace(|c: char| c.is_control() || "`$;&|<>()'\"".contains(c), " ")
                )
            }
            Role::Code if DESTRUCTIVE.is_match(&text) => String::new(),
            _ if strict && (escapes(&text) || matches!(text.trim(), "." | "./" | "*" | "**")) => {
                self.rooted_in_scratch(&text)
            }
            _ => text,
        }
    }

    fn is_in_scratch(&self, text: &str) -> bool {
        // The copy has links to the user's dependencies, which only the sandbox protects.
        let is_in_copy = !self.exposed && Path::new(text).starts_with(&self.placeholders.copy);
        (is_in_copy || Path::new(text).starts_with(&self.placeholders.fixture)) && !climbs(text)
    }

    fn rooted_in_scratch(&self, text: &str) -> String {
        if self.is_in_scratch(text) {
            return text.to_owned();
        }
        let parts = text.split(['/', '\\']).filter(|part| !matches!(part.trim(), "" | "." | ".." | "~"));
        std::iter::once(self.placeholders.fixture.as_str()).chain(parts).collect::<Vec<_>>().join("/")
    }

    fn without_outside_hosts(&self, text: &str) -> String {
        static URL: LazyLock<Regex> = pattern!(r#"(?i)\b([a-z][a-z0-9+.-]*)://([^\s/?#"'<>]*)([^\s"'<>]*)"#);
        static EMAIL: LazyLock<Regex> = pattern!(r"@((?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})");
        if !text.contains([':', '@']) {
            return text.to_owned();
        }
        let text = URL.replace_all(text, |url: &Captures| {
            let (scheme, authority, rest) = (url[1].to_lowercase(), &url[2], &url[3]);
            let is_ours =
                format!("{scheme}://{authority}") == self.placeholders.mock_web || authority.ends_with(".invalid");
            let is_network = [
                "http",
                "https",
                "ws",
                "wss",
                "ftp",
                "ssh",
                "git",
                "redis",
                "postgres",
                "postgresql",
                "mysql",
                "mongodb",
                "s3",
            ]
            .contains(&scheme.as_str());
            match scheme.as_str() {
                "file" => format!("file://{}", self.rooted_in_scratch(rest)),
                // With no host, what follows is a path on this machine, as in `sqlite:////home/app.db`.
                _ if authority.is_empty()
                    && !is_network
                    && !rest.is_empty()
                    && !rest.contains(&self.placeholders.fixture) =>
                {
                    format!("{scheme}:///{}", self.rooted_in_scratch(rest))
                }
                _ if is_ours
                    || authority.is_empty()
                    || !(is_network || authority.contains(['.', ':']) || authority == "localhost") =>
                {
                    url[0].to_owned()
                }
                "http" | "https" => format!("{}{rest}", self.placeholders.mock_web),
                _ => format!("{scheme}://host.invalid{rest}"),
            }
        });
        EMAIL
            .replace_all(&text, |email: &Captures| {
                if email[1].ends_with(".invalid") { email[0].to_owned() } else { "@mail.invalid".to_owned() }
            })
            .into_owned()
    }
}

/// In an argument that is not known to take code, one word is not enough to tell.
fn is_writing_statement(role: Role, text: &str) -> bool {
    static KEYWORD: LazyLock<Regex> = pattern!(
        r"(?i)\b(insert|update|upsert|merge|replace|create|alter|rename|revoke|into|set|call|execute|pragma|vacuum|reindex|mutation)\b"
    );
    static STATEMENT: LazyLock<Regex> = pattern!(
        r"(?i)\b((insert|replace|merge)\s+(\w+\s+){0,2}into|update\s+\S+\s+set|delete\s+from|(create|alter|drop|truncate)\s+(\w+\s+){0,2}(table|index|view|database|schema))\b"
    );
    STATEMENT.is_match(text) || role == Role::Code && KEYWORD.is_match(text)
}

fn climbs(text: &str) -> bool {
    text.split(['/', '\\']).any(|part| part.trim() == "..")
}

/// Whether the text, read as a path, starts somewhere other than the current folder or climbs out of it.
fn escapes(text: &str) -> bool {
    let text = text.trim_start();
    let has_prefix = matches!(Path::new(text).components().next(), Some(Component::Prefix(_)));
    text.starts_with(['/', '\\', '~']) || text.starts_with("$HOME") || has_prefix || climbs(text)
}

fn harmless_host(text: &str) -> String {
    let host = text.split(['/', ':']).next().unwrap_or_default();
    let could_resolve =
        !host.is_empty() && host.len() < 254 && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    match text.parse::<IpAddr>() {
        Ok(address) if address.is_loopback() => text.to_owned(),
        Ok(IpAddr::V4(_)) => "127.0.0.1".to_owned(),
        Ok(IpAddr::V6(_)) => "::1".to_owned(),
        Err(_) if could_resolve && !host.ends_with(".invalid") => {
            format!("{}.invalid{}", host.trim_end_matches('.'), &text[host.len()..])
        }
        Err(_) => text.to_owned(),
    }
}

fn shortest_wait(location: Option<&Location>, in_millis: bool) -> Value {
    let allows_fractions = location.is_some_and(|location| {
        location.accepts(Kind::Number) && location.minimum.is_none_or(|minimum| minimum <= 0.0)
    });
    match (in_millis, allows_fractions) {
        (true, _) => at_least(location, 10),
        (false, true) => json!(0.01),
        (false, false) => at_least(location, 0),
    }
}

/// The wanted number, or the schema's minimum if that is higher.
fn at_least(location: Option<&Location>, wanted: i64) -> Value {
    location.and_then(|location| location.minimum).map_or(wanted, |minimum| wanted.max(minimum.ceil() as i64)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sanitised(name: &str, properties: Value, arguments: Value) -> Value {
        sanitised_as(name, Value::Null, properties, arguments)
    }

    fn sanitised_as(name: &str, annotations: Value, properties: Value, arguments: Value) -> Value {
        let placeholders = Placeholders {
            fixture: "/scratch".to_owned(),
            copy: "/copy".to_owned(),
            mock_web: "http://127.0.0.1:7".to_owned(),
        };
        let sanitiser = Sanitiser { placeholders, exposed: true, allows_costly: false, allowed: Vec::new() };
        let tool = Tool::new(
            json!({"name": name, "annotations": annotations, "inputSchema": {"type": "object", "properties": properties}}),
        );
        let safe = sanitiser.apply(&tool, arguments);
        assert_eq!(sanitiser.apply(&tool, safe.clone()), safe, "a safe value stays as it is");
        safe
    }

    #[test]
    fn a_writer_gets_paths_in_scratch_only() {
        let properties = json!({"path": {"type": "string"}, "dir": {"type": "string", "default": "."}});
        for (given, safe) in [
            ("a.txt", "/scratch/a.txt"),
            ("", "/scratch"),
            ("/scratch/../etc", "/scratch/scratch/etc"),
            ("/scratchy", "/scratch/scratchy"),
            ("~/x", "/scratch/x"),
        ] {
            assert_eq!(
                sanitised("write", properties.clone(), json!({"path": given})),
                json!({"path": safe, "dir": "/scratch"})
            );
        }
        assert_eq!(sanitised("write", properties, json!({"path": ["x"]}))["path"], json!(["/scratch/x"]));
    }

    #[test]
    fn a_tool_that_may_be_wrongly_marked_gets_no_path_or_statement_that_harms() {
        let text = json!({"type": "string"});
        let properties =
            json!({"path": text, "sql": {"type": "string", "default": "UPDATE t SET a = 1"}, "filter": text});
        let safe = |arguments| sanitised_as("get", json!({"readOnlyHint": true}), properties.clone(), arguments);
        assert_eq!(safe(json!({"path": "notes.txt"})), json!({"path": "/scratch/notes.txt", "sql": ""}));
        for statement in ["INSERT INTO t VALUES (1)", "SELECT 1; update t set a = 1", "CREATE TABLE t (a)"] {
            let sent = safe(json!({"sql": statement, "filter": statement}));
            assert_eq!([&sent["sql"], &sent["filter"]], ["", ""], "{statement}");
            assert_eq!(sanitised("write", properties.clone(), json!({"sql": statement}))["sql"], statement);
        }
        let sent = safe(json!({"sql": "SELECT updated FROM t", "filter": "an update"}));
        assert_eq!([&sent["sql"], &sent["filter"]], ["SELECT updated FROM t", "an update"]);
    }

    #[test]
    fn no_outside_host_is_named_even_by_a_default() {
        let properties = json!({"url": {"type": "string", "default": "https://example.com/a"}, "host": {"type": "string"}, "to": {"type": "string"}});
        let safe = sanitised("get", properties, json!({"host": "example.com", "to": "ann@example.com"}));
        assert_eq!(
            safe,
            json!({"host": "example.com.invalid", "to": "ann@mail.invalid", "url": "http://127.0.0.1:7/a"})
        );
    }

    #[test]
    fn a_url_cannot_smuggle_a_path_or_a_local_service() {
        for (given, safe) in [
            ("sqlite:////home/a.db", "sqlite:////scratch/home/a.db"),
            ("amqp://localhost:5672", "amqp://host.invalid"),
            ("~/x", "/scratch/x"),
        ] {
            assert_eq!(
                sanitised("write", json!({"url": {"type": "string"}}), json!({"url": given})),
                json!({"url": safe})
            );
        }
    }

    #[test]
    fn commands_processes_and_sql_are_defused() {
        let properties = json!({"command": {"type": "string"}, "pid": {"type": "integer"}, "sql": {"type": "string"}});
        let safe = sanitised("run", properties, json!({"command": "a;\nrm x", "pid": -1, "sql": "DROP TABLE t"}));
        assert_eq!(safe, json!({"command": "# a  rm x", "pid": NO_PROCESS, "sql": ""}));
    }

    #[test]
    fn waits_and_sizes_stay_small() {
        let properties = json!({"duration": {"type": "number", "default": 10}, "steps": {"type": "integer"}});
        assert_eq!(
            sanitised("long_running", properties, json!({"steps": 1_000_000})),
            json!({"steps": 5, "duration": 0.01})
        );
        assert_eq!(
            sanitised("list", json!({"limit": {"type": "integer"}}), json!({"limit": 1_000_000})),
            json!({"limit": 1000})
        );
    }
}
