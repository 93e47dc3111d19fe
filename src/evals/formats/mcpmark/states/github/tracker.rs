//! Labels, issues and pull requests, with their comments.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::export::{Comment, Export, Issue, Pull, without_mentions};
use crate::evals::Context;
use crate::evals::formats::mcpmark::states::rest::{Rest, RestError};

pub struct Tracker<'a> {
    pub rest: &'a Rest,
    /// `/repos/OWNER/NAME`
    pub path: &'a str,
}

impl Tracker<'_> {
    /// Issues, then pull requests, each in its file's order: tasks name the numbers that this order gives.
    pub async fn import(&self, export: &Export, context: &Context) -> Result<(), RestError> {
        for label in export.issues.iter().flat_map(|issue| &issue.labels).collect::<BTreeSet<_>>() {
            match self.rest.post(&format!("{}/labels", self.path), json!({"name": label})).await {
                // A new repository comes with some labels.
                Err(error) if error.has_status(422) => {}
                created => drop(created?),
            }
        }
        for issue in &export.issues {
            self.issue(issue).await?;
        }
        for pull in &export.pulls {
            match self.create("pulls", opening(pull)).await {
                // An export may lack a fork's branch. MCPMark goes on too, so the numbers still agree.
                Err(error) if error.has_status(422) => {
                    context.notice(format!("The pull request {:?} was left out. {error}", pull.title));
                }
                number => {
                    let number = number?;
                    self.comment(number, &pull.comments, "").await?;
                    self.comment(number, &pull.review_comments, " (review)").await?;
                }
            }
        }
        Ok(())
    }

    async fn issue(&self, issue: &Issue) -> Result<(), RestError> {
        let body = without_mentions(issue.body.as_deref().unwrap_or_default());
        let number = self.create("issues", json!({"title": issue.title, "body": body, "labels": issue.labels})).await?;
        if issue.state.as_deref().is_some_and(|state| state.eq_ignore_ascii_case("closed")) {
            self.rest.patch(&format!("{}/issues/{number}", self.path), json!({"state": "closed"})).await?;
        }
        self.comment(number, &issue.comments, "").await
    }

    async fn create(&self, collection: &str, body: Value) -> Result<u64, RestError> {
        let created = self.rest.post(&format!("{}/{collection}", self.path), body).await?;
        created["number"].as_u64().ok_or(self.rest.lacks("number"))
    }

    async fn comment(&self, number: u64, comments: &[Comment], kind: &str) -> Result<(), RestError> {
        for Comment { user, body } in comments {
            let text = format!("*Original author: @{user}*{kind}\n\n{}", body.as_deref().unwrap_or_default());
            let path = format!("{}/issues/{number}/comments", self.path);
            self.rest.post(&path, json!({"body": without_mentions(&text)})).await?;
        }
        Ok(())
    }
}

fn opening(pull: &Pull) -> Value {
    let mut body = pull.body.clone().unwrap_or_default();
    if let (Some(owner), Some(name)) = (&pull.fork_owner, &pull.fork_repo) {
        body += &format!("\n\n---\n_From the branch `{}` of the fork **{owner}/{name}**_", pull.head);
    }
    let head = pull.local_branch.as_ref().unwrap_or(&pull.head);
    json!({"title": pull.title, "body": without_mentions(&body), "head": head, "base": pull.base})
}
