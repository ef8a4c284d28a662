//! Writes small fleets, renders them, and reads what came of it.

use std::ops::Deref;

use serde_json::Value;

use crate::support::{Outcome, Scratch, data};

pub const MANUAL: &str = "nephio.org/approve: Manual";
pub const OVERRIDE: &str = "nephio.org/merge: Override";
pub const POSTPONE: &str = "nephio.org/prepare: Postpone";
pub const EXPAND: &str = "fn.kweave.dev/expand: 'true'";
pub const KWEAVE: &str = "fn.kweave.dev/v1alpha1";
pub const CLAIM: [&str; 2] = ["nephio.org/approved: \"false\"", "nephio.org/approved: \"true\""];
const CHECKS: [&str; 2] = ["kweave render --check --allow-exec", "kweave status --check"];

/// One document. `annotations` are the entries of a flow mapping, and `body` is the rest.
pub fn resource(api_version: &str, kind: &str, name: &str, annotations: &str, body: &str) -> String {
    let annotations =
        if annotations.is_empty() { String::new() } else { format!("  annotations: {{{annotations}}}\n") };
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{annotations}{body}\n")
}

pub fn config_map(name: &str, annotations: &str, data: &str) -> String {
    resource("v1", "ConfigMap", name, annotations, &format!("data: {{{data}}}"))
}

/// The ValidatingAdmissionPolicy `rule` for one kind of the core group, and a binding that denies.
pub fn admission_policy(plural: &str, expression: &str) -> String {
    let part = |kind, spec: &str| resource("admissionregistration.k8s.io/v1", kind, "rule", "", spec);
    let rule = format!("{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [{plural}]}}");
    let spec = format!(
        "spec: {{matchConstraints: {{resourceRules: [{rule}]}}, validations: [{{expression: {expression:?}}}]}}"
    );
    part("ValidatingAdmissionPolicy", &spec)
        + &part("ValidatingAdmissionPolicyBinding", "spec: {policyName: rule, validationActions: [Deny]}")
}

pub fn pod(name: &str, image: &str) -> String {
    resource("v1", "Pod", name, "", &format!("spec:\n  containers:\n  - {{name: main, image: '{image}'}}"))
}

pub fn namespace_preparer(annotations: &str, spec: &str) -> String {
    resource(
        "workload.plugin.nephio.org/v1alpha1",
        "Namespace",
        "namespace",
        annotations,
        &format!("spec: {{{spec}}}"),
    )
}

pub fn chart(annotations: &str, spec: &str) -> String {
    resource("workload.nephio.org/v1alpha1", "HelmChart", "db", annotations, &format!("spec: {{{spec}}}"))
}

pub fn metadata(kind: &str, spec: &str) -> String {
    resource("metadata.nephio.org/v1alpha1", kind, "metadata", "", &format!("spec: {{{spec}}}"))
}

/// A Template, Site, Sites or Placement.
pub fn stated(kind: &str, name: &str, spec: &str) -> String {
    resource("topology.nephio.org/v1alpha1", kind, name, "", &format!("spec: {{{spec}}}"))
}

/// The Placement `p` of a template on the sites whose tier is `edge`. `more` continues its entry.
pub fn on_edge(template: &str, more: &str) -> String {
    stated("Template", template, &format!("templateId: {template}"))
        + &stated("Sites", "edge", "select: {metadata: {Site.tier: edge}}")
        + &stated("Placement", "p", &format!("templates: [{{template: {template}, sites: [edge], {more}}}]"))
}

/// Most tests leave namespaces out to be brief, and want to hear only of other things.
pub fn without_reminder(warnings: &str) -> String {
    warnings
        .split_inclusive('\n')
        .filter(|line| !line.contains("an object that names no namespace"))
        .collect()
}

pub struct Fleet(pub Scratch);

impl Deref for Fleet {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Fleet {
    pub fn new(spec: &str) -> Self {
        let fleet = Self(Scratch::new());
        fleet.settings(spec);
        fleet
    }

    /// The template `app` on the edge sites `a` and `b`, which gives `a/p-app` and `b/p-app`.
    pub fn of(template: &str) -> Self {
        let fleet = Self::new("");
        fleet.site("a", "tier: edge, region: eu").site("b", "tier: edge, region: us");
        fleet.template("app", template).topology(&on_edge("app", ""));
        fleet
    }

    /// [`Fleet::of`] one ConfigMap, `settings`, with `log: info`.
    pub fn simple(annotations: &str) -> Self {
        Self::of(&config_map("settings", annotations, "log: info"))
    }

    pub fn settings(&self, spec: &str) -> &Self {
        self.write("fleet.yaml", resource(KWEAVE, "Fleet", "test", "", &format!("spec: {{{spec}}}")));
        self
    }

    pub fn site(&self, id: &str, spec: &str) -> &Self {
        self.write(&format!("sites/{id}/site.yaml"), metadata("Site", spec));
        self
    }

    pub fn template(&self, id: &str, text: &str) -> &Self {
        self.write(&format!("templates/{id}/app.yaml"), text);
        self
    }

    pub fn topology(&self, text: &str) -> &Self {
        self.write("topologies/main/topology.yaml", text);
        self
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        self.0.edit(path, old, new);
        self
    }

    pub fn remove(&self, directory: &str) -> &Self {
        std::fs::remove_dir_all(self.path(directory)).unwrap();
        self
    }

