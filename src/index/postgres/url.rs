//! A PostgreSQL URL. No message quotes any of one that is faulty, since a password with an
//! unescaped character can end up in any part.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, anyhow};
use postgres::Config;
use postgres::config::Host;

use super::tls::Tls;

const DEFAULT_TIMEOUT_SECONDS: u32 = 10;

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
        let starts_query = |&(place, _): &(usize, &str)| {
            let query = &rest[place + 1..];
            query.is_empty()
                || query.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').starts_with('=')
        };
        let (head, query) = match rest.match_indices('?').find(starts_query) {
            Some((place, _)) => (&rest[..place], &rest[place + 1..]),
            None => (rest, ""),
        };
        let mut parameters = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            parameters.push(pair.split_once('=').ok_or_else(faulty)?);
        }

        let mut take = |name: &str| {
            let given = parameters.extract_if(.., |(key, _)| *key == name).last();
            let inherited = || std::env::var(format!("PG{}", name.to_uppercase())).ok();
            let value = given.map(|(_, value)| decode(value).ok_or_else(faulty)).transpose()?;
            anyhow::Ok(value.or_else(inherited).filter(|value| !value.is_empty()))
        };
        let tls = Tls::new(take("sslmode")?, take("sslrootcert")?, take("sslcert")?, take("sslkey")?)?;
        let (password, timeout) = (take("password")?, take("connect_timeout")?);

        // The driver ends the credentials at the first `@`, wherever that is.
        let (credentials, address) = head.rsplit_once('@').unwrap_or(("", head));
        let escaped = |text: &str| text.replace('@', "%40");
        let mut url = match credentials {
            "" => format!("postgres://{address}?"),
            _ => format!("postgres://{}@{address}?", escaped(credentials)),
        };
        url.extend(parameters.iter().map(|(key, value)| escaped(&format!("{key}={value}&"))));
        let mut config: Config = url.parse().map_err(|_| faulty())?;

        if let (None, Some(password)) = (config.get_password(), password) {
            config.password(password);
        }
        let seconds =
            timeout.map_or(Ok(DEFAULT_TIMEOUT_SECONDS), |text| text.parse()).map_err(|_| faulty())?;
        if seconds > 0 {
            config.connect_timeout(Duration::from_secs(seconds.into()));
        }
        if config.get_application_name().is_none() {
            config.application_name("kweave");
        }
        let is_local = |host: &Host| !matches!(host, Host::Tcp(_));
        let has_only_sockets = config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_local);
        Ok(Self { config, tls: if has_only_sockets { Tls::default() } else { tls } })
    }

    /// For each host.
    pub(super) fn timeout(&self) -> Option<Duration> {
        self.config.get_connect_timeout().copied()
    }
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

fn decode(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (hex, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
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
}
