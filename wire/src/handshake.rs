//! Says in plain words why a TLS handshake failed, and whose limit that is.

use std::io;

use rustls::{AlertDescription, CertificateError, Error, PeerIncompatible};

use crate::Failure;

pub(crate) fn failure(error: io::Error) -> Failure {
    let Some(cause) = error.get_ref().and_then(|inner| inner.downcast_ref()) else {
        return Failure::Tls(format!("the server hung up in the handshake ({error})"));
    };
    if let Some(limit) = own_limit(cause) {
        return Failure::Local(format!(
            "{limit}. A hub on Node.js may still connect, but hubspec's TLS library cannot"
        ));
    }
    Failure::Tls(server_fault(cause).map_or_else(|| error.to_string(), str::to_owned))
}

/// What rustls rejects on principle, and OpenSSL accepts.
fn own_limit(error: &Error) -> Option<&'static str> {
    match error {
        Error::AlertReceived(
            AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity,
        ) => Some(
            "the server rejected the TLS handshake, most often because its only cipher suites use CBC, RSA key \
             exchange or DHE, or because it wants a client certificate",
        ),
        Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented, ..
        }) if presented.is_empty() => Some("the certificate has no subject alternative name (SAN)"),
        _ if is_webpki(error, "UnsupportedCertVersion") => {
            Some("the certificate is of X.509 version 1")
        }
        _ => None,
    }
}

fn server_fault(error: &Error) -> Option<&'static str> {
    use CertificateError::*;
    Some(match error {
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => "the certificate has expired",
        Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => {
            "the certificate is not valid yet"
        }
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "the certificate is for another name"
        }
        Error::InvalidCertificate(UnknownIssuer) => {
            "the certificate's issuer is not trusted, or its chain is incomplete"
        }
        _ if is_webpki(error, "CaUsedAsEndEntity") => {
            "the certificate is self-signed and not trusted"
        }
        Error::AlertReceived(AlertDescription::ProtocolVersion)
        | Error::PeerIncompatible(PeerIncompatible::ServerDoesNotSupportTls12Or13) => {
            "the server speaks neither TLS 1.2 nor TLS 1.3"
        }
        Error::AlertReceived(AlertDescription::UnrecognisedName) => {
            "the server has no certificate for this name"
        }
        Error::InvalidMessage(_) => "the server does not speak TLS on this port",
        _ => return None,
    })
}

/// rustls has no variant of its own for some of webpki's verdicts.
fn is_webpki(error: &Error, verdict: &str) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other)) if other.to_string().contains(verdict))
}
