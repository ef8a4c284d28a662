//! Answers a registry's challenge, with the credentials that Docker has for it.

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use http_auth::{ChallengeParser, ChallengeRef};
use serde::Deserialize;
use ureq::Body;
use ureq::http::{Response, StatusCode, Uri};

use crate::http::{Client, Failure, host_of};
use crate::{Error, Result};

pub enum Challenge {
    Basic,
    /// A token is to be had from the service at `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

impl Challenge {
    pub fn of(response: &Response<Body>) -> Option<Self> {
        if response.status() != StatusCode::UNAUTHORIZED {
            return None;
        }
        let headers =
            response.headers().get_all("www-authenticate").iter().filter_map(|value| value.to_str().ok());
        let challenges: Vec<_> = headers.flat_map(|header| ChallengeParser::new(header).flatten()).collect();
        let named =
            |scheme: &str| challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
        let parameter = |challenge: &ChallengeRef, name: &str| {
            Some(challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.to_unescaped())
        };
        match named("Bearer") {
            Some(bearer) => Some(Self::Bearer {
                realm: parameter(bearer, "realm")?,
                service: parameter(bearer, "service"),
            }),
            None => named("Basic").map(|_| Self::Basic),
        }
    }

    /// The `Authorization` header for pulling from `repository`; `None` if there is nothing to offer.
    pub fn answer(
        &self,
        repository: &str,
        credential: Option<&DockerCredential>,
        client: &Client,
    ) -> std::result::Result<Option<String>, Failure> {
        let Self::Bearer { realm, service } = self else { return Ok(credential.and_then(basic)) };
        let url: Uri = realm
            .parse()
            .map_err(|_| Error("the registry names a token service that is not a URL".into()))?;
        let scope = format!("repository:{repository}:pull");
        let mut fields = vec![("scope", scope.as_str())];
        fields.extend(service.as_deref().map(|service| ("service", service)));
        let response = client.exchange(&url, |agent| match credential {
            Some(DockerCredential::IdentityToken(token)) => {
                let grant =
                    [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "kweave")];
                agent
                    .post(&url)
                    .config()
                    .max_redirects(0)
                    .build()
                    .send_form(fields.iter().copied().chain(grant))
            }
            _ => {
                let request = agent.get(&url).query_pairs(fields.iter().copied());
                match credential.and_then(basic) {
                    Some(header) => request.header("Authorization", header).call(),
                    None => request.call(),
                }
            }
        })?;
        let host = host_of(&url);
        match response.status().as_u16() {
            200 => Ok(Some(format!("Bearer {}", token_in(host, &client.body(host, response)?)?))),
            400 | 401 | 403 => Ok(None),
            _ => Err(Error(format!("the token service at {host} answers {}", response.status())).into()),
        }
    }
}

fn basic(credential: &DockerCredential) -> Option<String> {
    let DockerCredential::UsernamePassword(user, password) = credential else { return None };
    Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

fn token_in(host: &str, body: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    struct Answer {
        token: Option<String>,
        access_token: Option<String>,
    }
    let answer = serde_json::from_slice::<Answer>(body).ok();
    let token =
        answer.and_then(|answer| answer.token.filter(|token| !token.is_empty()).or(answer.access_token));
    token.ok_or_else(|| Error(format!("the token service at {host} gives no token")))
}

/// From Docker's `config.json` or the helper that it names. An error says why there is none, which
/// matters only if the registry then refuses.
pub fn credential_for(host: &str) -> std::result::Result<DockerCredential, String> {
    // `docker login` has always filed Docker Hub under this name.
    let server = if host == "docker.io" { "https://index.docker.io/v1/" } else { host };
    docker_credential::get_credential(server).map_err(|error| match error {
        // What a helper printed is left out, since it may be a credential.
        CredentialRetrievalError::HelperFailure { helper, .. } => {
            format!("the credential helper {helper} has none")
        }
        CredentialRetrievalError::HelperCommunicationError
        | CredentialRetrievalError::MalformedHelperResponse => {
            "the credential helper that Docker's config.json names does not work".into()
        }
        CredentialRetrievalError::NoCredentialConfigured => "Docker's config.json has none for it".into(),
        CredentialRetrievalError::ConfigNotFound | CredentialRetrievalError::ConfigReadError => {
            "Docker's config.json is missing or cannot be read".into()
        }
        CredentialRetrievalError::CredentialDecodingError
        | CredentialRetrievalError::CredentialMismatchError => {
            "its entry in Docker's config.json is damaged".into()
        }
    })
}
