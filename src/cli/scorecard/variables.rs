//! `${VAR}` in the list, which passes one of our variables on. `$${` stands for `${` itself.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::util::text::pattern;

static REFERENCE: LazyLock<Regex> = pattern!(r"\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)\}");

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    REFERENCE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

pub fn expand(text: &str, value_of: impl Fn(&str) -> String) -> String {
    let replace = |found: &Captures| found.get(1).map_or("${".to_owned(), |name| value_of(name.as_str()));
    REFERENCE.replace_all(text, replace).into_owned()
}

/// The word as a shell needs it, with the variables left for that shell to fill in.
pub fn for_shell(word: &str) -> String {
    // No argument can hold a NUL, so it can mark where the names are.
    let marked = expand(&word.replace('\0', ""), |name| format!("\0{name}\0"));
    let quote = |(index, piece): (usize, &str)| match index % 2 {
        0 if piece.is_empty() && !marked.is_empty() => String::new(),
        0 => shell_words::quote(piece).into_owned(),
        _ => format!("\"${piece}\""),
    };
    marked.split('\0').enumerate().map(quote).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_references_are_left_to_the_shell() {
        let quoted = ["Key: ${A}${B}c", "$${A} $(id)", ""].map(for_shell);
        assert_eq!(quoted, [r#"'Key: '"$A""$B"c"#, "'${A} $(id)'", "''"]);
    }
}
