//! Which functions a binary refers to.

use std::collections::BTreeSet;
use std::path::Path;

use object::{Object, ObjectSymbol};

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
    fn a_file_of_another_format_has_no_symbols() {
        let text = Path::new(env!("CARGO_MANIFEST_DIR")).join("LICENSE-MIT");
        assert_eq!(imports(&text, &["malloc"]), [""; 0]);
    }
}
