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

    // The CLI asks by variables and not by features, which an old release's library would lack.
    println!("cargo:rustc-check-cfg=cfg(interposes, varies, probes, logs)");
    let is_asked = |name| {
        println!("cargo:rerun-if-env-changed={name}");
        env::var_os(name)
            .or(env::var_os("CARGO_FEATURE_TRACE"))
            .is_some()
    };
    if is_asked("DRIFTLESS_INSTRUMENTS") && variable("CARGO_CFG_TARGET_OS") == "linux" {
        println!("cargo:rustc-cfg=probes");
        // 32-bit ARM has an unwinder with other functions.
        if variable("CARGO_CFG_TARGET_ARCH") != "arm" {
            println!("cargo:rustc-cfg=logs");
        }
    }
    // PowerPC passes the optional argument of `open` in a way of its own.
    let is_able = variable("TARGET").contains("-linux-gnu")
        && ["x86_64", "x86", "aarch64", "arm", "s390x", "riscv64"]
            .contains(&&*variable("CARGO_CFG_TARGET_ARCH"))
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if is_asked("DRIFTLESS_INTERPOSE") && is_able {
        println!("cargo:rustc-cfg=interposes");
        // Times, signals and system calls are laid out for these.
        if ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&&*variable("TARGET"))
        {
            println!("cargo:rustc-cfg=varies");
        }
    }
}
