//! Names for the files in `clusters/` that Flux, Argo CD and kubectl all read as manifests.

use sdk::path;

/// Flux leaves these out of a repository when it fetches one, be they files or directories.
const IGNORED_NAMES: [&str; 16] = [
    ".circleci",
    ".drone.yml",
    ".flux.yaml",
    ".git",
    ".gitattributes",
    ".github",
    ".gitignore",
    ".gitlab-ci.yml",
    ".gitmodules",
    ".goreleaser.yml",
    ".sops.yaml",
    ".travis.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
];
const IGNORED_ENDINGS: [&str; 8] = [".flv", ".gif", ".jpeg", ".jpg", ".png", ".tar.gz", ".wmv", ".zip"];
/// Flux takes these for the recipe of their directory, and then reads no file that they do not list.
const RECIPES: [&str; 2] = ["kustomization.yaml", "kustomization.yml"];

pub fn is_ignored_by_flux(name: &str) -> bool {
    IGNORED_NAMES.contains(&name) || IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The path in a deployment's output for the objects that it has in `file`.
pub fn for_cluster(file: &str, is_encrypted: bool) -> String {
    let mut renamed = String::with_capacity(file.len());
    for directory in path::directory(file).split('/').filter(|directory| !directory.is_empty()) {
        renamed += directory;
        renamed += if is_ignored_by_flux(directory) { "-objects/" } else { "/" };
    }
    let mut name = path::file_name(file).to_owned();
    // Flux reads no JSON. An encrypted file must not come to share its name with another.
    if let Some(stem) = name.strip_suffix(".json") {
        name = format!("{}.yaml", if is_encrypted { &name } else { stem });
    }
    if name == "Kptfile" {
        name += ".yaml";
    } else if is_ignored_by_flux(&name) || RECIPES.contains(&name.to_lowercase().as_str()) {
        name = with_suffix(&name, "objects");
    }
    renamed + &name
}

/// `db.yaml` becomes `db-SUFFIX.yaml`.
pub fn with_suffix(file: &str, suffix: &str) -> String {
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, "yaml"));
    format!("{stem}-{suffix}.{extension}")
}
