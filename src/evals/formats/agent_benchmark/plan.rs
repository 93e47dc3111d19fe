//! A test file or a suite with every reference resolved. Loading launches nothing and needs no key.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::agent::{Agent, Briefing, Roster};
use super::provider::Provider;
use super::server::{Route, Server};
use super::session::Session;
use super::source::Source;
use super::template::{Escaping, Scope};
use super::written::{self, File, Pairs, VariablePolicy};
use crate::evals::Options;
use crate::util::json;
use crate::util::secrets::Secrets;
use crate::util::text::{count, stable_hash};
use crate::util::yaml::{Document, Located, Problem, ReadError, WEIGHT_LIMIT};

const MAX_ITERATIONS: u32 = 10;
/// The original waits for ever.
const TOOL_TIMEOUT: Duration = Duration::from_secs(600);
const VARIABLE_LIMIT: usize = 1000;
/// Tests times agents.
const RUN_LIMIT: usize = 20_000;

pub struct Plan {
    /// The file's name alone, which is the same from any directory.
    pub name: String,
    pub servers: Vec<Server>,
    pub agents: Vec<Agent>,
    pub files: Vec<TestFile>,
    pub settings: Settings,
    pub success_rate: Option<f64>,
    pub reviewer: Option<Provider>,
    pub secrets: Secrets,
    /// What the servers' templates drew.
    pub varying: Vec<(String, String)>,
    pub notices: Vec<String>,
}

pub struct TestFile {
    pub path: PathBuf,
    /// As the suite names it; empty outside a suite.
    pub member: String,
    pub folder: PathBuf,
    pub variables: Pairs,
    /// One for each agent.
    pub briefings: Vec<Briefing>,
    pub sessions: Vec<Session>,
}

pub struct Settings {
    pub max_iterations: u32,
    pub tool_timeout: Duration,
    pub test_delay: Duration,
    pub session_delay: Duration,
}

impl Plan {
    pub fn load(document: &Document, options: &Options, warnings: &mut Vec<Problem>) -> Result<Self, ReadError> {
        let (given, mut source) = read(document, warnings)?;
        let name = document.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (secrets, mut notices) = (Secrets::default(), Vec::new());
        let scope_in = |folder: &Path, variables: &Pairs| {
            let mut scope =
                Scope::new(stable_hash(&[&options.seed.to_string(), &name]), folder, Escaping::None, &secrets);
            scope.define(variables);
            scope
        };
        let mut scope = scope_in(&source.folder(), &given.variables);

        source.check_unique("provider", given.providers.iter().map(|provider| &provider.name))?;
        source.check_unique("server", given.servers.iter().map(|server| &server.name))?;
        let providers =
            given.providers.iter().map(|given| Provider::compile(given, &scope, &secrets, options, &source));
        let providers: Vec<_> = providers.collect::<Result<_, _>>()?;
        let servers = given.servers.iter().map(|given| Server::compile(given, &scope, &secrets, &mut source));
        let mut servers: Vec<_> = servers.collect::<Result<_, _>>()?;
        let added = take_target(&mut servers, options, &name, &mut notices);
        let varying = scope.varying().into_iter().map(|(name, value)| (format!("server_{name}"), value)).collect();

        let roster = Roster { providers: &providers, servers: &servers, added, options };
        let agents = roster.agents(&given.agents, &mut scope, &mut source)?;
        let takes_models = given.agents.iter().any(|agent| agent.provider.is_none());
        if !options.models.is_empty() && !providers.is_empty() && !takes_models {
            notices.push(format!("{name} names its own providers, so --model is not used for it"));
        }

        let (mut files, mut weight) = (Vec::new(), document.weight);
        if !given.sessions.is_empty() || given.test_files.is_empty() {
            let briefings = agents.iter().map(|agent| agent.briefing.clone()).collect();
            files.push(TestFile::compile(&given, given.variables.clone(), briefings, &agents, &mut source)?);
        }
        let shared_weight: usize = ["variables", "agents"]
            .into_iter()
            .filter_map(|key| document.root.get(key))
            .map(|node| json::footprint(&node.to_json()))
            .sum();
        for Located { line, value: member } in &given.test_files {
            let document = Document::read(&member_path(document, member)).map_err(|error| match error {
                ReadError::File(error) => source.problem(*line, error.to_string()),
                ReadError::Content(problem) => problem,
            })?;
            // Each file gets its own copy of the suite's variables and agents.
            weight += document.weight + shared_weight;
            if weight > WEIGHT_LIMIT {
                let cause = format!("with its test files, this takes over {} MiB of memory", WEIGHT_LIMIT >> 20);
                return Err(source.problem(*line, cause).into());
            }
            let (own, mut source) = read(&document, source.warnings)?;
            let variables = merge(&given, &own, &mut source);
            let mut scope = scope_in(&source.folder(), &variables);
            let briefings =
                agents.iter().map(|agent| match own.agents.iter().find(|own| own.name.value == agent.written_name) {
                    Some(own) => roster.briefing(agent, own, &mut scope, &mut source),
                    None => Ok(agent.briefing.clone()),
                });
            let briefings = briefings.collect::<Result<_, _>>()?;
            let file = TestFile::compile(&own, variables, briefings, &agents, &mut source)?;
            files.push(TestFile { member: member.clone(), ..file });
        }

        let sessions = files.iter().flat_map(|file| &file.sessions);
        if sessions.map(|session| session.tests.len().max(1)).sum::<usize>() * agents.len() > RUN_LIMIT {
            let cause = format!("its tests, times its agents, are over {}", count(RUN_LIMIT, "run"));
            return Err(source.problem(None, cause).into());
        }

        let reviewer = match &given.ai_summary {
            judging if judging.enabled => Provider::judge(&providers, judging, &scope, &source)?
                .or_else(|| agents.first().map(|agent| agent.provider.clone())),
            _ => None,
        };
        let settings = Settings::compile(&given.settings, options, &mut source);
        let success_rate = success_rate(&given.criteria, &source)?;
        Ok(Self { name, servers, agents, files, settings, success_rate, reviewer, secrets, varying, notices })
    }
}

