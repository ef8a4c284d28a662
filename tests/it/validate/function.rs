use crate::support::{Scratch, has_tools};

const SERVICE: &str =
    "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - port: 80 # public\n";
const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: blue}\nspec: {size: 2}\n";

fn samples() -> Scratch {
    Scratch::copy_of("testdata/validate")
}

#[track_caller]
fn refuses(input: &str, words: &[&str]) {
    assert_eq!(samples().pipe("kweave-validate schemas=crd.yaml", input).failure(words).stdout, b"");
}

#[test]
fn valid_resources_pass_through_in_silence() {
    let scratch = samples();
    let all = ["crd.yaml", "workloads.yaml", "others.yaml"].map(|file| scratch.read(file)).join("---\n");
    for input in [all.clone(), format!("\u{feff}{}", all.replace('\n', "\r\n"))] {
        let outcome = scratch.pipe("kweave-validate strict=true", &input);
        assert_eq!(outcome.stderr, "");
        assert_eq!(outcome.success(), input);
    }
}

#[test]
fn an_error_names_the_line_the_field_and_the_cause() {
    for (old, new, words) in [
        (
            "- port",
            "- prot",
            &["6", "Service web", "spec.ports[0]: unknown field \"prot\"; did you mean \"port\"?"][..],
        ),
        ("80", "'80'", &["spec.ports[0].port: expected a whole number, found \"80\""]),
        ("80", "80000", &["expected 1 to 65535, found 80000"]),
        ("{name: web}", "{name: Web}", &["metadata.name: expected at most 63 lower-case"]),
        (
            "{name: web}",
            "{name: web, labels: {live: yes}}",
            &["labels.live: expected a string, found yes; put it in quotes"],
        ),
        ("{name: web}", "{}", &["the field \"name\" is missing"]),
        (
            "  ports:",
            "  type: ExternalName\n  ports:",
            &["when type is ExternalName, the field \"externalName\" is missing"],
        ),
        ("  ports:", "  ports: []\n  ports:", &["duplicate key \"ports\""]),
        (
            "v1\nkind: Service",
            "networking.k8s.io/v1beta1\nkind: Ingress",
            &["no longer serves", "use networking.k8s.io/v1"],
        ),
        ("v1\nkind: Service", "autoscaling/v2beta2\nkind: HorizontalPodAutoscaler", &["use autoscaling/v2"]),
        ("v1\nkind: Service", "policy/v1beta1\nkind: PodSecurityPolicy", &["was removed"]),
        ("kind: Service", "kind: Deployment", &["use apps/v1"]),
        ("kind: Service", "kind: Servcie", &["did you mean \"Service\"?"]),
    ] {
        refuses(&SERVICE.replace(old, new), words);
    }
}

#[test]
fn a_secret_stays_out_of_messages() {
    for data in ["data: {key: hunter2!}", "stringData: {key: 22222}", "stringData: hunter2", "data: hunter2"]
    {
        let secret = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: keys}}\n{data}\n");
        let stderr = Scratch::new().pipe("kweave-validate", secret).failure(&["Secret keys"]).stderr;
        assert!(!stderr.contains("hunter2") && !stderr.contains("22222"), "{stderr}");
    }
}

#[test]
fn two_objects_of_one_name_are_refused() {
    refuses(&format!("{SERVICE}---\n{SERVICE}"), &["Service web", "also defined on line 1"]);
    let class = |namespace| {
        format!(
            "---\napiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {{name: a, namespace: {namespace}}}\nhandler: a\n"
        )
    };
    refuses(&(class("one") + &class("two")), &["also defined"]);
    let elsewhere = SERVICE.replace("{name: web}", "{name: web, namespace: other}");
    Scratch::new().pipe("kweave-validate", format!("{SERVICE}---\n{elsewhere}")).success();
}

