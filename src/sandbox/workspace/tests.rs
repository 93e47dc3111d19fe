use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use super::*;
use crate::sandbox::Scratch;

fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text.replace("ROOT", root.to_str().unwrap())).unwrap();
    }
    (folder, root)
}

fn copied(root: &Path, selection: Selection) -> (Scratch, PathBuf) {
    let (mut workspace, scratch) = (Workspace::new(selection), Scratch::new(None, 21).unwrap());
    workspace.add(root, Limit::FULL).unwrap();
    scratch.hold(Arc::new(workspace)).unwrap();
    let copy = path_in_copy(scratch.copy(), root);
    (scratch, copy)
}

#[test]
fn own_files_are_copied_and_dependencies_linked() {
    let (_folder, root) = tree(&[
        ("data/notes.json", "[1]"),
        (".env", "STORE=sqlite:///ROOT/shop.db\nOTHER=ROOT-backup"),
        ("packages/lib/index.js", ""),
        ("node_modules/left/index.js", ""),
        ("node_modules/@scope/server/store.json", "{}"),
        ("node_modules/@scope/server/node_modules/inner/index.js", ""),
    ]);
    symlink("../../packages/lib", root.join("node_modules/@scope/lib")).unwrap();
    symlink(root.join("data"), root.join("current")).unwrap();
    let own = [root.join("node_modules/@scope/server")].into();
    let (_scratch, copy) = copied(&root, Selection { own, ..Selection::default() });
    let is_private = |name: &str| copy.join(name).canonicalize().unwrap().starts_with(&copy);
    for name in
        ["data/notes.json", "current/notes.json", "node_modules/@scope/lib", "node_modules/@scope/server/store.json"]
    {
        assert!(is_private(name), "{name}");
    }
    assert!(!is_private("node_modules/left") && !is_private("node_modules/@scope/server/node_modules/inner"));
    let expected = format!("STORE=sqlite:///{}/shop.db\nOTHER={}-backup", copy.display(), root.display());
    assert_eq!(fs::read_to_string(copy.join(".env")).unwrap(), expected);
}

#[test]
fn a_reset_and_a_parallel_instance_get_a_clean_copy() {
    let (_folder, root) = tree(&[("data/notes.json", "[1]"), ("node_modules/left/index.js", "kept")]);
    let (scratch, copy) = copied(&root, Selection::default());
    fs::write(copy.join("data/notes.json"), "[]").unwrap();
    fs::write(copy.join("junk"), "").unwrap();
    fs::remove_dir_all(copy.join("node_modules")).unwrap();
    let duplicate = scratch.duplicate("test").unwrap();
    scratch.reset().unwrap();
    for folder in [&root, &copy, &path_in_copy(duplicate.copy(), &root)] {
        assert_eq!(fs::read_to_string(folder.join("data/notes.json")).unwrap(), "[1]");
        assert_eq!(fs::read_to_string(folder.join("node_modules/left/index.js")).unwrap(), "kept");
        assert!(!folder.join("junk").exists());
    }
}

#[test]
fn a_folder_over_the_limit_is_left_out_and_dependencies_do_not_count() {
    let (_folder, root) = tree(&[("node_modules/big/blob", ""), ("src/a", ""), ("src/b", "")]);
    fs::File::create(root.join("node_modules/big/blob")).unwrap().set_len(1 << 30).unwrap();
    let add = |limit| Workspace::default().add(&root, limit).map_err(|error| error.to_string());
    assert_eq!(add(Limit::FULL), Ok(()));
    assert_eq!(add(Limit { files: 3, ..Limit::FULL }), Err("more than 3 files".to_owned()));
    fs::rename(root.join("node_modules/big/blob"), root.join("blob")).unwrap();
    assert_eq!(add(Limit::FULL), Err("more than 256 MiB".to_owned()));
}

#[test]
fn a_repository_shares_its_objects_and_none_of_its_work_trees() {
    let (_folder, root) = tree(&[
        (".git/HEAD", ""),
        (".git/refs/heads/main", ""),
        (".git/objects/ab/cd", ""),
        (".git/worktrees/other/gitdir", ""),
        ("tree/.git", "gitdir: /elsewhere/.git/worktrees/tree"),
    ]);
    let (_scratch, copy) = copied(&root, Selection::default());
    let alternates = fs::read_to_string(copy.join(".git/objects/info/alternates")).unwrap();
    assert_eq!(Path::new(alternates.trim()), root.join(".git/objects"));
    for name in [".git/objects/ab", ".git/worktrees", "tree/.git"] {
        assert!(!copy.join(name).exists(), "{name}");
    }
}
