//! Making scenarios from a seed. They are made once, here, and sent as concrete values.

use driftless::json::Json;
use driftless::protocol::{Input, Samples, Script};
use fastrand::Rng;

use crate::model::scenario::truncated;

const MAX_TICKS: u64 = 20_000;
const MAX_INPUTS: usize = 200;
/// How long scenarios are when there is none to go by.
const USUAL_TICKS: u64 = 200;

pub(crate) struct Generator {
    simulation: String,
    rng: Rng,
    scripts: Vec<Script>,
    setups: Vec<Option<Json>>,
    inputs: Vec<Json>,
    pub has_strategies: bool,
}

impl Generator {
    /// Draws on the existing scripts of a simulation, and on samples of its strategies.
    pub(crate) fn new(
        simulation: &str,
        seed: u64,
        existing: &[Script],
        samples: Vec<Samples>,
    ) -> Self {
        let scripts: Vec<_> = existing
            .iter()
            .map(|script| truncated(script, MAX_TICKS))
            .collect();
        let mut setups: Vec<_> = scripts.iter().map(|script| script.setup.clone()).collect();
        let given = scripts.iter().flat_map(|script| &script.inputs);
        let mut inputs: Vec<_> = given.map(|input| input.value.clone()).collect();
        // Each once, so that a rare input is as likely as a common one.
        inputs.sort_by_cached_key(Json::to_string);
        inputs.dedup();
        let has_strategies = samples
            .iter()
            .any(|each| !each.setups.is_empty() || !each.inputs.is_empty());
        for each in samples {
            setups.extend(each.setups.into_iter().map(Some));
            inputs.extend(each.inputs);
        }
        Self {
            simulation: simulation.to_owned(),
            rng: Rng::with_seed(seed),
            scripts,
            setups,
            inputs,
            has_strategies,
        }
    }

    pub(crate) fn script(&mut self) -> Script {
        let rng = &mut self.rng;
        // Many games take a 32-bit seed.
        let seed = if rng.u8(..8) == 0 {
            rng.u64(..)
        } else {
            rng.u32(..).into()
        };
        let model = rng.choice(&self.scripts);
        let usual = model.map_or(USUAL_TICKS, |model| model.ticks).max(8);
        let ticks = match rng.u8(..32) {
            0 => rng.u64(usual..=(usual * 16).min(MAX_TICKS).max(usual)),
            1..8 => rng.u64(1..=usual),
            _ => rng.u64(usual..=usual * 2),
        };
        let mut setup = rng.choice(&self.setups).cloned().flatten();
        let mut inputs = match (rng.u8(..4), model, rng.choice(&self.scripts)) {
            (0, Some(model), _) => {
                setup = model.setup.clone();
                model.inputs.clone()
            }
            (1, Some(model), Some(other)) => {
                let (cut, shift) = (rng.u64(..=usual), rng.u64(..=usual / 2));
                let late = other.inputs.iter().filter(|input| input.tick + shift > cut);
                let late = late.map(|input| Input {
                    tick: input.tick + shift,
                    until: input.until + shift,
                    value: input.value.clone(),
                });
                let early = model
                    .inputs
                    .iter()
                    .filter(|input| input.tick <= cut)
                    .cloned();
                let spliced: Vec<_> = early.chain(late).collect();
                let count = rng.usize(..4);
                [spliced, self.scatter(count, ticks)].concat()
            }
            _ => {
                let most = (ticks as usize + 4).min(MAX_INPUTS >> rng.u8(..4));
                let count = rng.usize(..=most);
                self.scatter(count, ticks)
            }
        };
        inputs.retain(|input| input.tick <= ticks);
        inputs.sort_by_key(|input| input.tick);
        inputs
            .iter_mut()
            .for_each(|input| input.until = input.until.min(ticks));
        Script {
            simulation: self.simulation.clone(),
            seed,
            setup,
            ticks,
            inputs,
        }
    }

    /// Half of the cases use only a few inputs, since some inputs undo what others build up.
    fn scatter(&mut self, count: usize, ticks: u64) -> Vec<Input> {
        let rng = &mut self.rng;
        let few = if rng.bool() { rng.usize(2..=8) } else { 0 };
        let few: Vec<_> = (0..few).filter_map(|_| rng.choice(&self.inputs)).collect();
        let span = if rng.u8(..4) == 0 {
            ticks.min(2 * count as u64 + 1)
        } else {
            ticks
        };
        let start = rng.u64(..=ticks - span);
        let input = |_| {
            let value = rng
                .choice(&few)
                .copied()
                .or_else(|| rng.choice(&self.inputs))?
                .clone();
            let tick = start + rng.u64(1..=span);
            let held = if rng.u8(..16) == 0 { rng.u64(..8) } else { 0 };
            Some(Input {
                tick,
                until: tick + held,
                value,
            })
        };
        (0..count).filter_map(input).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::scenario::{Scenario, parse};

    fn scripts(seed: u64) -> Vec<Script> {
        let text = r#"{ "simulation": "game", "seed": 1, "ticks": 30, "setup": 5,
            "inputs": [{ "tick": 3, "input": "a" }, { "tick": 20, "until": 30, "input": "b" }] }"#;
        let mut generator = Generator::new(
            "game",
            seed,
            &[Script::clone(&parse(text).unwrap().script)],
            Vec::new(),
        );
        (0..300).map(|_| generator.script()).collect()
    }

    #[test]
    fn one_seed_gives_the_same_scenarios_and_each_is_a_valid_file() {
        assert_eq!(scripts(1), scripts(1));
        assert_ne!(scripts(1), scripts(2));
        for script in scripts(1) {
            let text = Scenario::unsaved(String::new(), script.clone()).to_json();
            assert_eq!(*parse(&text).unwrap().script, script);
        }
    }

    #[test]
    fn seeds_lengths_and_the_order_of_inputs_all_vary() {
        let scripts = scripts(1);
        let b_then_a = |pair: &[Input]| pair[0].value.to_string() > pair[1].value.to_string();
        assert!(
            scripts
                .iter()
                .any(|script| script.inputs.windows(2).any(b_then_a))
        );
        assert!(
            scripts.iter().any(|script| script.ticks < 30)
                && scripts.iter().any(|script| script.ticks > 60)
        );
        assert!(scripts.iter().any(|script| script.seed > u32::MAX.into()));
    }
}
