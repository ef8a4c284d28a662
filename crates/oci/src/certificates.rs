//! Whom a connection trusts, and the certificate that it shows: the system's authorities, and what
//! `certs.d` has for the host.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use crate::credentials::{docker_directory, in_home};
use crate::{Error, Result};

static SYSTEM_ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs;
    roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect()
});

/// `host` has a port if the image's name has one.
pub fn for_host(host: &str) -> Result<TlsConfig> {
    let (mut roots, mut own) = (SYSTEM_ROOTS.clone(), None);
    for file in files_for(host) {
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("crt") => roots.extend(certificates_in(&file)?),
            Some("cert") if own.is_none() => {
                let key = file.with_extension("key");
                let key = PrivateKey::from_pem(&read(&key)?).map_err(|_| lacks(&key, "private key"))?;
                own = Some(ClientCert::new_with_certs(&certificates_in(&file)?, key));
            }
            _ => {}
        }
    }
    #[allow(deprecated, reason = "the other provider is a large C library, and slow to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = TlsConfig::builder().root_certs(RootCerts::from(roots)).client_cert(own);
    Ok(config.unversioned_rustls_crypto_provider(provider).build())
}

/// The user's come before the system's. A directory that the user may not list is another user's.
fn files_for(host: &str) -> Vec<PathBuf> {
    let owners = [
        in_home(".config/containers"),
        docker_directory(),
        Some("/etc/containers".into()),
        Some("/etc/docker".into()),
    ];
    let listings =
        owners.into_iter().flatten().filter_map(|owner| owner.join("certs.d").join(host).read_dir().ok());
    listings
        .flat_map(|listing| {
            let mut files: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
            files.sort();
            files
        })
        .collect()
}

fn certificates_in(file: &Path) -> Result<Vec<Certificate<'static>>> {
    let certificate =
        |item| if let PemItem::Certificate(certificate) = item { Some(certificate) } else { None };
    let found: Vec<_> = parse_pem(&read(file)?).map_while(|item| item.ok()).filter_map(certificate).collect();
    if found.is_empty() { Err(lacks(file, "certificate")) } else { Ok(found) }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).map_err(|error| Error::new(format!("cannot read {}: {error}", file.display())))
}

fn lacks(file: &Path, what: &str) -> Error {
    Error::new(format!("{} holds no {what} in PEM form", file.display()))
}
