//! The exact words for likely mistakes.

use super::builder::*;
use crate::support::project;

const TOPOLOGY: &str = "topologies/main/topology.yaml";
const TEMPLATE: &str = "templates/app/app.yaml";

#[test]
fn likely_mistakes_are_explained() {
    let plugin =
        "maxPrune: 1, plugins: [{name: mine, exec: ./mine, triggers: [{apiVersion: v1, kind: ConfigMap}]}]";
    let mistakes = [
        ("a mistyped template ID", TOPOLOGY, "templateId: app", "templateId: ap"),
        ("a mistyped name in a Placement", TOPOLOGY, "sites: [edge]", "sites: [egde]"),
        ("a site's ID in a Placement", TOPOLOGY, "sites: [edge]", "sites: [a]"),
        ("a mistyped field", TOPOLOGY, "select:", "selector:"),
        ("a mistyped selector", TOPOLOGY, "Site.tier: edge", "tier: edge"),
        (
            "a merge source that is not there",
            TOPOLOGY,
            "[edge], ",
            "[edge], merge: [{kind: Secret, name: login}]",
        ),
        ("a metadata key that a site lacks", "sites/b/site.yaml", ", region: us", ""),
        ("a metadata key written as attributes", TEMPLATE, "['Site.region']", ".Site.region"),
        ("an expression without quotes", TEMPLATE, "\"{{ site.id }}\"", "{{ site.id }}"),
        ("a plugin without leave to run", "fleet.yaml", "maxPrune: 1", plugin),
        ("a mistyped Fleet setting", "fleet.yaml", "maxPrune", "autoapprove"),
    ];
    let mut said = String::new();
    for (mistake, file, old, new) in mistakes {
        let fleet = Fleet::of(&config_map(
            "settings",
            EXPAND,
            "site: \"{{ site.id }}\", region: \"{{ site.metadata['Site.region'] }}\"",
        ));
        fleet.settings("maxPrune: 1").render();
        fleet.edit(file, old, new);
        said += &format!(
            "# {mistake}\n{}\n",
            without_reminder(&fleet.unchanged_by("kweave render").failure(&[]).stderr)
        );
    }
    let expected = std::fs::read_to_string(project().join("testdata/fleet/messages.txt")).unwrap();
    assert!(said.trim_end() == expected.trim_end(), "testdata/fleet/messages.txt differs from:\n{said}");
}
