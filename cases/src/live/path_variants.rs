//! Unsigned requests that routers accept and verifiers overlook: variants of a path, other headers, and HEAD.

use http::Method;

use super::endpoint::Rules;
use super::request::{CaseRequest, Expectation};
use crate::signing::RequestMutation;
use crate::signing::invalid_credentials::Kind;

/// A path that no router knows.
pub(crate) const UNKNOWN_ROUTE: &str = "/hubspec-no-such-route";
/// The script that serves every route of a PHP application.
pub(crate) const FRONT_CONTROLLER: &str = "/index.php";
/// The headers in which a proxy reports the client's address.
const ADDRESS_HEADERS: [&str; 4] = ["x-forwarded-for", "x-real-ip", "x-client-ip", "client-ip"];

/// A path, and which of its segments are arguments.
pub(crate) struct Path<'a> {
    /// As it is sent, without the path of the base URL.
    pub sent: &'a str,
    /// As it is declared, with its `{placeholders}`.
    pub declared: &'a str,
}

/// The rarer path variants that an endpoint gets. A target gets each kind on one endpoint only.
#[derive(Clone, Copy)]
pub(crate) struct Depth {
    pub varies_route: bool,
    pub varies_argument: bool,
}

impl Depth {
    pub const ALL: Self = Self {
        varies_route: true,
        varies_argument: true,
    };
}

/// One unsigned request for each path variant that `is_safe`.
pub(crate) fn build_requests(
    rules: &Rules,
    path: &Path<'_>,
    depth: Depth,
    is_safe: impl Fn(&str) -> bool,
) -> Vec<CaseRequest> {
    let mut seen = vec![path.sent.to_owned()];
    let mut all = Vec::new();
    for (name, variant) in path.list_variants(depth) {
        if seen.contains(&variant) || !is_safe(&variant) {
            continue;
        }
        seen.push(variant.clone());
        let description = "unsigned, to a variant of the path";
        let unknown_route = path.build_unknown_route(&variant).filter(|it| is_safe(it));
        all.push(CaseRequest {
            unknown_route: unknown_route.map(build_unsigned),
            ..CaseRequest::new(
                rules.unsigned,
                name,
                description,
                Expectation::NoData,
                build_unsigned(variant),
            )
        });
    }
    let from_loopback = RequestMutation::forged(Kind::Unsigned).edited(|template| {
        for name in ADDRESS_HEADERS {
            _ = template.request.set_header(name, "127.0.0.1");
        }
        _ = template.request.set_header("forwarded", "for=127.0.0.1");
    });
    let description = "unsigned, with headers that claim the address 127.0.0.1";
    let request = CaseRequest::new(
        rules.unsigned,
        "internal-address",
        description,
        Expectation::NoData,
        from_loopback,
    );
    all.push(request.with_fix(
        "Any client can send these headers. Verify the signature whatever address they claim.",
    ));
    if depth.varies_route {
        // A verifier may look for its exemptions in the whole URL.
        let mutation = RequestMutation::forged(Kind::Unsigned).edited(|template| {
            let query = template
                .request
                .url
                .query()
                .map(|it| format!("{it}&"))
                .unwrap_or_default();
            template
                .request
                .url
                .set_query(Some(&format!("{query}hubspec=/health.css")));
        });
        let description = "unsigned, with a query that looks like a health check and a static file";
        all.push(CaseRequest::new(
            rules.unsigned,
            "exempt-query",
            description,
            Expectation::NoData,
            mutation,
        ));
    }
    all
}

/// The unsigned HEAD of an endpoint that takes a GET.
pub(crate) fn build_head_request(rules: &Rules) -> CaseRequest {
    let mutation = RequestMutation::forged(Kind::Unsigned)
        .edited(|template| template.request.method = Method::HEAD);
    CaseRequest::new(
        rules.unsigned,
        "head",
        "unsigned",
        Expectation::NoSuccess,
        mutation,
    )
}

fn build_unsigned(path: String) -> RequestMutation {
    RequestMutation::forged(Kind::Unsigned).edited(move |template| {
        let path = [&template.prefix, &*path].concat();
        template.request.url.set_path(&path);
    })
}

