//! Makes paths relative to the root of the Git repository, as GitHub needs them in SARIF.

use std::path::Path;

/// The path of `file` from the root of the repository that holds the working directory. `None` if it is not in there.
pub(super) fn resolve_from_root(file: &str) -> Option<String> {
    let working_directory = Path::new(".").canonicalize().ok()?;
    // In a linked worktree, `.git` is a file.
    let mut ancestors = working_directory.ancestors();
    let root = ancestors.find(|directory| directory.join(".git").exists())?;
    let path = Path::new(file).canonicalize().ok()?;
    Some(path.strip_prefix(root).ok()?.to_str()?.to_owned())
}
