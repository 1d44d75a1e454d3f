//! A throwaway certificate authority, and the server certificate that it signs.

use std::io;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

/// What a server needs to speak TLS. The authority's key is dropped once it has signed, so a client that
/// trusts [`Self::ca_pem`] trusts this one server and nothing else.
#[derive(Clone, Debug)]
pub struct Identity {
    ca_pem: String,
    config: Arc<ServerConfig>,
}

impl Identity {
    /// The names by which a client reaches this machine.
    pub const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

    /// Makes a new authority, and a certificate for these host names and addresses.
    pub fn generate(names: &[&str]) -> io::Result<Self> {
        let (ca_pem, certificate, key) = issue(names).map_err(io::Error::other)?;
        let config = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder
                .with_no_client_auth()
                .with_single_cert(vec![certificate.into()], key.into())
        })
        .map_err(io::Error::other)?;
        Ok(Self {
            ca_pem,
            config: config.into(),
        })
    }

    /// The root certificate that a client must trust.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.config.clone().into()
    }
}

/// Strict verifiers, such as Python's, want the key usages and the authority's key identifier spelled out.
fn issue(names: &[&str]) -> Result<(String, rcgen::Certificate, KeyPair), rcgen::Error> {
    let mut authority = CertificateParams::default();
    // Two authorities of one name would turn "unknown issuer" into "bad signature".
    let name = format!("hubspec mock CA {}", &hubspec_system::random_hex()[..8]);
    authority.distinguished_name.push(DnType::CommonName, name);
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let authority =
        CertifiedIssuer::self_signed(authority, KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)?;

    let mut leaf =
        CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    leaf.distinguished_name
        .push(DnType::CommonName, "hubspec mock");
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    Ok((authority.pem(), leaf.signed_by(&key, &authority)?, key))
}