#[test]
fn what_no_cluster_gets_as_it_is_passes() {
    let broken = SERVICE.replace("port: 80", "prot: 80");
    let local = broken
        .replace("{name: web}", "{name: web, annotations: {config.kubernetes.io/local-config: 'true'}}");
    let input = format!("{local}---\n{broken}sops: {{mac: x}}\n");
    assert_eq!(Scratch::new().pipe("kweave-validate strict=true", &input).success(), input);
}

#[test]
fn a_kind_without_a_schema_is_counted() {
    let input = format!("{WIDGET}---\n{}", SERVICE.replace("v1", "serving.knative.dev/v1"));
    let words = ["2 resources have no schema", "Service.serving.knative.dev, Widget.example.com"];
    assert_eq!(Scratch::new().pipe("kweave-validate", &input).mentioning(&words).success(), input);
    Scratch::new().pipe("kweave-validate strict=true", &input).failure(&words);
}

#[test]
fn crds_come_from_the_input_or_from_a_directory() {
    let (scratch, odd) = (samples(), WIDGET.replace("size: 2", "size: 3"));
    let crd = scratch.read("crd.yaml");
    scratch
        .write("crds/deep/widget.yml", &crd)
        .write("crds/template.yaml", "{{ not: yaml")
        .write("empty/README", "");
    scratch
        .pipe("kweave-validate", format!("{odd}---\n{crd}"))
        .failure(&["spec.size: expected a multiple of 2"]);
    scratch.pipe("cd empty; kweave-validate schemas=../crds", &odd).failure(&["a multiple of 2"]);
    scratch.pipe("kweave-validate schemas=crds strict=true", WIDGET).success();
    refuses(&WIDGET.replace("/v1", "/v2"), &["does not serve v2; it serves v1"]);

    scratch.pipe("kweave-validate schemas=nowhere", WIDGET).failure(&["cannot read nowhere"]);
    scratch
        .pipe("kweave-validate schemas=empty", SERVICE)
        .mentioning(&["holds no CustomResourceDefinition"])
        .success();
    scratch.write("crds/broken.yaml", "kind: CustomResourceDefinition\n[");
    scratch.pipe("kweave-validate schemas=crds", WIDGET).failure(&["crds/broken.yaml"]);
}

#[test]
fn a_second_directory_of_schemas_adds_to_the_first() {
    let scratch = samples();
    scratch.write("more/example.com/gadget_v1.json", r#"{"properties": {"spec": {"type": "string"}}}"#);
    let both = format!("{}---\n{}", WIDGET.replace("size: 2", "size: 3"), WIDGET.replace("Widget", "Gadget"));
    let words = ["a multiple of 2", "Gadget.example.com blue: spec: expected a string"];
    scratch.pipe("kweave-validate schemas=crd.yaml schemas=more", &both).failure(&words);
    let config = "{apiVersion: fn.kweave.dev/v1alpha1, kind: Validate, metadata: {name: a}, spec: {schemas: [crd.yaml, more]}}";
    scratch.write("config.yaml", config).pipe("kweave-validate --config config.yaml", &both).failure(&words);
    scratch
        .pipe("kweave-validate schemas=more skip=Gadget skip=example.com/v1/Widget strict=true", &both)
        .success();
}

#[test]
fn a_resource_without_its_kind_or_api_version_is_refused() {
    for (old, new, cause) in [
        ("kind:", "Kind:", "line 2: unknown field \"Kind\"; a resource needs \"kind\""),
        ("apiVersion:", "apiversion:", "a resource needs \"apiVersion\""),
        ("kind: Service", "kind:", "\"kind\" is missing"),
        ("apiVersion: v1\n", "", "\"apiVersion\" is missing"),
    ] {
        let broken = SERVICE.replace(old, new);
        let list = format!("apiVersion: v1\nkind: List\nitems:\n- {}", broken.trim().replace('\n', "\n  "));
        refuses(&broken, &[cause]);
        refuses(&format!("{broken}---\n{WIDGET}"), &[cause]);
        refuses(&list, &[cause.trim_start_matches("line 2: ")]);
    }
    let others =
        "apiVersion: v2\nname: chart\n---\nkind: Kustomization\nmetadata: {name: a}\n---\nmetadata: {a: b}\n";
    assert_eq!(Scratch::new().pipe("kweave-validate strict=true", others).success(), others);
}

#[test]
fn what_server_side_apply_cannot_take_is_refused() {
    let pod = |more: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n  - {{name: a, image: a, {more}}}\n"
        )
    };
    refuses(
        &pod("env: [{name: LEVEL}, {name: LEVEL, value: b}]"),
        &["env[1].name", "the same name, \"LEVEL\""],
    );
    refuses(
        &pod("ports: [{containerPort: 53}, {containerPort: 53, protocol: TCP}]"),
        &["ports[1]", "containerPort and protocol"],
    );
    Scratch::new()
        .pipe("kweave-validate", pod("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"))
        .success();
    refuses(&SERVICE.replace("name: web", "name: web, finalizers: [a.b/c, a.b/c]"), &["finalizers[1]"]);
    for resource in [SERVICE, "apiVersion: a.b/v1\nkind: Unknown\nmetadata: {name: web}\n"] {
        refuses(
            &resource.replace("name: web", "generateName: web-"),
            &["generateName", "give it metadata.name"],
        );
    }
    let hook =
        SERVICE.replace("name: web", "generateName: web-, annotations: {argocd.argoproj.io/hook: PreSync}");
    Scratch::new().pipe("kweave-validate", hook).success();
}

