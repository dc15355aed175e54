//! The source of the JavaScript adapter, for the CLI to bundle around each game.

macro_rules! sources {
    ($($path:literal)+) => {
        [$(($path, include_str!($path))),+]
    };
}

/// Each file's path from this folder, and its text.
pub const SOURCES: &[(&str, &str)] = &sources! {
    "build.mjs"
    "src/engine.ts" "src/guest.ts" "src/places.ts" "src/play.ts" "src/saves.ts" "src/simulation.ts" "src/tape.ts"
    "src/hosts/browser.ts" "src/hosts/folder.ts" "src/hosts/node.ts" "src/hosts/page.ts"
    "src/machine/clock.ts" "src/machine/entropy.ts" "src/machine/locale.ts" "src/machine/machine.ts"
    "src/machine/maths.ts" "src/machine/sorting.ts" "src/machine/system.ts"
    "src/state/kinds.ts" "src/state/layouts.ts" "src/state/writer.ts"
};
