//! The operations that hubspec must not call, and whether a path could lead to one.

use std::collections::{BTreeSet, HashMap};

use hubspec_contract::bailing::catalog::placeholders;
use percent_encoding::percent_decode_str;

use crate::live::path_variants::FRONT_CONTROLLER;

/// A tree of path segments. Routers differ on letter case, escapes and extra slashes, so none of those counts.
pub(super) struct Forbidden<'a> {
    /// The first is the root.
    nodes: Vec<Node<'a>>,
}

#[derive(Default)]
struct Node<'a> {
    literals: HashMap<String, usize>,
    placeholder: Option<usize>,
    is_placeholder: bool,
    /// The method and the declared path of each operation that ends here.
    operations: Vec<(&'a str, &'a str)>,
}

impl<'a> Forbidden<'a> {
    /// Takes the method and the declared path of each operation.
    pub fn new(operations: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut nodes = vec![Node::default()];
        for (method, path) in operations {
            let mut at = 0;
            for segment in segments(path).into_iter().filter(|it| !it.is_empty()) {
                let (new, is_placeholder) = (nodes.len(), placeholders(&segment).next().is_some());
                at = *match is_placeholder {
                    true => nodes[at].placeholder.get_or_insert(new),
                    false => nodes[at].literals.entry(segment).or_insert(new),
                };
                if at == new {
                    nodes.push(Node {
                        is_placeholder,
                        ..Node::default()
                    });
                }
            }
            nodes[at].operations.push((method, path));
        }
        Self { nodes }
    }

    /// The operation to which a router would send `target` sooner than to the one with the path `own`.
    ///
    /// `/orders/{id}` with the id `export` is `/orders/export`, and a router prefers fewer placeholders.
    pub fn rival(&self, method: &str, target: &str, own: &str) -> Option<&'a str> {
        let mut sent = segments(target);
        sent.retain(|segment| !segment.is_empty());
        let is_rival =
            |path: &&str| *path != own && placeholders(path).count() <= placeholders(own).count();
        let readings = [without_extension(&sent), sent];
        readings
            .iter()
            .find_map(|reading| self.reached(method, reading, false).find(is_rival))
    }

    /// Whether no router could send this unusual path variant to any operation but the one with the path `own`.
    pub fn is_out_of_reach(&self, method: &str, variant: &str, own: &str) -> bool {
        let with_empty = segments(variant);
        let merged: Vec<_> = with_empty
            .iter()
            .filter(|it| !it.is_empty())
            .cloned()
            .collect();
        // A URL parser takes what follows two slashes for a host.
        let without_host = &merged[usize::from(variant.starts_with("//")).min(merged.len())..];
        // A servlet container drops each segment's `;parameters`, and PHP its front controller.
        let mut stripped: Vec<_> = merged
            .iter()
            .map(|it| it.split(';').next().unwrap_or_default().to_owned())
            .collect();
        stripped.retain(|segment| *segment != FRONT_CONTROLLER[1..]);
        [
            &stripped,
            &with_empty,
            &merged,
            &without_extension(&merged),
            without_host,
        ]
        .iter()
        .all(|reading| self.reached(method, reading, true).all(|path| path == own))
    }

    /// With `is_greedy` a placeholder may take several segments, as a wildcard does.
    fn reached(
        &self,
        method: &str,
        sent: &[String],
        is_greedy: bool,
    ) -> impl Iterator<Item = &'a str> {
        let mut indices = BTreeSet::from([0]);
        for segment in sent {
            let next = |at: usize| {
                let node = &self.nodes[at];
                let stay = (is_greedy && node.is_placeholder).then_some(at);
                [node.literals.get(segment).copied(), node.placeholder, stay]
            };
            indices = indices.into_iter().flat_map(next).flatten().collect();
        }
        let operations = indices
            .into_iter()
            .flat_map(|at| &self.nodes[at].operations);
        operations
            .filter(move |(own, _)| *own == method)
            .map(|(_, path)| *path)
    }
}

/// Some routers take an extension for the name of a format.
fn without_extension(segments: &[String]) -> Vec<String> {
    let mut segments = segments.to_vec();
    if let Some(last) = segments.last_mut() {
        last.truncate(last.rfind('.').unwrap_or(last.len()));
    }
    segments
}

fn segments(target: &str) -> Vec<String> {
    let path = target.split('?').next().unwrap_or_default();
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    decoded.split('/').skip(1).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_is_dropped_when_any_router_could_misroute_it() {
        for (forbidden, variant, is_safe) in [
            ("/orders/{id}", "/orders/RECENT", false),
            ("/orders/{id}", "/orders/", false),
            ("/orders/Health", "/orders/health", false),
            ("/orders/favicon", "/orders/favicon.ico", false),
            ("/files/{path}", "/FILES/meta/7", false),
            ("/export", "//orders/export", false),
            ("/export", "/index.php/export;login", false),
            ("/{shop}/orders", "//orders", false),
            ("/orders/export", "/ORDERS/7", true),
            ("/own", "/OWN", true),
        ] {
            let routes = Forbidden::new([("GET", forbidden)]);
            assert_eq!(
                routes.is_out_of_reach("GET", variant, "/own"),
                is_safe,
                "{variant}"
            );
            assert!(routes.is_out_of_reach("POST", variant, "/own"));
        }
    }

    #[test]
    fn a_literal_route_is_a_rival_and_a_wider_one_is_not() {
        let routes = Forbidden::new([("GET", "/orders/export"), ("GET", "/{a}/{b}")]);
        assert_eq!(
            routes.rival("GET", "/orders/Export?a=1", "/orders/{id}"),
            Some("/orders/export")
        );
        assert!(
            routes
                .rival("GET", "/orders/export.json", "/orders/{id}")
                .is_some()
        );
        assert_eq!(routes.rival("GET", "/orders/7", "/orders/{id}"), None);
    }
}
