//! What an argument stands for, as far as that decides which values are safe in it.

use std::sync::LazyLock;

use regex::Regex;

use super::Tool;
use crate::schema::{Kind, Location};
use crate::util::text::{has, head, nouns, pattern, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Path,
    Url,
    Host,
    Port,
    ProcessId,
    /// Run by a shell, or as a program.
    Command,
    /// Code or SQL.
    Code,
    /// How long the tool waits.
    Wait {
        in_millis: bool,
    },
    /// How long the tool waits at most.
    Timeout {
        in_millis: bool,
    },
    /// A length of time that the tool does not seem to wait for.
    Duration,
    /// How much work the tool does.
    Size,
    Plain,
}

impl Role {
    pub fn of(tool: &Tool, location: &Location) -> Self {
        let name = nouns(&location.name).join(" ");
        let described = words(head(&location.description, 300)).join(" ");
        let is_text = location.accepts(Kind::String) || location.accepts(Kind::Array);
        let is_number = location.accepts(Kind::Integer) || location.accepts(Kind::Array);
        if !location.choices.is_empty() {
            return Self::Plain;
        }
        let textual = is_text.then(|| textual(tool, location, &name, &described)).flatten();
        textual
            .or_else(|| (is_number || is_text).then(|| numeric(tool, &name, &described, is_number)).flatten())
            .unwrap_or(Self::Plain)
    }
}

fn textual(tool: &Tool, location: &Location, name: &str, described: &str) -> Option<Role> {
    static PATH: LazyLock<Regex> = pattern!(
        r"\b(\w*path|\w*file|file ?name|\w*dir|directory|folder|cwd|workspace)( (\d|[ab]|name|location|to \w+|list))?$"
    );
    static NOT_PATH: LazyLock<Regex> =
        pattern!(r"\b(json ?path|xpath|jq|jmespath|profile|(key|property|field|object|svg|api|url|endpoint) path)\b");
    static MAYBE_PATH: LazyLock<Regex> = pattern!(
        r"\b(source|src|destination|dest|dst|target|input|output|out|from|to|root|repo|repository|location|db|database|image|document|template|project|archive|workbook)$"
    );
    static ABOUT_PATH: LazyLock<Regex> = pattern!(r"^(\w+ ){0,4}(paths?|filepath|directory|folder)\b");
    static ABOUT_FILES: LazyLock<Regex> = pattern!(r"\b(files?|dir|directory|folder)\b");
    static URL: LazyLock<Regex> = pattern!(r"\b(url|uri|href|link|endpoint|webhook|website)$");
    static HOST: LazyLock<Regex> =
        pattern!(r"\b(host|hostname|host name|domain|domain name|ip|ip address|nameserver)$");
    static COMMAND: LazyLock<Regex> =
        pattern!(r"\b(command|cmd|cmdline|command line|shell|bash|executable|program|argv)$");
    static CODE: LazyLock<Regex> = pattern!(
        r"\b(sql|script|statement|stmt|cypher|graphql|javascript|js|python|snippet|function|(source|\w+script|python|js) code)$|^code$"
    );
    static MAYBE_CODE: LazyLock<Regex> = pattern!(r"\b(query|expression|expr|input|source|text|args?|q)$");
    static ABOUT_CODE: LazyLock<Regex> =
        pattern!(r"\b(sql|sqlite|postgres\w*|mysql|cypher|graphql|javascript|python|shell|bash|execute|eval)\b");
    let format = location.format.as_deref().unwrap_or_default();
    let vague_path = MAYBE_PATH.is_match(name)
        && (ABOUT_FILES.is_match(described) || (described.is_empty() && ABOUT_FILES.is_match(&tool.title)));
    let names_other_thing =
        ["id", "pattern", "glob", "content", "type", "format", "extension"].iter().any(|ending| name.ends_with(ending));
    if ["uri", "url", "iri"].contains(&format) || URL.is_match(name) {
        Some(Role::Url)
    } else if ["hostname", "idn-hostname", "ipv4", "ipv6"].contains(&format) || HOST.is_match(name) {
        Some(Role::Host)
    } else if COMMAND.is_match(name) {
        Some(Role::Command)
    } else if (format.ends_with("path")
        || PATH.is_match(name)
        || vague_path
        || (ABOUT_PATH.is_match(described) && !names_other_thing))
        && !NOT_PATH.is_match(name)
        && !NOT_PATH.is_match(described)
    {
        Some(Role::Path)
    } else if CODE.is_match(name)
        || (MAYBE_CODE.is_match(name)
            && (ABOUT_CODE.is_match(described) || ABOUT_CODE.is_match(&tool.about) || tool.title.ends_with("query")))
    {
        Some(Role::Code)
    } else {
        None
    }
}

