//! Image references: `[host[:port]/]path[:tag][@digest]`.

use std::fmt;

const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// As it was spelt.
    pub name: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// `None` for text that is no reference, such as `$(IMAGE)`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (name, tag) = tagged.map_or((rest, None), |(name, tag)| (name, Some(tag)));
        (is_name(name) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest)).then_some(Self {
            name,
            tag,
            digest,
        })
    }

    /// Whether it has no host, tag or digest to tell it from an ordinary word.
    pub fn is_bare(&self) -> bool {
        split_host(self.name).0.or(self.tag).or(self.digest).is_none()
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        self.tag.map_or(Ok(()), |tag| write!(f, ":{tag}"))?;
        self.digest.map_or(Ok(()), |digest| write!(f, "@{digest}"))
    }
}

/// The registry's host, if the name has one, and the path.
pub fn split_host(name: &str) -> (Option<&str>, &str) {
    match name.split_once('/') {
        Some((host, path)) if looks_like_host(host) => (Some(host), path),
        _ => (None, name),
    }
}

fn looks_like_host(part: &str) -> bool {
    part.contains(['.', ':']) || part == "localhost"
}

fn is_host(text: &str) -> bool {
    let (host, port) = text.rsplit_once(':').filter(|_| !text.ends_with(']')).unwrap_or((text, "0"));
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    port.parse::<u16>().is_ok()
        && ipv6.map_or_else(
            || host.split('.').all(is_label),
            |address| address.parse::<std::net::Ipv6Addr>().is_ok(),
        )
}

pub fn is_name(name: &str) -> bool {
    // ko's names are Go import paths, which may hold capitals.
    let (name, allows_capitals) = name.strip_prefix("ko://").map_or((name, false), |name| (name, true));
    let is_letter = |byte: u8| {
        byte.is_ascii_lowercase() || byte.is_ascii_digit() || (allows_capitals && byte.is_ascii_uppercase())
    };
    let is_part = |part: &str| {
        let ends = part.bytes().next().zip(part.bytes().next_back());
        ends.is_some_and(|(first, last)| is_letter(first) && is_letter(last))
            && part.bytes().all(|byte| is_letter(byte) || b"._-".contains(&byte))
    };
    let (host, path) = split_host(name);
    host.is_none_or(is_host) && path.split('/').all(is_part)
}

pub fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

pub fn is_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hash)| {
        let has_length = match algorithm {
            "sha256" => hash.len() == 64,
            "sha512" => hash.len() == 128,
            _ => hash.len() >= 32 && !algorithm.is_empty(),
        };
        has_length
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
            && algorithm.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+._-".contains(&byte))
    })
}

fn canonical_host(host: Option<&str>) -> String {
    match host.map(str::to_ascii_lowercase) {
        Some(host) if !matches!(&*host, "index.docker.io" | "registry-1.docker.io") => host,
        _ => DOCKER_HUB.into(),
    }
}

/// The one spelling of a name: with its host, and with Docker Hub's `library/`.
pub fn full_name(name: &str) -> String {
    let (host, path) = split_host(name.strip_prefix("ko://").unwrap_or(name));
    let host = canonical_host(host);
    let library = if host == DOCKER_HUB && !path.contains('/') { "/library/" } else { "/" };
    [&host, library, path].concat()
}

/// The one spelling of a host or a prefix of names; `None` if it is neither.
pub fn full_prefix(prefix: &str) -> Option<String> {
    let probe = format!("{}/x", prefix.trim_end_matches('/'));
    let (host, path) = split_host(&probe);
    let full = format!("{}/{path}", canonical_host(host));
    (is_name(&probe) && !probe.starts_with("ko:")).then(|| full[..full.len() - "/x".len()].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_no_tag() {
        let parts = |text| Reference::parse(text).map(|reference| (reference.name, reference.tag));
        assert_eq!(parts("localhost:5000/web"), Some(("localhost:5000/web", None)));
        assert_eq!(parts("[::1]:5000/web:2"), Some(("[::1]:5000/web", Some("2"))));
        assert_eq!(parts("ko://example.com/Org/cmd"), Some(("ko://example.com/Org/cmd", None)));
    }

    #[test]
    fn other_text_is_no_reference() {
        for text in [
            "",
            "$(IMAGE)",
            "{{ .Values.image }}",
            "Web",
            "web:",
            "web@sha256:1",
            "https://example.com/a",
            "a//b",
            "a b",
        ] {
            assert_eq!(Reference::parse(text), None, "{text}");
        }
    }

    #[test]
    fn docker_hubs_spellings_are_one() {
        for name in
            ["nginx", "library/nginx", "docker.io/nginx", "index.docker.io/library/nginx", "ko://nginx"]
        {
            assert_eq!(full_name(name), "docker.io/library/nginx");
        }
        assert_eq!(full_prefix("index.docker.io/").as_deref(), Some("docker.io"));
        assert_eq!(full_prefix("bitnami").as_deref(), Some("docker.io/bitnami"));
    }
}
