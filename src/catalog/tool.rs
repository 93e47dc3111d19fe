//! One tool: its definition and its compiled schemas.

use std::collections::HashMap;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use serde_json::{Map, Value, json};

use super::allowance::Share;
use super::definition::Definition;
use super::{Purpose, Role, Verb};
use crate::report::Schemas;
use crate::schema::{Location, Schema, SchemaError, Violation};
use crate::util::json;
use crate::util::text::{head, words};

pub struct Tool {
    pub name: String,
    pub definition: Definition,
    /// The name as lower-case words with spaces between.
    pub title: String,
    /// The title, then the start of the description in the same form.
    pub about: String,
    pub verb: Verb,
    pub kind: ItemKind,
    reads_only: bool,
    share: Share,
    // Compiled on first use: most tools of a very large server may never be called.
    input: OnceLock<Result<Schema, SchemaError>>,
    output: OnceLock<Option<Schema>>,
    roles: OnceLock<HashMap<String, Role, RandomState>>,
    purpose: OnceLock<Purpose>,
}

/// What is really behind a [`Tool`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ItemKind {
    Tool,
    /// With its name.
    Prompt(String),
    /// With its URI or URI template.
    Resource(String),
}

impl Tool {
    pub fn new(definition: Value) -> Self {
        Self::sharing(definition.into(), Share::default())
    }

    pub(super) fn sharing(definition: Definition, share: Share) -> Self {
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
            kind: ItemKind::Tool,
            share,
            input: OnceLock::new(),
            output: OnceLock::new(),
            roles: OnceLock::new(),
            purpose: OnceLock::new(),
        }
    }

    /// The method and the params of a call. `None` leaves the `arguments` key out.
    pub fn request(&self, arguments: Option<Value>) -> (&'static str, Value) {
        let (method, name) = match &self.kind {
            ItemKind::Tool => ("tools/call", &self.name),
            ItemKind::Prompt(name) => ("prompts/get", name),
            ItemKind::Resource(template) => {
                return (
                    "resources/read",
                    json!({"uri": super::readable::expand(template, &arguments.unwrap_or_default())}),
                );
            }
        };
        // With room for `_meta`.
        let mut params = Map::with_capacity(3);
        params.insert("name".to_owned(), name.as_str().into());
        params.extend(arguments.map(|arguments| ("arguments".to_owned(), arguments)));
        (method, params.into())
    }

    /// The first required argument that names one thing by its id.
    pub fn identifier(&self) -> Option<&Location> {
        self.input().ok()?.locations().iter().find(|location| {
            let is_id =
                words(&location.name).last().is_some_and(|last| ["id", "uuid", "sku", "slug"].contains(&&**last));
            is_id && location.required && !location.is_item && location.choices.is_empty()
        })
    }

    pub fn description(&self) -> &str {
        json::text(&self.definition["description"])
    }

    pub fn schemas(&self) -> Option<Schemas> {
        if self.kind == ItemKind::Tool { Schemas::of(&self.definition) } else { None }
    }

    pub fn hint(&self, name: &str) -> Option<bool> {
        self.definition["annotations"][name].as_bool()
    }

    /// Whether the tool claims to change nothing, or, making no claim, is named so.
    pub fn reads_only(&self) -> bool {
        self.reads_only
    }

    pub fn purpose(&self) -> &Purpose {
        self.purpose.get_or_init(|| super::purpose::of(self))
    }

    pub fn input(&self) -> Result<&Schema, &SchemaError> {
        let compile = || match &self.definition["inputSchema"] {
            _ if !self.share.covers(&self.definition) => Err(SchemaError::NoRoom),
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
        let is_usable = |schema: &&Value| schema.is_object() && self.share.covers(&self.definition);
        self.output
            .get_or_init(|| Schema::compile(self.definition.get("outputSchema").filter(is_usable)?).ok())
            .as_ref()
    }

    /// How the arguments break the input schema. Absent arguments count as empty ones.
    pub fn violation(&self, arguments: Option<&Value>) -> Option<Violation> {
        let schema = self.input().ok()?;
        arguments.map_or_else(|| schema.violation(&json!({})), |arguments| schema.violation(arguments))
    }

    /// What the argument at `pointer` stands for.
    pub fn role(&self, pointer: &str) -> Role {
        let Ok(schema) = self.input() else { return Role::Plain };
        let roles = self.roles.get_or_init(|| {
            schema.locations().iter().map(|location| (location.pointer.clone(), Role::of(self, location))).collect()
        });
        if let Some(role) = roles.get(pointer) {
            return *role;
        }
        // A value of the wrong shape keeps the role of the location that holds it.
        let mut ancestors =
            std::iter::successors(Some(pointer), |pointer| pointer.rsplit_once('/').map(|(parent, _)| parent));
        let location = ancestors.find_map(|pointer| schema.location_at(pointer));
        location.and_then(|location| roles.get(&location.pointer)).copied().unwrap_or(Role::Plain)
    }

    pub fn requires_task(&self) -> bool {
        self.definition["execution"]["taskSupport"] == "required"
    }
}
