//! A hub that accepts any certificate.

use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hubspec_wire::Trust;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, Error, SignatureScheme};

use super::engine::{CONNECTOR, Hubs, breaks, on_wire};

pub fn add(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.v2-tls"));
    group.add(
        "v2-verifies-no-certificate",
        on_wire(CONNECTOR, |mut sending| async move {
            if let Some(route) = &mut sending.route {
                let address = route
                    .addresses
                    .first()
                    .copied()
                    .filter(|address| address.ip().is_loopback());
                let presented = tokio::task::spawn_blocking(move || certificate_at(address?)).await;
                route.trust = presented.ok().flatten().unwrap_or_default();
            }
            sending.send().await
        }),
    );
}

/// Trust in whatever certificate the server at `address` presents.
fn certificate_at(address: SocketAddr) -> Option<Trust> {
    let taker = Arc::new(CertificateTaker::default());
    let config = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions();
    let config = config
        .ok()?
        .dangerous()
        .with_custom_certificate_verifier(taker.clone());
    let mut connection =
        ClientConnection::new(config.with_no_client_auth().into(), address.ip().into()).ok()?;
    let mut stream = TcpStream::connect(address).ok()?;
    stream
        .set_read_timeout(Some(hubspec_contract::bailing::probe::DEADLINE))
        .ok()?;
    _ = connection.complete_io(&mut stream);
    let der = STANDARD.encode(taker.0.get()?);
    Trust::with_pem(&format!(
        "-----BEGIN CERTIFICATE-----\n{der}\n-----END CERTIFICATE-----\n"
    ))
    .ok()
}

/// Keeps the server's certificate, and ends the handshake there.
#[derive(Debug, Default)]
struct CertificateTaker(OnceLock<Vec<u8>>);

impl ServerCertVerifier for CertificateTaker {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.0.get_or_init(|| leaf.to_vec());
        Err(Error::HandshakeNotComplete)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::HandshakeNotComplete)
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::HandshakeNotComplete)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        default_provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
