//! Taking namespaces and seccomp away from the processes that a thread starts.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

/// What the system has, as far as one command can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum System {
    Whole,
    NoNamespaces,
    /// Nor seccomp, nor Landlock.
    Bare,
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn refuse(_: System) {}

#[cfg(target_os = "linux")]
pub(crate) fn refuse(system: System) {
    use seccompiler::{
        SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };
    let mounts = libc::CLONE_NEWNS as u64;
    let has_mounts = SeccompCondition::new(
        0,
        SeccompCmpArgLen::Dword,
        SeccompCmpOp::MaskedEq(mounts),
        mounts,
    );
    let mut calls = std::collections::BTreeMap::from([(
        libc::SYS_unshare,
        vec![SeccompRule::new(vec![has_mounts.unwrap()]).unwrap()],
    )]);
    match system {
        System::Whole => return,
        System::NoNamespaces => {}
        System::Bare => calls.extend(
            [libc::SYS_seccomp, libc::SYS_landlock_create_ruleset].map(|it| (it, Vec::new())),
        ),
    }
    let (refused, cpu) = (
        SeccompAction::Errno(libc::ENOSYS as u32),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refused, cpu).unwrap();
    seccompiler::apply_filter(&seccompiler::BpfProgram::try_from(filter).unwrap()).unwrap();
}
