//! The report on a server that wants credentials that we do not have.

use super::{Audit, AuditError};
use crate::checks::conformance;
use crate::protocol::client::{ConnectError, Greeting};
use crate::protocol::target::{Target, TransportKind};
use crate::report::Area;

impl Audit {
    /// If the error is a refusal to let us in, runs the checks that need no token, so that there is still a report.
    pub(super) async fn check_from_outside(&mut self, error: &AuditError) {
        let (AuditError::Connect(ConnectError::Unauthorized { .. }), Target::Remote(endpoint)) = (error, &self.target)
        else {
            return;
        };
        if !self.runs(Area::Conformance) || self.plan.lint_only {
            return;
        }
        // Known already if the server asks for a token only once it is connected.
        let revision = self.fuzzer.harness.connector.revision;
        self.outside = Some(conformance::from_outside(endpoint, revision, self.plan.limits.timeout).await);
        self.notices.push(format!("{error}, so only the checks that need none were run"));
        self.greeting.get_or_insert_with(|| Greeting {
            name: endpoint.url.origin().ascii_serialization(),
            version: String::new(),
            protocol_version: "unknown".to_owned(),
            transport: endpoint.transport.unwrap_or(TransportKind::Http).into(),
            capabilities: serde_json::Value::Null,
        });
    }
}
