//! Which certificates a client trusts.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::{Host, Url};

use crate::{Failure, handshake};

/// The system's root certificates, and any more that the caller adds.
#[derive(Clone, Debug)]
pub struct Trust(Arc<ClientConfig>);

/// A text that holds no certificate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected one or more PEM certificates")]
pub struct BadPem;

static CRYPTO: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| rustls::crypto::aws_lc_rs::default_provider().into());

/// Reading these takes longer than a whole check on loopback, so it waits until a certificate needs them.
static SYSTEM_ROOTS: LazyLock<Option<Arc<WebPkiServerVerifier>>> =
    LazyLock::new(|| chain_verifier(rustls_native_certs::load_native_certs().certs));

impl Trust {
    /// Also trusts the certificates in `pem`: as roots, and as the server's own certificate. The usual
    /// self-signed one from `openssl req -x509` is marked as a root, and so never verifies as a leaf.
    /// Its name and its validity period are still checked.
    pub fn with_pem(pem: &str) -> Result<Self, BadPem> {
        let added: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        added
            .ok()
            .filter(|added| !added.is_empty())
            .map(Self::adding)
            .ok_or(BadPem)
    }

    /// The same trust, for another HTTP client.
    pub fn client_config(&self) -> ClientConfig {
        ClientConfig::clone(&self.0)
    }

    fn adding(added: Vec<CertificateDer<'static>>) -> Self {
        let verifier = Verifier {
            added_roots: chain_verifier(added.clone()),
            added,
        };
        let config = ClientConfig::builder_with_provider(CRYPTO.clone())
            .with_safe_default_protocol_versions()
            .expect("the provider supports the default protocol versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Self(config.into())
    }

    pub(crate) async fn secure<S>(&self, stream: S, url: &Url) -> Result<TlsStream<S>, Failure>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let name = match url.host() {
            Some(Host::Ipv6(address)) => Ok(ServerName::from(address)),
            _ => ServerName::try_from(url.host_str().unwrap_or_default().to_owned()),
        };
        let name = name.map_err(|error| Failure::Tls(error.to_string()))?;
        TlsConnector::from(self.0.clone())
            .connect(name, stream)
            .await
            .map_err(handshake::failure)
    }
}

impl Default for Trust {
    fn default() -> Self {
        Self::adding(Vec::new())
    }
}

/// `None` when there is no usable root among `roots`.
fn chain_verifier(roots: Vec<CertificateDer<'static>>) -> Option<Arc<WebPkiServerVerifier>> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    WebPkiServerVerifier::builder_with_provider(store.into(), CRYPTO.clone())
        .build()
        .ok()
}

fn is_outside_validity(error: &Error) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(
        error,
        Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }
        )
    )
}

/// Like Node, matches a DNS name with the common name when `leaf` has no subject alternative name.
fn verify_name(
    leaf: &CertificateDer<'_>,
    name: &ServerName<'_>,
) -> Result<ServerCertVerified, Error> {
    match verify_server_name(&ParsedCertificate::try_from(leaf)?, name) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() => match name {
            ServerName::DnsName(name) if has_common_name(leaf, name.as_ref()) => {
                Ok(ServerCertVerified::assertion())
            }
            _ => Err(CertificateError::NotValidForName.into()),
        },
        result => result.map(|()| ServerCertVerified::assertion()),
    }
}

/// Searches the DER of a certificate that the user trusts for the attribute `CN=name`.
fn has_common_name(certificate: &[u8], name: &str) -> bool {
    const COMMON_NAME_OID: &[u8] = &[0x06, 0x03, 0x55, 0x04, 0x03];
    certificate
        .windows(COMMON_NAME_OID.len() + 2 + name.len())
        .any(|window| {
            matches!(window.strip_prefix(COMMON_NAME_OID), Some([_tag, length, value @ ..])
            if usize::from(*length) == name.len() && value.eq_ignore_ascii_case(name.as_bytes()))
        })
}

#[derive(Debug)]
struct Verifier {
    added: Vec<CertificateDer<'static>>,
    added_roots: Option<Arc<WebPkiServerVerifier>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let against = |roots: &Option<Arc<WebPkiServerVerifier>>| match roots {
            Some(roots) => roots.verify_server_cert(leaf, chain, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        };
        match against(&self.added_roots) {
            // The validity period is the first thing that is verified, also for a leaf that has no chain.
            Err(error) if is_outside_validity(&error) => Err(error),
            _ if self.added.contains(leaf) => verify_name(leaf, name),
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                against(&SYSTEM_ROOTS)
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(
            message,
            certificate,
            signed,
            &CRYPTO.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(
            message,
            certificate,
            signed,
            &CRYPTO.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}
