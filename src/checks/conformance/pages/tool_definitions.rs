use super::prelude::*;
use crate::protocol::client::headers::mirrored_arguments;
use crate::schema::{Schema, SchemaError};

pub static PAGE: Page = Page {
    paths: ("server/tools", "server/tools"),
    harm: "Clients and model APIs reject a tool that is badly defined, and often the whole server with it.",
    checks: &[
        Check::must("tool-input-schema", "`inputSchema` is valid in its dialect, and has `type: object` at its root.")
            .fix("Correct the schema, and check it with a JSON Schema validator.")
            .reviews(|tool, _, _| Some(valid_schema(&tool["inputSchema"], "inputSchema", true))),
        Check::must(
            "tool-output-schema",
            "`outputSchema` is valid in its dialect, and before 2026-07-28 has `type: object` at its root.",
        )
        .fix("Correct the schema; wrap a list or a scalar in an object.")
        .since(Revision::Jun2025)
        .reviews(|tool, _, revision| {
            Some(valid_schema(tool.get("outputSchema")?, "outputSchema", !revision.is_modern()))
        }),
        Check::should("tool-name-format", "A tool's name is 1 to 128 letters, digits, `_`, `-` or `.`.")
            .fix("Rename the tool, and put the readable name in `title`.")
            .since(Revision::Nov2025)
            .reviews(|tool, _, _| {
                let name = text(&tool["name"]);
                let is_plain = (1..=128).contains(&name.len())
                    && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
                Some(require(is_plain, "its name has a length or a character that is not allowed"))
            }),
        Check::should("tool-name-unique", "No two tools have the same name.")
            .fix("Give each tool its own name.")
            .since(Revision::Nov2025)
            .reviews(|tool, all, _| {
                // Enough to find a repeat in any real list, without comparing all pairs of a huge one.
                let uses = all.iter().take(2000).filter(|other| other["name"] == tool["name"]).count();
                Some(require(uses <= 1, format!("its name is listed {uses} times")))
            }),
        Check::must(
            "tool-header-annotation",
            "An `x-mcp-header` is an HTTP token, unique in any letter case, on a string, integer or boolean that \
             `properties` alone leads to.",
        )
        .fix("Correct or remove the annotation: clients on HTTP drop the tool.")
        .modern()
        .reviews(|tool, _, _| header_annotations(&tool["inputSchema"])),
    ],
};

fn valid_schema(schema: &Value, key: &str, needs_object: bool) -> Checked {
    require(schema.is_object(), format!("`{key}` is not an object"))?;
    match Schema::compile(schema) {
        Err(SchemaError::Invalid(problem)) => Err(fail(format!("`{key}` is not valid: {problem}"))),
        _ => require(
            !needs_object || schema["type"] == "object",
            format!("the root of `{key}` does not say `type: object`"),
        ),
    }
}

fn header_annotations(schema: &Value) -> Option<Checked> {
    let is_data = |pointer: &str| {
        pointer.ends_with("/properties/x-mcp-header")
            || ["/default/", "/examples/", "/const/", "/enum/"].iter().any(|key| pointer.contains(key))
    };
    let nodes = crate::util::json::nodes(schema);
    let holders: Vec<&str> = nodes
        .iter()
        .filter(|(pointer, _)| !is_data(pointer))
        .filter_map(|(pointer, _)| pointer.strip_suffix("/x-mcp-header"))
        .collect();
    let usable = mirrored_arguments(schema);
    let problem = |holder: &&str| {
        let found = usable
            .iter()
            .find(|usable| usable.pointer.replace('/', "/properties/") == *holder && usable.header != "mcp-param-");
        let kind = &schema.pointer(holder)?["type"];
        let is_scalar = |kind: &Value| ["string", "integer", "boolean", "null"].contains(&text(kind));
        let why = match found {
            None => "is no HTTP token, or is not reached by `properties` alone",
            Some(found) if usable.iter().filter(|other| other.header == found.header).count() > 1 => "is used twice",
            Some(_) if !kind.as_array().map_or(is_scalar(kind), |kinds| kinds.iter().all(is_scalar)) => {
                "is not on a string, integer or boolean"
            }
            Some(_) => return None,
        };
        Some(fail(format!("the `x-mcp-header` at `{}` {why}", excerpt(holder, 100))))
    };
    (!holders.is_empty()).then(|| holders.iter().find_map(problem).map_or(Ok(()), Err))
}
