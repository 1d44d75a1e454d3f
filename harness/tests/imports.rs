//! Sibling modules import each other in one direction only, in every crate. A module may use the items of its parent,
//! which is how Rust splits one type over several files. In `cases/` that is excluded too.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// A module or an item, from the crate's root on.
type Name = Vec<String>;
/// The modules that each module imports.
type Graph = BTreeMap<Name, BTreeSet<Name>>;

#[derive(Default)]
struct Module {
    /// Every path in the file, as it is written.
    paths: Vec<Name>,
    /// What each name that `use` brings in stands for.
    imports: BTreeMap<String, Name>,
}

#[derive(Default)]
struct Crate(BTreeMap<Name, Module>);

impl Module {
    /// Reads tokens, so that a path inside a macro counts, and one in a comment or a string does not.
    fn scan(&mut self, tokens: TokenStream, prefix: &[String], in_use_list: bool) {
        let (mut path, mut is_use) = (prefix.to_vec(), in_use_list);
        let (mut colons, mut is_alias) = (2, false);
        for token in tokens.into_iter().map(Some).chain([None]) {
            let text = match &token {
                Some(TokenTree::Group(_)) | None => String::new(),
                Some(token) => token.to_string(),
            };
            match token {
                Some(TokenTree::Punct(_)) if text == ":" => colons += 1,
                Some(TokenTree::Ident(_)) if text == "as" && is_use => is_alias = true,
                Some(TokenTree::Ident(_)) if is_alias => {
                    self.imports.insert(text, path.clone());
                    is_alias = false;
                }
                Some(TokenTree::Ident(_)) if colons == 2 && text != "use" => {
                    path.extend((text != "self" || path.is_empty()).then_some(text));
                    colons = 0;
                }
                Some(TokenTree::Punct(_)) if text == "*" && is_use => path.push(text),
                Some(TokenTree::Group(list)) if colons == 2 && is_use => {
                    self.scan(list.stream(), &std::mem::take(&mut path), true);
                }
                Some(TokenTree::Group(_)) if path == ["tests"] => path.clear(),
                token => {
                    self.note(std::mem::replace(&mut path, prefix.to_vec()), is_use);
                    is_use = in_use_list || text == "use" || is_use && text != ";";
                    colons = 2;
                    match token {
                        Some(TokenTree::Group(group)) => self.scan(group.stream(), &[], false),
                        Some(TokenTree::Ident(_)) if text != "use" => {
                            (path, colons) = (vec![text], 0)
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    fn note(&mut self, path: Name, is_use: bool) {
        if let Some(last) = path.last().filter(|_| is_use) {
            self.imports.insert(last.clone(), path.clone());
        }
        // A path that ends at `crate` or `super` names no item, as in `pub(super)`.
        if path.len() > 1 {
            self.paths.push(path);
        }
    }
}

impl Crate {
    fn add(&mut self, name: Name, source: &str) {
        let module = self.0.entry(name).or_default();
        module.scan(source.parse().unwrap(), &[], false);
    }

    fn read(&mut self, directory: &Path, parent: &[String]) {
        for path in directory
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let mut name = parent.to_vec();
            name.extend((stem != "mod" && stem != "lib").then(|| stem.to_owned()));
            if path.is_dir() {
                self.read(&path, &name);
            } else if path.extension().is_some_and(|it| it == "rs") {
                self.add(name, &std::fs::read_to_string(path).unwrap());
            }
        }
    }

    /// The module that `path` leads to from `at`, through any re-exports, and whether `path` names an item in it.
    fn resolve(&self, at: &Name, path: &[String]) -> Option<(Name, bool)> {
        let mut at = at.clone();
        for (position, segment) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(segment)].concat();
            let imported = self.0[&at]
                .imports
                .get(segment)
                .filter(|it| it[0] != *segment);
            match (segment.as_str(), imported) {
                ("crate", _) => at.clear(),
                ("super", _) => drop(at.pop()),
                ("self", _) => {}
                _ if self.0.contains_key(&child) => at = child,
                (_, Some(imported)) => match self.resolve(&at, imported)? {
                    (module, false) => at = module,
                    item => return Some(item),
                },
                _ if position == 0 => return None,
                // `pub use model::*` is the only glob re-export of the workspace's crate roots.
                _ if at.is_empty()
                    && let Some(glob) = self.0[&at].imports.get("*") =>
                {
                    return Some((glob[..glob.len() - 1].to_vec(), true));
                }
                _ => return Some((at, true)),
            }
        }
        Some((at, false))
    }

    fn used_by(&self, name: &Name) -> BTreeSet<Name> {
        let resolved = self.0[name]
            .paths
            .iter()
            .filter_map(|path| self.resolve(name, path));
        let items = resolved.filter(|(module, is_item)| *is_item && module != name);
        items.map(|(module, _)| module).collect()
    }

    fn build_file_graph(&self) -> Graph {
        let edges = |name: &Name| (name.clone(), self.used_by(name));
        self.0.keys().map(edges).collect()
    }

    /// Each import as an edge between the two siblings that contain its ends.
    fn build_sibling_graph(&self) -> Graph {
        let mut graph: Graph = self.0.keys().map(|it| (it.clone(), [].into())).collect();
        for (from, targets) in self.build_file_graph() {
            for to in targets {
                if let Some(depth) = from.iter().zip(&to).position(|(left, right)| left != right) {
                    let edges = graph.get_mut(&from[..=depth]).unwrap();
                    edges.insert(to[..=depth].to_vec());
                }
            }
        }
        graph
    }
}

/// The shortest circle through each module that is on one, unless an earlier circle has that module.
fn find_circles(uses: &Graph) -> Vec<String> {
    let mut circles = Vec::<Vec<&Name>>::new();
    for start in uses.keys() {
        let (mut ways, mut seen) = (
            std::collections::VecDeque::from([vec![start]]),
            BTreeSet::new(),
        );
        while let Some(way) = ways
            .pop_front()
            .filter(|_| !circles.concat().contains(&start))
        {
            let next = &uses[way[way.len() - 1]];
            circles.extend(next.contains(start).then(|| [&way[..], &[start]].concat()));
            let unseen = next.iter().filter(|it| seen.insert(*it));
            ways.extend(unseen.map(|it| [&way[..], &[it]].concat()));
        }
    }
    let shown = |circle: Vec<&Name>| circle.iter().map(|it| it.join("::")).collect::<Vec<_>>();
    circles
        .into_iter()
        .map(|it| shown(it).join(" -> "))
        .collect()
}

#[test]
fn no_crate_has_an_import_circle() {
    let mut circles = Vec::new();
    let mut crate_count = 0;
    for entry in common::repository().read_dir().unwrap() {
        let source_directory = entry.unwrap().path().join("src");
        if source_directory.join("lib.rs").exists() {
            let mut parsed = Crate::default();
            parsed.read(&source_directory, &[]);
            let locate = |circle| format!("{}: {circle}", source_directory.display());
            let graph = match source_directory.ends_with("cases/src") {
                true => parsed.build_file_graph(),
                false => parsed.build_sibling_graph(),
            };
            circles.extend(find_circles(&graph).into_iter().map(locate));
            crate_count += 1;
        }
    }
    assert!(crate_count >= 10, "found {crate_count} crates");
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    for (engine, is_circle) in [
        ("use super::case::RULE;", true),
        (
            "use crate::{suite::{self as s}}; const A: u8 = s::case::RULE;",
            true,
        ),
        (
            "use super::{case, rules}; fn f() { format!(\"{}\", case::RULE); }",
            true,
        ),
        ("fn f(x: crate::Exported) {}", true),
        ("use super::case::*;", true),
        (
            "use super::rules::RULE; /** See super::case::RULE. */ pub(super) fn f() {}",
            false,
        ),
        (
            "#[cfg(test)] mod tests { use crate::suite::case::RULE; }",
            false,
        ),
    ] {
        let mut sample = Crate::default();
        for (name, source) in [
            ("", "pub use suite::case::Exported;"),
            ("suite", "fn all() { case::cases() }"),
            ("suite rules", ""),
            ("suite case", "use super::engine::send;"),
            ("suite engine", engine),
        ] {
            sample.add(name.split_whitespace().map(str::to_owned).collect(), source);
        }
        let expected = is_circle.then_some("suite::case -> suite::engine -> suite::case");
        for graph in [sample.build_file_graph(), sample.build_sibling_graph()] {
            assert_eq!(find_circles(&graph), Vec::from_iter(expected), "{engine}");
        }
    }
}
