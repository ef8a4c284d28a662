//! `kweave publish` to a real registry, read back by Flux's own command.

use super::*;
use crate::registry::real::{self, Registry};

fn registry() -> Option<Registry> {
    (has_tools(real::TOOLS) && has_tools(&["flux"])).then(|| Registry::start(""))
}

impl Team {
    /// Puts the site's artifact into `.git/pulled`, and gives the paths in it.
    fn pull(&self, registry: &Registry, site: &str) -> String {
        self.sh(&format!(
            "rm -rf .git/pulled && mkdir -p .git/pulled && cd .git/pulled &&
             flux pull artifact oci://{}/fleet/{site}:latest --insecure-registry --output . >&2 && find . -type f | sort",
            registry.host
        ))
    }
}

#[test]
fn each_site_gets_its_own_shipped_files_and_only_a_changed_site_is_pushed() {
    let (Some(fleet), Some(registry)) = (team(BY_HAND), registry()) else { return };
    let publish = format!("kweave publish oci://{}/fleet", registry.host);
    let first = fleet.json(&publish);
    assert_eq!(
        fleet.pull(&registry, "b"),
        fleet.sh("git ls-tree -r --name-only shipped clusters/b | sed 's,^,./,'")
    );

    fleet.bump(1, 2).sh("kweave approve 'a/*'");
    assert_eq!(fleet.sh(&publish), "Pushed 0 sites; 2 had not changed.");
    fleet.commit().ship();
    let second = fleet.json(&publish);
    assert!(
        second[0]["pushed"] == true
            && second[1]["pushed"] == false
            && second[1]["digest"] == first[1]["digest"]
    );
    fleet.pull(&registry, "a");
    assert_eq!(fleet.sh("grep -rho 'web:[0-9]' .git/pulled"), "web:2");

    fleet.sh("kweave rollback a");
    fleet.commit().ship();
    assert_eq!(fleet.json(&format!("{publish} a"))[0]["digest"], first[0]["digest"]);

    fleet.meddle("sed -i s/web:1/web:9/ clusters/b/*/*.yaml");
    fleet.run(&publish).failure(&["is not kweave's"]);
}

#[test]
fn a_fleet_in_the_tree_publishes_what_is_committed_and_approved() {
    let Some(registry) = registry().filter(|_| has_tools(&["git"])) else { return };
    let fleet = Team(Fleet::of(&pod("web", "web:1")));
    let publish = format!("kweave publish oci://{}/fleet", registry.host);
    fleet.settings(BY_HAND);
    fleet.sh("kweave render && kweave approve '*' && kweave render");
    let without_git = fleet.json(&publish);
    fleet.start_git();
    fleet.write(".gitignore", "*.plain\n").write("clusters/a/secret.plain", "password").commit();
    assert_eq!(fleet.json(&publish)[0]["digest"], without_git[0]["digest"]);

    let uploads = registry.uploads();
    fleet.write("clusters/a/notes.txt", "to do");
    fleet.run(&publish).failure(&["output of a", "not committed"]);
    fleet.sh("rm clusters/a/notes.txt && sed -i s/web:1/web:9/ clusters/b/*/*.yaml");
    fleet.commit().run(&publish).failure(&["output of b", "approved"]);
    fleet.run(&format!("{publish} a --tag 'a b'")).failure(&["a tag takes"]);
    fleet.run(&format!("{publish} c")).failure(&["no site matches"]);
    assert_eq!(registry.uploads(), uploads);
}

#[test]
fn a_removed_site_is_published_empty_so_that_its_cluster_is_pruned() {
    let (Some(shipped), Some(registry)) = (team(AUTO), registry()) else { return };
    let in_tree = Team(Fleet::of(&pod("web", "web:1")));
    in_tree.render();
    in_tree.start_git();
    for (fleet, write) in
        [(shipped, "kweave ship"), (in_tree, "kweave render && git add -A && git commit -qm render")]
    {
        let publish = format!("kweave publish oci://{}/fleet", registry.host);
        fleet.commit().sh(&format!("{publish} && rm -r sites/b"));
        assert!(fleet.pull(&registry, "b").ends_with(".yaml"));
        fleet.commit().sh(&format!("{write} && {publish}"));
        assert_eq!(fleet.pull(&registry, "b"), "./clusters/b/.gitkeep");
    }
}

/// Flux prunes nothing if the path of the cluster's own Kustomization is not in the artifact.
#[test]
fn a_removed_site_keeps_its_directory_in_sync() {
    let (Some(fleet), Some(registry)) = (team(&format!("{AUTO}, sync: flux")), registry()) else { return };
    fleet.sh("rm -r sites/b");
    fleet.commit().sh(&format!("kweave ship && kweave publish oci://{}/fleet", registry.host));
    let files = fleet.pull(&registry, "b");
    assert_eq!(Vec::from_iter(files.split_whitespace()), ["./clusters/b/.gitkeep", "./sync/b/.gitkeep"]);
}
