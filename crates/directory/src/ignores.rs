//! `.krmignore`, in kpt's dialect of `.gitignore`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sdk::{path, read_file};
use yaml::Encoding;

pub const IGNORE_FILE: &str = ".krmignore";

/// The rules of the nearest package's `.krmignore`. As under kpt, a subpackage starts afresh.
#[derive(Clone, Default)]
pub struct Ignores(Option<Arc<Gitignore>>);

impl Ignores {
    pub fn read(root: &Path, directory: &str) -> Result<Self> {
        let file = path::join(directory, IGNORE_FILE);
        let bytes = read_file(root.join(&file)).with_context(|| format!("cannot read {file}"))?;
        let (text, _) = Encoding::decode(bytes).with_context(|| file.clone())?;
        let text = text.replace("\r\n", "\n");
        let lines = (1..).zip(text.split(['\n', '\r']).map(|line| line.trim_matches(' ')));
        let mut lines: Vec<_> =
            lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).collect();
        // An exception wins wherever it stands.
        lines.sort_by_key(|(_, line)| line.starts_with('!'));

        let mut rules = GitignoreBuilder::new(directory);
        for (number, line) in lines {
            rules
                .add_line(None, &in_git_dialect(line))
                .ok()
                .with_context(|| format!("{file}:{number}: {line:?} is not a pattern; mend or remove it"))?;
        }
        Ok(Self(Some(Arc::new(rules.build()?))))
    }

    pub fn hide(&self, path: &str, is_directory: bool) -> bool {
        self.0.as_ref().is_some_and(|rules| rules.matched(path, is_directory).is_ignore())
    }
}

/// For kpt, only a leading `/` ties a pattern to the package, `**` is `*`, and braces are letters.
fn in_git_dialect(line: &str) -> String {
    let (sign, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
    let mut rule = format!("{sign}{}", if pattern.starts_with('/') { "" } else { "**/" });
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => rule.extend(std::iter::once('\\').chain(characters.next())),
            '{' | '}' => rule.extend(['\\', character]),
            '*' if characters.peek() == Some(&'*') => {}
            _ => rule.push(character),
        }
    }
    rule
}
