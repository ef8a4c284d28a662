//! A file that SOPS encrypted arrives whole, or its deployment stops.

use super::*;

const TOOLS: &[&str] = &["sops", "age-keygen"];

pub fn secret(name: &str) -> String {
    object("v1", "Secret", name, "", &format!("stringData:\n  password: example-{name}"))
}

pub fn seal(fleet: &Fleet, file: &str, text: &str) {
    let encrypt = "sops encrypt --in-place --age $(age-keygen -y key.txt) --encrypted-regex '^stringData$'";
    fleet
        .write(file, text)
        .run(&format!("test -f key.txt || age-keygen -o key.txt; {encrypt} {file}"))
        .success();
}

/// The passwords in the site's encrypted files, each of which must be YAML and pass the check of its signature.
fn passwords(fleet: &Fleet) -> String {
    let script = "for file in $(grep -rl 'ENC\\[' clusters/a | sort); do
        case $file in *.yaml) SOPS_AGE_KEY_FILE=key.txt sops decrypt $file || exit;; *) exit 1;; esac; done";
    let secrets = data(&fleet.run(script).success());
    Vec::from_iter(secrets.iter().map(|secret| secret["stringData"]["password"].as_str().unwrap())).join(" ")
}

fn merging(names: &[&str]) -> String {
    let references =
        names.iter().map(|name| format!("{{apiVersion: v1, kind: Secret, name: {name}, namespace: shop}}"));
    on_edge("app", &format!("merge: [{}]", Vec::from_iter(references).join(", ")))
}

#[test]
fn json_becomes_yaml_that_still_decrypts() {
    if !has_tools(TOOLS) {
        return;
    }
    let fleet = Fleet::of(&settings("plain"));
    seal(&fleet, "templates/app/app.json", &data(&secret("db"))[0].to_string());
    fleet.renders_quietly();
    assert_eq!(passwords(&fleet), "example-db");
}

#[test]
fn a_merged_file_gets_a_file_of_its_own_and_a_part_of_one_is_held() {
    if !has_tools(TOOLS) {
        return;
    }
    let placeholder = object("v1", "Secret", "db", "", "type: Opaque # to be filled in");
    let fleet = Fleet::of(&(settings("plain") + &placeholder));
    seal(&fleet, "topologies/main/secrets.yaml", &(secret("db") + &secret("mail")));
    fleet.topology(&merging(&["db"])).warns(&["without the rest of topologies/main/secrets.yaml"]);
    fleet.expect("a/p-app", "Held", "SOPS could not decrypt it");
    assert!(!fleet.has("clusters/a/p-app"));

    fleet.topology(&merging(&["mail", "db"])).render();
    assert_eq!(passwords(&fleet), "example-db example-mail");
    seal(&fleet, "topologies/main/secrets.yaml", &secret("db"));
    fleet.topology(&merging(&["db"])).render();
    assert_eq!(passwords(&fleet), "example-db");
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/plain", "Secret/db"]);

    seal(
        &fleet,
        "topologies/main/secrets.yaml",
        &object("v1", "Secret", "db", OVERRIDE, "stringData: {password: patch}"),
    );
    fleet.render();
    fleet.expect("a/p-app", "Held", "is no longer as in topologies/main/secrets.yaml");
    assert_eq!(passwords(&fleet), "example-db");
}

#[test]
fn an_encrypted_file_can_ask_for_a_persons_approval() {
    if !has_tools(TOOLS) {
        return;
    }
    on_both_kinds("", |fleet| {
        fleet.place("web", &settings("plain"), "");
        seal(
            fleet,
            "templates/web/login.yaml",
            &object("v1", "Secret", "db", MANUAL, "stringData: {password: x}"),
        );
        fleet.approve("*");
        fleet.expect("web", "Scheduled", "");
    });
}

#[test]
fn a_file_with_a_document_that_no_cluster_gets_is_held() {
    if !has_tools(TOOLS) {
        return;
    }
    let fleet = Fleet::of(&settings("plain"));
    let local = object("v1", "Secret", "local", "config.kubernetes.io/local-config: 'true'", "");
    seal(&fleet, "templates/app/secrets.yaml", &(secret("db") + &local));
    fleet.render();
    fleet.expect("a/p-app", "Held", "without the rest of templates/app/secrets.yaml");
}

#[test]
fn ciphertext_becomes_no_other_objects_value() {
    if !has_tools(TOOLS) {
        return;
    }
    let fleet = Fleet::of("");
    fleet.remove("sites/b");
    seal(&fleet, "sites/a/db.yaml", &secret("db"));
    let reading = |rest: &str| {
        let value = format!("data:\n  value: \"{{{{ site.get('', 'v1', 'Secret', 'db'){rest}\"");
        object("v1", "ConfigMap", "settings", EXPAND, &value)
    };
    for rest in [
        ".stringData.password }}",
        ".stringData['password'] | b64encode }}",
        ".stringData.password | default('none') }}",
        ".stringData.password == 'x' }}",
        ".stringData }}",
        ".stringData }} and more",
        ".stringData | tojson }}",
        ".stringData | string }}",
        ".stringData ~ '' }}",
        ".stringData | items | map('last') | join }}",
    ] {
        println!("{rest}");
        fleet.template("app", &reading(rest)).refuses(&["SOPS encrypted"]);
    }
    fleet.template("app", &reading(".metadata.name }}")).render();
    assert_eq!(fleet.applied("a")["value"], "db");

    let file = fleet.read("sites/a/db.yaml");
    let holding =
        |value: &Value| object("v1", "ConfigMap", "settings", "", &format!("data: {{value: {value}}}"));
    fleet.template("app", &holding(&data(&file)[0]["stringData"]["password"])).render();
    fleet.expect("a/p-app", "Held", "nothing can decrypt it there");
    // A whole file can be decrypted by whoever reads it.
    fleet.template("app", &holding(&file.into())).render();
    fleet.expect("a/p-app", "Scheduled", "");
}
