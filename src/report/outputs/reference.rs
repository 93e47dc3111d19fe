//! What is said of each rule, by `explain` and in `docs/rules.md`.

use super::{Style, table};
use crate::checks::conformance;
use crate::checks::registry;
use crate::engine::Rule;
use crate::report::{Area, Level};

/// Each fact about the rule, with its label.
fn facts(rule: &Rule) -> Vec<(&'static str, String)> {
    let mut facts = match conformance::describe(rule.id) {
        Some(check) => vec![
            (if check.level == Level::Must { "MUST" } else { "SHOULD" }, rule.summary.to_owned()),
            ("sends", check.sends.to_owned()),
            ("revisions", check.revisions),
            ("on", check.transports),
        ],
        None => vec![("when", rule.summary.to_owned())],
    };
    facts.extend([("why", rule.harm.to_owned()), ("fix", rule.fix.to_owned())]);
    facts.retain(|(_, text)| !text.is_empty());
    facts
}

fn title(section: Area) -> &'static str {
    match section {
        Area::Robustness => "Robustness",
        Area::Conformance => "Conformance",
        Area::Compatibility => "Compatibility",
    }
}

pub fn rule(rule: &Rule, style: &Style) -> String {
    let heading = style.by_severity(format!("{}[{}]", rule.severity.title(), rule.id), rule.severity);
    let facts: String = facts(rule).iter().map(|(label, text)| style.field(label, text)).collect();
    // Never wrapped, so that a link can be followed.
    let wide = Style { width: usize::from(u16::MAX), ..style.clone() };
    let sources: String = rule.sources.iter().map(|link| wide.field("source", link)).collect();
    format!("{heading}\n{facts}{sources}")
}

pub fn list(style: &Style) -> String {
    let row = |rule: &Rule| vec![rule.id.to_owned(), rule.severity.title().to_owned(), rule.headline().to_owned()];
    let sections = Area::ALL.map(|section| {
        let rows = registry::of(section).into_iter().map(row).collect();
        format!("{}\n{}", style.plain(title(section)).bold(), table(&["Rule", "Severity", "Summary"], &[], rows, style))
    });
    sections.join("\n")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::path::Path;

    use super::*;

    const INTRODUCTION: &str = "\
# Rules

<!-- Generated from the registry: UPDATE_DOCS=1 cargo test --lib reference -->

Every id that a report can hold. `mcp-audit explain ID` prints the same text, and `--ignore ID[:TOOL]` sets a rule's
findings aside. The severity is the highest that the rule reports; notes cost nothing.
";

    fn entry(rule: &Rule) -> String {
        let links = rule.sources.iter().map(|link| ("source", format!("<{link}>")));
        let all = [("severity", rule.severity.title().to_owned())].into_iter().chain(facts(rule)).chain(links);
        let lines: String = all.map(|(label, text)| format!("- **{label}**: {text}\n")).collect();
        format!("\n### {}\n\n{lines}", rule.id)
    }

    fn markdown() -> String {
        let sections = Area::ALL.map(|section| {
            let rules = registry::of(section);
            let index: Vec<_> = rules.iter().map(|rule| format!("[{0}](#{0})", rule.id)).collect();
            let entries: String = rules.into_iter().map(entry).collect();
            format!("\n## {}\n\n{}\n{entries}", title(section), index.join(" ·\n"))
        });
        INTRODUCTION.to_owned() + &sections.concat()
    }

    #[test]
    fn the_reference_is_current() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, markdown()).unwrap();
        }
        let is_current = crate::util::files::read_text(&path).unwrap() == markdown();
        assert!(is_current, "docs/rules.md is stale: run UPDATE_DOCS=1 cargo test --lib reference");
    }

    #[test]
    fn no_two_rules_share_an_id() {
        let mut ids = HashSet::new();
        assert_eq!(registry::all().map(|rule| rule.id).find(|id| !ids.insert(*id)), None);
    }
}
