//! The conformance section for a server that would not let us in.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::check::skip;
use super::pages::authorization;
use super::{Monitor, Summary};
use crate::protocol::auth::Signs;
use crate::protocol::client::Revision;
use crate::protocol::target::{Endpoint, TransportKind};
use crate::report::{CheckResult, Conformance, Finding};

/// `revision` is the one that the user named, since the server has not said.
pub async fn from_outside(
    endpoint: &Endpoint,
    revision: Option<Revision>,
    limit: Duration,
) -> (Conformance, Vec<Finding>) {
    let signs = Signs::read(endpoint, limit).await;
    // The revision that asks least of what was seen.
    let is_early = signs.as_ref().is_ok_and(|signs| signs.hosts_issuer);
    let scored = revision.unwrap_or(if is_early { Revision::Mar2025 } else { Revision::NEWEST_LEGACY });
    let transport = endpoint.transport.unwrap_or(TransportKind::Http);
    let mut monitor = Monitor::default();
    for (check, judge) in authorization::judges().filter(|(check, _)| check.out_of_scope(scored, transport).is_none()) {
        let signs = signs.as_ref().map_err(|error| skip(error.to_string()));
        monitor.record(scored, check, signs.and_then(|signs| authorization::judge(judge, signs, scored)));
    }
    let (mut section, findings) = Summary {
        monitor: &monitor,
        scored,
        transport,
        support: &BTreeMap::new(),
        capabilities: &Value::Null,
        was_probed: false,
        fuzzed: &[],
        reported: &[],
        called: &[],
    }
    .write();
    for result in
        section.checks.iter_mut().filter(|result| !authorization::judges().any(|(check, _)| check.id == result.id))
    {
        result.reason = Some(CheckResult::NEEDS_CREDENTIALS.to_owned());
    }
    // No revision was tried.
    section.revisions.iter_mut().for_each(|row| (row.passed, row.failed, row.failed_by_sdk) = Default::default());
    (section, findings)
}
