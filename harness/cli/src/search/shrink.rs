//! Cutting a script down while a test still holds. It knows nothing of processes.

use driftless::json::Json;
use driftless::protocol::Script;
use driftless_core::error::Result;
use driftless_core::model::scenario::truncated;

/// Runs are slow from here on. One that needs its last tick is not tried at each shorter length.
pub(super) const MANY_TICKS: u64 = 10_000;

/// Says at which tick a script shows the fault, if it does.
type Test<'a> = &'a mut dyn FnMut(&Script) -> Result<Option<u64>>;

/// Makes `best` smaller. If the test gives an error, `best` is the smallest so far.
pub(super) fn shrink(best: &mut Script, test: Test<'_>) -> Result<()> {
    let mut shrinker = Shrinker { best, test };
    shrinker.attempt(shrinker.best.clone())?;
    loop {
        let before = shrinker.best.clone();
        shrinker.fewer_inputs()?;
        shrinker.earlier_ticks()?;
        shrinker.simpler_values()?;
        if *shrinker.best == before {
            return Ok(());
        }
    }
}

struct Shrinker<'a> {
    best: &'a mut Script,
    test: Test<'a>,
}

impl Shrinker<'_> {
    /// Keeps the candidate if it shows the fault, and then tries it without the ticks after that.
    fn attempt(&mut self, candidate: Script) -> Result<bool> {
        let Some(tick) = (self.test)(&candidate)? else {
            return Ok(false);
        };
        *self.best = candidate;
        if tick < self.best.ticks {
            self.attempt(truncated(self.best, tick))?;
        }
        Ok(true)
    }

    fn edit(&mut self, change: impl FnOnce(&mut Script)) -> Result<bool> {
        let mut candidate = self.best.clone();
        change(&mut candidate);
        Ok(candidate != *self.best && self.attempt(candidate)?)
    }

    /// Takes ever smaller amounts off some quantity, for as long as the fault stays.
    fn lower(
        &mut self,
        room: impl Fn(&Script) -> u64,
        by: impl Fn(&mut Script, u64),
    ) -> Result<()> {
        let mut amount = room(self.best);
        while amount > 0 {
            if !self.edit(|script| by(script, amount))? {
                amount /= 2;
            }
            amount = amount.min(room(self.best));
        }
        Ok(())
    }

    fn fewer_inputs(&mut self) -> Result<()> {
        let mut size = self.best.inputs.len();
        while size > 0 {
            let mut start = 0;
            while start < self.best.inputs.len() {
                let end = self.best.inputs.len().min(start + size);
                if !self.edit(|script| drop(script.inputs.drain(start..end)))? {
                    start = end;
                }
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        Ok(())
    }

    fn earlier_ticks(&mut self) -> Result<()> {
        self.edit(|script| script.inputs.sort_by_key(|input| input.tick))?;
        for index in 0..self.best.inputs.len() {
            let held = |script: &Script| {
                script
                    .inputs
                    .get(index)
                    .map_or(0, |input| input.until - input.tick)
            };
            self.lower(held, |script, amount| script.inputs[index].until -= amount)?;
            self.lower(held, |script, amount| script.inputs[index].tick += amount)?;
            // The gap before this input closes, and all that follows moves up with it.
            let gap = |script: &Script| {
                let tick = script.inputs.get(index).map_or(0, |input| input.tick);
                let earlier = script
                    .inputs
                    .iter()
                    .map(|input| input.tick)
                    .filter(|other| *other < tick);
                tick.saturating_sub(earlier.max().unwrap_or(0) + 1)
            };
            self.lower(gap, |script, amount| {
                let from = script.inputs[index].tick;
                script.ticks -= amount;
                for input in &mut script.inputs {
                    if input.tick >= from {
                        (input.tick, input.until) = (input.tick - amount, input.until - amount);
                    }
                    input.until = input.until.min(script.ticks);
                }
            })?;
        }
        let cut = |script: &mut Script, amount| *script = truncated(script, script.ticks - amount);
        if self.best.ticks > MANY_TICKS && !self.edit(|script| cut(script, 1))? {
            return Ok(());
        }
        self.lower(|script| script.ticks, cut)
    }

    fn simpler_values(&mut self) -> Result<()> {
        for seed in 0..self.best.seed.min(4) {
            if self.edit(|script| script.seed = seed)? {
                break;
            }
        }
        self.edit(|script| script.setup = None)?;
        self.simplify(|script| script.setup.as_mut())?;
        for index in 0..self.best.inputs.len() {
            self.simplify(|script| script.inputs.get_mut(index).map(|input| &mut input.value))?;
        }
        Ok(())
    }

    fn simplify(&mut self, place: impl Fn(&mut Script) -> Option<&mut Json>) -> Result<()> {
        // After a success the next candidate has the same number, so earlier ones are not retried.
        let mut tried = 0;
        loop {
            let Some(simple) = place(self.best).and_then(|value| simpler(value).nth(tried)) else {
                return Ok(());
            };
            if !self.edit(|script| *place(script).expect("found above") = simple)? {
                tried += 1;
            }
        }
    }
}

/// Values that differ from this one in one place, the simplest first. The engine refuses those that
/// do not fit its types.
fn simpler(value: &Json) -> Box<dyn Iterator<Item = Json> + '_> {
    fn parts<T: Clone>(
        items: &[T],
        value: fn(&T) -> &Json,
        value_mut: fn(&mut T) -> &mut Json,
    ) -> impl Iterator<Item = Vec<T>> {
        let without = move |index: usize| [&items[..index], &items[index + 1..]].concat();
        let within = move |index: usize| {
            simpler(value(&items[index])).map(move |simple| {
                let mut items = items.to_vec();
                *value_mut(&mut items[index]) = simple;
                items
            })
        };
        let halves = [&items[..items.len() / 2], &items[items.len() / 2..]].map(<[T]>::to_vec);
        let halves = halves.into_iter().filter(move |_| items.len() > 3);
        halves
            .chain((0..items.len()).map(without))
            .chain((0..items.len()).flat_map(within))
    }
    let steps = |size: u128| {
        std::iter::successors(Some(size), |step| Some(step / 2)).take_while(|step| *step > 0)
    };
    match value {
        Json::Bool(true) => Box::new([Json::Bool(false)].into_iter()),
        &Json::Unsigned(size) => Box::new(steps(size).map(move |step| Json::Unsigned(size - step))),
        &Json::Negative(number) => Box::new(
            steps(number.unsigned_abs())
                .map(move |step| Json::integer(number.wrapping_add_unsigned(step))),
        ),
        Json::Float(float) => {
            let number = f64::from_bits(float.f64_bits);
            let rounded = (1..6).map(move |digits| format!("{number:.digits$}"));
            let shorter = ["0.0".to_owned(), "1.0".to_owned()]
                .into_iter()
                .chain(rounded);
            let is_simpler =
                |text: &String| (text.len(), text) < (float.literal.len(), &float.literal);
            Box::new(
                shorter
                    .filter(is_simpler)
                    .filter_map(|text| Json::number(&text)),
            )
        }
        Json::Text(text) if !text.is_empty() => {
            let half = text.chars().take(text.chars().count() / 2).collect();
            Box::new([String::new(), half].into_iter().map(Json::Text))
        }
        Json::List(items) => Box::new(parts(items, |item| item, |item| item).map(Json::List)),
        Json::Object(entries) => {
            Box::new(parts(entries, |entry| &entry.1, |entry| &mut entry.1).map(Json::Object))
        }
        _ => Box::new(std::iter::empty()),
    }
}

