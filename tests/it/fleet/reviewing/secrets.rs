//! A marked value is planted in each place that can hold a secret, and no command may print it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

/// Every planted value starts with this. Its length makes its base64 the start of theirs too.
const MARK: &str = "quince";
const FILE: &str = "templates/app/planted.yaml";

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n";
const CHART: &str =
    "apiVersion: workload.nephio.org/v1alpha1\nkind: HelmChart\nmetadata: {name: db}\nspec:\n";
const EXPANDED: &str = "metadata:\n  name: copy\n  annotations: {fn.kweave.dev/expand: 'true'}\n";

/// The text of each place, with `@@` for the value. Each has it under a key that contains `login`.
fn places() -> Vec<String> {
    let remote = format!("{CHART}  chart: oci://example.com/db:1.0.0\n");
    vec![
        format!("{SECRET}stringData:\n  login: @@\n"),
        format!("{SECRET}stringdata:\n  # it was @@\n  login: |\n    first\n    @@\n"),
        format!("{SECRET}  stringData: {{login: @@}}\n"),
        format!("{SECRET}stringData:\nlogin: @@\n"),
        format!(
            "{SECRET}  annotations: {{login: @@, fn.kweave.dev/expand: 'true'}}\nstringData: {{own: '@@{{{{ site.id }}}}'}}\n"
        ),
        format!("{remote}  values:\n    login: {{password: &own '@@{{{{ site.id }}}}', again: *own}}\n"),
        format!("{remote}  parameters: {{login.token: @@}}\n"),
        format!(
            "{SECRET}stringData: {{key: @@}}\n---\napiVersion: v1\nkind: ConfigMap\n{EXPANDED}\
             data:\n  login: \"db://{{{{ get('', 'v1', 'Secret', 'db').stringData.key }}}}/shop\"\n"
        ),
    ]
}

/// Under `helm: template`, with a chart that spreads its password.
fn places_in_charts() -> Vec<String> {
    let local = format!("{CHART}  chart: charts/db\n");
    let from =
        |entry: &str| format!("{local}  valuesFrom: [{{kind: Secret, name: db, {entry}}}]\n---\n{SECRET}");
    vec![
        format!("{local}  values: {{password: @@}}\n"),
        format!("{}stringData: {{key: @@}}\n", from("valuesKey: key, targetPath: word")),
        format!("{}stringData:\n  values.yaml: 'word: @@'\n", from("")),
    ]
}

const SPREADING: &str = "{{- $word := .Values.password | default .Values.word | default \"none\" }}\n\
    {{- if hasSuffix \"refused\" $word }}{{ fail (print \"bad password \" $word) }}{{ end }}\n\
    apiVersion: v1\nkind: ConfigMap\nmetadata: {name: spread}\ndata:\n  size: large\n  login: db://{{ $word }}/shop\n\
    \x20 encoded: {{ $word | b64enc }}\n  loud: {{ $word | upper }}\n";

impl Team {
    /// All that the commands print, whether or not they succeed, and what is stored for people to read.
    fn everything_said(&self) -> String {
        let write = if self.home == Home::Tree { "render" } else { "ship" };
        let commands = [
            &format!("{write} --diff --keep-going"),
            "review --keep-going",
            "review --keep-going --full --since HEAD~1",
            "review --keep-going --full -o markdown",
            "approve '*' --diff --full",
            "show a",
            "show a --shipped",
            "dashboard --keep-going --since HEAD~1",
        ];
        let mut script: String =
            commands.iter().map(|command| format!("kweave {command} --allow-exec\n")).collect();
        script += "kweave why a p-app -o json; kweave status -o json; kweave log; git log --all\n";
        script += "cat schedule.yaml; grep 'id=\"data\"' .kweave/dashboard.html";
        let outcome = self.run(&script);
        String::from_utf8_lossy(&outcome.stdout).into_owned() + &outcome.stderr
    }

    #[track_caller]
    fn assert_discreet(&self, when: &str) -> String {
        let said = self.everything_said();
        for form in [MARK.into(), MARK.to_uppercase(), BASE64_STANDARD.encode(MARK)] {
            let leak = said.lines().find(|line| line.contains(&form));
            assert_eq!(leak, None, "{when}, in the {:?}:\n{said}", self.home);
        }
        said
    }

