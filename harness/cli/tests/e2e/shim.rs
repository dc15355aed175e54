//! The shim is only in the runs that need it, and is safe under whatever an engine does.

use crate::support::Project;

tests![
    the_baseline_calls_the_c_library_itself,
    an_engine_may_fork_while_its_threads_open_files,
    a_store_into_memory_that_is_then_unmapped_does_not_end_the_trail,
];

fn the_baseline_calls_the_c_library_itself() {
    let project = Project::new(
        r#"extern "C" { fn open64(); fn clock_gettime(); fn pthread_create(); }
fn home(function: unsafe extern "C" fn()) -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let holds_it = |line: &&str| {
        let mut ends = line.split(['-', ' ']).map(|it| usize::from_str_radix(it, 16).unwrap());
        (ends.next().unwrap()..ends.next().unwrap()).contains(&(function as usize))
    };
    let name = maps.lines().find(holds_it).unwrap().rsplit('/').next().unwrap();
    name.split(['.', '-']).next().unwrap().replace("libpthread", "libc")
}
game!(Spy "spy" rules 1 { homes: Vec<String> } |game, _| {
    std::hint::black_box(std::time::Instant::now());
    game.homes = [open64, clock_gettime, pthread_create].map(home).into();
});
driftless::main!(Spy);"#,
    );
    project.scenarios(&["spy"], 1);
    // Only the run with a varied clock can tell the difference.
    let report = project
        .run("check --no-goldens --no-diagnosis --mode clock,heap")
        .exits(1);
    report
        .says("differs on host (clock) at tick 1")
        .says(r#""libc" on host, "libdriftless_shim" on host (clock)"#);
    let state = &project.json("replay spy").exits(0).json()["replay"]["state"];
    assert_eq!(state["homes"], serde_json::json!(["libc", "libc", "libc"]));
}

fn an_engine_may_fork_while_its_threads_open_files() {
    let project = Project::new(
        r#"use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
extern "C" {
    fn fork() -> i32;
    fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    fn _exit(status: i32) -> !;
}
fn use_the_machine() -> bool {
    std::hint::black_box(std::time::Instant::now());
    std::fs::File::open("Cargo.toml").is_ok()
}
game!(Forker "forker" rules 1 { statuses: i32 } |game, _| {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| while !is_done.load(SeqCst) { use_the_machine(); });
        for _ in 0..20 {
            let mut status = 0;
            match unsafe { fork() } {
                0 => unsafe { _exit(use_the_machine().into()) },
                child => unsafe { waitpid(child, &mut status, 0) },
            };
            game.statuses += status >> 8;
        }
        is_done.store(true, SeqCst);
    });
});
driftless::main!(Forker);"#,
    );
    project
        .scenarios(&["forker"], 5)
        .run("check --no-goldens --no-diagnosis --mode clock")
        .exits(0)
        .says("self-checks: repeated, clock\n");
}

fn a_store_into_memory_that_is_then_unmapped_does_not_end_the_trail() {
    let project = Project::new(
        r#"extern "C" {
    fn mmap(at: usize, bytes: usize, access: i32, flags: i32, file: i32, offset: isize) -> *mut u64;
    fn munmap(at: *mut u64, bytes: usize) -> i32;
}
game!(Arena "arena" rules 1 { luck: u64 } |game, _| {
    let scratch = unsafe { mmap(0, 4096, 3, 0x22, -1, 0) };
    unsafe { *scratch = 7; munmap(scratch, 4096) };
    game.luck = std::process::id().into(); // the fault
});
driftless::main!(Arena);"#,
    );
    project.scenarios(&["arena"], 1);
    let report = project.json("check --no-goldens").exits(1).json();
    let trail = report["findings"][0]["trail"].to_string();
    assert!(trail.contains("// the fault"), "{report:#}");
}
