//! The system calls that change a file, and which of their arguments name it.

use std::sync::LazyLock;

use self::Effect::{Alter, Create, Open, Remove, Replace};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// With the argument that has its flags, if it may be only to read.
    Open(Option<usize>),
    /// Of a file that exists, and through a link.
    Alter,
    Create,
    Remove,
    Replace,
}

/// Which arguments are an open folder or file, and a path from there.
pub(super) type Operand = (Option<usize>, Option<usize>, Effect);

const fn path(index: usize, effect: Effect) -> Operand {
    (None, Some(index), effect)
}

const fn at(index: usize, effect: Effect) -> Operand {
    (Some(index), Some(index + 1), effect)
}

/// The system calls that change a file. `setsid` is there to end what leaves the process group.
const CALLS: [(&str, &[Operand]); 19] = [
    ("open", &[path(0, Open(Some(1)))]),
    ("openat", &[at(0, Open(Some(2)))]),
    ("openat2", &[at(0, Open(None))]),
    ("creat", &[path(0, Open(None))]),
    (
        "truncate truncate64 chmod chown chown32 utime utimes setxattr removexattr",
        &[path(0, Alter)],
    ),
    (
        "fchmodat fchmodat2 fchownat futimesat utimensat utimensat_time64",
        &[at(0, Alter)],
    ),
    (
        "fchmod fchown fchown32 fsetxattr fremovexattr",
        &[(Some(0), None, Alter)],
    ),
    ("mkdir mknod", &[path(0, Create)]),
    ("mkdirat mknodat", &[at(0, Create)]),
    ("symlink", &[path(1, Create)]),
    ("symlinkat", &[at(1, Create)]),
    ("link", &[path(0, Remove), path(1, Create)]),
    ("linkat", &[at(0, Remove), at(2, Create)]),
    (
        "unlink rmdir lchown lchown32 lsetxattr lremovexattr",
        &[path(0, Remove)],
    ),
    ("unlinkat", &[at(0, Remove)]),
    ("rename", &[path(0, Remove), path(1, Replace)]),
    ("renameat renameat2", &[at(0, Remove), at(2, Replace)]),
    ("bind", &[path(1, Create)]),
    ("setsid io_uring_setup", &[]),
];

pub(super) struct Call {
    /// The kernel's `AUDIT_ARCH` and its number there.
    pub(super) id: (u32, u32),
    pub(super) name: &'static str,
    pub(super) operands: &'static [Operand],
}

/// For each instruction set that such a machine runs by itself.
pub(super) static TRAPPED: LazyLock<Vec<Call>> = LazyLock::new(|| {
    use syscalls::{aarch64, arm, x86, x86_64};
    let mut calls = Vec::new();
    for (names, operands) in CALLS {
        for name in names.split(' ') {
            let numbers = [
                (0xc000_003e, name.parse().map(|it: x86_64::Sysno| it.id())),
                (0x4000_0003, name.parse().map(|it: x86::Sysno| it.id())),
                (0xc000_00b7, name.parse().map(|it: aarch64::Sysno| it.id())),
                (0x4000_0028, name.parse().map(|it: arm::Sysno| it.id())),
            ];
            let ids = numbers
                .into_iter()
                .filter_map(|(set, it)| Some((set, it.ok()? as u32)));
            let ids = ids
                .filter(|it| [0x3e, 0x03].contains(&(it.0 & 0xff)) == cfg!(target_arch = "x86_64"));
            calls.extend(ids.map(|id| Call { id, name, operands }));
        }
    }
    calls
});

pub(super) const WRITES: u32 =
    (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
