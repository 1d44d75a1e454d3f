//! How BailingHub, in the release [`RELEASE`], reads a catalog. It takes in less of OpenAPI than a catalog may hold.
//!
//! The facts are those of the hub's `openapi-tools.ts`, `tool-annotations.ts`, `tool-definition.ts` and `tools.ts`.
//!
//! ```
//! use hubspec_contract::bailing::{catalog::Catalog, upstream_hub::UpstreamHub};
//!
//! let catalog = Catalog::parse(b"
//! openapi: 3.1.0
//! paths:
//!   /orders:
//!     get: {operationId: order.list, x-agent-capability: {version: 1, enabled: true, scope: order.read}}
//! ")?;
//! let hub = UpstreamHub::read(&catalog);
//! let differences = hub.differences(&catalog.tools()[0]);
//! assert_eq!(hub.lost_because(&differences).unwrap(), "a `.` in the name `order.list`");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod declaration;
mod difference;
mod inputs;
mod javascript;
mod loading;
mod naming;
mod route;
mod styles;
mod validation;

use std::cell::RefCell;
use std::fmt;

use self::arguments::Arguments;
pub use self::difference::{Difference, Effect};
use self::naming::Names;
use super::catalog::value_types::TypeInference;
use super::catalog::{Catalog, Dialect, Operation, Tool};
use crate::document::{Document, Node, is_gzip};

/// The release of BailingHub that this module and the Bailing rules follow.
pub const RELEASE: &str = "0.13.0";

/// What BailingHub makes of one catalog.
pub struct UpstreamHub<'a> {
    catalog: &'a Catalog,
    /// The document as the hub parses it, where that differs: it does not know YAML's merge key.
    unmerged: Option<Document>,
    fatal: Vec<Difference>,
    names: Names<'a>,
    inference: RefCell<TypeInference>,
}

/// Why BailingHub takes no tool at all from a catalog. It reads as what was found, after "got".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadFailure {
    found: String,
    fix: String,
}

/// Why BailingHub could not load a valid catalog from this body, whose `Content-Encoding` is already undone.
/// `None` when it could, and for a body that is no valid catalog.
pub fn cannot_load(body: &[u8]) -> Option<LoadFailure> {
    let catalog = Catalog::parse(body).ok()?;
    if is_gzip(body) {
        return Some(LoadFailure {
            found: "gzip data with no `Content-Encoding: gzip`".to_owned(),
            fix: "Send `Content-Encoding: gzip` with it, or send the catalog uncompressed."
                .to_owned(),
        });
    }
    let first = UpstreamHub::read(&catalog).fatal.into_iter().next()?;
    Some(LoadFailure {
        found: first.found,
        fix: first.fix,
    })
}

impl<'a> UpstreamHub<'a> {
    /// Loads the catalog as the hub would. A gzipped one counts as sent with the right `Content-Encoding`.
    pub fn read(catalog: &'a Catalog) -> Self {
        let document = catalog.document();
        let mut fatal = loading::compare_text(document);
        let unmerged = document.without_merges().unwrap_or_else(|unreadable| {
            fatal.push(loading::compare_merges(document, &unreadable));
            None
        });
        fatal.extend(loading::compare_paths(
            unmerged.as_ref().unwrap_or(document),
        ));
        Self {
            catalog,
            unmerged,
            fatal,
            names: Names::from_catalog(catalog),
            inference: TypeInference::new(Dialect::from_root(document.root())).into(),
        }
    }

    /// Everything that makes the hub lose the whole catalog.
    pub fn fatal(&self) -> &[Difference] {
        &self.fatal
    }

    /// The differences that hide whole paths or declarations, and so belong to no tool.
    pub fn unseen(&self) -> Vec<Difference> {
        loading::unseen(self.catalog)
    }

    /// Each way in which the hub does not expose or call `tool` as it is written.
    pub fn differences(&self, tool: &Tool) -> Vec<Difference> {
        let operation = tool.operation();
        let mut found = self.compare_operation(operation);
        if let Some(unmerged) = &self.unmerged {
            let is_lost = as_parsed(operation, unmerged).is_none_or(|parsed| {
                self.compare_operation(parsed)
                    .iter()
                    .any(Difference::loses_tool)
            });
            found.retain(|difference| is_lost || !difference.loses_tool());
            let is_explained = found.iter().any(Difference::loses_tool);
            found.extend(loading::merge_key(operation, is_lost && !is_explained));
        }
        found
    }

    /// Why the hub does not get the tool with these [`Self::differences`], in a few words. `None` when it does.
    pub fn lost_because(&self, differences: &[Difference]) -> Option<String> {
        if let Some(fatal) = self.fatal.first() {
            return Some(format!("the whole catalog is lost: {}", fatal.found));
        }
        let loss = differences.iter().find(|found| found.loses_tool())?;
        Some(loss.found.clone())
    }

    fn compare_operation(&self, operation: Operation<'_>) -> Vec<Difference> {
        let mut found = Vec::new();
        let arguments = Arguments::from_operation(operation.node);
        found.extend(self.names.check(operation));
        route::check(operation, &mut found);
        inputs::check(
            operation,
            &arguments,
            &mut self.inference.borrow_mut(),
            &mut found,
        );
        declaration::check(operation, &arguments, &mut found);
        found
    }
}

impl LoadFailure {
    /// The change after which the hub would get past this failure.
    pub fn fix(&self) -> &str {
        &self.fix
    }
}

impl fmt::Display for LoadFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.found)
    }
}

/// The operation in the document that the hub parses, unless a merge key brought it or its declaration.
fn as_parsed<'a>(operation: Operation<'_>, document: &'a Document) -> Option<Operation<'a>> {
    let item = document.root().get("paths")?.get(operation.path())?;
    let node: Node<'a> = item.get(operation.node.key())?;
    loading::is_declared(node).then_some(Operation {
        method: operation.method,
        item,
        node,
    })
}
