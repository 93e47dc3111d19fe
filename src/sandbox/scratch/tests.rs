use std::fs;
use std::process::Command;

use super::*;
use crate::sandbox::ChangeKind::{self, Created, Deleted, Modified};

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[track_caller]
fn assert_changes(scratch: &Scratch, before: &Snapshot, expected: &[(&str, ChangeKind)]) {
    let found: Vec<_> = before.changes(&scratch.snapshot()).into_iter().map(|c| (c.path, c.kind)).collect();
    assert_eq!(found, expected.iter().map(|(name, kind)| (scratch.fixture.join(name), *kind)).collect::<Vec<_>>());
}

#[test]
fn the_users_files_win_and_git_pointers_stay_behind() {
    let source = folder_with(&[("notes.txt", "mine"), ("docs", "a file"), (".git", "gitdir: x"), ("sub/.git", "x")]);
    disk::set_mode(&source.path().join("notes.txt"), 0o444).unwrap();
    let scratch = Scratch::new(Some(source.path()), 1).unwrap();
    assert_eq!(scratch.given(), ["docs", "notes.txt", "sub"].map(PathBuf::from));
    assert_eq!(fs::read_to_string(scratch.fixture.join("notes.txt")).unwrap(), "mine");
    assert!(!scratch.fixture.join("notes.txt").metadata().unwrap().permissions().readonly());
    assert!(scratch.fixture.join(".git/HEAD").is_file() && !scratch.fixture.join("sub/.git").exists());
}

#[test]
fn the_users_repository_is_kept_as_it_is() {
    let source = folder_with(&[(".git/HEAD", "theirs"), (".git/worktrees/other/gitdir", "elsewhere")]);
    let scratch = Scratch::new(Some(source.path()), 2).unwrap();
    assert_eq!(fs::read_dir(scratch.fixture.join(".git")).unwrap().count(), 1);
    assert!(scratch.given().is_empty());
}

#[test]
fn a_huge_fixture_is_refused() {
    let source = folder_with(&[]);
    fs::File::create(source.path().join("sparse")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert!(Scratch::new(Some(source.path()), 3).err().unwrap().to_string().contains("more than 1 GiB"));
}

#[test]
fn repair_restores_only_what_is_ours_and_reset_restores_everything() {
    let source = folder_with(&[("mine.txt", "mine")]);
    let scratch = Scratch::new(Some(source.path()), 4).unwrap();
    let (start, at) = (scratch.snapshot(), |name| scratch.fixture.join(name));
    for name in ["mine.txt", "made.txt", "notes.txt", "data.json", "store.db", ".git/HEAD"] {
        fs::write(at(name), "changed").unwrap();
    }
    fs::remove_dir_all(at("docs")).unwrap();
    fs::remove_file(at("table.csv")).unwrap();
    fs::create_dir_all(at("table.csv/below")).unwrap();
    fs::write(scratch.temp().join("left"), "").unwrap();
    scratch.repair(&["data.json".into(), scratch.fixture.clone()]);
    let kept = [(".git/HEAD", Modified), ("data.json", Modified), ("made.txt", Created), ("mine.txt", Modified)];
    assert_changes(&scratch, &start, &kept);
    scratch.reset().unwrap();
    assert_changes(&scratch, &start, &[]);
    assert_eq!(fs::read_dir(scratch.temp()).unwrap().count(), 0);
    fs::remove_dir_all(scratch.root()).unwrap();
    scratch.reset().unwrap();
    assert_changes(&scratch, &start, &[]);
}

#[test]
fn a_database_with_a_journal_is_not_repaired() {
    let scratch = Scratch::new(None, 5).unwrap();
    let start = scratch.snapshot();
    for name in ["store.db", "store.db-wal"] {
        fs::write(scratch.fixture.join(name), "in use").unwrap();
    }
    scratch.repair(&[]);
    assert_changes(&scratch, &start, &[("store.db", Modified), ("store.db-wal", Created)]);
}

#[cfg(unix)]
#[test]
fn links_are_not_followed_and_locked_folders_are_no_obstacle() {
    let outside = folder_with(&[("guide.md", "outside")]);
    let untouched = Snapshot::of(&[outside.path().into()]);
    let scratch = Scratch::new(None, 6).unwrap();
    let (start, root) = (scratch.snapshot(), scratch.root().to_owned());
    assert_eq!(disk::Stamp::of(&root.metadata().unwrap()).mode, 0o700);
    let damage = || {
        let at = |name| scratch.fixture.join(name);
        for (name, target) in [("docs", ""), ("notes.txt", "guide.md"), ("store.db", "guide.md"), ("link", "")] {
            disk::remove(&at(name)).unwrap();
            std::os::unix::fs::symlink(outside.path().join(target), at(name)).unwrap();
        }
        fs::create_dir_all(at("locked/inner")).unwrap();
        for name in ["locked/inner", "locked", "data.json", ""] {
            disk::set_mode(&at(name), 0).unwrap();
        }
    };
    damage();
    scratch.repair(&["docs".into()]);
    scratch.reset().unwrap();
    assert_changes(&scratch, &start, &[]);
    damage();
    drop(scratch);
    assert!(!root.exists());
    assert_eq!(untouched.changes(&Snapshot::of(&[outside.path().into()])), []);
}

#[test]
fn a_rewrite_with_the_same_content_is_no_change() {
    let scratch = Scratch::new(None, 7).unwrap();
    let start = scratch.snapshot();
    let text = |name| fs::read_to_string(scratch.fixture.join(name)).unwrap();
    fs::write(scratch.fixture.join("notes.txt"), text("notes.txt")).unwrap();
    fs::write(scratch.fixture.join("table.csv"), text("table.csv").to_uppercase()).unwrap();
    fs::remove_dir_all(scratch.fixture.join("docs")).unwrap();
    assert_changes(&scratch, &start, &[("docs", Deleted), ("docs/guide.md", Deleted), ("table.csv", Modified)]);
}

#[test]
fn no_file_of_ours_sounds_like_a_failure() {
    let alarming = regex::bytes::Regex::new("(?i)error|exception|fail|fatal|invalid|not found|cannot|unknown").unwrap();
    assert!(samples::files().iter().all(|file| !alarming.is_match(file.bytes)));
}

#[test]
#[ignore = "needs git, and a python3 with openpyxl, python-docx, python-pptx, pypdf and Pillow"]
fn real_programs_read_and_edit_the_sample_files() {
    let scratch = Scratch::new(None, 8).unwrap();
    let run = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(&scratch.fixture).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let start = scratch.snapshot();
    assert_eq!(run("git", &["fsck", "--strict"]), "");
    assert_eq!(run("git", &["diff-files"]), "");
    assert_eq!(run("git", &["status", "--short", "--untracked-files=no"]), "");
    assert_eq!(run("git", &["log", "--format=%D"]), "HEAD -> main\nsample\ntag: v1.0.0\n");
    assert_changes(&scratch, &start, &[]);
    run("git", &["add", "."]);
    run("git", &["commit", "-m", "sample"]);
    run("python3", &["-c", include_str!("edit_samples.py")]);
}
