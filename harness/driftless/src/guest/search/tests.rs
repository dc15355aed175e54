//! The explorer on small games that count their own regions, with no compiler and no process.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::resume_unwind;

use super::{Explorable, Explorer, Instruments};
use crate::guest::game::{Origin, Position};
use crate::guest::protocol::{Brief, Find, Merit, Offer, Samples, Script};
use crate::json::Json;
use crate::state::State;
use crate::{Error, Result};

/// A game's values. Only the first is its state.
type Values = [u64; 2];
type Rules = fn(&mut Values, Option<u64>, &Engine) -> Result<()>;

struct Engine {
    rules: Rules,
    offer: Offer,
    /// Its inputs are the numbers below this.
    inputs: u64,
    counts: RefCell<[u64; 4]>,
    blocks: Cell<u64>,
    panic: Cell<u32>,
    restores: Cell<u64>,
}

struct Game<'a>(&'a Engine, Values);

impl Engine {
    fn new(inputs: u64, rules: Rules) -> Self {
        Self {
            rules,
            offer: Offer::default(),
            inputs,
            counts: RefCell::default(),
            blocks: Cell::new(0),
            panic: Cell::new(0),
            restores: Cell::new(0),
        }
    }

    fn run(&self, region: usize, is_run: bool) {
        self.counts.borrow_mut()[region] += u64::from(is_run);
    }

    fn panic_at(&self, line: u32) -> ! {
        self.panic.set(line);
        resume_unwind(Box::new(()))
    }

    /// The finds up to and with the first that is `wanted`.
    fn explore(&self, change: fn(&mut Brief), mut wanted: impl FnMut(&Find) -> bool) -> Vec<Find> {
        let mut brief = Brief {
            sources: vec![Samples {
                inputs: (0..self.inputs.into()).map(Json::Unsigned).collect(),
                ..Samples::default()
            }],
            max_ticks: 4096,
            max_cost: 1 << 32,
            memory_mib: 64,
            ..Brief::default()
        };
        change(&mut brief);
        let (mut explorer, mut finds) = (Explorer::new(self, self, brief), Vec::new());
        for find in (0..100_000).flat_map(|_| explorer.turn().unwrap()) {
            let is_wanted = wanted(&find);
            finds.push(find);
            if is_wanted {
                return finds;
            }
        }
        panic!("none of {} finds is wanted", finds.len());
    }

    /// The values after playing it from the start, if every tick is accepted.
    fn replay(&self, script: &Script) -> Option<Values> {
        let (fresh, mut values) = (Self::new(0, self.rules), [0; 2]);
        for tick in 1..=script.ticks {
            let mut held = (script.inputs.iter()).filter(|it| (it.tick..=it.until).contains(&tick));
            (self.rules)(
                &mut values,
                held.next().and_then(|it| number(&it.value)),
                &fresh,
            )
            .ok()?;
        }
        Some(values)
    }
}

fn number(json: &Json) -> Option<u64> {
    super::values::integer(json)?.try_into().ok()
}

impl Explorable for Engine {
    fn offer(&self) -> Offer {
        self.offer.clone()
    }

    fn invent(&self, _: u64, _: u32) -> Samples {
        Samples::default()
    }

    fn read(&self, inputs: &[Json]) -> Option<Box<dyn Any>> {
        match inputs {
            [] => Some(Box::new(None::<u64>)),
            [only] => Some(Box::new(Some(number(only).filter(|it| *it < self.inputs)?))),
            _ => None,
        }
    }

    fn open(&self, _: Option<&Json>, origin: Origin<'_>) -> Result<Box<dyn Position + '_>> {
        let Origin::Save(save) = origin else {
            return Ok(Box::new(Game(self, [0; 2])));
        };
        self.restores.set(self.restores.get() + 1);
        let value = |at: usize| u64::from_le_bytes(save[at..at + 8].try_into().unwrap());
        Ok(Box::new(Game(self, [0, 8].map(value))))
    }
}

impl Position for Game<'_> {
    fn step(&mut self, inputs: &dyn Any) -> Result<()> {
        (self.0.rules)(&mut self.1, *inputs.downcast_ref().unwrap(), self.0)
    }

