use std::io::Write;
use std::process::{Command, Stdio};

use axum::response::{IntoResponse, Response};
use base64::Engine;
use serde_json::json;

use super::{Request, StandIn, assert_ended, reply, task};
use crate::common::{Folder, Run, Say, ScriptedModel};

const TOKEN: &str = "ghp_s3cret01";
const EXPORT: &str = "git init -q --bare remote && cd github_state/team_plans/repo && git init -q -b trunk && \
    git add . && git -c user.name=t -c user.email=t@invalid commit -qm First && git branch pr/7";

fn shell(folder: &Folder, script: &str) -> String {
    Run::program("sh").arg("-c").arg(&format!("cd \"$0\" && {script}")).arg(folder.root()).exits(0).stdout
}

/// Git's smart HTTP protocol, for pushes.
fn receive_pack(request: &Request, remote: &str) -> Response {
    let login = base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{TOKEN}"));
    assert_eq!(request.header("authorization"), format!("Basic {login}"));
    let (flag, kind, start) = match request.line.as_str() {
        "GET /git/info/refs?service=git-receive-pack" => {
            (Some("--advertise-refs"), "advertisement", "001f# service=git-receive-pack\n0000")
        }
        "POST /git/git-receive-pack" => (None, "result", ""),
        line => panic!("{line}"),
    };
    let mut git = Command::new("git");
    git.args(["receive-pack", "--stateless-rpc"]).args(flag).arg(remote);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&request.bytes).unwrap();
    let body = [start.as_bytes(), &git.wait_with_output().unwrap().stdout].concat();
    ([("content-type", format!("application/x-git-receive-pack-{kind}"))], body).into_response()
}

fn api(request: &Request, number: usize) -> Response {
    assert_eq!(request.header("authorization"), format!("Bearer {TOKEN}"));
    assert_eq!(request.header("accept"), "application/vnd.github+json");
    assert_eq!(request.header("x-github-api-version"), "2022-11-28");
    assert_ne!(request.header("user-agent"), "");
    let has = |keys: &[&str]| keys.iter().all(|key| request.body[key].is_string());
    let line = request.line.replace("/repos/lab/plans", "~");
    match line.split(|c: char| c.is_ascii_digit()).collect::<String>().as_str() {
        "GET /user" => reply(200, json!({"login": "robot"})),
        "POST /orgs/lab/repos" if request.body["name"] == "plans" => {
            let clone_url = format!("http://{}/git", request.header("host"));
            reply(201, json!({"private": request.body["private"], "clone_url": clone_url}))
        }
        "PUT ~/actions/permissions" if request.body["enabled"] == false => reply(204, json!({})),
        "PATCH ~" if request.body["default_branch"] == "trunk" => reply(200, json!({})),
        "PATCH ~/issues/" if request.body["state"] == "closed" => reply(200, json!({})),
        "POST ~/labels" if has(&["name"]) => reply(422, json!({"errors": [{"code": "already_exists"}]})),
        "POST ~/issues" if has(&["title", "body"]) => reply(201, json!({"number": number})),
        "POST ~/pulls" if has(&["title", "head", "base"]) => reply(201, json!({"number": number})),
        "POST ~/issues//comments" if has(&["body"]) => reply(201, json!({})),
        "DELETE ~" => reply(204, json!({})),
        _ => panic!("{line} {}", request.body),
    }
}

/// The request `refused` gets a 422 that quotes the token.
fn scene(refused: &'static str, model: &ScriptedModel) -> (Folder, StandIn, Run) {
    let folder = Folder::new();
    let write = |name: &str, content: String| folder.write(&format!("github_state/team_plans/{name}"), content);
    let comments = json!([{"user": "writer", "body": "Thanks"}]);
    write("meta.json", format!("\u{feff}{}", json!({"repo": "plans", "default_branch": "trunk"})));
    let newer = json!({"number": 9, "title": "Newer", "body": "cc @reader", "labels": ["bug"], "comments": comments});
    write("issues.json", json!([newer, {"number": 2, "title": "Older", "body": null, "state": "closed"}]).to_string());
    let pull = json!({"title": "Fix", "head": "fix", "local_branch": "pr/7", "base": "trunk", "comments": comments});
    write("pulls.json", json!([pull]).to_string());
    write("repo/README.md", String::new());
    write("repo/.github/workflows/ci.yml", String::new());
    shell(&folder, EXPORT);
    let remote = folder.path("remote");
    let github = StandIn::start(move |request, number| match &request.line {
        line if line == refused => reply(422, json!({"errors": [{"message": format!("already exists {TOKEN}")}]})),
        line if line.contains(" /git/") => receive_pack(request, &remote),
        _ => api(request, number),
    });
    let run = task(&folder, "github", &format!("environ['MCP_GITHUB_TOKEN'] == '{TOKEN}'"), model);
    let run = run.env("GITHUB_API_URL", &github.url).env("GITHUB_EVAL_ORG", "lab");
    (folder, github, run.env("GITHUB_TOKENS", &format!("{TOKEN}, another-one")))
}

#[test]
fn an_export_is_imported_quietly_and_deleted() {
    let model = ScriptedModel::turns([Say::text("Done")]);
    let (folder, github, run) = scene("", &model);
    assert_ended(&run.exits(0), "passed", "");
    assert!(model.requests()[0].prompt().contains("lab/plans"));
    assert_eq!(shell(&folder, "git -C remote ls-tree -r --name-only trunk"), "README.md\n");
    assert_eq!(shell(&folder, "git -C remote log --format=%s pr/7"), "First\n");
    assert_eq!(shell(&folder, "git -C github_state/team_plans/repo log --format=%s"), "First\n");
    let posts = github.bodies("POST /repos/");
    assert_eq!(Vec::from_iter(posts.iter().filter_map(|body| body["title"].as_str())), ["Newer", "Older", "Fix"]);
    let posted = json!(posts).to_string();
    assert_eq!((posted.matches('@').count(), posted.matches("@\u{200b}").count()), (3, 3));
    assert_eq!(github.bodies("PATCH /repos/lab/plans/issues/").len(), 1);
    let lines = github.lines();
    assert_eq!(lines[3], "PUT /repos/lab/plans/actions/permissions");
    assert_eq!(lines.last().unwrap(), "DELETE /repos/lab/plans");
}

#[test]
fn only_a_repository_of_ours_is_deleted_after_a_failure() {
    let model = ScriptedModel::turns([Say::text("Done")]);
    for (refused, reason, deletions) in
        [("POST /repos/lab/plans/issues", "422", 1), ("POST /orgs/lab/repos", "lab/plans exists already", 0)]
    {
        let (_folder, github, run) = scene(refused, &model);
        assert_ended(&run.exits(3), "errored", reason);
        assert_eq!((github.bodies("DELETE").len(), model.requests().len()), (deletions, 0));
    }
}

#[test]
fn a_missing_token_is_named_before_any_request() {
    let (_folder, github, run) = scene("", &ScriptedModel::turns([Say::text("Done")]));
    assert_ended(&run.env("GITHUB_TOKENS", "").exits(3), "errored", "GITHUB_TOKENS");
    assert_eq!(github.lines(), [""; 0]);
}
