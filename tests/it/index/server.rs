//! A PostgreSQL server of the tests' own, on a free loopback port, with TLS.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Scratch, has_tools, skip};

pub const PASSWORD: &str = "open-sesame";

/// Sets the server up and starts it. When its standard input closes, which is when the tests'
/// process ends in whatever way, it stops the server and removes the directory.
const SCRIPT: &str = r#"
trap 'pg_ctl stop -D data -m immediate >/dev/null 2>&1; rm -rf "$PWD"' EXIT
trap 'exit 1' INT TERM HUP
set -e
certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@" 2>>log; }
certify -subj /CN=root -keyout root.key -out root.crt
certify -subj /CN=stranger -keyout stranger.key -out stranger.crt -addext subjectAltName=IP:127.0.0.1
certify -subj /CN=server -keyout server.key -out server.crt -CA root.crt -CAkey root.key \
  -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
certify -subj /CN=certified -keyout client.key -out client.crt -CA root.crt -CAkey root.key \
  -addext basicConstraints=CA:FALSE
echo "$PASSWORD" > password
initdb -D data -A reject -U kweave --pwfile password -E UTF8 --no-locale --no-sync >>log
cat > data/pg_hba.conf <<END
hostssl all certified 127.0.0.1/32 cert
hostnossl all guarded 127.0.0.1/32 reject
host all all 127.0.0.1/32 scram-sha-256
END
cat >> data/postgresql.conf <<END
listen_addresses = '127.0.0.1'
port = $PORT
unix_socket_directories = ''
fsync = off
ssl = on
ssl_cert_file = '$PWD/$IDENTITY.crt'
ssl_key_file = '$PWD/$IDENTITY.key'
ssl_ca_file = '$PWD/root.crt'
END
pg_ctl start -w -D data -l log >/dev/null </dev/null || { cat log >&2; exit 1; }
echo ready
read -r _
"#;

pub struct Server {
    pub port: u16,
    /// Holds the certificates.
    pub directory: PathBuf,
    _keeper: Child,
}

/// `None` if the test is skipped.
pub fn shared() -> Option<&'static Server> {
    static SERVER: OnceLock<Server> = OnceLock::new();
    started(&SERVER, "server")
}

/// A second server, whose certificate is the self-signed `stranger.crt`.
pub fn self_signed() -> Option<&'static Server> {
    static SERVER: OnceLock<Server> = OnceLock::new();
    started(&SERVER, "stranger")
}

fn started(server: &'static OnceLock<Server>, identity: &str) -> Option<&'static Server> {
    let Some(programs) = programs() else {
        skip("PostgreSQL's initdb is not installed");
        return None;
    };
    has_tools(&["psql", "openssl"]).then(|| server.get_or_init(|| Server::start(programs, identity)))
}

fn programs() -> Option<PathBuf> {
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    std::env::split_paths(&std::env::var_os("PATH")?)
        .chain(debian.map(|version| version.path().join("bin")))
        .find(|directory| directory.join("initdb").is_file())
}

/// A loopback port on which nothing listens.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Server {
    fn start(programs: PathBuf, identity: &str) -> Self {
        let (directory, port) = (tempfile::tempdir().unwrap().keep(), free_port());
        let mut command = Command::new("sh");
        command.args(["-c", SCRIPT]).current_dir(&directory).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        command.env("PORT", port.to_string()).env("PASSWORD", PASSWORD).env("IDENTITY", identity);
        // PostgreSQL refuses to run as root.
        if directory.metadata().unwrap().uid() == 0 {
            let id = |flag| Scratch::new().run(&format!("id {flag} postgres || id {flag} nobody")).success();
            let [user, group] = ["-u", "-g"].map(|flag| id(flag).trim().parse().unwrap());
            chown(&directory, Some(user), Some(group)).unwrap();
            command.uid(user).gid(group);
        }
        let (mut keeper, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(keeper.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n", "PostgreSQL did not start");
        Self { port, directory, _keeper: keeper }
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://kweave:{PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    pub fn administer(&self, sql: &str) {
        Scratch::new()
            .pipe(&format!("psql -Xq -v ON_ERROR_STOP=1 '{}'", self.url("postgres")), sql)
            .success();
    }

    /// Gives its URL.
    pub fn new_database(&self) -> String {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.administer(&format!("CREATE DATABASE {name} TEMPLATE template0"));
        self.url(&name)
    }
}
