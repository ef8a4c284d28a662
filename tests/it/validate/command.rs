//! `kweave validate`: which files it checks, and how it reports.

use serde_json::{Value, json};

use crate::support::Scratch;

pub const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: 'web:1'}
";
const PATCH: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n";
const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: blue}\nspec: {size: 2}\n";

pub fn repository() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("base/web.yaml", WEB)
        .write("base/kustomization.yaml", "resources: [web.yaml]\n")
        .write("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patches/scale.yaml}]\n")
        .write("prod/patches/scale.yaml", PATCH)
        .write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n")
        .write("chart/values.yaml", "level: info\n")
        .write("chart/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\ndata:\n  level: {{ .Values.level }}\n");
    scratch
}

#[test]
fn patches_templates_and_the_files_of_tools_are_passed_over() {
    let scratch = repository();
    scratch
        .write("ansible/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ name }}\n")
        .write(
            "ansible/loop.yaml",
            "{% for name in names %}\napiVersion: v1\nkind: Namespace\n{% endfor %}\n",
        )
        .write(
            "package/Kptfile",
            "{apiVersion: kpt.dev/v1, kind: Kptfile, pipeline: {mutators: [{configPath: setters.yaml}]}}",
        )
        .write(
            "package/setters.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: setters}, data: {size: 1}}",
        )
        .write("skaffold.yaml", "apiVersion: skaffold/v4beta1\nkind: Config\n")
        .write("settings.json", "{ // not JSON, and no manifest\n");
    let summary = scratch.run("kweave validate --strict").success();
    assert_eq!(summary, "Checked 1 resource. Passed over 1 patch, 3 templates.\n");
    for path in ["prod/patches", "prod/patches/scale.yaml", "chart/templates/map.yaml"] {
        assert!(scratch.run(&format!("kweave validate {path}")).success().starts_with("Checked 0 resources"));
    }
    scratch
        .write("prod/stray.yaml", PATCH)
        .run("kweave validate")
        .failure(&["prod/stray.yaml:4", "\"selector\" is missing"]);
    scratch.run("kweave validate --exclude stray.yaml").success();
}

#[test]
fn a_new_fleet_passes_before_and_after_a_render() {
    Scratch::new()
        .run("kweave init && kweave validate --strict && kweave render && kweave validate --strict")
        .success();
}

