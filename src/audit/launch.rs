//! Starts the server under its containment. If it will not start there, it is never retried with less.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::conformance::Passive;
use super::{AuditError, Live, NotStarted, Plan};
use crate::engine::progress::Progress;
use crate::engine::{Connection, Server};
use crate::protocol::client::{Answers, ConnectError, Connector, Greeting, Launcher};
use crate::protocol::target::Target;
use crate::protocol::transport::Stop;
use crate::sandbox::Scratch;
use crate::sandbox::{Containment, Denials};

/// How long a parallel instance may take to start. The first one did start, so a slower one is probably blocked by it.
const PARALLEL_STARTUP: Duration = Duration::from_secs(20);

pub struct Launch {
    /// `None` for a URL.
    containment: Option<Containment>,
    startup: Duration,
    /// The scratch folders of the parallel instances.
    parallel: Vec<Arc<Scratch>>,
}

impl Launch {
    /// With the server, which has not been started.
    pub(super) fn new(
        target: &Target,
        plan: &Plan,
        scratch: Arc<Scratch>,
    ) -> Result<(Self, Server<Connection<Passive>>), AuditError> {
        let (placeholders, denials) = (&scratch.placeholders, Denials::default());
        let (launcher, containment, words) = match target {
            Target::Command(line) => {
                let containment = Containment::new(line, plan.isolation, &plan.allowed_net, &scratch)?;
                let words = line.arguments.iter().chain(line.environment.iter().map(|(_, value)| value));
                (
                    containment.launcher(&scratch, &denials),
                    Some(containment),
                    words.map(|word| placeholders.expand(word)).collect(),
                )
            }
            Target::Remote(endpoint) => (Launcher::Remote(endpoint.clone()), None, Vec::new()),
        };
        let paths = words.iter().filter_map(|word| Some(PathBuf::from(&word[word.find(&placeholders.fixture)?..])));
        let own_files = paths.filter(|path| path.is_file()).collect();
        let answers = Answers { roots: vec![placeholders.fixture.clone().into()], ..Answers::default() };
        let connector = Connector { launcher, revision: plan.revision, answers, startup: plan.startup };
        let server =
            Server { own_files, ..Server::new(Connection::new(connector, plan.limits.timeout), scratch, denials) };
        Ok((Self { containment, startup: plan.startup, parallel: Vec::new() }, server))
    }

    /// Whether every launch so far was in the sandbox, as the next will be.
    pub fn is_contained(&self) -> bool {
        self.containment.as_ref().is_some_and(Containment::is_contained)
    }

    pub fn began_contained(&self) -> bool {
        self.containment.as_ref().is_some_and(Containment::began_contained)
    }

    pub(super) fn notices(&self) -> Vec<String> {
        self.containment.iter().flat_map(Containment::notices).collect()
    }

    /// Rewrites the paths of a parallel instance's scratch folder to those of the first instance's.
    pub(super) fn moved_back(&self, text: &str) -> String {
        self.parallel.iter().fold(text.to_owned(), |text, scratch| scratch.moved_back(&text))
    }

    pub(super) async fn start(&mut self, engine: &mut Live) -> Result<Greeting, AuditError> {
        if self.containment.as_ref().is_some_and(Containment::needs_install) {
            self.install(engine).await?;
        }
        let started = self.start_in_either_home(engine).await;
        // Without a network the install fails too, and the server's own error is more useful.
        if matches!(started, Err(AuditError::NotStarted(_))) && self.install(engine).await.unwrap_or(false) {
            return self.start_in_either_home(engine).await;
        }
        started
    }

    /// Ends the current instance; later ones run outside the sandbox, still on the copy.
    pub(super) async fn leave_sandbox(&mut self, engine: &mut Live) {
        engine.close(Stop::Now).await;
        // The prelude, and the calls that a candidate would repeat, were allowed only because they were contained.
        engine.prelude.steps.clear();
        engine.observer.take();
        self.containment.iter_mut().for_each(Containment::leave_sandbox);
        self.aim(engine);
    }

    /// Another contained instance, with a scratch folder of its own. It has not been started.
    pub(super) fn parallel(&mut self, engine: &Live, purpose: &str) -> Option<Server<Connection<Passive>>> {
        let (first, containment, denials) = (&engine.server, self.containment.as_ref()?, Denials::default());
        let scratch = Arc::new(first.scratch.duplicate(purpose)?);
        let mut connector = first.session.connector.clone();
        connector.launcher = containment.launcher(&scratch, &denials);
        connector.answers.roots = vec![scratch.placeholders.fixture.clone().into()];
        connector.startup = connector.startup.min(PARALLEL_STARTUP);
        self.parallel.push(scratch.clone());
        Some(first.fork(first.session.fork(connector), scratch, denials))
    }

    /// Makes the engine's next launch use the current containment.
    fn aim(&self, Live { server, sanitiser, .. }: &mut Live) {
        if let Some(containment) = &self.containment {
            server.session.connector.launcher = containment.launcher(&server.scratch, &server.denials);
            sanitiser.exposed = !containment.is_contained();
        }
    }

    async fn install(&mut self, engine: &Live) -> Result<bool, AuditError> {
        let Some(containment) = &mut self.containment else { return Ok(false) };
        engine.announce(Progress::Step("installing the server".to_owned()));
        engine.server.scratch.reset().ok();
        Ok(containment.install(&engine.server.scratch, self.startup).await?)
    }

    /// A server may need settings from the user's home. If that does not help, the first failure is the one to tell.
    async fn start_in_either_home(&mut self, engine: &mut Live) -> Result<Greeting, AuditError> {
        let first = self.start_once(engine).await;
        let has_exited =
            matches!(&first, Err(AuditError::NotStarted(failure)) if matches!(failure.source, ConnectError::Exited(_)));
        if !has_exited || !self.containment.as_mut().is_some_and(|containment| containment.use_real_home(true)) {
            return first;
        }
        let second = self.start_once(engine).await;
        if second.is_err() {
            self.containment.iter_mut().for_each(|containment| _ = containment.use_real_home(false));
        }
        second.or(first)
    }

    async fn start_once(&self, engine: &mut Live) -> Result<Greeting, AuditError> {
        self.aim(engine);
        if engine.server.launches > 0 {
            // Discard the events of the abandoned launch: they are not the audited server's.
            engine.observer.take();
            engine.server.denials.clear();
            engine.server.scratch.reset().ok();
        }
        match (engine.connect().await, &self.containment) {
            (Err(source @ (ConnectError::Exited(_) | ConnectError::Silent { .. })), Some(containment)) => {
                let was_contained = containment.is_contained();
                let denial = was_contained.then(|| engine.server.denials.explain_start(source.stderr())).flatten();
                let denial = denial.map(|text| engine.sanitiser.placeholders.contract(&text));
                Err(Box::new(NotStarted { source, was_contained, denial, notices: containment.copy_notices() }).into())
            }
            (connected, _) => Ok(connected?),
        }
    }
}
