//! `mcp-audit init`.

use crate::common::{Folder, Run, faulty};

const WORKFLOW: &str = ".github/workflows/mcp-audit.yml";
const HOSTILE: &str = "sh -c 'a: \"b\" \\ #c\n- d ${{ secrets.X }} }} SERVER é\u{1b}\u{85}\u{2028}😀'";
/// A manifest, its text, and the server that it stands for.
const PROJECTS: [(&str, &str, &str); 4] = [
    ("package.json", r#"{"bin": {"a": "a.js", "a-mcp": "dist/my server.js"}}"#, "node 'dist/my server.js'"),
    ("package.json", r#"{"main": "index.js"}"#, "node index.js"),
    ("pyproject.toml", "[project.scripts]\nweather = 'weather:main'", "weather"),
    ("Cargo.toml", "[[bin]]\nname = 'notes'", "target/debug/notes"),
];

fn server_of(folder: &Folder) -> String {
    folder.read("mcp-audit.toml").parse::<toml::Table>().unwrap()["server"].as_str().unwrap().to_owned()
}

#[test]
fn it_writes_files_that_work_and_overwrites_none() {
    let folder = Folder::new();
    let init = |flags: &str, server: &str| Run::bare("init --server").arg(server).flags(flags).within(&folder);
    init("", &faulty("")).exits(0).prints("change `uses: ./.github/actions/mcp-audit`");
    Run::bare("--only compatibility").within(&folder).exits(0);
    init("", HOSTILE).exits(2).complains("--force");
    init("--force --action 'a/b@v1 #'", HOSTILE).exits(2).complains("--action");
    assert_eq!(server_of(&folder), faulty(""));
    init("--force --action owner/repo@v1", HOSTILE).exits(0);
    assert_eq!(server_of(&folder), HOSTILE);
    let workflow = folder.read(WORKFLOW);
    assert!(workflow.contains("- uses: owner/repo@v1\n") && !workflow.contains("${{ secrets"), "{workflow}");
}

#[test]
fn the_server_is_guessed_from_a_manifest() {
    for (manifest, text, server) in PROJECTS {
        let folder = Folder::new();
        Run::bare("init").within(&folder).exits(2).complains("give --server");
        assert!(folder.names().is_empty());
        folder.write(manifest, text);
        Run::bare("init").within(&folder).exits(0);
        assert_eq!(server_of(&folder), server);
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_pass_actionlint() {
    for (manifest, text, _) in PROJECTS {
        let folder = Folder::new();
        folder.write(manifest, text);
        for flags in [&[][..], &["--force", "--action", "owner/repo@v1", "--server", HOSTILE]] {
            flags.iter().fold(Run::bare("init"), |run, flag| run.arg(flag)).within(&folder).exits(0);
            let path = std::env::var("PATH").unwrap();
            Run::program("actionlint").env("PATH", &path).arg(WORKFLOW).within(&folder).exits(0);
        }
    }
}
