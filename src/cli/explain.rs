//! `mcp-audit explain`.

use super::console::Stream;
use super::error::{CliError, Exit};
use crate::report::reference;
use crate::rules;

pub fn explain(id: Option<&str>) -> Result<Exit, CliError> {
    let style = Stream::Out.style();
    Stream::Out.print(&match id.map(rules::find).transpose()? {
        Some(rule) => reference::rule(rule, &style),
        None => reference::list(&style),
    });
    Ok(Exit::Passed)
}
