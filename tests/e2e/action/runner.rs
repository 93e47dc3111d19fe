//! A job on a runner, which takes the steps of `action.yml` as they are written.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::github::{ACTION_REPOSITORY, GitHub, REPOSITORY, TOKEN};
use super::workflow::{self, CHECKOUT, entries, fill};
use crate::common::{BINARY, Folder, quote};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Job {
    pub github: GitHub,
    /// Holds `workspace`, and `bin`, which is on `PATH`.
    pub machine: Folder,
    /// The `github` context.
    pub context: Value,
    /// `RUNNER_OS` and `RUNNER_ARCH`.
    pub platform: (&'static str, &'static str),
}

#[derive(Debug, Default)]
pub struct Finished {
    pub failed: bool,
    pub outputs: BTreeMap<String, String>,
    pub log: String,
    pub summary: String,
    /// What was added to `PATH`.
    pub path: String,
    /// The `with` of each other action that ran, by its name.
    pub used: BTreeMap<String, Value>,
}

impl Job {
    /// On a pull request, with the Action taken at the tag of its own version.
    pub fn new() -> Self {
        let machine = Folder::new();
        machine.write("workspace/README.md", "");
        machine.write("the temp/.keep", "");
        let context = json!({"token": TOKEN, "event": {"pull_request": {"number": "7"}}});
        let mut job = Self { github: GitHub::start(), machine, context, platform: ("Linux", "X64") };
        job.take_action_at(&format!("v{VERSION}"));
        job.script("bin/mcp-audit", &format!("exec {} \"$@\"", quote(BINARY)));
        job
    }

    pub fn take_action_at(&mut self, reference: &str) {
        let path = self.machine.path(&format!("_actions/{ACTION_REPOSITORY}/{reference}"));
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        symlink(CHECKOUT, &path).unwrap();
        self.context["action_path"] = path.into();
        self.context["action_repository"] = ACTION_REPOSITORY.into();
        self.context["action_ref"] = reference.into();
    }

    pub fn script(&self, name: &str, body: &str) -> String {
        let path = self.machine.write(name, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    /// Uses the Action with `version: installed`, unless the inputs give another.
    pub fn uses(&self, inputs: &[(&str, &str)]) -> Finished {
        let action = workflow::read("action.yml");
        let mut contexts = json!({"github": self.context});
        for (name, input) in entries(&action["inputs"]) {
            contexts["inputs"][name] = fill(&input["default"], &contexts).into();
        }
        for (name, value) in [("version", "installed")].iter().chain(inputs) {
            *contexts["inputs"].get_mut(name).unwrap() = (*value).into();
        }
        let mut finished = Finished::default();
        for step in action["runs"]["steps"].as_array().unwrap() {
            let outlives_failure = step["if"].as_str().is_some_and(|condition| condition.contains("cancelled()"));
            let is_wanted = step["if"].is_null() || fill(&step["if"], &contexts) == "true";
            if !is_wanted || finished.failed && !outlives_failure {
                continue;
            }
            if let Some(other) = step["uses"].as_str() {
                let with = entries(&step["with"]).map(|(name, value)| (name, fill(value, &contexts))).collect();
                finished.used.insert(other.split('@').next().unwrap().to_owned(), with);
            } else {
                let outputs = self.run(step, &contexts, &mut finished);
                contexts["steps"][step["id"].as_str().unwrap_or_default()]["outputs"] = outputs;
            }
        }
        let output = |(name, output): (&str, &Value)| (name.to_owned(), fill(&output["value"], &contexts));
        Finished { outputs: entries(&action["outputs"]).map(output).collect(), ..finished }
    }

    /// Returns the step's outputs.
    fn run(&self, step: &Value, contexts: &Value, finished: &mut Finished) -> Value {
        let (files, url, script) = (Folder::new(), &self.github.url, step["run"].as_str().unwrap());
        assert!(!script.contains("${{"), "the shell would read an expression's value as code: {script}");
        assert_eq!(step["shell"], "bash");
        let log = std::fs::File::create(files.path("log")).unwrap();
        let mut bash = Command::new("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", &files.write("step.sh", script)]);
        bash.current_dir(self.machine.path("workspace")).stdout(log.try_clone().unwrap()).stderr(log).env_clear();
        bash.envs(["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH"].map(|name| (name, files.write(name, ""))));
        bash.envs([
            ("PATH", format!("{}:/usr/bin:/bin", self.machine.path("bin")).as_str()),
            ("HOME", self.machine.root()),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", TOKEN),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_ACTION_PATH", self.context["action_path"].as_str().unwrap()),
            ("GITHUB_API_URL", &format!("{url}/api")),
            ("GITHUB_GRAPHQL_URL", &format!("{url}/api/graphql")),
            ("GITHUB_REPOSITORY", REPOSITORY),
            ("GITHUB_RUN_ID", "42"),
            ("GITHUB_SERVER_URL", url),
            ("GITHUB_WORKSPACE", &self.machine.path("workspace")),
            ("RUNNER_ARCH", self.platform.1),
            ("RUNNER_OS", self.platform.0),
            ("RUNNER_TEMP", &self.machine.path("the temp")),
        ]);
        bash.envs(entries(&step["env"]).map(|(name, value)| (name, fill(value, contexts))));
        finished.failed |= !bash.status().unwrap().success();
        finished.log += &files.read("log");
        finished.summary += &files.read("GITHUB_STEP_SUMMARY");
        finished.path += &files.read("GITHUB_PATH");
        files.read("GITHUB_OUTPUT").lines().map(|line| line.split_once('=').unwrap()).collect()
    }
}

impl Finished {
    /// The lines of the log that the runner would obey.
    pub fn commands(&self) -> Vec<&str> {
        let (mut commands, mut resume) = (Vec::new(), None);
        for line in self.log.split(['\n', '\r']).map(str::trim_start) {
            if resume.is_some() {
                resume = resume.filter(|resume| line != *resume);
            } else if let Some(token) = line.strip_prefix("::stop-commands::") {
                resume = Some(format!("::{token}::"));
            } else if line.starts_with("::") {
                commands.push(line);
            }
        }
        commands
    }

    #[track_caller]
    pub fn annotates(&self, level: &str, text: &str) {
        let is_it = |command: &&str| command.starts_with(&format!("::{level} ")) && command.contains(text);
        assert!(self.commands().iter().any(is_it), "no {level} holds {text:?}:\n{}", self.log);
    }

    #[track_caller]
    pub fn passes(self) -> Self {
        assert!(!self.failed && self.outputs["passed"] == "true", "{}", self.log);
        self
    }

    #[track_caller]
    pub fn fails(self, error: &str) -> Self {
        assert!(self.failed && self.outputs["passed"] == "false", "{}", self.log);
        self.annotates("error", error);
        self
    }
}
