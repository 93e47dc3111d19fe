//! Text with variables in it.

use std::path::Path;

use serde_json::json;

use crate::catalog::readable;
use crate::evals::formats::agent_benchmark::template::{self as handlebars, Escaping, Scope};
use crate::load::template::{Template, Variable, look_up};
use crate::util::secrets::Secrets;
use crate::util::text::expand_variables;

/// The bytes as an eval's Handlebars, a load step's argument, a URI template, and text with `${NAME}`.
pub fn template(data: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(data);
    let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"a": [1, {"b": "é"}]}});
    if let Ok(step) = Template::of(&text.into()) {
        let filled = step.fill(&mut |variable| match variable {
            Variable::Previous(path) => look_up("tools/call", &result, path),
            _ => Some(json!(7)),
        });
        assert!(text.contains("{{") || filled == Some(text.into()), "plain text was changed");
    }
    readable::expand(text, &json!({"a": "é/ x", "b": 1}));
    expand_variables(text, &|name| (name == "a").then(|| "é".to_owned())).ok();

    let mut scope = Scope::new(1, Path::new("tests"), Escaping::Html, &Secrets::default());
    scope.set("a", "é<b> c");
    let rendered = scope.render(text);
    let is_sound = handlebars::flaw(text).is_none();
    assert!(is_sound || rendered == text, "a broken template was changed");
    is_sound
}
