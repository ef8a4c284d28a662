//! Clusters that are silent, busy or unwilling. Mocks stand in front of a real server to make them so.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::*;
use crate::registry::mock::{Mock, response};

fn entry_of(mock: &Mock) -> Value {
    json!({"server": format!("http://{}", mock.host)})
}

fn plugin(script: &str) -> Value {
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}})
}

impl Cluster {
    /// A server that passes requests on to this one, unless `rule` answers them. It gets each one's path.
    pub(super) fn behind(&self, rule: impl Fn(&str) -> Option<String> + Send + 'static) -> Mock {
        let endpoint = self.endpoint();
        Mock::start(move |request, _| {
            let path = request.line.strip_prefix("GET ").expect("only GET is sent");
            rule(path).or_else(|| {
                // The mock answers one request at a time, so it ends each watch at once.
                let (status, body) =
                    if path.contains("watch=true") { (200, String::new()) } else { endpoint.get(path) };
                response(status, "", &body)
            })
        })
    }
}

#[test]
fn each_fault_gives_its_site_a_reason_and_spares_the_others() {
    let Some(cluster) = Cluster::start(&["good", "plugin", "file"]) else { return };
    let (reader, mut config) = (json!({"token": READER_TOKEN}), cluster.contexts(&["good", "forbidden"]));

    let busy =
        Mock::start(|_, _| response(429, "Retry-After: 3600\r\n", r#"{"message": "too many requests"}"#));
    let refusals = AtomicUsize::new(0);
    let recovering = cluster.behind(move |_| {
        if refusals.fetch_add(1, Ordering::Relaxed) < 2 { response(429, "", "") } else { None }
    });
    let (website, nothing) =
        (Mock::start(|_, _| response(200, "", "<html>")), Mock::start(|_, _| response(404, "", "")));
    let closing = Mock::start(|_, _| Some(String::new()));
    let mocks = [
        ("busy", &busy),
        ("recovering", &recovering),
        ("website", &website),
        ("nothing", &nothing),
        ("closing", &closing),
    ];
    mocks.iter().for_each(|(name, mock)| config.add(name, entry_of(mock), reader.clone()));

    let (runs, token_file) = (config.home.path("runs"), config.home.path("token"));
    config.home.write("token", format!("{READER_TOKEN}\n"));
    let credential =
        json!({"status": {"token": READER_TOKEN, "expirationTimestamp": "2999-01-01T00:00:00Z"}});
    config.add(
        "plugin",
        cluster.entry(),
        plugin(&format!("echo run >> '{}'; echo '{credential}'", runs.display())),
    );
    config.add("file", cluster.entry(), json!({"tokenFile": token_file}));
    config.add("expired", cluster.entry(), json!({"token": "a-token-of-yesterday"}));
    config.add("logged-out", cluster.entry(), plugin("echo a-token-of-yesterday; exit 3"));
    config.add("garbled", cluster.entry(), plugin("echo '{a-token-of-yesterday'"));
    config.add("untrusted", json!({"server": cluster.endpoint().url}), reader.clone());

    let expected = [
        ("busy", "Unreachable", "429 Too Many Requests: too many requests"),
        ("closing", "Unreachable", "the connection failed"),
        ("expired", "Unreachable", "(401 Unauthorized); they may have expired"),
        ("file", "Healthy", ""),
        ("forbidden", "Unreachable", "no permission (403 Forbidden)"),
        ("garbled", "Unreachable", "gave no credentials"),
        ("good", "Healthy", ""),
        ("logged-out", "Unreachable", "the credential plugin sh failed"),
        ("nothing", "Unreachable", "no Kubernetes API"),
        ("plugin", "Healthy", ""),
        ("recovering", "Healthy", ""),
        ("untrusted", "Unreachable", "certificate"),
        ("website", "Unreachable", "not that of a Kubernetes API server"),
    ];
    let fleet = Fleet::new("");
    fleet
        .template("app", &in_own_namespace(&config_map("settings", "", "log: info")))
        .topology(&on_edge("app", ""));
    expected.iter().for_each(|(site, ..)| _ = fleet.site(site, "tier: edge"));
    fleet.render();
    cluster.apply(&fleet, "clusters");

    let entries = config.live(&fleet, "");
    assert_eq!(entries.len(), expected.len());
    for (entry, (site, health, reason)) in entries.iter().zip(expected) {
        assert_eq!(entry["id"], format!("{site}/p-app"));
        assert_entry(entry, health, reason);
        assert!(!entry.to_string().contains("of-yesterday"), "{entry}");
    }
    assert_eq!(config.home.read("runs"), "run\n");
    assert!(
        mocks.iter().flat_map(|(_, mock)| mock.requests()).all(|request| request.line.starts_with("GET "))
    );

    let wait = |context: &str, seconds: u32| {
        config.run(&fleet, &format!("kweave wait clusters/{context} --context {context} --timeout {seconds}"))
    };
    wait("expired", 600).failure(&["ConfigMap expired/settings", "may have expired"]);
    wait("forbidden", 600).failure(&["ConfigMap forbidden/settings", "no permission"]);
    wait("closing", 600).failure(&["the connection failed"]);
    wait("busy", 1).failure(&["429", "not healthy after 1 s"]);
    wait("good", 600).success();
    cluster.assert_only_read();
}

/// More of them than are asked at a time, each with a user of its own. No test measures time: the sound
/// cluster answers only once every silent one has been asked, which cannot happen if they wait for each other.
#[test]
fn silent_clusters_delay_no_other() {
    const SILENT: usize = 140;
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let silent = Mock::start(move |_, _| {
        count.fetch_add(1, Ordering::Relaxed);
        None
    });
    let sound = Mock::start(move |request, _| {
        while asked.load(Ordering::Relaxed) < SILENT {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let kinds = r#"{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}"#;
        if request.line == "GET /api/v1" { response(200, "", kinds) } else { response(404, "", "") }
    });
    let (fleet, mut config) = (Fleet::simple(""), Kubeconfig { home: Scratch::new(), entries: Vec::new() });
    for number in 0..SILENT {
        fleet.site(&format!("silent-{number}"), "tier: edge");
        config.entries.push((
            format!("silent-{number}"),
            entry_of(&silent),
            json!({"token": format!("t{number}")}),
        ));
    }
    config.add("a", entry_of(&sound), json!({}));
    config.add("b", entry_of(&sound), plugin("exec sleep 30"));
    fleet.run("kweave render").success();

    let printed = config.run(&fleet, "kweave live --timeout 8 -o json").success();
    let entries: Vec<Value> = serde_json::from_str(&printed).unwrap();
    assert_entry(&entries[0], "Missing", "it is not there");
    assert_entry(&entries[1], "Unreachable", "the credentials did not come in 8 s");
    assert_eq!(entries.len(), SILENT + 2);
    entries[2..].iter().for_each(|entry| assert_entry(entry, "Unreachable", "no answer in 8 s"));
    config
        .run(&fleet, "kweave wait clusters/silent-0 --timeout 1")
        .failure(&["ConfigMap settings: no answer in 2 s"]);
}

#[test]
fn a_closed_watch_loses_no_change() {
    let Some(cluster) = Cluster::start(&[]) else { return };
    let scratch = Scratch::new();
    scratch.write("web.yaml", workload("web", "web:1", ""));
    cluster.apply(&scratch, "web.yaml");
    let (watches, is_reopened) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let flag = is_reopened.clone();
    let front = cluster.behind(move |path| {
        flag.fetch_or(
            path.contains("watch=true") && watches.fetch_add(1, Ordering::Relaxed) > 0,
            Ordering::Relaxed,
        );
        None
    });
    let mut config = cluster.contexts(&[]);
    config.add("default", entry_of(&front), json!({}));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| config.run(&scratch, "kweave wait web.yaml --timeout 120"));
        while !is_reopened.load(Ordering::Relaxed) && !waiting.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        cluster.roll_out("default", "web");
        assert_eq!(waiting.join().unwrap().success(), "1 object is healthy.\n");
    });
    assert!(is_reopened.load(Ordering::Relaxed));
}
