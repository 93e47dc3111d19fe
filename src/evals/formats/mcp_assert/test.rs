//! From a file to the one test that it stands for.

use std::time::Duration;

use super::expect::Expect;
use super::file::{Call, Completion, File, Logging, Notifications, Prompts, Resources, Step};
use super::server_block::{MockModel, ServerBlock};
use super::trajectory::Trajectory;
use crate::evals::Options;
use crate::evals::formats::go;
use crate::protocol::target::Target;
use crate::report::{EvalFormat, EvalTest};
use crate::util::json;
use crate::util::placeholders::FIXTURE;
use crate::util::yaml::{Document, Problem};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Test {
    pub name: String,
    pub file: String,
    /// Why it is skipped.
    pub skip: Option<String>,
    pub names_fixture: bool,
    /// A file that is well formed but cannot pass fails alone, and the suite goes on.
    pub plan: Result<Plan, Problem>,
}

pub enum Plan {
    Trajectory(Trajectory),
    Live(Box<Live>),
}

/// A test that needs a server.
pub struct Live {
    pub server: ServerBlock,
    pub target: Target,
    pub setup: Vec<Step>,
    pub block: Block,
    pub timeout: Duration,
}

pub enum Block {
    Resources(Resources),
    Prompts(Prompts),
    Completion(Completion),
    Sampling(Call),
    Logging(Logging),
    Notifications(Notifications),
    Call(Call),
}

impl Test {
    pub fn load(document: &Document, options: &Options, warnings: &mut Vec<Problem>) -> Result<Self, Problem> {
        let mut file: File = document.decode(warnings)?;
        let name = match std::mem::take(&mut file.name) {
            name if name.is_empty() => document.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            name => name,
        };
        let skip = skip_reason(&file);
        let plan = Reader { document, warnings }.plan(file, options);
        if skip.is_none()
            && let Err(problem) = &plan
        {
            warnings.push(problem.clone());
        }
        let names_fixture = json::strings(&document.root.to_json()).iter().any(|text| text.contains(FIXTURE));
        Ok(Self { name, file: document.path.display().to_string(), skip, names_fixture, plan })
    }

    pub fn entry(&self, trial: u32) -> EvalTest {
        let (name, file) = (self.name.clone(), self.file.clone());
        EvalTest { name, file, trial, format: EvalFormat::McpAssert, ..EvalTest::default() }
    }
}

fn skip_reason(file: &File) -> Option<String> {
    let variable = &file.skip_unless_env;
    if file.skip {
        Some("the file says `skip: true`".to_owned())
    } else if !variable.is_empty() && std::env::var_os(variable).is_none_or(|value| value.is_empty()) {
        Some(format!("{variable} is not set"))
    } else {
        None
    }
}

impl Block {
    /// The checks on the reply's text, where the block has any.
    pub fn expect(&self) -> Option<&Expect> {
        match self {
            Self::Resources(block) => Some(&block.expect),
            Self::Prompts(block) => Some(&block.expect),
            Self::Completion(block) => Some(&block.expect),
            Self::Sampling(call) | Self::Call(call) => Some(&call.expect),
            Self::Logging(_) | Self::Notifications(_) => None,
        }
    }

    fn lack(&self) -> Option<&'static str> {
        match self {
            Self::Resources(block) if block.list.is_none() && block.read.is_empty() => Some("`list: {}` or `read`"),
            Self::Prompts(block) if block.list.is_none() && block.get.name.is_empty() => {
                Some("`list: {}`, or `get` with a `name`")
            }
            Self::Completion(block) if !["ref/prompt", "ref/resource"].contains(&block.reference.kind.as_str()) => {
                Some("a `ref` whose `type` is ref/prompt or ref/resource")
            }
            Self::Logging(block) if block.set_level.is_empty() => Some("`set_level`"),
            Self::Notifications(block) if block.tool.is_empty() => Some("a `tool`"),
            Self::Sampling(call) | Self::Call(call) if call.tool.is_empty() => Some("a `tool`"),
            _ => None,
        }
    }
}

struct Reader<'a> {
    document: &'a Document,
    warnings: &'a mut Vec<Problem>,
}

