//! The fleets that episodes start from.
//!
//! Each value in a ConfigMap has one source: `x` and `y` the template, `hand` a hand edit, `over` an override,
//! `p` the prepare plugin, `s` and `z` the schedule plugin, `c` the chart, and `zone` the site.

use super::{OBJECTS, SITES, TEMPLATES};
use crate::fleet::builder::*;

pub const TOPOLOGY: &str = "topologies/main/topology.yaml";

/// A line of the fleet's own files that ends in a value, by its file and the text before the value.
pub type Knob = (&'static str, &'static str);

pub const PREPARED: Knob = ("fleet.yaml", "    exec: sed s/raw-p/");
pub const SCHEDULED: Knob = ("plugins/schedule.sed", "s/raw-s/");
pub const ADDED: Knob = ("plugins/schedule.sed", "    z: ");
pub const CHARTED: Knob = ("charts/web/templates/web.yaml", "  c: ");

/// The name of the schedule plugin, and so of the directory that holds what it adds.
pub const PLUGIN: &str = "extra";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    Automatic,
    ByFleet,
    /// The resources ask for it, and not the Fleet.
    ByResources,
}

#[derive(Clone, Copy, Debug)]
pub struct Flavour {
    pub approval: Approval,
    pub has_prepare_plugin: bool,
    pub has_schedule_plugin: bool,
    /// Whether the schedule plugin also adds an object of its own.
    pub has_addition: bool,
    pub has_chart: bool,
    /// Whether all deployments of a site share a Namespace.
    pub has_namespace: bool,
    /// Whether everyone renders before they commit.
    pub is_careful: bool,
}

/// Git merges changes to different values, since other lines lie between them.
fn settings(name: &str, annotations: &str, x: &str) -> String {
    let values = [("x", x), ("y", "v0"), ("hand", "none"), ("over", "none"), ("p", "raw-p"), ("s", "raw-s")];
    let data: String = values.map(|(key, value)| format!("  {key}: {value}\n  gap-{key}: '-'\n")).concat();
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n{annotations}data:\n{data}")
}

pub fn site_file(site: &str) -> String {
    format!("sites/{site}/site.yaml")
}

fn namespace() -> String {
    let labels = "  labels:\n    zone: \"{{ site.metadata['Site.zone'] }}\"";
    resource("v1", "Namespace", "shop", EXPAND, labels)
}

impl Flavour {
    pub fn of(seed: u64) -> Self {
        let approval = match seed % 7 {
            0 => Approval::Automatic,
            2 | 5 => Approval::ByResources,
            _ => Approval::ByFleet,
        };
        Self {
            approval,
            has_prepare_plugin: seed % 5 == 2,
            has_schedule_plugin: seed % 4 == 2,
            has_addition: seed % 8 == 2,
            has_chart: seed % 26 == 3,
            has_namespace: seed % 11 < 3,
            is_careful: seed % 3 == 1,
        }
    }

    /// Helm is slow to start.
    pub fn steps(self) -> usize {
        if self.has_chart { 10 } else { 40 }
    }

    pub fn needs_person(self) -> bool {
        self.approval != Approval::Automatic
    }

    pub fn knobs(self) -> Vec<Knob> {
        let all = [
            (PREPARED, self.has_prepare_plugin),
            (SCHEDULED, self.has_schedule_plugin),
            (ADDED, self.has_addition),
            (CHARTED, self.has_chart),
        ];
        all.into_iter().filter(|(_, is_there)| *is_there).map(|(knob, _)| knob).collect()
    }

    pub fn fleet(self) -> Fleet {
        let fleet = Fleet::new("");
        let is_manual = self.approval == Approval::ByResources;
        let policy = if is_manual { format!("  annotations:\n    {MANUAL}\n") } else { String::new() };
        for name in OBJECTS {
            for (template, x) in TEMPLATES.iter().zip(["v0", "v3"]) {
                fleet.write(&format!("templates/{template}/{name}.yaml"), settings(name, &policy, x));
            }
        }
        fleet.write("templates/aux/aux.yaml", settings("aux", &policy, "v0"));
        for site in SITES {
            let spec = format!("spec:\n  tier: edge\n  wave: wave-{site}\n  zone: v0");
            fleet.write(
                &site_file(site),
                resource("metadata.nephio.org/v1alpha1", "Site", "metadata", "", &spec),
            );
        }
        for template in TEMPLATES.iter().chain(&["aux"]).filter(|_| self.has_namespace) {
            fleet.write(&format!("templates/{template}/namespace.yaml"), namespace());
        }
        let topology = on_edge("app", "}, {template: aux, sites: [first]")
            + &stated("Template", "aux", "templateId: aux")
            + &stated("Sites", "first", "select: {metadata: {Site.wave: wave-a}}");
        fleet.topology(&topology.replace("spec: {templateId: app}", "spec:\n  templateId: app"));

        let mut spec = format!("  autoApprove: {}\n", self.approval != Approval::ByFleet);
        if self.has_chart {
            spec += "  helm: template\n";
            write_chart(&fleet);
        }
        spec += &self.write_plugins(&fleet);
        fleet.write(
            "fleet.yaml",
            format!("apiVersion: {KWEAVE}\nkind: Fleet\nmetadata:\n  name: test\nspec:\n{spec}"),
        );
        fleet.write(".gitignore", ".kweave/\n");
        fleet
    }

    /// Gives the lines of the Fleet's spec that register them.
    fn write_plugins(self, fleet: &Fleet) -> String {
        let mut entries = String::new();
        let mut register = |name: &str, plugin_type: &str, exec: &str| {
            let api_version = "test.plugin.nephio.org/v1";
            for template in TEMPLATES.iter().chain(&["aux"]) {
                let trigger = resource(api_version, plugin_type, name, "", "spec: {}");
                fleet.write(&format!("templates/{template}/{name}.yaml"), trigger);
            }
            entries += &format!(
                "  - name: {name}\n{exec}\n    type: {}\n    triggers: [{{apiVersion: {api_version}, kind: {plugin_type}}}]\n",
                plugin_type.to_lowercase()
            );
        };
        if self.has_prepare_plugin {
            register("filler", "Prepare", &format!("{}v0/", PREPARED.1));
        }
        if self.has_schedule_plugin {
            register(PLUGIN, "Schedule", &format!("    exec: sed -f {}", SCHEDULED.0));
            let object = "/^items:/a\\\n- apiVersion: v1\\\n  kind: ConfigMap\\\n  metadata:\\\n    name: added\\\n  data:\\\n";
            let addition = if self.has_addition { format!("{object}{}v0\n", ADDED.1) } else { String::new() };
            fleet.write(SCHEDULED.0, format!("{}v0/\n{addition}", SCHEDULED.1));
        }
        if entries.is_empty() { entries } else { format!("  plugins:\n{entries}") }
    }
}

fn write_chart(fleet: &Fleet) {
    fleet.write(".krmignore", "charts/\n");
    fleet.write("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    let object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: charted\ndata:\n";
    fleet.write(CHARTED.0, format!("{object}{}v0\n", CHARTED.1));
    fleet.write("templates/aux/chart.yaml", chart("", "chart: charts/web"));
}
