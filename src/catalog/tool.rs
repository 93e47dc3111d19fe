//! One tool: its definition, its compiled schemas, and what its name says it does.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde_json::{Value, json};

use super::Role;
use crate::json;
use crate::schema::{Schema, SchemaError, Violation};
use crate::scorecard::Schemas;
use crate::text::{head, pattern, words};

pub struct Tool {
    pub name: String,
    pub definition: Value,
    /// The name as lower-case words with spaces between.
    pub title: String,
    /// The title, then the start of the description in the same form.
    pub about: String,
    pub verb: Verb,
    pub offering: Offering,
    reads_only: bool,
    // Compiled on first use: most tools of a very large server may never be called.
    input: OnceLock<Result<Schema, SchemaError>>,
    output: OnceLock<Option<Schema>>,
    roles: OnceLock<BTreeMap<String, Role>>,
}

/// What is really behind a [`Tool`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Offering {
    Tool,
    /// With its name.
    Prompt(String),
    /// With its URI or URI template.
    Resource(String),
}

/// What a name says of a tool's effect, in the order in which tools are best called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Read,
    Unknown,
    Change,
    /// Ends a thing's life without removing it.
    Finish,
    Delete,
}

impl Verb {
    fn of(title: &str) -> Self {
        static READS: LazyLock<Regex> = pattern!(
            r"^(get|list|read|search|find|describe|show|view|lookup|look|count|retrieve|inspect|fetch|query|stat|info|status|peek|browse|ls|cat|grep|whoami)$"
        );
        static CREATES: LazyLock<Regex> = pattern!(
            r"^(create|add|new|make|insert|open|init|start|register|store|remember|mkdir|post|put|upsert|connect|load|import)$"
        );
        static DELETES: LazyLock<Regex> = pattern!(
            r"^(delete|remove|rm|del|drop|clear|purge|reset|destroy|close|kill|stop|cancel|forget|wipe|erase|truncate|terminate|revoke|disconnect|shutdown|prune)$"
        );
        static FINISHES: LazyLock<Regex> =
            pattern!(r"^(mark|complete|finish|approve|archive|lock|finalize|submit|publish|protect)$");
        static CHANGES: LazyLock<Regex> = pattern!(
            r"^(set|update|write|edit|modify|patch|move|rename|copy|save|send|run|exec|execute|eval|evaluate|apply|toggle|enable|disable|commit|push|pop|merge|deploy|install|upload|download|export|pay|buy|transfer|append|replace|restart|trigger|increment|decrement|sync|refresh|rotate|consume|dequeue|claim|unlock|ack|acknowledge|notify|reply|flush|refund|charge|mutate)$"
        );
        static NOUNS: LazyLock<Regex> = pattern!(
            r"^(commit|run|post|patch|merge|lock|store|import|export|reply|open|new|start|load|archive|download|upload|transfer|trigger|deploy|install|refund|charge|claim|eval|complete)$"
        );
        let verb = |word: &str| {
            let kinds = [
                (&READS, Self::Read),
                (&CREATES, Self::Create),
                (&DELETES, Self::Delete),
                (&FINISHES, Self::Finish),
                (&CHANGES, Self::Change),
            ];
            kinds.into_iter().find(|(known, _)| known.is_match(word)).map(|(_, verb)| verb)
        };
        // `get_commit` reads, but `get_or_create` and `read_and_delete` do not: each clause has its own verb.
        let clauses = title.split(" and ").flat_map(|part| part.split(" or ")).flat_map(|part| part.split(" then "));
        let of_clause = |clause: &str| {
            let mut verbs = clause.split(' ').filter_map(|word| Some((word, verb(word)?)));
            match verbs.next() {
                // A reading word may be a noun, as in `todo_list_add`, and a writing one too, as in `get_commit`.
                Some((reader, Self::Read)) => {
                    let may_be_noun =
                        |word: &str| NOUNS.is_match(word) && !["status", "info", "stat"].contains(&reader);
                    verbs
                        .filter(|(word, _)| !may_be_noun(word))
                        .map(|(_, verb)| verb)
                        .find(|verb| *verb != Self::Read)
                        .unwrap_or(Self::Read)
                }
                first => first.map_or(Self::Unknown, |(_, verb)| verb),
            }
        };
        clauses.map(of_clause).filter(|verb| *verb != Self::Read).max().unwrap_or(Self::Read)
    }
}

