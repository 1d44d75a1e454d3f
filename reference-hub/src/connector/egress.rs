//! Where a connector's requests may go: the address rule, applied to every response of every look-up.

use std::net::{IpAddr, SocketAddr};

use hubspec_contract::kanyman::address::{check_url, is_public};
use hubspec_wire::{Failure, Trust};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{Error, Resolver, Route};

/// How one connector may reach an endpoint that is not on the public Internet. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// One more trusted root.
    pub ca_pem: Option<String>,
    /// Exempt from the address rule, after DNS. Nothing is exempt from HTTPS.
    pub allow: Vec<SocketAddr>,
}

/// Whether a connector with no [`Access`] could call `url` if DNS gave `responses`. It looks nothing up.
pub fn check_egress(url: &str, responses: &[IpAddr]) -> Result<(), Error> {
    let url = check_url(url).map_err(|forbidden| Error::Forbidden(forbidden.to_string()))?;
    permitted(&url, responses, &[]).map(drop)
}

pub(super) struct Egress {
    pub(super) url: Url,
    pub(super) access: Access,
    trust: Trust,
}

impl Egress {
    pub(super) fn new(url: Url, access: Access) -> Result<Self, Error> {
        let trust = access.ca_pem.as_deref().map(Trust::with_pem).transpose();
        let trust = trust.map_err(|bad| Error::configuration(format!("ca_pem: {bad}")))?;
        Ok(Self {
            url,
            access,
            trust: trust.unwrap_or_default(),
        })
    }

    /// Whether the host, which is known to be local, may turn out to be an exempt address.
    pub(super) fn may_be_exempt(&self) -> bool {
        let exempt: Vec<_> = self.access.allow.iter().map(SocketAddr::ip).collect();
        permitted(&self.url, &exempt, &self.access.allow).is_ok()
    }

    /// Looks the host up afresh. The request must then go to these addresses, or DNS could respond differently.
    pub(super) async fn route(&self, resolver: &dyn Resolver) -> Result<Route, Error> {
        let responses = match self.url.domain() {
            Some(name) => resolver
                .resolve(name)
                .await
                .map_err(|error| Failure::Unreachable(error.to_string()))?,
            None => Vec::new(),
        };
        Ok(Route {
            addresses: permitted(&self.url, &responses, &self.access.allow)?,
            trust: self.trust.clone(),
        })
    }
}

/// The addresses to dial: those that are exempt, or else all of them, provided that all are public.
fn permitted(
    url: &Url,
    responses: &[IpAddr],
    allow: &[SocketAddr],
) -> Result<Vec<SocketAddr>, Error> {
    let hosts = match url.host() {
        Some(Host::Ipv4(literal)) => vec![literal.into()],
        Some(Host::Ipv6(literal)) => vec![literal.into()],
        _ => responses.to_vec(),
    };
    let port = url.port_or_known_default().unwrap_or_default();
    let addresses = hosts.into_iter().map(|host| SocketAddr::new(host, port));
    let (exempt, others): (Vec<_>, Vec<_>) = addresses.partition(|address| allow.contains(address));
    if !exempt.is_empty() {
        return Ok(exempt);
    }
    match others.iter().find(|address| !is_public(address.ip())) {
        Some(address) => Err(Error::Forbidden(format!(
            "{} is no public address",
            address.ip()
        ))),
        None if others.is_empty() => {
            Err(Failure::Unreachable("the name has no address".to_owned()).into())
        }
        None => Ok(others),
    }
}
