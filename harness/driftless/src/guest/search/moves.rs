//! The moves and setups that an explorer draws from, and what it has learnt of them: which are legal,
//! which panic, and which take long. A *move* is the inputs of one tick.

use std::any::Any;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::route::Start;
use super::values::{kind, magnitude, size, Dictionary, Place, SMALL};
use crate::guest::game::Explorable;
use crate::guest::protocol::{encode, Brief, Samples, Script};
use crate::json::{Dice, Json};

const MAX_KINDS: usize = 256;
const MAX_OF_A_KIND: usize = 1024;
const MAX_LEGAL: usize = 4096;
const MAX_INPUTS_A_TICK: usize = 16;
const MAX_INVENTED: u32 = 8192;
const INVENTED_AT_ONCE: u32 = 64;
/// In estimated nanoseconds: what making up a value takes, and what changing and reading a part does.
const INVENTING: u64 = 40_000;
const READING: u64 = 150;

pub(super) struct Move {
    pub(super) inputs: Vec<Json>,
    pub(super) read: Box<dyn Any>,
    pub(super) kind: Rc<Kind>,
    pub(super) magnitude: u64,
    pub(super) size: u64,
    was_accepted: Cell<bool>,
}

/// The moves that begin with one variant.
pub(super) struct Kind {
    /// One bit, by which a case can leave this kind out.
    pub(super) bit: u64,
    pub(super) accepted: Cell<u64>,
    pub(super) refused: Cell<u64>,
    pub(super) failed: Cell<u64>,
    /// From this magnitude on its moves are rationed, and from that one on they are not played.
    pub(super) heavy_from: Cell<u64>,
    deadly_from: Cell<u64>,
}

impl Kind {
    fn new(index: usize) -> Rc<Self> {
        Rc::new(Self {
            bit: 1 << (index % 64),
            accepted: Cell::new(0),
            refused: Cell::new(0),
            failed: Cell::new(0),
            heavy_from: Cell::new(u64::MAX),
            deadly_from: Cell::new(u64::MAX),
        })
    }
}

impl Move {
    pub(super) fn is_idle(&self) -> bool {
        self.inputs.is_empty()
    }
}

/// The values of the scenarios, of the strategies, of the types, or of the explorer's own finds.
#[derive(Default)]
struct Source {
    setups: Vec<Option<Json>>,
    /// By kind, so that a rare one is as likely as a common one.
    moves: Vec<Vec<Rc<Move>>>,
}

pub(super) struct Moves<'a> {
    engine: &'a dyn Explorable,
    pub(super) idle: Rc<Move>,
    pub(super) input: Place,
    pub(super) setup: Place,
    pub(super) words: Dictionary,
    /// The explorer's finds are the first, and what it invents the second.
    sources: Vec<Source>,
    kinds: BTreeMap<String, Rc<Kind>>,
    /// Those that the engine has accepted somewhere, each once, with their hashes.
    legal: Vec<(Rc<Move>, u64)>,
    legal_hashes: BTreeSet<u64>,
    deadly: Vec<Vec<Json>>,
    deadly_setup_from: u64,
    invented: u32,
    /// What making moves has cost since this was last taken.
    pub(super) cost: u64,
}

impl<'a> Moves<'a> {
    pub(super) fn new(engine: &'a dyn Explorable, brief: &Brief) -> Self {
        let mut moves = Self {
            engine,
            idle: Rc::new(Move {
                inputs: Vec::new(),
                read: engine.read(&[]).expect("no input can misfit"),
                kind: Kind::new(0),
                magnitude: 0,
                size: 0,
                was_accepted: Cell::new(true),
            }),
            input: Place::default(),
            setup: Place::default(),
            words: Dictionary {
                all: brief.literals.clone(),
                changed: brief.changed_literals.clone(),
            },
            sources: vec![Source::default(), Source::default()],
            kinds: BTreeMap::new(),
            legal: Vec::new(),
            legal_hashes: BTreeSet::new(),
            deadly: Vec::new(),
            deadly_setup_from: u64::MAX,
            invented: if brief.invents { 0 } else { MAX_INVENTED },
            cost: 0,
        };
        moves.avoid(&brief.deaths);
        let dice = &mut Dice::new(brief.seed);
        for samples in &brief.sources {
            moves.sources.push(Source::default());
            moves.learn(moves.sources.len() - 1, samples, dice);
        }
        moves.invent(dice);
        moves
    }

