use hubspec_contract::kanyman::address::{Forbidden, check_url, is_public};
use ipnet::IpNet;

/// IANA's special-purpose registries for IPv4 and IPv6 with their column "Globally Reachable", and multicast.
/// A block that the column leaves open is not reachable. Those that embed IPv4 have a test of their own.
const REGISTRY: &str = "
    0.0.0.0/8 no   0.0.0.0/32 no   10.0.0.0/8 no   100.64.0.0/10 no   127.0.0.0/8 no   169.254.0.0/16 no
    172.16.0.0/12 no   192.0.0.0/24 no   192.0.0.0/29 no   192.0.0.8/32 no   192.0.0.9/32 yes   192.0.0.10/32 yes
    192.0.0.170/32 no   192.0.0.171/32 no   192.0.2.0/24 no   192.31.196.0/24 yes   192.52.193.0/24 yes
    192.88.99.0/24 no   192.88.99.2/32 no   192.168.0.0/16 no   192.175.48.0/24 yes   198.18.0.0/15 no
    198.51.100.0/24 no   203.0.113.0/24 no   240.0.0.0/4 no   255.255.255.255/32 no   224.0.0.0/4 no
    ::1/128 no   ::/128 no   64:ff9b:1::/48 no   100::/64 no   100:0:0:1::/64 no   2001::/23 no   2001::/32 no
    2001:1::1/128 yes   2001:1::2/128 yes   2001:1::3/128 yes   2001:2::/48 no   2001:3::/32 yes
    2001:4:112::/48 yes   2001:10::/28 no   2001:20::/28 yes   2001:30::/28 yes   2001:db8::/32 no
    2620:4f:8000::/48 yes   3fff::/20 no   5f00::/16 no   fc00::/7 no   fe80::/10 no   fec0::/10 no   ff00::/8 no";

#[test]
fn both_ends_of_each_registered_block() {
    let words: Vec<_> = REGISTRY.split_whitespace().collect();
    for row in words.chunks(2) {
        let block: IpNet = row[0].parse().unwrap();
        assert_eq!(
            [block.network(), block.broadcast()].map(is_public),
            [row[1] == "yes"; 2],
            "{block}"
        );
    }
}

#[test]
fn the_neighbours_of_reserved_blocks_are_public() {
    let neighbours = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
        169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.0.3.0 192.88.98.255 192.88.100.0
        192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 198.51.99.255 198.51.101.0 203.0.112.255
        203.0.114.0 223.255.255.255 2001:200:: 2001:db7:ffff:: 2001:db9:: 2003:: 3fff:1000::";
    for address in neighbours.split_whitespace() {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn ipv4_inside_ipv6_is_evaluated_as_ipv4() {
    for form in ["::ffff:X", "::X", "64:ff9b::X", "2002:X::1"] {
        for (inner, public) in [
            ("7f00:1", false),
            ("a9fe:a9fe", false),
            ("a00:808", false),
            ("808:a00", true),
        ] {
            assert_eq!(
                is_public(form.replace('X', inner).parse().unwrap()),
                public,
                "{form} {inner}"
            );
        }
    }
}

#[test]
fn no_spelling_hides_an_address() {
    let hosts =
        "127.0.0.1 2130706433 0177.0.0.1 0x7f.0.0.1 0x7F000001 017700000001 127.1 0 127.0.0.1. %31%32%37.1
        １２７。0。0。1 [::1] [::ffff:127.0.0.1] [64:ff9b::10.0.0.1] localhost LOCALHOST. a.localhost";
    for host in hosts.split_whitespace() {
        assert!(
            matches!(
                check_url(&format!("https://{host}/a")),
                Err(Forbidden::Address(_))
            ),
            "{host}"
        );
    }
    for host in [
        "api.example.com:8443",
        "localhost.example.com",
        "notlocalhost",
        "0x08080808",
        "[2606:4700::1]",
    ] {
        assert!(check_url(&format!("HTTPS://{host}/a")).is_ok(), "{host}");
    }
}

#[test]
fn the_url_is_plain_https() {
    for (url, fault) in [
        ("http://example.com/", Forbidden::NotHttps),
        ("https://example.com/?", Forbidden::Query),
        ("https://u@example.com/", Forbidden::Credentials),
        ("https://:p@example.com/", Forbidden::Credentials),
        (
            "/a",
            Forbidden::Malformed(url::ParseError::RelativeUrlWithoutBase),
        ),
    ] {
        assert_eq!(check_url(url), Err(fault));
    }
}
