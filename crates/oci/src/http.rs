//! Requests with a time-out, TLS wherever it is due, and patience when a server asks for it.

use std::io::{self, ErrorKind, Read};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use ureq::http::{Method, StatusCode, Uri};
use ureq::{Agent, Body, SendBody};

use crate::manifest::LONGEST_MANIFEST;
use crate::store::Opener;
use crate::threads::lock;
use crate::{Error, Result, certificates, proxy};

const ATTEMPTS: u32 = 5;
/// A server that asks for a longer wait has a quota that no run can sit out.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;

#[derive(Clone)]
pub struct Options {
    /// The hosts, besides loopback, that are asked without TLS.
    pub plain_http: Vec<String>,
    /// For each answer. A blob may take longer, as long as it never stalls for this long.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { plain_http: Vec::new(), timeout: Duration::from_secs(30) }
    }
}

pub struct Client {
    options: Options,
    /// Once a server is out, it has an error here, and the remaining requests fail at once instead of each waiting in turn.
    agents: Mutex<HashMap<Origin, Result<Agent>>>,
}

/// The server that a URL leads to. Credentials never leave the one that they are for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    has_tls: bool,
    host: String,
    port: u16,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    pub url: Uri,
    pub headers: Vec<(&'static str, String)>,
    pub body: Payload<'a>,
    /// Whether what is sent or received may be of any size.
    pub is_blob: bool,
}

#[derive(Clone, Copy)]
pub enum Payload<'a> {
    Bytes(&'a [u8]),
    Stream { size: u64, open: Opener<'a> },
}

pub struct Response {
    /// After any redirects.
    pub url: Uri,
    inner: ureq::http::Response<Body>,
}

impl Origin {
    pub fn of(url: &Uri) -> Self {
        let has_tls = url.scheme_str() == Some("https");
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        Self { has_tls, host, port: url.port_u16().unwrap_or(if has_tls { 443 } else { 80 }) }
    }
}

/// With its port, if the URL has one.
pub fn host_of(url: &Uri) -> &str {
    url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default()
}

impl Request<'_> {
    pub fn new(method: Method, url: Uri) -> Self {
        Self { method, url, headers: Vec::new(), body: Payload::Bytes(&[]), is_blob: false }
    }

    fn is_reading(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

impl Response {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.inner.headers().get_all(name).iter().filter_map(|value| value.to_str().ok())
    }

    /// Where a URL that this response names leads, which may be relative.
    pub fn resolve(&self, target: &str) -> Result<Uri> {
        let (scheme, host) = (self.url.scheme_str().unwrap_or_default(), host_of(&self.url));
        let directory = self.url.path().rsplit_once('/').unwrap_or_default().0;
        let url = match target {
            _ if target.starts_with("https://") || target.starts_with("http://") => target.into(),
            _ if target.starts_with("//") => format!("{scheme}:{target}"),
            _ if target.starts_with('/') => format!("{scheme}://{host}{target}"),
            _ => format!("{scheme}://{host}{directory}/{target}"),
        };
        let url: Uri =
            url.parse().map_err(|_| Error::new(format!("{host} names an address that is not a URL")))?;
        if scheme == "https" && !Origin::of(&url).has_tls {
            return Err(Error::new(format!("{host} redirects to an address without TLS")));
        }
        Ok(url)
    }

    pub fn location(&self) -> Result<Uri> {
        let missing = || Error::new(format!("{} does not say where to go on", host_of(&self.url)));
        self.resolve(self.headers("location").next().ok_or_else(missing)?)
    }

    /// `Retry-After` is a number of seconds or a date.
    fn asked_wait(&self) -> Option<Duration> {
        let text = self.headers("retry-after").next()?.trim();
        match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => Some(
                httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default(),
            ),
        }
    }
}

impl Client {
    pub fn new(options: &Options) -> Self {
        Self { options: options.clone(), agents: Mutex::default() }
    }

    /// `host` may have a port.
    pub fn allows_plain_http(&self, host: &str) -> bool {
        host.parse().is_ok_and(|url| proxy::is_loopback(&Origin::of(&url).host))
            || self.options.plain_http.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    }