    fn invariants(&mut self) -> Result<()> {
        Ok(())
    }

    fn capture(&mut self) -> Result<State> {
        State::capture(&self.1[0])
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(self.1.map(u64::to_le_bytes).concat())
    }

    fn checkpoint(&mut self) -> Box<dyn Any> {
        Box::new(self.1)
    }

    fn rewind(&mut self, checkpoint: Box<dyn Any>) {
        self.0.restores.set(self.0.restores.get() + 1);
        self.1 = *checkpoint.downcast().unwrap();
    }
}

impl Instruments for Engine {
    fn regions(&self) -> usize {
        4
    }

    fn blocks(&self) -> u64 {
        self.blocks.get()
    }

    fn count(&self, region: u32) -> u64 {
        self.counts.borrow()[region as usize]
    }

    fn take_counts(&self) -> Vec<(u32, u64)> {
        (0..)
            .zip(self.counts.take())
            .filter(|it| it.1 > 0)
            .collect()
    }

    fn clear_counts(&self) {
        self.counts.take();
    }

    fn take_panic(&self) -> String {
        self.panic.get().to_string()
    }
}

/// One move in 32 is legal, and another in each position.
fn walk(values: &mut Values, input: Option<u64>, engine: &Engine) -> Result<()> {
    match input {
        Some(input) if input != values[0] * 7 % 32 => return Err(Error::msg("illegal")),
        Some(_) => values[0] += 1,
        None => {}
    }
    engine.run(1, values[0] == 100);
    Ok(())
}

#[test]
fn a_hundred_legal_moves_are_found_whatever_a_refusal_does_to_the_game() {
    let counts_refusals: Rules = |values, input, engine| {
        values[1] += 1;
        walk(values, input, engine)
    };
    let is_spoilt_by_one: Rules = |values, input, engine| {
        let played = walk(values, input.map(|it| it + 32 * values[1]), engine);
        played.inspect_err(|_| values[1] = 1)
    };
    for rules in [walk, counts_refusals, is_spoilt_by_one] {
        for rollback in [false, true] {
            let mut engine = Engine::new(32, rules);
            engine.offer.rollback = rollback;
            let finds = engine.explore(|_| {}, |it| it.regions.contains(&1));
            let values = engine.replay(&finds.last().unwrap().script);
            assert!(values.is_some_and(|it| it[0] >= 100), "{values:?}");
        }
    }
}

#[test]
fn code_that_only_a_refusal_runs_gets_a_case_that_ends_in_it() {
    let engine = Engine::new(32, |values, input, engine| {
        engine.run(2, values[0] == 5 && input == Some(31));
        walk(values, input, engine)
    });
    let finds = engine.explore(|_| {}, |it| it.regions.contains(&2));
    let mut script = finds.last().unwrap().script.clone();
    assert_eq!(engine.replay(&script), None);
    script.ticks -= 1;
    assert_eq!(engine.replay(&script), Some([5, 0]));
}

#[test]
fn new_states_lead_through_a_lock_that_has_no_branch() {
    // A wrong input starts it over, so chance would take 16 to the power of 12 tries.
    let engine = Engine::new(16, |values, input, _| {
        if let Some(input) = input {
            values[0] = (values[0] + 1) * u64::from(input == values[0] * 5 % 16);
        }
        Ok(())
    });
    engine.explore(|_| {}, |it| engine.replay(&it.script).unwrap()[0] >= 12);
}