#[test]
fn a_crds_rules_see_defaults_and_say_their_own_messages() {
    let with = |spec: &str| WIDGET.replace("size: 2", spec);
    refuses(&with("size: 60"), &["spec.size: a slow widget is small"]);
    refuses(&with("size: 2, rules: {min-count: 10}"), &["spec.rules: far too many"]);
    refuses(&with("size: 2, rules: {pause: 59s}"), &["too eager"]);
    refuses(
        &with("size: 2, rules: {first: [1]}"),
        &["\"the sets differ\" ends in an error: no such key: second"],
    );
    refuses(&with("size: 2, rules: {limits: {a: 5%, b: 0}}"), &["spec.rules.limits.b: not a limit"]);
    let scratch = samples();
    let valid = with("size: 60, mode: Fast, rules: {first: [1, 2], second: [2, 1], maybe: null}");
    scratch.pipe("kweave-validate schemas=crd.yaml strict=true", &valid).success();

    scratch.edit("crd.yaml", "self.size < 50", "novel(self.size)");
    let words =
        ["on 1 resource", "\"a slow widget is small\" of Widget.example.com was not evaluated", "novel()"];
    scratch.pipe("kweave-validate schemas=crd.yaml", WIDGET).mentioning(&words).success();
    scratch.pipe("kweave-validate schemas=crd.yaml strict=true", WIDGET).failure(&words);
}

#[test]
fn a_pipeline_reads_no_schemas_outside_its_directory() {
    let scratch = samples();
    scratch.write("package/widget.yaml", WIDGET);
    scratch.run("cd package; kweave eval validate schemas=..").failure(&["outside the directory"]);
}

#[test]
fn a_flood_of_faults_is_cut_short() {
    let fields: String = (0..5000).map(|number| format!("  field{number}: 1\n")).collect();
    refuses(&format!("{SERVICE}{fields}"), &["4900 more faults"]);
}

#[test]
fn it_is_a_validator_under_kpt() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = Scratch::new();
    let kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\npipeline:\n  validators:\n  - exec: kweave-validate\n";
    scratch.write("Kptfile", kptfile).write("web.yaml", SERVICE);
    scratch.run("kpt fn render --allow-exec").success();
    scratch.edit("web.yaml", "port: 80", "port: http");
    scratch.run("kpt fn render --allow-exec").failure(&["spec.ports[0].port", "expected a whole number"]);
}
