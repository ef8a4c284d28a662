//! Where each registry answers, and who we are to it.

use std::sync::Mutex;

use foldhash::HashMap;
use ureq::http::{Method, StatusCode, Uri};

use crate::auth::Challenge;
use crate::credentials::{Credentials, is_docker_hub};
use crate::http::{Client, Options, Origin, Request, Response};
use crate::reference::Repository;
use crate::threads::lock;
use crate::{Error, Result};

/// What tokens are asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Pull,
    Push,
}

pub struct Session {
    pub client: Client,
    pub access: Access,
    credentials: Credentials,
    /// For the hosts that may be asked without TLS: the scheme by which each has answered.
    schemes: Mutex<HashMap<String, &'static str>>,
    /// The `Authorization` header that last worked.
    authorizations: Mutex<HashMap<Repository, String>>,
}

impl Session {
    pub fn new(options: &Options, access: Access) -> Self {
        let (credentials, schemes, authorizations) = Default::default();
        Self { client: Client::new(options), access, credentials, schemes, authorizations }
    }

    /// Asks for `path`, such as `manifests/1.0`, below the repository. `shape` adds to the request.
    pub fn ask<'a>(
        &self,
        method: Method,
        repository: &Repository,
        path: &str,
        shape: impl Fn(Request<'a>) -> Request<'a>,
    ) -> Result<Response> {
        let host = &repository.host;
        let by = |scheme| {
            self.send(repository, &shape(Request::new(method.clone(), url_of(scheme, repository, path)?)))
        };
        let known = if self.client.allows_plain_http(host) {
            lock(&self.schemes).get(host).copied()
        } else {
            Some("https")
        };
        if let Some(scheme) = known {
            return by(scheme);
        }
        let plain = by("http")?;
        // That is how a registry with TLS answers a request without it.
        let (scheme, response) =
            if plain.status() == StatusCode::BAD_REQUEST { ("https", by("https")?) } else { ("http", plain) };
        lock(&self.schemes).insert(host.clone(), scheme);
        Ok(response)
    }

    /// Sends the request, and again with an answer if it is challenged. Another server than the
    /// repository's own, to which that has sent us on, does not get its credentials.
    pub fn send(&self, repository: &Repository, request: &Request) -> Result<Response> {
        let is_own = |url: &Uri| {
            url_of(url.scheme_str().unwrap_or_default(), repository, "")
                .is_ok_and(|own| Origin::of(&own) == Origin::of(url))
        };
        let known = lock(&self.authorizations).get(repository).cloned().filter(|_| is_own(&request.url));
        let mut response = self.client.send(request, known.as_deref())?;
        if let Some(challenge) = Challenge::of(&response).filter(|_| is_own(&response.url)) {
            let secret = self.credentials.find(repository).ok().map(|login| login.secret);
            if let Some(authorization) =
                challenge.answer(&self.scope(&repository.path), secret.as_ref(), &self.client)?
            {
                response = self
                    .client
                    .send(&Request { url: response.url, ..request.clone() }, Some(&authorization))?;
                lock(&self.authorizations).insert(repository.clone(), authorization);
            }
        }
        if let Some(challenge) = Challenge::of(&response).filter(|_| !is_own(&response.url)) {
            // The path is /v2/REPOSITORY/manifests/VERSION, or the like.
            let path =
                response.url.path().trim_start_matches("/v2/").rsplitn(3, '/').last().unwrap_or_default();
            let authorization = challenge.answer(&self.scope(path), None, &self.client)?;
            return self
                .client
                .send(&Request { url: response.url, ..request.clone() }, authorization.as_deref());
        }
        Ok(response)
    }

    fn scope(&self, path: &str) -> String {
        format!("repository:{path}:{}", if self.access == Access::Push { "pull,push" } else { "pull" })
    }

    /// The response, if it is a success.
    pub fn check(&self, repository: &Repository, response: Response) -> Result<Response> {
        let (host, status) = (&repository.host, response.status());
        let advice = format!("check the image's name, or run `docker login {host}`");
        Err(match status.as_u16() {
            200..=299 => return Ok(response),
            401 | 403 => Error::new(match self.credentials.find(repository) {
                Ok(login) => format!(
                    "{host} refuses your credentials from {} ({status}); {advice}",
                    login.file.display()
                ),
                Err(why) => format!("{host} wants credentials ({status}), and {why}; {advice}"),
            }),
            500 | 502 | 504 => Error::passing(format!("{host} answers {status}")),
            _ => {
                let code = self.client.bytes(response).ok().and_then(|body| error_code(&body));
                Error::new(format!(
                    "{host} answers {status}{}",
                    code.map(|code| format!(", {code}")).unwrap_or_default()
                ))
            }
        })
    }
}

fn url_of(scheme: &str, repository: &Repository, path: &str) -> Result<Uri> {
    let host = if is_docker_hub(&repository.host) { "registry-1.docker.io" } else { &repository.host };
    let url = format!("{scheme}://{host}/v2/{}/{path}", repository.path);
    url.parse().map_err(|_| Error::new(format!("{url} is not a URL")))
}

/// What a refusal means, if it has one of the specification's codes. Its own words are not passed on.
fn error_code(body: &[u8]) -> Option<&'static str> {
    Some(match serde_json::from_slice::<serde_json::Value>(body).ok()?["errors"][0]["code"].as_str()? {
        "NAME_UNKNOWN" => "as it has no such repository; create it first",
        "NAME_INVALID" => "as it does not take this name; `--layout flat` gives names with fewer parts",
        "MANIFEST_INVALID" => "as it does not take this manifest",
        "MANIFEST_BLOB_UNKNOWN" | "BLOB_UNKNOWN" => "as it lacks a part of the image",
        "DIGEST_INVALID" | "SIZE_INVALID" => "as what it got does not have its digest or size",
        "TAG_INVALID" => "as it does not take this tag, or does not let a tag move",
        "UNSUPPORTED" => "as it does not allow this; it may be read-only",
        _ => return None,
    })
}
