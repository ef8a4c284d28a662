//! Charts from a real registry, on a loopback port.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::with_local_chart;
use crate::fleet::builder::*;
use crate::support::{Scratch, has_tools};

struct Registry {
    process: Child,
    address: String,
    directory: Scratch,
}

impl Registry {
    fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let directory = Scratch::new();
        let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=registry \
                       -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt";
        directory.run(certify).success();
        let http = format!("{{addr: '{address}', tls: {{certificate: tls.crt, key: tls.key}}}}");
        directory.write("config.yml", format!("version: 0.1\nstorage: {{inmemory: {{}}}}\nhttp: {http}\n"));
        let mut command = directory.command("exec docker-registry serve config.yml");
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut registry = Self { process, address, directory };
        while TcpStream::connect(&registry.address).is_err() {
            assert!(registry.process.try_wait().unwrap().is_none(), "the registry did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        registry
    }

    /// A script in which Helm trusts this registry, and keeps its files beside it.
    fn trusting(&self, script: &str) -> String {
        let home = self.directory.path("");
        format!("export HOME='{0}' SSL_CERT_FILE='{0}/tls.crt'; {script}", home.display())
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_chart_is_pulled_by_tag_by_digest_and_by_version() {
    if !has_tools(&["helm", "docker-registry", "openssl"]) {
        return;
    }
    let (registry, fleet) = (Registry::start(), with_local_chart(""));
    let url = format!("oci://{}/charts", registry.address);
    let push = |version: &str| {
        let script = format!(
            "helm package charts/db --version {version} -d ~ && helm push ~/db-{version}.tgz {url} 2>&1"
        );
        let said = fleet.run(&registry.trusting(&script)).success();
        said.split("Digest: ").nth(1).unwrap().lines().next().unwrap().to_owned()
    };
    let [_, digest, _] = ["1.2", "1.2.5+b1", "2.0.0"].map(push);
    for (spec, version) in [
        (format!("chart: '{url}/db:1.2'"), "1.2"),
        (format!("chart: '{url}/db@{digest}'"), "1.2.5+b1"),
        (format!("chart: db, repository: '{url}/', version: 2.x"), "2.0.0"),
        (format!("chart: '{url}/db:1.2.5+b1'"), "1.2.5+b1"),
    ] {
        fleet.template("app", &chart("", &spec));
        fleet.run(&registry.trusting("kweave render --allow-exec")).success();
        assert_eq!(fleet.applied("a")["version"], version, "{spec}");
    }
}
