//! Playing one case on from a spot. A move that the engine refuses is taken back, and another is tried.

use std::rc::Rc;

use super::moves::Move;
use super::player::{Play, Stop};
use super::route::{Hold, Spot};
use super::values::SMALL;
use super::Explorer;
use crate::guest::protocol::Merit;

/// What a case may hold, so that it stays a scenario that can be shrunk and shared.
const MAX_LEGS: usize = 4096;
const MAX_SIZE: u64 = 100_000;
const MAX_ATTEMPTS: usize = 1 << 18;
/// A tick with a large number is heavy from this cost on, and from this many times the usual cost.
const HEAVY: (u64, u64) = (500_000, 64);

/// What to play from a spot: some given moves, and then random ones.
#[derive(Clone, Default)]
pub(super) struct Plan {
    pub(super) given: Vec<Hold>,
    /// How many random moves, and the most ticks before each and for which each is held.
    pub(super) moves: u64,
    pub(super) gap: u64,
    pub(super) hold: u64,
    /// The ticks after the last move.
    pub(super) tail: u64,
    /// If there are any, the random moves are these, since some moves undo what others build up.
    pub(super) hand: Vec<Rc<Move>>,
    /// The bits of the kinds to leave out, since some moves end a game.
    pub(super) left_out: u64,
    pub(super) source: Option<usize>,
    /// After a refusal, one try in so many is any move. The rest have been legal somewhere.
    pub(super) habit: usize,
    /// The most that it may cost.
    pub(super) allowance: u64,
    /// The region to watch for.
    pub(super) aim: Option<u32>,
    pub(super) is_long: bool,
    /// Whether it is worth going on from even if it does nothing new.
    pub(super) is_model: bool,
}

/// One move that was tried, after this tick and for so many.
pub(super) struct Attempt {
    pub(super) tick: u64,
    pub(super) tried: Rc<Move>,
    /// Zero if it was refused.
    pub(super) ticks: u64,
}

/// A case that is being played.
pub(super) struct Run<'a> {
    pub(super) play: Play<'a>,
    /// Numbered from 1 for the instruments. The start is 0.
    pub(super) attempts: Vec<Attempt>,
    /// Until a move is refused or fails, the counts are those of the route alone.
    pub(super) is_clean: bool,
    /// The move that failed, and how.
    pub(super) failure: Option<(Rc<Move>, String)>,
    /// The ticks by which something new had happened, each with the regions that were new.
    pub(super) news: Vec<(u64, Vec<u32>)>,
    /// The region that is watched for, and the tick in which it last ran.
    pub(super) aim: Option<(u32, Option<u64>)>,
    /// Whether the game is rewound after a refusal.
    pub(super) rewinds: bool,
    pub(super) deadline: u64,
    pub(super) next_look: u64,
    size: u64,
}

impl<'a> Run<'a> {
    pub(super) fn new(play: Play<'a>, deadline: u64, next_look: u64) -> Self {
        Self {
            size: play.route.size(),
            play,
            attempts: Vec::new(),
            is_clean: true,
            failure: None,
            news: Vec::new(),
            aim: None,
            rewinds: false,
            deadline,
            next_look,
        }
    }
}

/// Most engines refuse a move before they change anything, so the explorer can simply try the next.
/// Others must be rewound, which is dear. It measures which way gets more moves played.
#[derive(Default)]
pub(super) struct TakeBacks {
    /// Without rewinding and with it: the cost so far, and the moves that were played after a refusal.
    pub(super) cost: [u64; 2],
    pub(super) moves: [u64; 2],
    /// Of the cases without rewinding that were played again, how many there were and how many held.
    pub(super) replayed: u64,
    pub(super) held: u64,
    /// About how many tries it takes to find a legal move.
    tries: Option<u64>,
    /// About what a tick with small numbers costs.
    usual_cost: u64,
}

impl TakeBacks {
    /// The better way gets fifteen parts in sixteen.
    pub(super) fn should_rewind(&self) -> bool {
        let rate = |way: usize| (self.moves[way] + 1) as f64 / (self.cost[way] + 1) as f64;
        let trust = (self.held + 1) as f64 / (self.replayed + 1) as f64;
        match rate(1) > rate(0) * trust.powi(4) {
            true => self.cost[1] < 15 * self.cost[0],
            false => 15 * self.cost[1] < self.cost[0],
        }
    }
}

