//! Instrumenting the C and C++ that the user's own build scripts compile, for the trail.
//!
//! Flags in cargo's environment would reach every dependency, and make the next plain build compile
//! those again. So a shell script takes the place of each own build script, and sets them for it alone.

use std::path::Path;

/// The compiler stays the one that the engine ships with. Whichever it is refuses the flags that are not
/// its own, and the last try has none. CMake links a program to test its compiler.
const SCRIPT: &str = r#"#!/bin/sh
script="${0%/*}/unwrapped"
export DEBUG=true LDFLAGS="$LDFLAGS -Wl,--unresolved-symbols=ignore-all"
clang='-fsanitize-coverage=bb,trace-pc,trace-loads,trace-stores -fno-sanitize-link-runtime'
gcc='-finstrument-functions -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 --param=asan-globals=0'
for flags in "$clang" "$gcc"; do
    flags="-g -fno-omit-frame-pointer $flags"
    said=$(CFLAGS="$CFLAGS $flags" CXXFLAGS="$CXXFLAGS $flags" "$script") && printf '%s\n' "$said" && exit
done
exec "$script"
"#;

pub(super) fn is_build_script(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    cfg!(unix) && name.starts_with("build_script_")
}

/// Moves a build script aside. Cargo runs a link to what takes its place, from the same folder.
pub(super) fn wrap(program: &Path) -> std::io::Result<()> {
    let permissions = std::fs::metadata(program)?.permissions();
    std::fs::rename(program, program.with_file_name("unwrapped"))?;
    std::fs::write(program, SCRIPT)?;
    std::fs::set_permissions(program, permissions)
}
