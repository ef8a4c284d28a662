//! A real `kube-apiserver` with its etcd, on loopback. It validates and stores objects, and runs no pods.

use std::collections::BTreeSet;
use std::fs::File;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Outcome, Scratch, has_tools};

const TOKEN: &str = "kweave-test";
/// A user who has no rights until a test grants some.
pub const READER: &str = "reader";
pub const READER_TOKEN: &str = "kweave-reader";
const PATIENCE: Duration = Duration::from_secs(180);

/// An empty cluster that lives as long as this value.
pub struct ApiServer {
    // Fields drop in this order, so the servers stop before their directory goes.
    servers: Vec<Server>,
    home: Scratch,
    port: u16,
}

impl ApiServer {
    /// `None` if a program is missing; the test must then return.
    pub fn start() -> Option<Self> {
        Self::start_with("")
    }

    /// One that enforces RBAC, and logs what the [`READER`] does.
    pub fn start_with_reader() -> Option<Self> {
        let flags = "--authorization-mode=RBAC --audit-policy-file=audit.yaml --audit-log-path=audit.log";
        has_tools(&["curl"]).then(|| Self::start_with(flags))?
    }

    fn start_with(flags: &str) -> Option<Self> {
        if !has_tools(&["etcd", "kube-apiserver", "kubectl", "openssl"]) {
            return None;
        }
        let [client, peer, secure] = free_ports();
        let home = Scratch::new();
        home.write("tokens.csv", format!("{TOKEN},admin,1,system:masters\n{READER_TOKEN},{READER},2\n"));
        let rules = format!("rules: [{{level: Metadata, users: [{READER}]}}]");
        home.write("audit.yaml", format!("apiVersion: audit.k8s.io/v1\nkind: Policy\n{rules}\n"));
        home.write("kubeconfig", kubeconfig(secure));
        home.run("openssl ecparam -name prime256v1 -genkey -noout -out accounts.key").success();

        let etcd = format!(
            "--data-dir=etcd --listen-client-urls=http://127.0.0.1:{client} \
             --advertise-client-urls=http://127.0.0.1:{client} --listen-peer-urls=http://127.0.0.1:{peer} \
             --initial-advertise-peer-urls=http://127.0.0.1:{peer} \
             --initial-cluster=default=http://127.0.0.1:{peer}"
        );
        let api = format!(
            "--etcd-servers=http://127.0.0.1:{client} --bind-address=127.0.0.1 --secure-port={secure} \
             --advertise-address=127.0.0.1 --cert-dir=certificates --token-auth-file=tokens.csv \
             --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
             --service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.0.0.0/24 \
             --endpoint-reconciler-type=none --disable-admission-plugins=ServiceAccount --allow-privileged \
             {flags}"
        );
        let servers = vec![Server::start(&home, "etcd", &etcd), Server::start(&home, "kube-apiserver", &api)];
        let mut cluster = Self { servers, home, port: secure };
        cluster.wait_until_ready();
        Some(cluster)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.home.path("kubeconfig")
    }

    pub fn endpoint(&self) -> Endpoint {
        let certificate = self.home.path("certificates/apiserver.crt");
        Endpoint { url: format!("https://127.0.0.1:{}", self.port), certificate }
    }

    /// Of every request that the [`READER`] has made, allowed or not.
    pub fn verbs_of_reader(&self) -> BTreeSet<String> {
        let log = self.home.read("audit.log");
        // The last line may be half written.
        let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.map(|event| event["verb"].as_str().unwrap().to_owned()).collect()
    }

    /// Runs a shell command in `scratch`, in which `kubectl` reaches this server.
    pub fn run(&self, scratch: &Scratch, script: &str) -> Outcome {
        let (config, cache) = (self.kubeconfig(), self.home.path("cache"));
        let exports = format!("export KUBECONFIG='{}' KUBECACHEDIR='{}'", config.display(), cache.display());
        scratch.run(&format!("{exports}\n{script}"))
    }

