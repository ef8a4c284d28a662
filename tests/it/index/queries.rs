//! `kweave query`.

use serde_json::json;

use super::{Backend, OVERLAY, quoted};
use crate::support::{data, project};

on_both_backends! {
    selectors_pick_packages,
    deployments_join_their_sites_and_templates,
    effective_metadata_is_what_the_functions_see,
    a_query_sees_every_change_to_the_files,
    the_scheduled_template_stands_beside_the_one_that_waits,
    sql_gives_typed_values,
    sql_cannot_write,
    text_stays_text,
    the_documented_queries_give_the_documented_answers,
    many_packages_are_written_in_batches,
}

fn selectors_pick_packages(backend: &Backend) {
    let fleet = backend.fleet();
    for (selector, expected) in [
        ("", "lab usa/chicago usa/denver"),
        ("Site.tier=edge,Site.region=denver", "usa/denver"),
        ("Site.region in (lab, chicago), !Site.retired", "lab usa/chicago"),
        ("Site.region notin (*e*), Site.tier", "lab usa/chicago"),
        ("Site.retired!=true, Site.region=c*go", "usa/chicago"),
        ("Site.region=CHICAGO", ""),
        ("Site.region in (%, l_b, [l]ab, la?)", ""),
    ] {
        assert_eq!(fleet.ids(&format!("sites '{selector}'")), expected, "{selector}");
    }
    assert_eq!(fleet.ids("template NetworkFunction.version=1.10"), "upf/v1 web/v1");
    assert_eq!(fleet.ids("topologies"), "edge");
    assert_eq!(
        fleet.kweave("query sites Site.tier=test").success(),
        "ID   METADATA\nlab  Site.region=lab,Site.tier=test\n"
    );
    assert_eq!(fleet.kweave("query sites 'a in b'").mentioning(&["is not a selector"]).code, Some(2));
    fleet.kweave("query sites --site a=b").failure(&["only deployments"]);
}

fn deployments_join_their_sites_and_templates(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("render").success();
    assert_eq!(
        fleet.ids("deployments --site Site.region=chicago"),
        "usa/chicago/edge-upf usa/chicago/edge-web"
    );
    assert_eq!(
        fleet.json("deployments --site Site.region!=chicago --template NetworkFunction.type=UPF"),
        json!([{
            "id": "usa/denver/edge-upf", "prepared": true, "approved": true, "site": "usa/denver",
            "template": "upf/v1", "metadata": {"NetworkFunction.type": "UPF", "NetworkFunction.version": "1.10"},
            "scheduledTemplate": "upf/v1",
        }])
    );
    // A hand edit withdraws the approval.
    fleet.edit("deployments/usa/denver/edge-web/workload.yaml", "default", "other");
    assert_eq!(fleet.ids("--sql 'SELECT id FROM packages WHERE NOT approved'"), "usa/denver/edge-web");
}

fn effective_metadata_is_what_the_functions_see(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("render").success();
    fleet
        .kweave("meta set template upf:v1 NetworkFunction.version=2 NetworkFunction.type=Core Owner=ann")
        .success();
    fleet.kweave("meta set deployment usa/denver/edge-upf Owner=bob").success();
    fleet.kweave("meta set topology edge Owner=eve").success();
    fleet.edit("deployments/usa/chicago/edge-upf/workload.yaml", "type: UPF", "type: Own");
    fleet.kweave("eval metadata").success();

    let mut indexed = json!({});
    for plural in ["templates", "sites", "topologies", "deployments"] {
        for package in fleet.json(plural).as_array().unwrap() {
            indexed[format!("{plural}/{}", package["id"].as_str().unwrap())] = package["metadata"].clone();
        }
    }
    assert_eq!(indexed, data(&fleet.read("metadata-index.yaml"))[0]["packages"]);
    assert_eq!(fleet.ids("deployments NetworkFunction.version=2,Owner=ann"), "usa/chicago/edge-upf");
}

fn a_query_sees_every_change_to_the_files(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.write("clusters/lab/broken.yaml", "{");
    fleet.settle();
    // The same size, inode and modification time.
    fleet.run("cp -p sites/lab/site.yaml stamp").success();
    fleet.edit("sites/lab/site.yaml", "test", "edge").run("touch -r stamp sites/lab/site.yaml").success();
    assert_eq!(fleet.ids("sites Site.tier=edge"), "lab usa/chicago usa/denver");
    fleet.settle();
    fleet.run("mv sites/lab sites/bench && rm -r sites/usa/denver").success();
    assert_eq!(fleet.ids("sites"), "bench usa/chicago");
    fleet.settle();
    fleet.write(".krmignore", "sites/bench\n");
    assert_eq!(fleet.ids("sites"), "usa/chicago");
    assert!(!fleet.path(OVERLAY).exists());
}