/// The case can go no further.
pub(super) struct Over;

impl<'a> Explorer<'a> {
    pub(super) fn play_out(&mut self, run: &mut Run<'a>, plan: &Plan) -> Result<(), Over> {
        for (held, ticks) in &plan.given {
            self.attempt(run, held, *ticks)?;
        }
        for _ in 0..plan.moves {
            let gap = self.dice.up_to(plan.gap);
            self.wait(run, gap)?;
            self.find_a_legal_move(run, plan)?;
        }
        self.wait(run, plan.tail)
    }

    /// Whether the engine refuses nearly every tick that has no input.
    pub(super) fn needs_inputs(&self) -> bool {
        let idle = &self.moves.idle.kind;
        idle.refused.get() > 16 + 8 * idle.accepted.get()
    }

    fn wait(&mut self, run: &mut Run<'a>, ticks: u64) -> Result<(), Over> {
        let idle = Rc::clone(&self.moves.idle);
        if ticks > 0 && (!self.needs_inputs() || self.dice.one_in(64)) {
            self.attempt(run, &idle, ticks)?;
        }
        Ok(())
    }

    fn find_a_legal_move(&mut self, run: &mut Run<'a>, plan: &Plan) -> Result<(), Over> {
        let usual = self.take_backs.tries.unwrap_or(16);
        let most = (64 * usual).clamp(128, 1 << 14);
        for tries in 1..=most {
            let Some(tried) = self.draw(run, plan, tries) else {
                // There may be no inputs at all.
                return self.wait(run, 1);
            };
            let ticks = 1 + self.dice.up_to(plan.hold);
            if self.attempt(run, &tried, ticks)? {
                if tries > 1 {
                    self.take_backs.tries = Some((usual * 15 + tries).div_ceil(16));
                }
                return Ok(());
            }
            if tries == most / 2 {
                // Something may have to cool down first.
                let ticks = self.dice.scale(8);
                self.wait(run, ticks)?;
            }
        }
        Err(Over)
    }

    fn draw(&mut self, run: &Run<'a>, plan: &Plan, tries: u64) -> Option<Rc<Move>> {
        let (moves, dice) = (&mut self.moves, &mut self.dice);
        if let (Some(last), true) = (run.attempts.last(), dice.one_in(16)) {
            let hinted = moves.hinted(&last.tried, &self.instruments.latest_compares(), dice);
            if hinted.is_some() {
                return hinted;
            }
        }
        let mut drawn = None;
        for _ in 0..8 {
            drawn = match tries {
                1 if !plan.hand.is_empty() => return dice.pick(&plan.hand).cloned(),
                2.. if !dice.one_in(plan.habit) => moves.draw_legal(dice),
                _ => None,
            };
            drawn = drawn.or_else(|| {
                let source = plan.source.filter(|_| tries == 1);
                moves.draw(source.unwrap_or_else(|| moves.any_source(dice)), dice)
            });
            // A kind that mostly panics would keep every game short.
            let kind = &drawn.as_ref()?.kind;
            let failed = kind.failed.get();
            let is_risky = failed > 0 && dice.up_to(failed + kind.accepted.get()) < failed;
            if !is_risky && plan.left_out & kind.bit == 0 {
                break;
            }
        }
        drawn
    }

    /// Holds a move for so many ticks. Says whether the engine accepted it at least once.
    pub(super) fn attempt(
        &mut self,
        run: &mut Run<'a>,
        tried: &Rc<Move>,
        ticks: u64,
    ) -> Result<bool, Over> {
        if tried.magnitude >= tried.kind.heavy_from.get() && !self.may_play_heavy(run, tried) {
            return Ok(false);
        }
        let mut left = ticks;
        while left > 0 {
            let route = &run.play.route;
            let (tick, began) = (route.ticks(), self.player.spent);
            let is_full = route.legs.len() >= MAX_LEGS
                || run.size >= MAX_SIZE
                || run.attempts.len() >= MAX_ATTEMPTS
                || tick >= self.max_ticks
                || route.cost() >= self.max_cost;
            if is_full || began >= run.deadline && !run.attempts.is_empty() {
                return Err(Over);
            }
            let outcome = self.hold(run, tried, left.min(self.max_ticks - tick));
            let played = run.play.route.ticks() - tick;
            if played > 0 {
                self.note_accepted(run, tried, played, self.player.spent - began);
                run.attempts.push(Attempt {
                    tick,
                    tried: Rc::clone(tried),
                    ticks: played,
                });
                left -= played;
            }
            if let Err(stop) = outcome {
                self.take_back(run, tried, stop)?;
                break;
            }
            if self.player.spent >= run.next_look {
                self.look(run);
            }
        }
        Ok(left < ticks)
    }

