//! Lists of variables: read from `NAME=value` files, and put in place of `{{NAME}}`.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::evals::formats::placeholders;
use crate::util::files;
use crate::util::text::pattern;
use crate::util::yaml::{Problem, ReadError};

pub type Variables = Vec<(String, String)>;

/// What `.mcp_env` in the working directory sets and our environment does not. Like those two, it is the process's.
static FALLBACKS: OnceLock<Variables> = OnceLock::new();

pub fn load_fallbacks() -> Result<(), ReadError> {
    let path = Path::new(".mcp_env");
    let mut variables = if path.exists() { read(path)? } else { Vec::new() };
    variables.retain(|(name, _)| std::env::var_os(name).is_none());
    FALLBACKS.get_or_init(|| variables);
    Ok(())
}

pub fn fallbacks() -> &'static [(String, String)] {
    FALLBACKS.get().map_or(&[], Vec::as_slice)
}

/// From the environment, or else `.mcp_env`. An empty one counts as unset.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().or_else(|| value(fallbacks(), name).map(str::to_owned)).filter(|value| !value.is_empty())
}

/// The same without white space around it, as keys and names are pasted.
pub fn trimmed(name: &str) -> Option<String> {
    setting(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn read(path: &Path) -> Result<Variables, ReadError> {
    Ok(parse(path, &files::read_text(path)?)?)
}

fn parse(path: &Path, text: &str) -> Result<Variables, Problem> {
    static LINE: LazyLock<Regex> =
        pattern!(r#"^(?:export\s+)?([\w.]+)\s*=\s*(?:"(.*?)"|'(.*?)'|([^"'].*?|))(?:\s+#.*)?$"#);
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let variable = |(line, number)| {
        // The line is not quoted back, since it may hold a secret.
        let found = LINE.captures(line).ok_or_else(|| Problem::new(path, number, "expected NAME=value on one line"))?;
        let (_, [name, value]) = found.extract();
        Ok((name.to_owned(), value.to_owned()))
    };
    lines.map(variable).collect()
}

/// The last one counts, as in an environment.
pub fn value<'a>(variables: &'a [(String, String)], name: &str) -> Option<&'a str> {
    variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| &**value)
}

pub fn fill(text: &str, variables: &[(String, String)]) -> String {
    placeholders::fill(text, |name| value(variables, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings_and_names_a_broken_line() {
        let text = "# keys\n\nexport A = \"x # y\" # why\nB='z'\nC=\nD=p#q r # why\n";
        let variables = parse(Path::new("env"), text).unwrap();
        assert_eq!(fill("{{A}}|{{B}}|{{C}}|{{D}}|{{E}}", &variables), "x # y|z||p#q r|{{E}}");
        assert_eq!(parse(Path::new("env"), "A=1\nB=\"open").unwrap_err().line, Some(2));
    }
}