fn the_scheduled_template_stands_beside_the_one_that_waits(backend: &Backend) {
    let fleet = backend.fleet();
    let sql = "SELECT template, scheduled_template FROM packages WHERE id = 'usa/denver/edge-web'";
    let templates = || fleet.json(&format!("--sql {}", quoted(sql)))[0].take();
    fleet.kweave("eval prepare").success();
    assert_eq!(templates(), json!({"template": "web/v1", "scheduled_template": null}));
    fleet.kweave("render").success();
    let manual = "kind: ConfigMap\nmetadata: {name: new, annotations: {nephio.org/approve: Manual}}";
    fleet.run("cp -r templates/web/v1 templates/web/v2").success();
    fleet.write("templates/web/v2/new.yaml", format!("apiVersion: v1\n{manual}\n"));
    fleet.edit("topologies/edge/placement.yaml", "web:v1", "web:v2");
    fleet.kweave("render").success();
    assert_eq!(templates(), json!({"template": "web/v2", "scheduled_template": "web/v1"}));
    fleet.run("kweave approve usa/denver/edge-web && kweave render").success();
    assert_eq!(templates(), json!({"template": "web/v2", "scheduled_template": "web/v2"}));
}

fn sql_gives_typed_values(backend: &Backend) {
    let sql = "-- a comment\nSELECT count(*) AS n, avg(length(p.id)) AS mean, max(p.site) AS site, min(p.id) AS id, \
               max(p.id) AS id FROM packages p WHERE type = 'site' AND id LIKE 'usa/%';";
    assert_eq!(
        backend.fleet().json(&format!("--sql {}", quoted(sql))),
        json!([{"n": 2, "mean": 10.5, "site": null, "id": "usa/chicago", "id_2": "usa/denver"}])
    );
}

fn sql_cannot_write(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("meta set site lab Owner=ann").success();
    let everything = "--sql 'SELECT * FROM metadata ORDER BY type, id, key'";
    let before = fleet.json(everything);
    for sql in [
        "",
        "DELETE FROM metadata",
        "SELECT 1; DELETE FROM metadata",
        "SELECT 1; COMMIT; DELETE FROM metadata",
        "WITH t AS (SELECT 1) DELETE FROM metadata",
        "WITH t AS (DELETE FROM metadata RETURNING id) SELECT * FROM t",
        "SELECT * INTO other FROM metadata",
        "ATTACH 'other.db' AS other",
        "/* /* */ ATTACH 'other.db' AS other /* */ SELECT 1",
        "VACUUM INTO 'other.db'",
        "PRAGMA query_only = OFF",
        "SET TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT LO_CREATE(0)",
        "SELECT U&\"lo\\005fcreate\"(0)",
    ] {
        fleet.kweave(&format!("query --sql {}", quoted(sql))).failure(&["one read-only SELECT"]);
    }
    assert_eq!(fleet.json(everything), before);
    assert!(!fleet.path("other.db").exists());
}

fn text_stays_text(backend: &Backend) {
    let fleet = backend.fleet();
    let (id, key) = ("o'brien; --", "a'; DROP TABLE metadata; -- $1 ?");
    let values = [
        "\"'); DELETE FROM packages; --\\",
        "{a: [b]}\n# c",
        "1.10",
        "",
        "null",
        "ü\t",
        &"long".repeat(5000),
    ];
    fleet.write(&format!("sites/{id}/site.yaml"), fleet.read("sites/lab/site.yaml"));
    for value in values {
        fleet
            .kweave(&format!("meta set site {} {}", quoted(id), quoted(&format!("{key}={value}"))))
            .success();
        assert_eq!(fleet.overlay(), json!({format!("sites/{id}"): {key: value}}));
        assert_eq!(fleet.json("sites Site.tier=test")[1]["metadata"][key], value);
    }
    assert_eq!(fleet.ids(&format!("sites {}", quoted("Site.tier=x' OR 'a' < 'b"))), "");
    assert_eq!(fleet.ids(&format!("sites {}", quoted("!x';--"))), format!("lab {id} usa/chicago usa/denver"));
}

fn the_documented_queries_give_the_documented_answers(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("render").success();
    let page = std::fs::read_to_string(project().join("docs/index.md")).unwrap();
    let blocks: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    let mut answered = 0;
    for (place, block) in blocks.iter().enumerate() {
        match block.strip_prefix("sql\n") {
            Some(sql) if sql.starts_with("SELECT") => {
                let answer = fleet.kweave(&format!("query --sql {}", quoted(sql))).success();
                assert_eq!(Some(&*answer), blocks[place + 1].strip_prefix("text\n"));
                answered += 1;
            }
            Some(sql) => _ = fleet.client(sql).success(),
            None => {}
        }
    }
    assert!(answered >= 3);
}

fn many_packages_are_written_in_batches(backend: &Backend) {
    let fleet = backend.fleet();
    let site = fleet.read("sites/lab/site.yaml");
    for number in 0..2100 {
        fleet.write(
            &format!("sites/many/{number}/site.yaml"),
            site.replace("lab", &format!("r{}", number % 7)),
        );
    }
    assert_eq!(fleet.ids("sites Site.region=r3").split(' ').count(), 300);
    assert_eq!(fleet.json("sites")[1]["metadata"]["Site.region"], "r0");
    fleet.run("rm -r sites/many").success();
    assert_eq!(fleet.ids("--sql \"SELECT count(*) FROM metadata WHERE type = 'site'\""), "6");
}
