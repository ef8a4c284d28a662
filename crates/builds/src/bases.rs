//! Keeps the remote bases of kustomizations in the cache, one Git repository for each commit.
//!
//! kustomize is then pointed at that repository. It still clones it, and so still keeps a base from reading
//! any file outside.

use std::path::Path;

use git::Git;
use pipeline::process;
use sdk::path;

/// The one reference of a repository in the cache.
const TAG: &str = "refs/tags/base";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Revision {
    repository: String,
    /// A branch, a tag or a commit.
    name: String,
}

#[derive(Debug, PartialEq)]
pub struct RemoteBase {
    pub revision: Revision,
    directory: String,
}

impl RemoteBase {
    /// Reads an address as kustomize does. `None` for a plain file, and for a form that is left to kustomize.
    pub fn parse(address: &str) -> Option<Self> {
        let (place, query) = address.split_once('?').unwrap_or((address, ""));
        let place = place.strip_prefix("git::").unwrap_or(place);
        let scheme = if place.starts_with("github.com/") { "https://" } else { "" };
        let after_scheme =
            ["https://", "http://", "ssh://"].iter().find_map(|scheme| place.strip_prefix(scheme));
        let rest = match after_scheme.or(place.starts_with("github.com/").then_some(place)) {
            Some(with_host) => with_host.split_once('/')?.1,
            None => place.strip_prefix("git@")?.split_once(':')?.1,
        };
        let end_of_part = |from: usize| rest[from..].find('/').map_or(rest.len(), |slash| from + slash);
        let length = (rest.find("_git/").map(|at| end_of_part(at + "_git/".len())))
            .or_else(|| rest.find("//"))
            .or_else(|| rest.find(".git").map(|at| at + ".git".len()))
            .or_else(|| Some(end_of_part(rest.find('/')? + 1)))?;
        let (repository, directory) = place.split_at(place.len() - rest.len() + length);

        let value = |key: &str| query.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let name = value("ref").or(value("version")).filter(|name| !name.is_empty()).unwrap_or("HEAD");
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._/-".contains(&byte));
        (is_plain && !path::is_resource_file(directory)).then(|| Self {
            revision: Revision { repository: [scheme, repository].concat(), name: name.into() },
            directory: directory.trim_start_matches('/').into(),
        })
    }

    /// Its address in the copy of its repository.
    pub fn address_in(&self, copy: &Path) -> String {
        let copy = path::with_slashes(copy);
        format!("file:///{}//{}?ref={TAG}", copy.trim_start_matches('/'), self.directory)
    }
}

impl Revision {
    /// Gives the name of its copy in `cache`. `None` leaves the download, and any error in it, to kustomize.
    pub fn download(&self, cache: &Path) -> Option<String> {
        let is_commit = self.name.len() >= 40 && self.name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_commit && cache.join(&self.name).is_dir() {
            return Some(self.name.clone());
        }
        std::fs::create_dir_all(cache).ok()?;
        // A copy gets its name only once it is whole.
        let arriving = tempfile::tempdir_in(cache).ok()?;
        let run = |arguments: &[&str]| {
            let mut command = Git::at(arriving.path()).command(arguments);
            command.env("GIT_TERMINAL_PROMPT", "0");
            let finished =
                process::run(command, Vec::new()).ok().filter(|finished| finished.status.success())?;
            String::from_utf8(finished.stdout).ok()
        };
        run(&["init", "--bare"])?;
        let refspec = format!("{}:{TAG}", self.name);
        run(&[
            "--git-dir=.",
            "fetch",
            "--depth=1",
            "--no-tags",
            "--no-write-fetch-head",
            "--",
            &self.repository,
            &refspec,
        ])?;
        // Submodules and large files are found by way of the repository's real address.
        let search = [
            "--git-dir=.",
            "grep",
            "-E",
            "^.submodule|filter=lfs",
            TAG,
            "--",
            ".gitmodules",
            "*.gitattributes",
        ];
        run(&search).is_none().then_some(())?;
        let commit = run(&["--git-dir=.", "rev-parse", &format!("{TAG}^{{commit}}")])?.trim().to_owned();
        // This fails if the commit is there already.
        _ = std::fs::rename(arriving.path(), cache.join(&commit));
        cache.join(&commit).is_dir().then_some(commit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_split_where_kustomize_splits_it() {
        for (address, repository, directory, name) in [
            (
                "github.com/shop/web/deploy/base?ref=v1.2",
                "https://github.com/shop/web",
                "deploy/base",
                "v1.2",
            ),
            (
                "https://example.com/a/b/c//base?timeout=9&version=x/y",
                "https://example.com/a/b/c",
                "base",
                "x/y",
            ),
            ("git::https://example.com/a/b/c.git/base", "https://example.com/a/b/c.git", "base", "HEAD"),
            ("git@example.com:shop/web", "git@example.com:shop/web", "", "HEAD"),
            (
                "ssh://git@example.com:22/shop/web.git//base",
                "ssh://git@example.com:22/shop/web.git",
                "base",
                "HEAD",
            ),
            (
                "https://example.com/a/b/_git/web/base?ref=main",
                "https://example.com/a/b/_git/web",
                "base",
                "main",
            ),
        ] {
            let revision = Revision { repository: repository.into(), name: name.into() };
            assert_eq!(
                RemoteBase::parse(address),
                Some(RemoteBase { revision, directory: directory.into() })
            );
        }
        for address in [
            "https://example.com/shop/web/releases/download/v1/all.yaml",
            "https://example.com/shop/web?ref=a:b",
            "https://example.com/shop",
            "file:///srv/web//base",
        ] {
            assert_eq!(RemoteBase::parse(address), None, "{address}");
        }
    }
}
