//! The finds that wait to be compared, the most promising first.

use std::collections::{BTreeMap, VecDeque};

use driftless::protocol::{Find, Merit};
use driftless_core::model::scenario::truncated;

use super::pace::Room;

/// The size of a lane, for news and for the rest. The oldest finds go first.
const MAX_SIZE: (usize, usize) = (400_000, 30_000);
const MAX_CASES: usize = 4096;

/// Roughly the memory that it takes, in inputs.
pub(super) fn size(find: &Find) -> usize {
    let setup = find
        .script
        .setup
        .as_ref()
        .map_or(0, driftless::search::size);
    4 + find.script.inputs.len() + setup as usize / 4
}

/// Roughly what comparing it takes. [`Pace`](super::pace::Pace) learns how long that is.
pub(super) fn weight(find: &Find) -> u64 {
    20_000 + find.cost + 100 * find.script.ticks + 1_000 * size(find) as u64
}

#[derive(Default)]
pub(super) struct Queue {
    lanes: BTreeMap<Merit, Lane>,
}

#[derive(Default)]
struct Lane {
    finds: VecDeque<Find>,
    size: usize,
    /// The weight that it has given, over its share.
    given: u64,
}

impl Lane {
    fn pop(&mut self) -> Option<Find> {
        let find = self.finds.pop_front()?;
        self.size -= size(&find);
        Some(find)
    }
}

impl Queue {
    pub(super) fn push(&mut self, find: Find) {
        let most = if find.merit < Merit::Long {
            MAX_SIZE.0
        } else {
            MAX_SIZE.1
        };
        // A lane that was empty has saved up no turns.
        let busy = self.lanes.values().filter(|it| !it.finds.is_empty());
        let least = busy.map(|it| it.given).min().unwrap_or(0);
        let lane = self.lanes.entry(find.merit).or_default();
        lane.given = lane.given.max(least);
        while lane.size > most && lane.pop().is_some() {}
        lane.size += size(&find);
        lane.finds.push_back(find);
    }

    /// Whether it holds any of this merit or a better one.
    pub(super) fn has(&self, merit: Merit) -> bool {
        self.lanes
            .range(..=merit)
            .any(|(_, lane)| !lane.finds.is_empty())
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has(Merit::Heavy)
    }

    /// Up to `count` finds that fit the room. The lanes take turns by weight, so that neither long
    /// games nor a flood of news keeps the others waiting.
    pub(super) fn take(&mut self, room: Room, count: usize) -> Vec<Find> {
        let (mut taken, mut left) = (Vec::new(), room.batch);
        while taken.len() < count.min(MAX_CASES) {
            let busy = self.lanes.iter_mut().filter(|it| !it.1.finds.is_empty());
            let turn = |lane: &Lane| lane.given + share(&lane.finds[0], room);
            let Some((_, lane)) = busy.min_by_key(|it| turn(it.1)) else {
                break;
            };
            let own = weight(&lane.finds[0]);
            if own > left && !taken.is_empty() {
                break;
            }
            lane.given = turn(lane);
            if own > room.case {
                // Its start shows how long the whole would take, or is all that there is time for.
                taken.push(start_of(&lane.finds[0], room.case as f64 / own as f64));
                if room.is_last_chance {
                    lane.pop();
                }
                break;
            }
            left = left.saturating_sub(own);
            taken.extend(lane.pop());
        }
        taken
    }
}

/// What playing it counts for against its lane.
fn share(find: &Find, room: Room) -> u64 {
    weight(find).min(room.case)
        / match find.merit {
            Merit::Region => 64,
            Merit::Long | Merit::Heavy => 1,
            _ => 4,
        }
}

fn start_of(find: &Find, part: f64) -> Find {
    let ticks = ((find.script.ticks as f64 * part) as u64).max(1);
    Find {
        script: truncated(&find.script, ticks),
        merit: Merit::Sample,
        regions: Vec::new(),
        cost: find.cost / find.script.ticks.max(1) * ticks,
    }
}

#[cfg(test)]
mod tests {
    use driftless::protocol::Script;

    use super::*;

    fn queue(finds: &[(Merit, u64)]) -> Queue {
        let mut queue = Queue::default();
        for &(merit, ticks) in finds {
            queue.push(Find {
                script: Script {
                    ticks,
                    ..Script::default()
                },
                merit,
                regions: Vec::new(),
                cost: 0,
            });
        }
        queue
    }

    #[test]
    fn news_goes_ahead_of_the_samples_that_came_before_it() {
        let finds = [[(Merit::Sample, 1); 20], [(Merit::Region, 2); 20]].concat();
        let taken = queue(&finds).take(Room::UNLIMITED, 21);
        assert_eq!(
            taken.iter().filter(|it| it.merit == Merit::Region).count(),
            20
        );
    }

    #[test]
    fn a_case_that_is_too_long_is_cut_and_kept_until_time_runs_short() {
        let mut queue = queue(&[(Merit::Long, 1_000_000)]);
        for is_last_chance in [false, true] {
            let room = Room {
                batch: 1_000_000,
                case: 1_000_000,
                is_last_chance,
            };
            let taken = queue.take(room, 9);
            assert!(matches!(&taken[..], [only] if (9_000..10_000).contains(&only.script.ticks)));
            assert_eq!(queue.is_empty(), is_last_chance);
        }
    }
}
