//! One run of one task by one model: the state, the agent, the verifier and the clean-up.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::states::{self, Service, SetUpError, Site, State, Undo, commands, postgres, variable};
use super::store::Store;
use super::task::Task;
use super::verifier::Verifier;
use super::{messages, variables};
use crate::evals::agent::{Assignment, Conversation, Ending, Equipped};
use crate::evals::model::Message;
use crate::evals::providers::ModelSpec;
use crate::evals::{Context, Server, ServerSpec};
use crate::protocol::client::Answers;
use crate::protocol::target::Target;
use crate::report::{EvalTest, TestStatus};
use crate::sandbox::{self};
use crate::util::placeholders::FIXTURE;
use crate::util::text;

const MAX_TURNS: u32 = 100;
const TOOL_TIMEOUT: Duration = Duration::from_secs(60);
const TASK_TIMEOUT: Duration = Duration::from_secs(3600);
/// The default servers are downloaded at their first launch.
const STARTUP: Duration = Duration::from_secs(120);
const INSTRUCTIONS: &str = "Do the whole task with the tools. Nobody is there to answer questions.";

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub task: &'a Task,
    pub model: &'a ModelSpec,
    pub context: &'a Context,
    pub store: Option<&'a Store>,
}

/// A run's private folder, which is removed on drop.
struct TaskFolder(PathBuf);

