//! The IDs of templates, sites and deployments.

use std::cmp::Ordering;

use sdk::path;

/// Where deployments without a site go.
pub const UNSITED: &str = "_unsited";

/// The site that a deployment's ID puts it on, or [`UNSITED`].
pub fn site_of(deployment: &str) -> &str {
    match path::directory(deployment) {
        "" => UNSITED,
        site => site,
    }
}

/// An ID as the path that it is below its area.
pub fn parse_id(text: &str) -> Result<String, String> {
    let id = nephio::path_of_id(text);
    let is_name =
        |part: &str| !part.is_empty() && part.len() <= 200 && !part.starts_with('.') && part.trim() == part;
    match path::confined(&id) {
        Ok(cleaned) if id.trim_end_matches('/').split('/').all(is_name) => Ok(cleaned),
        _ => Err(format!(
            "{text:?} is not a valid ID, since it must stay inside its directory; use names joined by / or :, \
             without \"..\" or a leading dot"
        )),
    }
}

/// " (did you mean …?)" for a name that is not among the `known`, or nothing.
pub fn suggestion<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let distance = |known: &str| {
        let is_part = path::below(name, known).is_some() || path::file_name(known) == name;
        if is_part { 0 } else { strsim::osa_distance(name, known) }
    };
    match known.into_iter().map(|known| (distance(known), known)).min() {
        Some((0..=2, nearest)) => format!(" (did you mean {nearest:?}?)"),
        _ => String::new(),
    }
}

/// Numbers compare by value (`v1.9` before `v1.10`), and `v1.0-rc1` comes before `v1.0`.
pub fn version_order(first: &str, second: &str) -> Ordering {
    fn split(text: &str) -> (&str, &str) {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        text.split_at(if digits > 0 { digits } else { text.chars().next().map_or(0, char::len_utf8) })
    }
    let rank = |token: &str, follows_version: bool| match token.as_bytes() {
        [b'-'] if follows_version => (0, 0),
        [] => (1, 0),
        [b'0'..=b'9', ..] => (2, token.trim_start_matches('0').len()),
        _ => (3, 0),
    };
    let (mut left, mut right) = (first, second);
    while !left.is_empty() || !right.is_empty() {
        let follows_version = first[..first.len() - left.len()].ends_with(|c: char| c.is_ascii_digit());
        let ((a, a_rest), (b, b_rest)) = (split(left), split(right));
        let order = rank(a, follows_version).cmp(&rank(b, follows_version));
        match order.then_with(|| a.trim_start_matches('0').cmp(b.trim_start_matches('0'))) {
            Ordering::Equal => (left, right) = (a_rest, b_rest),
            order => return order,
        }
    }
    first.cmp(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_by_their_numbers() {
        let ordered = [
            "app/v1.2",
            "app/v1.9",
            "app/v1.10-rc1",
            "app/v1.10-rc2",
            "app/v1.10",
            "app/v1.10.1",
            "app/v2",
            "b",
        ];
        for (place, first) in ordered.iter().enumerate() {
            for (other, second) in ordered.iter().enumerate() {
                assert_eq!(version_order(first, second), place.cmp(&other), "{first} and {second}");
            }
        }
    }

    #[test]
    fn an_id_stays_inside_its_directory() {
        assert_eq!(parse_id("nf/upf:v1").as_deref(), Ok("nf/upf/v1"));
        for id in ["", "../x", "a/../b", "a..b", "/etc", "a//b", ".", "a/.git", "a\\b", "a\nb"] {
            assert!(parse_id(id).is_err(), "{id:?}");
        }
    }
}
