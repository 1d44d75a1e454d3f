//! The paths and methods that BailingHub does not expose, or cannot call.

use super::difference::{Difference, Effect};
use crate::bailing::catalog::Operation;
use crate::document::brief;

pub(super) fn check(operation: Operation<'_>, found: &mut Vec<Difference>) {
    found.extend(path(operation));
    if operation.item.get(operation.node.key()).is_none() {
        found.push(
            Difference::new("path-ref", operation.item, Effect::LosesTool)
                .expected("the operation written out under its path")
                .found("a path that is a `$ref`")
                .fix("Write the operation out under the path."),
        );
    }
    let effect = match operation.method {
        "TRACE" => Effect::LosesTool,
        // The hub gives every method but GET a body, and `fetch` rejects a HEAD with one.
        "HEAD" => Effect::Other("fails on every call"),
        _ => return,
    };
    found.push(
        Difference::new("method", operation.node, effect)
            .expected("GET, POST, PUT, PATCH, DELETE or OPTIONS")
            .found(format!("the method {}", operation.method))
            .fix("Use GET or POST."),
    );
}

fn path(operation: Operation<'_>) -> Option<Difference> {
    let path = operation.path();
    let difference = |effect| Difference::new("path", operation.item, effect);
    if !path.starts_with('/') {
        return Some(
            difference(Effect::LosesTool)
                .expected("a path that starts with `/`")
                .found(format!("no `/` at the start of the path `{}`", brief(path)))
                .fix("Start the path with `/`. The host belongs in the provider's `base_url`."),
        );
    }
    let is_edge_case =
        |next: char| !next.is_ascii_graphic() || matches!(next, '"' | '<' | '>' | '`');
    if !path.contains(is_edge_case) {
        return None;
    }
    let literals = path.split('{').flat_map(|piece| piece.rsplit('}').next());
    let edge_cases = literals
        .flat_map(str::chars)
        .find(|&next| is_edge_case(next))?;
    Some(
        difference(Effect::Other("signs one path and sends another"))
            .expected("a path that needs no encoding")
            .found(format!("{edge_cases:?} in the path"))
            .fix("Percent-encode the path in the catalog, or rename the route."),
    )
}
