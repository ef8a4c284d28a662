//! Over random changes and hand edits: the groups that ship, applied to the base's `clusters/`, give the merge's.

use std::collections::BTreeMap;

use super::*;
use crate::support::data;

/// By site and ConfigMap: its data, a line for each key, sorted.
type Clusters = BTreeMap<(String, String), Vec<String>>;

const VALUES: [&str; 4] = [
    "one",
    "x-{{ site.id }}",
    "n{{ site.metadata['Site.net'] }}",
    "v{{ site.metadata['Site.net'] | int % 2 }}",
];

#[test]
fn the_groups_that_ship_are_what_the_merge_does() {
    if !has_tools(&["git"]) {
        return;
    }
    for (seed, home) in (0..5).zip([Home::Tree, Home::Tree, Home::Branch].into_iter().cycle()) {
        let (mut random, team) =
            (fastrand::Rng::with_seed(seed), Team::running(&settings(&["k0: \"one\""]), home));
        for round in 0..5 {
            let base = clusters(&team);
            team.run("git checkout -qb change").success();
            for _ in 0..random.usize(1..5) {
                change(&team, &mut random);
            }
            let review = team.commit().review("--since main --full");
            team.run("git checkout -q main && git merge -q change && git branch -qd change").success();

            let shipping = list(&review["groups"]).iter().filter(|group| group["effect"] == "ships");
            let (written, pending): (Vec<_>, Vec<_>) = shipping.partition(|group| group["written"] == true);
            let merged = applied(base, &written);
            assert_eq!(merged, clusters(&team), "seed {seed}, round {round}: {review:#}");
            assert_eq!(
                applied(merged, &pending),
                clusters(team.publish()),
                "seed {seed}, round {round}: {review:#}"
            );
        }
    }
}

fn change(team: &Team, random: &mut fastrand::Rng) {
    let site = SITES[random.usize(..SITES.len())];
    let (output, value) = (format!("clusters/{site}/p-app/app.yaml"), random.u8(..));
    match (random.usize(..9), team.home) {
        (0 | 1, _) => {
            let fields =
                (0..random.usize(1..4)).map(|key| format!("k{key}: \"{}\"", VALUES[random.usize(..4)]));
            team.template(
                "app",
                &settings(&Vec::from_iter(fields.collect::<Vec<_>>().iter().map(String::as_str))),
            );
        }
        (2, _) => {
            _ = team
                .site(site, &format!("tier: {}, net: {value}", ["edge", "edge", "core"][random.usize(..3)]))
        }
        (3, Home::Tree) if team.has(&output) => _ = team.edit(&output, "  k0: \"", "  k0: \"edited-"),
        (4, Home::Tree) if team.has(&output) => _ = team.remove(&format!("clusters/{site}/p-app")),
        (5, Home::Tree) => {
            let extra = resource("v1", "ConfigMap", "extra", "", &format!("data:\n  k0: \"{value}\""));
            team.write(&format!("clusters/{site}/extra.yaml"), extra);
        }
        (step, _) => {
            let pattern = if random.bool() { "*".into() } else { format!("{site}/*") };
            // The site may have no deployment left to approve.
            team.run(&format!("kweave render && kweave approve '{pattern}'"));
            if step % 2 == 0 {
                team.run("kweave render").success();
            }
        }
    }
}

/// As Git has them, read by another parser than kweave's.
fn clusters(team: &Team) -> Clusters {
    let branch = if team.home == Home::Tree { "main" } else { "shipped" };
    let mut clusters = Clusters::new();
    for file in team.run(&format!("git ls-tree -r --name-only {branch} clusters")).success().lines() {
        let Some(site) = SITES.iter().find(|site| file.starts_with(&format!("clusters/{site}/"))) else {
            continue;
        };
        for object in data(&team.run(&format!("git show {branch}:{file}")).success()) {
            let lines =
                object["data"].as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}"));
            let mut lines: Vec<_> = lines.collect();
            lines.sort();
            clusters.insert((site.to_string(), text(&object["metadata"]["name"]).into()), lines);
        }
    }
    clusters
}

fn applied(mut clusters: Clusters, groups: &[&Value]) -> Clusters {
    for group in groups {
        for id in list(&group["deployments"]) {
            let mut diff = text(&group["diff"]).to_owned();
            let row = list(&group["values"]).iter().find(|row| list(&row["deployments"]).contains(id));
            for (value, number) in row.iter().flat_map(|row| list(&row["values"])).zip(1..) {
                diff = diff.replace(&format!("‹{number}›"), text(value));
            }
            apply(&diff, text(id).rsplit_once('/').unwrap().0, &mut clusters);
        }
    }
    clusters.retain(|_, lines| !lines.is_empty());
    clusters
}

/// Each context line and each removed line must be there.
fn apply(diff: &str, site: &str, clusters: &mut Clusters) {
    let mut name = "";
    for line in diff.lines() {
        name =
            line.strip_prefix("--- a/ConfigMap ").or(line.strip_prefix("+++ b/ConfigMap ")).unwrap_or(name);
        let Some(field) = line[1..].strip_prefix("  ").filter(|field| field.starts_with('k')) else {
            continue;
        };
        let lines = clusters.entry((site.into(), name.into())).or_default();
        if line.starts_with('+') {
            lines.push(field.into());
            lines.sort();
            continue;
        }
        let place = lines.iter().position(|own| own == field);
        let place = place.unwrap_or_else(|| panic!("{site} lacks {field}:\n{diff}"));
        if line.starts_with('-') {
            lines.remove(place);
        }
    }
}