#[test]
fn a_broken_manifest_is_an_error_at_its_line() {
    for (old, new, words) in [
        ("replicas: 1", "replicas: one", ["base/web.yaml:5", "spec.replicas"]),
        ("kind:", "Kind:", ["base/web.yaml:2", "a resource needs \"kind\""]),
        ("  replicas: 1", "  replicas: 1\n   paused: true", ["base/web.yaml:6", "error"]),
    ] {
        let scratch = repository();
        scratch.edit("base/web.yaml", old, new).run("kweave validate").failure(&words);
        scratch.run("rm base/kustomization.yaml; cd prod; kweave validate ../base").failure(&words);
    }
    let alert =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: '{{ $value }}'\n b: [\n";
    Scratch::new().write("alert.yaml", alert).run("kweave validate").failure(&["alert.yaml:"]);
}

#[test]
fn what_a_build_or_a_substitution_may_supply_is_no_error() {
    let scratch = repository();
    scratch.edit("base/web.yaml", "  selector: {matchLabels: {app: web}}\n", "");
    scratch.run("kweave validate").failure(&["\"selector\" is missing"]);
    scratch.edit("prod/kustomization.yaml", "patches:", "commonLabels: {app: web}\npatches:");
    scratch
        .run("kweave validate")
        .mentioning(&["warning: base/web.yaml", "unless a kustomization adds it"])
        .success();

    let scratch = repository();
    scratch.edit("base/web.yaml", "replicas: 1", "replicas: ${REPLICAS}");
    scratch.run("kweave validate").mentioning(&["not evaluated", "placeholder"]).success();
    scratch.run("kweave validate --strict").failure(&["placeholder"]);
}

#[test]
fn one_name_twice_counts_only_in_what_is_applied_together() {
    let scratch = repository();
    scratch.write("other/web.yaml", WEB).write("base/again.yaml", WEB).run("kweave validate").success();
    scratch.edit("base/kustomization.yaml", "[web.yaml]", "[web.yaml, again.yaml]");
    scratch.run("kweave validate").failure(&["base/web.yaml:1", "also defined in base/again.yaml"]);
    scratch
        .write("other/web.yaml", format!("{WEB}---\n{WEB}"))
        .run("kweave validate other")
        .failure(&["also defined"]);
}

#[test]
fn schemas_are_found_under_each_of_kubeconforms_names() {
    let schema = json!({
        "type": "object",
        "definitions": {"size": {"type": ["integer", "null"], "maximum": 5}},
        "properties": {"spec": {
            "type": "object",
            "additionalProperties": false,
            "properties": {"size": {"$ref": "#/definitions/size"}, "free": {"type": "object"}},
            "x-kubernetes-validations": [{"rule": "self.size != 4", "message": "not four"}],
        }},
    });
    for name in [
        "example.com/widget_v1",
        "widget_v1",
        "master-standalone-strict/widget-example-v1",
        "widget-example.com-v1",
    ] {
        let scratch = Scratch::new();
        scratch
            .write(&format!("schemas/{name}.json"), schema.to_string())
            .write("schemas/other.org/widget_v1.json", "{");
        let check = |spec: &str| {
            scratch.pipe("kweave validate - --strict --schemas schemas", WIDGET.replace("size: 2", spec))
        };
        check("size: 2, free: {any: thing}").success();
        check("size: 6").failure(&["spec.size: expected at most 5"]);
        check("size: 4").failure(&["not four"]);
        check("sise: 2").failure(&["did you mean \"size\""]);
        let other = WIDGET.replace("example.com", "other.org");
        scratch
            .pipe("kweave validate - --schemas schemas", other)
            .failure(&["cannot read its schema schemas/other.org/widget_v1.json"]);
    }
}

#[test]
fn it_ends_with_the_kinds_that_it_could_not_check() {
    let scratch = repository();
    let summary = scratch.write("app/widget.yaml", WIDGET).run("kweave validate app base").success();
    assert_eq!(
        summary,
        "Checked 1 resource.\nCould not check 1 resource, for lack of a schema: Widget.example.com (1).\n"
    );
    scratch.run("kweave validate --strict").failure(&["app/widget.yaml:1", "no schema"]);
    for kind in ["Widget", "Widget.example.com", "example.com/v1/Widget", "Secret,Widget"] {
        scratch.run(&format!("kweave validate --strict --skip {kind}")).success();
    }
    scratch.write("crds/widget.yaml", Scratch::copy_of("testdata/validate").read("crd.yaml"));
    let summary = scratch.run("kweave validate --strict").success();
    assert!(
        summary.contains("1 rule that only an update can break: the rule \"a widget only grows\""),
        "{summary}"
    );
}

#[test]
fn a_release_has_only_its_own_kinds_and_fields() {
    let check = |version: &str, input: &str| {
        Scratch::new().pipe(&format!("kweave validate - --kubernetes-version {version}"), input)
    };
    let newer = WEB.replace("      containers:", "      hostnameOverride: web\n      containers:");
    check("v1.34.2", &newer).success();
    check("1.33", &newer).failure(&["Kubernetes 1.33 does not have the field \"hostnameOverride\""]);
    let class = "apiVersion: resource.k8s.io/v1\nkind: DeviceClass\nmetadata: {name: a}\nspec: {}\n";
    check("1.34", class).success();
    check("1.33", class).failure(&["Kubernetes 1.33 does not serve DeviceClass in resource.k8s.io/v1"]);
    let old = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: a}\n";
    assert!(
        check("1.24", old).success().contains("Kubernetes 1.24 is checked with the kinds and fields of 1.33")
    );
    check("1.25", old).failure(&["no longer serves"]);
    assert_eq!(check("latest", old).code, Some(2));
}

#[test]
fn each_format_gives_file_and_line() {
    let scratch = repository();
    scratch.run("mkdir .git; mv base 'a,b c'").success();
    scratch.edit("a,b c/web.yaml", "replicas: 1", "replicas: \"5%\\n\"");
    let printed = |format: &str| {
        String::from_utf8(
            scratch.run(&format!("cd 'a,b c'; kweave validate -o {format}")).failure(&[]).stdout,
        )
        .unwrap()
    };
    let found: Value = serde_json::from_str(&printed("json")).unwrap();
    let place = [
        &found[0]["file"],
        &found[0]["line"],
        &found[0]["field"],
        &found[0]["rule"],
        &found[0]["resource"]["name"],
    ];
    assert_eq!(json!(place), json!(["web.yaml", 5, "spec.replicas", "schema", "web"]));
    let github = printed("github");
    assert!(
        github.starts_with("::error file=a%2Cb c/web.yaml,line=5,") && github.contains("5%25"),
        "{github}"
    );
    let sarif: Value = serde_json::from_str(&printed("sarif")).unwrap();
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        *location,
        json!({"artifactLocation": {"uri": "a%2Cb%20c/web.yaml"}, "region": {"startLine": 5}})
    );
}

