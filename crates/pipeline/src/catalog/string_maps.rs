//! `set-labels` and `set-annotations`: the edit that kweave's own functions make, in other fields.

use sdk::string_map::{KeyEdit, KeyEdits, OrderedPairs};
use sdk::{Report, Resource, Result, annotations};

use super::field_spec::{ANY_KIND, FieldSpec, Fields};
use super::{data_of, is_config_map};

pub struct MapRules {
    /// Of the typed config, the present name first.
    kinds: &'static [&'static str],
    /// The typed config's key for the pairs.
    pairs_key: &'static str,
    /// Its key for more field specs, if it has one.
    fields_key: Option<&'static str>,
    /// In groups, which versions share.
    fields: &'static [&'static [Fields]],
    /// Whether a mapping that would not be created gains keys. Otherwise only those it has are set.
    extends_every_mapping: bool,
    edits_local_resources: bool,
    /// Whether a config without pairs is an error.
    needs_pairs: bool,
}

const SERVICE: [&str; 3] = ["", "v1", "Service"];
const CONTROLLER: [&str; 3] = ["", "v1", "ReplicationController"];
const DEPLOYMENT: [&str; 3] = ["", "", "Deployment"];
const REPLICA_SET: [&str; 3] = ["", "", "ReplicaSet"];
const DAEMON_SET: [&str; 3] = ["", "", "DaemonSet"];
const STATEFUL_SET: [&str; 3] = ["apps", "", "StatefulSet"];
const JOB: [&str; 3] = ["batch", "", "Job"];
const CRON_JOB: [&str; 3] = ["batch", "", "CronJob"];
const POD_OWNERS: &[[&str; 3]] = &[CONTROLLER, DEPLOYMENT, REPLICA_SET, DAEMON_SET, STATEFUL_SET, JOB];

const fn created(kinds: &'static [[&'static str; 3]], paths: &'static [&'static str]) -> Fields {
    Fields { kinds, paths, create: true }
}

const fn existing(kinds: &'static [[&'static str; 3]], paths: &'static [&'static str]) -> Fields {
    Fields { kinds, paths, create: false }
}

pub static ANNOTATIONS: MapRules = MapRules {
    kinds: &["SetAnnotations", "SetAnnotationConfig"],
    pairs_key: "annotations",
    fields_key: Some("additionalAnnotationFields"),
    fields: &[&[
        created(ANY_KIND, &["metadata/annotations"]),
        created(
            &[CONTROLLER, DEPLOYMENT, REPLICA_SET, DAEMON_SET, ["", "", "StatefulSet"], JOB],
            &["spec/template/metadata/annotations"],
        ),
        created(
            &[CRON_JOB],
            &["spec/jobTemplate/metadata/annotations", "spec/jobTemplate/spec/template/metadata/annotations"],
        ),
    ]],
    extends_every_mapping: true,
    edits_local_resources: true,
    needs_pairs: true,
};

const SPREAD_SELECTOR: &str = "spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels";

/// What every version of `set-labels` writes.
const LABEL_FIELDS: &[Fields] = &[
    created(ANY_KIND, &["metadata/labels"]),
    created(&[SERVICE, CONTROLLER], &["spec/selector"]),
    created(&[DEPLOYMENT, REPLICA_SET, DAEMON_SET, STATEFUL_SET], &["spec/selector/matchLabels"]),
    existing(&[JOB, ["policy", "", "PodDisruptionBudget"]], &["spec/selector/matchLabels"]),
    existing(&[CRON_JOB], &["spec/jobTemplate/spec/selector/matchLabels"]),
    created(&[STATEFUL_SET], &["spec/volumeClaimTemplates[]/metadata/labels"]),
    existing(
        &[["networking.k8s.io", "", "NetworkPolicy"]],
        &[
            "spec/podSelector/matchLabels",
            "spec/ingress/from/podSelector/matchLabels",
            "spec/egress/to/podSelector/matchLabels",
        ],
    ),
];

