//! One agent's way through one session: its tests share a history and what they extract.

use tokio::time::sleep;

use super::agent::{Agent, Briefing};
use super::assertion::{Assertion, Clarification, Evidence};
use super::judge;
use super::plan::{Plan, TestFile};
use super::session::{Session, Test};
use super::template::{Escaping, Scope};
use crate::evals::Context;
use crate::evals::agent::{Assignment, Conversation, Ending, Equipped};
use crate::evals::model::Message;
use crate::report::{EvalFormat, EvalTest, TestStatus};
use crate::util::text::stable_hash;

pub struct Visit<'a> {
    pub plan: &'a Plan,
    pub file: &'a TestFile,
    pub agent: &'a Agent,
    /// The agent's position in the plan.
    pub seat: usize,
    pub briefing: &'a Briefing,
    pub session: &'a Session,
    /// The session's position in its file.
    pub number: usize,
    pub trial: u32,
    /// The place of its first test in the report.
    pub position: usize,
}

/// What the agent's servers give it.
pub struct Kit<'a> {
    pub tools: Vec<Equipped<'a>>,
    pub fixture: Option<&'a str>,
}

/// What lasts from test to test.
struct State<'a> {
    tools: Vec<Equipped<'a>>,
    scope: Scope,
    system: String,
    history: Vec<Message>,
}

impl<'a> Visit<'a> {
    /// Those of this agent, with their positions in the session.
    pub fn tests(&self) -> impl Iterator<Item = (usize, &'a Test)> {
        self.session.tests.iter().enumerate().filter(|(_, test)| test.is_for(self.agent))
    }

    pub fn entry(&self, test: &Test) -> EvalTest {
        EvalTest {
            name: test.name.clone(),
            format: EvalFormat::AgentBenchmark,
            file: self.file.path.display().to_string(),
            session: Some(self.session.name.clone()).filter(|name| !name.is_empty()),
            agent: Some(self.agent.name.clone()),
            model: Some(self.agent.provider.model.title()),
            trial: self.trial,
            ..EvalTest::default()
        }
    }

    /// Without a kit, each test is errored for the reason given.
    pub async fn run(&self, kit: Result<Kit<'a>, String>, context: &Context, record: &dyn Fn(usize, EvalTest)) {
        let mut state = kit.map(|kit| self.begin(kit, context));
        for (position, (number, test)) in self.tests().enumerate() {
            let ready = match &mut state {
                Ok(ready) => ready,
                Err(reason) => {
                    record(self.position + number, self.entry(test).ended(TestStatus::Errored, reason.as_str()));
                    continue;
                }
            };
            if position > 0 {
                sleep(self.plan.settings.test_delay).await;
            }
            sleep(test.start_delay).await;
            let key = format!("{}/{} {}", self.key(), number + 1, test.name);
            let conversation = self.converse(test, &key, ready, context).await;
            let entry = conversation.describe(self.entry(test));
            let result = if let Ending::Provider(error) = &conversation.ending {
                // The later tests would fail for want of what this one was to do.
                state = Err(format!("`{}`, earlier in its session, could not run: {error}", test.name));
                entry.ended(TestStatus::Errored, error.to_string())
            } else {
                self.extract(test, &conversation, &mut ready.scope, context);
                match self.clarification(test, &key, &conversation, ready, context).await {
                    Ok(clarification) => judged(entry, test, &conversation, clarification, ready),
                    Err(cause) => entry.ended(TestStatus::Errored, format!("the clarification judge failed: {cause}")),
                }
            };
            record(self.position + number, result);
        }
    }

    fn key(&self) -> String {
        let (file, agent, session) = (&self.plan.name, &self.agent.name, &self.session.name);
        let member = if self.file.member.is_empty() { String::new() } else { format!("/{}", self.file.member) };
        format!("{file}{member}/{agent}/trial {}/{} {session}", self.trial, self.number + 1)
    }