impl Attempt<'_> {
    pub fn service(&self) -> &'static dyn Service {
        states::service(&self.task.service).unwrap_or(&commands::Custom)
    }

    pub fn is_isolated(&self) -> bool {
        let task = self.task;
        let is_plain = || task.set_up.is_none() && task.tear_down.is_none() && !postgres::shares_server(task);
        self.service().is_isolated()
            && !matches!(self.context.options.target, Some(Target::Remote(_)))
            && task.is_isolated.unwrap_or_else(is_plain)
    }

    pub async fn resume_or_run(self, test: EvalTest) -> EvalTest {
        let slot = match self.store.map(|store| store.slot(&self, &test)).transpose() {
            Ok(slot) => slot,
            Err(error) => return test.ended(TestStatus::Errored, error.to_string()),
        };
        if let Some(earlier) = slot.as_ref().and_then(|slot| slot.earlier()) {
            return EvalTest { file: test.file, ..earlier };
        }
        let (undo, mut history, mut test) = (Undo::default(), Vec::new(), test);
        if let Err(SetUpError(reason)) = self.run(&mut test, &undo, &mut history).await {
            test = test.ended(TestStatus::Errored, reason);
        }
        // Before the clean-up, so that a stop during it does not lose the result.
        if let Some(Err(error)) = slot.map(|slot| slot.keep(&test, &messages::render(&history))) {
            self.context.not_kept("A result", error);
        }
        for error in undo.finish().await {
            self.context.notice(format!("The start state of {} may be left behind: {error}", test.name));
        }
        test
    }

    async fn run(&self, test: &mut EvalTest, undo: &Undo, history: &mut Vec<Message>) -> Result<(), SetUpError> {
        let Self { task, context, .. } = *self;
        let verifier = Verifier::of(task)?;
        self.service().check(task, &context.options)?;

        let name = state_name();
        let no_room = |error: io::Error| SetUpError(format!("could not write in the temporary folder: {error}"));
        let folder = TaskFolder::open(&name, undo).map_err(no_room)?;
        let site = Site { task, context, name: &name, folder: &folder, undo };
        let mut state = self.service().set_up(site).await?;
        commands::extend(&mut state, site).await?;

        let server = self.connect(&state, site).await?;
        let conversation = self.converse(&server, &state, site, test.trial, history).await;
        server.close().await;
        let conversation = conversation?;
        *test = conversation.describe(std::mem::take(test));
        if let Ending::Provider(error) = &conversation.ending {
            return Err(SetUpError(error.to_string()));
        }

        let transcript = site.aside("messages.json");
        std::fs::write(&transcript, messages::render(history)).map_err(no_room)?;
        let check = verifier.judge(&state, &transcript).await?;
        *test = std::mem::take(test).judged(vec![check]);
        if let (Some(reason), Some(shortfall)) = (&mut test.reason, conversation.ending.shortfall()) {
            *reason = format!("{shortfall}; {reason}");
        }
        Ok(())
    }

    async fn connect(&self, state: &State, site: Site<'_>) -> Result<Server, SetUpError> {
        let target = (self.context.options.target.clone())
            .or_else(|| self.task.server.clone().map(Target::Command))
            .or_else(|| state.server.clone())
            .ok_or_else(|| SetUpError("it names no server: give --server, or server in its meta.json".to_owned()))?;
        let target = match target {
            Target::Command(line) => {
                let mut line = line.map(|word| variables::fill(word, &state.server_variables));
                line.environment = [variables::fallbacks(), &line.environment, &state.server_variables].concat();
                let folder = site.folder.to_string_lossy();
                Target::Command(line.map(|word| word.replace(&*folder, FIXTURE)))
            }
            remote => remote,
        };
        let spec = ServerSpec {
            target,
            fixture: Some(site.folder.to_string_lossy().into_owned()),
            answers: Answers { roots: vec![site.folder.to_owned()], ..Answers::default() },
            startup: STARTUP,
        };
        self.context.connect(spec).await.map_err(|error| {
            let last_words = error.stderr().trim().lines().last().map(|line| format!(": {}", text::clip(line, 300)));
            SetUpError(format!("{error}{}", last_words.unwrap_or_default()))
        })
    }

    async fn converse(
        &self,
        server: &Server,
        state: &State,
        site: Site<'_>,
        trial: u32,
        history: &mut Vec<Message>,
    ) -> Result<Conversation, SetUpError> {
        let Self { task, model, context, .. } = *self;
        let mut varying = vec![variable("fixture", site.folder)];
        varying.extend(state.varying.iter().cloned().chain([variable("state", site.name)]));
        let description = variables::fill(&task.description, &[&state.verifier_variables[..], &varying].concat());
        let (prompt, tools) = (format!("{description}\n\n{}", state.note), self.tools(server)?);
        let assignment = Assignment {
            key: format!("{} #{trial}", task.name()),
            model,
            system: Some(INSTRUCTIONS),
            prompt: prompt.trim_end(),
            tools: &tools,
            max_turns: MAX_TURNS,
            tool_timeout: context.options.timeout.unwrap_or(TOOL_TIMEOUT),
            time_limit: Some(context.options.mcpmark.task_timeout.unwrap_or(TASK_TIMEOUT)),
            varying,
        };
        Ok(context.converse(assignment, history).await)
    }

    fn tools<'s>(&self, server: &'s Server) -> Result<Vec<Equipped<'s>>, SetUpError> {
        let (wanted, listed) = (&self.task.tools, || server.tools.iter().map(|tool| &tool.name));
        let nearest = |name| text::nearest(name, listed());
        if listed().next().is_none() {
            return Err(SetUpError("the server lists no tools".to_owned()));
        }
        if let Some(missing) = wanted.iter().find(|name| listed().all(|tool| tool != *name)) {
            let hint = nearest(missing).map(|name| format!("; the nearest is {name}")).unwrap_or_default();
            return Err(SetUpError(format!("its meta.json asks for the tool {missing}, which the server lacks{hint}")));
        }
        Ok(Equipped::served_by(server)
            .filter(|offered| wanted.is_empty() || wanted.contains(&offered.tool.name))
            .collect())
    }
}

impl TaskFolder {
    /// Gives the state's folder inside it. It lasts until all else is undone.
    fn open(name: &str, undo: &Undo) -> io::Result<PathBuf> {
        let root = std::env::temp_dir().canonicalize()?.join(name);
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&root)?;
        let folder = root.join("state");
        undo.keep(Self(root));
        std::fs::create_dir(&folder).map(|()| folder)
    }
}

impl Drop for TaskFolder {
    fn drop(&mut self) {
        sandbox::remove(&self.0).ok();
    }
}

/// Letters only. With digits it would look like a key, and be masked in the paths that the model is given.
fn state_name() -> String {
    let random = RandomState::new().hash_one(());
    let letters = (0..16).map(|nibble| char::from(b'a' + (random >> (4 * nibble) & 15) as u8));
    "mcp_audit_".chars().chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::secrets::Secrets;

    #[test]
    fn a_states_name_is_not_taken_for_a_secret() {
        let (name, secrets) = (state_name(), Secrets::default());
        secrets.add_setting("MCP_STATE_NAME", &name);
        secrets.add_setting("DATABASE_URI", &format!("postgresql://localhost/{name}"));
        assert_eq!(secrets.redact(&name), name);
        assert_ne!(state_name(), name);
    }
}
