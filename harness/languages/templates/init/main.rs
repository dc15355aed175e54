//! Puts @NAME@ under `cargo driftless`.
//!
//! A walker stands in for your engine, so that every command works from the start. Replace it at
//! the three numbered places, and make the files in `golden/scenarios/` fit your setup and inputs.

use serde::{Deserialize, Serialize};

/// 1. Hold your engine here.
#[derive(Serialize)]
struct Game {
    dice: u64,
    position: i64,
}

/// A scenario's `setup`. The engine's own type will do, if serde can read and write it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Setup {
    position: i64,
}

/// One of a scenario's `inputs`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Left,
    Right,
}

impl driftless::Simulation for Game {
    const NAME: &'static str = "@NAME@";
    /// Raise this whenever a released scenario would play out differently.
    const RULES: u32 = 1;
    type Setup = Setup;
    type Input = Input;

    /// 2. Start your engine here, with `seed` as its only source of chance.
    fn start(seed: u64, setup: Setup) -> driftless::Result<Self> {
        Ok(Self {
            dice: seed,
            position: setup.position,
        })
    }

    /// 3. Advance it by one tick here.
    fn step(&mut self, inputs: &[Input]) -> driftless::Result<()> {
        self.dice = self.dice.wrapping_mul(0x5851_f42d).wrapping_add(1);
        let stride = 1 + (self.dice >> 62) as i64;
        for input in inputs {
            self.position = match input {
                Input::Left => self.position.saturating_sub(stride),
                Input::Right => self.position.saturating_add(stride),
            };
        }
        Ok(())
    }

    /// Everything that must be the same everywhere. What this leaves out is not compared.
    fn state(&self) -> impl Serialize {
        self
    }
}

driftless::main!(Game);
