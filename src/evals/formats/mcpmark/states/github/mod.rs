//! GitHub's start state: an exported repository, imported as a new private one.

mod export;
mod history;
mod tracker;

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use self::export::{Export, is_name};
use self::history::History;
use self::tracker::Tracker;
use super::rest::{Api, Rest, RestError, protects_a_token};
use super::{Service, SetUpError, Site, State, Task, variable};
use crate::evals::Options;
use crate::evals::formats::mcpmark::variables;
use crate::protocol::target::{CommandLine, Target};
use crate::util::files::FileError;

const API: Api = Api {
    name: "GitHub",
    url_variable: "GITHUB_API_URL",
    default_url: "https://api.github.com",
    headers: &[("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")],
};
const SERVER: &str = "run -i --rm -e GITHUB_PERSONAL_ACCESS_TOKEN -e GITHUB_HOST \
                      ghcr.io/github/github-mcp-server:v0.15.0";

#[derive(Debug, thiserror::Error)]
enum GitHubError {
    #[error("set GITHUB_TOKENS to a token that may create and delete repositories")]
    NoToken,
    #[error("set GITHUB_EVAL_ORG to the name of the organisation or user that will hold the task's repository")]
    NoOwner,
    #[error("no exported repository at {}; put it there, or set GITHUB_STATE_ROOT", .0.display())]
    NoExport(PathBuf),
    #[error("{}: {cause}", path.display())]
    BadExport { path: PathBuf, cause: String },
    #[error("{0} exists already and was left alone; delete it if it is from an earlier run")]
    Exists(String),
    #[error("GitHub did not make {0} private, so nothing was imported")]
    NotPrivate(String),
    #[error("GitHub gave a clone URL that would expose the token")]
    ExposedToken,
    #[error("git {verb} failed: {cause}")]
    Git { verb: &'static str, cause: String },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Rest(#[from] RestError),
}

impl From<GitHubError> for SetUpError {
    fn from(error: GitHubError) -> Self {
        Self(error.to_string())
    }
}

pub struct GitHub;

impl Service for GitHub {
    fn check(&self, task: &Task, _: &Options) -> Result<(), SetUpError> {
        Account::from_environment()?;
        Export::read(&export::folder(task))?;
        Ok(())
    }

    fn sources(&self, task: &Task, _: &Options) -> Vec<PathBuf> {
        vec![export::folder(task)]
    }

    /// Verifiers know the repository by its exported name, so there can be only one.
    fn is_isolated(&self) -> bool {
        false
    }

    fn set_up<'a>(&'a self, site: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>> {
        async move { Ok(Account::from_environment()?.import(site).await?) }.boxed_local()
    }
}

struct Account {
    rest: Rest,
    tokens: Vec<String>,
    /// The first of them.
    token: String,
    owner: String,
}

impl Account {
    fn from_environment() -> Result<Self, GitHubError> {
        let list = variables::trimmed("GITHUB_TOKENS").unwrap_or_default();
        let tokens: Vec<_> =
            list.split(',').map(str::trim).filter(|token| !token.is_empty()).map(String::from).collect();
        let token = tokens.first().ok_or(GitHubError::NoToken)?.clone();
        let owner = variables::trimmed("GITHUB_EVAL_ORG").filter(|owner| is_name(owner)).ok_or(GitHubError::NoOwner)?;
        Ok(Self { rest: Rest::new(&API, &token)?, tokens, token, owner })
    }

    async fn import(self, site: Site<'_>) -> Result<State, GitHubError> {
        let secrets = &site.context.secrets;
        self.tokens.iter().for_each(|token| secrets.add_credential(token));
        let export = Export::read(&export::folder(site.task))?;
        let history = History::prepare(&export).await?;
        let name = format!("{}/{}", self.owner, export.name);
        let path = format!("/repos/{name}");

        let created = self.create(&export.name).await?;
        let (rest, doomed) = (self.rest.clone(), name.clone());
        site.undo.add(move || delete(rest.clone(), doomed.clone()));
        if created["private"] != true {
            return Err(GitHubError::NotPrivate(name));
        }
        let remote = Url::parse(self.rest.text(&created, "clone_url")?).ok();
        let remote = remote.filter(protects_a_token).ok_or(GitHubError::ExposedToken)?;

        // The push would otherwise start the source's workflows, at the owner's cost.
        self.allow_actions(&path, false).await?;
        history.push(remote.as_str(), &self.token, secrets).await?;
        self.rest.patch(&path, json!({"default_branch": export.default_branch})).await?;
        Tracker { rest: &self.rest, path: &path }.import(&export, site.context).await?;
        if export::needs_actions(site.task) {
            self.allow_actions(&path, true).await?;
        }
        Ok(self.state(&name, &remote))
    }

    async fn create(&self, name: &str) -> Result<Value, GitHubError> {
        let user = self.rest.get("/user").await?;
        let is_own = self.rest.text(&user, "login")?.eq_ignore_ascii_case(&self.owner);
        let path = if is_own { "/user/repos".to_owned() } else { format!("/orgs/{}/repos", self.owner) };
        let description = "The start state of an mcp-audit task, deleted when the task ends";
        let request = json!({"name": name, "description": description, "private": true, "has_wiki": false});
        match self.rest.post(&path, request).await {
            Err(RestError::Refused { message, .. }) if message.contains("already exists") => {
                Err(GitHubError::Exists(format!("{}/{name}", self.owner)))
            }
            created => Ok(created?),
        }
    }

    async fn allow_actions(&self, path: &str, enabled: bool) -> Result<(), RestError> {
        let request = json!({"enabled": enabled});
        self.rest.send(Method::PUT, &format!("{path}/actions/permissions"), Some(&request)).await.map(drop)
    }

    fn state(self, repository: &str, remote: &Url) -> State {
        let arguments: Vec<_> = SERVER.split(' ').collect();
        State {
            server: Some(Target::Command(CommandLine::new("docker", &arguments))),
            server_variables: vec![
                variable("GITHUB_PERSONAL_ACCESS_TOKEN", &self.token),
                variable("GITHUB_HOST", remote.origin().ascii_serialization()),
            ],
            note: format!("Do this in the GitHub repository {repository}, whichever owner the text above names."),
            verifier_variables: vec![
                variable("MCP_GITHUB_TOKEN", &self.token),
                variable("GITHUB_EVAL_ORG", &self.owner),
                variable(API.url_variable, self.rest.url()),
            ],
            ..State::default()
        }
    }
}

async fn delete(rest: Rest, repository: String) -> Result<(), String> {
    match async { rest.reopened()?.send(Method::DELETE, &format!("/repos/{repository}"), None).await }.await {
        Err(error) if !error.has_status(404) => Err(format!("the repository {repository} is left behind ({error})")),
        _ => Ok(()),
    }
}
