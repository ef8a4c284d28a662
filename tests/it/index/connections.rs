//! Reaching PostgreSQL, and failing to.

use std::net::TcpListener;

use super::server::{self, PASSWORD};
use super::{Backend, quoted};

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
fn libpqs_variables_count_as_they_do_for_psql() {
    let Some(server) = server::shared() else { return };
    let (fleet, url) = (Backend::Sqlite.fleet(), server.new_database());
    let (port, database) = (server.port, url.rsplit('/').next().unwrap());
    let closed = server::free_port();
    let right = format!(
        "HOME=$PWD PGHOST=127.0.0.1 PGPORT={port} PGUSER=kweave PGPASSWORD={PASSWORD} PGDATABASE={database}"
    );
    let sql = quoted("SELECT concat_ws(' ', current_user, current_database(), current_setting('work_mem'))");
    for (variables, url, connects) in [
        (String::new(), "postgres://".into(), true),
        ("PGOPTIONS='-c work_mem=7MB'".into(), "postgres://127.0.0.1".into(), true),
        ("PGOPTIONS='-c work_mem=7MB'".into(), "postgres://?options=-c%20work_mem%3D9MB".into(), true),
        (format!("PGHOST=127.0.0.1,127.0.0.1 PGPORT={closed},{port}"), "postgres://".into(), true),
        (format!("PGPORT={closed} PGUSER=nobody PGDATABASE=none"), url.clone(), true),
        (format!("PGPORT={closed}"), format!("postgres://127.0.0.1?port={port}"), true),
        (format!("PGPORT={closed}"), "postgres://127.0.0.1".into(), false),
        ("PGUSER=nobody".into(), "postgres://".into(), false),
        ("PGCHANNELBINDING=require".into(), "postgres://".into(), true),
        ("PGCHANNELBINDING=require".into(), "postgres://?sslmode=disable".into(), false),
        (
            "PGCHANNELBINDING=require".into(),
            "postgres://?sslmode=disable&channel_binding=prefer".into(),
            true,
        ),
    ] {
        let ours = fleet.run(&format!("{right} {variables} kweave query -o name --db '{url}' --sql {sql}"));
        let theirs = fleet.run(&format!("{right} {variables} psql -XqAtw '{url}' -c {sql}"));
        assert_eq!(
            [ours.code == Some(0), theirs.code == Some(0)],
            [connects; 2],
            "{variables} {url}: {}",
            ours.stderr
        );
        assert_eq!(ours.stdout, theirs.stdout, "{variables} {url}");
    }
    for (variable, words) in [
        ("PGPORT=x", "PGPORT is not a valid port"),
        ("PGCHANNELBINDING=x", "PGCHANNELBINDING is not a valid"),
        ("PGHOST=", "names no host"),
    ] {
        fleet.run(&format!("{right} {variable} kweave index --db postgres://")).failure(&[words]);
    }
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
