//! What each kind of build adds after the project's own flags. A plain build gets nothing.

use driftless_core::error::{Error, Result};
use driftless_core::language::{BuildKind, Freedom};

/// CMake knows which compiler it has, and picks.
#[derive(Debug, Default, Hash)]
pub(super) struct Flags {
    pub(super) gcc: Vec<&'static str>,
    pub(super) clang: Vec<&'static str>,
    /// For linking the project's other programs, which its build may run.
    pub(super) tools: Vec<&'static str>,
    /// Whether it calls the shim, and so must be linked with it.
    pub(super) is_logged: bool,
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

const LOGGED_BY_CLANG: [&str; 3] = [
    "-fsanitize-coverage=bb,trace-pc,trace-loads,trace-stores",
    "-fno-sanitize-link-runtime",
    // Else it leaves out the types that it expects another unit to describe.
    "-fstandalone-debug",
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

const SANITIZED: [&str; 3] = [
    "-fsanitize=address,undefined,float-cast-overflow",
    // These are reported where programs work, and the second needs type information.
    "-fno-sanitize=alignment,vptr,nonnull-attribute",
    "-fsanitize-recover=all",
];
/// The guest notes each report, and the stack of a crash.
pub(super) const ASAN_OPTIONS: &str = "halt_on_error=0:detect_leaks=0:symbolize=0:detect_stack_use_after_return=1:\
    detect_odr_violation=0:alloc_dealloc_mismatch=0:new_delete_type_mismatch=0:allocator_may_return_null=1:verify_asan_link_order=0";

fn pinning(freedom: Freedom) -> &'static [&'static str] {
    match freedom {
        Freedom::FusedMultiplyAdd => &["-ffp-contract=off"],
        Freedom::ExcessPrecision => &["-msse2", "-mfpmath=sse"],
        Freedom::FastMath => &[
            "-fno-fast-math",
            "-fno-unsafe-math-optimizations",
            "-fno-associative-math",
            "-fno-reciprocal-math",
            "-ffp-contract=off",
        ],
        Freedom::CharSign => &["-fsigned-char"],
        Freedom::Overflow => &["-fwrapv"],
        Freedom::Aliasing => &["-fno-strict-aliasing"],
    }
}

impl Flags {
    fn and(mut self, flags: &[&'static str]) -> Self {
        self.gcc.extend(flags);
        self.clang.extend(flags);
        self
    }

    pub(super) fn of(kind: BuildKind) -> Result<Self> {
        let level = |optimized| {
            if optimized {
                &[][..]
            } else {
                &["-O0", "-U_FORTIFY_SOURCE"]
            }
        };
        let debuggable = |optimized, gcc: &[&'static str], clang: &[&'static str]| Self {
            gcc: [&DEBUGGABLE, level(optimized), gcc].concat(),
            clang: [&DEBUGGABLE, level(optimized), clang].concat(),
            ..Self::default()
        };
        Ok(match kind {
            BuildKind::Plain => Self::default(),
            BuildKind::Traced { optimized } => debuggable(optimized, &[], &[]),
            BuildKind::Logged { optimized } => Self {
                is_logged: true,
                ..debuggable(optimized, &LOGGED_BY_GCC, &LOGGED_BY_CLANG)
            },
            BuildKind::Sanitized => Self {
                tools: vec![SANITIZED[0]],
                ..debuggable(false, &SANITIZED, &SANITIZED)
            },
            BuildKind::Pinned(freedom) => Self::default().and(&["-w"]).and(pinning(freedom)),
            BuildKind::Locals { is_zero, is_logged } => {
                let fill = if is_zero {
                    "-ftrivial-auto-var-init=zero"
                } else {
                    "-ftrivial-auto-var-init=pattern"
                };
                Self::of(if is_logged {
                    BuildKind::LOGGED
                } else {
                    BuildKind::Plain
                })?
                .and(&["-w", fill])
            }
            BuildKind::OtherRand => {
                debuggable(true, &[], &[]).and(&["-Wl,--wrap=rand,--wrap=srand"])
            }
            BuildKind::Counted { .. } => Self {
                gcc: Vec::new(),
                clang: COUNTED.into(),
                // Its runtime has callbacks that do nothing.
                tools: vec!["-fprofile-instr-generate", "-fsanitize=undefined"],
                is_logged: false,
            },
            _ => return Err(Error::Unable("C and C++ have no such build".to_owned())),
        })
    }
}
