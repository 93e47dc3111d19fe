//! `{{name}}`, in the formats that have no templates.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::util::text::pattern;

/// In one pass, so that a value is never searched for placeholders. An unknown one stays as it is.
pub fn fill<'a>(text: &str, value_of: impl Fn(&str) -> Option<&'a str>) -> String {
    static PLACEHOLDER: LazyLock<Regex> = pattern!(r"\{\{([^{}]*)\}\}");
    let replace = |found: &Captures| {
        let (written, [name]) = found.extract();
        value_of(name).unwrap_or(written).to_owned()
    };
    PLACEHOLDER.replace_all(text, replace).into_owned()
}
