//! `mcp-audit explain`.

use super::console::Stream;
use super::error::{CliError, Exit};
use crate::checks::registry;
use crate::report::outputs::reference;

pub fn explain(id: Option<&str>) -> Result<Exit, CliError> {
    let style = Stream::Out.style();
    Stream::Out.print(&match id.map(registry::find).transpose()? {
        Some(rule) => reference::rule(rule, &style),
        None => reference::list(&style),
    });
    Ok(Exit::Passed)
}
