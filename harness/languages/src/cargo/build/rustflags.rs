//! The rustflags that the user's own builds get.
//!
//! Cargo picks them from variables, config files, the files that those include, and `cfg` tables
//! whose conditions depend on the flags themselves. No stable command prints the result, but build
//! scripts are given it. So cargo checks a tiny package whose build script reports what it got.

use std::process::Command;

use cargo_metadata::Message;
use driftless_core::error::{Error, Result};
use driftless_core::os::files;

use super::store::Store;
use crate::cargo::command;

const PACKAGE: [(&str, &str); 3] = [
    (
        "Cargo.toml",
        "[package]\nname = 'driftless-rustflags'\nversion = '0.0.0'\nedition = '2021'\n\
         [lib]\npath = 'lib.rs'\n[workspace]\n",
    ),
    ("lib.rs", "//! Empty.\n#![no_std]\n"),
    (
        "build.rs",
        r#"fn main() {
    let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap();
    println!("cargo:rustc-env=FLAGS={flags}");
    println!("cargo:rerun-if-changed=build.rs");
}
"#,
    ),
];

/// The flags for `target`. `cargo` starts in the workspace's root, where it finds the config.
pub(super) fn ask(mut cargo: Command, target: &str, store: &Store) -> Result<Vec<String>> {
    let package = store.target_dir().with_file_name("rustflags");
    for (name, text) in PACKAGE {
        files::write_if_changed(&package.join(name), text)?;
    }
    cargo.args([
        "check",
        "--message-format=json-render-diagnostics",
        "--target",
        target,
    ]);
    cargo.arg("--manifest-path").arg(package.join("Cargo.toml"));
    store.direct(&mut cargo);
    // The status does not matter: the script has run before a missing std can fail the library.
    let output = command::output(cargo)?;
    let flags = Message::parse_stream(&output.stdout[..]).find_map(|message| match message {
        Ok(Message::BuildScriptExecuted(script)) => {
            script.env.into_iter().find(|(name, _)| name == "FLAGS")
        }
        _ => None,
    });
    let Some((_, flags)) = flags else {
        return Err(Error::Unable(format!(
            "cargo cannot work out the rustflags for {target}:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        )));
    };
    Ok(flags.split_terminator('\x1f').map(str::to_owned).collect())
}