    /// Takes a secret from its first deployment, through a change, to its removal.
    fn follow_secret(&self, place: &str, random: &mut fastrand::Rng) {
        let mut plant = || {
            let value: String =
                MARK.chars().chain(std::iter::repeat_with(|| random.lowercase()).take(6)).collect();
            self.write(FILE, place.replace("@@", &value));
        };
        plant();
        self.commit().assert_discreet(&format!("new: {place}"));
        let asked = self.run("kweave review --allow-exec --show-secrets").success();
        assert!(asked.contains(MARK), "{place}: {asked}");

        self.accept("'*'");
        plant();
        self.commit().assert_discreet(&format!("changed: {place}"));
        let review = self.prepare().run("kweave review --allow-exec").success();
        assert!(review.contains("login") && review.contains("(hidden, changed)"), "{place}: {review}");

        // By now only the output has the first value.
        std::fs::remove_file(self.path(FILE)).unwrap();
        self.prepare().assert_discreet(&format!("removed: {place}"));
        self.accept("'*'");
    }
}

fn small_team(home: Home, settings: &str) -> Team {
    let fleet = Fleet::simple("");
    fleet.settings(&format!("autoApprove: false, {settings}"));
    fleet.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    fleet.write("charts/db/templates/spread.yaml", SPREADING).write(".krmignore", "charts/\n");
    Team::of(fleet, home)
}

fn follow_all(places: &[String], home: Home, settings: &str) {
    let (team, mut random) = (small_team(home, settings), fastrand::Rng::with_seed(home as u64));
    places.iter().for_each(|place| team.follow_secret(place, &mut random));
}

#[test]
fn no_command_prints_a_secret_of_a_fleet_in_the_tree() {
    if has_tools(&["git"]) {
        follow_all(&places(), Home::Tree, "");
    }
}

#[test]
fn no_command_prints_a_secret_of_a_shipped_fleet() {
    if has_tools(&["git"]) {
        // One of each kind: a Secret, a chart's value, and what an expression made.
        follow_all(&Vec::from_iter(places().into_iter().skip(1).step_by(2).skip(1)), Home::Branch, "");
    }
}

#[test]
fn no_command_prints_what_was_made_from_a_secret_in_json_or_by_a_program() {
    if !has_tools(&["git"]) {
        return;
    }
    let made = "db://{{ get('', 'v1', 'Secret', 'db').stringData.key }}";
    let metadata = serde_json::json!({"name": "copy", "annotations": {"fn.kweave.dev/expand": "true"}});
    let json = serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"login": made}});
    // The program puts the Secret's value, in base64, wherever it finds a certain word.
    let program = "#!/bin/sh\nlist=$(cat)\nkey=$(echo \"$list\" | sed -n 's/^ *key: //p' | tr -d '\\n' | base64)\n\
                   echo \"$list\" | sed \"s,WANTED,db://$key,\"\n";
    let pipeline = resource("kpt.dev/v1", "Kptfile", "app", "", "pipeline: {mutators: [{exec: ./spread}]}");
    let by_program = config_map("copy", "", "login: WANTED") + &pipeline;
    for (file, text) in [("copy.json", json.to_string()), ("Kptfile.yaml", by_program)] {
        let team = small_team(Home::Tree, "");
        team.write("spread", program).run("chmod +x spread").success();
        team.write(&format!("templates/app/{file}"), text);
        for value in ["abcdef", "ghijkl"] {
            team.write(FILE, format!("{SECRET}stringData:\n  key: {MARK}{value}\n"));
            team.commit().assert_discreet(&format!("{file}, before the render"));
            let said = team.prepare().assert_discreet(file);
            assert!(said.contains("login: (hidden"), "{file}: {said}");
            team.accept("'*'");
        }
        let shipped = team.run("cat clusters/a/p-app/*").success();
        assert!(shipped.contains("db://") && !shipped.contains("fn.kweave.dev/hidden"), "{shipped}");
    }
}

#[test]
fn a_setters_secret_stays_one_in_every_field_that_it_sets() {
    let scratch = crate::support::Scratch::new();
    scratch.write("secret.yaml", format!("{SECRET}stringData:\n  login: old # kpt-set: ${{db-password}}\n"));
    let settings = "data:\n  url: db://old # kpt-set: db://${db-password}\n";
    scratch.write(
        "settings.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings}}\n{settings}"),
    );
    let said = scratch.run(&format!("kweave eval setters db-password={MARK}-new --diff")).success();
    assert!(said.contains("ConfigMap settings: data.url") && !said.contains(MARK), "{said}");
}

#[test]
fn no_command_prints_what_a_chart_made_from_a_secret() {
    if !has_tools(&["git", "helm"]) {
        return;
    }
    follow_all(&places_in_charts()[..2], Home::Tree, "helm: template");
    follow_all(&places_in_charts()[2..], Home::Branch, "helm: template");

    let team = small_team(Home::Tree, "helm: template");
    team.write(FILE, places_in_charts()[0].replace("@@", MARK));
    assert!(team.run("kweave show a --allow-exec").success().contains("size: large"));
    team.write(FILE, places_in_charts()[1].replace("@@", &format!("{MARK}-refused")));
    assert!(team.assert_discreet("refused by its chart").contains("bad password (hidden)"));
}

