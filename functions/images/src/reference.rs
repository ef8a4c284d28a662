//! Image references, by the grammar of the distribution project: `[host[:port]/]path[:tag][@digest]`.

use std::borrow::Cow;
use std::fmt;

const DOCKER_HUB: &str = "docker.io";
const LONGEST_PATH: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// As it was spelt.
    pub name: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// `None` for text that is not a reference, such as `$(IMAGE)`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (name, tag, digest) = take_apart(text);
        (is_name(name) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest)).then_some(Self {
            name,
            tag,
            digest,
        })
    }

    /// Also takes a tag or digest that only holds the place of one, as in `web:{TAG}`. kustomize does too.
    pub(crate) fn parse_unfinished(text: &'a str) -> Option<Self> {
        let (name, tag, digest) = take_apart(text);
        let is_placeholder = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-{}+:".contains(&byte))
        };
        let is_unfinished =
            is_name(name) && tag.is_none_or(is_placeholder) && digest.is_none_or(is_placeholder);
        is_unfinished.then_some(Self { name, tag, digest })
    }

    /// Whether it has no host, tag or digest to tell it from an ordinary word.
    pub fn is_bare(&self) -> bool {
        split_host(self.name).0.or(self.tag).or(self.digest).is_none()
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        self.tag.map_or(Ok(()), |tag| f.write_str(":").and_then(|()| f.write_str(tag)))?;
        self.digest.map_or(Ok(()), |digest| f.write_str("@").and_then(|()| f.write_str(digest)))
    }
}

/// A name, and the tag and digest after it.
pub fn take_apart(text: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, digest) =
        split_at_first(text, b'@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
    match rest.bytes().rposition(|byte| matches!(byte, b':' | b'/')) {
        Some(colon) if rest.as_bytes()[colon] == b':' => (&rest[..colon], Some(&rest[colon + 1..]), digest),
        _ => (rest, None, digest),
    }
}

/// References are short, and a plain loop beats `str::split_once` on them.
fn split_at_first(text: &str, separator: u8) -> Option<(&str, &str)> {
    text.bytes().position(|byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

/// The registry's host, if the name has one, and the path.
pub fn split_host(name: &str) -> (Option<&str>, &str) {
    match split_at_first(name, b'/') {
        Some((host, path)) if looks_like_host(host) => (Some(host), path),
        _ => (None, name),
    }
}

/// Whether its registry is a Service of the cluster, which nothing outside can reach.
pub fn is_inside_cluster(name: &str) -> bool {
    let host = split_host(name).0.and_then(|host| host.split(':').next());
    host.is_some_and(|host| host.ends_with(".svc") || host.ends_with(".cluster.local"))
}

fn looks_like_host(part: &str) -> bool {
    part.bytes().any(|byte| matches!(byte, b'.' | b':')) || part == "localhost"
}

pub(crate) fn is_host(text: &str) -> bool {
    let (host, port) = text.rsplit_once(':').filter(|_| !text.ends_with(']')).unwrap_or((text, "0"));
    let is_port = port.bytes().all(|byte| byte.is_ascii_digit()) && port.parse::<u16>().is_ok();
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => is_port && address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => is_port && host.split('.').all(is_label),
    }
}

/// Letters and digits, joined by one slash, one dot, one or two underscores, or any number of dashes.
fn is_path(path: &str) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let is_separator =
        |run: &[u8]| matches!(run, b"/" | b"." | b"_" | b"__") || run.iter().all(|&byte| byte == b'-');
    let mut rest = path.as_bytes();
    loop {
        let letters = rest.iter().take_while(|byte| is_letter(byte)).count();
        let others = rest[letters..].iter().take_while(|byte| !is_letter(byte)).count();
        if letters == 0 || others == 0 || !is_separator(&rest[letters..letters + others]) {
            return letters > 0 && others == 0;
        }
        rest = &rest[letters + others..];
    }
}

pub fn is_name(name: &str) -> bool {
    // ko's names are Go import paths, which may hold capitals.
    if let Some(import_path) = name.strip_prefix("ko://") {
        return !import_path.contains("://") && is_name(&import_path.to_ascii_lowercase());
    }
    let (host, path) = split_host(name);
    host.is_none_or(is_host) && path.len() <= LONGEST_PATH && is_path(path)
}

/// A Skaffold artifact's name may hold capitals. Skaffold compares it in lower case, its tag aside.
pub fn without_capitals(text: &str) -> String {
    let last_part = text.rfind('/').map_or(0, |slash| slash + 1);
    let end = text[last_part..].find([':', '@']).map_or(text.len(), |at| last_part + at);
    text[..end].to_ascii_lowercase() + &text[end..]
}

pub fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

pub fn is_digest(digest: &str) -> bool {
    let Some((algorithm, hash)) = digest.split_once(':') else { return false };
    let is_hash =
        |length| hash.len() == length && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    match algorithm {
        "sha256" => is_hash(64),
        "sha384" => is_hash(96),
        "sha512" => is_hash(128),
        _ => {
            hash.len() >= 32
                && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
                && algorithm.split(['+', '.', '_', '-']).all(is_word)
        }
    }
}

fn canonical_host(host: Option<&str>) -> Cow<'static, str> {
    match host.map(str::to_ascii_lowercase) {
        Some(host) if !matches!(&*host, "index.docker.io" | "registry-1.docker.io") => host.into(),
        _ => DOCKER_HUB.into(),
    }
}

/// The one spelling of a name: with its host, and with Docker Hub's `library/`.
pub fn full_name(name: &str) -> String {
    if let Some(import_path) = name.strip_prefix("ko://") {
        return full_name(&import_path.to_ascii_lowercase());
    }
    let (host, path) = split_host(name);
    let host = canonical_host(host);
    let library = if host == DOCKER_HUB && !path.contains('/') { "/library/" } else { "/" };
    String::with_capacity(host.len() + library.len() + path.len()) + &host + library + path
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
        assert_eq!(parts("Example.com/a__b/c---d.e_f"), Some(("Example.com/a__b/c---d.e_f", None)));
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
            "example.com/a..b",
            "example.com/a___b",
            "example.com/a.-b",
            "-bad.example.com/web",
            "bad-.example.com/web",
            "example.com:+80/web",
            "example.com:/web",
            &"a".repeat(256),
            &format!("web@sha256:{}", "A".repeat(64)),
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