    /// Plays until the counts are next due.
    fn hold(&mut self, run: &mut Run<'a>, tried: &Rc<Move>, ticks: u64) -> Result<u64, Stop> {
        let has_checkpoint = run.rewinds && self.player.can_rewind();
        let checkpoint =
            has_checkpoint.then(|| self.player.ask(&mut run.play, |it| Ok(it.checkpoint())));
        let ticks = if has_checkpoint { 1 } else { ticks };
        let before = run.aim.map(|(region, _)| self.instruments.count(region));
        self.instruments.listen(Some(run.attempts.len() as u32 + 1));
        let deadline = run.deadline.min(run.next_look);
        let outcome = self.player.hold(&mut run.play, tried, ticks, deadline);
        self.instruments.listen(None);
        match (&outcome, checkpoint, &mut run.aim) {
            (Err(Stop::Refused), Some(Ok(checkpoint)), _) => {
                self.player.rewind(&mut run.play, checkpoint)?
            }
            // Any of its runs is as good a spot as the next.
            (Ok(_), _, Some((region, ran)))
                if Some(self.instruments.count(*region)) > before
                    && (ran.is_none() || self.dice.one_in(4)) =>
            {
                *ran = Some(run.play.route.ticks());
            }
            _ => {}
        }
        outcome
    }

    fn note_accepted(&mut self, run: &mut Run<'a>, tried: &Rc<Move>, ticks: u64, cost: u64) {
        let (kind, usual) = (&tried.kind, &mut self.take_backs.usual_cost);
        kind.accepted.set(kind.accepted.get() + 1);
        if tried.magnitude <= SMALL {
            *usual = (*usual * 15 + cost / ticks) / 16;
        } else if cost / ticks > HEAVY.0.max(HEAVY.1 * *usual) {
            kind.heavy_from
                .set(kind.heavy_from.get().min(tried.magnitude));
            self.rations.heavy += cost;
        }
        if !tried.is_idle() {
            run.size += tried.size;
            self.headway.accepted += 1;
            self.take_backs.moves[usize::from(run.rewinds)] += u64::from(!run.is_clean);
            self.moves.note_accepted(tried, &mut self.dice);
        }
    }

    fn take_back(&mut self, run: &mut Run<'a>, tried: &Rc<Move>, stop: Stop) -> Result<(), Over> {
        let (kind, tick) = (&tried.kind, run.play.route.ticks());
        run.is_clean = false;
        run.attempts.push(Attempt {
            tick,
            tried: Rc::clone(tried),
            ticks: 0,
        });
        if let Stop::Failed(how) = stop {
            kind.failed.set(kind.failed.get() + 1);
            run.failure = Some((Rc::clone(tried), how));
            return Err(Over);
        }
        kind.refused.set(kind.refused.get() + 1);
        self.headway.refused += u64::from(!tried.is_idle());
        if run.rewinds && !self.player.can_rewind() {
            let spot = Spot::on(&Rc::new(run.play.route.until(tick)), tick);
            let again = self.player.reach(&spot, u64::MAX).map_err(|_| Over)?;
            self.player.close(std::mem::replace(&mut run.play, again));
        }
        Ok(())
    }

    /// Heavy moves get an eighth of the time. Now and then one is left to the plain builds, which are faster.
    fn may_play_heavy(&mut self, run: &Run<'a>, tried: &Move) -> bool {
        let spent = self.player.spent;
        let has_time = 8 * self.rations.heavy < spent;
        if !has_time && self.rations.is_heavy_find_due(spent) {
            self.report(&run.play.route, Some(tried), Merit::Heavy, Vec::new());
        }
        has_time
    }
}
