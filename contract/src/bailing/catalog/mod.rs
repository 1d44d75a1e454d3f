//! A provider's catalog: an OpenAPI document, some of whose operations are tools.
//!
//! ```
//! use hubspec_contract::bailing::catalog::{Catalog, Decision};
//!
//! let catalog = Catalog::parse(b"
//! openapi: 3.1.0
//! paths:
//!   /orders/{id}:
//!     get:
//!       operationId: order_get
//!       parameters: [{name: id, in: path, schema: {type: string}}]
//!       x-agent-capability: {version: 1, enabled: true, scope: order.read}
//! ")?;
//! let (tool, args) = (&catalog.tools()[0], serde_json::json!({"id": "A/7"}));
//! assert_eq!(tool.decide(&args)?, Decision::Allow);
//! assert_eq!(tool.request(&args)?.target, "/orders/A%2F7");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod authz_probe;
mod bundle;
mod conditions;
mod dialect;
mod error;
mod generated;
mod inputs;
mod keywords;
mod operation;
mod request;
mod response;
mod route;
mod schema_cache;
mod style;
pub mod subschemas;
mod template;
mod tool;
pub(crate) mod value_types;

use std::sync::{Arc, OnceLock};

pub use self::arguments::Parameter;
pub use self::authz_probe::AuthzProbe;
pub use self::conditions::{ConditionChecker, ConditionError};
pub use self::dialect::Dialect;
pub use self::error::InvalidArguments;
pub use self::inputs::{Input, Inputs, Malformed, ParameterLocation};
pub use self::keywords::TYPE_NAMES;
pub use self::operation::{MAX_NAME_CHARS, Operation, OperationId};
pub use self::request::{ToolRequest, is_bailing_header};
pub use self::response::{OutputMismatch, ResponseSchema};
use self::route::{Route, RouteIndex};
use self::schema_cache::SchemaCache;
pub use self::template::{declare_placeholder, placeholders};
pub use self::tool::{Decision, Tool};
pub use self::value_types::Types;
pub use crate::bailing::acc::Risk;
use crate::bailing::probe::MAX_CATALOG_BYTES;
use crate::document::{Document, MAX_EXPANSION_BYTES, Node, Position, Unreadable};

/// A valid catalog, and the tools that a conforming hub takes from it.
#[derive(Clone, Debug)]
pub struct Catalog {
    schemas: Arc<SchemaCache>,
    operations: Vec<OperationId>,
    tools: Vec<Tool>,
    malformed_tools: Vec<Tool>,
    /// The route of each operation. It is worked out on first use, as most catalogs are never asked.
    routes: OnceLock<RouteIndex>,
}

/// Why some bytes are no valid catalog. It reads as what was found, after "got".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidCatalog {
    /// The bytes are no JSON or YAML document.
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// The root is not a mapping. The text describes what it is.
    #[error("a document that is {0}, not a mapping")]
    Root(String),
    /// `openapi` is not a string that starts with `3.`. The text describes what it is.
    #[error("a document in which `openapi` is {0}")]
    Version(String, Position),
    /// `paths` is not a mapping. The text describes what it is.
    #[error("a document in which `paths` is {0}")]
    Paths(String, Position),
}