#[test]
fn each_panic_is_reported_and_play_goes_on_past_them() {
    let engine = Engine::new(8, |values, input, engine| {
        match input {
            Some(3) => engine.panic_at(3),
            Some(5) if values[1] > 20 => engine.panic_at(5),
            _ => values[1] += u64::from(input.is_some()),
        }
        engine.run(1, values[1] == 60);
        Ok(())
    });
    let (mut last_inputs, mut is_deep) = (Vec::new(), false);
    let has_all = |find: &Find| {
        if find.merit == Merit::Failure {
            last_inputs.extend(number(&find.script.inputs.last().unwrap().value));
        }
        is_deep |= find.regions.contains(&1);
        is_deep && last_inputs.contains(&3) && last_inputs.contains(&5)
    };
    engine.explore(|_| {}, has_all);
}

#[test]
fn a_cheap_game_is_played_for_millions_of_ticks() {
    let engine = Engine::new(2, |values, _, engine| {
        values[1] += 1;
        engine.run(1, values[1] == 1_000_000);
        Ok(())
    });
    let finds = engine.explore(|it| it.max_ticks = 1 << 20, |it| it.regions.contains(&1));
    assert!(finds.last().unwrap().script.ticks >= 1_000_000);
}

#[test]
fn a_slow_game_goes_on_from_saves_or_checkpoints_and_its_cases_replay() {
    for save in [true, false] {
        let mut engine = Engine::new(32, |values, input, engine| {
            engine.blocks.set(engine.blocks.get() + 20_000);
            walk(values, input, engine)
        });
        (engine.offer.save, engine.offer.rollback) = (save, !save);
        let finds = engine.explore(|_| {}, |it| it.regions.contains(&1));
        assert!(engine.restores.get() > 0);
        assert!(engine.replay(&finds.last().unwrap().script).is_some());
    }
}

#[test]
fn many_finds_run_an_aim_that_chance_seldom_does() {
    let engine = Engine::new(64, |values, input, engine| {
        let is_run = values[1] == 7 && input == Some(9);
        engine.run(2, is_run);
        *values = [values[0] | u64::from(is_run), input.unwrap_or(0)];
        Ok(())
    });
    let mut left = 200;
    let is_enough = |find: &Find| {
        left -= u32::from(find.merit == Merit::Aimed);
        left == 0
    };
    let finds = engine.explore(|it| it.aims = vec![2], is_enough);
    let aimed = Vec::from_iter(finds.iter().filter(|it| it.merit == Merit::Aimed));
    assert!(aimed
        .iter()
        .all(|it| engine.replay(&it.script).unwrap()[0] == 1));
    assert!(5 * aimed.len() > finds.len(), "{}", finds.len());
}

#[test]
fn a_move_that_ended_a_process_is_not_played_again() {
    let engine = Engine::new(4, |_, input, _| {
        assert_ne!(input, Some(2));
        Ok(())
    });
    let after_death = |brief: &mut Brief| {
        let value = Json::Unsigned(2);
        brief.deaths = vec![Script {
            ticks: 1,
            inputs: vec![crate::guest::protocol::Input {
                tick: 1,
                until: 1,
                value,
            }],
            ..Script::default()
        }];
    };
    let mut count = 0..100;
    let finds = engine.explore(after_death, |_| count.next().is_none());
    assert!(finds.iter().all(|it| it.merit != Merit::Failure));
}

#[test]
fn a_text_is_new_by_its_letters_and_not_by_their_order() {
    let mut novelty = super::Novelty::new(0);
    let is_new = ["ppk", "pkp", "pqk"].map(|it| novelty.note_state(&State::capture(&it).unwrap()));
    assert_eq!(is_new, [true, false, true]);
}

#[test]
fn a_seed_gives_the_same_finds() {
    let finds = |change| {
        let mut count = 0..50;
        Engine::new(32, walk).explore(change, |_| count.next().is_none())
    };
    assert_eq!(finds(|it| it.seed = 1), finds(|it| it.seed = 1));
    assert_ne!(finds(|it| it.seed = 1), finds(|it| it.seed = 2));
}
