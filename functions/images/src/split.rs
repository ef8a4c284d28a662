//! A reference split over `registry`, `repository`, `tag` and `digest`, as Helm values have it.

use yaml::{Change, Node};

use super::reference::{Reference, split_host};

pub struct SplitReference<'a> {
    registry: Option<&'a str>,
    repository: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> SplitReference<'a> {
    pub fn read(mapping: Node<'a>) -> yaml::Result<Option<Self>> {
        let part = |key| Ok::<_, yaml::Error>(mapping.text_at(&[key])?.filter(|text| !text.is_empty()));
        let Some(repository) = part("repository")? else { return Ok(None) };
        Ok(Some(Self { registry: part("registry")?, repository, tag: part("tag")?, digest: part("digest")? }))
    }

    pub fn joined(&self) -> String {
        let prefixed =
            |prefix: &str, part: Option<&str>| part.map(|part| [prefix, part].concat()).unwrap_or_default();
        let registry =
            self.registry.map(|registry| format!("{}/", registry.trim_end_matches('/'))).unwrap_or_default();
        [registry, self.repository.into(), prefixed(":", self.tag), prefixed("@", self.digest)].concat()
    }

    /// The change that makes the parts spell `new`, each where the old one had it.
    pub fn change_to(&self, new: Reference) -> Option<Change<'static>> {
        let (registry, mut repository) = match self.registry {
            Some(old) => {
                match new.name.strip_prefix(old.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/'))
                {
                    Some(rest) => (Some(old), rest.to_owned()),
                    None => (split_host(new.name).0.or(Some("docker.io")), split_host(new.name).1.to_owned()),
                }
            }
            None => (None, new.name.to_owned()),
        };
        let (mut tag, mut digest) = (new.tag.map(str::to_owned), new.digest);
        if Reference::parse(self.repository).is_some_and(|whole| whole.tag.or(whole.digest).is_some())
            && self.tag.is_none()
        {
            repository = Reference { name: &repository, tag: new.tag, digest: digest.take() }.to_string();
            tag = None;
        } else if let Some(tag) = tag.as_mut().filter(|_| self.tag.is_some_and(|old| old.contains('@'))) {
            tag.extend(digest.take().into_iter().flat_map(|digest| ["@", digest]));
        }
        let parts = [
            ("registry", self.registry, registry),
            ("repository", Some(self.repository), Some(&repository)),
            ("tag", self.tag, tag.as_deref()),
            ("digest", self.digest, digest),
        ];
        let changed = parts.into_iter().filter(|(_, old, new)| old != new);
        Change::any_entries(
            changed
                .map(|(key, _, new)| {
                    (key.into(), new.map_or(Change::Remove, |new| Change::set(new.to_owned())))
                })
                .collect(),
        )
    }
}