    /// Applies each JSON body at its path on the server's side, all over one connection, and gives each reply's status and
    /// body. It needs `curl`.
    pub fn apply_all<'a>(&self, requests: impl IntoIterator<Item = (String, &'a str)>) -> Vec<(u16, String)> {
        let (scratch, certificate) = (Scratch::new(), self.home.path("certificates/apiserver.crt"));
        let mut transfers = Vec::new();
        for (number, (path, body)) in requests.into_iter().enumerate() {
            scratch.write(&format!("{number}.json"), body);
            transfers.push(format!(
                "url = \"https://127.0.0.1:{}{path}\"\ncacert = \"{}\"\noauth2-bearer = {TOKEN}\nnoproxy = *\n\
                 request = PATCH\nheader = \"Content-Type: application/apply-patch+yaml\"\ngloboff\npath-as-is\n\
                 data-binary = @{number}.json\noutput = {number}.reply\nwrite-out = \"%{{http_code}} \"\n",
                self.port,
                certificate.display()
            ));
        }
        scratch.write("transfers", transfers.join("next\n"));
        let statuses = scratch.run("curl --silent --show-error --config transfers").success();
        let reply = |(number, status): (usize, &str)| {
            (status.parse().unwrap(), scratch.read(&format!("{number}.reply")))
        };
        statuses.split_whitespace().enumerate().map(reply).collect()
    }

    fn wait_until_ready(&mut self) {
        let probe = "test -s certificates/apiserver.crt && kubectl --request-timeout=10s get --raw /readyz \
                     && kubectl --request-timeout=10s get --raw /api/v1/namespaces/default";
        let start = Instant::now();
        while self.run(&self.home, probe).code != Some(0) {
            for server in &mut self.servers {
                let is_running = server.process.try_wait().unwrap().is_none();
                let log = format!("{}.log", server.name);
                assert!(is_running, "{} has stopped:\n{}", server.name, self.home.read(&log));
            }
            assert!(start.elapsed() < PATIENCE, "not ready:\n{}", self.home.read("kube-apiserver.log"));
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

/// Makes single requests as the administrator, much faster than kubectl does. It needs `curl`.
pub struct Endpoint {
    pub url: String,
    pub certificate: PathBuf,
}

impl Endpoint {
    /// The reply's status and body.
    pub fn get(&self, path: &str) -> (u16, String) {
        self.request(path, &[])
    }

    pub fn patch(&self, path: &str, patch: &Value) -> (u16, String) {
        self.request(
            path,
            &["-XPATCH", "-HContent-Type: application/merge-patch+json", "-d", &patch.to_string()],
        )
    }

    fn request(&self, path: &str, arguments: &[&str]) -> (u16, String) {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--noproxy", "*", "--oauth2-bearer", TOKEN, "--write-out", "%{http_code}"]);
        curl.arg("--cacert").arg(&self.certificate).args(arguments).arg(format!("{}{path}", self.url));
        let mut body = String::from_utf8(curl.output().unwrap().stdout).unwrap();
        (body.split_off(body.len() - 3).parse().unwrap(), body)
    }
}

pub(super) struct Server {
    name: &'static str,
    process: Child,
}

impl Server {
    pub(super) fn start(home: &Scratch, name: &'static str, arguments: &str) -> Self {
        let log = File::create(home.path(&format!("{name}.log"))).unwrap();
        let mut command = home.command(&format!("exec {name} {arguments}"));
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self { name, process: command.spawn().unwrap() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// All are held at once, so they differ.
fn free_ports<const N: usize>() -> [u16; N] {
    let listeners: [_; N] = std::array::from_fn(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

fn kubeconfig(port: u16) -> String {
    format!(
        "\
apiVersion: v1
kind: Config
current-context: test
contexts: [{{name: test, context: {{cluster: test, user: admin}}}}]
users: [{{name: admin, user: {{token: {TOKEN}}}}}]
clusters:
- name: test
  cluster: {{server: 'https://127.0.0.1:{port}', certificate-authority: certificates/apiserver.crt}}
"
    )
}
