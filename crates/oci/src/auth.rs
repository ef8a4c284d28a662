//! Answers a registry's challenge.

use base64::prelude::{BASE64_STANDARD, Engine};
use http_auth::{ChallengeParser, ChallengeRef};
use serde::Deserialize;
use ureq::http::{Method, StatusCode, Uri};

use crate::credentials::Secret;
use crate::http::{Client, Payload, Request, Response, host_of};
use crate::{Error, Result};

pub enum Challenge {
    Basic,
    /// A token is to be had from the service at `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
        /// Separated by spaces.
        scopes: Option<String>,
    },
}

impl Challenge {
    pub fn of(response: &Response) -> Option<Self> {
        if response.status() != StatusCode::UNAUTHORIZED {
            return None;
        }
        let headers = response.headers("www-authenticate");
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
                scopes: parameter(bearer, "scope"),
            }),
            None => named("Basic").map(|_| Self::Basic),
        }
    }

    /// The `Authorization` header for `scope` and for those that the challenge names; `None` if there
    /// is nothing to offer.
    pub fn answer(&self, scope: &str, secret: Option<&Secret>, client: &Client) -> Result<Option<String>> {
        let Self::Bearer { realm, service, scopes } = self else { return Ok(secret.and_then(basic)) };
        let not_a_url = |_| Error::new("the registry names a token service that is not a URL");
        let url: Uri = realm.parse().map_err(not_a_url)?;
        let host = host_of(&url);
        if url.scheme_str() != Some("https") && !client.allows_plain_http(host) {
            return Err(Error::new(format!(
                "{host} would be asked without TLS; allow that with --plain-http {host}"
            )));
        }
        let named = scopes.iter().flat_map(|scopes| scopes.split_whitespace());
        let scopes: Vec<_> = [scope].into_iter().chain(named.filter(|named| *named != scope)).collect();
        let service = service.as_deref().map(|service| ("service", service));
        let response = if let Some(Secret::IdentityToken(token)) = secret {
            let scopes = scopes.join(" ");
            let grant = [
                ("scope", &*scopes),
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "kweave"),
            ];
            let form = encoded(grant.into_iter().chain(service));
            let request =
                Request { body: Payload::Bytes(form.as_bytes()), ..Request::new(Method::POST, url.clone()) };
            client.send(&request.header("Content-Type", "application/x-www-form-urlencoded"), None)?
        } else {
            let url = with_query(&url, scopes.iter().map(|scope| ("scope", *scope)).chain(service))?;
            client.send(&Request::new(Method::GET, url), secret.and_then(basic).as_deref())?
        };
        match response.status().as_u16() {
            200 => Ok(Some(format!("Bearer {}", token_in(host, &client.bytes(response)?)?))),
            400 | 401 | 403 => Ok(None),
            _ => Err(Error::new(format!("the token service at {host} answers {}", response.status()))),
        }
    }
}

fn encoded<'f>(fields: impl IntoIterator<Item = (&'f str, &'f str)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

/// The URL with these fields after any that it has.
pub fn with_query<'f>(url: &Uri, fields: impl IntoIterator<Item = (&'f str, &'f str)>) -> Result<Uri> {
    let longer = format!("{url}{}{}", if url.query().is_some() { '&' } else { '?' }, encoded(fields));
    longer.parse().map_err(|_| Error::new(format!("{} names an address that is too long", host_of(url))))
}

fn basic(secret: &Secret) -> Option<String> {
    let Secret::Password { user, password } = secret else { return None };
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
    token.ok_or_else(|| Error::new(format!("the token service at {host} gives no token")))
}
