//! Keeps a server's text as text.
//!
//! Backslashes are not enough: GitHub finds mentions, references and addresses after it has parsed the Markdown.
//! It leaves code alone, so all but plain words goes into code spans.

use std::sync::LazyLock;

use regex::Regex;

use crate::report::outputs::inert;
use crate::util::text::{clip, listed, pattern};

/// How many names a list shows.
pub const NAMES: usize = 8;

const NAME_LENGTH: usize = 120;
const PROSE_LENGTH: usize = 1500;
const BLOCK_LINES: usize = 12;
const LINE_LENGTH: usize = 400;

pub fn code(text: &str) -> String {
    span(&inert(&clip(text, NAME_LENGTH)))
}

fn span(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Sentences on one line, which must not begin the line. What they have in backticks stays code.
pub fn prose(text: &str) -> String {
    static PIECE: LazyLock<Regex> = pattern!(r"(\(?)`([^`]+)`([).,:;]*)(?: |$)|\S+");
    static PLAIN: LazyLock<Regex> =
        pattern!(r#"^[("']*(?:[\p{L}\p{N}]+(?:['’/-]\p{L}+)*|-?[0-9][0-9.,/-]*%?|[·…-])[)"'.,:;!?…]*$"#);
    static LINKED: LazyLock<Regex> = pattern!(r"[0-9a-fA-F]{7}|www\.");
    let line = inert(&clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), PROSE_LENGTH));
    let pieces = PIECE.captures_iter(&line).map(|piece| match piece.get(2) {
        Some(quoted) => format!("{}{}{}", &piece[1], span(quoted.as_str()), &piece[3]),
        None if PLAIN.is_match(&piece[0]) && !LINKED.is_match(&piece[0]) => piece[0].to_owned(),
        None => span(&piece[0]),
    });
    pieces.collect::<Vec<_>>().join(" ")
}

/// A fenced block of labelled texts. No line starts with their own text, so none can end the block.
pub fn block(fields: &[(&str, String)]) -> String {
    let mut shown = String::new();
    for (label, text) in fields {
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        // The cause of a crash comes last.
        let skipped = if *label == "stderr" { lines.len().saturating_sub(BLOCK_LINES) } else { 0 };
        for (index, line) in lines.iter().skip(skipped).take(BLOCK_LINES).enumerate() {
            let label = if index == 0 { *label } else { "" };
            shown += &format!("{label:>8} | {}\n", inert(&clip(&line.replace('\t', "  "), LINE_LENGTH)));
        }
        if lines.len() > BLOCK_LINES {
            shown += &format!("{:>8} | ({BLOCK_LINES} of {} lines)\n", "", lines.len());
        }
    }
    if shown.is_empty() { shown } else { format!("```text\n{shown}```\n\n") }
}

/// A table's row, from cells that are Markdown already.
pub fn row(cells: &[String]) -> String {
    // Parsers disagree on whether a pipe after two backslashes ends a cell.
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace("\\|", "\\\\u007c").replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// A row whose first cell is a name, which is set as code.
pub fn named_row(mut cells: Vec<String>) -> String {
    cells[0] = code(&cells[0]);
    row(&cells)
}

/// A table's first two lines. Columns whose heading is in `numeric` are set to the right.
pub fn header(headings: &[&str], numeric: &[&str]) -> String {
    let rule: String = headings.iter().map(|heading| if numeric.contains(heading) { "-:|" } else { "-|" }).collect();
    format!("| {} |\n|{rule}\n", headings.join(" | "))
}

pub fn names(all: &[impl AsRef<str>]) -> String {
    listed(&all.iter().map(|name| code(name.as_ref())).collect::<Vec<_>>(), NAMES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_stay_outside_code() {
        assert_eq!(prose("It's -32603, not `isError`."), "It's -32603, not `isError`.");
        assert_eq!(
            prose("see @ann #1 GH-2\nwww.a.invalid <b> :x: deadbeef"),
            "see `@ann` `#1` `GH-2` `www.a.invalid` `<b>` `:x:` `deadbeef`"
        );
        assert_eq!(prose("a` ![b](c)"), "`` a` `` `![b](c)`");
    }

    #[test]
    fn a_cell_cannot_end_early() {
        assert_eq!(row(&[code("a|b\\|c\n")]), "| `a\\|b\\\\u007cc\\n` |\n");
    }
}
