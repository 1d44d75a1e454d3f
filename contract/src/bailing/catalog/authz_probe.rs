//! The endpoint that a catalog names for the authorization probe.

use super::route::Route;
use super::{Catalog, Tool, template};
use crate::document::Node;

const KEY: &str = "x-bailing-authz-probe";

/// Where a hub sends its authorization probe.
#[derive(Clone, Debug)]
pub struct AuthzProbe<'a> {
    /// `GET` where the catalog says so, and else `POST`, as BailingHub reads it.
    pub method: &'static str,
    /// Encoded, and safe to append to the provider's `base_url`.
    pub path: String,
    /// Whether the request may reach an operation in `paths` that is not itself marked as the probe. It may
    /// then be a business operation, which the root's declaration names by mistake.
    pub reaches_unmarked_operation: bool,
    /// The tools that the request may reach, marked or not.
    pub tools: Vec<&'a Tool>,
}

impl<'a> AuthzProbe<'a> {
    pub(super) fn from_catalog(catalog: &'a Catalog) -> Option<Self> {
        let sendable = |path| template::fill(path, |_| None).ok();
        let at_root = catalog.document().root().get(KEY).and_then(|probe| {
            let method = probe
                .get("method")
                .and_then(Node::as_str)
                .unwrap_or_default();
            Some((method, sendable(probe.get("path")?.as_str()?)?))
        });
        let (method, path) = at_root.or_else(|| {
            let mut marked = catalog
                .operations()
                .filter(|operation| operation.node.says(KEY));
            marked.find_map(|operation| Some((operation.method, sendable(operation.path())?)))
        })?;
        let method = if method.eq_ignore_ascii_case("GET") {
            "GET"
        } else {
            "POST"
        };
        let route = Route::new(&path);
        let reaches_unmarked_operation = catalog
            .operations_reached(method, &path)
            .any(|operation| !operation.node.says(KEY));
        let tools = catalog
            .tools
            .iter()
            .filter(|tool| tool.method == method && route.may_reach(&Route::new(&tool.path)))
            .collect();
        Some(Self {
            method,
            path,
            reaches_unmarked_operation,
            tools,
        })
    }
}
