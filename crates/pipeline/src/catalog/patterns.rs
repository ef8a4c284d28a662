//! The patterns of `search-replace` for fields and for files.

use regex_lite::Regex;
use yaml::{FieldPath, Step};

/// Whether a pattern such as `spec.**.containers[*].image` matches. A dot in a key separates too.
pub fn matches_field(pattern: &str, path: &[Step]) -> bool {
    let path = FieldPath(path).to_string();
    let elements: Vec<_> = path.split('.').collect();
    // For each count of leading elements, whether the pattern so far matches just those.
    let mut reached = vec![false; elements.len() + 1];
    reached[0] = true;
    for part in pattern.split('.') {
        let before = std::mem::replace(&mut reached, vec![false; elements.len() + 1]);
        for count in 0..=elements.len() {
            reached[count] = match part {
                "**" => before[count] || (count > 0 && reached[count - 1]),
                _ => count > 0 && before[count - 1] && matches_element(part, elements[count - 1]),
            };
        }
    }
    reached[elements.len()]
}

/// `a[*]` and `*[0]` both match `a[0]`.
fn matches_element(part: &str, element: &str) -> bool {
    let (mut wanted, mut actual) = (part.split('['), element.split('['));
    let fits = |wanted: Option<&str>, actual: Option<&str>, any: &str| {
        wanted.zip(actual).is_some_and(|(wanted, actual)| wanted == any || wanted == actual)
    };
    part == "*"
        || part == element
        || (fits(wanted.next(), actual.next(), "*") && fits(wanted.next(), actual.next(), "*]"))
}

/// A glob with `*`, `**`, `?`, `[a-z]` and `{a,b}`.
pub fn for_files(glob: &str) -> Result<Regex, regex_lite::Error> {
    let (mut expression, mut rest, mut depth) = (String::new(), glob, 0);
    while let Some(next) = rest.chars().next() {
        let starts_name = rest.len() == glob.len() || glob[..glob.len() - rest.len()].ends_with('/');
        let class = rest.strip_prefix('[').and_then(|inside| inside.split_once(']')).map(|(class, _)| class);
        let (written, length) = match (next, class) {
            _ if starts_name && rest.starts_with("**/") => ("(?:.*/)?".into(), 3),
            _ if starts_name && rest == "**" => (".*".into(), 2),
            (_, Some(class)) => match class.strip_prefix('!') {
                Some(others) => (format!("[^{others}]"), class.len() + 2),
                None => (format!("[{class}]"), class.len() + 2),
            },
            ('*', _) => ("[^/]*".into(), 1),
            ('?', _) => ("[^/]".into(), 1),
            ('{', _) => ("(?:".into(), 1),
            ('}', _) if depth > 0 => (")".into(), 1),
            (',', _) if depth > 0 => ("|".into(), 1),
            _ => (regex_lite::escape(&rest[..next.len_utf8()]), next.len_utf8()),
        };
        depth += i32::from(written == "(?:") - i32::from(written == ")");
        expression += &written;
        rest = &rest[length..];
    }
    Regex::new(&format!("^{expression}$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_pattern_matches_whole_paths() {
        let path = [Step::Key("spec"), Step::Key("containers"), Step::Index(1), Step::Key("image")];
        for pattern in
            ["spec.containers[1].image", "**.image", "*.*[*].*", "spec.**.containers[*].**.image", "**"]
        {
            assert!(matches_field(pattern, &path), "{pattern}");
        }
        for pattern in ["spec.containers.image", "spec.containers[0].image", "*.image", "spec", "spec[*].**"]
        {
            assert!(!matches_field(pattern, &path), "{pattern}");
        }
    }

    #[test]
    fn only_two_stars_cross_directories() {
        let matches = |glob| for_files(glob).unwrap().is_match("apps/web/a.yaml");
        assert!(
            ["**/a.yaml", "apps/**", "apps/**/web/*.{yml,yaml}", "*/w?b/[!b].yaml"].into_iter().all(matches)
        );
        assert!(!["*.yaml", "a.yaml", "apps/*", "**/aXyaml", "**/[b-z].yaml"].into_iter().any(matches));
    }
}
