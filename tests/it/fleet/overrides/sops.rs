//! SOPS signs a file as a whole, so each one must reach the cluster with no object more or less.

use super::*;

const ENCRYPTED: &str = "templates/app/secrets.yaml";

fn with_key() -> Option<Fleet> {
    let fleet = has_tools(&["sops", "age-keygen"]).then(|| Fleet::simple(""))?;
    fleet.run("age-keygen -o key.txt").success();
    Some(fleet)
}

/// Writes a file of Secrets with these names, whose password is the file's top directory.
fn encrypt(fleet: &Fleet, file: &str, names: &[&str]) {
    let password = file.split('/').next().unwrap();
    let secrets = names.iter().map(|name| SECRET.replace("key", name).replace("hunter2", password));
    fleet.write(file, Vec::from_iter(secrets).join("---\n"));
    let options = "--age $(age-keygen -y key.txt) --encrypted-regex '^stringData$'";
    fleet.run(&format!("sops encrypt {options} -i {file}")).success();
}

/// `name=password` of each Secret that the site `a` can decrypt. Every encrypted file must decrypt.
#[track_caller]
fn decrypted(fleet: &Fleet) -> Vec<String> {
    let script = "for file in $(grep -rl ^sops: clusters/a); do echo ---; SOPS_AGE_KEY_FILE=key.txt sops decrypt $file || exit; done";
    let describe =
        |secret: &Value| format!("{}={}", secret["metadata"]["name"], secret["stringData"]["password"]);
    let mut secrets: Vec<_> =
        data(&fleet.run(script).success()).iter().map(|secret| describe(secret).replace('"', "")).collect();
    secrets.sort();
    secrets
}

#[test]
fn a_sites_own_secret_is_added_or_replaces_a_stand_in_whatever_its_file_is_named() {
    for (stand_in, file) in [("", FILE), (SECRET, FILE), (SECRET, "overrides/a/p-app/app.yaml")] {
        let Some(fleet) = with_key() else { return };
        fleet.template("app", &format!("{stand_in}{}", config_map("settings", "", "log: info")));
        encrypt(&fleet, file, &["other", "key"]);
        fleet.renders_quietly();
        assert_eq!(decrypted(&fleet), ["key=overrides", "other=overrides"]);
        assert_eq!(fleet.names("clusters/a"), ["ConfigMap/settings", "Secret/key", "Secret/other"]);

        fleet.run("VISUAL='sed -i s/info/warn/' kweave edit a/p-app && kweave render").success();
        assert_eq!(decrypted(&fleet).len(), 2);
        fleet
            .write("overrides/a/p-app/later.yaml", resource("v1", "Secret", "key", OVERRIDE, "type: Opaque"));
        fleet.refuses(&["later.yaml", "SOPS"]);
        fleet.remove("overrides").renders_quietly();
        assert!(decrypted(&fleet).is_empty());
    }
}

#[test]
fn a_templates_file_is_overridden_whole_and_joined_by_nothing() {
    let Some(fleet) = with_key() else { return };
    encrypt(&fleet, ENCRYPTED, &["one", "two"]);
    fleet.write("overrides/a/p-app/secrets.yaml", config_map("plain", "", ""));
    fleet.renders_quietly();
    assert_eq!(decrypted(&fleet), ["one=templates", "two=templates"]);

    fleet.write(FILE, resource("v1", "Secret", "one", "", "$patch: delete"));
    fleet.refuses(&[FILE, "shares an encrypted file with Secret two"]);
    encrypt(&fleet, FILE, &["one"]);
    fleet.refuses(&[FILE, "shares an encrypted file with Secret two"]);
    encrypt(&fleet, FILE, &["two", "one"]);
    fleet.renders_quietly();
    assert_eq!(decrypted(&fleet), ["one=overrides", "two=overrides"]);
}

#[test]
fn a_file_that_was_added_or_replaced_by_hand_is_kept_whole() {
    for is_in_template in [false, true] {
        let Some(fleet) = with_key() else { return };
        if is_in_template {
            encrypt(&fleet, ENCRYPTED, &["one", "two"]);
        }
        fleet.render();
        encrypt(&fleet, "overrides/a/p-app/secrets.yaml", &["own"]);
        encrypt(&fleet, "deployments/a/p-app/secrets.yaml", &["two", "one"]);
        fleet.run("kweave reset --keep a/p-app").success();
        fleet.renders_quietly();
        assert_eq!(decrypted(&fleet), ["one=deployments", "own=overrides", "two=deployments"]);
    }
}

#[test]
fn an_editor_cannot_break_a_file() {
    for file in [ENCRYPTED, FILE] {
        let Some(fleet) = with_key() else { return };
        encrypt(&fleet, file, &["one", "two"]);
        // The second script deletes the last document.
        for script in ["s/name: one/name: renamed/", "H; 1h; $!d; x; s/\\(.*\\)\\n---\\n.*/\\1/"] {
            fleet.write("script.sed", script);
            let edit =
                "mkdir -p .kweave && TMPDIR=$PWD/.kweave VISUAL='sed -i -f script.sed' kweave edit a/p-app";
            fleet.unchanged_by(edit).failure(&["SOPS"]);
        }
    }
}