impl Path<'_> {
    /// `variant` with a generated name for its last literal segment. It meets the same gateway and verifier, and no route.
    fn build_unknown_route(&self, variant: &str) -> Option<String> {
        let is_filled = |segment: &&str| !segment.is_empty();
        let declared = self.declared.rsplit('/').filter(is_filled);
        let arguments = declared.take_while(|it| it.contains('{')).count();
        let mut segments: Vec<_> = variant.split('/').collect();
        let mut filled = segments.iter_mut().rev().filter(|it| is_filled(it));
        *filled.nth(arguments)? = &UNKNOWN_ROUTE[1..];
        Some(segments.join("/"))
    }

    fn list_variants(&self, depth: Depth) -> Vec<(&'static str, String)> {
        let segments: Vec<_> = self.sent.split('/').collect();
        let is_argument = |at: &usize| {
            self.declared
                .split('/')
                .nth(*at)
                .is_some_and(|it| it.contains('{'))
        };
        let has_letter = |at: &usize| segments[*at].contains(|it: char| it.is_ascii_alphabetic());
        let is_plain = |at: &usize| !segments[*at].contains('%');
        let literals: Vec<_> = (0..segments.len())
            .filter(|at| !is_argument(at) && has_letter(at) && is_plain(at))
            .collect();
        let (first, last) = (literals.first().copied(), literals.last().copied());
        let final_segment = segments.iter().rposition(|it| !it.is_empty());
        let argument = final_segment.filter(is_argument);
        type Change = fn(&str) -> String;
        let mut changes: Vec<(_, _, Change)> = vec![
            ("letter-case", first, swap_case),
            ("escaped-letter", first, escape_a_letter),
            ("doubled-slash", Some(1), |it| format!("/{it}")),
            ("static-file", argument, |it| format!("{it}.css")),
            ("health-check", argument, |_| "health".to_owned()),
            ("format-suffix", final_segment, |it| format!("{it}.json")),
            ("path-parameter", final_segment, |it| format!("{it};login")),
        ];
        if depth.varies_route {
            changes.extend::<[(_, _, Change); 7]>([
                ("front-controller", Some(0), |_| FRONT_CONTROLLER.to_owned()),
                ("first-path-parameter", Some(1), |it| format!("{it};login")),
                ("static-path-parameter", final_segment, |it| {
                    format!("{it};health.css")
                }),
                ("xml-suffix", final_segment, |it| format!("{it}.xml")),
                ("last-letter-case", last, swap_case),
                ("last-escaped-letter", last, escape_a_letter),
                ("last-doubled-slash", Some(segments.len() - 1), |it| {
                    format!("/{it}")
                }),
            ]);
        }
        if depth.varies_argument {
            changes.extend::<[(_, _, Change); 14]>([
                ("image-file", argument, |it| format!("{it}.png")),
                ("script-file", argument, |it| format!("{it}.js")),
                ("svg-file", argument, |it| format!("{it}.svg")),
                ("photo-file", argument, |it| format!("{it}.jpg")),
                ("font-file", argument, |it| format!("{it}.woff2")),
                ("source-map", argument, |it| format!("{it}.map")),
                ("page-file", argument, |it| format!("{it}.html")),
                ("status", argument, |_| "status".to_owned()),
                ("ready", argument, |_| "ready".to_owned()),
                ("robots", argument, |_| "robots.txt".to_owned()),
                ("ping", argument, |_| "ping".to_owned()),
                ("metrics", argument, |_| "metrics".to_owned()),
                ("favicon", argument, |_| "favicon.ico".to_owned()),
                ("healthz", argument, |_| "healthz".to_owned()),
            ]);
        }
        let changed = |(name, at, change): (_, Option<usize>, Change)| {
            let mut variant = segments.clone();
            let segment = change(segments.get(at?)?);
            variant[at?] = &segment;
            Some((name, variant.join("/")))
        };
        let other_end = match self.sent.strip_suffix('/') {
            Some(bare) if !bare.is_empty() => bare.to_owned(),
            _ => format!("{}/", self.sent),
        };
        let all = changes.into_iter().filter_map(changed);
        [("trailing-slash", other_end)]
            .into_iter()
            .chain(all)
            .collect()
    }
}

fn swap_case(segment: &str) -> String {
    match segment.contains(|it: char| it.is_ascii_lowercase()) {
        true => segment.to_ascii_uppercase(),
        false => segment.to_ascii_lowercase(),
    }
}

fn escape_a_letter(segment: &str) -> String {
    let at = segment
        .find(|it: char| it.is_ascii_alphabetic())
        .unwrap_or_default();
    format!(
        "{}%{:02X}{}",
        &segment[..at],
        segment.as_bytes()[at],
        &segment[at + 1..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_route_keeps_the_variant() {
        let path = Path {
            sent: "/api/orders/7",
            declared: "/api/orders/{id}",
        };
        for (variant, unknown_route) in [
            ("/API/orders/7", "/API/hubspec-no-such-route/7"),
            ("//api/orders/7/", "//api/hubspec-no-such-route/7/"),
            ("/api/orders/7.css", "/api/hubspec-no-such-route/7.css"),
        ] {
            assert_eq!(
                path.build_unknown_route(variant).as_deref(),
                Some(unknown_route)
            );
        }
    }

    #[test]
    fn arguments_keep_their_value_unless_they_pose_as_a_file() {
        let path = Path {
            sent: "/orders/a7",
            declared: "/orders/{id}",
        };
        let variants: Vec<_> = path
            .list_variants(Depth {
                varies_route: false,
                varies_argument: false,
            })
            .into_iter()
            .map(|(_, it)| it)
            .collect();
        assert_eq!(
            variants,
            [
                "/orders/a7/",
                "/ORDERS/a7",
                "/%6Frders/a7",
                "//orders/a7",
                "/orders/a7.css",
                "/orders/health",
                "/orders/a7.json",
                "/orders/a7;login"
            ]
        );
    }
}