    /// Makes it a repository that no setting of this machine changes.
    pub fn start_git(&self) {
        let settings = [
            "user.name test",
            "user.email test@example.com",
            "core.editor true",
            "core.autocrlf false",
            "core.hooksPath /dev/null",
            "commit.gpgSign false",
            "merge.ff true",
            "rerere.enabled false",
            "maintenance.auto false",
        ];
        let script: String = settings.iter().map(|setting| format!(" && git config {setting}")).collect();
        self.run(&format!("git init -q -b main --template={script}")).success();
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// Runs a command that must succeed, and gives its warnings. Running it again must change nothing.
    #[track_caller]
    pub fn settle(&self, command: &str) -> String {
        let outcome = self.run(command);
        let warnings = without_reminder(&outcome.stderr);
        outcome.success();
        self.unchanged_by(command).success();
        warnings
    }

    #[track_caller]
    pub fn render(&self) -> String {
        self.settle("kweave render --allow-exec")
    }

    /// Renders, and expects a warning with these words.
    #[track_caller]
    pub fn warns(&self, words: &[&str]) {
        let warnings = self.render();
        words.iter().for_each(|word| assert!(warnings.contains(word), "{word:?} is not in:\n{warnings}"));
    }

    #[track_caller]
    pub fn renders_quietly(&self) {
        let said = self.render();
        assert!(!said.contains("warning"), "{said}");
    }

    #[track_caller]
    pub fn unchanged_by(&self, command: &str) -> Outcome {
        let texts = || {
            let files = self.files().into_iter().filter(|(path, _)| !path.starts_with(".kweave/"));
            files
                .map(|(path, bytes)| format!("# {path}\n{}", String::from_utf8_lossy(&bytes)))
                .collect::<Vec<_>>()
        };
        let (before, outcome, after) = (texts(), self.run(command), texts());
        for (before, after) in before.iter().zip(&after) {
            assert!(before == after, "{command} changed\n{before}\nto\n{after}\n{}", outcome.stderr);
        }
        assert_eq!(before.len(), after.len(), "{command} added or removed files");
        outcome
    }

    /// A render must fail with these words, and change nothing.
    #[track_caller]
    pub fn refuses(&self, words: &[&str]) -> Outcome {
        self.unchanged_by("kweave render --allow-exec").failure(words)
    }

    #[track_caller]
    pub fn passes_checks(&self) {
        CHECKS.into_iter().for_each(|check| _ = self.unchanged_by(check).success());
    }

    #[track_caller]
    pub fn fails_checks(&self) {
        CHECKS.into_iter().for_each(|check| _ = self.unchanged_by(check).failure(&[]));
    }

    /// Every resource below a directory.
    pub fn resources(&self, directory: &str) -> Vec<Value> {
        let files = self.files().into_iter();
        let inside = files.filter(|(path, _)| path.starts_with(&format!("{directory}/")));
        inside.flat_map(|(_, bytes)| data(&String::from_utf8(bytes).unwrap())).collect()
    }

    /// `Kind/name` of each resource below a directory, sorted.
    pub fn names(&self, directory: &str) -> Vec<String> {
        let mut names: Vec<_> = self.resources(directory).iter().map(name_of).collect();
        names.sort();
        names
    }

    /// The one resource below a directory that is named `Kind/name`.
    #[track_caller]
    pub fn get(&self, directory: &str, name: &str) -> Value {
        let mut found = self.resources(directory);
        found.retain(|resource| name_of(resource) == name);
        assert_eq!(found.len(), 1, "{name} among {:?} in {directory}", self.names(directory));
        found.remove(0)
    }

    /// The data of the ConfigMap `settings` on a site's cluster.
    #[track_caller]
    pub fn applied(&self, site: &str) -> Value {
        self.get(&format!("clusters/{site}"), "ConfigMap/settings")["data"].take()
    }

    /// The IDs of the deployments, sorted.
    pub fn deployments(&self) -> Vec<String> {
        let states = self
            .files()
            .into_iter()
            .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains("deployment.nephio.org/"));
        states
            .filter_map(|(path, _)| Some(path.strip_prefix("deployments/")?.rsplit_once('/')?.0.into()))
            .collect()
    }

    #[track_caller]
    pub fn annotations(&self, id: &str) -> Value {
        self.get(&format!("deployments/{id}"), "Deployment/deployment")["metadata"]["annotations"].take()
    }

    /// What `schedule.yaml` says about a deployment.
    pub fn status(&self, id: &str) -> Value {
        let (site, name) = id.rsplit_once('/').unwrap();
        data(&self.read("schedule.yaml"))[0]["sites"][site]["deployments"][name].clone()
    }

    #[track_caller]
    pub fn expect(&self, id: &str, state: &str, reason: &str) {
        let status = self.status(id);
        assert_eq!(status["state"], state, "{status}");
        assert!(status["reason"].as_str().unwrap_or_default().contains(reason), "{status}");
    }

    /// Approves as a person with an editor does.
    #[track_caller]
    pub fn claim(&self, id: &str) -> &Self {
        self.edit(&format!("deployments/{id}/nephio-deployment.yaml"), CLAIM[0], CLAIM[1]);
        self
    }

    #[track_caller]
    pub fn detach(&self, id: &str) -> &Self {
        let detached = "  annotations:\n    fn.kweave.dev/detach: \"true\"\n";
        self.edit(&format!("deployments/{id}/nephio-deployment.yaml"), "  annotations:\n", detached);
        self
    }
}

fn name_of(resource: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    format!("{}/{}", text(&resource["kind"]), text(&resource["metadata"]["name"]))
}
