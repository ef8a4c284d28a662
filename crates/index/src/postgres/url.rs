//! A PostgreSQL URL, completed from libpq's environment variables.
//!
//! The driver reads the parameters. It knows no variable and none of libpq's TLS files, and takes
//! 5432 for a missing port, so the URL is first taken apart into parameters here. No message quotes
//! any of a faulty one, since a password with an unescaped character can end up in any part.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use postgres::Config;
use postgres::config::Host;

use super::tls::Tls;

const DEFAULT_TIMEOUT: &str = "10";

/// A variable counts where the URL lacks its parameter.
const VARIABLES: [(&str, &str); 12] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// Decoded values by libpq's names.
type Parameters<'a> = BTreeMap<&'a str, Vec<u8>>;

pub struct Server {
    pub(super) config: Config,
    pub(super) tls: Tls,
}

impl Server {
    /// `rest` is what follows `postgres://`.
    pub fn parse(rest: &str) -> Result<Self> {
        let faulty = || {
            anyhow!(
                "the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, \
                 with libpq's parameters, and percent-encode special characters"
            )
        };
        let mut parameters = parameters_of(rest).ok_or_else(faulty)?;
        inherit(&mut parameters)?;
        parameters.entry("connect_timeout").or_insert(DEFAULT_TIMEOUT.into());
        parameters.entry("application_name").or_insert("kweave".into());

        let mut take = |name| {
            let value = parameters.remove(name).filter(|value| !value.is_empty());
            value.map(|value| String::from_utf8_lossy(&value).into_owned())
        };
        let tls = Tls::new(take("sslmode"), take("sslrootcert"), take("sslcert"), take("sslkey"))?;
        let config = config_of(&parameters).ok_or_else(faulty)?;
        let has_addresses = !config.get_hostaddrs().is_empty();
        ensure!(
            has_addresses || !config.get_hosts().is_empty(),
            "the PostgreSQL URL names no host; write postgres://HOST/DATABASE, or set PGHOST"
        );
        let uses_tcp = has_addresses || config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        Ok(Self { config, tls: if uses_tcp { tls } else { Tls::default() } })
    }

    /// For each host.
    pub(super) fn timeout(&self) -> Option<Duration> {
        self.config.get_connect_timeout().copied()
    }
}

fn parameters_of(url: &str) -> Option<Parameters<'_>> {
    // A question mark that no `NAME=` follows is a password's.
    let starts_query = |&(place, _): &(usize, &str)| {
        let query = &url[place + 1..];
        query.is_empty()
            || query.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').starts_with('=')
    };
    let (head, query) = match url.match_indices('?').find(starts_query) {
        Some((place, _)) => (&url[..place], &url[place + 1..]),
        None => (url, ""),
    };
    let (credentials, location) = head.rsplit_once('@').unwrap_or(("", head));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (addresses, database) = location.split_once('/').unwrap_or((location, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).collect::<Option<_>>()?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut parameters = Parameters::new();
    for (name, value) in
        [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)]
    {
        if !value.is_empty() {
            parameters.insert(name, percent_decode_str(value).collect());
        }
    }
    let mut named = Parameters::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=')?;
        let value = percent_decode_str(value);
        match named.get_mut(name) {
            Some(list) if ["host", "hostaddr", "port"].contains(&name) => {
                list.extend([b','].into_iter().chain(value))
            }
            _ => _ = named.insert(name, value.collect()),
        }
    }
    parameters.append(&mut named);
    Some(parameters)
}

/// `HOST[:PORT]`, where an IPv6 address is in brackets.
fn host_and_port(address: &str) -> Option<(&str, &str)> {
    match address.strip_prefix('[') {
        Some(rest) => rest.split_once("]:").or(rest.strip_suffix(']').map(|host| (host, ""))),
        None => Some(address.split_once(':').unwrap_or((address, ""))),
    }
}

fn inherit(parameters: &mut Parameters) -> Result<()> {
    for (name, variable) in VARIABLES {
        let value = std::env::var_os(variable).unwrap_or_default().into_encoded_bytes();
        if value.is_empty() || parameters.contains_key(name) {
            continue;
        }
        ensure!(
            name.starts_with("ssl") || config_of(&[(name, value.clone())].into()).is_some(),
            "{variable} is not a valid {name} for PostgreSQL; correct it, or unset it"
        );
        parameters.insert(name, value);
    }
    Ok(())
}

fn config_of(parameters: &Parameters) -> Option<Config> {
    let mut url = "postgres://?".to_owned();
    for (&name, value) in parameters.iter().filter(|(_, value)| !value.is_empty()) {
        // The driver takes a list of ports in one parameter, but of hosts only one by one.
        for item in value.split(|&byte| name == "host" && byte == b',') {
            let [name, item] = [name.as_bytes(), item].map(|bytes| percent_encode(bytes, NON_ALPHANUMERIC));
            url += &format!("{name}={item}&");
        }
    }
    url.parse().ok()
}

/// Its hosts and database, and no credentials.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ports = self.config.get_ports();
        let address = |(place, host): (usize, &Host)| {
            let port = ports.get(place).or(ports.first()).map(|port| format!(":{port}")).unwrap_or_default();
            match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]{port}"),
                Host::Tcp(name) => format!("{name}{port}"),
                #[cfg(unix)]
                Host::Unix(directory) => format!("{}{port}", directory.display()),
            }
        };
        let hosts: Vec<_> = self.config.get_hosts().iter().enumerate().map(address).collect();
        write!(f, "postgres://{}/{}", hosts.join(","), self.config.get_dbname().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::Server;

    #[test]
    fn a_password_is_found_wherever_it_is_and_never_shown() {
        for (url, password) in [
            ("ann:p%40ss@db.example:6543/fleets", "p@ss"),
            ("ann:p@s/s?@db.example:6543/fleets?sslmode=require", "p@s/s?"),
            ("db.example:6543/fleets?user=ann@example&password=p@s%26s", "p@s&s"),
        ] {
            let server = Server::parse(url).unwrap();
            assert_eq!(server.config.get_password(), Some(password.as_bytes()), "{url}");
            assert_eq!(server.to_string(), "postgres://db.example:6543/fleets");
        }
    }

    #[test]
    fn hosts_and_ports_are_paired_as_by_libpq() {
        for (url, shown) in [
            ("a:1,[::1]:2,c/db", "a:1,[::1]:2,c:5432/db"),
            ("a/db?port=7", "a:7/db"),
            ("/db?host=a,b&port=7", "a:7,b:7/db"),
            ("/db?host=a&port=1&host=b&port=2", "a:1,b:2/db"),
            ("%2Frun%2Fdb:7/one?dbname=two", "/run/db:7/two"),
        ] {
            assert_eq!(Server::parse(url).unwrap().to_string(), format!("postgres://{shown}"));
        }
    }
}
