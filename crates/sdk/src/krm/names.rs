//! Kubernetes' rules for names, and for the keys and values of labels and annotations.

const RULE: &str = "at most 63 letters, digits, -, _ and ., with a letter or digit at each end";

pub fn is_label_value(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.is_empty()
        || (text.len() <= 63
            && text.starts_with(is_alphanumeric)
            && text.ends_with(is_alphanumeric)
            && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c)))
}

/// A name of at most 63 lower-case letters, digits and inner dashes, such as a namespace has.
pub fn is_dns_label(text: &str) -> bool {
    !text.is_empty()
        && is_label_value(text)
        && !text.contains(|c: char| c.is_ascii_uppercase() || "_.".contains(c))
}

/// The key of a label or an annotation.
pub fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    !name.is_empty()
        && is_label_value(name)
        && prefix.is_none_or(|prefix| prefix.len() <= 253 && prefix.split('.').all(is_dns_label))
}

/// Why Kubernetes would refuse this label, if it would.
pub fn fault_of_label(key: &str, value: &str) -> Option<String> {
    if !is_key(key) {
        return Some(format!(
            "{key:?} is not a valid label key; use {RULE}, perhaps after a lower-case domain and /"
        ));
    }
    (!is_label_value(value))
        .then(|| format!("{value:?} is not a valid value for the label {key}; use {RULE}"))
}

/// Why Kubernetes would refuse this annotation, if it would. Its domain may hold capitals.
pub fn fault_of_annotation(key: &str, value: &str) -> Option<String> {
    if !is_key(&key.to_ascii_lowercase()) {
        return Some(format!(
            "{key:?} is not a valid annotation key; use {RULE}, perhaps after a domain and /"
        ));
    }
    (key.len() + value.len() > 256 << 10)
        .then(|| format!("the annotation {key} is longer than the 256 KiB that Kubernetes takes"))
}