    /// Blames each death on the large numbers of its last move, or else on all of its own and on that move.
    fn avoid(&mut self, deaths: &[Script]) {
        let bound = |json: &Json| match magnitude(json) {
            ..=SMALL => u64::MAX,
            large => (large >> 8).clamp(SMALL + 1, 1 << 24),
        };
        for script in deaths {
            let last = script.inputs.iter().filter(|it| it.until == script.ticks);
            let last = Vec::from_iter(last.map(|it| it.value.clone()));
            let is_large = last.iter().any(|it| magnitude(it) > SMALL);
            for input in (script.inputs.iter()).filter(|it| !is_large || it.until == script.ticks) {
                let kind = self.kind_of(&input.value);
                (kind.deadly_from).set(kind.deadly_from.get().min(bound(&input.value)));
            }
            if is_large {
                continue;
            }
            let setup = script.setup.as_ref().map_or(u64::MAX, bound);
            self.deadly_setup_from = self.deadly_setup_from.min(setup);
            if let Some(first) = last.first() {
                let is_alike = |it: &&Vec<Json>| kind(&it[0]) == kind(first);
                if self.deadly.iter().filter(is_alike).count() >= 2 && !kind(first).is_empty() {
                    self.kind_of(first).deadly_from.set(0);
                }
                self.deadly.push(last);
            }
        }
    }

    /// Adds a few more values from the engine's types, until there are plenty.
    pub(super) fn invent(&mut self, dice: &mut Dice) {
        if self.invented < MAX_INVENTED {
            self.invented += INVENTED_AT_ONCE;
            self.cost += u64::from(INVENTED_AT_ONCE) * INVENTING;
            let invent = AssertUnwindSafe(|| self.engine.invent(dice.next(), INVENTED_AT_ONCE));
            let samples = catch_unwind(invent).unwrap_or_default();
            self.learn(1, &samples, dice);
        }
    }

    fn learn(&mut self, source: usize, samples: &Samples, dice: &mut Dice) {
        for setup in &samples.setups {
            self.setup.learn(setup);
            keep(&mut self.sources[source].setups, Some(setup.clone()), dice);
        }
        for input in &samples.inputs {
            self.input.learn(input);
            if let Some(made) = self.make(vec![input.clone()]) {
                self.sources[source].add(made, dice);
            }
        }
    }

    /// Keeps the makings of a case that did something new.
    pub(super) fn adopt(&mut self, start: &Start, last: Option<&Rc<Move>>, dice: &mut Dice) {
        keep(&mut self.sources[0].setups, start.setup.clone(), dice);
        if let Some(last) = last.filter(|it| !it.is_idle()) {
            self.sources[0].add(Rc::clone(last), dice);
        }
    }

    fn kind_of(&mut self, input: &Json) -> Rc<Kind> {
        let (mut name, count) = (kind(input), self.kinds.len());
        if count >= MAX_KINDS && !self.kinds.contains_key(&name) {
            name.clear();
        }
        Rc::clone(self.kinds.entry(name).or_insert_with(|| Kind::new(count)))
    }

    /// None if an input does not fit its type, or is likely to end the process.
    pub(super) fn make(&mut self, inputs: Vec<Json>) -> Option<Rc<Move>> {
        let Some(first) = inputs.first() else {
            return Some(Rc::clone(&self.idle));
        };
        let size = inputs.iter().map(size).sum();
        self.cost += READING * (2 + size);
        // A hand-written `Deserialize` may panic.
        let read = catch_unwind(AssertUnwindSafe(|| self.engine.read(&inputs))).ok()??;
        let has_killed = self.deadly.contains(&inputs);
        let is_deadly = |input| magnitude(input) >= self.kind_of(input).deadly_from.get();
        if has_killed || inputs.iter().any(is_deadly) {
            return None;
        }
        Some(Rc::new(Move {
            kind: self.kind_of(first),
            magnitude: inputs.iter().map(magnitude).max().unwrap_or(0),
            inputs,
            read,
            size,
            was_accepted: Cell::new(false),
        }))
    }

