//! The load section in Markdown.

use super::escape::{header, named_row, prose};
use super::part::Part;
use crate::report::Load;
use crate::report::outputs::load::{HEADER, headline, remarks, rows};

pub fn parts(load: &Load) -> [Part; 2] {
    let remarks = remarks(load).into_iter().map(|(label, text, _)| format!("- **{label}:** {}\n", prose(&text)));
    [
        Part::new(format!("### Load\n\n{}\n\n", prose(&headline(load))), "remark", remarks),
        Part::new(header(&HEADER, &HEADER[1..]), "row", rows(load).into_iter().map(named_row)),
    ]
}