impl Catalog {
    /// Reads JSON or YAML, gzipped or not, of at most [`MAX_CATALOG_BYTES`]. An operation that is malformed,
    /// or whose declaration is invalid, is no tool and does not make the catalog invalid.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidCatalog> {
        let schemas = Arc::new(SchemaCache::new(Document::parse(bytes, MAX_CATALOG_BYTES)?));
        let document = &schemas.document;
        check(document)?;
        let mut checker = ConditionChecker::new(document);
        let operations: Vec<_> = operation::all(document).map(Operation::node_id).collect();
        let (mut tools, mut malformed_tools) = (Vec::with_capacity(operations.len()), Vec::new());
        for operation in operations.iter().map(|node_id| node_id.within(document)) {
            match Tool::from_operation(operation, &schemas) {
                Some(tool)
                    if operation.inputs().malformed.is_none()
                        && checker
                            .find_errors(operation, &tool.approval_when)
                            .is_empty() =>
                {
                    tools.push(tool)
                }
                tool => malformed_tools.extend(tool),
            }
        }
        Ok(Self {
            schemas,
            operations,
            tools,
            malformed_tools,
            routes: OnceLock::new(),
        })
    }

    /// The tools, in the order of the document. Two may share a name.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The operations that would be tools, but for [`Malformed`] inputs or a [`ConditionError`]. No conforming hub
    /// lists or calls them.
    pub fn malformed_tools(&self) -> &[Tool] {
        &self.malformed_tools
    }

    /// The tool with this name, unless there are several: nobody can tell which of those is meant.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        let mut named = self.tools.iter().filter(|tool| tool.name == name);
        named.next().filter(|_| named.next().is_none())
    }

    /// The dedicated endpoint of the authorization probe: the root's, or else the first marked operation.
    pub fn authz_probe(&self) -> Option<AuthzProbe<'_>> {
        AuthzProbe::from_catalog(self)
    }

    /// Every operation in `paths`, tool or not.
    pub fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        let node_ids = self.operations.iter();
        node_ids.map(|node_id| node_id.within(self.document()))
    }

    /// The operations to which some router could send this request.
    pub fn operations_reached(
        &self,
        method: &str,
        target: &str,
    ) -> impl Iterator<Item = Operation<'_>> + use<'_> {
        let (method, sent) = (method.to_ascii_uppercase(), Route::new(target));
        let indexes = self.routes().find_reached(&sent).into_iter();
        indexes
            .map(|index| self.operations[index].within(self.document()))
            .filter(move |operation| operation.method == method)
    }

    /// The members of `paths` as written, without extensions.
    pub fn path_items(&self) -> impl Iterator<Item = Node<'_>> {
        operation::path_items(self.document())
    }

    /// The whole document, as written.
    pub fn document(&self) -> &Document {
        &self.schemas.document
    }

    fn routes(&self) -> &RouteIndex {
        let route = |operation: Operation<'_>| Route::new(operation.path());
        self.routes
            .get_or_init(|| RouteIndex::new(self.operations().map(route).collect()))
    }
}

impl InvalidCatalog {
    /// Whether the catalog was rejected for its size, and so never read.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Unreadable(Unreadable::TooLarge(_)))
    }

    /// Where in the text the fault is.
    pub fn position(&self) -> Position {
        match self {
            Self::Unreadable(unreadable) => unreadable.position(),
            Self::Root(_) => Position::START,
            Self::Version(_, at) | Self::Paths(_, at) => *at,
        }
    }
}

fn check(document: &Document) -> Result<(), InvalidCatalog> {
    let root = document.root();
    let position = |node: Node<'_>| document.positions(&[node.node_id()])[0];
    let field =
        |key, fits: fn(Node<'_>) -> bool, invalid: fn(String, Position) -> InvalidCatalog| {
            match root.get(key) {
                Some(node) if fits(node) => Ok(()),
                Some(node) => Err(invalid(node.describe(), position(node))),
                None => Err(invalid("missing".to_owned(), position(root))),
            }
        };
    if !root.is_object() {
        // A scalar at the root may be a target's data, so it is not quoted.
        let kind = if root.is_array() {
            "an array"
        } else {
            "a single value"
        };
        return Err(InvalidCatalog::Root(kind.to_owned()));
    }
    field(
        "openapi",
        |node| node.as_str().is_some_and(|text| text.starts_with("3.")),
        InvalidCatalog::Version,
    )?;
    field("paths", |node| node.is_mapping(), InvalidCatalog::Paths)?;
    // References to one path item multiply its operations, as aliases would.
    let mut expansion = 0;
    for item in operation::path_items(document).filter(|item| item.reference().is_some()) {
        expansion += item.resolve().map_or(0, Node::weight);
        if expansion > MAX_EXPANSION_BYTES {
            return Err(Unreadable::Expansion(position(item)).into());
        }
    }
    Ok(())
}
