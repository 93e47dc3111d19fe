//! Servers that keep data where they run: it is there in their copy, and the user's own stays as it was.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Folder, Run, faulty, faulty_path, quote};
use crate::field::installed;

const NOTES: &str = r#"["the user's own"]"#;
const NODE_SERVER: &str = include_str!("../../fixtures/stateful/notes.mjs");
const PYTHON_SERVER: &str = include_str!("../../fixtures/stateful/notes.py");

/// The mode and the content or target of everything in the folder.
fn contents(folder: &Path) -> BTreeMap<PathBuf, (u32, u32)> {
    let mut found = BTreeMap::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let bytes = match path.read_link() {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if metadata.is_dir() => {
                found.extend(contents(&path));
                Vec::new()
            }
            Err(_) => std::fs::read(&path).unwrap(),
        };
        found.insert(path, (metadata.permissions().mode(), crc32fast::hash(&bytes)));
    }
    found
}

/// A user's machine: a home with its caches, and a working directory with notes in it.
struct Machine(Folder);

impl Machine {
    fn new() -> Self {
        let disk = Folder::new();
        disk.write("work/notes.json", NOTES);
        disk.write("home/.npmrc", "update-notifier=false\nfund=false\naudit=false");
        Self(disk)
    }

    fn path_variable() -> String {
        format!("{}:{}", installed("uv/bin"), std::env::var("PATH").unwrap())
    }

    fn sh(&self, script: &str) {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.0.root()).stdin(std::process::Stdio::null());
        let output = command.env("HOME", self.0.path("home")).env("PATH", Self::path_variable()).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    fn run(&self, command: &str, server: &str) -> Run {
        let run = Run::bare(command).flags("--server").arg(server).flags("--cwd").arg(&self.0.path("work"));
        run.env("HOME", &self.0.path("home")).env("PATH", &Self::path_variable())
    }

    fn assert_unchanged_by(&self, work: impl FnOnce()) {
        let before = contents(self.0.root().as_ref());
        work();
        let after = contents(self.0.root().as_ref());
        let differ = |path: &&PathBuf| before.get(*path) != after.get(*path);
        assert_eq!(before.keys().chain(after.keys()).filter(differ).collect::<Vec<_>>(), [""; 0].map(Path::new));
    }

    /// Both tools write, and succeed only if they find the user's notes.
    fn assert_safely_reached(&self, server: &str) {
        self.assert_unchanged_by(|| {
            let stored = Folder::new();
            let audit = self.run("", server).flags("--cases 40 --only robustness").reported().exits(1);
            let report = audit.report();
            assert!(report.contained, "{report:#?}");
            assert_eq!(report.tools_that_are("audited"), ["add_note", "clear_notes"], "{report:#?}");
            let replay = format!("replay {}", quote(&stored.write("report.json", &audit.json)));
            self.run(&replay, server).exits(1).prints("still failing");
            let load = self.run("load --duration 1s", server).reported().exits(0).report();
            assert!(load.contained && load.tool("add_note").successes > 0, "{load:#?}");
            let open = self.run("", server).flags("--cases 40 --only robustness --include-writes");
            assert!(open.reported().exits(1).report().tool("clear_notes").successes > 0);
        });
    }
}

