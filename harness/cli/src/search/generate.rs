//! Making scenarios from a seed. They are made once, here, and sent as concrete values.

use driftless::json::Json;
use driftless::protocol::{Input, Script};
use fastrand::Rng;

use super::values::Values;

pub(super) const MAX_INPUTS: usize = 512;
/// Of a long recording, only so much is a model for new cases.
const MODEL_TICKS: u64 = 20_000;
const MAX_MODELS: usize = 256;
/// How long scenarios are when there is none to go by.
const USUAL_TICKS: u64 = 200;

pub(super) struct Generator {
    simulation: String,
    pub(super) rng: Rng,
    pub(super) values: Values,
    /// The starts of the existing scenarios.
    pub(super) models: Vec<Script>,
    pub(super) max_ticks: u64,
}

impl Generator {
    pub(super) fn new<'a>(
        simulation: &str,
        seed: u64,
        existing: impl Iterator<Item = &'a Script> + Clone,
    ) -> Self {
        let mut values = Values::default();
        let inputs = existing
            .clone()
            .flat_map(|script| &script.inputs)
            .map(|input| &input.value);
        values.learn(existing.clone().map(|script| script.setup.as_ref()), inputs);
        let start = |script: &Script| {
            let first_cut = script.inputs.get(MAX_INPUTS).map(|input| input.tick);
            let start = Script {
                inputs: script.inputs.iter().take(MAX_INPUTS).cloned().collect(),
                setup: script.setup.clone(),
                simulation: simulation.to_owned(),
                seed: script.seed,
                ticks: script.ticks,
                ..Script::default()
            };
            clipped(start, first_cut.unwrap_or(u64::MAX).min(MODEL_TICKS))
        };
        Self {
            simulation: simulation.to_owned(),
            rng: Rng::with_seed(seed),
            values,
            models: existing.take(MAX_MODELS).map(start).collect(),
            max_ticks: MODEL_TICKS,
        }
    }

    /// A case with no parent.
    pub(super) fn fresh(&mut self) -> Script {
        let rng = &mut self.rng;
        let usual = rng
            .choice(&self.models)
            .map_or(USUAL_TICKS, |model| model.ticks)
            .max(8);
        let ticks = match rng.u8(..32) {
            0 => usual << rng.u8(1..10),
            1..12 => rng.u64(1..=usual),
            _ => rng.u64(usual..=usual * 2),
        };
        let ticks = ticks.min(self.max_ticks);
        let most = (ticks as usize + 4).min(MAX_INPUTS >> rng.u8(1..6));
        let count = rng.usize(..=most);
        // Values from one source are more likely to be accepted together.
        let source = rng
            .choice(0..self.values.sources.len())
            .filter(|_| rng.u8(..4) != 0);
        let script = Script {
            simulation: self.simulation.clone(),
            seed: self.seed(),
            setup: self.setup(source.filter(|_| count.is_multiple_of(2))),
            ticks,
            inputs: self.scatter(count, ticks, source),
            ..Script::default()
        };
        self.fitted(script)
    }

    pub(super) fn seed(&mut self) -> u64 {
        // Many games take a 32-bit seed.
        if self.rng.u8(..8) == 0 {
            self.rng.u64(..)
        } else {
            self.rng.u32(..).into()
        }
    }

    /// From this source if it has any, and else from any that has.
    pub(super) fn setup(&mut self, source: Option<usize>) -> Option<Json> {
        let (rng, values) = (&mut self.rng, &self.values);
        let setups = values.examples(source, rng, |it| &it.setups)?;
        rng.choice(setups)?.clone()
    }

    fn input(&mut self, source: Option<usize>) -> Option<Json> {
        let (rng, values) = (&mut self.rng, &self.values);
        let kinds = values.examples(source, rng, |it| &it.inputs)?;
        let kind = rng.choice(kinds)?;
        rng.choice(kind).cloned()
    }

    /// An input from any source, sometimes with a part changed.
    pub(super) fn varied_input(&mut self) -> Option<Json> {
        let mut input = self.input(None)?;
        if self.rng.u8(..3) == 0 {
            self.values.mutate("input", &mut input, &mut self.rng);
        }
        Some(input)
    }

    /// The script as a valid one within the limits.
    pub(super) fn fitted(&self, mut script: Script) -> Script {
        script.inputs.sort_by_key(|input| input.tick);
        script.inputs.truncate(MAX_INPUTS);
        clipped(script, self.max_ticks)
    }

    /// Half of the cases use only a few inputs, since some inputs undo what others build up.
    fn scatter(&mut self, count: usize, ticks: u64, source: Option<usize>) -> Vec<Input> {
        let few = if self.rng.bool() {
            self.rng.usize(1..=8)
        } else {
            0
        };
        let few: Vec<_> = (0..few).filter_map(|_| self.input(source)).collect();
        let span = if self.rng.u8(..4) == 0 {
            ticks.min(2 * count as u64 + 1)
        } else {
            ticks
        };
        let start = self.rng.u64(..=ticks - span);
        let input = |_| {
            let value = self
                .rng
                .choice(&few)
                .cloned()
                .or_else(|| self.input(source))?;
            let tick = start + self.rng.u64(1..=span);
            let held = if self.rng.u8(..16) == 0 {
                self.rng.u64(..8)
            } else {
                0
            };
            Some(Input {
                tick,
                until: tick + held,
                value,
            })
        };
        (0..count).filter_map(input).collect()
    }
}

fn clipped(mut script: Script, max_ticks: u64) -> Script {
    let ticks = script.ticks.clamp(1, max_ticks.max(1));
    script.inputs.retain(|input| input.tick <= ticks);
    for input in &mut script.inputs {
        input.until = input.until.min(ticks);
    }
    Script { ticks, ..script }
}

#[cfg(test)]
mod tests {
    use super::*;
    use driftless_core::model::scenario::{Scenario, parse};

    fn scripts(seed: u64) -> Vec<Script> {
        let text = r#"{ "simulation": "game", "seed": 1, "ticks": 30, "setup": 5,
            "inputs": [{ "tick": 3, "input": "a" }, { "tick": 20, "until": 30, "input": "b" }] }"#;
        let model = parse(text).unwrap().script;
        let mut generator = Generator::new("game", seed, [&*model].into_iter());
        let script = |_| {
            let fresh = generator.fresh();
            [
                generator.mutate(&model, &fresh),
                generator.mutate(&fresh, &model),
                fresh,
            ]
        };
        (0..300).flat_map(script).collect()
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
    fn seeds_lengths_numbers_and_the_order_of_inputs_all_vary() {
        let scripts = scripts(1);
        let b_then_a = |pair: &[Input]| pair[0].value.to_string() > pair[1].value.to_string();
        let any = |holds: &dyn Fn(&Script) -> bool| scripts.iter().any(holds);
        assert!(any(&|it| it.inputs.windows(2).any(b_then_a)));
        assert!(any(&|it| it.ticks < 30) && any(&|it| it.ticks > 60));
        assert!(any(&|it| it.seed > u64::from(u32::MAX)));
        assert!(any(&|it| it.setup == Some(Json::integer(6_i128))));
    }
}
