//! `mcp-audit completions` and `mcp-audit man`.

use crate::common::{Folder, Run};

#[test]
fn bash_completes_commands_and_flags() {
    let folder = Folder::new();
    let script = folder.write("completions", Run::bare("completions Bash").exits(0).stdout);
    let complete = r#"source "$0"; COMP_WORDS=(mcp-audit "$1") COMP_CWORD=1
        eval "$(complete -p mcp-audit | sed 's/.*-F //')" '"$1"' mcp-audit; echo "${COMPREPLY[@]}""#;
    for (typed, completed) in [("--thresh", "--threshold"), ("expl", "explain")] {
        Run::program("bash").arg("-c").arg(complete).arg(&script).arg(typed).exits(0).prints(completed);
    }
    Run::bare("completions sh").exits(2).complains("possible values");
}

#[test]
fn there_is_a_man_page_for_each_command() {
    let folder = Folder::new();
    let page = Run::bare("man").exits(0);
    page.prints(".TH mcp-audit 1").prints(r"\-\-threshold").prints(r"mcp\-audit\-call(1)");
    Run::bare("man --out").arg(&folder.path("man1")).exits(0);
    assert_eq!(folder.read("man1/mcp-audit.1"), page.stdout);
    assert!(folder.read("man1/mcp-audit-call.1").contains(r"\-\-after"));
    Run::bare("man --out").arg(&folder.path("man1/mcp-audit.1")).exits(2).complains("could not write");
}
