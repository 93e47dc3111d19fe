//! A git repository of loose objects, with a short history of the text files.

use std::collections::BTreeMap;

use sha1::{Digest, Sha1};

use super::{File, TIME, text, zlib};
use crate::util::text::hex;

const NAME: &str = "Sample";
const EMAIL: &str = "sample@mail.invalid";
const DAY: u32 = 86_400;
/// The index cannot know inodes in advance, so git is told to compare only sizes and times.
const CORE: &str =
    "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n";

type Id = [u8; 20];
/// Contents by path.
type Tree<'a> = BTreeMap<&'a str, &'a [u8]>;
/// By path from the work tree. A folder has no bytes, and comes before what is in it.
pub type Entries = BTreeMap<String, Option<Vec<u8>>>;

pub fn identity() -> String {
    format!("[user]\n\tname = {NAME}\n\temail = {EMAIL}\n")
}

/// The `.git` folder for a work tree that has these files. The text files are committed; the rest are untracked.
pub fn repository(files: &[&File]) -> Entries {
    let texts = files.iter().filter(|file| text::FILES.iter().any(|(name, ..)| *name == file.name));
    let last: Tree = texts.map(|file| (file.name, file.bytes.as_slice())).collect();
    let mut second = last.clone();
    second.entry("notes.txt").and_modify(|notes| *notes = b"sample text\n");
    let mut first = second.clone();
    first.retain(|name, _| name.ends_with(".txt") || name.ends_with(".md"));

    let mut store = Store::default();
    let first = store.commit(&first, None, TIME - 2 * DAY, "Add sample notes");
    let second = store.commit(&second, Some(&first), TIME - DAY, "Add sample data");
    let third = store.commit(&last, Some(&second), TIME, "Extend the notes");
    for (name, commit) in [("heads/main", third), ("heads/sample", second), ("tags/v1.0.0", first)] {
        store.file(&format!("refs/{name}"), format!("{commit}\n").into());
    }
    store.file("HEAD", b"ref: refs/heads/main\n".to_vec());
    store.file("config", format!("{CORE}{}", identity()).into());
    let index = store.index(&last);
    store.file("index", index);
    store.0
}

#[derive(Default)]
struct Store(Entries);

impl Store {
    fn file(&mut self, name: &str, bytes: Vec<u8>) {
        let path = format!(".git/{name}");
        self.0.extend(path.match_indices('/').map(|(end, _)| (path[..end].to_owned(), None)));
        self.0.insert(path, Some(bytes));
    }

    fn object(&mut self, kind: &str, body: &[u8]) -> Id {
        let object = [format!("{kind} {}\0", body.len()).as_bytes(), body].concat();
        let id: Id = Sha1::digest(&object).into();
        self.file(&format!("objects/{}/{}", hex(&id[..1]), hex(&id[1..])), zlib(&object));
        id
    }

    /// Git sorts a folder as if its name ended in a slash, which is the order of the full paths.
    fn tree(&mut self, tree: &Tree) -> Id {
        let files: Vec<_> = tree.iter().map(|(path, bytes)| (path.split_once('/'), *path, *bytes)).collect();
        let mut body = Vec::new();
        for group in files.chunk_by(|(a, ..), (b, ..)| a.zip(*b).is_some_and(|(a, b)| a.0 == b.0)) {
            let (entry, id) = match group[0] {
                (None, name, bytes) => (format!("100644 {name}\0"), self.object("blob", bytes)),
                (Some((folder, _)), ..) => {
                    let below = group.iter().filter_map(|(split, _, bytes)| Some((split.as_ref()?.1, *bytes)));
                    (format!("40000 {folder}\0"), self.tree(&below.collect()))
                }
            };
            body.extend(entry.bytes().chain(id));
        }
        self.object("tree", &body)
    }

    fn commit(&mut self, tree: &Tree, parent: Option<&str>, time: u32, message: &str) -> String {
        let tree = hex(&self.tree(tree));
        let parent = parent.map(|id| format!("parent {id}\n")).unwrap_or_default();
        let who = format!("{NAME} <{EMAIL}> {time} +0000");
        let body = format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\n{message}\n");
        hex(&self.object("commit", body.as_bytes()))
    }

    fn index(&mut self, tree: &Tree) -> Vec<u8> {
        let mut index = [*b"DIRC", 2_u32.to_be_bytes(), (tree.len() as u32).to_be_bytes()].concat();
        for (path, bytes) in tree {
            // Two times with their nanoseconds, device, inode, mode, owner, group and size.
            let stat = [TIME, 0, TIME, 0, 0, 0, 0o100_644, 0, 0, bytes.len() as u32].map(u32::to_be_bytes).concat();
            let (id, flags) = (self.object("blob", bytes), (path.len() as u16).to_be_bytes());
            let mut entry = [&stat[..], &id, &flags, path.as_bytes()].concat();
            entry.resize((entry.len() + 1).next_multiple_of(8), 0);
            index.extend(entry);
        }
        let checksum: Id = Sha1::digest(&index).into();
        index.extend(checksum);
        index
    }
}