#[test]
fn no_fault_and_no_override_gives_a_secret_away() {
    if !has_tools(&["git"]) {
        return;
    }
    let failing = format!("'{MARK}{{{{ nothing.there }}}}'");
    let faults = [
        (
            "templates/app/more.yaml",
            format!("apiVersion: v1\nkind: Secret\n{EXPANDED}stringData: {{login: {failing}}}\n"),
        ),
        (
            "templates/app/more.yaml",
            format!("{CHART}  chart: oci://example.com/db:1.0.0\n  values: {{token: {failing}}}\n"),
        ),
        ("templates/app/more.yaml", format!("{}data: {MARK}-word\n", SECRET.replace("db", "other"))),
        (
            "overrides/a/p-app/db.yaml",
            format!("{SECRET}  annotations: {{{OVERRIDE}}}\nstringData: {{login: {MARK}-own}}\n"),
        ),
        ("overrides/a/p-app/db.yaml", format!("{SECRET}stringData: {{login: {MARK}-whole}}\n")),
    ];
    for home in [Home::Tree, Home::Branch] {
        let team = small_team(home, "validate: true");
        team.write(FILE, format!("{SECRET}stringData: {{login: {MARK}}}\n"));
        team.accept("'*'");
        for (file, text) in &faults {
            team.write(file, text).run("kweave render --keep-going");
            let said = team.commit().assert_discreet(text);
            assert!(said.contains("login") || said.contains("more.yaml"), "{said}");
            std::fs::remove_file(team.path(file)).unwrap();
        }
    }
}

#[test]
fn what_show_prints_is_yaml_and_a_diff_is_a_patch_that_names_the_keys() {
    if !has_tools(&["git"]) {
        return;
    }
    let team = small_team(Home::Tree, "");
    team.write(FILE, format!("{SECRET}stringData: {{login: {MARK}, port: '1'}}\n"));
    let shown = crate::support::data(&team.accept("'*'").run("kweave show a").success());
    assert_eq!(shown[1]["stringData"], serde_json::json!({"login": "(hidden)", "port": "(hidden)"}));

    team.edit(FILE, MARK, "other").edit(TEMPLATE, "info", "debug");
    let patch = team.run("kweave render --diff").success();
    assert!(
        patch.contains("# It changes Secret db: stringData.login\n") && patch.contains("log: debug"),
        "{patch}"
    );
    team.pipe("git apply --check", patch).success();
}

#[test]
fn a_generators_files_are_secret_in_a_diff_and_in_a_review() {
    if !has_tools(&["git"]) {
        return;
    }
    let team = small_team(Home::Tree, "");
    let kustomization =
        "resources: []\nsecretGenerator:\n- {name: db, envs: [db.txt], files: [conf=more.yaml]}\n";
    let kustomization = format!("{kustomization}- {{name: own, literals: [word={MARK}]}}\n");
    team.write("clusters/a/kustomization.yaml", kustomization);
    team.write("clusters/a/db.txt", format!("LOGIN={MARK}\nIMAGE=example.com/db:1\n"));
    team.write("clusters/a/more.yaml", format!("word: {MARK}\nimage: example.com/db:1\n"));
    let script = "kweave review --since main --full; kweave images set example.com/db=:2 --diff";
    let said = team.run(script).success();
    assert!(
        !said.contains(MARK) && said.contains("LOGIN: (hidden") && said.contains("It changes IMAGE"),
        "{said}"
    );
}

#[test]
fn no_function_reports_a_secret_that_it_edits_or_copies() {
    let scratch = crate::support::Scratch::new();
    let secret = format!("{SECRET}stringData:\n  login: {MARK}-old # kpt-set: ${{login}}\n");
    let items: String = secret.lines().map(|line| format!("  {line}\n")).collect();
    let list = format!("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n-\n{items}");
    let answer =
        crate::support::data(&scratch.pipe(&format!("kweave-setters login={MARK}-new"), list).success());
    let results = answer[0]["results"].to_string();
    assert!(results.contains("stringData.login") && !results.contains(MARK), "{results}");

    let copy = "source: {kind: Secret, fieldPath: stringData.login}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data.url]}]";
    scratch
        .write("app/secret.yaml", secret)
        .write("app/settings.yaml", config_map("settings", "", "url: none"));
    scratch.write(
        "copy.yaml",
        resource(KWEAVE, "Replacements", "copy", "", &format!("spec: {{replacements: [{{{copy}}}]}}")),
    );
    let said = scratch.run("kweave -C app eval replacements --config ../copy.yaml --diff").success();
    assert!(said.contains("ConfigMap settings: data.url") && !said.contains(MARK), "{said}");
}