    fn begin(&self, Kit { mut tools, fixture }: Kit<'a>, context: &Context) -> State<'a> {
        let seed = stable_hash(&[&context.options.seed.to_string(), &self.key()]);
        let mut scope = Scope::new(seed, &self.file.folder, Escaping::Html, &context.secrets);
        if let Some(fixture) = fixture {
            scope.set_varying("fixture", fixture);
        }
        scope.define(&self.file.variables);
        self.agent.introduce(&mut scope);
        scope.set("SESSION_NAME", &self.session.name);
        let mut parts = Vec::new();
        if let Some(skill) = &self.briefing.skill {
            scope.set_varying("SKILL_DIR", &skill.folder.to_string_lossy());
            parts.push(skill.text.clone());
            tools.extend(skill.tools());
        }
        parts.extend(self.briefing.system_prompt.iter().map(|prompt| scope.render(prompt)));
        State { tools, scope, system: parts.join("\n\n"), history: Vec::new() }
    }

    async fn converse(&self, test: &Test, key: &str, state: &mut State<'_>, context: &Context) -> Conversation {
        for equipped in &mut state.tools {
            let mut lists = self.session.allowed_tools.iter().chain(&test.allowed_tools);
            equipped.is_hidden = lists.any(|allowed| !allowed.contains(&equipped.tool.name));
        }
        let prompt = state.scope.render(&test.prompt);
        if context.secrets.appear_in(&prompt) {
            let (file, test) = (&self.plan.name, &test.name);
            context.notice(format!("{file}: the prompt of `{test}` holds a secret, which the model is not shown"));
        }
        let assignment = Assignment {
            key: key.to_owned(),
            model: &self.agent.provider.model,
            system: Some(state.system.as_str()).filter(|system| !system.is_empty()),
            prompt: &prompt,
            tools: &state.tools,
            max_turns: self.plan.settings.max_iterations,
            tool_timeout: self.plan.settings.tool_timeout,
            time_limit: None,
            varying: self.varying(&state.scope),
        };
        context.converse(assignment, &mut state.history).await
    }

    fn varying(&self, scope: &Scope) -> Vec<(String, String)> {
        let mut varying = scope.varying();
        let of_servers = self.plan.varying.iter().filter(|(_, value)| varying.iter().all(|(_, own)| own != value));
        varying.extend(of_servers.cloned().collect::<Vec<_>>());
        varying
    }

    fn extract(&self, test: &Test, conversation: &Conversation, scope: &mut Scope, context: &Context) {
        for extractor in &test.extractors {
            let calls = conversation.calls().filter(|made| made.call.name == extractor.tool);
            // The last call that gave a value, or else the last call.
            let reading = calls.map(|made| extractor.path.read(made)).max_by_key(Result::is_ok);
            match reading.unwrap_or_else(|| Err(format!("`{}` was not called", extractor.tool))) {
                Ok(value) => scope.set_varying(&extractor.variable, &value),
                Err(cause) => context.notice(format!(
                    "{}: `{}` gave {} no value for `{}`: {cause}",
                    self.plan.name, test.name, self.agent.name, extractor.variable
                )),
            }
        }
    }

    /// The judge is paid only where its word can change the verdict.
    async fn clarification(
        &self,
        test: &Test,
        key: &str,
        conversation: &Conversation,
        state: &State<'_>,
        context: &Context,
    ) -> Result<Clarification, String> {
        let matters = !conversation.answer.trim().is_empty() && test.assertions.iter().any(Assertion::needs_judge);
        let Some(detection) = self.briefing.detection.as_ref().filter(|_| matters) else {
            return Ok(Clarification::NotAsked);
        };
        let judge = detection.judge.as_ref().unwrap_or(&self.agent.provider);
        let asked = judge::is_question(judge, key, conversation, self.varying(&state.scope), context).await?;
        Ok(if asked { Clarification::Asked { is_error: detection.is_error } } else { Clarification::NotAsked })
    }
}

fn judged(entry: EvalTest, test: &Test, conversation: &Conversation, asked: Clarification, state: &State) -> EvalTest {
    let tools = state.tools.iter().map(|equipped| equipped.tool.name.as_str()).collect();
    let evidence = Evidence::new(conversation, tools, asked);
    let mut result = entry.judged(test.assertions.iter().map(|it| it.check(&evidence, &state.scope)).collect());
    if let (Some(reason), Some(shortfall)) = (&mut result.reason, conversation.ending.shortfall())
        && !reason.contains(&shortfall)
    {
        *reason += &format!(" ({shortfall})");
    }
    result
}
