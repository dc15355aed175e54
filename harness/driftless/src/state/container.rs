//! What kind of collection a type is. serde shows only a collection's elements, so the type's name
//! is the evidence.
//!
//! Names are matched by their last segment where possible, since std moves types between modules
//! and a digest must be the same under every compiler.

use std::any::type_name;
use std::cell::Cell;
use std::mem::{size_of, size_of_val};

/// Types that serialize exactly as their type argument does.
const POINTERS: &[&str] = &[
    "Arc",
    "Box",
    "Cell",
    "Cow",
    "Mutex",
    "Rc",
    "RefCell",
    "RwLock",
    "SerializeAsWrap",
];
/// Iterator adapters that neither add an order nor depend on one, unlike `Chain` or `Take`.
const ADAPTERS: &[&str] = &["Cloned", "Copied", "Filter", "FilterMap", "Map"];
/// Parts of the paths of modules that hold only hash tables and their iterators.
const HASH_MODULES: &[&str] = &[
    "::hash::map::",
    "::hash::set::",
    "::hash_map::",
    "::hash_set::",
    "::hash_trie_map::",
    "::hash_trie_set::",
    "bimap::hash::",
    "dashmap::",
    "hashbrown::",
    "intmap::",
];
const INSERTION_WORDS: &[&str] = &["Index", "Insertion", "Linked", "Lru", "Ordered"];
const SORTED_WORDS: &[&str] = &["LiteMap", "OrdMap", "Sorted", "Tree", "Trie"];
/// Crates with a dynamic `Value`, whose maps may keep insertion order under one and the same name.
const DOCUMENT_CRATES: &[&str] = &[
    "bson::",
    "ron::",
    "serde_json::",
    "serde_norway::",
    "serde_yaml",
    "serde_yml::",
    "toml::",
];
/// The least that an `IndexMap` takes: a vector, a hash table and a seed. A B-tree takes 3 words.
const INDEX_MAP_BYTES: usize = 7 * size_of::<usize>() + 8;
const CACHE_SLOTS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Container {
    /// A hash table, or an iterator over one. Its order is arbitrary.
    Hashed,
    /// A map that keeps its entries in the order in which they came.
    InsertionOrdered,
    /// A type of one of the [`DOCUMENT_CRATES`].
    Document,
    Tuple,
    /// Anything else, which includes every type that hides the collection inside it.
    Other,
}

impl Container {
    /// Reading a name takes longer than digesting a small collection, so answers are cached.
    #[inline]
    pub(super) fn named(name: &'static str) -> Self {
        thread_local! {
            static CACHE: [Cell<(&'static str, Container)>; CACHE_SLOTS] =
                const { [const { Cell::new(("", Container::Other)) }; CACHE_SLOTS] };
        }
        CACHE.with(|cache| {
            let slot = &cache[(name.as_ptr() as usize / 8 + name.len()) % CACHE_SLOTS];
            if !std::ptr::eq(slot.get().0, name) {
                slot.set((name, Self::read(name)));
            }
            slot.get().1
        })
    }

    #[cold]
    fn read(full_name: &str) -> Self {
        let full_name = full_name.trim_start_matches('&');
        if let Some(target) = full_name.strip_prefix("mut ") {
            return Self::read(target);
        }
        let end = full_name.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
        let (path, rest) = full_name.split_at(end.unwrap_or(full_name.len()));
        let name = path.rsplit("::").next().unwrap_or(path);
        let arguments = rest.strip_prefix('<').map(without_markers);
        let is_adapter = path.starts_with("core::iter::") && ADAPTERS.contains(&name);
        let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let is_map = name.ends_with("Map") || name.ends_with("Cache");
        match arguments {
            Some(inner) if is_adapter || POINTERS.contains(&name) => Self::read(inner),
            _ if full_name.starts_with('(') => Self::Tuple,
            _ if DOCUMENT_CRATES.iter().any(|each| path.starts_with(each)) => Self::Document,
            _ if says(INSERTION_WORDS) && is_map => Self::InsertionOrdered,
            _ if says(INSERTION_WORDS) => Self::Other,
            _ if HASH_MODULES.iter().any(|module| path.contains(module)) => Self::Hashed,
            _ if says(SORTED_WORDS) => Self::Other,
            _ if name.ends_with("HashMap") || name.ends_with("HashSet") => Self::Hashed,
            // A game's `TileMap` may hide a hash table. A `Map<K, V>` is a container of its own.
            Some(arguments) if is_map && has_several(arguments) => Self::InsertionOrdered,
            _ => Self::Other,
        }
    }
}

/// Whether this is an entry of a document's map that keeps insertion order, as `serde_json`'s does
/// with `preserve_order`. A feature changes no name, but it makes `Value` as large as an `IndexMap`.
#[inline]
pub(super) fn is_ordered_document_entry<K: ?Sized, V: ?Sized>(value: &V) -> bool {
    let (key_type, value_type) = (type_name::<K>(), type_name::<V>());
    size_of_val(value) >= INDEX_MAP_BYTES
        && (key_type == type_name::<String>() || key_type == value_type)
        && Container::named(value_type) == Container::Document
}

/// Skips the lifetime that only newer compilers print, and the raw lock of `parking_lot`.
fn without_markers(arguments: &str) -> &str {
    match arguments.split_once(", ") {
        Some((first, rest)) if first.starts_with('\'') || first.starts_with("parking_lot::raw") => {
            without_markers(rest)
        }
        _ => arguments,
    }
}

/// Whether a list of type arguments has a comma outside any brackets.
fn has_several(arguments: &str) -> bool {
    let mut depth = 0;
    for byte in arguments.bytes() {
        match byte {
            b'<' | b'(' | b'[' => depth += 1,
            b'>' | b')' | b']' if depth == 0 => return false,
            b'>' | b')' | b']' => depth -= 1,
            b',' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_alike_under_old_and_new_compilers() {
        for name in [
            "alloc::borrow::Cow<im::hash::set::HashSet<u8>>",
            "alloc::borrow::Cow<'_, im::hash::set::HashSet<u8>>",
            "std::sync::mutex::Mutex<scc::HashSet<u8>>",
            "&mut std::sync::poison::mutex::Mutex<scc::HashSet<u8>>",
            "lock_api::mutex::Mutex<parking_lot::raw_mutex::RawMutex, scc::HashSet<u8>>",
        ] {
            assert_eq!(Container::named(name), Container::Hashed, "{name}");
        }
    }

    #[test]
    fn a_name_that_only_mentions_hashing_is_no_hash_table() {
        for name in [
            "game::spatial_hash::Cells",
            "game::hash::Hash",
            "game::SortedHashSet<u8>",
            "game::Queue<std::collections::hash::set::HashSet<u8>>",
            "[std::collections::hash::set::HashSet<u8>; 2]",
            "hashlink::linked_hash_set::LinkedHashSet<u8>",
            "game::TileMap<(u8, u8)>",
        ] {
            assert_eq!(Container::named(name), Container::Other, "{name}");
        }
    }
}
