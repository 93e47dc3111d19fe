//! The checks, one file for each page of the specification.

pub mod authorization;
mod basic;
mod caching;
mod cancellation;
mod completion;
mod http;
mod input_required;
mod lifecycle;
mod logging;
mod metadata;
mod modern_http;
mod pagination;
mod progress;
mod prompts;
mod resources;
mod stdio;
mod subscriptions;
mod tasks;
mod tool_definitions;
mod tools;
mod versioning;
mod wire;

use super::check::Page;

/// Probes run in this order. `stateless` must be a connection's first request, and `exit-on-eof` its end.
pub static ALL: &[&Page] = &[
    &metadata::PAGE,
    &basic::PAGE,
    &lifecycle::PAGE,
    &versioning::PAGE,
    &tool_definitions::PAGE,
    &tools::PAGE,
    &resources::PAGE,
    &prompts::PAGE,
    &pagination::PAGE,
    &completion::PAGE,
    &logging::PAGE,
    &caching::PAGE,
    &progress::PAGE,
    &cancellation::PAGE,
    &tasks::PAGE,
    &subscriptions::PAGE,
    &input_required::PAGE,
    &http::PAGE,
    &modern_http::PAGE,
    &authorization::PAGE,
    &wire::PAGE,
    &stdio::PAGE,
];

/// A capability, its list method, and the key of the items in a page.
pub(super) const LISTS: [(&str, &str, &str); 3] = [
    ("tools", "tools/list", "tools"),
    ("prompts", "prompts/list", "prompts"),
    ("resources", "resources/list", "resources"),
];

/// A name that no server has.
pub(super) const UNKNOWN: &str = "mcp-audit-no-such-thing";

/// What every page needs.
mod prelude {
    pub(super) use serde_json::{Value, json};

    pub(super) use super::super::check::{
        Check, Checked, NotPassed, Page, Qualify, applies_if, expect_code, expect_result, expect_status, fail, got,
        probe, require, skip,
    };
    pub(super) use super::super::monitor::Seen;
    pub(super) use super::super::probe::Probe;
    pub(super) use super::{LISTS, UNKNOWN};
    pub(super) use crate::protocol::client::{Event, Revision, codes};
    pub(super) use crate::protocol::shape;
    pub(super) use crate::protocol::target::TransportKind;
    pub(super) use crate::report::Severity;
    pub(super) use crate::util::json::{items, text};
    pub(super) use crate::util::text::excerpt;
}
