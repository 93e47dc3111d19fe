//! Starts the server in the sandbox if that works, and outside it if not.

use std::sync::Arc;
use std::time::Duration;

use super::Audit;
use crate::client::{ConnectError, Connector, Dial, Greeting};
use crate::containment::{Denials, Grounds, Sandbox};
use crate::sandbox::Scratch;
use crate::target::CommandLine;
use crate::text::excerpt;
use crate::transport::Stop;

/// A contained launch downloads nothing, so a server that takes longer is waiting for something that it will not get.
const CONTAINED_STARTUP: Duration = Duration::from_secs(20);

/// How the server is being launched in the sandbox.
#[derive(Clone, Copy)]
pub struct Recipe {
    /// Which of the sandbox's dials works.
    dial: usize,
    pub shares_files: bool,
}

fn grounds(scratch: &Scratch, plan: &super::Plan, denials: Denials) -> Grounds {
    Grounds {
        scratch: scratch.root().to_owned(),
        home: scratch.home().to_owned(),
        temp: scratch.temp().to_owned(),
        decoy_port: scratch.placeholders.decoy_port().unwrap_or_default(),
        allowed: plan.allowed_net.clone(),
        denials: denials,
    }
}

impl Audit {
    pub(super) async fn launch(&mut self) -> Result<Greeting, ConnectError> {
        if let Some(line) = self.command.clone().filter(|_| self.plan.sandbox) {
            match self.launch_contained(&line).await {
                Ok(greeting) => return Ok(greeting),
                Err(why) => {
                    self.notices.push(format!("the server is not contained, so only read-only tools are called: {why}"))
                }
            }
        }
        self.leave_sandbox().await;
        self.fuzzer.harness.connect().await
    }

    /// Ends the current instance; later ones run uncontained.
    pub(super) async fn leave_sandbox(&mut self) {
        let harness = &mut self.fuzzer.harness;
        harness.close(Stop::Now).await;
        // The setup calls, and those that a suspect would replay, were only allowed because they were contained.
        harness.setup.clear();
        harness.take_suspects();
        harness.guard.exposed = true;
        self.recipe = None;
        (harness.connector.dial, harness.connector.startup) = (self.uncontained.clone(), self.plan.startup);
    }

    async fn launch_contained(&mut self, line: &CommandLine) -> Result<Greeting, String> {
        let sandbox =
            Sandbox::new(line, &grounds(&self.fuzzer.harness.scratch, &self.plan, self.fuzzer.harness.denials.clone()));
        let sandbox = sandbox.map_err(|unavailable| unavailable.to_string())?;
        let mut started = self.try_dials(sandbox.dials()).await;
        if started.is_err() && sandbox.may_need_warm_up() {
            // One launch that calls no tool lets the launcher fill its cache.
            self.leave_sandbox().await;
            self.fuzzer.harness.connect().await.map_err(|error| error.to_string())?;
            self.fuzzer.harness.close(Stop::Gently).await;
            started = self.try_dials(sandbox.dials()).await;
        }
        self.fuzzer.harness.guard.exposed = started.is_err();
        self.is_contained = started.is_ok();
        self.notices.extend(sandbox.caveats().into_iter().filter(|_| started.is_ok()));
        let (dial, greeting) = started.map_err(|failure| format!("it would not start in the sandbox ({failure})"))?;
        self.recipe = Some(Recipe { dial, shares_files: sandbox.shares_files() });
        Ok(greeting)
    }

    /// The way to launch another contained instance, with a scratch folder of its own.
    pub(super) fn twin(&mut self, purpose: &str, denials: Denials) -> Option<(Connector, Arc<Scratch>)> {
        let (harness, recipe) = (&self.fuzzer.harness, self.recipe?);
        let twin = Arc::new(harness.scratch.twin(purpose)?);
        let line = self.command.as_ref()?.map(|word| twin.moved_here(word));
        let mut connector = harness.connector.clone();
        connector.dial =
            Sandbox::new(&line, &grounds(&twin, &self.plan, denials)).ok()?.dials().into_iter().nth(recipe.dial)?;
        connector.answers.roots = vec![twin.placeholders.fixture.clone().into()];
        connector.startup = connector.startup.min(CONTAINED_STARTUP);
        self.twins.push(twin.clone());
        Some((connector, twin))
    }

    /// The first that works, by its number.
    async fn try_dials(&mut self, dials: Vec<Dial>) -> Result<(usize, Greeting), String> {
        let (harness, mut failure) = (&mut self.fuzzer.harness, String::new());
        for (number, dial) in dials.into_iter().enumerate() {
            // What an abandoned launch printed is not the audited server's doing.
            harness.take_suspects();
            harness.scratch.reset().ok();
            (harness.connector.dial, harness.connector.startup) = (dial, self.plan.startup.min(CONTAINED_STARTUP));
            match harness.connect().await {
                Ok(greeting) => {
                    harness.connector.startup = self.plan.startup;
                    return Ok((number, greeting));
                }
                Err(ConnectError::Exited(closure)) => {
                    let last_words = Some(crate::rules::last_words(&closure.stderr))
                        .filter(|words| !words.is_empty())
                        .or(closure.stderr.lines().last());
                    failure =
                        format!("it {}: {}", closure.how, excerpt(last_words.unwrap_or("with nothing on stderr"), 160));
                }
                Err(error) => return Err(error.to_string()),
            }
        }
        Err(failure)
    }
}