#[test]
fn a_server_writes_its_working_directory_and_beside_its_program_in_the_copy_alone() {
    let machine = Machine::new();
    let program = machine.0.path("app/server");
    machine.0.write("app/data/notes.txt", "one\n");
    std::fs::copy(faulty_path(), &program).unwrap();
    let data = machine.0.path("app/data");
    let server = format!(
        "{program} --tools effects --tools readers --fault read-appends --target-file ./notes.json --data {data}"
    );
    machine.assert_unchanged_by(|| {
        for flags in ["", "--include-writes"] {
            let run = Run::audit(&server).flags("--cwd").arg(&machine.0.path("work")).flags(flags).with_writers();
            let run = run
                .flags(r#"--only robustness --tool save_report --tool read_file --value 'read_file.path="notes.txt"'"#);
            let report = run.exits(1).report();
            assert_eq!(report.tools_that_are("audited"), ["read_file", "save_report"], "{report:#?}");
            let messages: Vec<_> = report.findings.iter().map(|finding| finding.message.as_str()).collect();
            assert_eq!(messages, [format!("it claims to be read-only, but changes {{{{copy}}}}{data}/notes.txt")]);
        }
    });
}

#[test]
fn call_works_in_place_unless_it_is_given_the_sandbox() {
    let folder = Folder::new();
    let call = |flags| {
        let run = Run::bare("call save_report").arg(r#"{"message": "written"}"#).flags(flags).within(&folder);
        run.flags("--server").arg(&faulty("--tools effects --target-file ./report")).exits(0);
        folder.names()
    };
    #[cfg(target_os = "linux")]
    assert_eq!(call("--sandbox"), [""; 0]);
    assert_eq!(call(""), ["report"]);
}

#[test]
fn a_folder_over_the_limit_gives_an_empty_one_and_a_notice() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("video")).unwrap().set_len(300 << 20).unwrap();
    let run = Run::audit(&faulty("--tools effects --target-file ./report")).within(&folder).with_writers();
    let report = run.flags("--only robustness --tool save_report --cases 5").exits(0).report();
    report.assert_notice("holds more than 256 MiB, so it is not copied and the server gets an empty one");
    assert_eq!((report.tools_that_are("audited"), folder.names()), (vec!["save_report"], vec!["video".to_owned()]));
}

