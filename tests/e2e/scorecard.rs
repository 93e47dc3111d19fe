//! `mcp-audit scorecard`: running a list, resuming it, and its history.

mod published;
mod shards;
mod site;

use serde_json::{Value, json};

use crate::common::{BINARY, Folder, Listening, Run, eventually, faulty, faulty_path, protected};
use crate::processes::Stubborn;

/// A list, and the sites that are built from it.
struct Fleet(Folder);

/// An entry whose audit makes a few calls to one tool.
fn quick(name: &str, server_flags: &str) -> Value {
    let flags = ["--only", "robustness", "--tool", "get_user", "--cases", "5", "--no-sandbox"];
    json!({"name": name, "server": faulty(server_flags), "flags": flags})
}

impl Fleet {
    fn of(list: Value) -> Self {
        let fleet = Self(Folder::new());
        fleet.relist(list);
        fleet
    }

    fn relist(&self, list: Value) {
        self.0.write("servers.yaml", list.to_string());
    }

    /// Run in the fleet's folder.
    fn command(&self, flags: &str) -> Run {
        let in_folder = Run::program("sh").flags(r#"-c 'cd "$0" && exec "$@"'"#).arg(self.0.root());
        in_folder.arg(BINARY).arg("scorecard").flags(flags)
    }

    fn run(&self, flags: &str) -> Run {
        self.command("servers.yaml --jobs 4").flags(flags)
    }

    /// Null if there is none.
    fn result(&self, site: &str, name: &str) -> Value {
        serde_json::from_str(&self.0.read(&format!("{site}/results/servers/{name}.json"))).unwrap_or_default()
    }

    /// The path and text of every file of a site.
    fn files(&self, folder: &str) -> Vec<(String, String)> {
        let mut files = Vec::new();
        for entry in std::fs::read_dir(self.0.path(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let path = format!("{folder}/{name}");
            match entry.file_type().unwrap().is_dir() {
                true => {
                    files.extend(self.files(&path).into_iter().map(|(file, text)| (format!("{name}/{file}"), text)))
                }
                false => files.push((name, self.0.read(&path))),
            }
        }
        files.sort();
        files
    }
}

#[test]
fn a_server_that_cannot_be_audited_gets_its_cause_and_stops_no_other() {
    let locked = Listening::start(&protected(""));
    let fleet = Fleet::of(json!([
        {"name": "absent", "server": "no-such-program"},
        {"name": "exits", "server": faulty("--fault exit-at-launch")},
        {"name": "slow", "command": "sleep", "args": ["600"], "time_limit": "200ms"},
        {"name": "locked", "url": locked.url},
        {"name": "keyless", "server": faulty(""), "env": {"KEY": "${NOT_SET}"}},
        {"name": "idle", "server": faulty(""), "flags": ["--only", "robustness", "--max-calls", "0"]},
        {"name": "misspelt", "server": faulty(""), "flags": ["--casse", "5"]},
        quick("sound", ""),
    ]));
    fleet.run("--out site").exits(0).prints("1 scored, 7 not scored");
    for (name, cause, detail) in [
        ("absent", "no-launch", "no-such-program"),
        ("exits", "no-launch", "DATABASE_URL"),
        ("slow", "out-of-time", "200ms"),
        ("locked", "credentials", "401"),
        ("keyless", "unset-variable", "NOT_SET"),
        ("idle", "tested-nothing", "no tool was called"),
        ("misspelt", "bad-entry", "--casse"),
    ] {
        assert_eq!(fleet.result("site", name)["unscored"]["cause"], cause, "{name}");
        assert!(fleet.0.read(&format!("site/servers/{name}.html")).contains(detail), "{name}");
        assert!(fleet.0.read(&format!("site/servers/{name}.svg")).contains("not scored"), "{name}");
    }
    assert!(fleet.0.read("site/servers/sound.shields.json").contains("A 100"));
    Run::bare("report").arg(&fleet.0.path("site/servers/sound.json")).exits(0).prints("100");
}

#[test]
fn a_server_gets_its_own_folders_and_only_what_is_passed_on() {
    let script = format!("env > \"$DUMP\"\nls -A > \"$DUMP.files\"\nexec {}", faulty("--tools secrets"));
    let fleet = Fleet(Folder::new());
    fleet.0.write("tools/start.sh", script);
    fleet.relist(json!([{
        "name": "probe",
        "server": "sh tools/start.sh",
        "env": {"DUMP": fleet.0.path("dump"), "WORD": "${PASSED}"},
        "flags": ["--only", "robustness", "--cases", "2", "--no-sandbox"],
    }, {
        "name": "teller",
        "command": "sh",
        "args": ["-c", "echo \"got $WORD\" >&2"],
        "env": {"WORD": "${PASSED}", "API_KEY": "written-in-the-list", "MAGIC": "swordfish"},
    }]));
    let run = fleet
        .run("--out site")
        .env("PASSED", "swordfish-42")
        .env("OTHER", "private")
        .env("UV_PUBLISH_TOKEN", "private");
    let outcome = run.env("npm_config_registry", "http://me:private@127.0.0.1:1/").exits(0);
    outcome.prints("1 scored, 1 not scored");

    let environment = fleet.0.read("dump");
    let has = |line: &str| environment.lines().any(|given| given == line);
    assert!(has("WORD=swordfish-42") && has("npm_config_registry=http://127.0.0.1:1/"), "{environment}");
    assert!(environment.contains(&format!("\nHOME={}/", outcome.temporary)), "{environment}");
    assert!(!environment.contains("private"), "{environment}");
    assert_eq!(fleet.0.read("dump.files"), "");
    assert!(fleet.0.read("site/servers/teller.html").contains("got [redacted]"));
    assert!(fleet.0.read("site/results/list.json").contains("$MAGIC"));
    for (path, text) in fleet.files("site").into_iter().chain([("stderr".to_owned(), outcome.stderr)]) {
        assert!(!text.contains("swordfish") && !text.contains("written-in-the-list"), "{path}");
    }
}

#[test]
fn a_published_command_reproduces_its_row() {
    let mut entry = quick("one", "--fault missing-is-error");
    entry["env"] = json!({"GREETING": "it's ${NAME}"});
    let fleet = Fleet::of(json!({"seed": 7, "servers": [entry]}));
    fleet.run("--out site").env("NAME", "Ann Smith").exits(0);
    let list: Value = serde_json::from_str(&fleet.0.read("site/results/list.json")).unwrap();
    let command = list["servers"][0]["command"].as_str().unwrap().replacen("mcp-audit", "\"$0\"", 1) + " --json -";
    let again = Run::program("sh").arg("-c").arg(&command).arg(BINARY).env("NAME", "Ann Smith").exits(1);
    let (again, stored) =
        (serde_json::from_str::<Value>(&again.stdout).unwrap(), &fleet.result("site", "one")["report"]);
    assert_eq!((&again["seed"], &again["findings"]), (&json!(7), &stored["findings"]));
}

#[test]
fn change_survives_resuming_a_changed_entry_and_a_failed_launch() {
    let fleet = Fleet::of(json!([quick("kept", ""), quick("moved", "--fault missing-is-error"), quick("left", "")]));
    fleet.run("--out site").exits(0);
    let (kept, broken) = (fleet.result("site", "kept"), fleet.result("site", "moved")["report"]["score"].clone());
    for server_flags in ["--fault exit-at-launch", ""] {
        fleet.relist(json!([quick("kept", ""), quick("moved", server_flags)]));
        fleet.run("--out site").exits(0).complains("Auditing 1 server; keeping 1 result");
    }
    let index = fleet.0.read("site/index.html");
    assert!(
        index.contains(&format!("+{}<", 100 - broken.as_u64().unwrap()))
            && index.contains("missing-is-error in get_user")
    );
    assert_eq!((fleet.result("site", "kept"), fleet.0.read("site/servers/left.html")), (kept.clone(), String::new()));

    fleet.0.write("site/results/servers/kept.json", "{\"format_v");
    fleet.run("--out site").exits(0).complains("kept.json is not a stored result").complains("Auditing 1 server;");
    assert_eq!(fleet.result("site", "moved")["previous"]["score"], broken);

    fleet.run("--out site --fresh").exits(0).complains("Auditing 2 servers");
    assert!(fleet.0.read("site/index.html").contains("No score has changed"));
    fleet.run("--out other --previous site --seed 2").exits(0);
    assert_eq!(fleet.result("other", "kept")["previous"]["finished"], fleet.result("site", "kept")["finished"]);
}

#[test]
fn an_interrupted_fresh_run_leaves_no_process_and_resumes() {
    let (fleet, stubborn) = (Fleet(Folder::new()), Stubborn::new());
    let gate = fleet.0.path("gate");
    // While the gate exists, this server never finishes starting.
    let script = format!("test -e {gate} && {} >/dev/null; exec \"$0\"", faulty(&stubborn.flags("")));
    let mut second = quick("second", "");
    second["server"] = json!(shell_words::join(["sh", "-c", &script, &faulty_path()]));
    fleet.relist(json!([quick("first", ""), second]));
    fleet.run("--out site").exits(0).prints("2 scored");
    let before = ["first", "second"].map(|name| fleet.result("site", name)["finished"].clone());

    fleet.0.write("gate", "");
    let running = fleet.command("servers.yaml --out site --fresh --jobs 1").start();
    assert!(eventually(|| stubborn.0.read("pids").lines().count() >= 2));
    running.signal(libc::SIGINT);
    running.exits(130).complains("without --fresh");
    stubborn.assert_gone(2);

    std::fs::remove_file(gate).unwrap();
    fleet.run("--out site").exits(0).complains("Auditing 1 server; keeping 1 result");
    assert_eq!(["first", "second"].map(|name| fleet.result("site", name)["previous"]["finished"].clone()), before);
}

#[test]
fn a_bad_list_or_folder_is_refused_before_any_work() {
    let fleet = Fleet(Folder::new());
    for (list, complaint) in [
        ("servers: []", "lists 0 servers"),
        ("- {name: a, sever: x}", "the nearest is `server`"),
        ("- {name: a, server: x}\n- {name: a, server: y}", "servers.yaml:2: the name `a` is taken on line 1"),
        ("- {name: a, server: x, url: 'http://127.0.0.1:1'}", "exactly one of"),
        ("- {name: a, server: x, homepage: 'javascript:1'}", "`homepage` is not an http(s) URL"),
        ("- {name: a, server: x, time_limit: soon}", "for `time_limit`, give a time"),
        ("- {name: a, server: x, flags: [--json=out]}", "`--json` cannot be among the flags"),
        ("- {name: a, server: \"x 'y\"}", "closing quote"),
    ] {
        fleet.0.write("servers.yaml", list);
        fleet.run("--out site").exits(2).complains(complaint);
    }
    assert_eq!(fleet.0.names(), ["servers.yaml"]);

    fleet.relist(json!([quick("a", "")]));
    fleet.run("--out site --shard 0/2").exits(2).complains("I from 1 to N");
    fleet.run("--out site --previous nowhere").exits(2).complains("nowhere holds no scorecard results");
    fleet.0.write("blog/index.html", "mine");
    fleet.run("--out blog").exits(2).complains("a folder of its own");
    fleet.0.write("newer/results/list.json", r#"{"format_version": 2}"#);
    fleet.run("--out newer").exits(2).complains("update mcp-audit");
}