    /// Follows redirects. `authorization` and a body go only to the server that the request names.
    pub fn send(&self, request: &Request, authorization: Option<&str>) -> Result<Response> {
        let (origin, mut request) = (Origin::of(&request.url), request.clone());
        for _ in 0..MOST_REDIRECTS {
            let response =
                self.exchange(&request, authorization.filter(|_| Origin::of(&request.url) == origin))?;
            if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
                return Ok(response);
            }
            request.url = response.location()?;
            if !request.is_reading() && Origin::of(&request.url) != origin {
                return Ok(response);
            }
        }
        Err(Error::new(format!("{} redirects without end", origin.host)))
    }

    /// Sends the request, and again for as long as the server is busy.
    fn exchange(&self, request: &Request, authorization: Option<&str>) -> Result<Response> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let response = self.send_once(request, authorization)?;
            if !matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
                return Ok(response);
            }
            let wait = response.asked_wait().unwrap_or(Duration::from_millis(250) * 2u32.pow(attempt));
            if wait > LONGEST_WAIT || attempt == ATTEMPTS {
                let (host, status, seconds) = (host_of(&request.url), response.status(), wait.as_secs());
                let message = format!(
                    "{host} answers {status}; try again in {seconds} seconds, or log in for a higher limit"
                );
                return Err(self.note_outage(&request.url, message));
            }
            std::thread::sleep(wait);
        }
    }

    fn send_once(&self, request: &Request, authorization: Option<&str>) -> Result<Response> {
        let url = &request.url;
        let agent =
            lock(&self.agents).entry(Origin::of(url)).or_insert_with(|| self.new_agent(url)).clone()?;
        let mut head = ureq::http::Request::builder().method(&request.method).uri(url);
        let headers = request.headers.iter().map(|(name, value)| (*name, value.as_str()));
        for (name, value) in headers.chain(authorization.map(|value| ("Authorization", value))) {
            head = head.header(name, value);
        }
        let limit = (!request.is_blob).then_some(self.options.timeout);
        let inner = match request.body {
            _ if request.is_reading() => run(&agent, head, (), limit),
            Payload::Bytes(bytes) => run(&agent, head, bytes, limit),
            Payload::Stream { size, open } => {
                run(&agent, head.header("Content-Length", size), SendBody::from_reader(&mut open()?), limit)
            }
        };
        Ok(Response { inner: inner.map_err(|error| self.explain(url, error))?, url: url.clone() })
    }

    fn new_agent(&self, url: &Uri) -> Result<Agent> {
        let (origin, timeout) = (Origin::of(url), Some(self.options.timeout));
        let proxy = proxy::for_host(&origin.host, origin.port, origin.has_tls)?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(16)
            .max_idle_connections_per_host(16)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout)
            .user_agent(concat!("kweave/", env!("CARGO_PKG_VERSION")))
            .proxy(proxy.clone());
        // A proxy may need TLS even where the server does not.
        let needs_tls = origin.has_tls || proxy.is_some();
        Ok(if needs_tls { config.tls_config(certificates::for_host(host_of(url))?) } else { config }
            .build()
            .into())
    }

    pub fn bytes(&self, response: Response) -> Result<Vec<u8>> {
        let bytes = response.inner.into_body().into_with_config().limit(LONGEST_MANIFEST).read_to_vec();
        bytes.map_err(|error| self.explain(&response.url, error))
    }

    /// Its errors hold an [`Error`].
    pub fn reader(&self, response: Response) -> impl Read + '_ {
        Download { client: self, url: response.url, body: response.inner.into_body().into_reader() }
    }

    fn explain(&self, url: &Uri, error: ureq::Error) -> Error {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let (host, timeout) = (host_of(url), self.options.timeout);
        match error {
            // This is the fault of what was being sent.
            ureq::Error::Io(error) if let Some(error) = Error::inside(&error) => error,
            ureq::Error::Io(error)
                if matches!(
                    error.kind(),
                    BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
                ) =>
            {
                Error::passing(format!("{host} broke off the connection"))
            }
            // These quote a URL or a header, which may hold a token.
            ureq::Error::BadUri(_)
            | ureq::Error::Protocol(_)
            | ureq::Error::Http(_)
            | ureq::Error::BodyExceedsLimit(_) => {
                Error::new(format!("{host} does not answer as a registry does"))
            }
            ureq::Error::Timeout(_) => self.note_outage(
                url,
                format!("{host} gave no answer in {timeout:?}; raise --timeout if it is only slow"),
            ),
            other => self.note_outage(url, format!("cannot reach {host}: {other}")),
        }
    }

    fn note_outage(&self, url: &Uri, message: String) -> Error {
        let error = Error::new(message);
        lock(&self.agents).insert(Origin::of(url), Err(error.clone()));
        error
    }
}

fn run(
    agent: &Agent,
    head: ureq::http::request::Builder,
    body: impl ureq::AsSendBody,
    limit: Option<Duration>,
) -> std::result::Result<ureq::http::Response<Body>, ureq::Error> {
    agent.run(agent.configure_request(head.body(body)?).timeout_global(limit).build())
}

struct Download<'c> {
    client: &'c Client,
    url: Uri,
    body: ureq::BodyReader<'static>,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|error| io::Error::other(self.client.explain(&self.url, error.into())))
    }
}
