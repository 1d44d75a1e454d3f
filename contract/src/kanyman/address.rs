//! The address rule: a connector is a public HTTPS endpoint.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use url::{Host, Url};

/// Why a URL is none that a hub may call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Forbidden {
    /// The text is no URL.
    #[error("no URL ({0})")]
    Malformed(url::ParseError),
    /// The scheme is not `https`.
    #[error("a URL that is not HTTPS")]
    NotHttps,
    /// The URL has a user name or a password.
    #[error("a URL with credentials")]
    Credentials,
    /// The URL has a query.
    #[error("a URL with a query")]
    Query,
    /// This host or address is private, loopback, link-local or reserved.
    #[error("{0}, which is no public address")]
    Address(String),
}

/// The whole rule, as far as it can be evaluated with no look-up. Whoever dials must also put each address that
/// DNS gives through [`is_public`].
pub fn check_url(text: &str) -> Result<Url, Forbidden> {
    let url = Url::parse(text).map_err(Forbidden::Malformed)?;
    faults(&url).into_iter().next().map_or(Ok(url), Err)
}

/// Every way in which `url` breaks the rule. Parsing has already turned decimal, octal and hex into addresses.
pub fn faults(url: &Url) -> Vec<Forbidden> {
    let public = match url.host() {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        None => true,
    };
    let faults = [
        (url.scheme() != "https").then_some(Forbidden::NotHttps),
        (!url.username().is_empty() || url.password().is_some()).then_some(Forbidden::Credentials),
        url.query().map(|_| Forbidden::Query),
        url.host_str()
            .filter(|_| !public)
            .map(|host| Forbidden::Address(host.to_owned())),
    ];
    faults.into_iter().flatten().collect()
}

/// Globally reachable by IANA's special-purpose registries, and not multicast. IPv4 inside IPv6 is evaluated as IPv4.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let within = |blocks: &[Ipv4Net]| blocks.iter().any(|block| block.contains(&address));
            !within(RESERVED_V4) || within(EXCEPTED_V4)
        }
        IpAddr::V6(address) => match embedded(address) {
            Some(inner) => is_public(inner.into()),
            None => {
                let within =
                    |blocks: &[Ipv6Net]| blocks.iter().any(|block| block.contains(&address));
                GLOBAL_UNICAST.contains(&address) && (!within(RESERVED_V6) || within(EXCEPTED_V6))
            }
        },
    }
}

/// The IPv4 address in a compatible, mapped, NAT64 or 6to4 address.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            let ([a, b], [c, d]) = (high.to_be_bytes(), low.to_be_bytes());
            Some(Ipv4Addr::new(a, b, c, d))
        }
        _ => None,
    }
}

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6([a, b, c]: [u16; 3], last: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, c, 0, 0, 0, 0, last), prefix)
}

const RESERVED_V4: &[Ipv4Net] = &[
    v4([0, 0, 0, 0], 8),       // this network
    v4([10, 0, 0, 0], 8),      // private
    v4([100, 64, 0, 0], 10),   // carrier-grade NAT
    v4([127, 0, 0, 0], 8),     // loopback
    v4([169, 254, 0, 0], 16),  // link-local
    v4([172, 16, 0, 0], 12),   // private
    v4([192, 0, 0, 0], 24),    // IETF protocol assignments
    v4([192, 0, 2, 0], 24),    // documentation
    v4([192, 88, 99, 0], 24),  // 6to4 relays, withdrawn
    v4([192, 168, 0, 0], 16),  // private
    v4([198, 18, 0, 0], 15),   // benchmarking
    v4([198, 51, 100, 0], 24), // documentation
    v4([203, 0, 113, 0], 24),  // documentation
    v4([224, 0, 0, 0], 4),     // multicast
    v4([240, 0, 0, 0], 4),     // future use, and broadcast
];

/// The anycast addresses of PCP and TURN.
const EXCEPTED_V4: &[Ipv4Net] = &[v4([192, 0, 0, 9], 32), v4([192, 0, 0, 10], 32)];

/// All public IPv6 is in here. Unique-local, link-local, site-local, multicast, discard-only, SRv6 and local
/// NAT64 are not.
const GLOBAL_UNICAST: Ipv6Net = v6([0x2000, 0, 0], 0, 3);

const RESERVED_V6: &[Ipv6Net] = &[
    v6([0x2001, 0, 0], 0, 23), // IETF protocol assignments, with Teredo and benchmarking
    v6([0x2001, 0xdb8, 0], 0, 32), // documentation
    v6([0x3fff, 0, 0], 0, 20), // documentation
];

const EXCEPTED_V6: &[Ipv6Net] = &[
    v6([0x2001, 1, 0], 1, 128),    // PCP anycast
    v6([0x2001, 1, 0], 2, 128),    // TURN anycast
    v6([0x2001, 1, 0], 3, 128),    // DNS-SD registration anycast
    v6([0x2001, 3, 0], 0, 32),     // AMT
    v6([0x2001, 4, 0x112], 0, 48), // AS112
    v6([0x2001, 0x20, 0], 0, 28),  // ORCHIDv2
    v6([0x2001, 0x30, 0], 0, 28),  // drone identifiers
];
