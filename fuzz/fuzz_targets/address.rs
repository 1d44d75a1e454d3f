//! The address rule, against the standard library's own idea of a local address.

#![no_main]

use std::net::IpAddr;

use hubspec_contract::kanyman::address::check_url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(url) = check_url(&format!("https://{text}")) else {
        return;
    };
    assert_eq!(
        check_url(url.as_str()).as_ref(),
        Ok(&url),
        "the URL reads differently a second time"
    );
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = match host.parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(IpAddr::V4(v4)) => {
            v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_unspecified()
        }
        Ok(IpAddr::V6(v6)) => {
            v6.is_unique_local() || v6.is_loopback() || v6.is_unicast_link_local()
        }
        Err(_) => host == "localhost",
    };
    assert!(!local, "{url} was let through");
});
