//! A script's setup, and its inputs tick by tick.

use serde::de::DeserializeOwned;
use serde::Serialize;

use super::game::Stretch;
use super::packed::Packed;
use crate::guest::protocol::{Input, Script};
use crate::json::{parse, Json, Misfit};
use crate::Simulation;

pub(super) fn setup<S: Simulation>(json: Option<&Json>) -> Result<S::Setup, Misfit> {
    match json {
        Some(json) => parse(json),
        None => parse(&Json::Null).or_else(|_| parse(&Json::Object(Vec::new()))),
    }
    .map_err(|misfit| misfit.under_key("setup"))
}

/// A script's inputs, read as `T`.
pub struct Inputs<'a, T> {
    script: &'a [Input],
    /// The inputs that have not begun, each with its index in the script. The next to begin is last.
    waiting: Vec<(usize, T)>,
    /// The inputs of the current tick, in the script's order, and their indexes in it.
    held: Vec<T>,
    places: Vec<usize>,
    /// The next tick at which `held` changes.
    change: u64,
    /// In place of `script`, for a session.
    packed: Option<Packed<'a>>,
}

impl<'a, T: Serialize + DeserializeOwned> Inputs<'a, T> {
    /// Reads them all now, so that a bad input is refused even if the run would end before it.
    pub fn new(
        Script {
            inputs: script,
            packed,
            ..
        }: &'a Script,
    ) -> Result<Self, Misfit> {
        let read = |(place, input): (usize, &Input)| match parse(&input.value) {
            Ok(value) => Ok((place, value)),
            Err(misfit) => Err(misfit
                .under_key("input")
                .under_index(place)
                .under_key("inputs")),
        };
        let mut waiting: Vec<_> = script
            .iter()
            .enumerate()
            .map(read)
            .collect::<Result<_, _>>()?;
        waiting.sort_unstable_by_key(|&(place, _)| (script[place].tick, place));
        waiting.reverse();
        Ok(Self {
            script,
            waiting,
            held: Vec::new(),
            places: Vec::new(),
            change: 0,
            packed: (!packed.is_empty())
                .then(|| Packed::new::<T>(packed))
                .transpose()?,
        })
    }

    /// Ticks must be asked for in rising order.
    fn at(&mut self, tick: u64) -> &[T] {
        if tick >= self.change {
            self.advance(tick);
        }
        &self.held
    }

    /// Those of the tick that was asked for last.
    pub fn held(&self) -> &[T] {
        &self.held
    }

    /// Moves on to this tick.
    pub fn seek(&mut self, tick: u64) -> Stretch {
        Stretch {
            is_quiet: self.at(tick).is_empty(),
            end: self.change,
        }
    }

    /// A copy of the inputs of this tick or a later one, without moving on to it.
    pub fn peek(&self, tick: u64) -> Vec<T> {
        if let Some(packed) = &self.packed {
            return packed.peek(tick);
        }
        let begun = (self.waiting.iter().rev().map(|(place, _)| place))
            .take_while(|&&place| self.script[place].tick <= tick);
        let mut places: Vec<_> = self.places.iter().chain(begun).collect();
        places.sort_unstable();
        (places.into_iter().map(|&place| &self.script[place]))
            .filter(|input| input.until >= tick)
            .filter_map(|input| parse(&input.value).ok())
            .collect()
    }

    fn advance(&mut self, tick: u64) {
        if let Some(packed) = &mut self.packed {
            self.change = packed.advance(tick, &mut self.held);
            return;
        }
        let script = self.script;
        let mut places = self.places.iter();
        (self.held).retain(|_| {
            places
                .next()
                .is_some_and(|&place| script[place].until >= tick)
        });
        self.places.retain(|&place| script[place].until >= tick);
        let mut next_begin = u64::MAX;
        while let Some((place, value)) = self.waiting.pop() {
            if script[place].tick > tick {
                next_begin = script[place].tick;
                self.waiting.push((place, value));
                break;
            }
            if script[place].until >= tick {
                let index = self.places.partition_point(|&other| other < place);
                self.places.insert(index, place);
                self.held.insert(index, value);
            }
        }
        let ends = self.places.iter().map(|&place| script[place].until + 1);
        self.change = ends.fold(next_begin, u64::min);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script() -> Script {
        let inputs = [(3, 3, 0), (2, 4, 1), (9, 9, 2)].map(|(tick, until, value)| Input {
            tick,
            until,
            value: Json::Unsigned(value),
        });
        Script {
            inputs: inputs.into(),
            ..Script::default()
        }
    }

    #[test]
    fn held_inputs_repeat_in_the_scripts_order() {
        let script = script();
        let mut inputs = Inputs::<u8>::new(&script).unwrap();
        let given: Vec<_> = (1..=5).map(|tick| inputs.at(tick).to_vec()).collect();
        assert_eq!(given, [vec![], vec![1], vec![0, 1], vec![1], vec![]]);
        let Stretch { is_quiet, end } = inputs.seek(6);
        assert_eq!((is_quiet, end), (true, 9));
    }

    #[test]
    fn peeking_shows_later_inputs_and_moves_nothing() {
        let script = script();
        let mut inputs = Inputs::<u8>::new(&script).unwrap();
        inputs.at(2);
        let seen = [2, 3, 5, 9].map(|tick| inputs.peek(tick));
        assert_eq!(seen, [vec![1], vec![0, 1], vec![], vec![2]]);
        assert_eq!(inputs.at(3), [0, 1]);
    }

    #[test]
    fn a_resumed_run_gets_only_the_inputs_still_held() {
        assert_eq!(Inputs::<u8>::new(&script()).unwrap().at(4), [1]);
    }
}
