//! Starts the server as its containment has it. One that will not start there is not started elsewhere.

use std::sync::Arc;
use std::time::Duration;

use super::{Audit, AuditError};
use crate::engine::progress::Progress;
use crate::protocol::client::{ConnectError, Connector, Greeting};
use crate::protocol::transport::Stop;
use crate::sandbox::Scratch;
use crate::sandbox::containment::{Containment, Denials};

/// The first instance has started, so one that takes longer is waiting for something that it will not get.
const PARALLEL_STARTUP: Duration = Duration::from_secs(20);

/// A server on a copy that ended or stayed silent before it answered.
#[derive(Debug, thiserror::Error)]
#[error("{source}")]
pub struct NotStarted {
    pub source: ConnectError,
    pub was_contained: bool,
    /// What the sandbox refused it, and what would allow that.
    pub denial: Option<String>,
    /// What it had no copy of.
    pub notices: Vec<String>,
}

impl Audit {
    /// Whether every launch so far was in the sandbox, as the next will be.
    pub fn is_contained(&self) -> bool {
        self.containment.as_ref().is_some_and(Containment::is_contained)
    }

    pub fn began_contained(&self) -> bool {
        self.containment.as_ref().is_some_and(Containment::began_contained)
    }

    pub(super) async fn launch(&mut self) -> Result<Greeting, AuditError> {
        if self.containment.as_ref().is_some_and(Containment::needs_install) {
            self.install().await?;
        }
        let mut started = self.start_in_either_home().await;
        if matches!(started, Err(AuditError::NotStarted(_))) {
            // With no network an install fails too, and the server's own words say more.
            if self.install().await.unwrap_or(false) {
                started = self.start_in_either_home().await;
            }
        }
        self.notices.extend(self.containment.iter().flat_map(Containment::notices));
        started
    }

    /// Ends the current instance; later ones run outside the sandbox, still on the copy.
    pub(super) async fn leave_sandbox(&mut self) {
        let harness = &mut self.fuzzer.harness;
        harness.close(Stop::Now).await;
        // The setup calls, and those that a suspect would replay, were only allowed because they were contained.
        harness.setup.clear();
        harness.take_suspects();
        self.containment.iter_mut().for_each(Containment::leave_sandbox);
        self.follow_containment();
    }

    /// The way to launch another contained instance, with a scratch folder of its own.
    pub(super) fn twin(&mut self, purpose: &str, denials: Denials) -> Option<(Connector, Arc<Scratch>)> {
        let (harness, containment) = (&self.fuzzer.harness, self.containment.as_ref()?);
        let twin = Arc::new(harness.scratch.twin(purpose)?);
        let mut connector = harness.connector.clone();
        connector.launcher = containment.launcher(&twin, &denials);
        connector.answers.roots = vec![twin.placeholders.fixture.clone().into()];
        connector.startup = connector.startup.min(PARALLEL_STARTUP);
        self.twins.push(twin.clone());
        Some((connector, twin))
    }

    fn follow_containment(&mut self) {
        let (Some(containment), harness) = (&self.containment, &mut self.fuzzer.harness) else { return };
        harness.connector.launcher = containment.launcher(&harness.scratch, &harness.denials);
        harness.sanitiser.exposed = !containment.is_contained();
    }

    async fn install(&mut self) -> Result<bool, AuditError> {
        let (Some(containment), harness) = (&mut self.containment, &self.fuzzer.harness) else { return Ok(false) };
        harness.announce(Progress::Step("installing the server".to_owned()));
        harness.scratch.reset().ok();
        Ok(containment.install(&harness.scratch, self.plan.startup).await?)
    }

    /// A server may need settings from the user's home. If that does not help, the first failure is the one to tell.
    async fn start_in_either_home(&mut self) -> Result<Greeting, AuditError> {
        let first = self.start().await;
        let has_exited =
            matches!(&first, Err(AuditError::NotStarted(failure)) if matches!(failure.source, ConnectError::Exited(_)));
        if !has_exited || !self.containment.as_mut().is_some_and(|containment| containment.use_real_home(true)) {
            return first;
        }
        let second = self.start().await;
        if second.is_err() {
            self.containment.iter_mut().for_each(|containment| _ = containment.use_real_home(false));
        }
        second.or(first)
    }

    async fn start(&mut self) -> Result<Greeting, AuditError> {
        self.follow_containment();
        let harness = &mut self.fuzzer.harness;
        if harness.launches > 0 {
            // What an abandoned launch did is not the audited server's doing.
            harness.take_suspects();
            harness.denials.clear();
            harness.scratch.reset().ok();
        }
        match (harness.connect().await, &self.containment) {
            (Err(source @ (ConnectError::Exited(_) | ConnectError::Silent { .. })), Some(containment)) => {
                let was_contained = containment.is_contained();
                let denial = was_contained.then(|| harness.denials.explain_start(source.stderr())).flatten();
                let denial = denial.map(|text| harness.sanitiser.places.contract(&text));
                Err(Box::new(NotStarted { source, was_contained, denial, notices: containment.copy_notices() }).into())
            }
            (connected, _) => Ok(connected?),
        }
    }
}