impl Reader<'_> {
    /// On the line of the deepest of these keys that the file has.
    fn problem(&self, keys: &[&str], cause: impl Into<String>) -> Problem {
        let node = keys.iter().fold(&self.document.root, |node, key| node.get(key).unwrap_or(node));
        self.document.problem(node.line, cause)
    }

    fn warn(&mut self, keys: &[&str], cause: impl Into<String>) {
        self.warnings.push(self.problem(keys, cause));
    }

    fn plan(&mut self, file: File, options: &Options) -> Result<Plan, Problem> {
        let (mut server, mut setup) = (file.server, file.setup);
        let mut mock = None;
        let sampling = file.assert_sampling.map(|block| {
            mock = Some(MockModel { text: block.mock_text, model: block.mock_model, ..MockModel::default() });
            Call { tool: block.tool, args: block.args, expect: block.expect, capture_progress: false }
        });
        let blocks = [
            ("assert_resources", file.assert_resources.map(Block::Resources)),
            ("assert_prompts", file.assert_prompts.map(Block::Prompts)),
            ("assert_completion", file.assert_completion.map(Block::Completion)),
            ("assert_sampling", sampling.map(Block::Sampling)),
            ("assert_logging", file.assert_logging.map(Block::Logging)),
            ("assert_notifications", file.assert_notifications.map(Block::Notifications)),
            ("assert", file.assert.map(Block::Call)),
        ];
        let mut blocks = blocks.into_iter().filter_map(|(key, block)| Some((key, block?)));
        let first = if file.trajectory.is_empty() { blocks.next() } else { None };
        for (key, _) in blocks {
            let winner = first.as_ref().map_or("trajectory", |(key, _)| key);
            self.warn(&[key], format!("`{key}` is ignored: a file is one test, and `{winner}` comes first"));
        }
        if !file.trajectory.is_empty() {
            let trajectory = Trajectory::new(file.trajectory, file.trace, file.audit_log);
            return trajectory.map(Plan::Trajectory).map_err(|(line, cause)| self.document.problem(line, cause));
        }
        let (key, block) = first.ok_or_else(|| self.problem(&[], "nothing is tested: add an `assert` block"))?;
        self.examine(key, &block)?;
        match block {
            Block::Sampling(_) if server.client_capabilities.sampling.is_none() => {
                server.client_capabilities.sampling = mock;
            }
            Block::Completion(_) if !setup.is_empty() => {
                self.warn(&["setup"], "`setup` is ignored beside `assert_completion`");
                setup.clear();
            }
            _ => {}
        }
        let target = server.target(options).map_err(|(key, cause)| self.problem(&["server", key], cause))?;
        let timeout = self.timeout(&file.timeout).or(options.timeout).unwrap_or(DEFAULT_TIMEOUT);
        Ok(Plan::Live(Box::new(Live { server, target, setup, block, timeout })))
    }

    fn examine(&mut self, key: &str, block: &Block) -> Result<(), Problem> {
        if let Some(lack) = block.lack() {
            return Err(self.problem(&[key], format!("`{key}` needs {lack}")));
        }
        let Some(expect) = block.expect() else { return Ok(()) };
        for (flag, opposite, value) in
            [("not_error", "is_error", expect.not_error), ("is_error", "not_error", expect.is_error)]
        {
            if value == Some(false) {
                self.warn(&[key, "expect", flag], format!("`{flag}: false` checks nothing; write `{opposite}: true`"));
            }
        }
        if expect.min_progress.is_some() && !matches!(block, Block::Call(call) if call.capture_progress) {
            self.warn(&[key, "expect", "min_progress"], "`min_progress` is ignored without `capture_progress: true`");
        }
        expect.matches_regex.iter().try_for_each(|pattern| {
            go::check_regex(&pattern.value).map_err(|error| self.document.problem(pattern.line, error.to_string()))
        })
    }

    fn timeout(&mut self, written: &str) -> Option<Duration> {
        let timeout = go::duration(written);
        if timeout.is_none() && !written.is_empty() {
            self.warn(&["timeout"], "this `timeout` is ignored; write a number and a unit, such as 30s");
        }
        timeout
    }
}