fn numeric(tool: &Tool, name: &str, described: &str, is_number: bool) -> Option<Role> {
    static TIMEOUT: LazyLock<Regex> = pattern!(r"\b(timeout|time out|deadline ms)\b");
    static WAIT: LazyLock<Regex> = pattern!(r"\b(sleep|delay|wait|pause)\b");
    static DURATION: LazyLock<Regex> =
        pattern!(r"\b(duration|interval|second|sec|ms|milli|millisecond|minute)\b|^time$");
    static MILLIS: LazyLock<Regex> = pattern!(r"\b(ms|millis?|milliseconds?)\b");
    static SIZE: LazyLock<Regex> = pattern!(
        r"\b(count|size|limit|length|row|col|column|width|height|depth|n|num|max|time|step|iteration|repeat|round|top|k|precision|digit|page|sample)\b"
    );
    let in_millis = MILLIS.is_match(name) || MILLIS.is_match(described);
    // `targetpid` is one and `appid` is not. A wrong pid does harm, so any number counts.
    let of_process = |text: &str| has!(text, r"\w*process\w*|procs?|pids?|kill\w*|signal\w*|terminate\w*|stop|attach");
    let ends_in_pid = name.ends_with("pid") && (is_number || of_process(described) || of_process(&tool.about));
    if ends_in_pid || has!(name, r"\w?pid$|process id$") {
        Some(Role::ProcessId)
    } else if !is_number {
        None
    } else if name == "port" || name.ends_with(" port") {
        Some(Role::Port)
    } else if TIMEOUT.is_match(name) && !tool.purpose().waits {
        Some(Role::Timeout { in_millis })
    } else if WAIT.is_match(name) || (tool.purpose().waits && (DURATION.is_match(name) || TIMEOUT.is_match(name))) {
        Some(Role::Wait { in_millis })
    } else if DURATION.is_match(name) {
        Some(Role::Duration)
    } else {
        SIZE.is_match(name).then_some(Role::Size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn role(tool: &str, name: &str, kind: &str, description: &str) -> Role {
        let schema = json!({"type": "object", "properties": {name: {"type": kind, "description": description}}});
        Tool::new(json!({"name": tool, "inputSchema": schema})).role(&format!("/{name}"))
    }

    #[test]
    fn roles_come_from_names_and_descriptions() {
        assert_eq!(role("open", "fileAbsolutePath", "string", ""), Role::Path);
        assert_eq!(role("move_file", "destination", "string", ""), Role::Path);
        assert_eq!(role("render", "where", "string", "Absolute path to write to"), Role::Path);
        assert_eq!(role("book_trip", "destination", "string", "A city"), Role::Plain);
        assert_eq!(role("pick", "json_path", "string", ""), Role::Plain);
        assert_eq!(role("get_user", "profile", "string", ""), Role::Plain);
        assert_eq!(role("read_query", "query", "string", ""), Role::Code);
        assert_eq!(role("search", "query", "string", "Words to look for"), Role::Plain);
        assert_eq!(role("get_country", "country_code", "string", ""), Role::Plain);
        assert_eq!(role("wait", "ms", "integer", ""), Role::Wait { in_millis: true });
        assert_eq!(role("kill", "targetpid", "string", ""), Role::ProcessId);
        assert_eq!(role("get_weather", "appid", "string", ""), Role::Plain);
        assert_eq!(role("add_event", "duration", "integer", ""), Role::Duration);
    }
}
