//! Finds a YAML value that goes on over a line with too little indentation.
//!
//! Many parsers let that pass, and so does ours. YAML 1.2 does not, and neither does JavaScript's `yaml` package.

use std::ops::Range;

/// Whether the quoted text or flow collection at `value` has a line that is not indented past its parent. `key`
/// is where its key starts, and is `None` for an item of a list.
pub(super) fn is_under_indented(text: &str, key: Option<usize>, value: Range<usize>) -> bool {
    let written = text.get(value.clone()).unwrap_or_default();
    let is_flow = written.starts_with(['[', '{']);
    if !(is_flow || written.starts_with(['"', '\''])) || !written.contains('\n') {
        return false;
    }
    let before = &text[..key.unwrap_or(value.start)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    let indentation = &line[..line.len() - line.trim_start_matches([' ', '-']).len()];
    let Some(parent) = key.map_or(indentation.rfind('-'), |_| Some(indentation.len())) else {
        return false;
    };
    written.lines().skip(1).any(|line| {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        // That package lets the closing bracket stand right under the key.
        let is_exempt = is_flow
            && (content.starts_with('#')
                || (indent == parent && matches!(content.trim(), "]" | "}")));
        indent <= parent && !content.trim().is_empty() && !is_exempt
    })
}
