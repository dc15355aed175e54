//! The platforms that come with driftless.

use driftless_core::error::{Error, Result};

macro_rules! templates {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../templates/platforms/", $name, ".toml")))),*]
    };
}

/// The name and the file of each.
pub fn known() -> &'static [(&'static str, &'static str)] {
    templates!(
        "host",
        "arm64",
        "dev",
        "i586",
        "i686",
        "macos",
        "macos-intel",
        "native",
        "nightly",
        "no-fma",
        "ppc64le",
        "rust-1.80",
        "rust-1.85",
        "s390x",
        "wasm",
        "web",
        "windows",
        "windows-arm64",
        "wine"
    )
}

/// The file of the known platform with this name.
pub fn template(known: &[(&str, &'static str)], name: &str) -> Result<&'static str> {
    let found = known.iter().find(|known| known.0 == name);
    found.map(|known| known.1).ok_or_else(|| {
        let names = Vec::from_iter(known.iter().map(|known| known.0)).join(", ");
        Error::Input(format!(
            "`{name}` is not a known platform; write its file in platforms/, or choose from {names}"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::Platform;

    #[test]
    fn every_template_is_listed_and_valid() {
        let parse = |&(name, text)| Platform::parse(name, text).unwrap();
        let listed: Vec<_> = known().iter().map(parse).collect();
        let templates = concat!(env!("CARGO_MANIFEST_DIR"), "/templates");
        assert_eq!(Platform::load_all(templates.as_ref()).unwrap(), listed);
    }
}
