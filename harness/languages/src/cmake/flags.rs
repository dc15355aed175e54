//! What each kind of build adds after the project's own flags. A plain build gets nothing.

use driftless_core::error::{Error, Result};
use driftless_core::language::BuildKind;

/// CMake knows which compiler it has, and picks.
#[derive(Debug, Default, Hash)]
pub(super) struct Flags {
    pub(super) gcc: Vec<&'static str>,
    pub(super) clang: Vec<&'static str>,
    /// For linking the project's other programs, which its build may run.
    pub(super) tools: Vec<&'static str>,
}

/// Lines for each instruction and frame. An exception that nothing catches keeps its stack.
const DEBUGGABLE: [&str; 7] = [
    "-g",
    "-w",
    "-fno-lto",
    "-fno-omit-frame-pointer",
    "-fno-optimize-sibling-calls",
    "-fasynchronous-unwind-tables",
    "-DDRIFTLESS_KEEP_STACK",
];

const LOGGED_BY_CLANG: [&str; 2] = [
    "-fsanitize-coverage=bb,trace-pc,trace-loads,trace-stores",
    "-fno-sanitize-link-runtime",
];

/// GCC has no such coverage, so its address sanitizer makes the calls.
const LOGGED_BY_GCC: [&str; 5] = [
    "-finstrument-functions",
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
];

const COUNTED: [&str; 7] = [
    "-w",
    "-fno-lto",
    "-fprofile-instr-generate",
    "-fcoverage-mapping",
    "-fsanitize-coverage=trace-pc-guard,trace-cmp",
    "-fno-sanitize-link-runtime",
    "-Qunused-arguments",
];

impl Flags {
    pub(super) fn of(kind: BuildKind) -> Result<Self> {
        let level = |optimized| if optimized { &[][..] } else { &["-O0"] };
        let debuggable = |optimized, gcc: &[&'static str], clang: &[&'static str]| Self {
            gcc: [&DEBUGGABLE, level(optimized), gcc].concat(),
            clang: [&DEBUGGABLE, level(optimized), clang].concat(),
            tools: Vec::new(),
        };
        Ok(match kind {
            BuildKind::Plain => Self::default(),
            BuildKind::Traced { optimized } => debuggable(optimized, &[], &[]),
            BuildKind::Logged { optimized } => {
                debuggable(optimized, &LOGGED_BY_GCC, &LOGGED_BY_CLANG)
            }
            BuildKind::Counted => Self {
                gcc: Vec::new(),
                clang: COUNTED.into(),
                // Its runtime has callbacks that do nothing.
                tools: vec!["-fprofile-instr-generate", "-fsanitize=undefined"],
            },
            _ => return Err(Error::Unable("C and C++ have no such build".to_owned())),
        })
    }
}
