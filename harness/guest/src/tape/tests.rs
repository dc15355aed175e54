use driftless::protocol::{decode, encode};
use driftless::state::{Order, Width};

use super::*;

/// A graph of lists, each given by the values that it links to.
fn graph(lists: &[Vec<usize>]) -> Vec<u8> {
    let mut tape = tag(GRAPH, lists.len()).to_vec();
    for links in lists {
        tape.extend(tag(LIST, links.len()));
        tape.extend(links.iter().flat_map(|&to| tag(LINK, to)));
    }
    tape
}

fn list(items: impl Into<Vec<State>>) -> State {
    State::Seq(Order::Counts, items.into())
}

fn same_as(path: &str) -> State {
    State::Variant(format!("-> {path}").into(), Box::new(State::UnitStruct))
}

#[test]
fn a_scenarios_value_reads_back_as_it_was_written() {
    let numbers = ["0.1", "-7", "18446744073709551615"].map(|it| Json::number(it).unwrap());
    let value = Json::object(vec![
        ("é".into(), Json::List(numbers.to_vec())),
        ("eight ch".into(), Json::Bool(true)),
        (String::new(), Json::Null),
    ]);
    assert_eq!(json(&write(&value)), Ok(value));
}

#[test]
fn packed_numbers_keep_their_sign_and_width() {
    let tape = [tag(PACKED + 2, 2), [0xfe, 0xff, 3, 0, 0, 0, 0, 0]].concat();
    let expected = list([-2, 3].map(|it| State::Signed(Width::W16, it)));
    assert_eq!(state(&tape), Ok(State::Some(Box::new(expected))));
}

#[test]
fn halves_of_surrogate_pairs_stay_apart() {
    let read = |unit: u16| state(&[tag(UTF16, 1), u64::from(unit).to_le_bytes()].concat());
    let texts = [0xd800, 0xd801, 0xfffd].map(|it| read(it).unwrap());
    assert_eq!(std::collections::BTreeSet::from(texts).len(), 3);
}

#[test]
fn a_value_is_shown_where_it_is_nearest_to_the_root() {
    let tape = graph(&[vec![1, 2], vec![2], vec![0]]);
    let expected = list([list([same_as("state[1]")]), list([same_as("state")])]);
    assert_eq!(state(&tape), Ok(expected));
}

#[test]
fn a_long_linked_list_stays_shallow_enough_to_send() {
    let nodes = Vec::from_iter((0..5000).map(|at| vec![(at + 1) % 5000]));
    let shown = state(&graph(&nodes)).unwrap();
    assert_eq!(decode::<State>(&encode(&shown)).ok(), Some(shown));
}

#[test]
fn no_damaged_tape_panics() {
    let mut whole = graph(&[vec![1, 2], vec![2], vec![0]]);
    whole.extend(write(&Json::object(vec![("a".into(), Json::Null)])));
    assert!(state(&whole).is_err());
    assert!(state(&graph(&[])).is_err());
    assert!(state(&tag(LIST, 1).repeat(100_000)).is_err());
    let sound = graph(&[vec![1, 2], vec![2], vec![0]]);
    for at in 0..sound.len() {
        assert!(state(&sound[..at]).is_err());
        for byte in 0..=u8::MAX {
            let mut damaged = sound.clone();
            damaged[at] = byte;
            state(&damaged).ok();
        }
    }
}