    /// Of the brief's inputs that do not fit, the first of each kind. They come from an old revision.
    pub(super) fn misfits<'b>(&self, brief: &'b Brief) -> Vec<&'b Json> {
        let mut kinds = BTreeSet::new();
        let inputs = brief.sources.iter().flat_map(|it| &it.inputs);
        let misfits = inputs.filter(|it| self.engine.read(std::slice::from_ref(it)).is_none());
        misfits
            .filter(|it| kinds.insert(kind(it)))
            .take(MAX_KINDS)
            .collect()
    }

    pub(super) fn note_accepted(&mut self, accepted: &Rc<Move>, dice: &mut Dice) {
        if accepted.was_accepted.replace(true) {
            return;
        }
        let hash = xxh3_64(&encode(&accepted.inputs));
        if !self.legal_hashes.insert(hash) {
            return;
        }
        if self.legal.len() >= MAX_LEGAL {
            let (_, dropped) = self.legal.swap_remove(dice.below(MAX_LEGAL));
            self.legal_hashes.remove(&dropped);
        }
        self.legal.push((Rc::clone(accepted), hash));
    }

    pub(super) fn any_source(&self, dice: &mut Dice) -> usize {
        dice.below(self.sources.len())
    }

    /// One source's list: that of the one asked for, unless it is empty.
    fn list<T>(&self, source: usize, list: fn(&Source) -> &Vec<T>) -> &[T] {
        let (before, after) = self.sources.split_at(source);
        let found = after
            .iter()
            .chain(before)
            .map(list)
            .find(|it| !it.is_empty());
        found.map_or(&[], Vec::as_slice)
    }

    /// An example from this source, now and then changed.
    pub(super) fn draw(&mut self, source: usize, dice: &mut Dice) -> Option<Rc<Move>> {
        let kind = dice.pick(self.list(source, |it| &it.moves))?;
        let example = Rc::clone(dice.pick(kind)?);
        let varied = dice.one_in(4).then(|| self.varied(&example, dice));
        Some(varied.flatten().unwrap_or(example))
    }

    /// A move that was legal somewhere, or now and then one near it.
    pub(super) fn draw_legal(&mut self, dice: &mut Dice) -> Option<Rc<Move>> {
        let legal = Rc::clone(&dice.pick(&self.legal)?.0);
        let varied = dice.one_in(8).then(|| self.varied(&legal, dice));
        Some(varied.flatten().unwrap_or(legal))
    }

    /// With a part changed, or with an input more or fewer.
    pub(super) fn varied(&mut self, original: &Move, dice: &mut Dice) -> Option<Rc<Move>> {
        let mut inputs = original.inputs.clone();
        let at = dice.below(inputs.len());
        if inputs.is_empty() || inputs.len() < MAX_INPUTS_A_TICK && dice.one_in(8) {
            let source = self.any_source(dice);
            let kind = dice.pick(self.list(source, |it| &it.moves))?;
            inputs.push(dice.pick(kind)?.inputs[0].clone());
        } else if inputs.len() > 1 && dice.one_in(2) {
            inputs.remove(at);
        } else {
            self.input.mutate(&mut inputs[at], &self.words, dice);
        }
        self.make(inputs)
    }

    pub(super) fn draw_start(&mut self, source: usize, dice: &mut Dice) -> Start {
        let setup = dice.pick(self.list(source, |it| &it.setups)).cloned();
        let mut setup = setup.flatten().filter(|_| !dice.one_in(16));
        if let Some(setup) = setup.as_mut().filter(|_| dice.one_in(4)) {
            self.setup.scramble(setup, true, dice);
        }
        let seed = self.draw_seed(dice);
        Start { seed, setup }
    }

    fn draw_seed(&self, dice: &mut Dice) -> u64 {
        match dice.below(8) {
            0 => dice.next(),
            1 => self.words.number(dice).map_or(0, |it| it.max(0) as u64),
            // Many games take a 32-bit seed.
            _ => dice.next() >> 32,
        }
    }

    pub(super) fn varied_start(&mut self, original: &Start, dice: &mut Dice) -> Start {
        let mut start = original.clone();
        let size = start.setup.as_ref().map_or(0, size);
        self.cost += READING * size;
        match &mut start.setup {
            _ if dice.one_in(2 + size.min(14) as usize) => start.seed = self.draw_seed(dice),
            Some(Json::Object(entries)) if dice.one_in(3) && !entries.is_empty() => {
                let at = dice.below(entries.len());
                let (key, part) = &mut entries[at];
                self.setup.field(key).scramble(part, true, dice);
            }
            Some(setup) if !dice.one_in(8) => {
                for _ in 0..dice.scale(3) {
                    self.setup.mutate(setup, &self.words, dice);
                }
            }
            _ => start.setup = self.draw_start(self.any_source(dice), dice).setup,
        }
        start
    }

    pub(super) fn is_deadly(&self, start: &Start) -> bool {
        start.magnitude() >= self.deadly_setup_from
    }
}

impl Source {
    fn add(&mut self, new: Rc<Move>, dice: &mut Dice) {
        let mut kinds = self.moves.iter_mut();
        match kinds.find(|it| Rc::ptr_eq(&it[0].kind, &new.kind)) {
            Some(kind) => keep(kind, new, dice),
            None => self.moves.push(vec![new]),
        }
    }
}

/// Adds to a list, in place of any other once it is full.
fn keep<T>(list: &mut Vec<T>, new: T, dice: &mut Dice) {
    if list.len() >= MAX_OF_A_KIND {
        list.swap_remove(dice.below(list.len()));
    }
    list.push(new);
}
