//! Makes a `kube` client from a kubeconfig's entries, and words its errors without the credentials.

use std::error::Error;
use std::net::IpAddr;

use kube::client::{AuthError, ClientBuilder, ConfigExt};
use kube::{Client, Config};
use tower::buffer::BufferLayer;

use super::{Access, Fault};

/// The layer that renews a token needs a service that it can clone, which a queue in front of one is.
const QUEUE_LENGTH: usize = 64;

/// This may run a credential plugin, and so it blocks.
pub fn connect(access: Access) -> Result<Client, Fault> {
    let mut config = config_of(access)?;
    // `kube` would run a plugin three times for one client. A token needs only this one run.
    if config.auth_info.exec.is_some()
        && let Some(token) = config.auth_layer().map_err(fault_of)?
    {
        config.auth_info = kube::config::AuthInfo {
            exec: None,
            auth_provider: None,
            token: None,
            token_file: None,
            password: None,
            ..config.auth_info
        };
        let builder = ClientBuilder::try_from(config).map_err(fault_of)?;
        return Ok(builder.with_layer(&BufferLayer::new(QUEUE_LENGTH)).with_layer(&token).build());
    }
    Client::try_from(config).map_err(fault_of)
}

/// Reads the entries as kubectl does, where `kube` would differ.
fn config_of(mut access: Access) -> Result<Config, Fault> {
    if let Some(server) = access.cluster.server.as_mut().filter(|server| !server.contains("://")) {
        server.insert_str(0, "https://");
    }
    // A token's file usually ends in a line feed, which no header may hold.
    if let Some(Ok(token)) = access.user.token_file.as_ref().map(std::fs::read_to_string)
        && token.trim() != token
    {
        access.user.token = Some(token.trim().into());
    }
    let names_proxy = access.cluster.proxy_url.as_ref().is_some_and(|url| !url.is_empty());
    let mut config = Config::try_from(access.into_kubeconfig())
        .map_err(|error| Fault::Unauthorized(format!("the kubeconfig cannot be used: {error}")))?;
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    if !names_proxy && (host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())) {
        config.proxy_url = None;
    }
    // Its own retries could go on for hours.
    config.default_retry = false;
    (config.connect_timeout, config.write_timeout) = (None, None);
    Ok(config)
}

pub fn fault_of(error: kube::Error) -> Fault {
    let causes = || std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    if let Some(cause) = causes().find_map(|cause| cause.downcast_ref::<AuthError>()) {
        return Fault::Unauthorized(without_credentials(cause));
    }
    match &error {
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            Fault::Disconnected("the proxy is none of http, https and socks5".into())
        }
        kube::Error::RustlsTls(_) | kube::Error::InferKubeconfig(_) => {
            Fault::Unauthorized(format!("the kubeconfig cannot be used: {error}"))
        }
        _ => {
            let cause = causes().last().map(ToString::to_string).unwrap_or_default();
            Fault::Disconnected(format!("the connection failed: {cause}"))
        }
    }
}

/// Some of these errors quote what a plugin printed.
fn without_credentials(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => format!("the credential plugin {cmd} failed ({})", out.status),
        AuthError::AuthExecStart(cause) => format!("the credential plugin cannot be run: {cause}"),
        AuthError::ReadTokenFile(cause, file) => {
            format!("cannot read the token in {}: {cause}", file.display())
        }
        AuthError::InvalidBearerToken(_) | AuthError::InvalidBasicAuth(_) => {
            "the credentials hold a character that no request may".into()
        }
        _ => "the kubeconfig's plugin or provider gave no credentials that can be used".into(),
    }
}
