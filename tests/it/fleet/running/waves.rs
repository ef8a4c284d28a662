//! `kweave rollout --if-healthy`, in both kinds of fleet.

use super::*;
use crate::support::has_tools;

const ROLLOUT: &str = "kweave rollout main/app --if-healthy --timeout 60";

#[test]
fn a_wave_waits_for_the_health_of_those_before_it() {
    let Some(cluster) = Cluster::start(&["a", "b"]) else { return };
    if !has_tools(&["git"]) {
        return;
    }
    let config = cluster.contexts(&["a", "b"]);
    for (name, write) in
        [("tree", "kweave render"), ("branch", "git add -A && git commit -qm next && kweave ship")]
    {
        let fleet = Fleet::new("");
        fleet.site("a", "tier: edge, wave: 0").site("b", "tier: edge, wave: 1");
        for version in ["v1", "v2"] {
            fleet.template(
                &format!("app/{version}"),
                &in_own_namespace(&workload(name, &format!("web:{version}"), "")),
            );
        }
        fleet.topology(&on_edge("app", "").replace("templateId: app", "templateId: 'app:v1'"));
        if name == "branch" {
            fleet.start_git();
            fleet.run("kweave ship --init").success();
        }
        let write = || fleet.run(write).success();
        let step = |arguments: &str| config.run(&fleet, &format!("{ROLLOUT} {arguments}")).success();
        let refuses = |arguments: &str, words: &[&str]| {
            fleet.unchanged_by(&config.script(&format!("{ROLLOUT} {arguments}"))).failure(words);
        };
        let sync = |site: &str| {
            let apply =
                format!("kweave show {site} --shipped | kubectl apply --server-side --force-conflicts -f -");
            cluster.run(&fleet, &apply).success();
        };
        write();
        sync("a");
        cluster.roll_out("a", name);

        // No site is meant for the version yet, so none can be unhealthy.
        step("--to app:v2 --select wave=0");
        let next = "--to app/v2 --select wave=1";
        refuses(next, &["a/p-app does not have app:v2", "nothing was changed"]);
        write();
        refuses(next, &["a/p-app is Drifted", r#"is "web:v1", not "web:v2""#]);
        sync("a");
        refuses(next, &["a/p-app is Progressing"]);
        cluster.roll_out("a", name);

        // What a site has tried is not what the next wave would get.
        fleet.edit("templates/app/v2/app.yaml", "web:v2", "web:v2.1");
        refuses(next, &["a/p-app has not got the latest change of app:v2"]);
        fleet.edit("templates/app/v2/app.yaml", "web:v2.1", "web:v2");

        // A freeze keeps a change from the site, and so the site has not tried it.
        fleet.run("kweave site freeze a").success();
        fleet.edit("templates/app/v2/app.yaml", "web:v2", "web:v2.1");
        write();
        refuses(next, &["a/p-app has not got the latest change of app:v2"]);
        fleet.edit("templates/app/v2/app.yaml", "web:v2.1", "web:v2");
        write();
        step(next);
        write();
        refuses("--finish", &["b/p-app is", "1 of 2 deployments"]);
        sync("b");
        cluster.roll_out("b", name);
        step("--finish");
        assert!(fleet.read("topologies/main/topology.yaml").contains("{templateId: 'app:v2'}"));
        write();
        config.run(&fleet, "kweave live --check --timeout 60").success();
    }
    cluster.assert_only_read();
}

#[test]
fn the_flag_needs_a_step_forward() {
    let fleet = Fleet::simple("");
    for arguments in ["--if-healthy", "--abort --if-healthy", "--finish --timeout 5"] {
        assert_eq!(fleet.run(&format!("kweave rollout main/app {arguments}")).code, Some(2), "{arguments}");
    }
}
