//! A file's agents: a model, the servers that it may use, and what it is told.

use std::path::Path;
use std::rc::Rc;

use super::provider::Provider;
use super::server::Server;
use super::skill::Skill;
use super::source::Source;
use super::template::Scope;
use super::written::{self, Level, Text};
use crate::evals::Options;
use crate::util::yaml::Problem;

pub struct Agent {
    /// As reported. With several `--model`s, one written agent becomes several.
    pub name: String,
    /// What a test's `agent` says.
    pub written_name: String,
    pub provider: Provider,
    pub access: Vec<Access>,
    pub briefing: Briefing,
}

#[derive(Clone)]
pub struct Access {
    /// Among the plan's servers.
    pub server: usize,
    /// Empty for all.
    pub allowed_tools: Vec<String>,
}

/// What a suite's test file may also say of an agent.
#[derive(Clone, Default)]
pub struct Briefing {
    pub system_prompt: Option<String>,
    pub skill: Option<Rc<Skill>>,
    pub detection: Option<Detection>,
}

/// How questions in place of answers are found.
#[derive(Clone)]
pub struct Detection {
    /// `None` for the agent's own model.
    pub judge: Option<Provider>,
    pub is_error: bool,
}

/// What agents can refer to.
pub struct Roster<'a> {
    pub providers: &'a [Provider],
    pub servers: &'a [Server],
    /// The place of `--server`, where it was added to the file's servers: every agent gets it.
    pub added: Option<usize>,
    pub options: &'a Options,
}

impl Roster<'_> {
    pub fn agents(
        &self,
        given: &[written::Agent],
        scope: &mut Scope,
        source: &mut Source,
    ) -> Result<Vec<Agent>, Problem> {
        if given.is_empty() {
            return self.one_for_each_model(source);
        }
        source.check_unique("agent", given.iter().map(|agent| &agent.name))?;
        let mut agents = Vec::new();
        for agent in given {
            let providers = match agent.provider.as_ref().filter(|name| !name.value.is_empty()) {
                Some(name) => vec![Provider::find(self.providers, name, scope, source)?.clone()],
                None => self.options.models.iter().map(Provider::given).collect(),
            };
            let Text { line, value: written_name } = &agent.name;
            if providers.is_empty() {
                return Err(source.problem(
                    *line,
                    format!("the agent `{written_name}` has no `provider`; add one, or give --model"),
                ));
            }
            let (access, is_split) = (self.access(agent, scope, source)?, providers.len() > 1);
            for provider in providers {
                let name = if is_split { format!("{written_name} ({})", provider.name) } else { written_name.clone() };
                let (written_name, access) = (written_name.clone(), access.clone());
                let mut made = Agent { name, written_name, provider, access, briefing: Briefing::default() };
                made.briefing = self.briefing(&made, agent, scope, source)?;
                agents.push(made);
            }
        }
        Ok(agents)
    }

    /// The agent's briefing, with whatever `given` says in its place.
    pub fn briefing(
        &self,
        agent: &Agent,
        given: &written::Agent,
        scope: &mut Scope,
        source: &mut Source,
    ) -> Result<Briefing, Problem> {
        let mut briefing = agent.briefing.clone();
        if let Some(prompt) = &given.system_prompt {
            briefing.system_prompt = Some(source.template(prompt));
        }
        if let Some(written::Skill { path }) = &given.skill {
            agent.introduce(scope);
            let skill = Skill::read(Path::new(&scope.render(&path.value)));
            briefing.skill = Some(Rc::new(skill.map_err(|error| source.problem(path.line, error.to_string()))?));
        }
        if let Some(judging) = given.clarification_detection.as_ref().filter(|judging| judging.enabled) {
            let judge = Provider::judge(self.providers, judging, scope, source)?;
            briefing.detection = Some(Detection { judge, is_error: judging.level != Level::Info });
        }
        Ok(briefing)
    }

    /// For a file with no agents: each of its providers, or else each `--model`, with every server.
    fn one_for_each_model(&self, source: &Source) -> Result<Vec<Agent>, Problem> {
        let providers: Vec<_> = match self.providers {
            [] => self.options.models.iter().map(Provider::given).collect(),
            providers => providers.to_vec(),
        };
        if providers.is_empty() {
            return Err(source.problem(None, "it has no `providers` and no `agents`; add them, or give --model"));
        }
        if self.servers.is_empty() {
            return Err(source.problem(None, "it has no `servers`; add one, or give --server"));
        }
        let access: Vec<_> = (0..self.servers.len()).map(Access::full).collect();
        let agent = |provider: Provider| Agent {
            name: provider.name.clone(),
            written_name: provider.name.clone(),
            provider,
            access: access.clone(),
            briefing: Briefing::default(),
        };
        Ok(providers.into_iter().map(agent).collect())
    }

    fn access(&self, agent: &written::Agent, scope: &Scope, source: &Source) -> Result<Vec<Access>, Problem> {
        let mut access = Vec::new();
        for given in &agent.servers {
            let name = Text { line: given.name.line, value: scope.render(&given.name.value) };
            let server = match self.added {
                // The file has no servers, so any name can only mean this one.
                Some(0) => 0,
                _ => source.find("server", &name, self.servers.iter().map(|server| server.name.as_str()))?,
            };
            access.push(Access { server, allowed_tools: given.allowed_tools.clone() });
        }
        let missing = self.added.filter(|added| access.iter().all(|access| access.server != *added));
        access.extend(missing.map(Access::full));
        Ok(access)
    }
}

impl Agent {
    pub fn introduce(&self, scope: &mut Scope) {
        scope.set("AGENT_NAME", &self.name);
        scope.set("PROVIDER_NAME", &self.provider.name);
    }
}

impl Access {
    fn full(server: usize) -> Self {
        Self { server, allowed_tools: Vec::new() }
    }
}
