//! `url('https://example.com/')` and its methods.
//!
//! They follow Go's `net/url`, which takes a bare path and changes nothing in what it reads. The `url`
//! crate follows browsers, which do neither.

use std::collections::BTreeMap;

use cel::Env;
use cel::common::types::{Kind, STRING_TYPE, Type};
use cel::common::value::CowVal;

use super::{Declared, Hidden, boolean, error, global, member, string, string_at};
use crate::cel::{List, Map, text};

const URL: Type = Type::simple_type(Kind::Opaque, "kubernetes.URL");

#[derive(Clone, Debug, Default, PartialEq)]
struct Url {
    scheme: String,
    /// With the port.
    host: String,
    path: String,
    query: String,
    fragment: String,
}

impl Hidden for Url {
    fn cel_type() -> &'static Type {
        static TYPE: Type = URL;
        &TYPE
    }
}

pub fn is_url(text: &str) -> bool {
    Url::parse(text).is_some()
}

impl Url {
    fn parse(whole: &str) -> Option<Self> {
        if whole.bytes().any(|byte| byte.is_ascii_control()) {
            return None;
        }
        let (text, fragment) = whole.split_once('#').unwrap_or((whole, ""));
        let is_scheme = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        let (scheme, rest) = text.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self {
            scheme: scheme.to_lowercase(),
            query: query.into(),
            fragment: fragment.into(),
            ..Self::default()
        };
        if !rest.starts_with('/') {
            return (!scheme.is_empty() || whole == "*").then_some(url);
        }
        let mut path = rest;
        if let Some(rest) = rest.strip_prefix("//") {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            url.host = authority.rsplit('@').next().unwrap_or_default().into();
            let is_allowed = |byte: u8| !b" \\^`{|}".contains(&byte);
            let is_valid = authority.bytes().all(is_allowed)
                && decoded(authority).is_some()
                && url.name_and_port().1.bytes().all(|byte| byte.is_ascii_digit())
                && (!url.host.starts_with('[') || url.host.contains(']'));
            // The server first reads the fragment as a part of what it follows, and no host may have a `#`.
            let ends_at_fragment = path.is_empty() && !text.contains('?') && text.len() < whole.len();
            if !scheme.is_empty() && (!is_valid || ends_at_fragment) {
                return None;
            }
        }
        decoded(path)?;
        Some(Self { path: path.into(), ..url })
    }

    fn name_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| !port.contains(']'));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (name.trim_matches(['[', ']']), port)
    }

    fn escaped_path(&self) -> String {
        let escape = |byte: u8| match byte {
            _ if byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:@[]/%".contains(&byte) => {
                char::from(byte).into()
            }
            _ => format!("%{byte:02X}"),
        };
        self.path.bytes().map(escape).collect()
    }

    fn query(&self) -> Map {
        let mut values: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pair in
            self.query.replace('+', " ").split('&').filter(|pair| !pair.is_empty() && !pair.contains(';'))
        {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some((key, value)) = decoded(key).zip(decoded(value)) {
                values.entry(key).or_default().push(text(&value));
            }
        }
        let lists = values
            .iter()
            .map(|(key, items)| (key.as_str(), Ok(Box::new(List::new(items.clone(), true)) as _)));
        Map::of_keys(lists.collect())
    }
}

/// `None` if a `%` is not followed by two hexadecimal digits.
fn decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let digits = part.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(&part.as_bytes()[2..]);
    }
    Some(String::from_utf8_lossy(&bytes).into())
}

pub fn declare(env: &mut Env) -> Declared {
    global(env, "url", [STRING_TYPE], |args| {
        let url = Url::parse(string_at(&args, 0));
        url.ok_or_else(|| error("url() was given a text that is not a URL"))?.into_outcome()
    })?;
    global(env, "isURL", [STRING_TYPE], |args| boolean(is_url(string_at(&args, 0))))?;
    member(env, "getScheme", [URL], |args| string(&Url::at(&args, 0).scheme))?;
    member(env, "getHost", [URL], |args| string(&Url::at(&args, 0).host))?;
    member(env, "getHostname", [URL], |args| string(Url::at(&args, 0).name_and_port().0))?;
    member(env, "getPort", [URL], |args| string(Url::at(&args, 0).name_and_port().1))?;
    member(env, "getEscapedPath", [URL], |args| string(&Url::at(&args, 0).escaped_path()))?;
    member(env, "getQuery", [URL], |args| Ok(CowVal::owned(Url::at(&args, 0).query())))
}
