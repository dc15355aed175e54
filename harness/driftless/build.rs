//! Bakes the facts of this build into the library, so that the process can say what it really is.

use std::env;
use std::process::Command;

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    let rustc = Command::new(variable("RUSTC")).arg("--version").output();
    let version = rustc.expect("cargo names a compiler that runs").stdout;
    let facts = [
        ("COMPILER", String::from_utf8_lossy(&version).into_owned()),
        ("TARGET", variable("TARGET")),
        ("TARGET_FEATURES", variable("CARGO_CFG_TARGET_FEATURE")),
    ];
    for (name, value) in facts {
        println!("cargo:rustc-env=DRIFTLESS_{name}={}", value.trim());
    }
    println!("cargo:rerun-if-changed=build.rs");
}