impl TestFile {
    fn compile(
        given: &File,
        variables: Pairs,
        briefings: Vec<Briefing>,
        agents: &[Agent],
        source: &mut Source,
    ) -> Result<Self, Problem> {
        let sessions = given.sessions.iter().map(|session| Session::compile(session, agents, source));
        let sessions: Vec<_> = sessions.collect::<Result<_, _>>()?;
        if sessions.iter().all(|session| session.tests.is_empty()) {
            return Err(source.problem(None, "it has no tests; they go under `sessions`"));
        }
        let (path, folder) = (source.path.to_owned(), source.folder());
        Ok(Self { path, member: String::new(), folder, variables, briefings, sessions })
    }
}

impl Settings {
    fn compile(given: &written::Settings, options: &Options, source: &mut Source) -> Self {
        let written = [&given.tool_timeout, &given.tool_tool_timeout, &given.timeout].into_iter().flatten().next();
        let tool_timeout = source.duration(written).filter(|limit| !limit.is_zero());
        Self {
            max_iterations: if given.max_iterations == 0 { MAX_ITERATIONS } else { given.max_iterations },
            tool_timeout: options.timeout.or(tool_timeout).unwrap_or(TOOL_TIMEOUT),
            test_delay: source.duration(given.test_delay.as_ref()).unwrap_or_default(),
            session_delay: source.duration(given.session_delay.as_ref()).unwrap_or_default(),
        }
    }
}

fn read<'a>(document: &'a Document, warnings: &'a mut Vec<Problem>) -> Result<(File, Source<'a>), Problem> {
    let given: File = document.decode(warnings)?;
    let mut source = Source { path: &document.path, warnings };
    if let Some((_, excess)) = given.variables.0.get(VARIABLE_LIMIT) {
        return Err(source.problem(excess.line, format!("there are more than {VARIABLE_LIMIT} variables")));
    }
    given.variables.0.iter().for_each(|(_, text)| drop(source.template(text)));
    Ok((given, source))
}

/// Puts `--server` in place of the one MCP server. Where there is none, adds it and returns its place.
fn take_target(servers: &mut Vec<Server>, options: &Options, file: &str, notices: &mut Vec<String>) -> Option<usize> {
    let target = options.target.as_ref()?;
    match &mut servers.iter_mut().filter(|server| server.is_mcp()).collect::<Vec<_>>()[..] {
        [] => {
            servers.push(Server::given(target));
            return Some(servers.len() - 1);
        }
        [only] => only.route = Route::Mcp(target.clone()),
        _ => notices.push(format!("{file} has several MCP servers, so it runs on those and not on --server")),
    }
    None
}

fn merge(suite: &File, member: &File, source: &mut Source) -> Pairs {
    let (shared, own) = (&suite.variables.0[..], &member.variables.0[..]);
    let (weak, strong) = match suite.settings.variable_policy {
        VariablePolicy::SuiteOnly => (&[][..], shared),
        VariablePolicy::TestOnly => (&[][..], own),
        VariablePolicy::MergeTestPriority => (shared, own),
        VariablePolicy::MergeSuitePriority => (own, shared),
    };
    let unbeaten = weak.iter().filter(|(name, _)| strong.iter().all(|(other, _)| other != name));
    let merged: Vec<_> = unbeaten.chain(strong).cloned().collect();
    if let Some((name, text)) = own.iter().find(|(name, _)| merged.iter().all(|(kept, _)| kept != name)) {
        source.warn(text.line, format!("`{name}` is dropped, since the suite's `variable_policy` is suite-only"));
    }
    Pairs(merged)
}

fn success_rate(criteria: &written::Criteria, source: &Source) -> Result<Option<f64>, Problem> {
    match criteria.success_rate {
        Some(Located { line, value }) if !(0.0..=1.0).contains(&value) => {
            Err(source.problem(line, "`success_rate` is a fraction from 0 to 1, such as 0.8"))
        }
        ref rate => Ok(rate.as_ref().map(|rate| rate.value)),
    }
}

pub fn member_path(suite: &Document, name: &str) -> PathBuf {
    suite.path.parent().unwrap_or(Path::new("")).join(name.replace('\\', "/"))
}
