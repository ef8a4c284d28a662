//! The two stores give the same objects for the same history of edits, approvals and removals.

use super::Model;
use super::files::Files;
use super::shipped::SHIP;
use super::team::Team;
use crate::fleet::builder::*;
use crate::support::Scratch;

const RENDER: &str = "kweave render --allow-exec --max-prune 100";
const REGION: &str = "topologies/lab/zone.yaml";
const NESTED: &str = "templates/parent/nested.yaml";

/// The team works on the fleet with a shipped branch, and each of its edits is made in `tree` too.
pub struct Agreement {
    team: Team,
    tree: Scratch,
}

fn site(tier: &str) -> String {
    metadata("Site", &format!("tier: {tier}, wave: late, zone: v0"))
}

/// A Site that provisions, with the zone that it merges into its site.
fn lab(zone: &str) -> [(&'static str, String); 2] {
    let merge = "merge: [{apiVersion: metadata.nephio.org/v1alpha1, kind: Site, name: metadata}]";
    let spec = format!("provisionIfNotFound: true, provisionTemplateId: 'site:small', {merge}");
    let annotations = format!("{OVERRIDE}, nephio.org/metadata: Postpone");
    let source = resource(
        "metadata.nephio.org/v1alpha1",
        "Site",
        "metadata",
        &annotations,
        &format!("spec: {{zone: {zone}}}"),
    );
    [("topologies/lab/site.yaml", stated("Site", "new", &spec)), (REGION, source)]
}

/// A Site that selects, and a Placement of the parent on it.
fn hub() -> String {
    stated("Template", "parent", "templateId: parent")
        + &stated("Site", "hub", "select: {metadata: {Site.tier: hub}}")
        + &stated("Placement", "h", "templates: [{template: parent, sites: [hub]}]")
}

fn nested() -> String {
    stated("Template", "leaf", "templateId: leaf")
        + &stated("Placement", "n", "templates: [{template: leaf}]")
}

fn in_shop(name: &str, value: &str) -> String {
    config_map(name, "", &format!("value: {value}")).replace("metadata:\n", "metadata:\n  namespace: shop\n")
}

impl Agreement {
    /// Writes the file, or with `None` removes it.
    fn put(&mut self, file: &str, text: Option<String>) {
        match text {
            Some(text) => self.team.checkout.write(file, &text),
            None => {
                self.team.checkout.log.push(format!("remove {file}"));
                _ = std::fs::remove_file(self.team.checkout.fleet.path(file));
            }
        }
    }

    fn toggle(&mut self, file: &str, text: String) {
        let text = (!self.team.checkout.fleet.has(file)).then_some(text);
        self.put(file, text);
    }

    fn edit(&mut self) {
        let (value, template) = (self.team.pick(&["v0", "v1", "v2"]), self.team.pick(&["parent", "leaf"]));
        match self.team.random.u32(..16) {
            0 | 1 => {
                self.team.count("changes of what a Site selects");
                let tiers = self.team.pick(&[["hub", "hub"], ["hub", "edge"], ["edge", "hub"]]);
                self.put("sites/c/site.yaml", Some(site(tiers[0])));
                self.put("sites/d/site.yaml", Some(site(tiers[1])));
            }
            2 => {
                self.team.count("changes of a provisioned site");
                lab(value).into_iter().for_each(|(file, text)| self.put(file, Some(text)));
            }
            3 => {
                self.team.count("sites that come or go");
                self.toggle("sites/e/site.yaml", site("edge"));
            }
            4 => {
                self.team.count("nested Placements that come or go");
                self.toggle(NESTED, nested());
            }
            5 => {
                self.team.count("parents that come or go");
                let is_placed = self.team.checkout.text("topologies/hub/hub.yaml").contains("Placement");
                let text = if is_placed { stated("Template", "parent", "templateId: parent") } else { hub() };
                self.put("topologies/hub/hub.yaml", Some(text));
            }
            6 | 7 => {
                self.team.count("changes of a shared object");
                let owners = self.team.pick(&[[true, true], [true, true], [true, false], [false, true]]);
                for (template, is_owner) in ["parent", "leaf"].into_iter().zip(owners) {
                    self.put(
                        &format!("templates/{template}/common.yaml"),
                        is_owner.then(|| in_shop("common", value)),
                    );
                }
            }
            8 => {
                self.team.count("Namespaces that come or go");
                self.toggle(
                    &format!("templates/{template}/namespace.yaml"),
                    resource("v1", "Namespace", "store", "", ""),
                );
            }
            9 | 10 => {
                let text = in_shop(template, value).replace("shop", "store");
                self.put(&format!("templates/{template}/own.yaml"), Some(text));
            }
            _ => self.team.edit_input(),
        }
    }

    fn in_tree(&mut self, line: &str) {
        self.team.checkout.run_in(&self.tree.path(""), line).success();
    }

    fn compare(&mut self) {
        self.in_tree(RENDER);
        self.team.checkout.commit();
        self.team.checkout.must(&format!("{SHIP} --max-prune 100"));
        let in_tree = Files::of(&self.tree).below("clusters");
        in_tree.assert_same(&self.team.checkout.shipped_files(), "the tree and the branch differ");
    }
}

impl Model for Agreement {
    const STORE: &str = "both";
    const SITUATIONS: &[&[&str]] = &[&[
        "overrides",
        "approvals",
        "changes of what a Site selects",
        "changes of a provisioned site",
        "sites that come or go",
        "nested Placements that come or go",
        "parents that come or go",
        "changes of a shared object",
        "Namespaces that come or go",
    ]];

    fn new(mut team: Team) -> Self {
        let fleet = &team.checkout.fleet;
        fleet.write("sites/c/site.yaml", site("hub")).write("sites/d/site.yaml", site("hub"));
        fleet.write("templates/site/small/site.yaml", site("edge"));
        fleet.write("topologies/hub/hub.yaml", hub()).write(NESTED, nested());
        for template in ["parent", "leaf"] {
            fleet.write(&format!("templates/{template}/own.yaml"), in_shop(template, "v0"));
        }
        let tree = Scratch::new();
        team.checkout.files().write_over(&Files::default(), &tree);
        team.checkout.commit();
        team.checkout.must(&format!("{SHIP} --init"));
        let mut model = Self { team, tree };
        model.compare();
        model
    }

    fn step(&mut self) {
        if self.team.one_in(3) {
            self.team.count("approvals");
            let glob = self.team.pick(&["*", "*", "a/*", "c/*", "d/*", "*/p-app", "*/h-*", "*/n-*"]);
            // A glob that matches nothing is refused.
            self.team.checkout.run_in(&self.tree.path(""), &format!("kweave approve --allow-exec {glob}"));
            self.team.checkout.run(&format!("kweave approve --allow-exec {glob}"));
        } else {
            let mut before = self.team.checkout.files();
            self.edit();
            let mut after = self.team.checkout.files();
            // Only the Fleet of the one has `spec.ship`, which its file ends with.
            for files in [&mut before, &mut after] {
                let text = files.0.get_mut("fleet.yaml").unwrap();
                text.truncate(text.find("  ship:").unwrap());
            }
            after.write_over(&before, &self.tree);
        }
        self.compare();
    }

    fn team(&mut self) -> &mut Team {
        &mut self.team
    }
}