#[test]
fn a_baseline_passes_each_known_error_once_wherever_it_moves() {
    let scratch = repository();
    scratch.edit("base/web.yaml", "image:", "tty: 1, image:");
    scratch.run("kweave validate --write-baseline known.json").success();
    scratch.edit(
        "base/web.yaml",
        "      - {name: web",
        "      - {name: first, image: a}\n      - {name: web",
    );
    scratch.run("cd base; kweave validate --baseline ../known.json").success();
    scratch.edit("base/web.yaml", "name: first,", "name: first, tty: 1,");
    assert_eq!(
        scratch.run("kweave validate --baseline known.json").failure(&["tty"]).stderr.lines().count(),
        1
    );
    let summary = scratch.write("base/web.yaml", WEB).run("kweave validate --baseline known.json").success();
    assert!(summary.contains("did not find 1"), "{summary}");

    scratch.run("kweave validate --baseline nowhere.json").failure(&["cannot read the baseline"]);
    scratch.run("kweave validate --write-baseline base/web.yaml").failure(&["is not a baseline"]);
    assert_eq!(scratch.read("base/web.yaml"), WEB);
}

#[test]
fn a_number_that_the_server_would_cut_short_is_a_warning() {
    let (scratch, large) = (Scratch::new(), WEB.replace("replicas: 1", "replicas: 5000000000"));
    let words = ["spec.replicas: 5000000000 does not fit 32 bits; the server reads 705032704"];
    for command in ["kweave validate -", "kweave-validate"] {
        scratch.pipe(command, &large).mentioning(&words).success();
    }
    scratch.pipe("kweave validate - --strict", &large).failure(&words);
}

#[test]
fn a_key_that_is_there_twice_is_not_called_missing() {
    let twice = format!("apiVersion: apps/v1\n{WEB}");
    let stderr = Scratch::new().pipe("kweave validate -", twice).failure(&["duplicate key"]).stderr;
    assert!(!stderr.contains("missing"), "{stderr}");
}

#[test]
fn a_default_chooses_among_the_forms_of_a_schema() {
    let forms = json!([
        {"properties": {"type": {"enum": ["IP"]}, "value": {"format": "ipv4"}}},
        {"properties": {"type": {"not": {"enum": ["IP"]}}}},
    ]);
    let fields = json!({"type": {"type": "string", "default": "IP"}, "value": {"type": "string"}});
    let spec = json!({"type": "object", "properties": fields, "oneOf": forms});
    let scratch = Scratch::new();
    scratch.write("example.com/widget_v1.json", json!({"properties": {"spec": spec}}).to_string());
    let run = |spec| scratch.write("widget.yaml", WIDGET.replace("size: 2", spec)).run("kweave validate");
    run("value: 10.0.0.1").success();
    run("type: Host, value: shop").success();
    for spec in ["value: shop", "type: null, value: shop", "type: IP, value: shop"] {
        run(spec).failure(&["one of the forms"]);
    }
}

#[test]
fn a_malformed_keyword_of_a_schema_is_named_and_never_passed() {
    for (size, words) in [
        (json!({"maximum": "1"}), "the maximum \"1\" of Widget.example.com was not evaluated"),
        (json!({"type": "text"}), "the type \"text\" of"),
        (json!({"enum": 1}), "the enum 1 of"),
        (json!({"multipleOf": 0.3}), "the multipleOf 0.3 of"),
    ] {
        let (scratch, schema) =
            (Scratch::new(), json!({"properties": {"spec": {"properties": {"size": size}}}}));
        scratch.write("example.com/widget_v1.json", schema.to_string()).write("widget.yaml", WIDGET);
        scratch.run("kweave validate").mentioning(&[words]).success();
        scratch.run("kweave validate --strict").failure(&[words]);
    }
}

#[test]
fn durations_and_the_kinds_of_embedded_resources_have_a_form() {
    let fields = json!({
        "pause": {"type": "string", "format": "duration"},
        "template": {"type": "object", "x-kubernetes-embedded-resource": true},
    });
    let scratch = Scratch::new();
    scratch.write(
        "example.com/widget_v1.json",
        json!({"properties": {"spec": {"properties": fields}}}).to_string(),
    );
    let run = |spec| scratch.write("widget.yaml", WIDGET.replace("size: 2", spec)).run("kweave validate");
    for spec in
        ["pause: 1h30m", "pause: 3 days", "pause: '0'", "pause: .5s", "template: {apiVersion: v1, kind: Pod}"]
    {
        run(spec).success();
    }
    for spec in ["pause: soon", "pause: '30'"] {
        run(spec).failure(&["format duration"]);
    }
    run("template: {apiVersion: v1, kind: v1.Pod}").failure(&["the name of a kind"]);
}

#[test]
fn a_baseline_that_is_written_again_keeps_its_permissions_and_its_link() {
    let scratch = crate::support::Scratch::new();
    scratch.write("app/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndate: {}\n");
    let write = "kweave validate app --write-baseline";
    scratch
        .run(&format!(
            "{write} real.json && chmod 600 real.json && ln -s real.json link.json && {write} link.json"
        ))
        .success();
    assert_eq!(scratch.run("test -L link.json && find real.json -perm 600").success(), "real.json\n");
}
