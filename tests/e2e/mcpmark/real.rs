//! The tasks of `fixtures/evals/tasks` on real servers, which `.ci/run` installs.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::{assert_reasons, run, statuses, tests};
use crate::common::{Folder, Heard, Outcome, Say, ScriptedModel, eventually, quote};
use crate::field::{JAIL, installed};

const TASKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/evals/tasks");
const PASSWORD: &str = "p@ss/word:1";

/// The model, the pages and the server have to share one loopback, so the whole test runs again inside the jail.
/// True in that inner run.
fn is_jailed() -> bool {
    std::env::var_os("JAILED").is_some()
}

fn rerun_in_jail(variables: &[(&str, &str)]) {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut jail = Command::new(JAIL);
    jail.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", &test]).env("JAILED", "1");
    let output = jail.env("FIELD_DIR", installed("")).envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

/// Runs the tasks with three models: `right`, `wrong`, and `scripted`, which leaves the state untouched.
fn compete(suite: &str, server: &str, script: fn(&Heard, bool) -> Option<Say>) -> Outcome {
    let model = ScriptedModel::start(move |heard| {
        let said = (heard.model != "scripted").then(|| script(heard, heard.model == "right"));
        said.flatten().unwrap_or(Say::text("Done."))
    });
    let mut run = run(suite, &model).flags("--model openai/right --model openai/wrong --jobs 2 --server").arg(server);
    for (name, value) in std::env::vars().filter(|(name, _)| name == "PATH" || name.starts_with("POSTGRES_")) {
        run = run.env(&name, &value);
    }
    run.exits(1)
}

#[test]
#[ignore = "needs ../shared"]
fn filesystem_tasks() {
    if !is_jailed() {
        return rerun_in_jail(&[]);
    }
    let server = format!("{} {{{{fixture}}}}", quote(&installed("filesystem/node_modules/.bin/mcp-server-filesystem")));
    let outcome = compete(&format!("{TASKS}/filesystem"), &server, |heard, is_right| {
        let path = |name: &str| format!("{}/{name}", heard.prompt().rsplit(' ').next().unwrap());
        let write = |name, content| Say::call("write_file", json!({"path": path(name), "content": content}));
        let archive = |name| {
            let (source, destination) = (path(&format!("inbox/{name}")), path(&format!("archive/{name}")));
            Say::call("move_file", json!({"source": source, "destination": destination}))
        };
        let turns = if heard.prompt().contains("greeting") {
            vec![write("greeting.txt", if is_right { "Good morning" } else { "Good night" })]
        } else {
            vec![
                Say::call("create_directory", json!({"path": path("archive")})),
                archive("101.txt"),
                archive(if is_right { "103.txt" } else { "102.txt" }),
                write("outstanding.txt", "385"),
            ]
        };
        turns.into_iter().nth(heard.turn)
    });
    let expected = [
        ("failed", "greeting.txt is missing"),
        ("passed", ""),
        ("failed", "Good night"),
        ("failed", "101.txt should be in archive"),
        ("passed", ""),
        ("failed", "102.txt should be in inbox"),
    ];
    assert_reasons(&outcome, &expected);
}

#[test]
#[ignore = "needs ../shared and Chromium"]
fn playwright_tasks() {
    if !is_jailed() {
        return rerun_in_jail(&[]);
    }
    let server = quote(&installed("playwright-mcp/node_modules/.bin/playwright-mcp"));
    let outcome = compete(&format!("{TASKS}/playwright"), &server, |heard, is_right| {
        let site = heard.prompt().rsplit(' ').next().unwrap();
        let element = |label: &str| {
            let line = heard.results[0].text.lines().find(|line| line.contains(label)).unwrap();
            line.split(['=', ']']).nth(1).unwrap().to_owned()
        };
        let fill = |label, text, submit| {
            Say::call("browser_type", json!({"ref": element(label), "text": text, "submit": submit}))
        };
        Some(match (heard.prompt().contains("cheapest"), heard.turn) {
            (true, 0) => Say::call("browser_navigate", json!({"url": format!("{site}stock.html")})),
            (true, _) => Say::text(if is_right { "Sage" } else { "Ivy" }),
            (false, 0) => Say::call("browser_navigate", json!({"url": site})),
            (false, 1) => fill("textbox \"Plant\"", "Fern", false),
            (false, 2) => fill("spinbutton \"Quantity\"", if is_right { "3" } else { "30" }, true),
            (false, _) => return None,
        })
    });
    let expected = [
        ("failed", "never saw the stock"),
        ("passed", ""),
        ("failed", "found 'Ivy'"),
        ("failed", "found []"),
        ("passed", ""),
        ("failed", "'30'"),
    ];
    assert_reasons(&outcome, &expected);
}

fn solve_in_sql(heard: &Heard, is_right: bool) -> Option<Say> {
    let sql = if heard.prompt().contains("view") {
        format!(
            "CREATE {} open_loans AS SELECT members.id AS member_id, count(loans.id) AS loans FROM members \
             LEFT JOIN loans ON member_id = members.id AND returned IS NULL GROUP BY 1",
            if is_right { "VIEW" } else { "TABLE" }
        )
    } else {
        format!(
            "UPDATE members SET suspended = true WHERE id IN (SELECT member_id FROM loans WHERE due < '2024-03-01' {})",
            if is_right { "AND returned IS NULL" } else { "" }
        )
    };
    (heard.turn == 0).then(|| Say::call("execute_sql", json!({"sql": sql})))
}

#[test]
#[ignore = "needs ../shared and PostgreSQL"]
fn postgres_tasks() {
    if !is_jailed() {
        let cluster = Cluster::start();
        return rerun_in_jail(&[("POSTGRES_HOST", cluster.folder.root()), ("POSTGRES_PASSWORD", PASSWORD)]);
    }
    let server = format!("{} --access-mode=unrestricted", quote(&installed("postgres-mcp/bin/postgres-mcp")));
    let outcome = compete(&format!("{TASKS}/postgres"), &server, solve_in_sql);
    let expected = [
        ("failed", "\"open_loans\" does not exist"),
        ("passed", ""),
        ("failed", "1:1 2:1 3:2"),
        ("failed", "2:false"),
        ("passed", ""),
        ("failed", "1:true"),
    ];
    assert_reasons(&outcome, &expected);
    assert!(!outcome.mentions(PASSWORD));

    // The other origins of a database, under a name that needs quoting. The server plays no part in them.
    let client = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.env("PGHOST", std::env::var("POSTGRES_HOST").unwrap()).env("PGPASSWORD", PASSWORD);
        let output = command.env("PGUSER", "postgres").args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let suite = Folder::new();
    client("createdb", &["a \"b\""]);
    client("psql", &["-d", "a \"b\"", "-c", "CREATE TABLE marks ()"]);
    client("pg_dump", &["-d", "a \"b\"", "-Fc", "-f", &suite.path("dumped.backup")]);
    for category in ["a \"b\"", "absent", "dumped", "scripted"] {
        suite.write(&format!("postgres/{category}/task/description.md"), "Do nothing.");
        suite.write(&format!("postgres/{category}/task/verify.sh"), r#"psql -d "$1" -c 'DROP TABLE marks'"#);
    }
    let prepare = "import os\nos.execvp('psql', ['psql', os.environ['DATABASE_URL'], '-c', 'CREATE TABLE marks ()'])";
    suite.write("postgres/scripted/task/prepare_environment.py", prepare);
    let model = ScriptedModel::turns([Say::text("Done.")]);
    let outcome = run(suite.root(), &model)
        .env("POSTGRES_HOST", &std::env::var("POSTGRES_HOST").unwrap())
        .env("POSTGRES_PASSWORD", PASSWORD)
        .flags(&format!("--k 2 --fixture {} --server", quote(suite.root())))
        .arg(&crate::common::faulty(""))
        .exits(3);
    assert_eq!(statuses(&outcome), "passed passed errored errored passed passed passed passed", "{outcome}");
    assert_eq!(client("psql", &["-Atc", "SELECT datname FROM pg_database WHERE datname LIKE 'mcp%'"]), "");
}

#[test]
#[ignore = "needs ../shared"]
fn the_sample_tasks_load_and_lack_only_their_verifiers() {
    let model = ScriptedModel::turns([Say::text("Done.")]);
    let outcome = run(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples/mcpmark"), &model).exits(3);
    assert_reasons(&outcome, &[("errored", "no verifier"); 9]);
    assert_eq!(tests(&outcome)[0]["name"], "filesystem/easy/file_context/file_splitting");
    assert!(model.requests().is_empty() && !outcome.mentions("meta.json"), "{outcome}");
}

/// A PostgreSQL server on a Unix socket in its folder, which the jail can reach.
struct Cluster {
    server: Child,
    folder: Folder,
}

impl Cluster {
    fn start() -> Self {
        let folder = Folder::new();
        // Debian keeps the server's programs off the path.
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let programs = versions.map(|version| version.path().join("bin")).max().unwrap_or_default();
        // SAFETY: the call takes nothing and cannot fail.
        let user = match unsafe { libc::geteuid() } {
            // PostgreSQL refuses to run as root.
            0 => 65534,
            user => user,
        };
        std::os::unix::fs::chown(folder.root(), Some(user), None).unwrap();
        std::fs::set_permissions(folder.root(), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let command = |program| {
            let mut command = Command::new(programs.join(program));
            command.uid(user).current_dir(folder.root()).env("LC_ALL", "C");
            command
        };
        folder.write("password", PASSWORD);
        let flags = ["-D", "data", "-U", "postgres", "-E", "UTF8", "--auth=scram-sha-256", "--pwfile=password", "-N"];
        let made = command("initdb").args(flags).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let flags = ["-D", "data", "-F", "-h", "", "-k", folder.root()];
        let server = command("postgres").args(flags).stderr(Stdio::null()).spawn().unwrap();
        let mut is_ready = command("pg_isready");
        is_ready.args(["-q", "-h", folder.root()]);
        let cluster = Self { server, folder };
        assert!(eventually(|| is_ready.status().unwrap().success()));
        cluster
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory, and the id is still our child's because it has not been reaped.
        unsafe { libc::kill(self.server.id() as libc::pid_t, libc::SIGINT) };
        self.server.wait().ok();
    }
}
