//! The load section in Markdown.

use super::escape::{code, header, prose, row};
use super::part::Part;
use crate::report::Load;
use crate::report::outputs::load::{HEADER, headline, remarks, rows};

pub fn parts(load: &Load) -> [Part; 2] {
    let remarks = remarks(load).into_iter().map(|(label, text, _)| format!("- **{label}:** {}\n", prose(&text)));
    let lines = rows(load).into_iter().map(|mut cells| {
        cells[0] = code(&cells[0]);
        row(&cells)
    });
    [
        Part::new(format!("### Load\n\n{}\n\n", prose(&headline(load))), "remark", remarks),
        Part::new(header(&HEADER, &HEADER[1..]), "row", lines),
    ]
}
