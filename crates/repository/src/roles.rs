//! Decides how each file is read. Its name says that for most; for the rest, another file does.

use std::collections::BTreeMap;

use foldhash::HashSet;
use kweave_images::discovery::{CHART_FILE, Role, Scope, is_values_name};
use kweave_images::matching_paths;
use sdk::{kustomize, path};
use yaml::parallel;

use super::file::{File, Reader};
use super::walk::{Choice, Listed};

pub fn is_yaml(file: &str) -> bool {
    path::is_resource_file(file)
        || path::is_resource_file(&file.to_ascii_lowercase())
        || kustomize::is_kustomization_file(file)
}

fn looks_like_values(file: &str) -> bool {
    is_values_name(path::file_name(file)) || path::file_name(path::directory(file)) == "values"
}

/// `None` if its name gives no reason to read it. `charts` are the directories of those found so far.
pub fn read_by_name(file: &Listed, charts: &HashSet<String>, reader: &Reader) -> Option<File> {
    let holders = path::ancestors(&file.path).filter(|above| path::file_name(above) == "templates");
    let is_chart =
        |chart: &&str| charts.contains(*chart) || reader.root.join(chart).join(CHART_FILE).is_file();
    if let Some(chart) = holders.map(path::directory).find(is_chart) {
        return Some(reader.read_template(file, chart));
    }
    let is_of_chart = || path::ancestors(&file.path).any(|above| charts.contains(above));
    let is_values = || looks_like_values(&file.path) || path::file_name(path::directory(&file.path)) == "ci";
    let role = match file.choice == Choice::Named {
        true if file.path.to_ascii_lowercase().ends_with(".env") => Role::Env,
        true => Role::Values,
        false if !is_yaml(&file.path) => return None,
        false if is_values() && is_of_chart() => Role::Values,
        false => Role::Manifests,
    };
    Some(reader.read(file, &role))
}

/// Reads the files that others give a role, and gives all that were read. `listed` is sorted.
pub fn read_claimed(listed: &[Listed], mut files: Vec<Option<Box<File>>>, reader: &Reader) -> Vec<File> {
    let claimed = claims(listed, &files);
    for (number, file) in
        parallel::map(claimed, |(number, role)| (number, read_as(&listed[number], &role, reader)))
    {
        files[number] = Some(file.into());
    }
    let is_stray = |file: &File| {
        file.source.scope == Scope::Named
            && file.source.has_unsearched_data
            && looks_like_values(&file.source.file)
    };
    let strays = listed.iter().zip(&mut files).filter(|(_, file)| file.as_deref().is_some_and(is_stray));
    parallel::map(strays, |(listed, file)| {
        let mut stray = reader.read(listed, &Role::Values);
        stray.source.only_report("nothing here says that this file holds Helm values");
        *file = Some(stray.into());
    });
    let mut read = Vec::with_capacity(files.len());
    read.extend(files.into_iter().flatten().map(|file| *file));
    read
}

/// A generator's file need not parse, whatever its name.
fn read_as(listed: &Listed, role: &Role, reader: &Reader) -> File {
    let file = reader.read(listed, role);
    if file.fault.is_some() && *role == Role::Data { reader.read(listed, &Role::Text) } else { file }
}

/// The files that others give a role which calls for reading them, or reading them again.
fn claims(listed: &[Listed], files: &[Option<Box<File>>]) -> BTreeMap<usize, Role> {
    let mut claimed = BTreeMap::new();
    for (candidates, role) in files.iter().flatten().flat_map(|file| &file.source.claims) {
        let mut found = candidates.iter().map(|pattern| matching_paths(pattern, listed, |file| &file.path));
        for number in found.find(|numbers| !numbers.is_empty()).unwrap_or_default() {
            let is_due = files[number].as_ref().is_none_or(|file| match role {
                Role::Manifests => false,
                Role::Values => !file.source.is_values && file.fault.is_none(),
                _ => {
                    file.source.has_unsearched_data
                        || (file.fault.is_some() && listed[number].choice != Choice::Named)
                }
            });
            if is_due {
                claimed.entry(number).or_insert_with(|| role.clone());
            }
        }
    }
    claimed
}
