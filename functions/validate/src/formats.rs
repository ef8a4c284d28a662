//! The forms that Kubernetes demands of strings.

use std::net::{Ipv4Addr, Ipv6Addr};

use sdk::names::{is_dns_label, is_label_value};

pub struct Format {
    /// What the rules call it.
    pub name: &'static str,
    /// Completes "expected ...".
    pub description: &'static str,
    pub holds: fn(&str) -> bool,
}

const fn format(name: &'static str, holds: fn(&str) -> bool, description: &'static str) -> Format {
    Format { name, description, holds }
}

#[rustfmt::skip]
static FORMATS: &[Format] = &[
    format("dnsLabel", is_dns_label, "at most 63 lower-case letters, digits and inner dashes"),
    format("subdomain", is_subdomain, "at most 253 lower-case letters, digits, and inner dashes and dots"),
    format("domain", |text| is_subdomain(text) && text.contains('.'), "a domain, such as example.com"),
    format("longDomain", |text| is_subdomain(text) && text.matches('.').count() > 1, "a domain of three parts or more, such as check.example.com"),
    format("absoluteDomain", |text| is_subdomain(text.strip_suffix('.').unwrap_or(text)), "a host name"),
    format("searchDomain", |text| text == "." || is_subdomain(&text.trim_end_matches('.').replace('_', "a")), "a domain"),
    format("host", |text| is_subdomain(text.strip_prefix("*.").unwrap_or(text)), "a host name, which may begin with *."),
    format("notIp", |text| !is_ip(text), "a name and not an IP address"),
    format("anyCaseSubdomain", |text| is_subdomain(&text.to_lowercase()), "a name such as disk.example.com"),
    format("kindName", |text| is_dns_label(&text.to_lowercase()) && !text.starts_with(|first: char| first.is_ascii_digit()), "a letter, and then letters, digits and inner dashes"),
    format("letterFirst", |text| text.starts_with(|first: char| first.is_ascii_lowercase()), "a lower-case letter at the start"),
    format("pathSegment", |text| !matches!(text, "." | "..") && !text.contains(['/', '%']), "a name without / or %"),
    format("labelKey", is_qualified_name, "at most 63 letters, digits and inner -, _ and ., perhaps after a lower-case domain and /"),
    format("annotationKey", |text| is_qualified_name(text) || is_qualified_name(&text.to_lowercase()), "at most 63 letters, digits and inner -, _ and ., perhaps after a domain and /"),
    format("labelValue", is_label_value, "at most 63 letters, digits and inner -, _ and ."),
    format("prefixedPath", |text| text.split_once('/').is_some_and(|(domain, path)| is_subdomain(domain) && !path.is_empty() && !path.contains(' ')), "a domain, / and a name"),
    format("configKey", is_config_key, "at most 253 letters, digits, -, _ and ."),
    format("variable", |text| !text.is_empty() && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='), "printable ASCII without ="),
    format("portName", is_port_name, "at most 15 lower-case letters, digits and single inner dashes, with a letter among them"),
    format("headerName", |text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'), "letters, digits and dashes"),
    format("sysctl", |text| text.len() <= 253 && text.split(['.', '/']).all(|part| is_subdomain(&part.replace('_', "-"))), "a name such as net.core.somaxconn"),
    format("containerResource", is_container_resource, "cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain"),
    format("quotaResource", is_quota_resource, "a resource such as requests.cpu or pods, or a name with a /"),
    format("variableField", |text| is_pod_field(text) || matches!(text, "spec.nodeName" | "spec.host" | "spec.serviceAccountName" | "status.hostIP" | "status.hostIPs" | "status.podIP" | "status.podIPs"), "a field such as metadata.name or status.podIP"),
    format("volumeField", |text| is_pod_field(text) || matches!(text, "metadata.labels" | "metadata.annotations"), "a field such as metadata.name or metadata.labels"),
    format("resourceField", |text| text.split_once('.').is_some_and(|(side, name)| matches!(side, "limits" | "requests") && is_native_resource(name)), "a resource such as limits.cpu"),
    format("ip", is_ip, "an IP address"),
    format("clusterIp", |text| matches!(text, "" | "None") || is_ip(text), "an IP address or None"),
    format("cidr", is_cidr, "a network, such as 10.0.0.0/8"),
    format("paddedCidr", |text| is_cidr(text.trim()), "a network, such as 10.0.0.0/8"),
    format("absolutePath", |text| text.starts_with('/'), "a path that begins with /"),
    format("noParent", has_no_parent, "a path without .."),
    format("relativePath", |text| !text.starts_with('/') && has_no_parent(text), "a relative path without .."),
    format("projectedPath", |text| !text.starts_with('/') && !text.starts_with("..") && has_no_parent(text), "a relative path without .."),
    format("https", |text| text.get(..8).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https://")), "an https:// URL"),
    format("percent", |text| percent(text).is_some(), "a number, or a percentage such as 25%"),
    format("share", |text| percent(text).is_some_and(|share| share <= 100), "a number, or a percentage up to 100%"),
    format("schedule", is_schedule, "a cron schedule, such as \"0 3 * * *\""),
    format("timeZone", |text| text != "Local" && text.split('/').all(|part| part.starts_with(|first: char| first.is_ascii_alphabetic()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))), "a time zone, such as Europe/Paris"),
    format("namePrefix", |text| is_subdomain(text.strip_suffix('-').unwrap_or(text)), "at most 253 lower-case letters, digits, and inner dashes and dots"),
    format("plainPath", |text| !["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part)) && !text.ends_with("/..") && !text.ends_with("/."), "a path without //, . or .."),
    format("servicePath", |text| text.strip_prefix('/').is_some_and(|path| path.split_terminator('/').all(is_subdomain)), "a lower-case path that begins with /"),
    format("dotFirst", |text| text.starts_with('.'), "a path that begins with a dot"),
    format("specPath", |text| text.starts_with(".spec."), "a path under .spec"),
    format("statusPath", |text| text.starts_with(".status."), "a path under .status"),
    format("limitType", |text| matches!(text, "Pod" | "Container" | "PersistentVolumeClaim") || (text.contains('/') && is_qualified_name(text)), "one of Pod, Container, PersistentVolumeClaim"),
    format("nonEmpty", |text| !text.is_empty(), "some text"),
    format("trimmed", |text| text.trim() == text, "no space at either end"),
];

pub fn named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name)
}

pub fn is_subdomain(text: &str) -> bool {
    let is_part = |part: &[u8]| {
        !matches!(part, [] | [b'-', ..] | [.., b'-'])
            && part.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    text.len() <= 253 && text.as_bytes().split(|&byte| byte == b'.').all(is_part)
}

pub fn is_qualified_name(text: &str) -> bool {
    let (is_prefix_valid, name) =
        text.split_once('/').map_or((true, text), |(prefix, name)| (is_subdomain(prefix), name));
    is_prefix_valid && !name.is_empty() && is_label_value(name)
}

fn is_config_key(text: &str) -> bool {
    (1..=253).contains(&text.len())
        && text != "."
        && !text.starts_with("..")
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn is_port_name(text: &str) -> bool {
    text.len() <= 15
        && is_dns_label(text)
        && !text.contains("--")
        && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn is_native_resource(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
}

fn is_container_resource(name: &str) -> bool {
    is_qualified_name(name) && (name.contains('/') || is_native_resource(name))
}

fn is_quota_resource(name: &str) -> bool {
    const COUNTED: [&str; 9] = [
        "pods",
        "services",
        "services.nodeports",
        "services.loadbalancers",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "configmaps",
        "persistentvolumeclaims",
    ];
    let bare = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
    is_qualified_name(name)
        && (name.contains('/') || is_native_resource(bare) || bare == "storage" || COUNTED.contains(&name))
}

fn is_pod_field(text: &str) -> bool {
    let key_in = |map: &str| text.strip_prefix(map)?.strip_prefix("['")?.strip_suffix("']");
    matches!(text, "metadata.name" | "metadata.namespace" | "metadata.uid")
        || key_in("metadata.labels").is_some_and(is_qualified_name)
        || key_in("metadata.annotations").is_some_and(|key| is_qualified_name(&key.to_lowercase()))
}

fn has_no_parent(path: &str) -> bool {
    path.split('/').all(|part| part != "..")
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn percent(text: &str) -> Option<u64> {
    text.strip_suffix('%').filter(|digits| is_digits(digits)).map(|digits| digits.parse().unwrap_or(u64::MAX))
}

/// Kubernetes still takes leading zeros.
pub fn ipv4(text: &str) -> Option<Ipv4Addr> {
    let parts = text.split('.').map(|part| part.parse().ok().filter(|_| is_digits(part)));
    Some(<[u8; 4]>::try_from(parts.collect::<Option<Vec<_>>>()?).ok()?.into())
}

pub fn is_ip(text: &str) -> bool {
    ipv4(text).is_some() || text.parse::<Ipv6Addr>().is_ok()
}

pub fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, length)| {
        let most = if address.contains(':') { 128 } else { 32 };
        is_ip(address) && is_digits(length) && length.parse().is_ok_and(|length: u32| length <= most)
    })
}

pub fn is_uuid(text: &str) -> bool {
    text.replace('-', "").len() == 32 && text.chars().all(|digit| digit.is_ascii_hexdigit() || digit == '-')
}

/// The server takes Go's `1h30m` and also words, as in `3 days`. This asks only for a number with some unit.
pub fn may_be_duration(text: &str) -> bool {
    let has_unit = |rest: &str| rest.trim_start_matches('.').trim_start().starts_with(char::is_alphabetic);
    matches!(text, "0" | "+0" | "-0") || text.split(|next: char| next.is_ascii_digit()).skip(1).any(has_unit)
}

pub fn is_base64(text: &str) -> bool {
    let symbols = || text.bytes().filter(|byte| !b"\r\n".contains(byte));
    let padding = symbols().rev().take_while(|&byte| byte == b'=').count();
    symbols().count() % 4 == 0
        && padding <= 2
        && symbols().rev().skip(padding).all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// Whether `text` is numbers between `separator`s, each within its bounds.
fn are_numbers(text: &str, separator: char, bounds: [(u32, u32); 3]) -> bool {
    let is_within = |(part, (least, most)): (&str, _)| {
        is_digits(part) && part.parse().is_ok_and(|number: u32| (least..=most).contains(&number))
    };
    text.split(separator).count() == 3 && text.split(separator).zip(bounds).all(is_within)
}

pub fn is_date(text: &str) -> bool {
    text.len() == 10 && are_numbers(text, '-', [(0, 9999), (1, 12), (1, 31)])
}

pub fn is_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let Some(end) = time.find(['Z', 'z', '+', '-']) else { return false };
    is_date(date)
        && are_numbers(
            time[..end].split(['.', ',']).next().unwrap_or_default(),
            ':',
            [(0, 23), (0, 59), (0, 59)],
        )
}

fn is_schedule(text: &str) -> bool {
    const MONTHS: &[&str] =
        &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
    const FIELDS: [(usize, usize, &[&str]); 5] =
        [(0, 59, &[]), (0, 23, &[]), (1, 31, &[]), (1, 12, MONTHS), (0, 6, DAYS)];
    if let Some(word) = text.strip_prefix('@') {
        return word.starts_with("every ")
            || matches!(
                word,
                "yearly" | "annually" | "monthly" | "weekly" | "daily" | "midnight" | "hourly"
            );
    }
    let is_field = |(field, (least, most, names)): (&str, (usize, usize, &[&str]))| {
        let value = |text: &str| {
            let named =
                names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|place| place + least);
            named.or(text.parse().ok()).filter(|value| (least..=most).contains(value))
        };
        field.split(',').filter(|part| !part.is_empty()).all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let is_range = matches!(first, "*" | "?")
                || value(first).zip(value(last)).is_some_and(|(first, last)| first <= last);
            is_range && step.parse().is_ok_and(|step: usize| step > 0)
        })
    };
    text.split_whitespace().count() == FIELDS.len() && text.split_whitespace().zip(FIELDS).all(is_field)
}
