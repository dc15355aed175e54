//! On which cores a process runs, and where its memory lies. Only Linux lets us choose.

use std::process::Command;
use std::thread;

use super::process::{Group, Pipes};
use crate::error::Result;

/// A child inherits the cores of the thread that starts it.
pub(crate) fn spawn_on_one_core(command: Command) -> Result<(Group, Pipes)> {
    let spawn = || {
        #[cfg(target_os = "linux")]
        {
            use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
            let mut cores = CpuSet::new();
            cores.set(sched_getcpu());
            sched_setaffinity(None, &cores).map_err(|error| {
                crate::error::Error::Unable(format!("cannot confine a run to one core: {error}"))
            })?;
        }
        Group::spawn(command)
    };
    thread::scope(|scope| scope.spawn(spawn).join()).expect("spawning does not panic")
}

/// Switches the randomisation of addresses off. A container may refuse, and they then vary as ever.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)] // Only the child can ask for this.
pub(crate) fn pin_addresses(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    const QUERY: libc::c_ulong = 0xffff_ffff;
    // SAFETY: it only makes two system calls, which take no pointers.
    unsafe {
        command.pre_exec(|| {
            libc::personality((libc::personality(QUERY) | libc::ADDR_NO_RANDOMIZE) as _);
            Ok(())
        })
    };
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn pin_addresses(_: &mut Command) {}
