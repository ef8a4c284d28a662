//! Reads trees and blobs through a few `git cat-file` processes that stay open.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Git};

/// So many IDs fit in a pipe, so asking for them never waits on an answer that nobody reads.
const BATCH: usize = 200;
const TREE_MODE: u32 = 0o40000;
pub const FILE_MODE: u32 = 0o100644;

/// A file, link or directory in a tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub id: String,
}

/// In the order of their names.
type Tree = Vec<(String, Entry)>;

/// Any number of threads can read at once.
pub struct Objects {
    git: Git,
    idle: Mutex<Vec<Reader>>,
    /// The trees that paths have led through, by ID.
    trees: Mutex<HashMap<String, Arc<Tree>>>,
}

struct Reader {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Entry {
    pub fn tree(id: String) -> Self {
        Self { mode: TREE_MODE, id }
    }

    pub fn is_tree(&self) -> bool {
        self.mode == TREE_MODE
    }

    pub fn is_regular_file(&self) -> bool {
        self.mode & 0o170000 == 0o100000
    }
}

impl Objects {
    pub fn new(git: &Git) -> Self {
        Self { git: git.clone(), idle: Mutex::default(), trees: Mutex::default() }
    }

    /// The contents of the objects with these IDs.
    pub fn read(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut reader = idle.map_or_else(|| Reader::start(&self.git), Ok)?;
        let mut contents = Vec::with_capacity(ids.len());
        for batch in ids.chunks(BATCH) {
            reader.read(batch, &mut contents)?;
        }
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(reader);
        Ok(contents)
    }

    /// The ID of a commit's tree, which its first line names.
    pub fn tree_of(&self, commit: &str) -> Result<String, Error> {
        let content = self.read(&[commit])?.concat();
        let tree = String::from_utf8_lossy(&content)
            .lines()
            .next()
            .and_then(|line| Some(line.strip_prefix("tree ")?.to_owned()));
        tree.ok_or_else(|| Error::Unreadable(format!("{commit} is not a commit")))
    }

    /// What lies at `path` below a tree.
    pub fn find(&self, tree: &str, path: &str) -> Result<Option<Entry>, Error> {
        let mut entry = Entry::tree(tree.into());
        for name in path.split('/').filter(|name| !name.is_empty()) {
            if !entry.is_tree() {
                return Ok(None);
            }
            let tree = self.cached_tree(&entry.id)?;
            let Ok(place) = tree.binary_search_by(|(own, _)| own.as_str().cmp(name)) else { return Ok(None) };
            entry = tree[place].1.clone();
        }
        Ok(Some(entry))
    }

    /// All but the directories below `path` of a tree, with their paths from there.
    pub fn files(&self, tree: &str, path: &str) -> Result<Vec<(String, Entry)>, Error> {
        let top = self.find(tree, path)?.filter(Entry::is_tree);
        let (mut files, mut level) = (Vec::new(), Vec::from_iter(top.map(|top| (String::new(), top.id))));
        while !level.is_empty() {
            let directories = std::mem::take(&mut level);
            let contents = self.read(&Vec::from_iter(directories.iter().map(|(_, id)| id.as_str())))?;
            for ((directory, id), content) in directories.iter().zip(contents) {
                for (name, entry) in parse_tree(id, &content)? {
                    if entry.is_tree() {
                        level.push((format!("{directory}{name}/"), entry.id));
                    } else {
                        files.push((format!("{directory}{name}"), entry));
                    }
                }
            }
        }
        Ok(files)
    }

    fn cached_tree(&self, id: &str) -> Result<Arc<Tree>, Error> {
        if let Some(tree) = self.trees.lock().unwrap_or_else(PoisonError::into_inner).get(id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(parse_tree(id, &self.read(&[id])?.concat())?);
        self.trees.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into(), tree.clone());
        Ok(tree)
    }
}

/// A file before and after, from a line of `git diff --raw` such as `:100644 100644 ID ID M`.
pub fn sides_of_raw(line: &str) -> Option<[Option<Entry>; 2]> {
    let [old_mode, new_mode, old, new, _] = line.strip_prefix(':')?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let side = |mode, id: &str| {
        u32::from_str_radix(mode, 8).ok().filter(|&mode| mode != 0).map(|mode| Entry { mode, id: id.into() })
    };
    Some([side(old_mode, old), side(new_mode, new)])
}

/// Each entry is its mode in octal, a space, its name, a zero byte, and an ID as bytes.
fn parse_tree(id: &str, mut content: &[u8]) -> Result<Tree, Error> {
    let mut next = || {
        let (head, rest) = content.split_at(content.iter().position(|&byte| byte == 0)?);
        let (object, rest) = rest[1..].split_at_checked(id.len() / 2)?;
        let (mode, name) = str::from_utf8(head).ok()?.split_once(' ')?;
        let digits = object.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let id = digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect();
        let entry = (name.to_owned(), Entry { mode: u32::from_str_radix(mode, 8).ok()?, id });
        content = rest;
        Some(entry)
    };
    let mut tree: Tree = std::iter::from_fn(&mut next).collect();
    if !content.is_empty() {
        return Err(Error::Unreadable(format!("the tree {id} is damaged, or has a name that is not UTF-8")));
    }
    tree.sort_unstable_by(|first, second| first.0.cmp(&second.0));
    Ok(tree)
}

impl Reader {
    fn start(git: &Git) -> Result<Self, Error> {
        let mut command = git.command(&["cat-file", "--batch=%(objectsize)"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(Error::NotRun)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) =
            pipes.ok_or_else(|| Error::Unreadable("Git's pipes did not open".into()))?;
        Ok(Self { child, requests, answers: BufReader::with_capacity(1 << 16, answers) })
    }

    /// Each answer is a line with the size, the bytes and a line break. Git's own complaints go to standard error.
    fn read(&mut self, ids: &[&str], contents: &mut Vec<Vec<u8>>) -> Result<(), Error> {
        let request: String = ids.iter().flat_map(|id| [id, "\n"]).collect();
        let sent = self.requests.write_all(request.as_bytes()).ok();
        for id in ids {
            let content = sent.and_then(|()| self.answer());
            contents.push(content.ok_or_else(|| {
                Error::Unreadable(format!("this clone lacks the object {id}, or it is damaged"))
            })?);
        }
        Ok(())
    }

    fn answer(&mut self) -> Option<Vec<u8>> {
        let mut line = String::new();
        self.answers.read_line(&mut line).ok()?;
        let mut content = vec![0; line.trim_end().parse::<usize>().ok()? + 1];
        self.answers.read_exact(&mut content).ok()?;
        content.pop();
        Some(content)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
