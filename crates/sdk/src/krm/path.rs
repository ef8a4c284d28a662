//! Paths below a root, with `/` between their parts. The root itself is the empty string.

/// Paths are short, and a plain loop beats a vectorised search on them.
fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

pub fn directory(path: &str) -> &str {
    &path[..last_slash(path).unwrap_or(0)]
}

pub fn file_name(path: &str) -> &str {
    &path[last_slash(path).map_or(0, |slash| slash + 1)..]
}

/// A relative path of this system, with slashes between its parts.
pub fn with_slashes(path: &std::path::Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn join(directory: &str, rest: &str) -> String {
    let slash = if directory.is_empty() || rest.is_empty() { "" } else { "/" };
    [directory, slash, rest].concat()
}

/// The rest of `path`, if it lies below `directory`.
pub fn below<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    if directory.is_empty() { Some(path) } else { path.strip_prefix(directory)?.strip_prefix('/') }
}

/// The directories that hold `path`, nearest first and the root last.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(directory(path)), |path| (!path.is_empty()).then(|| directory(path)))
}

/// Without `.` and empty parts.
pub fn clean(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// Where `relative`, which may hold `..`, leads from `directory`; `None` if that is above the root.
pub fn resolve(directory: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in directory.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A path that a user or a program gave, cleaned, if it stays below its root. kpt refuses `..`
/// even inside a name, so this does too.
pub fn confined(path: &str) -> Result<String, String> {
    let fault = match path {
        _ if path.starts_with('/') => "is absolute",
        _ if path.contains("..") => "contains \"..\"",
        _ if path.contains(|c: char| c == '\\' || c.is_control()) => {
            "contains a backslash or a control character"
        }
        _ if path.split('/').any(|part| part.eq_ignore_ascii_case(".git") || part == ".kweave") => {
            "leads into a tool's directory"
        }
        _ => return Ok(clean(path)),
    };
    Err(format!("{path:?} {fault}; use a relative path that stays inside its directory"))
}

/// Whether orchestrators read a file of this name.
pub fn is_resource_file(path: &str) -> bool {
    file_name(path) == "Kptfile"
        || [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension))
}

/// A [`confined`] path of a file that will be read again at the next run.
pub fn resource_file(path: &str) -> Result<String, String> {
    let cleaned = confined(path)?;
    match is_resource_file(&cleaned) {
        true => Ok(cleaned),
        false => Err(format!("{path:?} would not be read again; end the name in .yaml, .yml or .json")),
    }
}
