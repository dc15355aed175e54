//! The folders of each crate form layers: none imports one that imports it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use driftless_core::os::files;
use syn::visit::Visit;

type Module = Vec<String>;

/// The paths that one file's `use` items name, outside its tests.
#[derive(Default)]
struct Imports(Vec<Module>);

impl Imports {
    fn add(&mut self, tree: &syn::UseTree, mut path: Module) {
        match tree {
            syn::UseTree::Path(it) => {
                path.push(it.ident.to_string());
                self.add(&it.tree, path);
            }
            syn::UseTree::Group(it) => it.items.iter().for_each(|it| self.add(it, path.clone())),
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.0.push([path, vec![ident.to_string()]].concat());
            }
            syn::UseTree::Glob(_) => self.0.push(path),
        }
    }
}

impl Visit<'_> for Imports {
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add(&item.tree, Vec::new());
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(
            path.segments
                .iter()
                .map(|it| it.ident.to_string())
                .collect(),
        );
        syn::visit::visit_path(self, path);
    }
}

/// From the crate's root. None for a path into another crate, or into the module itself.
fn absolute(from: &Module, path: &Module) -> Option<Module> {
    let ups = path.iter().take_while(|it| *it == "super").count();
    match path.first()?.as_str() {
        "crate" => Some(path[1..].to_vec()),
        "super" => Some([&from[..from.len().checked_sub(ups)?], &path[ups..]].concat()),
        _ => None,
    }
}

/// For each folder, the folders beside it that it imports.
fn arrows(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut arrows = BTreeMap::<_, BTreeSet<_>>::new();
    for file in files::under(source, "rs").unwrap() {
        let name = files::relative(&file.with_extension(""), source);
        let from = Vec::from_iter(name.trim_end_matches("/mod").split('/').map(str::to_owned));
        let mut imports = Imports::default();
        if !from.iter().any(|it| it == "tests") {
            imports.visit_file(&syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap());
        }
        for to in imports.0.iter().filter_map(|path| absolute(&from, path)) {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            let folder = |it: &Module| {
                Some(it.get(..=shared)?.join("/")).filter(|it| source.join(it).is_dir())
            };
            if let (Some(from), Some(to)) = (folder(&from), folder(&to)) {
                arrows.entry(from).or_default().insert(to);
            }
        }
    }
    arrows
}

/// What is left once all that cannot be in a circle has been peeled off.
fn circles(mut arrows: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    for _ in 0..arrows.len() {
        let left = BTreeSet::from_iter(arrows.keys().cloned());
        arrows
            .values_mut()
            .for_each(|to| to.retain(|it| left.contains(it)));
        arrows.retain(|_, to| !to.is_empty());
    }
    arrows
}

#[test]
fn no_folder_imports_in_a_circle() {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for entry in harness.read_dir().unwrap() {
        let source = entry.unwrap().path().join("src");
        assert_eq!(circles(arrows(&source)), BTreeMap::new(), "in {source:?}");
    }
}

#[test]
fn a_planted_circle_is_found() {
    let source = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("a/mod.rs", "use crate::{b::B, d::D};"),
        ("b/inner.rs", "fn f() { super::super::c::g() }"),
        ("c/mod.rs", "use super::a;"),
        ("d/mod.rs", "mod tests { use crate::a; }"),
    ] {
        files::write(&source.path().join(file), text).unwrap();
    }
    assert_eq!(
        Vec::from_iter(circles(arrows(source.path())).into_keys()),
        ["a", "b", "c"]
    );
}
