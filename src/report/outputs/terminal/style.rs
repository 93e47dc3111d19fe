//! Colours, wrapping and tables.

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use console::{Color, StyledObject};

use crate::report::Severity;
use crate::report::outputs::wording::Tone;
use crate::util::text::printable;

const LABEL_WIDTH: usize = 9;

/// How text is to look, and how to name the server in a command.
#[derive(Debug, Clone)]
pub struct Style {
    pub colour: bool,
    pub width: usize,
    /// Show notes in full, and every conformance check.
    pub is_verbose: bool,
    /// Such as `mcp-audit call --server 'npx my-server'`.
    pub call_command: Option<String>,
}

impl Style {
    /// For a file.
    pub const PLAIN: Self = Self { colour: false, width: 100, is_verbose: false, call_command: None };

    pub fn plain<T>(&self, text: T) -> StyledObject<T> {
        console::style(text).force_styling(self.colour)
    }

    pub fn by_severity<T>(&self, text: T, severity: Severity) -> StyledObject<T> {
        let colour = match severity {
            Severity::Error => Color::Red,
            Severity::Warning => Color::Yellow,
            Severity::Note => Color::Cyan,
        };
        self.plain(text).fg(colour).bold()
    }

    pub fn by_tone<T>(&self, text: T, tone: Tone) -> StyledObject<T> {
        let colour = match tone {
            Tone::Good => Color::Green,
            Tone::Mixed => Color::Yellow,
            Tone::Bad => Color::Red,
        };
        self.plain(text).fg(colour).bold()
    }

    /// Wraps text that follows a first-line prefix, which may be styled.
    pub fn wrapped(&self, prefix: &str, indent: usize, text: &str) -> String {
        let indent = " ".repeat(indent);
        let options = textwrap::Options::new(self.width)
            .initial_indent(prefix)
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(text, options.word_separator(textwrap::WordSeparator::AsciiSpace)) + "\n"
    }

    /// A paragraph that begins with a bold word.
    pub fn remark(&self, label: &str, text: &str) -> String {
        self.wrapped(&format!("{} ", self.plain(label).bold()), 2, &printable(text))
    }

    pub(super) fn label(&self, label: &str) -> String {
        format!("{} ", self.plain(format!("{label:>LABEL_WIDTH$}")).blue().bold())
    }

    pub fn field(&self, label: &str, text: &str) -> String {
        self.wrapped(&self.label(label), LABEL_WIDTH + 1, &printable(text))
    }
}

/// A borderless table. Columns whose heading is in `numeric` are set to the right.
pub fn table(header: &[&str], numeric: &[&str], rows: Vec<Vec<String>>, style: &Style) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(style.width.min(400) as u16);
    table
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    for (column, _) in table.column_iter_mut().zip(header).filter(|(_, heading)| numeric.contains(heading)) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    let text = table.trim_fmt();
    let (heading, body) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{}\n{body}\n", style.plain(heading).dim())
}
