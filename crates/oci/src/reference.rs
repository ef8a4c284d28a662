//! How an image is named.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{Digest, Error, Result};

/// `host/path`, with a tag, a digest or both. A digest wins over a tag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub(crate) repository: Repository,
    pub(crate) tag: Option<String>,
    pub(crate) digest: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Repository {
    /// With its port, if it has one.
    pub host: String,
    pub path: String,
}

/// What a manifest is asked for by.
#[derive(Clone, Debug)]
pub enum Version {
    Tag(String),
    Digest(Digest),
}

impl Reference {
    pub(crate) fn version(&self) -> Version {
        match (&self.digest, &self.tag) {
            (Some(digest), _) => Version::Digest(digest.clone()),
            (None, tag) => Version::Tag(tag.as_deref().unwrap_or("latest").into()),
        }
    }
}

impl FromStr for Reference {
    type Err = Error;

    /// The host must be spelt out.
    fn from_str(text: &str) -> Result<Self> {
        let invalid = |why: &str| Error::new(format!("{text} cannot name an image: {why}"));
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        let (host, rest) = name.split_once('/').ok_or_else(|| invalid("it needs a host and a path"))?;
        let (path, tag) = rest.split_once(':').map_or((rest, None), |(path, tag)| (path, Some(tag)));
        let consists_of = |text: &str, signs: &str| {
            !text.is_empty() && text.chars().all(|sign| sign.is_ascii_alphanumeric() || signs.contains(sign))
        };
        let is_segment = |segment: &str| {
            consists_of(segment, "._-")
                && segment.trim_matches(['.', '_', '-']) == segment
                && !segment.contains(char::is_uppercase)
        };
        if !consists_of(host, ".-:[]") {
            return Err(invalid("its host is not valid"));
        }
        if !path.split('/').all(is_segment) {
            return Err(invalid(
                "each part of its path takes small letters and digits, with . _ or - between them",
            ));
        }
        if tag.is_some_and(|tag| !consists_of(tag, "._-") || tag.starts_with(['.', '-']) || tag.len() > 128) {
            return Err(invalid("a tag takes up to 128 letters, digits, . _ and -"));
        }
        let digest = digest.map(|digest| Digest::try_from(digest.to_owned())).transpose();
        Ok(Self {
            repository: Repository { host: host.into(), path: path.into() },
            tag: tag.map(Into::into),
            digest: digest.map_err(|_| invalid("its digest is not valid"))?,
        })
    }
}

impl Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tag(tag) => tag.fmt(f),
            Self::Digest(digest) => digest.fmt(f),
        }
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Reference;

    #[test]
    fn a_reference_reads_back_and_cannot_leave_its_place_in_a_url() {
        let pinned = format!("[::1]:5000/shop/web_2:V1.0@sha256:{}", "0".repeat(64));
        for text in ["ghcr.io/web", "ghcr.io/shop/web:1", &pinned] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
        for text in
            ["web", "ghcr.io/", "ghcr.io/a/../b", "ghcr.io/Web", "ghcr.io/a?b", "a/b:../c", "a/b@sha256:0"]
        {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