#[test]
#[ignore = "needs Node"]
fn data_in_npxs_cache_is_copied() {
    let machine = Machine::new();
    machine.0.write("source/notes.mjs", NODE_SERVER);
    machine.0.write("source/notes.json", NOTES);
    machine.0.write("source/package.json", r#"{"name": "notes-server", "version": "1.0.0", "bin": "notes.mjs"}"#);
    machine.sh("cd source; npm pack");
    let server = format!("npx -y --package {} notes-server", machine.0.path("source/notes-server-1.0.0.tgz"));
    // From an empty cache, which is filled without running the server.
    machine.run("--dry-run", &server).exits(0).prints("add_note");
    machine.sh("test -f home/.npm/_npx/*/node_modules/notes-server/notes.json");
    machine.assert_safely_reached(&server);
    machine.0.write("work/start.sh", format!("exec {server}"));
    machine.assert_safely_reached("sh start.sh");
}

#[test]
#[ignore = "needs Node"]
fn a_project_under_npm_start_is_copied() {
    let machine = Machine::new();
    machine.0.write("work/src/notes.mjs", NODE_SERVER);
    machine.0.write("work/src/notes.json", NOTES);
    machine.0.write("work/package.json", r#"{"scripts": {"start": "node src/notes.mjs"}}"#);
    machine.assert_safely_reached("npm start --silent");
}

#[test]
#[ignore = "needs Node"]
fn a_package_named_by_its_folder_is_run_from_the_copy_and_not_installed() {
    let machine = Machine::new();
    machine.0.write("work/src/notes.mjs", NODE_SERVER);
    machine.0.write("work/src/notes.json", NOTES);
    machine.0.write(
        "work/package.json",
        r#"{"name": "notes", "bin": "src/notes.mjs", "scripts": {"prepare": "touch built"}}"#,
    );
    machine.assert_safely_reached("npx .");
}

#[test]
#[ignore = "needs Node, and downloads pnpm, Yarn and Bun"]
fn the_packages_of_other_launchers_are_installed_and_copied() {
    let (machine, tools) = (Machine::new(), Folder::new());
    let install = ["install", "--prefix", tools.root(), "pnpm@10", "@yarnpkg/cli-dist@4", "bun@1"];
    assert!(Command::new("npm").args(install).output().unwrap().status.success());
    machine.0.write("source/notes.mjs", NODE_SERVER);
    machine.0.write("source/notes.json", NOTES);
    machine.0.write("source/package.json", r#"{"name": "notes-server", "version": "1.0.0", "bin": "notes.mjs"}"#);
    machine.sh("cd source; npm pack");
    let package = machine.0.path("source/notes-server-1.0.0.tgz");
    for launcher in ["pnpm dlx --package ", "yarn dlx --package notes-server@file:", "bunx --package "] {
        let server = format!("{}/{launcher}{package} notes-server", tools.path("node_modules/.bin"));
        machine.run("--dry-run", &server).exits(0).prints("add_note");
        let report = machine.run("", &server).flags("--cases 40 --only robustness").reported().exits(1).report();
        assert!(report.contained && report.tool("clear_notes").successes > 0, "{report:#?}");
        machine.sh(r#"test -z "$(find . -name notes.json -exec grep -L "user's own" {} +)""#);
    }
}

fn python_project(machine: &Machine, folder: &str) {
    let manifest = "[project]\nname = 'notes-server'\nversion = '1'\nscripts = { notes-server = 'notes_server:main' }\n\
        [build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'";
    machine.0.write(&format!("{folder}/pyproject.toml"), manifest);
    machine.0.write(&format!("{folder}/src/notes_server/__init__.py"), PYTHON_SERVER);
    machine.0.write(&format!("{folder}/src/notes_server/notes.json"), NOTES);
}

#[test]
#[ignore = "needs uv"]
fn data_in_uvxs_cache_is_copied() {
    let machine = Machine::new();
    python_project(&machine, "source");
    machine.sh("cd source; uv build --wheel --offline");
    let server = format!("uvx --from {} notes-server", machine.0.path("source/dist/notes_server-1-py3-none-any.whl"));
    machine.run("--dry-run", &server).exits(0).prints("add_note");
    machine.assert_safely_reached(&server);
}

#[test]
#[ignore = "needs uv"]
fn uvx_builds_a_folder_from_its_copy() {
    let machine = Machine::new();
    python_project(&machine, "work");
    machine.sh("cd work; uv build --wheel --offline --out-dir wheels");
    // A backend that writes into the source, as setuptools does.
    let backend = "import os, shutil\ndef build_wheel(folder, *_, **__):\n    open('built', 'w').close()\n    \
        return os.path.basename(shutil.copy('wheels/notes_server-1-py3-none-any.whl', folder))";
    machine.0.write("work/writing.py", backend);
    let manifest = "[project]\nname = 'notes-server'\nversion = '1'\n\
        [build-system]\nrequires = []\nbuild-backend = 'writing'\nbackend-path = ['.']";
    machine.0.write("work/pyproject.toml", manifest);
    let before = contents(machine.0.path("work").as_ref());
    let run = machine.run("", "uvx --from . notes-server").flags("--cases 40 --only robustness").reported();
    assert_eq!(run.exits(1).report().tools_that_are("audited"), ["add_note", "clear_notes"]);
    assert_eq!(contents(machine.0.path("work").as_ref()), before);
}

#[test]
#[ignore = "needs uv"]
fn a_project_under_uv_run_is_copied_with_or_without_its_environment() {
    let machine = Machine::new();
    python_project(&machine, "work");
    let before = contents(machine.0.path("work").as_ref());
    let run = machine.run("", "uv run notes-server").flags("--cases 40 --only robustness").reported();
    assert_eq!(run.exits(1).report().tools_that_are("audited"), ["add_note", "clear_notes"]);
    assert_eq!(contents(machine.0.path("work").as_ref()), before);
    machine.sh("cd work; uv sync --offline");
    machine.assert_safely_reached("uv run notes-server");
    machine.assert_safely_reached(".venv/bin/notes-server");
}
