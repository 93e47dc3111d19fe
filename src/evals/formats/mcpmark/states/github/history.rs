//! The export's git history, prepared in a scratch clone so that the export itself never changes.

use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::process::Command;

use super::GitHubError;
use super::export::Export;
use crate::sandbox::Root;
use crate::util::secrets::Secrets;
use crate::util::text::excerpt;

const GIT_LIMIT: Duration = Duration::from_secs(15 * 60);
/// A git hook sets these, and they would point us at the user's own repository.
const LOCATIONS: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

pub struct History(Root);

impl History {
    pub async fn prepare(export: &Export) -> Result<Self, GitHubError> {
        let scratch = Root::unnamed();
        let history = Self(scratch.map_err(|error| failure("clone", error))?);
        let source = std::path::absolute(&export.clone).map_err(|error| failure("clone", error))?;
        run("clone", history.git("clone").args(["--quiet", "--bare", "--shared"]).arg(source).arg(".")).await?;
        history.remove_dot_github(&format!("refs/heads/{}", export.default_branch)).await?;
        Ok(history)
    }

    /// Tasks are written for a default branch whose last commit removes the workflows and bots of the source.
    async fn remove_dot_github(&self, branch: &str) -> Result<(), GitHubError> {
        if self.output("ls-tree", &[branch, ".github"]).await?.is_empty() {
            return Ok(());
        }
        self.output("read-tree", &[branch]).await?;
        self.output("rm", &["-r", "--quiet", "--force", "--cached", ".github"]).await?;
        let tree = self.output("write-tree", &[]).await?;
        let mut commit = self.git("commit-tree");
        commit.args([&tree, "--no-gpg-sign", "-p", branch, "-m", "Remove .github directory"]);
        for role in ["AUTHOR", "COMMITTER"] {
            commit.env(format!("GIT_{role}_NAME"), "mcp-audit").env(format!("GIT_{role}_EMAIL"), "mcp-audit@invalid");
        }
        self.output("update-ref", &[branch, &run("commit-tree", &mut commit).await?]).await.map(drop)
    }

    /// The token travels in the environment, which unlike a command line is hidden from other users.
    pub async fn push(&self, url: &str, token: &str, secrets: &Secrets) -> Result<(), GitHubError> {
        let login = STANDARD.encode(format!("x-access-token:{token}"));
        secrets.add_credential(&login);
        let header = format!("Authorization: Basic {login}");
        // An empty value clears the user's own list, whose credentials would otherwise be sent too.
        let settings = [
            ("http.extraHeader", ""),
            ("http.extraHeader", header.as_str()),
            ("http.followRedirects", "false"),
            ("credential.helper", ""),
        ];
        let mut push = self.git("push");
        push.args(["--quiet", "--no-verify", url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]);
        push.env("GIT_CONFIG_COUNT", settings.len().to_string()).env("GIT_TERMINAL_PROMPT", "0").env("GIT_ASKPASS", "");
        for (index, (key, value)) in settings.into_iter().enumerate() {
            push.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        run("push", &mut push).await.map(drop)
    }

    async fn output(&self, verb: &'static str, arguments: &[&str]) -> Result<String, GitHubError> {
        run(verb, self.git(verb).args(arguments)).await
    }

    fn git(&self, verb: &str) -> Command {
        let mut command = Command::new("git");
        command.args(["-c", "safe.bareRepository=all", verb]).current_dir(self.0.path());
        command.stdin(Stdio::null()).kill_on_drop(true);
        for name in LOCATIONS {
            command.env_remove(name);
        }
        command
    }
}

async fn run(verb: &'static str, command: &mut Command) -> Result<String, GitHubError> {
    let output = tokio::time::timeout(GIT_LIMIT, command.output()).await;
    let output = output.map_err(|_| failure(verb, "it did not finish"))?.map_err(|error| failure(verb, error))?;
    if !output.status.success() {
        return Err(failure(verb, excerpt(&String::from_utf8_lossy(&output.stderr), 400)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn failure(verb: &'static str, cause: impl ToString) -> GitHubError {
    GitHubError::Git { verb, cause: cause.to_string() }
}
