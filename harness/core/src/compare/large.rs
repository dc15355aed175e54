//! States that are too large to keep many of.

use driftless::state::State;

/// A state of more parts than this is large.
const MAX_PARTS: usize = 50_000;
/// What is kept of each long collection in a large state.
const KEPT_ITEMS: usize = 1000;

pub fn is_large(state: &State) -> bool {
    fn fits(state: &State, room: &mut usize) -> bool {
        let own = match state {
            State::Bytes(bytes) => bytes.len() / size_of::<State>(),
            State::Text(text) => text.len() / size_of::<State>(),
            _ => 0,
        };
        *room = room.saturating_sub(1 + own);
        *room > 0
            && match state {
                State::Some(inner) | State::Newtype(inner) | State::Variant(_, inner) => {
                    fits(inner, room)
                }
                State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items) => {
                    items.iter().all(|it| fits(it, room))
                }
                State::Map(_, entries) => entries
                    .iter()
                    .all(|it| fits(&it.0, room) && fits(&it.1, room)),
                State::Struct(fields) => fields.iter().all(|it| fits(&it.1, room)),
                _ => true,
            }
    }
    !fits(state, &mut { MAX_PARTS })
}

/// Cuts the long collections short. What lies beside them, such as a generator, stays.
pub fn thin(state: &mut State) {
    fn cut<T>(items: &mut Vec<T>) -> &mut [T] {
        items.truncate(KEPT_ITEMS);
        items.shrink_to_fit();
        items
    }
    match state {
        State::Some(inner) | State::Newtype(inner) | State::Variant(_, inner) => thin(inner),
        State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items) => {
            cut(items).iter_mut().for_each(thin)
        }
        State::Map(_, entries) => cut(entries).iter_mut().for_each(|it| thin(&mut it.1)),
        State::Struct(fields) => fields.iter_mut().for_each(|it| thin(&mut it.1)),
        _ => {}
    }
}
