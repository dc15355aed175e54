//! Which functions a binary refers to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::{Object, ObjectSymbol, RelocationTarget};

/// Those of `names` that an ELF binary imports. None for any other file.
pub fn imports(binary: &Path, names: &[&str]) -> Vec<String> {
    let bytes = std::fs::read(binary).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else {
        return Vec::new();
    };
    let symbols = file.dynamic_symbols().filter(ObjectSymbol::is_undefined);
    let present: BTreeSet<_> = symbols
        .filter_map(|symbol| symbol.name().ok())
        .filter(|name| names.contains(name))
        .collect();
    names
        .iter()
        .filter(|name| present.contains(*name))
        .map(|&name| name.to_owned())
        .collect()
}

/// Where a position-independent ELF binary keeps a pointer to one of `names` that it defines itself,
/// as an offset from its header.
pub fn pointers_to(binary: &Path, names: &[&str]) -> Vec<(String, u64)> {
    let bytes = std::fs::read(binary).unwrap_or_default();
    let Ok(file) = object::File::parse(&*bytes) else {
        return Vec::new();
    };
    let defined: BTreeMap<_, _> = (file.symbols().filter(ObjectSymbol::is_definition))
        .filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?)))
        .filter(|(_, name)| names.contains(name))
        .collect();
    let relocations = file.dynamic_relocations().into_iter().flatten();
    relocations
        .filter(|(_, it)| it.target() == RelocationTarget::Absolute)
        .filter_map(|(place, it)| Some((defined.get(&(it.addend() as u64))?.to_string(), place)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn only_symbols_that_a_binary_has_are_listed() {
        let this_test = std::env::current_exe().unwrap();
        assert_eq!(
            imports(&this_test, &["no_such_function", "malloc"]),
            ["malloc"]
        );
    }

    #[test]
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    fn a_pointer_to_a_function_of_the_binary_is_found() {
        std::hint::black_box(std::hint::black_box(5_f64).cbrt());
        let this_test = std::env::current_exe().unwrap();
        let found = pointers_to(&this_test, &["cbrt", "malloc"]);
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.0)), ["cbrt"]);
    }

    #[test]
    fn a_file_of_another_format_has_no_symbols() {
        let text = Path::new(env!("CARGO_MANIFEST_DIR")).join("LICENSE-MIT");
        assert_eq!(imports(&text, &["malloc"]), [""; 0]);
    }
}
