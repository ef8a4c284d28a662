//! Decides how each file is read. Its name says that for most; for the rest, another file does.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use kweave_images::discovery::{CHART_FILE, Role, is_values_name};
use nephio::Layout;
use sdk::{Report, kustomize, path};
use yaml::parallel;

use super::file::{File, Reader};
use super::walk::Listed;
use directory::Directory;

fn is_yaml(file: &str) -> bool {
    path::is_resource_file(file)
        || path::is_resource_file(&file.to_ascii_lowercase())
        || kustomize::is_kustomization_file(file)
}

fn looks_like_values(file: &str) -> bool {
    is_values_name(path::file_name(file)) || path::file_name(path::directory(file)) == "values"
}

/// The files that were read, by their paths.
pub fn read_all(listed: &[Listed], reader: &Reader) -> Vec<File> {
    let charts = listed.iter().filter(|file| path::file_name(&file.path) == CHART_FILE);
    let charts: HashSet<_> = charts.map(|file| path::directory(&file.path)).collect();
    let root_is_templates = reader
        .root
        .ancestors()
        .any(|above| above.ends_with("templates") && above.with_file_name(CHART_FILE).is_file());
    let chart_of_template = |file| {
        let holders =
            path::ancestors(file).filter(|above| path::file_name(above) == "templates").map(path::directory);
        let mut holders = holders
            .filter(|chart| charts.contains(chart) || reader.root.join(chart).join(CHART_FILE).is_file());
        holders.next().or(root_is_templates.then_some(""))
    };
    let mut files = parallel::map(listed, |file| {
        if let Some(chart) = chart_of_template(&file.path) {
            return Some(reader.read_template(file, chart));
        }
        let is_of_chart = || path::ancestors(&file.path).any(|above| charts.contains(above));
        let is_values =
            || looks_like_values(&file.path) || path::file_name(path::directory(&file.path)) == "ci";
        let role = match file.is_named {
            true if file.path.to_ascii_lowercase().ends_with(".env") => Role::Env,
            true => Role::Values(None),
            false if !is_yaml(&file.path) => return None,
            false if is_values() && is_of_chart() => Role::Values(None),
            false => Role::Manifests,
        };
        Some(reader.read(file, &role))
    });
    for (number, file) in parallel::map(claims(listed, &files), |(number, role)| {
        (number, read_claimed(&listed[number], &role, reader))
    }) {
        files[number] = Some(file);
    }
    let is_stray = |file: &File| file.source.has_unsearched_data && looks_like_values(&file.source.file);
    let strays = listed.iter().zip(&mut files).filter(|(_, file)| file.as_ref().is_some_and(is_stray));
    parallel::map(strays, |(listed, file)| {
        let mut stray = reader.read(listed, &Role::Values(None));
        stray
            .source
            .only_report("nothing here says that this file holds Helm values; name it on the command line");
        *file = Some(stray);
    });
    files.into_iter().flatten().collect()
}

/// A generator's file need not parse, whatever its name.
fn read_claimed(listed: &Listed, role: &Role, reader: &Reader) -> File {
    let file = reader.read(listed, role);
    if file.fault.is_some() && *role == Role::Data { reader.read(listed, &Role::Text) } else { file }
}

/// The files that others give a role which calls for reading them, or reading them again.
fn claims(listed: &[Listed], files: &[Option<File>]) -> BTreeMap<usize, Role> {
    let mut claimed = BTreeMap::new();
    for (candidates, role) in files.iter().flatten().flat_map(|file| &file.source.claims) {
        let find = |path: &String| listed.binary_search_by_key(&path, |file| &file.path).ok();
        let Some(number) = candidates.iter().find_map(find) else { continue };
        let is_due = files[number].as_ref().is_none_or(|file| match role {
            Role::Manifests => false,
            Role::Values(_) => !listed[number].is_named && file.fault.is_none(),
            _ => file.source.has_unsearched_data || (file.fault.is_some() && !listed[number].is_named),
        });
        if is_due {
            claimed.entry(number).or_insert_with(|| role.clone());
        }
    }
    claimed
}

/// What a fleet generates follows from its templates, so it is not edited in passing.
pub fn drop_generated(files: &mut Vec<File>, directory: &Directory) -> Result<()> {
    if !files.iter().any(|file| file.mentions_fleet) {
        return Ok(());
    }
    let (_, _, resources) = directory.read(&|_| true, &|_| true, &mut Report::default())?;
    let marks = Layout::of(&resources).generated(&resources);
    let generated: HashSet<_> = resources
        .iter()
        .zip(marks)
        .filter(|(_, is_generated)| *is_generated)
        .map(|(resource, _)| resource.file())
        .collect();
    files.retain(|file| !generated.contains(file.source.file.as_str()));
    Ok(())
}
