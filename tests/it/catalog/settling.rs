//! Every function and stand-in changes nothing on a second run, with seeded configs and on real packages.
//!
//! The real packages are those below `KWEAVE_TEST_CORPUS`. Each gets its own pipeline and a sixth of the
//! calls, and another sixth for each further seed that `KWEAVE_TEST_SEEDS` asks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::support::{Scratch, project, skip};

/// Values that hold delimiters, each other, or the look of a number.
const WORDS: [&str; 6] = ["a", "a-b", "b-a-b", "0123", "web", "1-0"];

/// The arguments of `kweave eval`. `ONE` and `TWO` stand for words, and `SETTER` for a name that is marked.
const CALLS: &[&str] = &[
    "labels team=ONE app=TWO runId=auto allKinds=true",
    "labels app- team=ONE",
    "annotations note=ONE old-",
    "images --config ../images.yaml",
    "namespace namespace=ONE",
    "setters SETTER=ONE",
    "replacements --config ../replacements.yaml",
    "merge",
    "metadata",
    "-i apply-replacements:v0.1.1 --config ../replacements.yaml",
    "-i apply-replacements:latest --config ../replacements.yaml",
    "-i apply-setters:v0.2.0 SETTER=ONE",
    "-i create-setters one=e two=TWO",
    "-i ensure-name-substring prepend=ONE",
    "-i ensure-name-substring:v0.1 append=ONE",
    "-i remove-local-config-resources",
    "-i search-replace by-path=metadata.labels.team put-value=ONE",
    "-i search-replace by-path='**.image' by-value-regex='(.*)' put-value='ONE/${1}'",
    "-i search-replace by-path='spec.**' by-value-regex='(.*)e(.*)' put-comment='TWO ${2}'",
    "-i set-annotations note=ONE",
    "-i set-image:v0.1.1 name='.*' newName=ONE newTag=TWO",
    "-i set-image:latest name='.*' newTag=TWO",
    "-i set-labels:v0.1.5 app=ONE",
    "-i set-labels:latest app=ONE team=TWO",
    "-i set-namespace:v0.1 namespace=ONE",
    "-i set-namespace:v0.2 namespace=ONE",
    "-i set-namespace:v0.3 namespace=ONE",
    "-i set-namespace:v0.4.1 namespace=ONE",
    "-i set-namespace:latest namespace=ONE",
    "-i upsert-resource --config ../upsert.yaml",
];

const RENDER: &str = "render";

const SEED: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: seed # kpt-set: ${seed}
  namespace: draft
  annotations: {config.kubernetes.io/local-config: 'true', nephio.org/merge: Override, nephio.org/rename: made}
data: {text: p-q-r}
";

/// The outermost directories that have a Kptfile.
fn packages_below(directory: &Path, found: &mut Vec<PathBuf>) {
    if directory.join("Kptfile").exists() {
        return found.push(directory.into());
    }
    let entries = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    BTreeSet::from_iter(entries.filter(|path| path.is_dir()))
        .iter()
        .for_each(|below| packages_below(below, found));
}

fn write_configs(scratch: &Scratch, random: &mut Rng) {
    let head = |version: &str, kind: &str| {
        format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: config}}\n")
    };
    let mut replacements = head("fn.kpt.dev/v1alpha1", "ApplyReplacements") + "replacements:\n";
    for field in ["metadata.name", "metadata.namespace"] {
        let options = format!("{{delimiter: '-', index: {}}}", random.choice([-1, 9]).unwrap());
        replacements += &format!(
            "- source: {{name: seed, fieldPath: {field}}}\n  \
            targets: [{{select: {{}}, reject: [{{name: seed}}, {{kind: Kustomization}}], fieldPaths: [metadata.name], options: {options}}}]\n"
        );
    }
    let images = head("fn.kweave.dev/v1alpha1", "Images")
        + "spec: {registries: [{from: '*', to: mirror.example.com}]}\n";
    scratch.write("replacements.yaml", replacements).write("images.yaml", images);
    scratch.write("upsert.yaml", head("v1", "ConfigMap") + "data: {a: '1'}\n");
}

/// Gives those of the calls that changed something at their first run.
fn check(package: &Path, calls: impl Iterator<Item = &'static str>, random: &mut Rng) -> Vec<&'static str> {
    let scratch = Scratch::new();
    scratch.run(&format!("cp -R '{}' original && chmod -R u+w original", package.display())).success();
    scratch.run("find original -name Kptfile.fixture -exec sh -c 'mv $0 ${0%.fixture}' {} ';'").success();
    write_configs(scratch.write("original/seed.yaml", SEED), random);
    let marked =
        scratch.run(r"grep -rh 'kpt-set:' original | grep -o '${[^}]*}' | tr -d '${}' | sort -u").success();
    let mut effective = Vec::new();
    for call in calls {
        let mut command = call.to_owned();
        for place in ["ONE", "TWO"] {
            command = command.replace(place, random.choice(WORDS).unwrap());
        }
        let command = command.replace("SETTER", random.choice(Vec::from_iter(marked.lines())).unwrap());
        let command = format!("kweave -C package {}{command}", if call == RENDER { "" } else { "eval " });
        let place = format!("`{command}` in {}", package.display());
        let first = scratch.run(&format!("rm -rf package; cp -R original package; {command}"));
        if first.code != Some(0) {
            assert_eq!(first.code, Some(1), "{place}: {}", first.stderr);
            scratch.run("diff -r original package").success();
            continue;
        }
        effective.extend((scratch.run("diff -r original package").code != Some(0)).then_some(call));
        let second = scratch.run(&format!("{command} --check --diff"));
        assert_eq!(
            second.code,
            Some(0),
            "a second {place}:\n{}{}",
            String::from_utf8_lossy(&second.stdout),
            second.stderr
        );
    }
    effective
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KWEAVE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())
}

#[test]
fn a_second_run_of_any_function_changes_nothing() {
    let package = project().join("testdata/command/packages");
    let run = |seed| check(&package, CALLS.iter().copied(), &mut Rng::with_seed(seed));
    let effective: BTreeSet<_> = seeds().flat_map(run).collect();
    let idle: Vec<_> = CALLS.iter().filter(|call| !effective.contains(**call)).collect();
    assert!(idle.is_empty(), "these changed nothing at a first run either: {idle:?}");
}

#[test]
fn a_second_run_on_real_packages_changes_nothing() {
    let Some(corpus) = std::env::var_os("KWEAVE_TEST_CORPUS") else {
        return skip("KWEAVE_TEST_CORPUS names no directory of real packages");
    };
    let mut packages = Vec::new();
    packages_below(corpus.as_ref(), &mut packages);
    let mut count = 0;
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        for (number, package) in packages.iter().enumerate() {
            let calls = CALLS.iter().copied().skip((number + seed as usize) % 6).step_by(6);
            count += check(package, calls.chain([RENDER]), &mut random).len();
        }
    }
    assert!(count > packages.len(), "only {count} first runs changed anything");
}