pub static LABELS_V0_1: MapRules = MapRules {
    kinds: &["SetLabels", "SetLabelConfig"],
    pairs_key: "labels",
    fields_key: Some("additionalLabelFields"),
    fields: &[
        LABEL_FIELDS,
        &[
            created(POD_OWNERS, &["spec/template/metadata/labels"]),
            created(
                &[CRON_JOB],
                &["spec/jobTemplate/metadata/labels", "spec/jobTemplate/spec/template/metadata/labels"],
            ),
            existing(
                &[["apps", "", "Deployment"], STATEFUL_SET],
                &[
                    SPREAD_SELECTOR,
                    "spec/template/spec/affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
                    "spec/template/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
                    "spec/template/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
                    "spec/template/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
                ],
            ),
        ],
    ],
    extends_every_mapping: true,
    edits_local_resources: true,
    needs_pairs: true,
};

pub static LABELS_V0_2: MapRules = MapRules {
    kinds: &["SetLabels"],
    pairs_key: "labels",
    fields_key: None,
    fields: &[
        LABEL_FIELDS,
        &[
            created(POD_OWNERS, &["spec/template[]/metadata/labels"]),
            created(
                &[CRON_JOB],
                &["spec/jobTemplate[]/metadata/labels", "spec/jobTemplate/spec/template[]/metadata/labels"],
            ),
            existing(POD_OWNERS, &[SPREAD_SELECTOR]),
            existing(
                &[CRON_JOB],
                &["spec/jobTemplate/spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels"],
            ),
            existing(&[STATEFUL_SET], &["spec/volumeClaimTemplates/selector/matchLabels"]),
        ],
    ],
    extends_every_mapping: false,
    edits_local_resources: false,
    needs_pairs: false,
};

pub fn run(
    rules: &MapRules,
    config: &Resource,
    mut resources: Vec<&mut Resource>,
    report: &mut Report,
) -> Result<()> {
    let (mut pairs, mut specs) = read(rules, config)?;
    if pairs.is_empty() {
        let message = format!("it gives no {}", rules.pairs_key);
        if rules.needs_pairs {
            return Err(config.error(message));
        }
        report.add(config.warning(message));
    }
    if let Some((key, _)) = pairs.iter().find(|(key, _)| annotations::is_orchestrators(key)) {
        return Err(
            config.error(format!("{key} is how kpt keeps track of a resource; to set it, pass --containers"))
        );
    }
    pairs.sort();
    specs.extend(rules.fields.iter().flat_map(|group| FieldSpec::all(group)));
    let edits = KeyEdit::list(OrderedPairs(pairs), Vec::new(), Vec::new(), true);
    let each: Vec<_> = edits.iter().map(|edit| (&edit.key, KeyEdits::new(vec![edit.clone()]))).collect();
    let all = KeyEdits::new(edits.clone());

    resources.retain(|resource| rules.edits_local_resources || !resource.is_local());
    report.map(resources, |resource, report| {
        for spec in &specs {
            if spec.create || rules.extends_every_mapping {
                spec.edit(resource, |field, resource| all.change(field, resource, report, |_, _| None))?;
                continue;
            }
            for (key, edit) in &each {
                spec.edit(resource, |field, resource| {
                    match field.node.map_or(Ok(None), |node| node.get(key))? {
                        Some(_) => edit.change(field, resource, report, |_, _| None),
                        None => Ok(None),
                    }
                })?;
            }
        }
        Ok(())
    });
    Ok(())
}

type Pairs = Vec<(String, String)>;

fn read(rules: &MapRules, config: &Resource) -> Result<(Pairs, Vec<FieldSpec>)> {
    if is_config_map(config, rules.kinds)? {
        return Ok((data_of(config)?, Vec::new()));
    }
    let OrderedPairs(pairs) = config.field(rules.pairs_key)?.unwrap_or_default();
    let Some(key) = rules.fields_key else { return Ok((pairs, Vec::new())) };
    Ok((pairs, FieldSpec::read_renamed(config, key)?))
}
