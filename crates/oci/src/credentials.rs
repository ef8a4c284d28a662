//! Finds a login where podman and Docker keep theirs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::reference::Repository;
use crate::threads::lock;

/// What `docker login` files Docker Hub under.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Clone)]
pub enum Secret {
    Password {
        user: String,
        password: String,
    },
    /// Buys tokens from the registry's token service.
    IdentityToken(String),
}

#[derive(Clone)]
pub struct Login {
    pub secret: Secret,
    /// The file that has it, or names its helper.
    pub file: PathBuf,
}

/// An error says why there is no login, which matters only if the registry then refuses.
pub type Found = Result<Login, String>;

#[derive(Default)]
pub struct Credentials {
    files: OnceLock<Vec<(PathBuf, Option<AuthFile>)>>,
    /// By the question that was put. A helper may ask for a passphrase, so it runs once.
    answers: Mutex<HashMap<String, Result<Secret, String>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthFile {
    auths: Option<BTreeMap<String, Value>>,
    creds_store: Option<String>,
    cred_helpers: Option<BTreeMap<String, String>>,
}

impl Credentials {
    pub fn find(&self, repository: &Repository) -> Found {
        let server = if is_docker_hub(&repository.host) { DOCKER_HUB } else { &repository.host };
        let mut why = None;
        for (file, contents) in self.files.get_or_init(read_files) {
            let Some(contents) = contents else {
                why.get_or_insert(format!("{} cannot be read as JSON", file.display()));
                continue;
            };
            for config in contents.sources_for(repository, server) {
                let question = format!("{server} {config}");
                match lock(&self.answers).entry(question).or_insert_with(|| ask(&config, server)) {
                    Ok(secret) => return Ok(Login { secret: secret.clone(), file: file.clone() }),
                    Err(fault) => _ = why.get_or_insert(format!("by {}, {fault}", file.display())),
                }
            }
        }
        Err(why.unwrap_or_else(|| "neither Docker nor podman has a login for it".into()))
    }
}

impl AuthFile {
    /// Where the file says that a login is, in Docker's order. Each is a config of its own, because
    /// `docker_credential` would put a password that is left in `auths` before the store.
    fn sources_for(&self, repository: &Repository, server: &str) -> Vec<Value> {
        let mut helpers = self.cred_helpers.iter().flatten();
        let own_helper =
            helpers.find(|(key, _)| is_same_host(host_in(key), &repository.host)).map(|(_, name)| name);
        let helper = own_helper.or(self.creds_store.as_ref()).filter(|name| !name.is_empty());
        // podman can log in to a part of a registry, and then the longest such path counts.
        let entries = self
            .auths
            .iter()
            .flatten()
            .filter(|(key, entry)| *entry != &json!({}) && covers(key, repository));
        let entry = entries.max_by_key(|(key, _)| (path_in(key).len(), *key == server));
        let helper = helper.map(|name| json!({"credsStore": name}));
        helper.into_iter().chain(entry.map(|(_, entry)| json!({"auths": {server: entry}}))).collect()
    }
}

fn ask(config: &Value, server: &str) -> Result<Secret, String> {
    match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Secret::Password { user, password }),
        Ok(DockerCredential::IdentityToken(token)) => Ok(Secret::IdentityToken(token)),
        // What a helper printed is left out, since it may be a credential.
        Err(CredentialRetrievalError::HelperFailure { helper, .. }) => {
            Err(format!("the credential helper {helper} has none"))
        }
        Err(
            CredentialRetrievalError::HelperCommunicationError
            | CredentialRetrievalError::MalformedHelperResponse,
        ) => Err("its credential helper does not work".into()),
        Err(_) => Err("its entry is damaged".into()),
    }
}

/// Those that exist, in podman's order. `None` for one that cannot be read.
fn read_files() -> Vec<(PathBuf, Option<AuthFile>)> {
    let podmans = [path_from("XDG_RUNTIME_DIR"), path_from("XDG_CONFIG_HOME").or_else(|| in_home(".config"))];
    let podmans = podmans.into_iter().flatten().map(|directory| directory.join("containers/auth.json"));
    let dockers = docker_directory().map(|directory| directory.join("config.json"));
    let files = path_from("REGISTRY_AUTH_FILE").into_iter().chain(podmans).chain(dockers);
    let read = |file: &Path| serde_json::from_slice(&std::fs::read(file).ok()?).ok();
    files.filter(|file| file.exists()).map(|file| (file.clone(), read(&file))).collect()
}

fn path_from(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(Into::into)
}

pub fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

pub fn docker_directory() -> Option<PathBuf> {
    path_from("DOCKER_CONFIG").or_else(|| in_home(".docker"))
}

/// Whether the login under this key of `auths` is for the repository.
fn covers(key: &str, repository: &Repository) -> bool {
    is_same_host(host_in(key), &repository.host) && Path::new(&repository.path).starts_with(path_in(key))
}

fn host_in(key: &str) -> &str {
    let name = key.split_once("://").map_or(key, |(_, name)| name);
    name.split_once('/').map_or(name, |(host, _)| host)
}

/// The path of a key that is a URL, such as `/v1/`, says nothing of repositories.
fn path_in(key: &str) -> &str {
    key.split_once('/').filter(|_| !key.contains("://")).map_or("", |(_, path)| path)
}

fn is_same_host(first: &str, second: &str) -> bool {
    first.eq_ignore_ascii_case(second) || (is_docker_hub(first) && is_docker_hub(second))
}

pub fn is_docker_hub(host: &str) -> bool {
    ["docker.io", "index.docker.io", "registry-1.docker.io"].contains(&host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_serves_its_own_host_and_path_only() {
        let repository = |host: &str| Repository { host: host.into(), path: "shop/web".into() };
        for key in ["quay.io", "https://quay.io/v1/", "quay.io/shop", "quay.io/shop/web"] {
            assert!(covers(key, &repository("quay.io")), "{key}");
        }
        for key in ["quay.io:5000", "quay.io.example.com", "quay.io/sho", "quay.io/shop/web/old", DOCKER_HUB]
        {
            assert!(!covers(key, &repository("quay.io")), "{key}");
        }
        assert!(covers(DOCKER_HUB, &repository("docker.io")));
    }
}
