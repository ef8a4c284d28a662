//! The versions of the catalog's images that kweave stands in for. `docs/migrating.md` shows the same list.

use kweave_namespace::rules;
use kweave_replacements::dialect;

use super::namespace::Version;
use super::schema_check::Checker;
use super::{Behaviour, Editor, set_image, string_maps};

struct Release {
    name: &'static str,
    tags: &'static [&'static str],
    behaviour: Behaviour,
}

const fn editor(name: &'static str, tags: &'static [&'static str], editor: Editor) -> Release {
    Release { name, tags, behaviour: Behaviour::InProcess(editor) }
}

const fn set_namespace(tags: &'static [&'static str], version: Version) -> Release {
    editor("set-namespace", tags, Editor::Namespace(version))
}

/// `latest` and `unstable` are both built from the catalog's main branch. That the latest
/// `set-namespace` fails for a bad config is known from kpt's own tests.
static RELEASES: &[Release] = &[
    editor("apply-replacements", &["v0.1.0", "v0.1.1"], Editor::Replacements(&dialect::CATALOG_V0_1_1)),
    editor(
        "apply-replacements",
        &["v0.1", "v0.1.2", "v0.1.3", "v0.1.4", "v0.1.5", "latest", "unstable"],
        Editor::Replacements(&dialect::CATALOG_V0_1_2),
    ),
    editor("apply-setters", &["v0.1", "v0.1.1"], Editor::Setters { needs_a_match: true }),
    editor(
        "apply-setters",
        &["v0.1.0", "v0.2", "v0.2.0", "v0.2.1", "v0.2.2", "v0.2.3", "latest", "unstable"],
        Editor::Setters { needs_a_match: false },
    ),
    editor("create-setters", &["v0.1", "v0.1.0", "latest", "unstable"], Editor::CreateSetters),
    editor(
        "ensure-name-substring",
        &["v0.1", "v0.1.1"],
        Editor::NameSubstring { follows_dependencies: false },
    ),
    editor(
        "ensure-name-substring",
        &["v0.2", "v0.2.0", "latest", "unstable"],
        Editor::NameSubstring { follows_dependencies: true },
    ),
    Release {
        name: "kubeconform",
        tags: &["v0.1", "v0.1.0", "v0.1.1", "latest", "unstable"],
        behaviour: Behaviour::SchemaCheck(Checker::Kubeconform),
    },
    Release {
        name: "kubeval",
        tags: &[
            "v0.1", "v0.1.0", "v0.1.1", "v0.1.2", "v0.2", "v0.2.0", "v0.2.1", "v0.3", "v0.3.0", "latest",
            "unstable",
        ],
        behaviour: Behaviour::SchemaCheck(Checker::Kubeval),
    },
    Release {
        name: "remove-local-config-resources",
        tags: &["v0.1", "v0.1.0", "latest", "unstable"],
        behaviour: Behaviour::RemoveLocalConfig,
    },
    editor("search-replace", &["v0.1", "v0.1.0", "v0.1.1"], Editor::SearchReplace { knows_files: false }),
    editor(
        "search-replace",
        &["v0.2", "v0.2.0", "latest", "unstable"],
        Editor::SearchReplace { knows_files: true },
    ),
    editor(
        "set-annotations",
        &["v0.1", "v0.1.3", "v0.1.4", "latest", "unstable"],
        Editor::StringMaps(&string_maps::ANNOTATIONS),
    ),
    editor("set-image", &["v0.1", "v0.1.0", "v0.1.1"], Editor::Image(&set_image::V0_1)),
    editor("set-image", &["latest", "unstable"], Editor::Image(&set_image::UNSTABLE)),
    editor(
        "set-labels",
        &["v0.1", "v0.1.3", "v0.1.4", "v0.1.5"],
        Editor::StringMaps(&string_maps::LABELS_V0_1),
    ),
    editor(
        "set-labels",
        &["v0.2", "v0.2.0", "v0.2.1", "v0.2.2", "v0.2.3", "v0.2.4", "v0.2.5", "latest", "unstable"],
        Editor::StringMaps(&string_maps::LABELS_V0_2),
    ),
    set_namespace(&["v0.1", "v0.1.3", "v0.1.4"], Version::Kustomize { follows_accounts: false }),
    set_namespace(&["v0.2", "v0.2.0"], Version::Kustomize { follows_accounts: true }),
    set_namespace(&["v0.3", "v0.3.3", "v0.3.4"], Version::OneNamespace),
    set_namespace(
        &["v0.4.0"],
        Version::Moving { rules: &rules::CATALOG_V0_4, knows_matcher: false, fails: false },
    ),
    set_namespace(
        &["v0.4.1"],
        Version::Moving { rules: &rules::CATALOG_V0_4, knows_matcher: false, fails: true },
    ),
    set_namespace(
        &["v0.4", "v0.4.2", "v0.4.3", "v0.4.4", "v0.4.5", "v0.5", "v0.5.0", "v0.5.1", "latest"],
        Version::Moving { rules: &rules::CATALOG_LATEST, knows_matcher: true, fails: true },
    ),
    set_namespace(
        &["unstable"],
        Version::Moving { rules: &rules::CATALOG_UNSTABLE, knows_matcher: true, fails: false },
    ),
    Release {
        name: "starlark",
        tags: &[
            "v0.3", "v0.3.0", "v0.4", "v0.4.0", "v0.4.1", "v0.4.2", "v0.4.3", "v0.5", "v0.5.0", "v0.5.1",
            "v0.5.2", "v0.5.3", "v0.5.4", "v0.5.5", "latest", "unstable",
        ],
        behaviour: Behaviour::Starlark,
    },
    Release {
        name: "upsert-resource",
        tags: &["v0.2", "v0.2.0", "latest", "unstable"],
        behaviour: Behaviour::Upsert,
    },
];

/// The former registry gets no releases any more, so there a tag such as `v0.4` means an older version.
const LAST_IN_FORMER_REGISTRY: [(&str, &str, &str); 2] =
    [("apply-replacements", "v0.1", "v0.1.1"), ("set-namespace", "v0.4", "v0.4.1")];

pub fn behaviour_of(name: &str, tag: &str, is_in_former_registry: bool) -> Option<&'static Behaviour> {
    let last =
        LAST_IN_FORMER_REGISTRY.iter().find(|last| is_in_former_registry && (last.0, last.1) == (name, tag));
    let tag = last.map_or(tag, |last| last.2);
    let release = RELEASES.iter().find(|release| release.name == name && release.tags.contains(&tag))?;
    Some(&release.behaviour)
}

pub fn tags_of(name: &str) -> impl Iterator<Item = &'static str> {
    RELEASES.iter().filter(move |release| release.name == name).flat_map(|release| release.tags).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_list_every_release() {
        let rows: Vec<_> = include_str!("../../../../docs/migrating.md").lines().collect();
        for Release { name, tags, .. } in RELEASES {
            let start = format!("| `{name}` | {} |", tags.join(", "));
            assert!(rows.iter().any(|row| row.starts_with(&start)), "no row begins with {start}");
        }
    }
}
