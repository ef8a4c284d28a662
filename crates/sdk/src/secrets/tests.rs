use yaml::{Document, Stream};

use super::*;
use crate::Resource;

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n";
const CHART: &str = "apiVersion: a/v1\nkind: HelmRelease\nmetadata: {name: db}\nspec:\n";

fn document(text: &str) -> Document {
    Stream::parse(text.into()).unwrap().documents.remove(0)
}

fn shown(text: &str) -> String {
    Veiled::of(&document(text)).to_document().unwrap().text().into()
}

#[test]
fn a_secret_is_hidden_however_it_is_written_and_its_key_is_shown() {
    for (head, rest) in [
        (SECRET, "stringdata:\n  login: plum"),
        (SECRET, "stringData:\nlogin: plum"),
        (SECRET, "  stringData:\n    login: plum"),
        (SECRET, "  labels:\n    stringData:\n      login: plum"),
        (SECRET, "  annotations: {login: plum}"),
        (SECRET, "data: {login: '', other:plum}"),
        (SECRET, "data:\n  # was plum\n  login: [plum]"),
        ("", "apiVersion: v1\nkind: List\nitems:\n- {kind: secret, data: {login: plum}}"),
        ("", "secretGenerator:\n- name: db\n  literals: [login=plum]"),
        ("", "secretGenerator:\n- name: db\n  literal: login=plum"),
        ("", "patches:\n- patch: |\n    kind: Secret\n    stringData:\n      login: plum"),
        ("", "login:\n  adminPassword: plum"),
        (CHART, "  values: {login: {token: &t plum}, other: *t}"),
        (CHART, "  values: {login: {token: plum}, other: plum}"),
        (CHART, "  values: {env: [{name: login_PASSWORD, value: plum}]}"),
        (CHART, "  values: {args: [--login-token=plum]}"),
        (CHART, "  values: |\n    login:\n      secret: {a: plum}"),
        (CHART, "  parameters: {login.apiKey: plum}"),
    ] {
        let shown = shown(&format!("{head}{rest}\n"));
        assert!(!shown.contains("plum") && shown.contains("login"), "{rest}:\n{shown}");
    }
}

#[test]
fn what_only_names_a_secret_is_shown() {
    for rest in [
        "  values: {existingSecret: db, secretName: db, imagePullSecrets: [{name: db}], tokenPath: /t}",
        "  values: {secret: {create: true}, image: 'vault/token:1.2', bypass: x, tolerations: [{key: a}]}",
        "  valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: auth.password}]",
    ] {
        assert_eq!(values_of(&document(&format!("{CHART}{rest}\n"))), [""; 0], "{rest}");
    }
}

#[test]
fn a_mark_follows_its_value_and_changes_no_data() {
    let plain =
        Resource::new(document("apiVersion: v1\nkind: ConfigMap\ndata: {a: plum, b: pear, c: fig}\n"))
            .unwrap();
    let once = mark(&plain, &|node| node.text() == Some("plum")).unwrap();
    let twice = mark(&once, &|node| node.text() == Some("pear")).unwrap();
    assert_eq!(values_of(twice.document()), ["plum", "pear"]);
    assert_eq!(twice.document().text().lines().filter(|line| is_mark(line)).count(), 1);
    assert_eq!(twice.digest(), plain.digest());
    assert!(is_secret_field(twice.document(), &[Step::Key("data"), Step::Key("b")]));
    assert!(!is_secret_field(twice.document(), &[Step::Key("data"), Step::Key("c")]));
}

#[test]
fn a_message_about_a_resource_quotes_none_of_its_secrets() {
    let secret = Resource::new(document(&format!("{SECRET}data: {{a: 'x\"plum-tree', b: it}}\n"))).unwrap();
    let finding = secret.error(format!("{:?} and \"it\" do not fit; it is x\"plum-tree", "x\"plum-tree"));
    assert_eq!(finding.message(), "(hidden) and (hidden) do not fit; it is (hidden)");
}
