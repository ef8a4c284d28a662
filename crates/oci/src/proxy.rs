//! Chooses the proxy for a host by the rules of Go, in which Docker and podman are written.
//! `ureq`'s own rules know neither ports nor networks.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;

use crate::{Error, Result};

/// `host` has no port and no brackets.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub fn for_host(host: &str, port: u16, has_tls: bool) -> Result<Option<Proxy>> {
    let own = if has_tls { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let exceptions = variable("NO_PROXY").unwrap_or_default();
    if is_loopback(host) || exceptions.split(',').any(|entry| covers(entry.trim(), host, port)) {
        return Ok(None);
    }
    let Some((name, url)) = [own, "ALL_PROXY"].into_iter().find_map(|name| Some((name, variable(name)?)))
    else {
        return Ok(None);
    };
    // The value is not quoted, since it may hold a password.
    Proxy::new(&url).map(Some).map_err(|_| Error::new(format!("{name} is not the URL of a proxy")))
}

/// In capitals or in small letters.
fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// Whether an entry of `NO_PROXY` spares this port of this host the proxy.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
        Some((name, own_port)) if own_port.parse() == Ok(port) => name,
        Some(_) => return false,
        None => entry,
    };
    let (name, host) = (name.trim_matches(['[', ']']).to_lowercase(), host.to_lowercase());
    match name.trim_start_matches('*') {
        "" => entry == "*",
        _ if address.is_some() => name.parse().ok() == address,
        domain if domain.starts_with('.') => host.ends_with(domain),
        domain => host == domain || host.ends_with(&format!(".{domain}")),
    }
}

#[cfg(test)]
mod tests {
    use super::{covers, is_loopback};

    #[test]
    fn only_this_machine_is_loopback() {
        assert!(["localhost", "LOCALHOST", "127.0.0.1", "127.8.9.1", "::1"].into_iter().all(is_loopback));
        assert!(
            !["localhost.example.com", "127.0.0.1.example.com", "ghcr.io", ""].into_iter().any(is_loopback)
        );
    }

    #[test]
    fn exceptions_are_read_as_go_reads_them() {
        for (entry, covered, other) in [
            ("example.com", "example.com", "badexample.com"),
            ("Example.com:443", "hub.example.com", "example.org"),
            (".example.com", "hub.example.com", "example.com"),
            ("*.example.com", "hub.example.com", "example.com"),
            ("10.0.0.0/8", "10.1.2.3", "11.0.0.1"),
            ("10.0.0.1:443", "10.0.0.1", "110.0.0.1"),
            ("fd00::/8", "fd00::1", "10.0.0.1"),
            ("[fd00::1]:443", "fd00::1", "fd00::2"),
        ] {
            assert!(covers(entry, covered, 443) && !covers(entry, other, 443), "{entry}");
        }
        assert!(
            covers("*", "ghcr.io", 443)
                && !covers("", "ghcr.io", 443)
                && !covers("ghcr.io:80", "ghcr.io", 443)
        );
    }
}
