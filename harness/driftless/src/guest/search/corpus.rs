//! The spots that are worth going on from.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::instruments::Compare;
use super::moves::Move;
use super::route::Spot;
use crate::json::Dice;

/// The values that the entries' routes may hold in all, and likewise the leads'.
const MAX_SIZE: u64 = 1 << 21;
const MAX_SPOTS_OF_AN_AIM: usize = 16;
/// A lead is given up after so many tries that brought its operands no closer.
const MAX_TRIES: u32 = 64;

/// Where something new happened.
pub(super) struct Entry {
    pub(super) spot: Spot,
    /// What has been spent on it, divided by its weight.
    effort: u64,
    weight: u64,
    size: u64,
}

/// The move that brought the operands of a comparison closer than ever, from the spot before it.
#[derive(Clone)]
pub(super) struct Lead {
    pub(super) spot: Spot,
    /// None if it was the start.
    pub(super) by: Option<Rc<Move>>,
    pub(super) compare: Compare,
    pub(super) tries: u32,
    pub(super) size: u64,
}

pub(super) struct Corpus {
    entries: Vec<Entry>,
    entries_size: u64,
    leads: Vec<Lead>,
    leads_size: u64,
    /// The index of the lead of each slot that has ever had one. None once it has gone.
    slots: BTreeMap<u32, Option<usize>>,
    /// In order.
    aims: Vec<u32>,
    /// For each aim that has run, some ticks in which it did.
    aimed: Vec<(u32, Vec<Spot>)>,
}

impl Corpus {
    pub(super) fn new(aims: &[u32]) -> Self {
        let mut aims = aims.to_vec();
        aims.sort_unstable();
        Self {
            entries: Vec::new(),
            entries_size: 0,
            leads: Vec::new(),
            leads_size: 0,
            slots: BTreeMap::new(),
            aims,
            aimed: Vec::new(),
        }
    }

    /// `size` is its share of its route's.
    pub(super) fn add(&mut self, spot: Spot, weight: u64, size: u64, dice: &mut Dice) {
        self.entries_size += size;
        while self.entries_size > MAX_SIZE && !self.entries.is_empty() {
            let pair = [(); 2].map(|()| dice.below(self.entries.len()));
            let lighter =
                pair[usize::from(self.entries[pair[1]].weight < self.entries[pair[0]].weight)];
            self.entries_size -= self.entries.swap_remove(lighter).size;
        }
        self.entries.push(Entry {
            effort: spot.cost() / weight,
            spot,
            weight,
            size,
        });
    }

    /// Of a few entries, the one that has had the least effort. So a new one gets most of it.
    pub(super) fn pick(&self, dice: &mut Dice) -> Option<(usize, Spot)> {
        let few = [(); 4].map(|()| dice.below(self.entries.len()));
        let few = few
            .into_iter()
            .filter_map(|index| Some((index, self.entries.get(index)?)));
        let (index, entry) = few.min_by_key(|(_, entry)| entry.effort)?;
        Some((index, entry.spot.clone()))
    }

    pub(super) fn charge(&mut self, index: usize, cost: u64) {
        if let Some(entry) = self.entries.get_mut(index) {
            entry.effort += cost / entry.weight;
        }
    }

    /// Whether this comparison has never come out so before.
    pub(super) fn is_first(&self, compare: &Compare) -> bool {
        !self.slots.contains_key(&compare.slot)
    }

    pub(super) fn add_lead(&mut self, lead: Lead, dice: &mut Dice) {
        let slot = lead.compare.slot;
        if let Some(&Some(index)) = self.slots.get(&slot) {
            self.drop_lead(index);
        }
        self.leads_size += lead.size;
        while self.leads_size > MAX_SIZE && !self.leads.is_empty() {
            self.drop_lead(dice.below(self.leads.len()));
        }
        self.slots.insert(slot, Some(self.leads.len()));
        self.leads.push(lead);
    }

    fn drop_lead(&mut self, index: usize) {
        let dropped = self.leads.swap_remove(index);
        self.leads_size -= dropped.size;
        self.slots.insert(dropped.compare.slot, None);
        if let Some(moved) = self.leads.get(index) {
            self.slots.insert(moved.compare.slot, Some(index));
        }
    }

    /// Of a few leads, the one that has cost the least. Those whose comparison has come out in all
    /// three ways are dropped sooner.
    pub(super) fn pick_lead(&mut self, dice: &mut Dice) -> Option<Lead> {
        let few = [(); 3].map(|()| dice.below(self.leads.len()));
        let effort = |index: &usize| {
            let lead = self.leads.get(*index)?;
            Some(u64::from(lead.tries + 1) * (lead.spot.cost() + 20_000))
        };
        let index = few.into_iter().min_by_key(effort)?;
        let lead = self.leads.get_mut(index)?;
        let first = lead.compare.slot / 3 * 3;
        let is_settled = self.slots.range(first..first + 3).count() == 3;
        lead.tries += if is_settled { MAX_TRIES / 4 } else { 1 };
        let lead = lead.clone();
        if lead.tries >= MAX_TRIES {
            self.drop_lead(index);
        }
        Some(lead)
    }

    pub(super) fn is_aim(&self, region: u32) -> bool {
        self.aims.binary_search(&region).is_ok()
    }

    /// One of the aims that have run, and a spot where it has. Rare aims are as likely as common ones.
    pub(super) fn pick_aim(&self, dice: &mut Dice) -> Option<(u32, Spot)> {
        let (region, spots) = dice.pick(&self.aimed)?;
        Some((*region, dice.pick(spots)?.clone()))
    }

    pub(super) fn add_aimed(&mut self, region: u32, spot: Spot, dice: &mut Dice) {
        let Some((_, spots)) = self.aimed.iter_mut().find(|it| it.0 == region) else {
            return self.aimed.push((region, vec![spot]));
        };
        if spots.len() >= MAX_SPOTS_OF_AN_AIM {
            // The dearer of two goes, or the spots would drift ever deeper into one game.
            let pair = [(); 2].map(|()| dice.below(spots.len()));
            spots.swap_remove(pair[usize::from(spots[pair[1]].cost() > spots[pair[0]].cost())]);
        }
        spots.push(spot);
    }
}
