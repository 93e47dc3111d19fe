//! The comment on the pull request.

use serde_json::json;

use super::QUICK;
use super::github::BOT;
use super::runner::{Finished, Job};
use crate::common::faulty;

const MARKER: &str = "<!-- mcp-audit: mcp-audit -->";

fn audit(job: &Job, server_flags: &str) -> Finished {
    job.uses(&[("server", &faulty(server_flags)), ("args", QUICK), ("comment", "true")])
}

#[test]
fn it_is_created_and_then_updated_on_whichever_page_it_is() {
    let job = Job::new();
    let comments = || job.github.state.lock().comments.clone();
    let mut others = vec![("visitor".to_owned(), format!("{MARKER} pasted")); 100];
    others.push((BOT.to_owned(), format!("Another workflow quotes {MARKER}")));
    others.push((BOT.to_owned(), "<!-- mcp-audit: mcp-audit-2 -->".to_owned()));
    job.github.state.lock().comments = others.clone();

    let first = audit(&job, "").passes();
    let link = format!("[The run that wrote this]({}/owner/server/actions/runs/42)", job.github.url);
    let with = |summary| [others.clone(), vec![(BOT.to_owned(), format!("{MARKER}\n{summary}\n{link}\n"))]].concat();
    assert_eq!(comments(), with(&first.summary));

    let second = audit(&job, "--fault exit-at-launch").fails("could not be audited");
    assert_ne!(first.summary, second.summary);
    assert_eq!(comments(), with(&second.summary));
}

#[test]
fn a_read_only_token_gives_a_warning_and_a_push_gives_nothing() {
    let mut job = Job::new();
    job.github.state.lock().is_read_only = true;
    audit(&job, "").passes().annotates("warning", "403. The token needs pull-requests: write");
    job.context["event"] = json!({});
    assert_eq!(audit(&job, "").passes().commands(), [""; 0]);
}