#[cfg(test)]
mod tests {
    use driftless::protocol::Input;

    use super::*;
    use driftless_core::error::Error;

    fn recording() -> Script {
        let input = |index: u64| Input {
            tick: index * 10 + 5,
            until: index * 10 + 7,
            value: Json::Unsigned(index.into()),
        };
        let setup = Json::object(vec![
            ("a".into(), Json::Negative(-9)),
            ("b".into(), Json::number("2.71828").unwrap()),
        ]);
        Script {
            simulation: "game".into(),
            seed: 99,
            setup: Some(setup),
            ticks: 100_000,
            inputs: (0..10_000).map(input).collect(),
            ..Script::default()
        }
    }

    /// Shows two ticks after an input of at least 7,000 that follows the input 1234.
    fn fault(script: &Script) -> Option<u64> {
        let first = script
            .inputs
            .iter()
            .position(|input| input.value == Json::Unsigned(1234))?;
        let second = script.inputs[first..]
            .iter()
            .find(|input| matches!(input.value, Json::Unsigned(7000..)))?;
        script
            .setup
            .as_ref()?
            .get(&driftless::json::Step::Key("b".into()))?;
        Some(second.tick + 2).filter(|tick| *tick <= script.ticks)
    }

    #[test]
    fn a_long_recording_shrinks_to_the_inputs_that_matter() {
        let (mut script, mut tests) = (recording(), 0);
        let mut test = |script: &Script| {
            tests += 1;
            Ok(fault(script))
        };
        shrink(&mut script, &mut test).unwrap();
        let inputs: Vec<_> = script
            .inputs
            .iter()
            .map(|input| (input.tick, input.until, input.value.to_string()))
            .collect();
        assert_eq!(inputs, [(1, 1, "1234".into()), (2, 2, "7000".into())]);
        assert_eq!(
            (script.seed, script.ticks, script.setup.unwrap().to_string()),
            (0, 4, r#"{ "b": 0.0 }"#.into())
        );
        assert!(tests < 400, "{tests}");
    }

    #[test]
    fn a_held_input_keeps_only_the_tick_that_matters() {
        let input = |tick, until, value| Input {
            tick,
            until,
            value: Json::Bool(value),
        };
        let mut script = Script {
            ticks: 9,
            inputs: vec![input(1, 9, false), input(4, 4, true)],
            ..Script::default()
        };
        let mut test = |script: &Script| {
            let first = script.inputs.iter().find(|it| it.value == Json::Bool(true));
            Ok(first.and_then(|first| {
                script
                    .inputs
                    .iter()
                    .map(|it| it.until)
                    .find(|it| *it > first.until)
            }))
        };
        shrink(&mut script, &mut test).unwrap();
        assert_eq!(script.inputs, [input(1, 1, true), input(2, 2, false)]);
    }

    #[test]
    fn an_interruption_keeps_the_smallest_so_far() {
        let (mut script, mut tests) = (recording(), 0..12);
        let mut test = |script: &Script| {
            tests
                .next()
                .map(|_| fault(script))
                .ok_or(Error::Interrupted)
        };
        assert_eq!(shrink(&mut script, &mut test), Err(Error::Interrupted));
        assert!(fault(&script).is_some() && script.inputs.len() < 7000);
    }
}
