//! What keeps BailingHub from loading a catalog, or from finding an operation in it.

use super::arguments::{Arguments, body_schema};
use super::difference::{Difference, Effect};
use super::javascript::{defined, is_blank, is_iterable, truthy};
use crate::bailing::acc;
use crate::bailing::catalog::{Catalog, Operation};
use crate::document::{BrokenReference, Document, JAVASCRIPT_ALIAS_LIMIT, Node, Unreadable, brief};

const UNMERGE: &str = "Write the merged fields out, or use an alias for the whole value.";

/// Why the hub cannot parse the document's text.
pub(super) fn compare_text(document: &Document) -> Vec<Difference> {
    let fatal = |topic, at| Difference::new(topic, at, Effect::LosesCatalog);
    let mut found = Vec::new();
    if document.is_utf16() {
        found.push(
            fatal("encoding", document.root())
                .expected("text in UTF-8")
                .found("text in UTF-16")
                .fix("Save the catalog as UTF-8."),
        );
    }
    // The hub trims the text, which moves the first key out of line with the others.
    if document.starts_with_indented_key() {
        found.push(
            fatal("indentation", document.root())
                .expected("YAML that starts in the first column")
                .found("YAML whose first line is indented")
                .fix(
                    "Remove the indentation that all lines share, or add `---` as the first line.",
                ),
        );
    }
    if let Some(value) = document.under_indented() {
        found.push(
            fatal("continuation", value)
                .expected("each later line of a YAML value to be indented past its key")
                .found("a YAML value in quotes or brackets with a line that is indented too little")
                .fix("Indent the value's later lines with spaces, further than its key."),
        );
    }
    if let Some(anchor) = document.overused_anchor() {
        let limit = JAVASCRIPT_ALIAS_LIMIT;
        found.push(
            fatal("aliases", anchor)
                .expected(format!("fewer than {limit} aliases of each YAML anchor"))
                .found(format!("a YAML anchor with {limit} or more aliases, directly or through nesting"))
                .fix("Publish the catalog as JSON, or write the anchor's value out where it is used."),
        );
    }
    found
}

/// The document can be parsed only by a reader that knows merge keys.
pub(super) fn compare_merges(document: &Document, unreadable: &Unreadable) -> Difference {
    Difference::new("merge-keys", document.root(), Effect::LosesCatalog)
        .expected("YAML 1.2, in which `<<` is an ordinary key")
        .found(unreadable.to_string())
        .fix(UNMERGE)
}

/// The values on which the hub's compiler throws.
pub(super) fn compare_paths(document: &Document) -> Vec<Difference> {
    let mut found = Vec::new();
    for item in document
        .root()
        .get("paths")
        .into_iter()
        .flat_map(Node::members)
    {
        if item.is_null() {
            let path = brief(item.key());
            found.push(
                Difference::new(format!("paths.{path}"), item, Effect::LosesCatalog)
                    .expected("an object under each path")
                    .found(format!("null under the path `{path}`"))
                    .fix("Remove the path, or write {}."),
            );
        }
        found.extend(
            item.children()
                .filter_map(|operation| not_iterable(item, operation)),
        );
    }
    found
}

/// Whether the hub goes on to read this operation's inputs. It does so for many an invalid declaration.
pub(super) fn is_declared(operation: Node<'_>) -> bool {
    operation.get(acc::KEY).is_some_and(|declaration| {
        let timeout = declaration
            .get("execution")
            .and_then(|execution| execution.get("timeout_ms"));
        declaration.says("enabled")
            && !operation.says("deprecated")
            && declaration
                .get("scope")
                .is_some_and(|scope| !is_blank(scope))
            && timeout.is_none_or(|timeout| timeout.as_number().is_some())
    })
}

fn not_iterable(item: Node<'_>, operation: Node<'_>) -> Option<Difference> {
    let throws = |node: &Node<'_>| !is_iterable(*node);
    let in_body = || {
        let body = body_schema(operation)?;
        let required = defined(body, "required").filter(throws)?;
        truthy(body, "properties")?;
        Arguments::from_operation(operation)
            .misplaced
            .is_empty()
            .then_some(required)
    };
    let (node, part, expected) = match defined(operation, "parameters").filter(throws) {
        Some(parameters) => (parameters, "`parameters`", "an array"),
        None => (
            in_body()?,
            "the body schema's `required`",
            "an array of property names",
        ),
    };
    let (method, path) = (brief(operation.key()).to_uppercase(), brief(item.key()));
    is_declared(operation).then(|| {
        Difference::new(format!("paths.{path}.{method}"), node, Effect::LosesCatalog)
            .expected(format!("{part} to be {expected}"))
            .found(format!("{} as {part} of {method} {path}", node.describe()))
            .fix(format!("Make {part} {expected}."))
    })
}

/// The paths in other files, and the declarations that a repeated key of JSON replaces.
pub(super) fn unseen(catalog: &Catalog) -> Vec<Difference> {
    let external = catalog
        .path_items()
        .filter(|item| matches!(item.resolve(), Err(BrokenReference::External)))
        .map(|item| {
            let (path, file) = (
                brief(item.key()),
                brief(item.reference().unwrap_or_default()),
            );
            Difference::new(
                format!("paths.{path}"),
                item,
                Effect::Other("loses every tool there"),
            )
            .expected("the operations written out under their path")
            .found(format!("a `$ref` from `{path}` to the file `{file}`"))
            .fix("Publish the catalog as one file, with each operation under its path.")
        });
    let replaced = catalog
        .document()
        .replaced()
        .filter(|member| holds_declaration(*member));
    let replaced = replaced.map(|member| {
        let key = brief(member.key());
        Difference::new(
            format!("repeated.{key}"),
            member,
            Effect::Other("loses this declaration"),
        )
        .expected("each key once in its object")
        .found(format!("the key `{key}` again further on"))
        .fix("Join the two into one.")
    });
    external.chain(replaced).collect()
}

/// A merge key in the parts of `operation` that the hub reads.
pub(super) fn merge_key(operation: Operation<'_>, loses_tool: bool) -> Option<Difference> {
    fn within(node: Node<'_>) -> Option<Node<'_>> {
        Some(node)
            .filter(|node| node.is_merged())
            .or_else(|| node.children().find_map(within))
    }
    let mut parts = [acc::KEY, "parameters", "requestBody"].into_iter();
    let merged = [operation.item, operation.node]
        .into_iter()
        .find(|node| node.is_merged())
        .or_else(|| parts.find_map(|part| within(operation.node.get(part)?)));
    let (at, effect) = match loses_tool {
        true => (merged.unwrap_or(operation.item), Effect::LosesTool),
        false => (merged?, Effect::Other("does not see the merged fields")),
    };
    let difference = Difference::new("merge-key", at, effect)
        .expected("YAML 1.2, which has no merge key")
        .found("fields that come from the merge key `<<`");
    Some(difference.fix(UNMERGE))
}

/// Whether `member` is a declaration, or the operation, path or `paths` that has one.
fn holds_declaration(member: Node<'_>) -> bool {
    member.key() == acc::KEY || member.members().any(holds_declaration)
}
