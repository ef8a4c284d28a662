//! `kweave site rm`, `site add --update`, and the IDs that `site add` refuses.

use super::*;

#[test]
fn rm_says_what_the_next_render_does() {
    let fleet = Fleet::of(&parent_of_leaf());
    fleet
        .template("leaf", &config_map("leaf", "", ""))
        .template("careful", &config_map("careful", MANUAL, ""));
    fleet.write("deployments/b/own/app.yaml", config_map("own", "", "")).write("sites/b/README.md", "Ours.");
    fleet.run("kweave deploy careful --select tier=edge").success();
    fleet.ship();
    let before = fleet.deployments();
    let said = fleet.run("kweave site rm b").mentioning(&["sites/b stays"]).success();
    fleet.render();
    let gone: Vec<_> = before.into_iter().filter(|id| !fleet.deployments().contains(id)).collect();
    assert!(said.contains(&format!("removes 2 deployments: {}\n", gone.join(", "))), "{said}");
    assert!(
        said.contains("must then confirm: b/careful-main\n") && said.contains("detached: b/own\n"),
        "{said}"
    );
    assert_eq!(fleet.state("b/careful-main"), "AwaitingRemoval");
    assert_eq!(fleet.below("sites/b").len(), 1);
}

#[test]
fn rm_refuses_a_site_that_a_topology_needs() {
    let fleet = Fleet::simple("");
    fleet.write("topologies/new/site.yaml", stated("Site", "made", "siteId: lab, provisionIfNotFound: true"));
    fleet.run("kweave deploy app --site b --name one && kweave render").success();
    fleet.refuses_command("site rm a b", &["topologies/one/placement.yaml", "no longer render"]);
    fleet.refuses_command("site rm lab", &["topologies/new/made"]);
    fleet.refuses_command("site rm lba", &["did you mean \"lab\""]);
}

#[test]
fn update_changes_only_the_cells_that_differ() {
    let fleet = Fleet::simple("");
    let site = "# Opened in May.\napiVersion: metadata.nephio.org/v1alpha1\nkind: Site\nmetadata:\n  name: about\nspec:\n  \
                tier: edge\n  tills: 4\n  region: eu # for now\n  rack: seven\n  net.dns: old\n  own: kept\n";
    fleet.write("sites/a/site.yaml", site);
    fleet.write(
        "sites.csv",
        "ID;Tier;tills;region;rack;net.dns;floor;Power.kw\r\na;edge;4;us;;new;top;9\r\nc;edge;;;;;;\r\n",
    );
    fleet.refuses_command("site add --from sites.csv", &["sites.csv:2", "--update"]);
    let said = fleet.run("kweave site add --from sites.csv --update").success();
    assert!(said.starts_with("Added 1 site and updated 1.") && said.ends_with("can remove: b\n"), "{said}");
    let wanted =
        site.replace("eu #", "us #").replace("  rack: seven\n", "").replace("old", "new") + "  floor: top\n";
    assert_eq!(fleet.read("sites/a/site.yaml"), wanted);
    assert_eq!(fleet.run("kweave query sites Power.kw=9 -o name").success(), "a\n");
    assert!(
        fleet
            .unchanged_by("kweave site add --from sites.csv --update")
            .success()
            .contains("updated 0; 2 existed")
    );

    fleet.run("kweave meta set site b region=asia").success();
    fleet.run("kweave site add b region=eu --update").mentioning(&["stays \"asia\""]).success();
    fleet.write("sites.csv", "id,tier\na,core\nb,core\na,edge\n");
    fleet.refuses_command("site add --from sites.csv --update", &["sites.csv:4", "listed twice"]);
}

#[test]
fn whatever_id_add_takes_the_fleet_renders() {
    let ids = [
        "x,y",
        "_unsited",
        "_unsited/x",
        "own",
        "own/x",
        "Kptfile",
        "a/x",
        "A",
        "00-shared",
        "eu/00-shared",
        "x.yaml",
        "two words",
        "köln",
        "x*",
        "-x",
        "x:y",
        "x#y",
        "true",
        "007",
        "x\\y",
        "x/",
        "{x}",
        "kustomization.yaml",
        "~",
    ];
    let mut taken = 0;
    for id in ids {
        let fleet = Fleet::simple("");
        fleet.write("deployments/own/app.yaml", config_map("own", "", ""));
        let outcome = fleet.run(&format!("kweave site add -- '{id}' tier=edge"));
        if outcome.code == Some(0) {
            fleet.render();
            assert_eq!(fleet.json("status --state Scheduled").as_array().unwrap().len(), 3, "{id}");
            taken += 1;
        } else {
            outcome.failure(&["ID"]);
        }
    }
    assert_eq!(taken, 15);
}
