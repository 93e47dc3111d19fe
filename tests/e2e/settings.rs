//! `mcp-audit.toml`.

use serde_json::{Value, json};

use crate::common::{Folder, Run, faulty, faulty_path};

const QUICK: &str = "only = ['robustness']\ncases = 30\ntool = 'divide'\nseed = 7\n";

fn with(settings: &str) -> Folder {
    let folder = Folder::new();
    folder.write("mcp-audit.toml", format!("server = {}\n{settings}", json!(faulty("--fault internal-error"))));
    folder
}

#[test]
fn the_file_gives_flags_and_the_command_line_wins() {
    let folder = with(&format!("{QUICK}json = 'out.json'\nduration = '9s'\n[load]\nduration = '100ms'\n"));
    let seed = || serde_json::from_str::<Value>(&folder.read("out.json")).unwrap()["seed"].clone();
    Run::bare("").within(&folder).exits(1).complains("Using the settings in mcp-audit.toml");
    assert_eq!(seed(), 7);
    Run::bare("--seed 8 --").arg(&faulty_path()).within(&folder).exits(0);
    assert_eq!(seed(), 8);
    Run::bare("lint").within(&folder).exits(0);
    Run::bare(r#"call divide '{"a":1,"b":0}'"#).within(&folder).exits(1);
    assert_eq!(seed(), 8);
    Run::bare("load --seed 10").within(&folder).exits(0);
    assert_eq!(seed(), 10);
    Run::bare("--no-settings").within(&folder).exits(2).complains("name a server");
}

#[test]
fn an_ignore_shows_its_reason() {
    let folder = with(&format!("{QUICK}[[ignore]]\nrule = 'internal-error'\ntool = 'div*'\nreason = 'Due in May'\n"));
    let outcome = Run::bare("--markdown r.md --html r.html --json r.json").within(&folder).exits(0);
    outcome.prints("ignored error[internal-error] divide: Due in May");
    assert!(["r.md", "r.html", "r.json"].iter().all(|name| folder.read(name).contains("Due in May")));
}

#[cfg(unix)]
#[test]
fn paths_are_relative_to_the_file() {
    let folder = Folder::new();
    folder.write("ci/audit.toml", "\u{feff}Server = './serve'\r\nonly = 'compatibility'\r\njson = 'out.json'\r\n");
    std::os::unix::fs::symlink(faulty_path(), folder.path("ci/serve")).unwrap();
    Run::bare("--settings ci/audit.toml").within(&folder).exits(0);
    assert!(folder.read("ci/out.json").contains("divide"));
}

#[test]
fn consent_is_for_the_files_own_server() {
    let folder = with("include-writes = true\ndry-run = true\n");
    let run = |server: &str| Run::bare("--server").arg(server).within(&folder).exits(0);
    run(&faulty("--fault internal-error")).prints("allowed by you");
    assert!(!run(&faulty("")).complains("its own server: include-writes").mentions("allowed by you"));
}

#[test]
fn a_mistake_is_told_with_its_line() {
    for (settings, complaint) in [
        ("treshold = 5", "2: unknown key `treshold`; the nearest is `threshold`"),
        ("[run]\nmodle = 'x'", "3: unknown key `modle`; the nearest is `model`"),
        ("\nthreshold = 101", "3: invalid value '101'"),
        ("verbose = 'yes'", "2: `verbose` takes true or false"),
        ("seed = [1, 2]", "2: `seed` takes a string or a number"),
        ("seed = ", "2: "),
        ("env = ['KEY=${ABSENT}']", "2: the variable ABSENT is not set"),
        ("[[ignore]]\nrule = 'crash'", "2: an [[ignore]] table needs a `rule` and a `reason`"),
        ("[[ignore]]\nrule = 'crahs'\nreason = 'x'", "2: there is no rule `crahs`"),
        ("[[ignore]]\nreasn = 'x'", "3: unknown key `reasn`; the nearest is `reason`"),
    ] {
        Run::bare("").within(&with(settings)).exits(2).complains(&format!("mcp-audit.toml:{complaint}"));
    }
    Run::bare("--settings absent.toml").exits(2).complains("could not read absent.toml");
    Run::bare("explain").within(&with("broken")).exits(0);
}
