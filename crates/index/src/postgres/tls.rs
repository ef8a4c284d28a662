//! TLS, with the meanings that libpq gives to `sslmode` and its fellows.
//!
//! rustls does the checking. This chooses which of its checks apply, since its ready-made verifier
//! makes all or none, and the driver has no `allow`, `verify-ca` or `verify-full`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

const SYSTEM_ROOTS: &str = "system";

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Mode {
    #[default]
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Default)]
pub struct Tls {
    mode: Mode,
    roots: Option<String>,
    /// The files of the client's certificate and key.
    identity: Option<(String, String)>,
}

impl Tls {
    pub fn new(
        mode: Option<String>,
        roots: Option<String>,
        certificate: Option<String>,
        key: Option<String>,
    ) -> Result<Self> {
        let trusts_system = roots.as_deref() == Some(SYSTEM_ROOTS);
        let mode = match mode.as_deref() {
            None if trusts_system => Mode::VerifyFull,
            Some("disable") => Mode::Disable,
            Some("allow") => Mode::Allow,
            None | Some("prefer") => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca") => Mode::VerifyCa,
            Some("verify-full") => Mode::VerifyFull,
            Some(_) => bail!("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"),
        };
        ensure!(
            !trusts_system || mode == Mode::VerifyFull,
            "sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from those roots"
        );
        ensure!(certificate.is_some() == key.is_some(), "sslcert and sslkey go together; give both");
        Ok(Self { mode, roots, identity: certificate.zip(key) })
    }

    /// The ways to connect, in the order in which they are tried.
    pub fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, and is the provider that is built in"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier {
            roots: self.trusted()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some((certificate, key)) => builder.with_client_auth_cert(
                certificates_in(certificate.into()).context("sslcert")?,
                PrivateKeyDer::from_pem_file(key).with_context(|| format!("sslkey: cannot read {key}"))?,
            )?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }

    /// `None` where any certificate will do. Roots that are there count in every mode.
    fn trusted(&self) -> Result<Option<Vec<CertificateDer<'static>>>> {
        let usual = std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let file = match self.roots.as_deref() {
            _ if self.mode == Mode::Disable => return Ok(None),
            Some(SYSTEM_ROOTS) => return Ok(Some(rustls_native_certs::load_native_certs().certs)),
            Some(file) => Some(file.into()),
            None => usual.filter(|file| file.exists()),
        };
        ensure!(
            file.is_some() || self.mode < Mode::VerifyCa,
            "this sslmode needs root certificates; add sslrootcert=FILE or sslrootcert=system to the URL"
        );
        file.map(certificates_in).transpose().context("sslrootcert")
    }
}

fn certificates_in(file: PathBuf) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_file_iter(&file).and_then(Iterator::collect);
    let found = found.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!found.is_empty(), "{} holds no certificate; give a PEM file", file.display());
    Ok(found)
}

#[derive(Debug)]
struct Verifier {
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, mut store) = (ParsedCertificate::try_from(certificate)?, RootCertStore::empty());
        store.add_parsable_certificates(roots.iter().cloned());
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &store,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // `openssl req -x509` marks a self-signed certificate as an authority, which rustls
            // refuses of a server once its dates have passed the check. libpq takes it as its own root.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if roots.iter().any(|root| root.as_ref() == certificate.as_ref()) => {}
            outcome => outcome?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
