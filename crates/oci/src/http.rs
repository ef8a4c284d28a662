//! Requests with a time-out, TLS wherever it is due, and patience when a server asks for it.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::{Error, Options, Result};

const ATTEMPTS: u32 = 5;
/// A server that asks for a longer wait has a quota that no run can sit out.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The distribution specification's bound on a manifest.
const LONGEST_BODY: u64 = 4 << 20;

pub struct Client<'o> {
    options: &'o Options,
    /// By whether a request may go without TLS, and whether it goes to this machine.
    agents: [[OnceLock<Agent>; 2]; 2],
}

/// A request that got no usable answer.
pub enum Failure {
    /// Others to the same host would fail too.
    Unreachable(Error),
    Other(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Unreachable(error) | Failure::Other(error)) = failure;
        error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// `host` may have a port.
pub fn is_loopback(host: &str) -> bool {
    let Ok(uri) = host.parse::<Uri>() else { return false };
    let name = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub fn host_of(url: &Uri) -> &str {
    url.authority().map_or("", |authority| authority.as_str())
}

impl<'o> Client<'o> {
    pub fn new(options: &'o Options) -> Self {
        Self { options, agents: Default::default() }
    }

    pub fn allows_plain_http(&self, host: &str) -> bool {
        is_loopback(host) || self.options.plain_http.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    }

    /// A redirect never takes the `Authorization` header along, and never leads from TLS to none.
    fn agent(&self, is_plain: bool, is_local: bool) -> &Agent {
        self.agents[usize::from(is_plain)][usize::from(is_local)].get_or_init(|| {
            let roots = rustls_native_certs::load_native_certs().certs;
            let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned());
            #[allow(deprecated, reason = "the other provider is a large C library, and slow to build")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let tls = TlsConfig::builder()
                .root_certs(RootCerts::from(roots))
                .unversioned_rustls_crypto_provider(provider);
            let config = Agent::config_builder()
                .http_status_as_error(false)
                .https_only(!is_plain)
                .timeout_global(Some(self.options.timeout))
                .user_agent(concat!("kweave/", env!("CARGO_PKG_VERSION")))
                .tls_config(tls.build());
            if is_local { config.proxy(None) } else { config }.build().into()
        })
    }

    /// Sends the request that `send` makes for `url`, and again for as long as the server is busy.
    pub fn exchange(
        &self,
        url: &Uri,
        send: impl Fn(&Agent) -> std::result::Result<Response<Body>, ureq::Error>,
    ) -> std::result::Result<Response<Body>, Failure> {
        let (host, is_plain) = (host_of(url), url.scheme_str() != Some("https"));
        if is_plain && !self.allows_plain_http(host) {
            return Err(Error(format!(
                "{host} would be asked without TLS; allow that with --plain-http {host}"
            ))
            .into());
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            let response =
                send(self.agent(is_plain, is_loopback(host))).map_err(|error| self.explain(host, error))?;
            if !matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
                return Ok(response);
            }
            let wait = asked_wait(&response).unwrap_or(Duration::from_millis(250) * 2u32.pow(attempt));
            if wait > LONGEST_WAIT || attempt == ATTEMPTS {
                let (status, seconds) = (response.status(), wait.as_secs());
                return Err(Failure::Unreachable(Error(format!(
                    "{host} answers {status}; try again in {seconds} seconds, or log in for a higher limit"
                ))));
            }
            std::thread::sleep(wait);
        }
    }

    pub fn body(&self, host: &str, response: Response<Body>) -> Result<Vec<u8>> {
        let bytes = response.into_body().into_with_config().limit(LONGEST_BODY).read_to_vec();
        bytes.map_err(|error| self.explain(host, error).into())
    }

    fn explain(&self, host: &str, error: ureq::Error) -> Failure {
        let message = match error {
            ureq::Error::Timeout(_) => {
                format!(
                    "{host} gave no answer in {:?}; raise --timeout if it is only slow",
                    self.options.timeout
                )
            }
            // These quote a URL or a header, which may hold a token.
            ureq::Error::RequireHttpsOnly(_) => format!("{host} redirects to an address without TLS"),
            ureq::Error::BadUri(_) | ureq::Error::Protocol(_) | ureq::Error::Http(_) => {
                return Failure::Other(Error(format!("{host} does not answer as a registry does")));
            }
            other => format!("cannot reach {host}: {other}"),
        };
        Failure::Unreachable(Error(message))
    }
}

/// `Retry-After` is a number of seconds or a date.
fn asked_wait(response: &Response<Body>) -> Option<Duration> {
    let text = response.headers().get("retry-after")?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => {
            Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn only_this_machine_is_loopback() {
        for host in ["localhost", "LOCALHOST:5000", "127.0.0.1:5000", "127.8.9.1", "[::1]:5000"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in
            ["localhost.example.com", "127.0.0.1.example.com:5000", "localhost@example.com", "ghcr.io", ""]
        {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
