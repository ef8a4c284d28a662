//! One registry: where it answers, who we are to it, and the digests of its tags.

use std::sync::{Mutex, OnceLock, PoisonError};

use docker_credential::DockerCredential;
use foldhash::HashMap;
use sha2::{Digest, Sha256};
use ureq::http::{Method, Request, Response, StatusCode, Uri};
use ureq::{Body, ResponseExt};

use crate::auth::{self, Challenge};
use crate::http::{self, Client, Failure};
use crate::{Error, Result};

/// With the indexes among them, a registry does not pick one platform for us.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";

type Outcome<T> = std::result::Result<T, Failure>;

pub struct Registry<'c> {
    /// As references spell it.
    host: &'c str,
    client: &'c Client<'c>,
    /// Sought when the registry first asks who we are.
    credential: OnceLock<std::result::Result<DockerCredential, String>>,
    /// The `Authorization` header that last worked, by repository.
    authorizations: Mutex<HashMap<String, String>>,
    /// Once it is set, the remaining look-ups fail at once instead of each waiting in turn.
    outage: OnceLock<Error>,
}

impl<'c> Registry<'c> {
    pub fn new(host: &'c str, client: &'c Client) -> Self {
        Self {
            host,
            client,
            credential: OnceLock::new(),
            authorizations: Mutex::default(),
            outage: OnceLock::new(),
        }
    }

    pub fn digest(&self, repository: &str, tag: &str) -> Result<String> {
        if let Some(outage) = self.outage.get() {
            return Err(outage.clone());
        }
        self.look_up(repository, tag).map_err(|failure| match failure {
            Failure::Unreachable(error) => self.outage.get_or_init(|| error).clone(),
            Failure::Other(error) => error,
        })
    }

    fn look_up(&self, repository: &str, tag: &str) -> Outcome<String> {
        let url = |scheme| {
            let host = if self.host == "docker.io" { "registry-1.docker.io" } else { self.host };
            let url = format!("{scheme}://{host}/v2/{repository}/manifests/{tag}");
            url.parse::<Uri>().map_err(|_| Error(format!("{url} is not a URL")))
        };
        let is_plain = self.client.allows_plain_http(self.host);
        let mut manifest = url(if is_plain { "http" } else { "https" })?;
        // Docker Hub does not count a HEAD against its limit on pulls.
        let mut response = self.ask(Method::HEAD, &manifest, repository)?;
        if is_plain && response.status() == StatusCode::BAD_REQUEST {
            // That is how a registry with TLS answers a request without it.
            manifest = url("https")?;
            response = self.ask(Method::HEAD, &manifest, repository)?;
        }
        if response.status() != StatusCode::METHOD_NOT_ALLOWED {
            self.check(&response)?;
            if let Some(digest) = response.headers().get("docker-content-digest") {
                let digest = digest.to_str().ok().filter(|digest| is_digest(digest));
                return Ok(digest
                    .ok_or_else(|| Error(format!("{} gives a digest that is not valid", self.host)))?
                    .into());
            }
        }
        let response = self.ask(Method::GET, &manifest, repository)?;
        self.check(&response)?;
        Ok(self.digest_of(&self.client.body(self.host, response)?)?)
    }

    fn digest_of(&self, manifest: &[u8]) -> Result<String> {
        let json = serde_json::from_slice::<serde_json::Value>(manifest).unwrap_or_default();
        if json["schemaVersion"] != 2 {
            return Err(Error(format!("{} answers with something other than a manifest", self.host)));
        }
        Ok(Sha256::digest(manifest)
            .iter()
            .fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}")))
    }

    /// Sends the request, and again with an answer if it is challenged.
    fn ask(&self, method: Method, url: &Uri, repository: &str) -> Outcome<Response<Body>> {
        let authorizations = || self.authorizations.lock().unwrap_or_else(PoisonError::into_inner);
        let is_own = |response: &Response<Body>| http::host_of(response.get_uri()) == http::host_of(url);
        let known = authorizations().get(repository).cloned();
        let mut response = self.send(&method, url, known.as_deref())?;
        if let Some(challenge) = Challenge::of(&response).filter(|_| is_own(&response))
            && let Some(authorization) = challenge.answer(repository, self.credential().ok(), self.client)?
        {
            response = self.send(&method, url, Some(&authorization))?;
            authorizations().insert(repository.into(), authorization);
        }
        // A registry that this one sends us on to does not get this one's credentials.
        if let Some(challenge) = Challenge::of(&response).filter(|_| !is_own(&response)) {
            let url = response.get_uri();
            let repository =
                url.path().trim_start_matches("/v2/").rsplit_once("/manifests/").unwrap_or_default().0;
            return self.send(&method, url, challenge.answer(repository, None, self.client)?.as_deref());
        }
        Ok(response)
    }

    fn send(&self, method: &Method, url: &Uri, authorization: Option<&str>) -> Outcome<Response<Body>> {
        self.client.exchange(url, |agent| {
            let mut request = Request::builder().method(method).uri(url).header("Accept", MANIFEST_TYPES);
            if let Some(authorization) = authorization {
                request = request.header("Authorization", authorization);
            }
            agent.run(request.body(())?)
        })
    }

    fn credential(&self) -> std::result::Result<&DockerCredential, &String> {
        self.credential.get_or_init(|| auth::credential_for(self.host)).as_ref()
    }

    fn check(&self, response: &Response<Body>) -> Result<()> {
        let (host, status) = (self.host, response.status());
        Err(Error(match status {
            StatusCode::OK => return Ok(()),
            StatusCode::NOT_FOUND => format!("{host} has no such image or tag"),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => match self.credential() {
                Ok(_) => format!(
                    "{host} refuses your credentials ({status}); check the image's name, or run `docker login {host}`"
                ),
                Err(why) => format!(
                    "{host} wants credentials ({status}), and {why}; check the image's name, or run `docker login {host}`"
                ),
            },
            _ => format!("{host} answers {status}"),
        }))
    }
}

/// Stricter than the grammar of references: only the algorithms that the OCI specification registers.
fn is_digest(text: &str) -> bool {
    let is_hash = |hash: &str, length| {
        hash.len() == length && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    match text.split_once(':') {
        Some(("sha256", hash)) => is_hash(hash, 64),
        Some(("sha512", hash)) => is_hash(hash, 128),
        _ => false,
    }
}
