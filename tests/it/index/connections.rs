//! Reaching PostgreSQL, and failing to.

use std::net::TcpListener;

use super::Backend;
use super::server::{self, PASSWORD};

#[test]
fn no_error_shows_the_password() {
    let (fleet, port) = (Backend::Sqlite.fleet(), server::free_port());
    let address = format!("127.0.0.1:{port}/fleets");
    let down = &["cannot connect", &address, "check that the server is up"][..];
    for (url, words) in [
        (format!("postgres://ann:hunter2@127.0.0.1:{port}/fleets"), down),
        (format!("postgresql://ann:a@hunter2/?@127.0.0.1:{port}/fleets"), down),
        (format!("postgres://127.0.0.1:{port}/fleets?user=ann&password=a@hunter2"), down),
        (format!("postgres://127.0.0.1:{port}/fleets?password=a&hunter2=b"), &["is not valid"]),
        ("postgres://ann:hunter2@127.0.0.1:port/fleets".into(), &["is not valid"]),
        (format!("mysql://ann:hunter2@127.0.0.1:{port}/fleets"), &["names no database"]),
        (format!("host=127.0.0.1 port={port} password=hunter2"), &["names no database"]),
    ] {
        let outcome = fleet.kweave(&format!("index --db '{url}'")).failure(words);
        assert!(!outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    }
    let help =
        fleet.run(&format!("KWEAVE_DB=postgres://ann:hunter2@127.0.0.1:{port}/fleets kweave index --help"));
    assert!(!help.success().contains("hunter2"));
}

#[test]
fn a_silent_server_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://ann@{}/fleets?connect_timeout=1", silent.local_addr().unwrap());
    Backend::Sqlite.fleet().kweave(&format!("index --db '{url}'")).failure(&["no answer in time"]);
}

#[test]
fn the_password_comes_from_the_url_or_the_environment() {
    let Some(server) = server::shared() else { return };
    let (fleet, url) = (Backend::Sqlite.fleet(), server.new_database());
    let bare = url.replace(&format!(":{PASSWORD}"), "");
    fleet.kweave(&format!("index --db '{bare}?password={PASSWORD}'")).success();
    fleet.run(&format!("PGPASSWORD={PASSWORD} kweave index --db '{bare}'")).success();
    let refused = fleet.kweave(&format!("index --db '{}'", url.replace(PASSWORD, "hunter2")));
    assert!(!refused.failure(&["password authentication failed"]).stderr.contains("hunter2"));
}

#[test]
fn sslmode_means_what_it_means_to_libpq() {
    let Some(server) = server::shared() else { return };
    let (fleet, url) = (Backend::Sqlite.fleet(), server.new_database());
    server.administer(&format!(
        "CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE certified SUPERUSER LOGIN"
    ));
    let file = |name: &str| server.directory.join(name).display().to_string();
    let (root, stranger) = (file("root.crt"), file("stranger.crt"));
    let is_encrypted = |url: &str, options: &str| {
        let sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        fleet.run(&format!("HOME=$PWD kweave query -o name --db '{url}?{options}' --sql '{sql}'"))
    };
    // The certificate is for the address alone.
    let misnamed = url.replace("127.0.0.1", "localhost");
    let [guarded, certified] = ["guarded:", "certified:"].map(|user| url.replace("kweave:", user));
    for (url, options, expected) in [
        (&url, String::new(), true),
        (&url, "sslmode=disable".into(), false),
        (&url, "sslmode=allow".into(), false),
        (&guarded, "sslmode=allow".into(), true),
        (&url, format!("sslmode=prefer&sslrootcert={stranger}"), false),
        (&url, "sslmode=require".into(), true),
        (&url, format!("sslmode=verify-full&sslrootcert={root}"), true),
        (&misnamed, format!("hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert={root}"), true),
        (&certified, format!("sslcert={}&sslkey={}", file("client.crt"), file("client.key")), true),
    ] {
        assert_eq!(is_encrypted(url, &options).success().trim(), expected.to_string(), "{options}");
    }
    for (url, options, word) in [
        (&url, format!("sslmode=require&sslrootcert={stranger}"), "UnknownIssuer"),
        (&url, format!("sslmode=verify-ca&sslrootcert={stranger}"), "UnknownIssuer"),
        (&url, "sslrootcert=system".into(), "UnknownIssuer"),
        (
            &misnamed,
            format!("hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={root}"),
            "not valid for name",
        ),
        (&url, "sslmode=verify-full".into(), "add sslrootcert"),
        (&url, "sslmode=require&sslrootcert=missing.crt".into(), "cannot read missing.crt"),
        (&url, "sslmode=always".into(), "sslmode must be"),
    ] {
        is_encrypted(url, &options).failure(&[word]);
    }
}

#[test]
fn a_self_signed_certificate_can_be_its_own_root() {
    let Some(server) = server::self_signed() else { return };
    let (fleet, url) = (Backend::Sqlite.fleet(), server.new_database());
    let index = |url: &str, root: &str| {
        let root = server.directory.join(root);
        fleet.kweave(&format!(
            "index --db '{url}?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={}'",
            root.display()
        ))
    };
    index(&url, "stranger.crt").success();
    index(&url, "root.crt").failure(&["invalid peer certificate"]);
    index(&url.replace("127.0.0.1", "localhost"), "stranger.crt").failure(&["not valid for name"]);
}