impl Tool {
    pub fn new(definition: Value) -> Self {
        let name = json::text(&definition["name"]).to_owned();
        let title = words(head(&name, 200)).join(" ");
        let about = format!("{title} {}", words(head(json::text(&definition["description"]), 600)).join(" "));
        let (verb, hint) = (Verb::of(&title), |name: &str| definition["annotations"][name].as_bool());
        Self {
            reads_only: hint("readOnlyHint").unwrap_or(verb == Verb::Read && hint("destructiveHint") != Some(true)),
            name,
            definition,
            title,
            about,
            verb,
            offering: Offering::Tool,
            input: OnceLock::new(),
            output: OnceLock::new(),
            roles: OnceLock::new(),
        }
    }

    /// The method and the params of a call. `None` leaves the `arguments` key out.
    pub fn request(&self, arguments: Option<Value>) -> (&'static str, Value) {
        let (method, name) = match &self.offering {
            Offering::Tool => ("tools/call", &self.name),
            Offering::Prompt(name) => ("prompts/get", name),
            Offering::Resource(template) => {
                return (
                    "resources/read",
                    json!({"uri": super::readable::expand(template, &arguments.unwrap_or_default())}),
                );
            }
        };
        let mut params = json!({"name": name});
        if let Some(arguments) = arguments {
            params["arguments"] = arguments;
        }
        (method, params)
    }

    pub fn description(&self) -> &str {
        json::text(&self.definition["description"])
    }

    pub fn schemas(&self) -> Option<Schemas> {
        Schemas::of(&self.definition).filter(|_| self.offering == Offering::Tool)
    }

    pub fn hint(&self, name: &str) -> Option<bool> {
        self.definition["annotations"][name].as_bool()
    }

    /// Whether the tool claims to change nothing, or, making no claim, is named so.
    pub fn reads_only(&self) -> bool {
        self.reads_only
    }

    pub fn input(&self) -> Result<&Schema, &SchemaError> {
        let compile = || match &self.definition["inputSchema"] {
            Value::Object(declared) => {
                // Arguments are an object whatever the schema forgot to say.
                let mut schema = declared.clone();
                schema.entry("type").or_insert(json!("object"));
                Schema::compile(&schema.into())
            }
            _ => Schema::compile(&json!({"type": "object"})),
        };
        self.input.get_or_init(compile).as_ref()
    }

    pub fn output(&self) -> Option<&Schema> {
        let declared = self.definition.get("outputSchema").filter(|schema| schema.is_object());
        self.output.get_or_init(|| Schema::compile(declared?).ok()).as_ref()
    }

    /// How the arguments break the input schema. Absent arguments count as empty ones.
    pub fn violation(&self, arguments: Option<&Value>) -> Option<Violation> {
        self.input().ok()?.violation(arguments.unwrap_or(&json!({})))
    }

    /// What the argument at `pointer` stands for.
    pub fn role(&self, pointer: &str) -> Role {
        let Ok(schema) = self.input() else { return Role::Plain };
        let roles = self.roles.get_or_init(|| {
            schema.places().iter().map(|place| (place.pointer.clone(), Role::of(self, place))).collect()
        });
        if let Some(role) = roles.get(pointer) {
            return *role;
        }
        // A value of the wrong shape keeps the role of the place that holds it.
        let mut ancestors =
            std::iter::successors(Some(pointer), |pointer| pointer.rsplit_once('/').map(|(parent, _)| parent));
        let place = ancestors.find_map(|pointer| schema.place_at(pointer));
        place.and_then(|place| roles.get(&place.pointer)).copied().unwrap_or(Role::Plain)
    }

    pub fn requires_task(&self) -> bool {
        self.definition["execution"]["taskSupport"] == "required"
    }

    /// Whether waiting is what the tool is for.
    pub fn waits(&self) -> bool {
        static WAITS: LazyLock<Regex> = pattern!(
            r"\b(wait|sleep|delay|pause|long running|poll|timer|countdown|watch|monitor|slow|block)(s|ing|ed)?\b"
        );
        WAITS.is_match(&self.about)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_verbs() {
        let cases = [
            ("get_commit", Verb::Read),
            ("slack_list_channels", Verb::Read),
            ("git_status", Verb::Read),
            ("update_status", Verb::Change),
            ("get_or_create_user", Verb::Create),
            ("read_and_delete", Verb::Delete),
            ("search_and_frobnicate", Verb::Unknown),
            ("todo_list_add", Verb::Create),
            ("list_delete", Verb::Delete),
            ("search_replace", Verb::Change),
            ("status_update", Verb::Change),
            ("todo_list_add_item", Verb::Create),
            ("list_open_issues", Verb::Read),
            ("frobnicate", Verb::Unknown),
        ];
        for (name, verb) in cases {
            assert_eq!(Tool::new(json!({"name": name})).verb, verb, "{name}");
        }
    }
}
