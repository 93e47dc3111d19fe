//! A file's `patterns`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::load::pattern::{Body, Builtin, OnError, Pattern, Request, WrittenStep};
use crate::load::template::Template;
use crate::util::yaml::{Document, Located, Node, Problem};

/// Any other name is a tool's.
const METHODS: [&str; 11] = [
    "ping",
    "server/discover",
    "tools/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    name: Option<String>,
    weight: Option<Located<f64>>,
    think_time_ms: Option<u32>,
    on_step_error: Option<OnError>,
    steps: Option<Vec<Located<Step>>>,
}

#[derive(Deserialize)]
struct Step {
    tool: String,
    #[serde(alias = "arguments")]
    args: Option<Node>,
}

pub fn read(document: &Document, nodes: &[Node], warnings: &mut Vec<Problem>) -> Result<Vec<Pattern>, Problem> {
    let patterns = nodes.iter().zip(1..).map(|(node, number)| pattern(document, node, number, warnings));
    let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
    match nodes.first() {
        Some(first) if patterns.iter().all(|pattern| pattern.weight == 0.0) => {
            Err(document.problem(first.line, "every pattern has a weight of 0"))
        }
        _ => Ok(patterns),
    }
}

fn pattern(document: &Document, node: &Node, number: usize, warnings: &mut Vec<Problem>) -> Result<Pattern, Problem> {
    let written = match node.text() {
        Some(name) => Written { name: Some(name.to_owned()), ..Written::default() },
        None => document.decode_part(node, warnings)?,
    };
    let name = written.name.unwrap_or(format!("pattern {number}"));
    let usual = match (written.steps.filter(|steps| !steps.is_empty()), Builtin::named(&name)) {
        (Some(steps), _) => {
            let step = |Located { line, value }| match request(value) {
                Ok(request) => Ok(WrittenStep { request, file: document.path.clone(), line }),
                Err(cause) => Err(document.problem(line, cause)),
            };
            let body = Body::Steps(steps.into_iter().map(step).collect::<Result<_, _>>()?);
            Pattern { name, weight: 1.0, think_time: Duration::ZERO, on_error: OnError::Continue, body }
        }
        (None, Some(builtin)) => builtin.pattern(),
        (None, None) => {
            let cause = format!("`{name}` has no `steps`, and is none of {}", Builtin::names().join(", "));
            return Err(document.problem(node.line, cause));
        }
    };
    let weight = match written.weight {
        Some(Located { value: weight @ 0.0..=1e12, .. }) => weight,
        Some(Located { line, value }) => return Err(document.problem(line, format!("a weight cannot be {value}"))),
        None => usual.weight,
    };
    Ok(Pattern {
        weight,
        think_time: written.think_time_ms.map_or(usual.think_time, |millis| Duration::from_millis(millis.into())),
        on_error: written.on_step_error.unwrap_or(usual.on_error),
        ..usual
    })
}

fn request(Step { tool, args }: Step) -> Result<Request, String> {
    let template = |value: &Value| Template::of(value).map_err(|unknown| unknown.to_string());
    let (name, args) = (tool.trim(), template(&args.map_or(json!({}), |args| args.to_json()))?);
    if let Template::Fixed(_) | Template::Text(_) | Template::List(_) = args {
        return Err("`args` must be a map".to_owned());
    }
    match METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(name)) {
        Some(method) => Ok(Request::Method { method, params: args }),
        None if name.eq_ignore_ascii_case("tools/call") => Ok(Request::Call {
            tool: args.get("name").ok_or("`tools/call` needs `name` in its `args`")?.clone(),
            arguments: args.get("arguments").cloned(),
        }),
        None => Ok(Request::Call { tool: template(&name.into())?, arguments: Some(args) }),
    }
}
