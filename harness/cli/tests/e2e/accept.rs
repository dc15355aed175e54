//! Known differences that the golden package's manifest accepts.

use crate::support::Project;

tests![
    an_accepted_field_is_listed_and_one_that_spreads_is_a_finding,
    an_accepted_race_is_no_finding_although_it_does_not_always_show,
];

const MANIFEST: &str = "golden/Cargo.toml";
const FILTER: &str = "field = 'filter'\nmode = 'restored'";

/// Its filter starts afresh after a load, and its dev build has another volume.
fn project(entry: &str) -> Project {
    let project = Project::new(
        r#"game!(Nes "nes" rules 1 { filter: Vec<u64>, volume: u64 } |game, _| {
    game.filter.push(game.tick);
    game.volume = u64::from(cfg!(debug_assertions));
});
impl driftless::Save for Nes {
    fn save(&self) -> driftless::Result<Vec<u8>> { Ok(vec![self.tick as u8, self.volume as u8]) }
    fn restore(save: &[u8]) -> driftless::Result<Self> {
        Ok(Self { tick: save[0].into(), volume: save[1].into(), ..Self::default() })
    }
}
driftless::main!(Nes);"#,
    );
    project.scenarios(&["nes"], 20);
    accept(&project, entry);
    project
}

fn accept(project: &Project, entry: &str) {
    let table = "[[package.metadata.driftless.accept]]\nsimulation = 'nes'\nreason = 'only heard'";
    project.write(
        MANIFEST,
        &format!("{}\n{table}\n{entry}\n", project.read(MANIFEST)),
    );
}

fn an_accepted_field_is_listed_and_one_that_spreads_is_a_finding() {
    let project = project(FILTER);
    project
        .run("bless")
        .exits(0)
        .says("accepted: nes: filter in mode restored (only heard)");
    assert_eq!(
        project.json("check").exits(0).json()["accepted"][0]["field"],
        "filter"
    );
    project.platforms(&["host", "dev"]);
    accept(&project, "platform = 'dev'");
    project
        .run("check --mode repeated")
        .exits(0)
        .says("20 ticks on host\n")
        .says("any difference on dev");

    let spread = "game.filter.len() as u64 * u64::from(game.tick == 15)";
    project.edit(
        "golden/src/main.rs",
        "u64::from(cfg!(debug_assertions))",
        spread,
    );
    let ran = project
        .json("check --no-goldens --no-diagnosis --mode restored --platform host")
        .exits(1);
    assert_eq!(ran.findings(), ["nes unknown@15 volume restored"]);

    accept(&project, "field = 'volume'");
    project
        .run("check")
        .exits(2)
        .says("golden/Cargo.toml")
        .says("needs a `mode` or a `platform`");
}

/// A real race could show in the baseline too. This one shows by chance, and only where the mode
/// has set its handler of SIGURG to hold a thread up.
fn an_accepted_race_is_no_finding_although_it_does_not_always_show() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let project = Project::new(
        r#"use std::hash::{BuildHasher, RandomState};
extern "C" { fn signal(number: i32, handler: usize) -> usize; }
game!(Nes "nes" rules 1 { filter: bool } |game, _| {
    (0..8).for_each(|_| std::thread::spawn(|| {}).join().unwrap());
    let was_held_up = unsafe { signal(23, 0) } > 1;
    game.filter = was_held_up && RandomState::new().hash_one(0) % 4 > 0;
    // A slow baseline gets fewer tries, which keeps this test short.
    if !was_held_up { std::thread::sleep(std::time::Duration::from_millis(50)) }
});
driftless::main!(Nes);"#,
    );
    project.scenarios(&["nes"], 1);
    accept(&project, "field = 'filter'\nmode = 'scheduling'");
    project
        .run("check --no-goldens --no-diagnosis --mode scheduling")
        .exits(0)
        .says("accepted: nes: filter in mode scheduling");
}
