//! A file's sessions and their tests.

use std::time::Duration;

use super::agent::Agent;
use super::assertion::Assertion;
use super::json_path::JsonPath;
use super::source::Source;
use super::written;
use crate::util::text::excerpt;
use crate::util::yaml::Problem;

pub struct Session {
    pub name: String,
    pub allowed_tools: Option<Vec<String>>,
    pub tests: Vec<Test>,
}

pub struct Test {
    pub name: String,
    /// `None` for all.
    agent: Option<String>,
    pub prompt: String,
    pub start_delay: Duration,
    pub allowed_tools: Option<Vec<String>>,
    pub assertions: Vec<Assertion>,
    pub extractors: Vec<Extractor>,
}

pub struct Extractor {
    pub tool: String,
    pub path: JsonPath,
    pub variable: String,
}

impl Session {
    pub fn compile(given: &written::Session, agents: &[Agent], source: &mut Source) -> Result<Self, Problem> {
        let tests = given.tests.iter().map(|test| Test::compile(test, agents, source)).collect::<Result<_, _>>()?;
        Ok(Self { name: given.name.clone(), allowed_tools: given.allowed_tools.clone(), tests })
    }
}

impl Test {
    fn compile(given: &written::Test, agents: &[Agent], source: &mut Source) -> Result<Self, Problem> {
        let agent = given.agent.as_ref().filter(|name| !name.value.is_empty());
        if let Some(name) = agent {
            source.find("agent", name, agents.iter().map(|agent| agent.written_name.as_str()))?;
        }
        let extractors = given.extractors.iter().map(|extractor| {
            let path = JsonPath::compile(&extractor.path, source)?;
            Ok(Extractor { tool: extractor.tool.clone(), path, variable: extractor.variable_name.clone() })
        });
        let extractors = extractors.collect::<Result<_, Problem>>()?;
        let assertions = given.assertions.iter().map(|assertion| Assertion::compile(assertion, source));
        Ok(Self {
            assertions: assertions.collect::<Result<_, _>>()?,
            extractors,
            name: given.name.clone().unwrap_or_else(|| excerpt(&given.prompt.value, 60)),
            agent: agent.map(|name| name.value.clone()),
            prompt: source.template(&given.prompt),
            start_delay: source.duration(given.start_delay.as_ref()).unwrap_or_default(),
            allowed_tools: given.allowed_tools.clone(),
        })
    }

    pub fn is_for(&self, agent: &Agent) -> bool {
        self.agent.as_ref().is_none_or(|name| *name == agent.written_name)
    }
}
