//! The user's kubeconfig: which server a context names, and with which credentials.
//!
//! `kube` can read these files too, but it fails on a file that `KUBECONFIG` lists and that does not exist,
//! and its parse errors quote the lines around them, which may hold a token.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext};
use yaml::Stream;

/// What all the files say. As for kubectl, the first to define a name wins.
#[derive(Default)]
pub struct Contexts {
    pub current: Option<String>,
    contexts: HashMap<String, Context>,
    clusters: HashMap<String, Cluster>,
    users: HashMap<String, AuthInfo>,
}

/// A server, and the credentials for it.
#[derive(Clone)]
pub struct Access {
    pub cluster: Cluster,
    pub user: AuthInfo,
}

impl Contexts {
    /// Reads the files in `KUBECONFIG`, or else `~/.kube/config`.
    pub fn read() -> Result<Self, String> {
        let files: Vec<_> = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => std::env::split_paths(&list).collect(),
            None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        let mut all = Self::default();
        for file in files {
            let added = match sdk::read_file(&file) {
                Ok(bytes) => all.add(bytes, &file),
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                Err(error) => Err(error.to_string()),
            };
            added.map_err(|cause| format!("cannot read the kubeconfig {}: {cause}", file.display()))?;
        }
        Ok(all)
    }

    fn add(&mut self, bytes: Vec<u8>, file: &Path) -> Result<(), String> {
        let stream = Stream::parse(bytes).map_err(|mut errors| place_of(errors.remove(0), "is not YAML"))?;
        let file = std::path::absolute(file).map_err(|error| error.to_string())?;
        let directory = file.parent().unwrap_or(&file);
        for document in stream.documents.iter().filter(|document| !document.root().is_null()) {
            let config: Kubeconfig = yaml::deserialize(document.root())
                .map_err(|error| place_of(error, "is not what a kubeconfig has there"))?;
            self.current = self.current.take().or(config.current_context.filter(|name| !name.is_empty()));
            for named in config.contexts {
                self.contexts.entry(named.name).or_insert(named.context.unwrap_or_default());
            }
            for named in config.clusters {
                let mut cluster = named.cluster.unwrap_or_default();
                resolve(&mut cluster.certificate_authority, directory);
                self.clusters.entry(named.name).or_insert(cluster);
            }
            for named in config.auth_infos {
                let mut user = named.auth_info.unwrap_or_default();
                for file in [&mut user.client_certificate, &mut user.client_key, &mut user.token_file] {
                    resolve(file, directory);
                }
                // A bare name is looked for on the PATH.
                if let Some(plugin) = &mut user.exec
                    && plugin.command.as_ref().is_some_and(|command| command.contains('/'))
                {
                    resolve(&mut plugin.command, directory);
                }
                self.users.entry(named.name).or_insert(user);
            }
        }
        Ok(())
    }

    /// How to reach a context's cluster, and the namespace of objects that name none.
    pub fn find(&self, name: &str) -> Result<(Access, &str), String> {
        let context =
            self.contexts.get(name).ok_or_else(|| format!("the kubeconfig has no context {name:?}"))?;
        let lacks = |what: &str, wanted: &str| {
            format!("the context {name:?} names the {what} {wanted:?}, which the kubeconfig lacks")
        };
        let cluster =
            self.clusters.get(&context.cluster).ok_or_else(|| lacks("cluster", &context.cluster))?.clone();
        let user = match context.user.as_deref().filter(|user| !user.is_empty()) {
            Some(user) => self.users.get(user).ok_or_else(|| lacks("user", user))?.clone(),
            None => AuthInfo::default(),
        };
        let namespace = context.namespace.as_deref().filter(|namespace| !namespace.is_empty());
        Ok((Access { cluster, user }, namespace.unwrap_or("default")))
    }
}

impl Access {
    /// The same for contexts that can share a connection, whatever their entries are called.
    pub fn key(&self) -> yaml::Digest {
        let text = serde_json::to_string(&(&self.cluster, &self.user));
        yaml::Digest::of_text(&text.expect("a kubeconfig has only text for keys"))
    }

    /// A kubeconfig with nothing else in it.
    pub(super) fn into_kubeconfig(self) -> Kubeconfig {
        let name = String::from("only");
        let context = Context { cluster: name.clone(), user: Some(name.clone()), ..Context::default() };
        Kubeconfig {
            clusters: vec![NamedCluster {
                name: name.clone(),
                cluster: Some(self.cluster),
                ..Default::default()
            }],
            auth_infos: vec![NamedAuthInfo {
                name: name.clone(),
                auth_info: Some(self.user),
                ..Default::default()
            }],
            contexts: vec![NamedContext { name: name.clone(), context: Some(context), ..Default::default() }],
            current_context: Some(name),
            ..Kubeconfig::default()
        }
    }
}

/// A path in a kubeconfig starts at that file's directory. An empty one is none.
fn resolve(path: &mut Option<String>, directory: &Path) {
    let whole: Option<PathBuf> = path.take().filter(|path| !path.is_empty()).map(|path| directory.join(path));
    *path = whole.map(|path| path.to_string_lossy().into_owned());
}

/// Says where the error is, and leaves out its message, which may quote a credential.
fn place_of(error: yaml::Error, complaint: &str) -> String {
    match error.into_detail().line {
        Some(line) => format!("line {line} {complaint}"),
        None => format!("a part of it {complaint}"),
    }
}
